"""Nobody gets into an account that is someone else's, disabled, or only as a backup knew it."""

import re
from urllib.parse import urlsplit

import pytest
from django.test import Client

from inbox.management import checks
from inbox.models import Event, Person
from inbox.services.accounts import keys, people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common.errors import Unauthorized
from inbox.services.delivery import sign_in_links
from inbox.services.intake import a2a_urls
from inbox.services.operations import restoring
from tests.support.browser import PASSWORD
from tests.support.callers import Caller
from tests.support.vendors.twilio import Twilio

A, B = "a@example.com", "b@example.com"
ADMINS_PHONE = "+12025550199"


def link_in(text):
    found = re.search(r"http://testserver(/(?:sign-in|r)/[\w-]+)", text)
    return found and found[1]


def last_link(mail, address):
    return link_in(mail.to(address)[-1].get_body("plain").get_content())


def signed_in_by(link):
    client = Client()
    client.post(link)
    return client if is_signed_in(client) else None


def is_signed_in(client):
    return client.get("/account").status_code == 200


def approve_by(link):
    return Client().post(link, {"approved": True}, content_type="application/json")


def invite(admin, email):
    return admin.open(f"/settings/people/{people.find(email).pk}").submit(do="invite")


def give(admin, email, **details):
    return admin.open(f"/settings/people/{people.find(email).pk}").submit(**details)


@pytest.fixture
def sms():
    with Twilio() as server:
        server.web = Caller.in_process("none")
        yield server


@pytest.fixture
def routes(save, mail, sms, new_person):
    """A and B can be asked by mail or by text, alone or for both their votes."""
    new_person(A), new_person(B)
    save(
        channels=[mail.channel(), sms.channel()],
        routes={
            "mail": {"steps": [{"channels": ["mail"], "people": [A]}]},
            "text": {"steps": [{"channels": ["sms"], "people": [A]}]},
            "both": {"steps": [{"channels": ["sms", "mail"], "people": [A, B]}], "quorum": 2},
        },
    )


@pytest.fixture
def answer_by_mail(routes, agent, mail, tick):
    def answer():
        agent.ask(kind="approval", recipient="mail")
        tick()
        assert approve_by(last_link(mail, A)).status_code == 200

    return answer


class TestInvitations:
    def test_the_trail_says_who_was_shown_one_and_that_it_was_used(self, boss, new_person):
        new_person(A)
        assert signed_in_by(link_in(invite(boss, A).text))

        shown, used = Event.objects.filter(type__startswith="sign_in_link").order_by("pk")
        assert (shown.actor, shown.detail) == (boss.person.email, {"email": A})
        assert (used.actor, used.detail["shown_to"]) == (A, boss.person.email)
        assert "that had been shown to admin@example.com" in boss.open("/audit").text

    def test_none_is_shown_for_someone_who_has_signed_in(self, boss, visitor):
        visitor(A, "responder")
        page = invite(boss, A)
        assert link_in(page.text) is None
        assert f"askhuman user add {A}" in page.text

    def test_someone_who_has_answered_is_sent_one_unseen(self, boss, answer_by_mail, mail, tick):
        answer_by_mail()
        assert link_in(invite(boss, A).text) is None
        tick()
        assert signed_in_by(last_link(mail, A))

    def test_an_answer_by_text_is_a_use(self, boss, routes, new_person, sms, agent, tick):
        new_person(A, phone="+12025550102")
        agent.ask(kind="approval", recipient="text")
        tick()
        assert sms.press(sms.messages[-1], 1, "+12025550102") == "Approved."
        assert link_in(invite(boss, A).text) is None

    def test_a_shown_one_dies_with_the_first_answer(self, boss, answer_by_mail, mail, tick):
        shown = link_in(invite(boss, A).text)
        tick()
        sent = last_link(mail, A)
        answer_by_mail()
        assert not signed_in_by(shown)
        assert signed_in_by(sent)

    def test_a_shown_one_dies_with_the_token_that_saw_it(self, new_person):
        token = keys.authenticate(keys.issue(None, actor="test"))
        shown, _ = sign_in_links.invite(new_person(A), actor=people.stand_in_for(token).email)
        assert Client().get(link_in(shown)).status_code == 200
        keys.revoke(token.id, actor="test")
        assert not signed_in_by(link_in(shown))

    def test_the_host_gets_one_for_anyone_on_the_record(self, visitor, run):
        visitor(A, "admin")
        assert signed_in_by(link_in(run("user", "add", A).out))
        assert Event.objects.get(type="sign_in_link.shown").actor.startswith("host:")


class TestAnAddressThatAnAdminGave:
    @pytest.fixture(autouse=True, params=["page", "api"])
    def _given(self, request, boss, admin, answer_by_mail, tick):
        answer_by_mail()
        if request.param == "page":
            give(boss, A, phone=ADMINS_PHONE)
        else:
            configuration = admin.get("/api/admin/config").json()
            admin.configure(**{**configuration, "people": [{"email": A, "phone": ADMINS_PHONE}]})
        tick()

    def test_is_sent_no_link_on_request(self, agent, sms, mail, boss, tick):
        request = agent.ask(recipient="mail")
        sign_in_links.send(ADMINS_PHONE)
        sign_in_links.send(ADMINS_PHONE, purpose="password")
        sign_in_links.send_reply_link(Event.objects.filter(request=request["id"])[0].request, A)
        invite(boss, A)
        tick()
        assert sms.messages == []

    def test_gives_no_verified_answer(self, agent, sms, tick):
        by_link, by_text = (agent.ask(kind="approval", recipient="text") for _ in range(2))
        tick()
        approve_by(link_in(sms.messages[0].text))
        sms.press(sms.messages[1], 1, ADMINS_PHONE)
        responses = [agent.read(one)["response"] for one in (by_link, by_text)]
        assert [one["verified"] for one in responses] == [False, False]

    def test_casts_no_vote_even_once_it_is_taken_away(self, agent, sms, boss, tick):
        agent.ask(kind="approval", recipient="both")
        tick()
        assert "confirm" in sms.press(sms.messages[0], 1, ADMINS_PHONE)
        give(boss, A, phone="")
        assert approve_by(link_in(sms.messages[0].text)).status_code == 403
        assert not Event.objects.filter(type="request.voted").exists()

    def test_counts_once_its_person_confirms_it(self, agent, sms, mail, tick):
        sign_in_links.send(A)
        tick()
        owner = signed_in_by(last_link(mail, A))
        owner.post("/account", {"do": "confirm", "kind": "phone", "value": "+12025550102"})
        assert not people.find(A).is_proved_by("phone")

        owner.post("/account", {"do": "confirm", "kind": "phone", "value": ADMINS_PHONE})
        agent.ask(kind="approval", recipient="both")
        tick()
        assert "1 of 2" in sms.press(sms.messages[0], 1, ADMINS_PHONE)

    def test_can_be_confirmed_on_the_host(self, run):
        run("user", "set", A, "--phone", ADMINS_PHONE)
        assert people.find(A).is_proved_by("phone")


class TestEnablingSomeoneAgain:
    def test_revives_no_session_or_link(self, visitor, boss, new_person):
        new_person(B)
        session, invitation = visitor(A, "responder"), link_in(invite(boss, B).text)
        link = urlsplit(sign_in_links.make(session.person)).path
        for enabled in (False, True):
            new_person(A, enabled=enabled), new_person(B, enabled=enabled)

        assert not is_signed_in(session)
        assert not signed_in_by(link)
        assert not signed_in_by(invitation)
        assert signed_in_by(urlsplit(sign_in_links.make(people.find(A))).path)

    def test_revives_no_session_while_the_secret_key_changes(self, visitor, new_person, settings):
        kept, ended = visitor(A, "responder"), visitor(B, "responder")
        new_person(B, enabled=False), new_person(B, enabled=True)
        settings.SECRET_KEY_FALLBACKS = [settings.SECRET_KEY]
        settings.SECRET_KEY = "another" * 8

        assert (is_signed_in(kept), is_signed_in(ended)) == (True, False)


class TestAfterARestore:
    def test_keys_wait_for_the_operator(self, run):
        kept, leaked = (keys.issue("shop", actor="test") for _ in range(2))
        token = keys.issue(None, actor="test")
        url_secret = a2a_urls.issue("shop", a2a_urls.DEFAULT_RECIPIENT, actor="test")
        url_secret = re.search(r"ahu_\w+", url_secret)[0]
        restoring.make_safe(actor="test")

        refused = Caller.in_process(kept).get("/v1/requests")
        assert (refused.status_code, refused.json()["code"]) == (401, "key_suspended")
        assert (
            "askhuman token confirm" in Client().post("/sign-in?with=token", {"token": token}).text
        )
        with pytest.raises(Unauthorized, match="suspended"):
            keys.authenticate_a2a_url(url_secret, a2a_urls.DEFAULT_RECIPIENT)
        assert "Keys" in [one.subject for one in checks.accounts() if one.level == "problem"]

        run("token", "revoke", leaked.split("_")[1])
        assert run("token", "confirm", kept.split("_")[1]).out == "Keys confirmed: 1.\n"
        assert keys.authenticate_agent(kept)
        assert "revoked" in run("token", "confirm", leaked.split("_")[1]).err
        assert run("token", "confirm", "--all").out == "Keys confirmed: 2.\n"
        assert keys.authenticate_admin(token)
        with pytest.raises(Unauthorized, match="revoked"):
            keys.authenticate(leaked)
        assert Event.objects.filter(type="key.confirmed").count() == 3
        assert "Keys" not in [one.subject for one in checks.accounts()]

    @pytest.mark.parametrize("arguments", [["confirm"], ["--all"], ["confirm", "1", "--all"]])
    def test_confirming_says_which(self, run, arguments):
        assert run("token", *arguments).status == 2

    def test_people_wait_for_the_operator(self, routes, run, new_agent, mail, tick):
        people.set_password(people.find(A), PASSWORD)
        restoring.make_safe(actor="test")

        assert "not confirmed" in Client().post("/sign-in", {"email": A, "password": PASSWORD}).text
        sign_in_links.send(A)
        new_agent("new").ask(kind="approval", recipient="mail")
        tick()
        assert len(mail.messages) == 1
        assert approve_by(last_link(mail, A)).status_code == 403
        assert "People" in [one.subject for one in checks.accounts() if one.level == "problem"]

        run("user", "confirm", A)
        assert approve_by(last_link(mail, A)).status_code == 200
        assert Person.objects.get(email=B).state == "suspended"

    @pytest.mark.parametrize("keep", [[], ["--keep-passwords"]])
    def test_a_password_is_kept_only_on_request(self, new_person, run, keep):
        people.set_password(new_person(A), PASSWORD)
        restoring.make_safe(actor="test")
        run("user", "confirm", "--all", *keep)

        (client := Client()).post("/sign-in", {"email": A, "password": PASSWORD})
        assert is_signed_in(client) == bool(keep)

    def test_the_host_lets_an_admin_back_in(self, run):
        people.save(PersonEntry(email=A, role="admin"), actor="test")
        restoring.make_safe(actor="test")
        assert signed_in_by(link_in(run("user", "add", A).out))
