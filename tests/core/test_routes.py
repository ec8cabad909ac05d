import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection
from django.db.models import TextField, Value

from askhuman import wire
from inbox.models import Person, Request
from inbox.services.browsing import listing, triage
from inbox.services.common.errors import Forbidden, Invalid
from inbox.services.configuration import config
from inbox.services.delivery import sending
from inbox.services.lifecycle import access, answers, faults, reading, routing
from inbox.services.operations import timers
from tests.support.callers import body_of

A, B, C, BOSS = (f"{name}@example.com" for name in ("a", "b", "c", "admin"))
PEOPLE = [{"email": A}, {"email": B}, {"email": C}, {"email": BOSS, "role": "admin"}]
TWO_STEPS = [
    {"channels": ["mail"], "people": [A]},
    {"after_seconds": 900, "channels": ["mail"], "people": [B]},
]


@pytest.fixture
def route(admin, mail, sink):
    def route(people=PEOPLE, **route):
        channels = [mail.channel(), sink.channel()]
        admin.configure(channels=channels, people=people, routes={"ops": route})

    return route


def recipients(mail):
    return [message["To"].addresses[0].addr_spec for message in mail.messages]


def test_each_step_fires_once_and_earlier_people_stay_eligible(
    agent, route, mail, tick, answer_as, sees
):
    route(steps=TWO_STEPS)
    request = agent.ask(recipient="ops")
    tick(890)
    assert (recipients(mail), sees(B, request)) == ([A], False)
    with pytest.raises(Forbidden):
        answer_as(B, request, answer="Too early")

    tick(20)
    tick(900)

    assert (recipients(mail), sees(B, request), sees(C, request)) == ([A, B], True, False)
    assert answer_as(A, request, answer="Yes").response.respondent == A


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("fire", "told"), [(routing.escalate, [A, B]), (routing.remind, [A, A])], ids=["step", "remind"]
)
def test_a_timer_that_several_workers_see_fires_once(agent, route, mail, tick, sees, fire, told):
    route(steps=[*TWO_STEPS, {"after_seconds": 5000, "people": [C]}], remind_every_seconds=900)
    request = agent.ask(recipient="ops")
    tick()
    tick(901, work=False)
    together = threading.Barrier(4)

    def work(_):
        with closing(connection):
            together.wait()
            fire(request["id"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    sending.drain("mail")

    assert (recipients(mail), sees(C, request)) == (told, False)


def test_nothing_fires_after_the_request_has_ended(agent, route, mail, tick):
    route(steps=TWO_STEPS, remind_every_seconds=600)
    cancelled = agent.ask(recipient="ops")
    agent.ask(recipient="ops", timeout_seconds=300)
    tick()
    agent.cancel(cancelled)

    tick(3600)

    assert recipients(mail) == [A, A]


def test_reminders_missed_in_an_outage_go_out_as_one(agent, route, mail, tick):
    route(steps=TWO_STEPS[:1], remind_every_seconds=600)
    agent.ask(recipient="ops")
    tick()

    tick(5000)
    tick(1)

    assert recipients(mail) == [A, A]


@pytest.mark.parametrize("status", [400, 500])
def test_the_next_step_starts_when_nobody_was_reached(agent, route, mail, sink, tick, status):
    route(steps=[{"channels": ["hook"]}, TWO_STEPS[1]])
    sink.replies.extend([status] * 10)
    request = agent.ask(recipient="ops")

    for _ in range(4):
        tick(3)

    assert (recipients(mail), agent.read(request)["unreached"]) == ([B], False)


def test_named_people_shut_out_tokens_but_not_signed_in_admins(agent, admin, route, answer_as):
    route(steps=TWO_STEPS)
    request = agent.ask(recipient="ops")

    assert admin.try_answer(request, answer="Yes").status_code == 403
    with pytest.raises(Forbidden):
        answer_as(BOSS, request, answer="Yes")
    assert answer_as(BOSS, request, answer="Yes", signed_in=True).status == "answered"


@pytest.mark.parametrize(
    "edit",
    [
        {"steps": [{"people": [C]}]},
        {"steps": TWO_STEPS, "require_sign_in": True},
        {"steps": TWO_STEPS, "people": [{"email": A, "enabled": False}, {"email": B}]},
        {"steps": TWO_STEPS, "people": [{"email": A, "role": "auditor"}, {"email": B}]},
    ],
)
def test_an_edit_tightens_open_requests(agent, route, answer_as, edit):
    route(steps=TWO_STEPS)
    request = agent.ask(recipient="ops")

    route(**edit)

    with pytest.raises(Forbidden):
        answer_as(A, request, answer="Yes")


def test_an_edit_cannot_loosen_open_requests(agent, admin, route, answer_as):
    route(steps=[{"people": [A, B]}], quorum=2, require_sign_in=True)
    request = agent.ask(kind="approval", recipient="ops")

    route(steps=[{"people": [A, B, C]}])

    with pytest.raises(Forbidden):
        answer_as(A, request, approved=True)
    assert answer_as(A, request, approved=True, signed_in=True).status == "pending"
    assert answer_as(C, request, approved=True, signed_in=True).response.approvers == [A, C]


def test_a_hand_over_stays_within_the_route(agent, route, mail, tick, answer_as):
    route(steps=TWO_STEPS)
    request = agent.ask(recipient="ops")
    tick()
    a, b, c = (Person.objects.get(email=email) for email in (A, B, C))
    with pytest.raises(Forbidden):
        routing.hand_over(reading.get(request["id"]), access.Responder.in_browser(a), c)

    routing.hand_over(reading.get(request["id"]), access.Responder.in_browser(a), b)
    tick()

    assert recipients(mail) == [A, B]
    with pytest.raises(Forbidden):
        answer_as(A, request, answer="Yes")
    assert answer_as(B, request, answer="Yes").status == "answered"


def test_an_agent_may_name_only_the_routes_open_to_it(agent, new_agent, route):
    route(description="On call", agents=["deployer"])

    assert body_of(agent.get("/v1/recipients")) == {"items": []}
    assert agent.try_ask(recipient="ops").status_code == 422
    listed = body_of(new_agent("deployer").get("/v1/recipients"))
    assert listed == {"items": [{"name": "ops", "description": "On call"}]}


class TestQuorum:
    @pytest.fixture(autouse=True)
    def _two_of_three(self, agent, route):
        route(steps=[{"people": [A, B, C]}], quorum=2)
        self.request = agent.ask_to_run("pay", {"amount": 5}, editable=True, recipient="ops")

    def test_one_person_counts_once(self, answer_as):
        assert answer_as(A, self.request, approved=True).status == "pending"
        assert answer_as(A, self.request, approved=True, signed_in=True).status == "pending"
        assert answer_as(B, self.request, approved=True).response.approvers == [A, B]

    def test_one_rejection_ends_it(self, answer_as):
        answer_as(A, self.request, approved=True)

        response = answer_as(B, self.request, approved=False).response

        assert (response.approved, response.approvers, response.arguments) == (False, [], None)

    def test_the_vote_of_someone_since_disabled_does_not_count(self, answer_as, new_person):
        answer_as(A, self.request, approved=True)
        new_person(A, enabled=False)

        assert answer_as(B, self.request, approved=True).status == "pending"
        assert answer_as(C, self.request, approved=True).response.approvers == [B, C]

    def test_editing_is_off(self, answer_as):
        with pytest.raises(Invalid, match="several people"):
            answer_as(A, self.request, approved=True, arguments={"amount": 6})

    def test_every_approvers_comment_reaches_the_agent(self, answer_as):
        answer_as(A, self.request, approved=True, answer="Only once the goods are back")

        response = answer_as(B, self.request, approved=True, answer="Agreed").response

        assert response.answer == f"{A}: Only once the goods are back\n{B}: Agreed"

    def test_a_chat_button_cannot_approve_past_a_comment_that_it_did_not_show(self, answer_as):
        answer_as(A, self.request, approved=True, answer="Only once the goods are back")
        in_chat = access.Responder("slack", B, verified=True, person=Person.objects.get(email=B))

        with pytest.raises(Forbidden, match="comment"):
            answers.answer(reading.get(self.request["id"]), wire.Reply(approved=True), in_chat)

    def test_an_admin_is_no_approver_by_office(self, answer_as):
        answer_as(A, self.request, approved=True)

        with pytest.raises(Forbidden, match="not one of them"):
            answer_as(BOSS, self.request, approved=True, signed_in=True)
        assert answer_as(BOSS, self.request, approved=False, signed_in=True).status == "answered"

    def test_an_admin_adds_an_approver_on_the_record(self, admin, answer_as, new_person, sees):
        guest, boss = new_person("guest@example.com"), Person.objects.get(email=BOSS)
        request = reading.get(self.request["id"])
        for by, to in ((boss, boss), (Person.objects.get(email=A), guest)):
            with pytest.raises(Forbidden):
                routing.hand_over(request, access.Responder.in_browser(by), to)

        routing.hand_over(request, access.Responder.in_browser(boss), guest)

        event = admin.events(self.request)[-1]
        assert (event["actor"], event["detail"]["to"]) == (BOSS, guest.email)
        assert sees(guest.email, self.request)
        answer_as(A, self.request, approved=True)
        response = answer_as(guest.email, self.request, approved=True).response
        assert response.approvers == [A, guest.email]


def test_a_hand_over_ends_the_receivers_snooze(agent, route):
    route(steps=[{"people": [A, B]}])
    request = reading.get(agent.ask(recipient="ops")["id"])
    a, b = (Person.objects.get(email=email) for email in (A, B))
    triage.snooze(request, b, 3600)

    routing.hand_over(request, access.Responder.in_browser(a), b)

    inbox = listing.Inbox(triage.Viewer.of(b, config.current())).unfolded("mine", 50)
    assert [entry.id for entry in inbox] == [str(request.pk)]


def test_a_step_whose_people_cannot_answer_is_passed_over(agent, route, new_person, sees):
    route(steps=[{"people": [A]}, {"after_seconds": 900, "people": [B]}])
    new_person(A, enabled=False)

    request = agent.ask(recipient="ops")

    assert (sees(B, request), request["unreached"]) == (True, False)


@pytest.mark.parametrize("column", ["route", "options"])
def test_a_damaged_request_holds_up_no_other(agent, route, mail, tick, caplog, column):
    route(steps=TWO_STEPS)
    damaged = agent.ask(recipient="ops", timeout_seconds=1000)
    healthy = agent.ask(recipient="ops", timeout_seconds=1001)
    tick()
    Request.objects.filter(pk=damaged["id"]).update(**{column: Value("{", TextField())})

    tick(901, work=False)
    timers.tick()

    assert recipients(mail) == [A, A, B]
    assert damaged["id"] in caplog.text
    assert list(map(str, faults.damaged())) == [damaged["id"]]
    tick(200, work=False)
    timers.tick()
    assert Request.objects.filter(pk=healthy["id"], status="expired").exists()
