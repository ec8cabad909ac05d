"""Random histories of approvals, checked against a plain model of what was promised."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from inbox.models import Event
from inbox.services.common.errors import Refusal

A, B, C, OUTSIDER = (f"{name}@example.com" for name in ("a", "b", "c", "outsider"))
ROUTES = {
    "one": {"steps": [{"people": [A, B]}]},
    "two": {"steps": [{"people": [A, B, C]}], "quorum": 2},
}
ENDINGS = ["request.answered", "request.cancelled", "request.expired"]
AMOUNTS = st.sampled_from([1, 2])


@dataclass
class Expected:
    told: dict
    route: str
    editable: bool
    amount: int
    seconds_left: int
    status: str = "pending"
    approvers: list = field(default_factory=list)
    approved: bool = False
    spent: bool = False


def test_every_history_has_one_outcome(agent, admin, new_agent, tick, answer_as):
    admin.configure(people=[{"email": one} for one in (A, B, C, OUTSIDER)], routes=ROUTES)
    stranger = new_agent("stranger")
    reached = Counter()

    class Approvals(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.savepoint = transaction.savepoint()

        def teardown(self):
            transaction.savepoint_rollback(self.savepoint)

        @initialize(
            route=st.sampled_from(list(ROUTES)),
            editable=st.sampled_from([True, False]),
            amount=AMOUNTS,
            timeout=st.sampled_from([500, 5500]),
        )
        def create(self, route, editable, amount, timeout):
            told = agent.ask_to_run(
                "pay", {"n": amount}, editable=editable, recipient=route, timeout_seconds=timeout
            )
            self.one = Expected(told, route, editable, amount, timeout)

        @rule(who=st.sampled_from([A, B, C, OUTSIDER]))
        def vote(self, who):
            self.approve(who, None)

        @rule(who=st.sampled_from([A, B, C]))
        def edit(self, who):
            self.approve(who, 3 - self.one.amount)

        def approve(self, who, edit):
            one = self.one
            with suppress(Refusal):
                answer_as(who, one.told, approved=True, arguments=edit and {"n": edit})
            edited = edit not in (None, one.amount)
            may_edit = one.editable and one.route == "one"
            if self.counts(one, who) and (may_edit or not edited) and who not in one.approvers:
                one.approvers.append(who)
                if len(one.approvers) == ROUTES[one.route].get("quorum", 1):
                    one.status, one.approved, one.amount = "answered", True, edit or one.amount
                    reached["edited" if edited else one.route] += 1

        @rule(who=st.sampled_from([A, C, OUTSIDER]))
        def reject(self, who):
            one = self.one
            with suppress(Refusal):
                answer_as(who, one.told, approved=False)
            if self.counts(one, who):
                one.status = "answered"

        def counts(self, one, who):
            return one.status == "pending" and who in ROUTES[one.route]["steps"][0]["people"]

        @rule()
        def cancel(self):
            one = self.one
            one.status = "cancelled" if one.status == "pending" else one.status
            assert agent.cancel(one.told).is_success == (one.status == "cancelled")

        @rule(work=st.booleans())
        def pass_time(self, work):
            tick(1000, work=work)
            self.one.seconds_left -= 1000
            if self.one.status == "pending" and self.one.seconds_left < 0:
                self.one.status = "expired"
                reached["expired"] += 1

        @rule(amounts=st.permutations([1, 1, 2, 2]))
        def redeem_each(self, amounts):
            assert stranger.redeem(self.one.told, "pay", {"n": self.one.amount}).status_code == 404
            for amount in amounts:
                self.redeem(amount)

        def redeem(self, amount):
            one = self.one
            may_run = one.approved and not one.spent and amount == one.amount
            assert agent.redeem(one.told, "pay", {"n": amount}).is_success == may_run
            reached["replayed"] += one.spent
            one.spent |= may_run

        @invariant()
        def the_request_is_as_promised(self):
            one, now = self.one, agent.read(self.one.told)
            response = now["response"] or {}
            assert (now["status"], now["action"]) == (one.status, one.told["action"])
            assert bool(response) == (one.status == "answered")
            assert response.get("arguments") == ({"n": one.amount} if one.approved else None)
            assert response.get("approvers", []) == (one.approvers if one.approved else [])
            endings = Event.objects.filter(request=now["id"], type__in=ENDINGS)
            assert endings.count() == (one.status != "pending")

    run_state_machine_as_test(Approvals, settings=settings(max_examples=30, stateful_step_count=8))

    assert all(reached[state] for state in ("expired", "replayed")), reached
