"""Decides, by the admins' rules, what happens to an action before any person is asked."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

from inbox.services.configuration import conditions
from inbox.services.configuration.conditions import Match
from inbox.services.configuration.config_schema import Rule


@dataclass(frozen=True)
class Verdict:
    effect: Literal["allow", "deny", "ask"]
    rule: Rule | None = None
    in_doubt: bool = False  # a tested argument was missing or of the wrong type

    @property
    def route(self) -> str | None:
        return self.rule.route if self.rule else None


def decide(rules: list[Rule], agent_name: str, name: str, arguments: dict[str, Any]) -> Verdict:
    candidates = [
        (rule, found)
        for rule in rules
        if fnmatchcase(name, rule.action)
        and rule.agent in (None, agent_name)
        and (found := _match(rule, arguments)) is not Match.NO
    ]
    if not candidates:
        return Verdict("ask")
    first, found = candidates[0]
    if found is Match.YES:
        return Verdict(first.effect, first)
    # Ask on the route that the rules have for this action. Otherwise an agent could reach an
    # easier approver by sending a malformed argument.
    routed = (rule for rule, _ in candidates if rule.route is not None)
    return Verdict("ask", next(routed, first), in_doubt=True)


def _match(rule: Rule, arguments: dict[str, Any]) -> Match:
    if rule.when is None:
        return Match.YES
    return conditions.match(rule.when, arguments, exhaustive=rule.effect == "allow")
