"""Quiet hours, as they decide who is told and when."""

from datetime import UTC, datetime

import pytest

from inbox.services.accounts.hours import QuietHours
from inbox.services.delivery import sign_in_links
from inbox.services.lifecycle import reading
from tests.core.reach.cast import GONE, HOUR, A, B, C, choose, person, quiet, step, story


def test_the_route_moves_on_and_they_are_told_afterwards(save, ask, work, mailed):
    save(step(A), step(B, after=5 * HOUR))
    choose(A, quiet_hours=quiet())

    request = ask()

    assert mailed() == [B]
    assert f"to step 2, since {A} has quiet hours until" in story(request)
    assert f"Notice to {A} on mail is waiting. Held until" in story(request)
    work(2 * HOUR)
    assert mailed() == [A, B]


def test_an_urgent_request_passes_also_in_a_batch(save, agent, work, mailed):
    save(step(A), step(B, after=HOUR))
    choose(A, quiet_hours=quiet())
    items = [{"question": "?", "recipient": "ops", "urgency": one} for one in ("high", "low")]

    agent.post("/v1/requests/batch", json={"items": items})
    work()

    assert mailed() == [A, B]


def test_a_colleague_who_is_awake_keeps_the_route_where_it_is(save, ask, mailed):
    save(step(A, B), step(C, after=HOUR))
    choose(A, quiet_hours=quiet())
    ask(timeout_seconds=HOUR * 1.5)
    assert mailed() == [B]


@pytest.mark.parametrize("timeout", [None, 3 * HOUR])
def test_the_only_person_is_told_when_they_end(save, ask, agent, work, mailed, timeout):
    save(step(A), step(A, after=60))
    choose(A, quiet_hours=quiet())

    request = ask(timeout_seconds=timeout)
    work(HOUR)

    assert (mailed(), agent.read(request)["unreached"]) == ([], False)
    work(HOUR)
    assert mailed() == [A]


@pytest.mark.parametrize("timeout", [HOUR, 2 * HOUR + 60])
def test_they_are_told_once_if_it_would_be_too_late(save, phones, ask, mailed, timeout):
    save(step(A))
    phones.give(A)
    choose(A, quiet_hours=quiet())

    request = ask(timeout_seconds=timeout)

    assert (phones.rang, mailed()) == ([A], [])
    assert "in spite of their choices" in story(request)


def test_if_that_notice_fails_another_goes(save, phones, ask, mailed):
    save(step(A))
    phones.give(A)
    phones[A].reply = GONE
    choose(A, quiet_hours=quiet())
    ask(timeout_seconds=HOUR)
    assert mailed() == [A]


def test_that_notice_is_retried_on_a_device_that_missed_it(save, phones, ask, work):
    save(step(A))
    laptop = phones.service.add_device(person(A))
    phones.give(A)
    phones[A].reply = (503, {}, b"")
    choose(A, quiet_hours=quiet())

    request = ask(timeout_seconds=HOUR)
    phones[A].reply = None
    work(20)

    assert (len(laptop.pushes), phones.rang) == (1, [A])
    assert "Reminder" not in story(request)


def test_a_quorum_goes_on_and_wakes_people_only_if_it_must(save, ask, mailed, mail):
    save(step(A, B), step(C, after=HOUR), quorum=2)
    choose(A, quiet_hours=quiet())

    assert f"since {A} has quiet hours" in story(ask(kind="approval", timeout_seconds=HOUR))
    assert mailed() == [B, C]
    mail.envelopes.clear()
    choose(C, quiet_hours=quiet(-1, 5))
    ask(kind="approval", timeout_seconds=3 * HOUR)
    assert mailed() == [B]
    ask(kind="approval", timeout_seconds=HOUR)
    assert mailed() == [A, B, B, C]


def test_they_are_woken_when_the_one_who_was_told_leaves(save, ask, work, mailed):
    save(step(A, B))
    choose(A, quiet_hours=quiet())
    ask(timeout_seconds=HOUR)

    save(step(A))
    work()

    assert mailed() == [A, B]


def test_a_shared_message_does_not_stand_for_a_sleeper(save, ask, sink, mailed):
    save(step(A, channels=["mail", "hook"]))
    choose(A, quiet_hours=quiet())
    ask(timeout_seconds=HOUR)
    assert (len(sink.calls), mailed()) == (1, [A])


def test_a_held_push_hurries_no_route_that_is_for_anyone(save, phones, ask, work, mailed):
    save(step(channels=()), step(B, after=600))
    phones.give(A)
    choose(A, quiet_hours=quiet())

    ask(timeout_seconds=HOUR)
    assert mailed() == []
    work(600)
    assert (mailed(), phones.rang) == ([B], [])


def test_an_answer_meanwhile_ends_the_wait(save, ask, answer_as, work, mailed):
    save(step(A))
    choose(A, quiet_hours=quiet())

    answered = answer_as(A, ask(), signed_in=True, answer="Yes")
    work(2 * HOUR)

    assert (answered.unreached, mailed()) == (False, [])


def test_a_notification_waits_and_its_sender_does_not(save, ask, work, mailed):
    save(step(A))
    choose(A, quiet_hours=quiet())

    request = ask(kind="notification")

    assert (reading.was_attempted(reading.get(request["id"])), mailed()) == (True, [])
    work(2 * HOUR)
    assert mailed() == [A]


def test_a_night_of_reminders_goes_as_one(save, ask, work, mailed):
    save(step(A), remind_every_seconds=HOUR / 2)
    ask()
    choose(A, quiet_hours=quiet())

    for _ in range(3):
        work(HOUR / 2 + 1)
    assert mailed() == [A]
    work(HOUR / 2)
    assert mailed() == [A, A]


def test_a_retry_that_runs_into_them_moves_the_route_on(save, phones, ask, work, mailed):
    save(step(A, channels=["push"]), step(B, after=9 * HOUR), more=[phones.service.channel()])
    phones.give(A)
    choose(A, quiet_hours=quiet(1, 3))
    phones[A].reply = (500, {}, b"")
    ask()
    phones[A].reply = None

    work(HOUR)
    assert (phones.rang, mailed()) == ([], [B])
    work(2 * HOUR)
    assert phones.rang == [A]


def test_a_digest_that_runs_into_them_is_held_too(save, ask, work, mail, mailed):
    save(step(A), flood=1)
    for _ in range(3):
        ask()
    choose(A, quiet_hours=quiet())

    work(70)
    assert mailed() == [A]
    work(2 * HOUR)
    work(70)
    assert (len(mailed()), "1 more request" in mail.messages[-1]["Subject"]) == (3, True)


def test_a_change_holds_for_what_is_waiting(save, ask, work, mailed):
    save(step(A))
    choose(A, quiet_hours=quiet())
    ask(), ask(kind="notification")

    choose(A, quiet_hours=quiet(-1, 4))
    work(3 * HOUR)
    assert mailed() == []
    choose(A, quiet_hours=None)
    work()
    assert mailed() == [A, A]


def test_links_that_they_ask_for_are_never_held(save, ask, work, mailed):
    save(step(A), step(B, after=HOUR))
    choose(A, quiet_hours=quiet(), muted=["email"])
    request = ask()

    sign_in_links.send_reply_link(reading.get(request["id"]), A)
    sign_in_links.invite(person(A), actor="test")
    work()

    assert mailed() == [A, A, B]


@pytest.mark.parametrize(
    ("more", "moment", "end"),
    [
        ({}, "2030-03-30T22:00", "2030-03-31T05:00"),  # the clocks go forward
        ({}, "2030-10-26T22:00", "2030-10-27T06:00"),  # and back
        ({"to": "02:30"}, "2030-03-30T22:00", "2030-03-31T01:30"),  # a time that is left out
        ({}, "2030-01-08T06:00", "2030-01-08T06:00"),
        ({"days": ["mon"]}, "2030-01-08T05:59", "2030-01-08T06:00"),
        ({"days": ["tue"]}, "2030-01-08T05:59", "2030-01-08T05:59"),
        ({"whole_days": ["sat", "sun"]}, "2030-01-11T21:00", "2030-01-14T06:00"),
    ],
)
def test_they_keep_to_the_wall_clock(more, moment, end):
    hours = {"timezone": "Europe/Berlin", "from": "22:00", "to": "07:00", **more}
    moment, end = (datetime.fromisoformat(one).replace(tzinfo=UTC) for one in (moment, end))
    assert QuietHours.model_validate(hours).end_after(moment) == end
