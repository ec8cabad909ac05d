"""Push with nothing to configure, as it decides who is told."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inbox.models import clock
from inbox.services.accounts import keys, owners, people
from inbox.services.lifecycle import reading, routing
from inbox.services.lifecycle.access import Responder
from tests.core.reach.cast import AUDITOR, GONE, HOUR, MEMBER, A, B, C, choose, person, step
from tests.support import callers


def test_a_request_for_anyone_goes_to_those_who_may_answer_it(phones, ask, admin, work):
    phones.give(A, B, C, MEMBER, AUDITOR)
    choose(C, muted=["push"])

    request = ask(None)

    assert phones.rang == [A, B]
    admin.answer(request, answer="Yes")
    work()
    assert phones[A].pushes[-1].data["ended"]


def test_an_expired_request_for_anyone_is_taken_off_the_phone(phones, ask, work):
    phones.give(A)
    ask(None, timeout_seconds=60)
    work(61)
    assert phones[A].pushes[-1].data["ended"]


def test_steps_teams_and_stand_ins_are_pushed_to_in_their_turn(save, phones, ask, work):
    later = step(after=60, channels=(), teams=["night"])
    save(step(A, channels=()), later, teams={"night": {"members": [MEMBER]}})
    phones.give(A, B, C, MEMBER)
    people.set_away(person(A), clock.after(HOUR), person(B), actor=A)

    ask()
    assert phones.rang == [B]
    work(60)
    assert phones.rang == [B, MEMBER]


def test_a_personal_agent_reaches_its_owner_alone(phones, work):
    phones.give(A, MEMBER)
    name = owners.personal_agent(person(MEMBER), "laptop").name

    callers.Agent.in_process(keys.issue(name, actor=MEMBER), name).ask()
    work()

    assert phones.rang == [MEMBER]


def test_it_follows_rerouting_and_hand_overs_and_repeats_none(save, phones, ask, work):
    save(step(A, channels=()), step(C, after=HOUR, channels=()))
    phones.give(A, B, C)
    request = ask()

    save(step(A, B, channels=()), step(C, after=HOUR, channels=()))
    work()
    assert phones.rang == [A, B]
    routing.hand_over(reading.get(request["id"]), Responder.in_browser(person(A)), person(C))
    work()
    save(step(B, channels=()), step(C, after=HOUR, channels=()))
    work()
    assert phones.rang == [A, B, C]


def test_the_excluded_requester_gets_none(save, phones, ask):
    save(step(channels=()), exclude_requester=True)
    phones.give(A, B)
    ask(requested_by=A)
    assert phones.rang == [B]


def test_reminders_follow_it(save, phones, ask, work):
    save(step(A, channels=()), remind_every_seconds=60)
    phones.give(A)
    ask()
    work(61)
    assert phones.rang == [A, A]


@pytest.mark.parametrize("named", [[A], []])
def test_it_holds_back_no_route_whose_channel_fails(save, phones, ask, sink, mailed, named):
    off = {**sink.channel("off"), "enabled": False}
    save(step(*named, channels=["off"]), step(B, after=HOUR), more=[off])
    phones.give(A)

    ask()

    assert (phones.rang, mailed()) == ([A], [B])


def test_it_makes_up_for_one_where_the_step_names_it(save, phones, ask, sink, mailed):
    more = [{**sink.channel("off"), "enabled": False}, phones.service.channel()]
    save(step(A, channels=["off", "push"]), step(B, after=HOUR), more=more)
    phones.give(A)

    ask()

    assert (phones.rang, mailed()) == ([A], [])


def test_a_request_that_was_pushed_is_not_unreached(save, phones, ask, agent, sink):
    save(step(A, channels=["off"]), more=[{**sink.channel("off"), "enabled": False}])
    phones.give(A)

    assert not agent.read(ask())["unreached"]
    phones[A].reply = GONE
    assert agent.read(ask())["unreached"]


def test_its_failure_leaves_a_route_with_no_channel_as_it_was(save, phones, ask, agent):
    save(step(channels=["web"]), step(B, after=HOUR), more=[{"id": "web", "type": "web"}])
    phones.give(A)
    phones[A].reply = GONE

    request = agent.read(ask())

    assert [one["status"] for one in request["deliveries"]] == ["failed"]
    assert (request["unreached"], reading.get(request["id"]).step) == (False, 0)


def test_a_step_that_names_the_channel_sends_it_once(save, phones, ask, agent, work):
    again = step(after=60, channels=["push"])
    save(step(A, channels=["push"]), again, default=["push"], more=[phones.service.channel()])
    assert agent.read(ask(None))["unreached"]
    phones.give(A, B)

    ask()
    assert phones.rang == [A]
    work(60)
    assert phones.rang == [A, A]
    assert len(ask(None)["deliveries"]) == 2


def test_asking_looks_for_no_device_while_there_is_none(save, agent):
    save(step(A))
    agent.ask()
    with CaptureQueriesContext(connection) as queries:
        agent.ask(), agent.ask(recipient="ops")
    assert not [one for one in queries if "inbox_device" in str(one)]
