"""Senders and timers beside an agent that has too much for them."""

import pytest

from inbox.models import Request
from inbox.services.delivery.sender_slots import MAX_IN_FLIGHT, SenderSlots
from inbox.services.operations import deadlines
from tests.support.callers import body_of


def fill(slots, channel):
    return len(list(iter(lambda: slots.take(channel), False)))


def test_callbacks_that_hang_take_no_senders_from_a_channel():
    slots = SenderSlots()
    for number in range(10):
        fill(slots, f"callback:{number}")

    assert fill(slots, "hook") == MAX_IN_FLIGHT
    assert fill(slots, "callback:quiet") >= 10


def test_any_number_of_hanging_receivers_leave_a_channel_a_sender():
    slots = SenderSlots()

    hanging = sum(fill(slots, f"callback:{number}") for number in range(100))

    assert hanging < 512
    assert fill(slots, "hook") >= 1


def test_senders_over_their_limit_leave_and_no_others():
    slots = SenderSlots()
    fill(slots, "mail")

    left = [slots.give_back("mail", keeping=3) for _ in range(MAX_IN_FLIGHT)]

    assert (left.count(True), slots.held("mail")) == (MAX_IN_FLIGHT - 3, 3)


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("route", "fields", "fired"),
    [
        ({"steps": [{}]}, {"timeout_seconds": 100}, {"status": "expired"}),
        ({"steps": [{}, {"after_seconds": 100}]}, {}, {"step": 1}),
    ],
    ids=["expiry", "step"],
)
def test_a_backlog_of_timers_does_not_come_before_another_agents(
    agent, new_agent, admin, tick, monkeypatch, route, fields, fired
):
    monkeypatch.setattr(deadlines, "TURN", 3)
    admin.configure(routes={"ops": route})
    question = {"question": "Go ahead?", "recipient": "ops", **fields}
    body_of(agent.post("/v1/requests/batch", json={"items": [question] * 10}), 201)
    new_agent("quiet").ask(**question)
    tick(101, work=False)
    done = Request.objects.filter(**fired).values_list("agent__name", flat=True)

    assert deadlines.fire_round()
    assert sorted(done.all()) == ["default"] * 3 + ["quiet"]

    deadlines.fire_due()
    assert done.count() == 11


def test_a_pattern_that_is_slow_to_compile_is_refused(agent):
    def form(pattern):
        return {"type": "object", "properties": {"name": {"type": "string", "pattern": pattern}}}

    refusal = body_of(agent.try_ask(form=form(r"(?i:[\x00-\x{10ffff}])" * 80)), 422)

    assert "ignores case" in refusal["detail"]
    assert agent.ask(form=form(r"(?i)^[^@\s]+@[a-zà-ÿ.]+$"))
