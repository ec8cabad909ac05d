"""Holds an `allow` rule to its limit, however many processes ask at once."""

from typing import Any

from inbox.models import Agent, Budget, clock
from inbox.models.sql import prepared
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Rule
from inbox.services.configuration.policy import limits, rules

_stored = prepared.Lookup(Budget.objects.all)


def decide_and_spend(
    among: list[Rule], agent: Agent, name: str, arguments: dict[str, Any], verdict: rules.Verdict
) -> rules.Verdict:
    """The verdict once rules that are past their limits are left out. Call it in a transaction."""
    while verdict.has_limit and verdict.rule and not _spend(verdict.rule, agent, arguments):
        among = [rule for rule in among if rule is not verdict.rule]
        verdict = rules.decide(among, agent.name, name, arguments)
    return verdict


def _spend(rule: Rule, agent: Agent, arguments: dict[str, Any]) -> bool:
    assert rule.limit
    key = Budget.key_for(agent.pk, rule.name)
    while True:
        budget = _stored(key)
        if budget is None:
            if rule.name not in config.current().rules_by_name:
                return False  # renamed since this call was judged, and its budget went with it
            Budget.objects.bulk_create([Budget(key)], ignore_conflicts=True)
            continue
        uses = limits.with_use(rule.limit, budget.uses, arguments, clock.now().timestamp())
        if uses is None:
            return False
        # Of two that read the same version, the second waits for the first and then reads again.
        if prepared.update_if(
            budget, {"version": budget.version}, uses=uses, version=budget.version + 1
        ):
            return True
