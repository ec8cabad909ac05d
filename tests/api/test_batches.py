import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from askhuman import AskHumanError, SyncAskHuman, wire
from askhuman.testing import ScriptedHuman, approve, reject
from inbox.models import Assignment, Event, Request
from inbox.services.lifecycle import answers, reading
from inbox.services.lifecycle.access import Responder
from tests.support.callers import _InProcess, body_of

FINANCE = "finance@example.com"


def refund(amount, **fields):
    action = {"name": "refund", "arguments": {"amount": amount}}
    return {"question": f"Refund {amount}?", "kind": "approval", "action": action, **fields}


def post(agent, *items):
    return agent.post("/v1/requests/batch", json={"items": items})


def created(agent, *items):
    return body_of(post(agent, *items), 201)["items"]


def test_a_batch_is_stored_in_order_as_single_questions_would_be(agent, admin):
    odd = {"question": "Tab\t, line\n, \\N and NUL\0?", "metadata": {"a": ["\0", None]}}
    asked = created(agent, refund(1), odd, {"question": "FYI", "kind": "notification"})
    assert [one["status"] for one in asked] == ["pending", "pending", "notified"]
    assert asked == [agent.read(one) for one in asked]
    assert asked == body_of(agent.get("/v1/requests"))["items"][::-1]
    assert [event["type"] for event in admin.events(asked[0])] == ["request.created"]


@pytest.mark.parametrize(
    ("bad", "detail"),
    [
        ({"question": ""}, "items[1].question"),
        ({"question": "A?", "kind": "decision"}, "items[1]: a decision needs"),
        ({"question": "A?", "recipient": "nobody"}, "items[1]: recipient 'nobody' is unknown"),
        ({"question": "A?", "attachments": ["none"]}, "items[1]: attachments[0]"),
    ],
)
def test_one_bad_item_is_named_and_nothing_is_stored(agent, bad, detail):
    assert body_of(post(agent, refund(1), bad), 422)["detail"].startswith(detail)
    assert not Request.objects.exists()
    assert not Event.objects.exclude(request=None).exists()


@pytest.mark.parametrize("size", [0, 501])
def test_a_batch_has_from_1_to_500_items(agent, size):
    assert body_of(post(agent, *[refund(1)] * size), 422)["detail"].startswith("items:")


def test_keys_are_shared_with_single_questions_and_hold_within_a_batch(agent):
    single = agent.ask(key="a", **refund(1))
    items = [refund(n, idempotency_key=key) for n, key in [(1, "a"), (2, "b"), (2, "b")]]
    asked = created(agent, *items)
    assert asked[0] == single
    assert asked[1] == asked[2] == agent.ask(key="b", **refund(2))
    assert body_of(post(agent, *items), 200)["items"] == asked
    reused = body_of(post(agent, refund(3), refund(4, idempotency_key="b")), 409)
    assert (reused["code"], reused["detail"][:9]) == ("key_reused", "items[1]:")
    assert Request.objects.count() == 2


def test_the_rate_limit_counts_every_item_and_a_refused_batch_uses_none_of_it(agent, settings):
    settings.RATE_LIMIT = 10
    assert "smaller batches" in body_of(post(agent, *map(refund, range(11))), 422)["detail"]
    created(agent, *map(refund, range(6)))
    assert body_of(post(agent, *map(refund, range(6))), 429)["detail"].startswith("items[4]:")
    assert len(created(agent, *map(refund, range(4)))) == 4


def test_rules_and_budgets_hold_across_a_batch_and_a_refused_one_spends_nothing(agent, admin):
    small = {"amount": {"type": "number", "maximum": 50}}
    limit = {"per_seconds": 3600, "sum": {"amount": 100}}
    admin.configure(
        rules=[
            {"name": "no", "action": "refund", "effect": "deny", "when": {"amount": {"const": 13}}},
            {"name": "small", "action": "refund", "effect": "allow", "when": small, "limit": limit},
        ]
    )
    assert post(agent, refund(50), refund(60, recipient="nobody")).status_code == 422
    asked = created(agent, *map(refund, [50, 13, 60, 40, 20, 10]))
    verdicts = [one["response"] and one["response"]["approved"] for one in asked]
    assert verdicts == [True, False, None, True, None, True]


def test_a_standing_approval_and_a_fresh_rejection_hold_across_a_batch(agent, admin, new_person):
    allowed, rejected = (agent.ask(**refund(n, conversation="run")) for n in (1, 2))
    reply = wire.Reply(approved=True, allow={"scope": "call", "seconds": 600})
    answers.answer(reading.get(allowed["id"]), reply, Responder.in_browser(new_person(FINANCE)))
    admin.answer(rejected, approved=False)
    first, second, third = created(agent, *(refund(n, conversation="run") for n in (1, 2, 3)))
    assert (first["response"]["source"], first["response"]["approved"]) == ("policy", True)
    assert second["response"]["repeat_of"] == rejected["id"]
    assert third["status"] == "pending"


def test_queries_do_not_grow_with_a_batch_on_a_private_route(agent, admin, new_person):
    new_person(FINANCE)
    admin.configure(routes={"payments": {"steps": [{"people": [FINANCE]}]}})
    fields = {"recipient": "payments", "conversation": "run", "requested_by": FINANCE}
    with CaptureQueriesContext(connection) as queries:
        created(agent, *(refund(n, **fields) for n in range(200)))
    assert len(queries) < 40
    assert Assignment.objects.filter(request__assigned=True).count() == 200


def test_the_client_asks_a_batch_and_gives_its_outcomes(agent, admin):
    human = SyncAskHuman("http://testserver", agent.key, transport=_InProcess())
    items = ["Which?", refund(1, urgency="high"), refund(2)]
    asked = human.create_batch(items, urgency="low", idempotency_key="night")
    assert [one.urgency for one in asked] == ["low", "high", "low"]
    assert human.create_batch(items, urgency="low", idempotency_key="night") == asked
    admin.answer({"id": asked[2].id}, approved=False)
    found = human.outcomes(asked, wait_timeout=0)
    assert [one.status for one in found] == ["pending", "pending", "answered"]
    assert human.create_batch([]) == []
    with pytest.raises(AskHumanError, match=r"items\[1\]\.question"):
        human.create_batch(["Which?", {"context": "No question"}])


def test_a_scripted_person_answers_a_batch():
    human = ScriptedHuman(approve(), reject()).sync_client()
    found = human.outcomes(human.create_batch([refund(1), refund(2)]))
    assert [one.response.approved for one in found] == [True, False]
