import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection

from inbox.models import Agent
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Rule
from inbox.services.configuration.policy import rules
from inbox.services.intake import budgets
from inbox.services.reports import evidence
from tests.support.callers import body_of

SMALL = {
    "name": "small",
    "action": "refund",
    "effect": "allow",
    "when": {"amount": {"type": "number", "maximum": 50}},
    "ignore": ["note"],
}


@pytest.fixture
def limit(admin):
    def limit(*later, **limit):
        admin.configure(rules=[{**SMALL, "limit": {"per_seconds": 1000, **limit}}, *later])

    return limit


def passes(agent, amount, **fields):
    response = agent.ask_to_run("refund", {"amount": amount}, **fields)["response"]
    return bool(response and response["approved"])


def test_an_ignored_argument_is_neither_needed_nor_tested(admin, agent):
    admin.configure(rules=[SMALL])

    calls = ({}, {"note": ["anything"]}, {"force": True})
    statuses = [agent.ask_to_run("refund", {"amount": 5, **more})["status"] for more in calls]

    assert statuses == ["answered", "answered", "pending"]


def test_a_sum_is_exact_and_cannot_be_earned_back(limit, agent, new_agent):
    limit(sum={"amount": 0.6})

    amounts = [0.1, "0.2", -0.2, 0.2, 0.1, 0.001]

    assert [passes(agent, one) for one in amounts] == [True, True, True, False, True, False]
    assert passes(new_agent("other"), 0.5)


def test_the_limit_holds_in_any_span(limit, agent, tick):
    limit(count=2)
    passed = []

    for seconds in (0, 900, 50, 100, 100, 800):
        tick(seconds, work=False)
        passed.append(passes(agent, 1))

    assert passed == [True, True, False, True, False, True]


def test_a_retry_spends_once_and_what_was_allowed_can_be_redeemed(limit, agent):
    limit(count=2)
    for _ in range(3):
        request = agent.ask_to_run("refund", {"amount": 1}, key="same")

    assert [passes(agent, 1), passes(agent, 1)] == [True, False]
    assert agent.redeem(request, "refund", {"amount": 1}).is_success


def test_past_its_limit_later_rules_decide_edits_too(limit, agent, admin):
    cents = {
        "name": "cents",
        "action": "refund",
        "effect": "deny",
        "when": {"amount": {"maximum": 1}},
    }
    limit(cents, count=1)
    assert [passes(agent, 1), passes(agent, 1)] == [True, False]
    request = agent.ask_to_run("refund", {"amount": 90}, editable=True)

    assert admin.try_answer(request, approved=True, arguments={"amount": 1}).status_code == 403


ONCE = {**SMALL, "limit": {"per_seconds": 1000, "count": 1}}
LONGER = {"per_seconds": 2000, "count": 1}


@pytest.mark.both_stores
@pytest.mark.parametrize("change", [{}, {"limit": LONGER}])
def test_a_renamed_rule_keeps_each_agents_budget(admin, agent, new_agent, change):
    tips = {**ONCE, "name": "tips:small", "action": "tip"}
    admin.configure(rules=[ONCE, tips])
    assert passes(agent, 1)
    assert agent.ask_to_run("tip", {"amount": 1})["response"]

    for name in ("refunds: 100%", "small"):
        admin.configure(rules=[tips, {**ONCE, **change, "name": name}])
        assert not passes(agent, 1)

    assert not agent.ask_to_run("tip", {"amount": 1})["response"]
    assert passes(new_agent("other"), 1)


def test_rules_that_differ_only_in_their_limits_are_renamed_together(admin, agent):
    admin.configure(rules=[ONCE, {**ONCE, "name": "more", "limit": LONGER}])
    assert passes(agent, 1)
    admin.configure(rules=[{**ONCE, "name": "a"}, {**ONCE, "name": "b", "limit": LONGER}])
    assert [passes(agent, 1), passes(agent, 1)] == [True, False]


def test_another_rule_in_its_place_has_a_budget_of_its_own(admin, agent):
    admin.configure(rules=[ONCE])
    assert passes(agent, 1)
    admin.configure(rules=[{**ONCE, "name": "other", "action": "ref*"}])
    assert passes(agent, 1)


def test_a_call_that_a_rename_overtakes_gets_no_new_budget(admin, agent):
    admin.configure(rules=[ONCE])
    assert passes(agent, 1)
    before, asker = config.current().rules, Agent.objects.get(name=agent.name)
    verdict = rules.decide(before, agent.name, "refund", {"amount": 1})
    admin.configure(rules=[{**ONCE, "name": "new"}])

    assert budgets.decide_and_spend(before, asker, "refund", {"amount": 1}, verdict).rule is None


@pytest.mark.both_stores
@pytest.mark.django_db(transaction=True)
def test_callers_that_race_share_one_budget(limit, agent):
    limit(count=10)
    together = threading.Barrier(6)

    def spend(_):
        with closing(connection):
            together.wait()
            return sum(passes(agent, 1) for _ in range(4))

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(spend, range(6))) == 10


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"effect": "deny"}, "only for a rule that allows"),
        ({"ignore": ["amount"]}, "both tested and ignored"),
        ({"limit": {"per_seconds": 60}}, "a count, a sum or both"),
        ({"limit": {"per_seconds": 60, "sum": {"amuont": 5}}}, "'amuont'"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(admin, fields, cause):
    assert cause in body_of(admin.try_configure(rules=[{**SMALL, **fields}]), 422)["detail"]


class TestEvidence:
    @pytest.fixture
    def decided(self, agent, admin):
        def decided(name, arguments, /, **reply):
            request = agent.ask_to_run(name, arguments, editable=True)
            return admin.answer(request, **{"approved": True, **reply})

        return decided

    def test_a_trial_shows_where_people_decided_otherwise(self, decided, agent, tick):
        decided("refund", {"amount": 1}, approved=False)
        tick(31 * 86400, work=False)
        decided("refund", {"amount": 2})
        rejected = decided("refund", {"amount": 3}, approved=False)
        edited = decided("refund", {"amount": 4}, arguments={"amount": 3})
        for amount in (13, 5, 6, 90):
            agent.ask_to_run("refund", {"amount": amount})
        decided("refunds", {"amount": 1})
        unlucky = Rule(name="13", action="*", effect="deny", when={"amount": {"const": 13}})

        trial = evidence.try_rule(Rule(**SMALL, limit={"per_seconds": 900, "count": 4}), [unlucky])

        assert (trial.covered, trial.taken_earlier, trial.past_limit) == (7, 1, 1)
        assert trial.decided == {"approved": 1, "rejected": 1, "edited": 1, "undecided": 1}
        assert [str(call.id) for call in trial.examples] == [edited["id"], rejected["id"]]

    def test_what_is_always_approved_gets_a_narrow_draft(self, decided, admin, agent):
        for number in range(1, 13):
            decided("refund", {"order": f"A-{number}", "amount": f"{number}.50", "to": "card"})
            decided("deploy", {"to": "prod"}, approved=number != 5)
            decided("Bash", {"command": f"echo {number}"})

        [draft] = evidence.drafts()

        assert (draft.rule.action, draft.approvals, draft.covered) == ("refund", 12, 12)
        assert config.current().rules == []
        admin.configure(rules=[draft.rule.model_dump(exclude_defaults=True)])
        assert evidence.drafts() == []
        for amount, status in ((7, "answered"), (13, "pending")):
            call = {"order": "B-7", "amount": amount, "to": "card"}
            assert agent.ask_to_run("refund", call)["status"] == status
