"""The settings pages for people and agents, and addresses of any kind."""

import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from standardwebhooks import Webhook

from adapters import registry
from adapters.contacts import ContactKind
from inbox.models import Agent, Contact, Event, Key, Person
from inbox.services.accounts import keys, people
from inbox.services.common.errors import Invalid, Unauthorized
from inbox.services.configuration import config
from inbox.services.delivery import sign_in_links

A, B = "a@example.com", "b@example.com"


def shown_once(page):
    return html.unescape(re.search(r"data-once.*?<code[^>]*>(.*?)</code>", page.text, re.DOTALL)[1])


def page_of(boss, person):
    return boss.open(f"/settings/people/{person.pk}")


class TestPeople:
    def test_invite(self, boss):
        page = boss.open("/settings/people/new").submit(email="A@example.com", phone="555")
        assert "country code" in page.errors["phone"]
        page = page.submit(phone="+1 (202) 555-0101", role="auditor")
        person = sign_in_links.check(shown_once(page).rpartition("/")[2]).person
        assert (person.email, person.role) == (A, "auditor")
        assert person.address("phone") == "+12025550101"

    def test_adding_does_not_change_someone_known(self, boss):
        page = boss.open("/settings/people/new").submit(email="admin@example.com")
        assert "already been added" in page.errors["email"]

    def test_an_address_is_not_shared(self, boss, new_person):
        new_person(A, slack_id="U1")
        page = boss.open("/settings/people/new").submit(email=B, slack_id="U1")
        assert page.errors == {"slack_id": f"One cannot be shared by {A} and {B}."}

    @pytest.mark.parametrize("change", [{"role": "responder"}, {"enabled": []}])
    def test_the_last_admin_stays(self, boss, new_person, change):
        page = page_of(boss, boss.person)
        assert "would leave no admin" in page.submit(change).text
        new_person(A, role="admin")
        assert page.submit(change).status == 200
        assert boss.get("/settings/people").status_code in (302, 403)

    def test_typing_is_kept_when_the_person_was_disabled_meanwhile(self, boss, new_person):
        page = page_of(boss, new_person(A))
        new_person(A, enabled=False)
        page = page.submit(name="Typed", do="invite")
        assert "is disabled" in page.text
        page = page.submit()
        assert "changed this meanwhile" in page.text
        assert page.values["name"] == ["Typed"]

    def test_someone_is_told_of_an_address_that_an_admin_gives(
        self, boss, visitor, save, mail, tick
    ):
        save(channels=[mail.channel()])
        page = page_of(boss, visitor(A, "responder").person).submit(slack_id="U1")
        assert "must confirm the new Slack member id" in page.text
        assert "(not confirmed)" in page.text
        tick()
        assert mail.to(A)[0]["Subject"] == "Confirm a new address in AskHuman"

    def test_saving_ones_own_page_confirms_only_what_one_typed(self, boss, visitor):
        page_of(visitor(A, "admin"), boss.person).submit(slack_id="U1")
        page_of(boss, boss.person).submit(telegram_id="7")
        person = people.find(boss.person.email)
        assert [person.is_proved_by(kind) for kind in ("slack_id", "telegram_id")] == [False, True]

    def test_people_are_found_by_typing(self, boss, new_person):
        new_person(A, name="Ada Lovelace"), new_person(B, phone="+12025550101")
        for typed, found in (("love ADA", [A]), ("5550101", [B]), ("nobody", [])):
            page = boss.open(f"/settings/people?q={typed}")
            assert re.findall(r'row-link"[^>]*>([^<]*)', page.text) == found

    def test_a_command_says_what_it_did_to_open_requests(self, run, save, agent, new_person):
        new_person(A)
        save(routes={"pay": {"steps": [{"people": [A]}]}})
        request = agent.ask(recipient="pay")
        assert "1 open request on the route pay" in run("user", "disable", A).err
        assert agent.read(request)["unreached"]


def _pager(text):
    if not text.isdigit():
        raise ValueError("it is not a pager's number")
    return text.lstrip("0")


class TestAnOutsideAdaptersAddress:
    @pytest.fixture(autouse=True)
    def kinds(self, monkeypatch):
        pager = ContactKind("pager_id", "pager number", "100% digits.", _pager)
        kinds = {**registry.contact_kinds(), "pager_id": pager}
        monkeypatch.setattr(registry, "contact_kinds", lambda: kinds)
        return kinds

    def test_is_set_in_json_on_the_command_line_and_on_the_page(self, save, run, boss):
        save(people=[{"email": A, "pager_id": 7}])
        assert Person.objects.with_address("pager_id", "7").email == A
        with pytest.raises(Invalid, match=r"people\[0\].pager_id: it is not a pager"):
            save(people=[{"email": A, "pager_id": "x"}])

        run("user", "set", A, "--pager-id", "008")
        page = page_of(boss, people.find(A))
        assert ("Pager number" in page.text, page.values["pager_id"]) == (True, ["8"])
        assert "pager's number" in page.submit(pager_id="x").errors["pager_id"]
        page.submit(pager_id="9")
        assert config.view()["people"][0]["pager_id"] == "9"

    def test_is_kept_while_its_adapter_is_away(self, save, kinds):
        save(people=[{"email": A, "pager_id": "7"}])
        del kinds["pager_id"]
        save(**config.view(), based_on=config.version())
        assert people.find(A).address("pager_id") == "7"
        with pytest.raises(Invalid, match=r"people\[0\].pager_id is not a known field"):
            save(people=[{"email": A, "pager_id": "7"}])


class TestAgents:
    def test_a_key_is_shown_once_and_can_be_revoked(self, boss):
        secret = shown_once(boss.open("/settings/agents").submit(name="billing"))
        key = keys.authenticate(secret)
        page = boss.open(f"/settings/agents/{key.agent_id}")
        assert (key.id in page.text, secret in page.text) == (True, False)
        assert keys.authenticate_agent(shown_once(page.submit(do="key"))).name == "billing"
        page.submit(revoke=key.id)
        with pytest.raises(Unauthorized):
            keys.authenticate(secret)
        assert Event.objects.get(type="key.revoked").actor == "admin@example.com"

    def test_an_admin_token(self, boss):
        assert keys.authenticate_admin(shown_once(boss.open("/settings/agents").submit(do="token")))

    @pytest.mark.parametrize("name", ["default", "a/b"])
    def test_a_bad_name_makes_no_key(self, boss, agent, name):
        assert "name" in boss.open("/settings/agents").submit(name=name).errors
        assert Key.objects.count() == 1

    def test_callbacks_are_signed_with_the_secret_that_was_shown(self, boss, agent, sink, tick):
        page = boss.open(f"/settings/agents/{Agent.objects.get().pk}")
        assert "https://" in page.submit(urls="http://example.com", do="save").errors["urls"]
        page = page.submit(urls=f"{sink.url}\r\n", do="save")
        first, second = shown_once(page), shown_once(page.submit(do="secret"))
        agent.cancel(agent.ask(callback_url=sink.url))
        tick()
        assert first != second
        assert Webhook(second).verify(sink.calls[0].body, sink.calls[0].headers)


class TestAtSize:
    @pytest.fixture(autouse=True)
    def _crowd(self, installation):
        crowd = Person.objects.bulk_create(Person(email=f"p{n}@example.com") for n in range(2000))
        Contact.objects.bulk_create(
            Contact(person=one, kind="slack_id", value=f"U{one.pk}") for one in crowd
        )
        Agent.objects.bulk_create(Agent(name=f"agent-{n}") for n in range(500))

    @pytest.mark.parametrize(
        "path", ["/settings/people", "/settings/agents", "/audit", "/insights"]
    )
    def test_a_page_stays_small(self, boss, path, django_assert_max_num_queries):
        with django_assert_max_num_queries(15):
            assert len(boss.get(path).content) < 200_000

    def test_a_configuration_costs_only_what_it_changes(self, save):
        shown = config.view()
        shown["people"][7]["slack_id"] = "UNEW"
        with CaptureQueriesContext(connection) as queries:
            save(**shown, based_on=config.version())
        assert len(queries) < 40
        assert Event.objects.get().detail == {
            "email": shown["people"][7]["email"],
            "slack_id": "UNEW",
        }
