"""POST /v1/calls, where the identical call rejoins its request."""

import pytest

from inbox.models import CallNote, Role
from inbox.services.accounts import keys, owners
from inbox.services.configuration.upstreams import Upstream
from inbox.services.intake import calls
from inbox.services.lifecycle import presence
from inbox.services.operations import restoring
from tests.gateway.rig import rule
from tests.support.callers import body_of


def present(agent, key=None, **action):
    action = {"name": "shop.refund", "arguments": {"amount": 5, "to": "a"}, **action}
    question = {"question": "Run it?", "kind": "approval", "action": action}
    headers = {"Idempotency-Key": key} if key else {}
    return body_of(agent.post("/v1/calls", json=question, headers=headers))


def test_only_the_same_agents_same_call_of_the_same_tool_rejoins(agent, new_agent):
    first = present(agent)
    assert present(agent, arguments={"to": "a", "amount": 5})["id"] == first["id"]
    others = [
        present(agent, arguments={"amount": "5", "to": "a"}),
        present(agent, version="2"),
        present(new_agent("other")),
    ]
    assert len({one["id"] for one in [first, *others]}) == 4
    assert len(body_of(agent.get("/v1/requests"))["items"]) == 3


def test_each_allowed_call_is_redeemed_apart_but_a_retry_is_not_a_call(agent, admin):
    admin.configure(rules=[rule("shop.*", "allow")])
    first, retry, second = present(agent, "a"), present(agent, "a"), present(agent, "b")
    assert first["id"] == retry["id"] != second["id"]
    assert all(one["redeemed_at"] for one in (first, retry, second))


def test_a_persons_approval_waits_unspent_until_it_lapses(agent, admin, tick):
    first = present(agent)
    admin.answer(first, approved=True)
    again = present(agent)
    assert (again["id"], again["redeemed_at"]) == (first["id"], None)
    tick(86401)
    assert present(agent)["status"] == "pending"


def test_a_rejection_stands_until_it_is_both_told_and_old(agent, admin, tick):
    first = present(agent)
    admin.answer(first, approved=False)
    tick(3600)
    assert present(agent)["id"] == first["id"]
    presence.flush()
    assert present(agent)["status"] == "pending"


@pytest.mark.parametrize("effect", ["allow", "deny"])
def test_a_rule_made_meanwhile_decides_and_the_open_request_is_withdrawn(agent, admin, effect):
    first = present(agent)
    admin.configure(rules=[rule("shop.*", effect)])
    assert present(agent)["response"]["approved"] is (effect == "allow")
    assert agent.read(first)["status"] != "pending"


def test_a_new_denial_beats_an_unspent_approval(agent, admin):
    admin.answer(present(agent), approved=True)
    admin.configure(rules=[rule("shop.*", "deny")])
    assert present(agent)["response"]["approved"] is False


def test_a_rules_limit_counts_each_call_once(agent, admin):
    admin.configure(rules=[rule("shop.*", "allow", limit={"per_seconds": 3600, "count": 2})])
    first, second, third, again = (present(agent) for _ in range(4))
    assert [bool(one["redeemed_at"]) for one in (first, second, third)] == [True, True, False]
    assert again["id"] == third["id"]


def test_an_approval_that_was_taken_back_is_told_and_then_asked_anew(agent, admin, tick):
    first = present(agent)
    admin.answer(first, approved=True)
    body_of(admin.post(f"/api/admin/requests/{first['id']}/revoke"))
    again = present(agent)
    refused = agent.redeem(again, "shop.refund", again["action"]["arguments"])
    assert refused.json()["code"] == "approval_revoked"
    tick(601)
    assert present(agent)["status"] == "pending"


def test_a_schema_that_cannot_be_used_costs_only_the_editing(agent):
    action = present(agent, editable=True, schema={"$ref": "#/nowhere"})["action"]
    assert (action["editable"], action["schema"]) == (False, None)


def test_a_question_with_no_action_is_refused(agent):
    assert "action is required" in agent.post("/v1/calls", json={"question": "Hm?"}).text


def test_a_call_that_was_half_done_does_not_go_on_after_a_restore(agent):
    caller = keys.agent_named(agent.name)
    calls.keep_note(caller, "sequel", {"key": "spent"})
    restoring.make_safe(actor="test")
    assert calls.take_note(caller, "sequel") is None


def test_the_arguments_of_an_abandoned_call_are_not_kept(agent, tick):
    calls.keep_note(keys.agent_named(agent.name), "sequel", {"request": "arguments"})
    tick(7201)
    assert not CallNote.objects.exists()


def test_an_auditors_agent_reaches_no_server_that_is_not_opened_to_it_by_name(new_person):
    own = owners.personal_agent(new_person("user@example.com"), "Chat")
    own.owner.role = Role.AUDITOR
    assert not Upstream(url="", open_to_members=True).is_open_to(own)
    assert Upstream(url="", agents=[own.name]).is_open_to(own)
