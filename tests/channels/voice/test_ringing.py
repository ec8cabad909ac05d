"""When a phone is rung, and how often."""

import threading

import pytest

from adapters import http
from inbox.models import Person
from inbox.services.delivery import sending, sign_in_links
from inbox.services.lifecycle import reading
from tests.channels.voice.cast import PEOPLE, A, B, statuses


def test_a_call_that_fails_before_its_receipt_is_stored_stays_failed(
    twilio, route, agent, monkeypatch
):
    monkeypatch.setattr("inbox.services.delivery.calls._RECEIPT_WAIT_SECONDS", 0)
    request = agent.ask(recipient="r")
    delivery, send = sending._next("voice")
    receipt = send()
    twilio.rung[0].end("busy")
    sending._record_success(delivery, receipt)

    assert statuses(agent, request)[0] == "failed"


@pytest.mark.slow
def test_a_call_that_twilio_may_have_placed_is_not_placed_again(
    twilio, route, agent, tick, monkeypatch
):
    monkeypatch.setattr(http, "TIMEOUT_SECONDS", 1.5)
    done = threading.Event()
    twilio.respond = lambda _: done.wait(60)
    request = agent.ask(recipient="r")
    tick()
    done.set()

    assert statuses(agent, request)[0] == "failed"


def test_many_agents_ring_a_phone_one_at_a_time_and_only_so_often(twilio, route, new_agent, tick):
    agents = [new_agent(f"bot-{number}") for number in range(6)]
    requests = [one.ask(recipient="r") for one in agents]
    for count in (1, 2, 3):
        tick(16)
        tick(16)
        assert len(twilio.rung) == count
        twilio.rung[-1].end("no-answer")
    tick(16)
    tick()

    assert len(twilio.rung) == 3
    assert {statuses(*pair)[-1] for pair in zip(agents, requests, strict=True)} == {"delivered"}
    agents[0].ask(recipient="r", urgency="high")
    tick()
    assert len(twilio.rung) == 4


def test_someone_who_decides_each_call_goes_on_being_rung(twilio, ring):
    for _ in range(5):
        ring(kind="approval")[1].press("1", "2", "9")

    assert len(twilio.rung) == 5


def test_reminders_ring_only_so_often(twilio, route, ring, tick):
    route(remind_every_seconds=60)
    ring()[1].press("1", "0")
    for _ in range(6):
        tick(61)
        tick()
        heard = twilio.messages

    assert len(twilio.rung) == 3
    assert heard[-1].text.startswith("Reminder")


@pytest.mark.parametrize("is_heard", [True, False])
def test_a_flood_is_one_more_call(twilio, route, ring, agent, tick, is_heard):
    route(max_per_minute=1)
    ring()[1].press("1", "0")
    requests = [agent.ask(recipient="r") for _ in range(5)]
    tick()
    tick(63)
    _, digest = twilio.rung

    assert "5" not in digest.pick_up().heard
    if is_heard:
        assert digest.press("", "1").startswith("5 more requests from default.")
    else:
        digest.end("no-answer")
    tick()
    assert statuses(agent, requests[0]) == (["skipped"] if is_heard else ["skipped", "delivered"])


def test_no_link_is_ever_sent_by_phone(twilio, ring, tick):
    request, call = ring()
    call.end()
    sign_in_links.send(PEOPLE[0]["phone"])
    sign_in_links.send_reply_link(reading.get(request["id"]), A)
    invitation = sign_in_links.invite(Person.objects.get(email=B), actor="terminal")
    tick()

    assert (sign_in_links.can_send(), invitation.channel_id, len(twilio.rung)) == (False, None, 1)


def test_a_service_that_twilio_cannot_reach_rings_nobody(twilio, route, agent, tick, settings):
    settings.EMBEDDED = True
    request = agent.ask(recipient="r")
    tick()

    assert "Twilio can reach" in agent.read(request)["deliveries"][0]["error"]
    assert twilio.calls == []


def test_ringing_back_reads_no_request(twilio, ring):
    _, call = ring("Layoffs?")
    response = call.post("http://testserver/api/twilio/voice", "ringing")

    assert "in the inbox" in response.text
    assert "Layoffs" not in response.text
