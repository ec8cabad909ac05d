import re

import pytest

from adapters import registry
from askhuman.text import MASK
from inbox.models import Agent, Person, Request
from inbox.pages.admin.urls import urlpatterns
from inbox.services.accounts import people
from inbox.services.configuration import config
from inbox.services.delivery import channel_fields
from tests.support.sinks import WEBHOOK_SECRET

A, B = "a@example.com", "b@example.com"
CHANGED = "Someone else changed"


@pytest.mark.parametrize("role", ["responder", "auditor"])
def test_settings_are_for_admins_only(visitor, client, role):
    routes = [str(one.pattern) for one in urlpatterns if one.name.startswith("settings")]
    signed_in = visitor(A, role)
    for path in (re.sub("<.*>", "1", f"/{route}") for route in routes):
        assert signed_in.get(path).status_code == signed_in.post(path).status_code == 403
        assert client.get(path)["Location"].startswith("/sign-in")


def test_a_form_with_junk_in_every_field_is_no_server_error(boss, save, sink, agent):
    rule = {"name": "r", "action": "*", "effect": "ask"}
    save(channels=[sink.channel()], routes={"r": []}, rules=[rule])
    buttons = ("test", "revoke", "swap", "remove_step", "add_step")
    for path in (
        *("channels", "channels/edit?name=hook", "channels/new?type=email", "routes"),
        *("routes/edit?name=r", "people/new", "agents", f"agents/{Agent.objects.get().pk}"),
        *("rules", "rules/edit?name=r", "lifetimes"),
    ):
        page = boss.open(f"/settings/{path}")
        for junk in ("\0", "9" * 5000, "<b>{0}%s"):
            values = dict.fromkeys(page.values.keys() - {"version"} | {"name"}, junk)
            for sent in (values, *({**values, button: junk} for button in buttons)):
                answer = page.submit(sent)
                assert answer.status in (200, 404, 422), (path, sent)
                assert "<b>" not in answer.text


class TestChannels:
    @pytest.mark.parametrize("channel_type", registry.installed())
    def test_every_setting_of_every_type_has_a_field(self, boss, channel_type):
        page = boss.open(f"/settings/channels/new?type={channel_type}")
        fields = channel_fields.fields_of(channel_type)
        assert page.values.keys() >= {f"settings-{one.name}" for one in fields}
        assert page.submit().errors.keys() >= {
            f"settings-{one.name}" for one in fields if one.required
        }

    def test_add_test_and_see_the_last_error(self, boss, sink):
        page = boss.open("/settings/channels/new?type=webhook")
        page = page.submit({"settings-url": "ftp://x", "settings-secret": WEBHOOK_SECRET})
        assert page.errors == {"settings-url": "It must start with https://, except on loopback."}
        page = page.submit({"settings-url": sink.url}, do="test")
        assert "A test was sent" in page.text
        assert (len(sink.calls), config.current().default_channels) == (1, ["webhook"])
        assert page.values["settings-secret"] == [MASK]
        sink.replies.append(403)
        assert "failed" in boss.open("/settings/channels").submit(test="webhook").text
        assert re.search("Failing.*HTTP 403", boss.open("/settings/channels").text, re.DOTALL)

    def test_saving_untouched_changes_nothing(self, boss, save, mail):
        channel = mail.channel(port=str(mail.port), username="ask", password="env:MAIL")
        save(channels=[channel], on_host=True)
        version = config.version()
        assert "Saved" in boss.open("/settings/channels/edit?name=mail").submit().text
        assert config.version() == version

    def test_a_secret_neither_moves_nor_comes_from_a_variable(self, boss, save, sink):
        save(channels=[sink.channel()])
        page = boss.open("/settings/channels/edit?name=hook")
        assert WEBHOOK_SECRET not in page.text
        assert (
            "given again"
            in page.submit({"settings-url": f"{sink.url}/2"}).errors["settings-secret"]
        )
        assert (
            "on the host" in page.submit({"settings-secret": "env:PATH"}).errors["settings-secret"]
        )

    def test_a_new_one_never_replaces_another(self, boss, save, sink):
        page = boss.open("/settings/channels/new?type=webhook")
        save(channels=[sink.channel("webhook")])
        page = page.submit({"settings-url": f"{sink.url}/2", "settings-secret": WEBHOOK_SECRET})
        assert page.errors == {"id": "Another channel has this name."}

    def test_one_in_use_cannot_be_deleted(self, boss, save, sink):
        save(channels=[sink.channel()], default_channels=["hook"], routes={"ops": ["hook"]})
        page = boss.open("/settings/channels/edit?name=hook")
        assert "The route ops uses this channel" in page.submit(do="delete").text
        boss.open("/settings/routes/edit?name=ops").submit(do="delete")
        page.submit(do="delete").submit(do="delete")
        assert (config.current().channels, config.current().default_channels) == ([], [])

    def test_loopback_links_are_warned_of(self, boss, settings):
        settings.PUBLIC_URL = "http://localhost:8765"
        assert "ASKHUMAN_PUBLIC_URL" in boss.open("/settings/channels/new?type=email").text
        assert "ASKHUMAN_PUBLIC_URL" not in boss.open("/settings/channels/new?type=webhook").text


class TestRoutes:
    def test_built_step_by_step(self, boss, save, sink):
        save(channels=[sink.channel()], people=[{"email": A}, {"email": B}])
        page = boss.open("/settings/routes/edit")
        page = page.submit({"people-0": [A]}, name="payments", quorum="2", add_step="")
        page = page.submit({"after_seconds-1": "1 min"}, add_step="")
        page = page.submit({"after_seconds-2": "15", "people-2": [B], "channels-2": ["hook"]})
        assert "a number and a unit" in page.errors["after_seconds-2"]
        assert "longer time" in page.submit({"after_seconds-2": "30s"}).errors["after_seconds-2"]
        page = page.submit({"after_seconds-2": "1h 30m"}, remove_step="1")
        assert (page.errors, config.current().routes) == ({}, {})
        assert "needs that many people" in page.submit(quorum="3").errors["quorum"]
        page.submit()
        steps = [{"people": [A]}, {"after_seconds": 5400, "channels": ["hook"], "people": [B]}]
        assert config.view()["routes"] == {"payments": {"steps": steps, "quorum": 2}}

    def test_saving_untouched_changes_nothing(self, boss, save):
        route = {
            "steps": [{"people": [A]}, {"after_seconds": 0.5}, {"after_seconds": 90.5}],
            "remind_every_seconds": 86400,
            "agents": [],
            "link_only": True,
        }
        save(people=[{"email": A, "enabled": False}], routes={"ops": route})
        version = config.version()
        assert "Saved" in boss.open("/settings/routes/edit?name=ops").submit().text
        assert config.version() == version

    def test_a_new_one_never_replaces_another(self, boss, save):
        save(routes={"ops": {"require_sign_in": True}})
        assert (
            "Another route" in boss.open("/settings/routes/edit").submit(name="ops").errors["name"]
        )

    def test_default_channels(self, boss, save, sink):
        save(channels=[sink.channel()])
        boss.open("/settings/routes").submit(default_channels=["hook"])
        assert config.current().default_channels == ["hook"]


class TestTwoAdmins:
    def test_edits_of_different_parts_are_both_kept(self, boss, save):
        save(routes={"one": [], "two": []})
        pages = [boss.open(f"/settings/routes/edit?name={name}") for name in ("one", "two")]
        for page in pages:
            page.submit(description="Changed")
        assert [one.description for one in config.current().routes.values()] == ["Changed"] * 2

    def test_the_later_edit_of_one_part_is_held_with_what_was_typed(self, boss, save):
        save(routes={"ops": []})
        page = boss.open("/settings/routes/edit?name=ops")
        page.submit(description="First")
        held = page.submit(description="Second")
        assert (CHANGED in held.text, held.values["description"]) == (True, ["Second"])
        assert CHANGED in page.submit(do="delete").text
        assert config.current().routes["ops"].description == "First"
        held.submit()
        assert config.current().routes["ops"].description == "Second"

    @pytest.mark.parametrize("sent", [{"description": "Same"}, {"do": "delete"}])
    def test_asking_for_what_is_already_stored_is_no_conflict(self, boss, save, sent):
        save(routes={"ops": []})
        for page in [boss.open("/settings/routes/edit?name=ops") for _ in range(2)]:
            assert page.submit(sent).path == "/settings/routes"

    def test_a_stale_form_does_not_enable_someone_again(self, boss, new_person):
        page = boss.open(f"/settings/people/{new_person(A).pk}")
        new_person(A, enabled=False)
        assert CHANGED in page.submit(name="On call").text
        assert not people.find(A).is_active


class TestDeletedMeanwhile:
    @pytest.mark.parametrize(
        ("path", "typed"),
        [
            ("routes/edit?name=ops", {"description": "Typed"}),
            ("rules/edit?name=r", {"action": "Typed"}),
            ("channels/edit?name=mail", {"settings-to": "typed@example.com"}),
        ],
    )
    def test_the_typing_is_kept_and_can_be_saved_anew(self, boss, save, mail, path, typed):
        rule = {"name": "r", "action": "*", "effect": "ask"}
        save(channels=[mail.channel()], routes={"ops": []}, rules=[rule])
        page = boss.open(f"/settings/{path}")
        save()
        held = page.submit(typed)
        assert "Someone else deleted" in held.text
        assert boss.get(f"/settings/{path}").status_code == 404
        assert "Saved" in held.submit().text
        ((name, value),) = typed.items()
        assert boss.open(f"/settings/{path}").values[name] == [value]

    def test_a_rule_does_not_quietly_lose_its_route(self, boss, save):
        save(routes={"ops": []})
        page = boss.open("/settings/rules/edit")
        save()
        held = page.submit(name="r", action="*", route="ops")
        assert "no longer there" in held.submit().errors["route"]


class TestEffects:
    @pytest.fixture(autouse=True)
    def _configured(self, save, sink):
        channels = [sink.channel(), sink.channel("other")]
        save(channels=channels, default_channels=["hook"], routes={"ops": ["other"]})

    @pytest.mark.parametrize(
        ("path", "change", "route"),
        [
            ("channels/edit?name=hook", {"do": "delete"}, "the default route"),
            ("channels/edit?name=hook", {"default": []}, "the default route"),
            ("channels/edit?name=other", {"enabled": []}, "the route ops"),
            ("routes", {"default_channels": []}, "the default route"),
            ("routes/edit?name=ops", {"channels-0": []}, "the route ops"),
        ],
    )
    def test_a_route_is_silenced_only_once_that_is_confirmed(self, boss, path, change, route):
        before = config.version()
        asked = boss.open(f"/settings/{path}").submit(change)
        assert f"Nobody will be notified of requests on {route}" in asked.text
        assert config.version() == before
        asked.submit(do=change.get("do", ""))
        assert config.version() != before

    def test_a_confirmation_covers_only_what_it_was_shown_for(self, boss):
        before = config.version()
        asked = boss.open("/settings/channels/edit?name=hook").submit(enabled=[])
        assert "Delete anyway" in asked.submit(do="delete").text
        assert "Save anyway" in asked.submit(enabled="on", default=[]).text
        assert config.version() == before

    def test_moving_a_rule_asks_before_it_moves_an_open_request(self, boss, save, agent):
        rules = [{"name": name, "action": "*", "effect": "ask", "route": name} for name in "ab"]
        save(routes={"a": [], "b": []}, rules=rules)
        request = agent.ask_to_run("refund", {})
        asked = boss.open("/settings/rules").submit(swap="0")
        assert "will move to the route b" in asked.text
        assert Request.objects.get(pk=request["id"]).route_name == "a"
        assert "b now comes before a" in asked.submit().text
        assert Request.objects.get(pk=request["id"]).route_name == "b"


class TestLongLists:
    def test_a_rule_is_found_and_sent_to_a_position(self, boss, save):
        save(rules=[{"name": f"r{n}", "action": f"tool{n}", "effect": "ask"} for n in range(120)])
        assert "name=r119" not in boss.open("/settings/rules").text
        assert "name=r119" in boss.open("/settings/rules?q=TOOL119").text
        assert "name=r119" in boss.open("/settings/rules/edit?name=r119").submit(cost="low").text
        boss.open("/settings/rules/edit?name=r119").submit(position=2)
        assert [rule.name for rule in config.current().rules[:3]] == ["r0", "r119", "r1"]

    def test_a_step_may_name_more_people_than_a_form_has_fields(self, boss, save):
        emails = [f"{n}@example.com" for n in range(1100)]
        Person.objects.bulk_create(Person(email=email) for email in emails)
        save(routes={"all": {"steps": [{"people": emails}]}})
        assert "Saved" in boss.open("/settings/routes/edit?name=all").submit(description="x").text
        assert config.current().routes["all"].steps[0].people == emails

    def test_only_people_who_can_answer_are_suggested(self, boss, new_person):
        new_person("z@example.com", name="Night Desk")
        new_person("a-night@example.com")
        new_person("night-audit@example.com", role="auditor")
        new_person("night-left@example.com", enabled=False)
        found = boss.get("/settings/people/suggest", {"q": "NIGHT"}).json()["items"]
        assert [one["value"] for one in found] == ["z@example.com", "a-night@example.com"]
        new_person(A, name="Équipe (nuit)")
        assert len(boss.get("/settings/people/suggest", {"q": "équipe (n"}).json()["items"]) == 1
        assert boss.get("/settings/people/suggest", {"q": "%\0"}).json()["items"] == []

    def test_addresses_can_be_pasted_and_an_unknown_one_is_named(self, boss, save):
        save(people=[{"email": A}, {"email": B}])
        page = boss.open("/settings/routes/edit")
        page = page.submit({"people-0": f"{B.upper()}, {A}; who"}, name="ops")
        assert "Nobody has the address who" in page.errors["people-0"]
        page.submit({"people-0": page.values["people-0"][:2]})
        assert config.current().routes["ops"].steps[0].people == [B, A]


class TestRules:
    SMALL = '{"amount": {"maximum": 20}}'

    def test_add_order_and_try(self, boss, save):
        save(rules=[{"name": "no/refunds?", "action": "ref*", "effect": "deny"}])
        page = boss.open("/settings/rules/edit")
        page = page.submit(name="small", action="refund", effect="allow", when='{"amount": 20,}')
        assert "no comma after" in page.errors["when"]
        assert "'most' is not one of" in page.submit(when='{"amount": {"most": 1}}').errors["when"]
        page = page.submit(when=self.SMALL, cost="low")
        assert "Never decides, since no/refunds? comes first" in page.text
        stale, page = boss.open("/settings/rules"), page.submit(swap="0")
        assert CHANGED in stale.submit(swap="0").text
        assert [one.cost for one in config.current().rules] == ["low", None]
        for amount, verdict in (
            ("5", "Allowed without"),
            ("50", "Denied."),
            ('"five"', "Denied."),
        ):
            tried = page.submit(
                action="refund", agent="default", arguments=f'{{"amount": {amount}}}'
            )
            assert verdict in tried.text
        assert not Request.objects.exists()

    @pytest.mark.parametrize("when", [None, {}, {"id": {"const": 2**70}}])
    def test_saving_untouched_changes_nothing(self, boss, save, when):
        save(rules=[{"name": "r", "action": "*", "effect": "allow", "when": when}])
        version = config.version()
        assert "Saved" in boss.open("/settings/rules/edit?name=r").submit().text
        assert config.version() == version

    def test_rename_in_place_and_delete(self, boss, save):
        save(rules=[{"name": name, "action": "*", "effect": "ask"} for name in "abc"])
        page = boss.open("/settings/rules/edit?name=a")
        assert "Another rule" in page.submit(name="b").errors["name"]
        page.submit(name="z")
        boss.open("/settings/rules/edit?name=b").submit(do="delete")
        assert [rule.name for rule in config.current().rules] == ["z", "c"]


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("15 Minutes", 900),
        ("1h30m", 5400),
        ("1.5 days", 129600),
        ("5 ms", 0),
        ("1 month", 30 * 86400),
        ("a week, 2 days and 1 hour", 9 * 86400 + 3600),
        ("2 years", 0),
        ("9", 0),
    ],
)
def test_a_time_is_read_with_its_unit_or_refused(boss, typed, seconds):
    page = boss.open("/settings/lifetimes").submit(approval_valid_seconds=typed)
    assert bool(page.errors) == (not seconds)
    assert config.current().approval_valid_seconds == (seconds or 86400)


def test_a_retention_period_that_deletes_at_once_is_confirmed(boss, agent, tick):
    agent.cancel(agent.ask())
    tick(3 * 86400)
    page = boss.open("/settings/lifetimes").submit(
        retention_days=1, approval_valid_seconds="2 hours"
    )
    assert "deletes 1 ended request now" in page.errors["retention_days"]
    assert config.current().retention_days is None
    page.submit()
    assert (config.current().retention_days, config.current().approval_valid_seconds) == (1, 7200)
