"""Teams, hours, rotas, owners and requesters, as they decide who is asked."""

from datetime import timedelta

import pytest

from inbox.models import Agent, Person, clock
from inbox.services.accounts import keys, owners, people
from inbox.services.accounts.hours import DAYS
from inbox.services.changing import changes
from inbox.services.common.errors import Forbidden
from inbox.services.lifecycle import access
from tests.support import callers
from tests.support.callers import body_of

A, B, C, RESPONDER, ADMIN = (f"{name}@example.com" for name in ("a", "b", "c", "r", "admin"))
PEOPLE = [
    *({"email": email, "role": "member"} for email in (A, B, C)),
    {"email": RESPONDER},
    {"email": ADMIN, "role": "admin"},
]
HOUR = 3600


def in_hours(count, form="%Y-%m-%dT%H:%M"):
    return (clock.now() + timedelta(hours=count)).strftime(form)


def hours(start, end):
    times = {"from": in_hours(start, "%H:%M"), "to": in_hours(end, "%H:%M")}
    return {"timezone": "UTC", "days": list(DAYS), **times}


def step(after=0, **named):
    return {"after_seconds": after, "channels": ["mail"], **named}


@pytest.fixture
def save(admin, mail, sink, tick):
    def save(*steps, team=None, default_channels=(), **route):
        admin.configure(
            channels=[mail.channel(), sink.channel()],
            default_channels=list(default_channels),
            people=PEOPLE,
            teams={"finance": {"members": [A, B], **(team or {})}},
            routes={"ops": {"steps": list(steps), **route}} if steps else {},
        )
        tick()

    return save


@pytest.fixture
def ask(agent, tick):
    def ask(by=agent, **fields):
        request = by.ask_to_run(
            "pay", {}, **{"recipient": "ops", "timeout_seconds": None, **fields}
        )
        tick()
        return request

    return ask


@pytest.fixture
def told(mail):
    return lambda: sorted(message["To"].addresses[0].addr_spec for message in mail.messages)


def person(email):
    return Person.objects.get(email=email)


def test_a_team_is_asked_as_it_is_now(save, ask, told, sees, answer_as):
    save(step(teams=["finance"]), quorum=2)
    request = ask()
    answer_as(A, request, approved=True)

    save(step(teams=["finance"]), quorum=2, team={"members": [B, C]})

    assert told() == [A, B, C]
    assert [sees(one, request) for one in (A, B, C, RESPONDER)] == [False, True, True, False]
    assert answer_as(C, request, approved=True).status == "pending"
    assert answer_as(B, request, approved=True).response.approvers == [C, B]


def test_a_members_vote_leaves_with_them_on_a_route_for_anyone(save, ask, tick, answer_as):
    save(step(), step(60, teams=["finance"]), quorum=2)
    request = ask()
    tick(61)
    answer_as(A, request, approved=True)

    save(step(), step(60, teams=["finance"]), quorum=2, team={"members": [B, C]})

    assert answer_as(C, request, approved=True).status == "pending"


def test_a_member_sees_only_what_is_addressed_to_them(save, ask, tick, sees, answer_as):
    save(step(), step(60, teams=["finance"]))
    request = ask()
    assert (sees(RESPONDER, request), sees(A, request)) == (True, False)
    with pytest.raises(Forbidden):
        answer_as(A, request, approved=True)

    tick(61)

    assert (sees(A, request), sees(C, request)) == (True, False)


def test_out_of_hours_the_route_moves_on_and_says_so(save, ask, admin, told, tick):
    save(step(teams=["finance"]), step(900, people=[C]), team={"hours": hours(2, 4)})

    request = ask()

    assert (told(), request["unreached"]) == ([C], False)
    assert admin.events(request)[1]["detail"]["because"] == ["it is outside the hours of finance"]
    for seconds in (3 * HOUR, 2 * HOUR, 22 * HOUR):
        tick(seconds)
        assert told() == [A, B, C]


def test_a_team_is_disturbed_when_there_is_nobody_else(save, ask, told):
    save(step(teams=["finance"]), team={"hours": hours(2, 4)})

    ask()

    assert told() == [A, B]


@pytest.mark.parametrize(
    ("named", "team", "because"),
    [
        ({"teams": ["finance"]}, {"members": []}, "the team finance is empty"),
        ({"on_call": ["finance"]}, {}, "nobody is on call in finance"),
        ({"requester": True}, {}, "the request has no requester"),
    ],
)
def test_a_step_with_nobody_moves_on_or_says_unreached(
    save, ask, admin, told, named, team, because
):
    save(step(**named), team=team)
    assert (ask()["unreached"], told()) == (True, [])

    save(step(**named), step(900, people=[C]), team=team)

    assert admin.events(ask())[1]["detail"]["because"] == [because]
    assert told() == [C, C]


def test_the_next_shift_is_asked_and_the_last_may_still_answer(save, ask, told, tick, sees):
    rota = {"timezone": "UTC", "people": [A, B], "starts": in_hours(-1), "shift_hours": 2}
    save(step(on_call=["finance"]), team={"rota": rota})
    request = ask()
    assert (told(), sees(B, request)) == ([A], False)

    tick(2 * HOUR)

    assert (told(), sees(A, request), sees(B, request)) == ([A, B], True, True)


def test_a_stand_in_takes_a_seat_until_its_holder_is_back(save, ask, told, tick, sees, answer_as):
    save(step(teams=["finance"]), quorum=2)
    request = ask()
    answer_as(A, request, approved=True)

    with changes.applying(A, confirmed=True):
        people.set_away(person(A), clock.after(HOUR), person(C), actor=A)
    tick()

    assert (told(), sees(A, request), sees(C, request)) == ([A, B, C], False, True)
    assert answer_as(C, request, approved=True).status == "pending"
    tick(HOUR + 1)
    assert (told(), sees(A, request), sees(C, request)) == ([A, A, B, C], True, False)
    assert answer_as(B, request, approved=True).status == "pending"


class TestRequesters:
    @pytest.mark.parametrize("requester", [A, ADMIN])
    def test_an_excluded_requester_cannot_approve(self, save, ask, told, answer_as, requester):
        save(step(teams=["finance"]), exclude_requester=True)

        request = ask(requested_by=requester.upper())

        assert (request["requested_by"], requester in told()) == (requester, False)
        with pytest.raises(Forbidden, match="You asked for this"):
            answer_as(requester, request, approved=True, signed_in=True)
        assert answer_as(B, request, approved=True).status == "answered"

    def test_the_requester_cannot_stand_in_either(self, save, ask):
        save(step(people=[A]), exclude_requester=True)
        people.set_away(person(A), clock.after(HOUR), person(C), actor=A)

        assert not access.visible_to(person(C)).filter(pk=ask(requested_by=C)["id"]).exists()

    @pytest.mark.parametrize(
        ("requester", "code"),
        [(None, "requester_required"), ("x@example.com", "unknown_requester")],
    )
    def test_such_a_route_must_know_the_requester(self, save, agent, requester, code):
        save(step(teams=["finance"]), exclude_requester=True)

        assert body_of(agent.try_ask(recipient="ops", requested_by=requester), 422)["code"] == code

    def test_a_step_can_ask_the_requester(self, save, ask, told, sees, answer_as):
        save(step(requester=True))

        request = ask(requested_by=C)

        assert (told(), sees(C, request), sees(RESPONDER, request)) == ([C], True, False)
        assert answer_as(C, request, approved=True).status == "answered"


class TestOwners:
    @pytest.fixture
    def personal(self, save):
        save(step(teams=["finance"]), exclude_requester=True, default_channels=["mail", "hook"])
        name = owners.personal_agent(person(A), "laptop").name
        return callers.Agent.in_process(keys.issue(name, actor=A), name)

    def test_a_personal_agent_asks_its_owner_alone(self, personal, ask, told, sink, sees):
        request = ask(personal, recipient=None)

        assert (told(), sink.calls) == ([A], [])
        assert [sees(one, request) for one in (A, B, RESPONDER)] == [True, False, False]

    def test_its_owner_is_its_requester_whatever_it_says(self, personal, ask, told):
        assert (ask(personal, requested_by=B)["requested_by"], told()) == (A, [B])

    def test_nobody_else_makes_a_key_for_it(self, personal):
        for more in ({}, {"a2a_recipient": "ops"}):
            with pytest.raises(Forbidden, match=f"Only {A} can"):
                keys.issue(personal.name, actor=ADMIN, **more)

    def test_it_stops_with_its_owner_for_good(self, personal, new_person):
        personal.ask()

        for enabled in (False, True):
            new_person(A, enabled=enabled)
            assert personal.try_ask().status_code == 401

    def test_open_requests_follow_an_agent_to_its_team(self, save, ask, told, tick, sees, admin):
        save(default_channels=["mail"])
        request, agent = ask(recipient=None), Agent.objects.get(name="default")

        with changes.applying(ADMIN, confirmed=True):
            owners.set_owner(agent, None, "finance", actor=ADMIN)
        tick()

        assert told() == [A, B, "team@example.com"]
        assert (sees(A, request), sees(RESPONDER, request)) == (True, False)
        assert [access.may_write(person(one), agent, "new") for one in (A, C)] == [True, False]
        assert "owns the agent" in body_of(admin.try_configure(teams={}), 422)["detail"]


def test_teams_are_saved_read_back_and_kept_when_left_out(save, admin):
    team = {"members": [A, B], "hours": {"timezone": "UTC", "from": "09:00", "to": "17:00"}}
    save(step(teams=["finance"], on_call=["finance"]), team=team)
    shown = body_of(admin.get("/api/admin/config"))
    assert shown["teams"] == {"finance": team}
    assert shown["routes"]["ops"]["steps"][0]["on_call"] == ["finance"]

    assert admin.configure()["teams"] == {"finance": team}
    refusal = admin.try_configure(routes={"ops": {"steps": [{"teams": ["sales"]}]}})
    assert "no team is named 'sales'" in body_of(refusal, 422)["detail"]
