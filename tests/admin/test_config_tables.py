"""The configuration's rows, its compiled copy, and what a save writes."""

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from askhuman.text import MASK
from inbox.models import Event, Installation
from inbox.models import configuration as tables
from inbox.services.common.errors import Invalid
from inbox.services.configuration import config, storage
from tests.admin.test_config import PASSWORD, WHOLE, A, B, C, mail
from tests.support.callers import body_of

PATH = "/api/admin/config"


def rules(names):
    return [{"name": name, "action": "*", "effect": "ask"} for name in names]


def last_change():
    return Event.objects.filter(type="config.changed").latest("pk").detail


def written(model):
    return set(model.objects.filter(revision=config.revision()).values_list("name", flat=True))


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM inbox_channel",
        f"DELETE FROM inbox_person WHERE email = '{A}'",
        "UPDATE inbox_rule SET route_id = 'gone'",
    ],
)
def test_the_database_lets_nothing_point_at_what_is_gone(save, statement):
    save(**WHOLE)

    @transaction.atomic
    def execute():
        connection.cursor().execute(statement)
        connection.check_constraints()

    with pytest.raises(IntegrityError):
        execute()


def test_only_secrets_are_encrypted(save):
    save(**WHOLE)
    assert tables.Channel.objects.get().settings == mail(password=MASK)["settings"]


class TestOnlyWhatChanged:
    def test_is_written_audited_and_compiled(self, save):
        save(**WHOLE)
        before, steps, view = config.current(), set(tables.Step.objects.all()), config.view()
        view["rules"][0]["when"] = {"n": {"maximum": 5}}
        view["routes"]["payments"]["steps"][1]["after_seconds"] = 60
        save(**view)

        tables_written = [written(one) for one in (tables.Channel, tables.Route, tables.Rule)]
        assert tables_written == [set(), {"payments"}, {"small"}]
        assert len(steps - set(tables.Step.objects.all())) == 1
        assert last_change()["after"] == {
            "channels": [],
            "teams": {},
            "routes": {"payments": view["routes"]["payments"]},
            "rules": view["rules"][:1],
        }
        assert last_change()["before"]["rules"] == WHOLE["rules"][:1]
        after = config.current()
        assert after.rules[1] is before.rules[1]
        assert after.routes["plain"] is before.routes["plain"]
        assert after.channel("mail") is before.channel("mail")

    @pytest.mark.parametrize(
        ("order", "moved"), [("xabcde", "x"), ("abxcde", "x"), ("eabcd", "e"), ("bcdea", "a")]
    )
    def test_a_rule_takes_its_place_without_moving_the_rest(self, save, order, moved):
        save(rules=rules("abcde"))
        save(rules=rules(order))
        assert written(tables.Rule) == {moved}
        assert len(last_change()["after"]["rules"]) <= 2

    def test_a_condition_on_true_is_not_one_on_1(self, save):
        for value in (1, True):
            save(rules=[{**rules("a")[0], "when": {"n": {"const": value}}}])
            assert config.current().rules[0].when["n"]["const"] is value

    def test_a_channel_is_dated_by_its_type_and_settings(self, save):
        save(channels=[mail()])
        made = config.channel_changed_at("mail")
        save(channels=[{**mail(password=MASK), "enabled": False}], default_channels=["mail"])
        assert config.channel_changed_at("mail") == made
        save(channels=[mail(password="another")])
        assert config.channel_changed_at("mail") > made


def test_rules_keep_their_order_when_one_gap_is_filled_again_and_again(save):
    order = ["first", "last"]
    for number in range(60):
        order.insert(1, str(number))
        save(rules=rules(order))
    assert [rule.name for rule in storage.read(storage.Snapshot()).config.rules] == order


def _some(values):
    return st.lists(st.sampled_from(values), unique=True)


@st.composite
def _configurations(draw):
    channels = draw(_some("xyz"))
    among_channels = _some(channels) if channels else st.just([])
    step = st.fixed_dictionaries({"channels": among_channels, "people": _some([A, B, C])})
    routes = {
        name: {"steps": [{**one, "after_seconds": at} for at, one in enumerate(steps)]}
        for name in draw(_some("pqr"))
        for steps in [draw(st.lists(step, min_size=1, max_size=3))]
    }
    route = st.sampled_from([None, *routes])
    return {
        "channels": [{"id": name, "type": "web"} for name in channels],
        "default_channels": draw(among_channels),
        "people": [{"email": email} for email in (A, B, C)],
        "routes": routes,
        "rules": [{**rule, "route": draw(route)} for rule in rules(draw(_some("abcdef")))],
    }


@settings(max_examples=60)
@given(_configurations())
def test_each_save_over_the_last_reads_back_as_given_here_and_in_a_new_process(save, wanted):
    save(**wanted)
    expected = config.Config.model_validate(wanted).model_dump_json(exclude={"people"})
    for found in (config.current(), storage.read(storage.Snapshot()).config):
        assert found.model_dump_json(exclude={"people"}) == expected


def test_a_save_that_is_rolled_back_leaves_nothing_in_the_compiled_copy(save):
    save(rules=rules("a"))
    with transaction.atomic():
        save(rules=[{**rules("a")[0], "effect": "allow"}])
        assert config.current().rules[0].effect == "allow"
        transaction.set_rollback(True)
    assert config.current().rules[0].effect == "ask"


def test_a_read_that_a_save_overtakes_gives_no_mixture(save):
    save(**WHOLE)
    read_routes = storage._read_routes

    def overtaken(rows):
        found = read_routes(rows)
        monkeypatch.undo()
        save(routes={"new": []}, rules=[{**rules("a")[0], "route": "new"}])
        return found

    config.current()
    monkeypatch = pytest.MonkeyPatch()
    monkeypatch.setattr(storage, "_read_routes", overtaken)
    found = storage.read(storage.Snapshot()).config
    assert (list(found.routes), found.rules[0].route) == (["new"], "new")


def test_a_page_and_a_save_cost_the_same_at_any_size(boss, save, sink):
    def cost(size):
        people = [{"email": f"{n}@example.com"} for n in range(size)]
        routes = {f"r{n}": {"steps": [{"people": [people[n]["email"]]}]} for n in range(size)}
        save(channels=[sink.channel()], people=people, routes=routes, rules=rules(routes))
        with CaptureQueriesContext(connection) as queries:
            pages = [
                boss.open("/settings/channels"),
                boss.open("/settings/routes/edit?name=r1").submit(description="Changed"),
                boss.open("/settings/rules/edit?name=r1").submit(action="changed"),
            ]
        return len(queries), sum(len(page.text) for page in pages)

    (few_queries, few_bytes), (queries, size) = cost(60), cost(240)
    assert queries <= few_queries
    assert size < few_bytes * 1.05


class TestChannelOfATypeThatIsGone:
    @pytest.fixture(autouse=True)
    def _uninstalled(self, save):
        save(**WHOLE)
        tables.Channel.objects.update(type="pager", revision="new")
        Installation.objects.update(revision="new")

    def test_stops_no_other_save_and_keeps_its_secrets(self, admin):
        view = body_of(admin.get(PATH))
        assert PASSWORD not in repr(view)
        view["channels"][0]["enabled"] = False
        assert admin.configure(**{**view, "retention_days": 9})["retention_days"] == 9
        assert config.current().channel("mail").settings == mail()["settings"]

    def test_is_shown_as_broken_and_can_be_switched_off(self, boss):
        assert "Broken" in boss.open("/settings/channels").text
        assert "failed" in boss.open("/settings/channels").submit(test="mail").text
        page = boss.open("/settings/channels/edit?name=mail")
        assert "No adapter for pager is installed" in page.text
        assert "Saved" in page.submit(enabled=[]).text
        assert config.current().channel("mail").settings == mail()["settings"]
        assert "Saved" in boss.open("/settings/routes/edit?name=plain").submit(description="x").text


class TestQuorum:
    PEOPLE = (
        {"email": A, "role": "admin"},
        {"email": B},
        {"email": C, "role": "auditor"},
        {"email": "left@example.com", "enabled": False},
    )

    @pytest.mark.parametrize("named", [[], [A, B, B, C, "left@example.com"]])
    def test_counts_only_those_who_can_answer(self, save, named):
        def with_quorum(quorum):
            route = {"steps": [{"people": named}], "quorum": quorum}
            save(people=list(self.PEOPLE), routes={"pay": route})

        with pytest.raises(Invalid, match=r"routes\.pay\.quorum: .* and 2 can answer"):
            with_quorum(3)
        with_quorum(2)

    def test_one_that_fell_out_of_reach_is_warned_of_and_blocks_nothing(self, admin, new_person):
        route = {"steps": [{"people": [A, B]}], "quorum": 2}
        admin.configure(people=list(self.PEOPLE), routes={"pay": route})
        new_person(B, enabled=False)
        saved = admin.configure(routes={"pay": {**route, "link_only": True}, "other": []})
        assert "The route pay needs 2 approvals, and only 1 can answer." in saved["warnings"]
        assert admin.try_configure(routes={"pay": {**route, "quorum": 3}}).status_code == 422


class TestAgentsNames:
    def rule(self, effect, agent):
        return {"name": "r", "action": "*", "effect": effect, "agent": agent}

    def test_a_denial_fires_in_any_letter_case(self, admin, new_agent):
        shop = new_agent("shop")
        assert "warnings" not in admin.configure(rules=[self.rule("deny", "Shop")])
        assert shop.ask_to_run("refund", {})["response"]["approved"] is False

    def test_a_slip_that_could_never_match_is_refused(self, save, new_agent):
        new_agent("shop")
        for given_, message in (
            ({"rules": [self.rule("ask", "Shop")]}, r"rules\[0\].agent: .*Did you mean 'shop'"),
            ({"rules": [self.rule("deny", "shop*")]}, "no agent can be named"),
            ({"routes": {"ops": {"agents": ["SHOP"]}}}, "routes.ops.agents: .*Did you mean"),
        ):
            with pytest.raises(Invalid, match=message):
                save(**given_)

    def test_one_that_is_not_there_yet_is_warned_of(self, boss, admin, new_agent):
        page = boss.open("/settings/rules/edit").submit(self.rule("ask", "Shop"))
        assert "The rule r cannot fire until there is an agent named Shop." in page.text
        new_agent("shop")
        assert "the agent is named shop, not Shop" in boss.open("/settings/rules").text
        assert "cannot fire" in admin.configure(**body_of(admin.get(PATH)))["warnings"][0]


class TestApi:
    def test_a_put_can_be_held_to_the_version_that_was_read(self, admin):
        def put(tag, days):
            return admin.put(PATH, json={"retention_days": days}, headers={"If-Match": tag})

        read = admin.get(PATH).headers["ETag"]
        first = put(read, 1)
        assert first.headers["ETag"] == admin.get(PATH).headers["ETag"] != read
        assert body_of(put(read, 2), 412)["code"] == "changed"
        assert put("", 2).status_code == 412
        assert config.current().retention_days == 1
        assert put(f"{read}, W/{first.headers['ETag']}", 3).is_success
        assert put("*", 4).is_success

    def test_a_new_secret_or_person_is_a_new_version(self, admin, new_person):
        tags = {admin.try_configure(channels=[mail()]).headers["ETag"]}
        tags.add(admin.try_configure(channels=[mail(password="another")]).headers["ETag"])
        new_person(A)
        assert admin.get(PATH).headers["ETag"] not in tags
        assert len(tags) == 2

    def test_effects_are_named_and_a_dry_run_saves_nothing(self, admin, sink):
        admin.configure(channels=[sink.channel()], default_channels=["hook"])
        before = config.version(), Event.objects.count()
        tried = body_of(admin.put(PATH, json={}, params={"dry_run": "true"}))
        assert "the default route" in tried["effects"][0]
        assert (config.version(), Event.objects.count()) == before
        assert admin.configure() == tried
        assert admin.configure(**tried).keys() == tried.keys() - {"effects"}
