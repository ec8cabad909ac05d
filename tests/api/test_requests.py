from datetime import datetime, timedelta
from typing import get_args

import pytest
from django.db import IntegrityError, transaction

from askhuman import wire
from inbox.models import Event
from inbox.services.intake import quotas
from inbox.services.lifecycle import reading
from tests.support.callers import body_of

REPLIES = {
    "approval": ({}, {"approved": True}, "Approve"),
    "decision": ({"options": ["A", "B"]}, {"selected_option": "B"}, "B"),
}


def test_a_new_request_has_the_documented_defaults(agent):
    request = body_of(agent.try_ask("  Which region?\n"), 201)

    assert request == agent.read(request)
    assert request["question"] == "Which region?"
    assert (request["kind"], request["status"], request["urgency"]) == ("ask", "pending", "normal")
    assert (request["response"], request["cancellation"], request["deliveries"]) == (None, None, [])
    created, expires = (datetime.fromisoformat(request[at]) for at in ("created_at", "expires_at"))
    assert expires - created == timedelta(days=1)


@pytest.mark.parametrize("kind", sorted(set(get_args(wire.Kind)) - {"notification"}))
def test_every_kind_can_be_answered(agent, admin, kind):
    fields, reply, text = REPLIES.get(kind, ({}, {"answer": "Use eu-west"}, "Use eu-west"))
    request = agent.ask(kind=kind, **fields)

    answered = admin.answer(request, respondent="On call", **reply)

    assert answered == agent.wait(request)
    assert answered["status"] == "answered"
    expected = {"answer": text, "respondent": "On call", "source": "admin", "verified": False}
    assert expected.items() <= answered["response"].items()


def test_a_notification_takes_no_answer(agent, admin):
    request = agent.ask("Deployed.", kind="notification")

    assert (request["status"], request["expires_at"]) == ("notified", None)
    assert admin.try_answer(request, answer="Thanks").status_code == 409


def test_rejection_expiry_and_cancellation_are_three_outcomes(agent, admin, tick):
    rejected, expired, cancelled = (
        agent.ask(kind="approval", timeout_seconds=seconds) for seconds in (600, 5, 600)
    )
    admin.answer(rejected, approved=False, answer="Use staging")
    agent.cancel(cancelled)
    tick(6)

    rejected, expired, cancelled = map(agent.read, (rejected, expired, cancelled))
    assert (rejected["status"], rejected["response"]["approved"]) == ("answered", False)
    assert (expired["status"], expired["response"]) == ("expired", None)
    assert (cancelled["status"], cancelled["response"]) == ("cancelled", None)
    assert cancelled["cancellation"] == {"by": "agent", "reason": "", "question": False}


def test_a_late_answer_loses_before_any_timer_has_run(agent, admin, tick):
    request = agent.ask(kind="approval", timeout_seconds=5)
    tick(5, work=False)

    assert "expired" in body_of(admin.try_answer(request, approved=True), 409)["detail"]
    assert agent.read(request)["status"] == "expired"


def test_a_request_without_a_deadline_stays_open(agent, tick):
    request = agent.ask(timeout_seconds=None)
    tick(400 * 86400)

    assert agent.read(request)["status"] == "pending"


def test_a_second_answer_is_told_who_won(agent, admin):
    request = agent.ask(kind="approval")
    admin.answer(request, approved=False, respondent="First")

    refusal = body_of(admin.try_answer(request, approved=True), 409)

    assert refusal["detail"] == "This request was already rejected by First."


def test_cancelling_is_repeatable_but_cannot_undo_an_answer(agent, admin):
    withdrawn, answered = agent.ask(), agent.ask()
    admin.answer(answered, answer="Yes")

    first = body_of(agent.post(f"/v1/requests/{withdrawn['id']}/cancel", json={"reason": "Moot"}))

    assert first["cancellation"] == {"by": "agent", "reason": "Moot", "question": False}
    assert body_of(agent.cancel(withdrawn)) == first
    assert agent.cancel(answered).status_code == 409


def test_an_idempotency_key_names_one_input_of_one_agent(agent, admin, new_agent):
    first = body_of(agent.try_ask(key="k", metadata={"a": 1, "b": 2}), 201)
    admin.answer(first, answer="Yes")

    again = body_of(agent.try_ask(key="k", metadata={"b": 2, "a": 1}, urgency="normal"), 200)

    assert (again["id"], again["response"]["answer"]) == (first["id"], "Yes")
    assert agent.try_ask(key="k", metadata={"a": 1, "b": 3}).status_code == 409
    assert new_agent("other").try_ask(key="k").status_code == 201


def test_json_comes_back_exactly(agent):
    metadata = {"z": 10**30, "a": [1.0, "nul\0", {"y": None, "b": True}], "é": "😀"}

    stored = agent.read(agent.ask(metadata=metadata))["metadata"]

    assert repr(stored) == repr(metadata)


def test_a_pasted_log_is_ordinary_input(agent, admin):
    request = agent.ask("a\0b", context="\x1b[31mfailed\x1b[0m\0", conversation="c\0")
    admin.answer(request, answer="x\0", respondent="n\0")

    stored = agent.read(request)
    assert (stored["question"], stored["context"]) == ("a␀b", "\x1b[31mfailed\x1b[0m␀")
    assert stored["response"]["answer"] == "x␀"
    assert body_of(agent.get("/v1/requests", params={"conversation": "c\0"}))["items"] == [stored]


def test_pages_do_not_shift_when_requests_arrive(agent, new_agent):
    asked = [agent.ask(f"Question {number}")["id"] for number in range(5)]
    new_agent("other").ask()
    seen, cursor = [], ""
    while cursor is not None:
        page = body_of(agent.get("/v1/requests", params={"limit": 2, "cursor": cursor}))
        seen += [item["id"] for item in page["items"]]
        cursor = page["next_cursor"]
        agent.ask("Newer")

    assert seen == asked[::-1]


def test_lists_filter_by_status_and_words(agent, admin, tick):
    late, waiting = agent.ask("Refund?", timeout_seconds=1), agent.ask("Deploy the gateway?")
    tick(2, work=False)

    assert [one["id"] for one in admin.requests(status="pending")] == [waiting["id"]]
    assert [one["id"] for one in admin.requests(status="expired")] == [late["id"]]
    assert [one["id"] for one in admin.requests(q="GATEWAY")] == [waiting["id"]]


def test_the_audit_trail_tells_the_story_and_cannot_be_rewritten(agent, admin):
    request = agent.ask(kind="approval")
    admin.answer(request, approved=True, respondent="On call")

    story = [(event["type"], event["actor"]) for event in admin.events(request)]
    token = f"admin-token:{admin.key.split('_')[1]}"
    assert story == [("request.created", "agent:default"), ("request.answered", token)]
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        Event.objects.update(actor="someone else")


def test_the_rate_limit_is_for_each_agent_and_spares_retries(agent, new_agent, settings):
    settings.RATE_LIMIT = 20
    statuses = [agent.try_ask(key=f"k{number}").status_code for number in range(21)]

    assert statuses == [201] * 20 + [429]
    assert 1 <= int(agent.try_ask().headers["Retry-After"]) <= 61
    assert agent.try_ask(key="k0").status_code == 200
    assert new_agent("other").try_ask().status_code == 201


@pytest.mark.parametrize(("limit", "value"), [("MAX_OPEN_REQUESTS", 2), ("MAX_OPEN_BYTES", 2500)])
def test_open_requests_are_capped(agent, monkeypatch, limit, value):
    monkeypatch.setattr(quotas, limit, value)
    replies = [agent.try_ask(context="x" * 1000) for _ in range(3)]

    assert [reply.status_code for reply in replies] == [201, 201, 429]
    assert replies[2].json()["code"] == "too_many_open"


def test_a_read_is_one_query(agent, admin, sink, django_assert_num_queries):
    admin.configure(channels=[sink.channel()], default_channels=["hook"])
    request = admin.answer(agent.ask(), answer="Yes")

    with django_assert_num_queries(1):
        told = reading.to_wire(reading.get(request["id"]))

    assert (told.response.answer, told.deliveries[0].channel) == ("Yes", "hook")
