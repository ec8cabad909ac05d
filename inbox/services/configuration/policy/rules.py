"""Decides, by the admins' rules, what happens to an action before any person is asked.

Asking, editing, redeeming and trying an action in Settings all call `decide`.
"""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args

from inbox.services.configuration.config_schema import Rule, Sensitivity
from inbox.services.configuration.policy import conditions
from inbox.services.configuration.policy.conditions import Match

Doubts = dict[str, list[str]]  # for each rule that may apply, the arguments that it cannot read


@dataclass(frozen=True)
class Verdict:
    # `refuse` means that the rules cannot tell whom to ask.
    effect: Literal["allow", "deny", "ask", "refuse"]
    rule: Rule | None = None
    sensitivity: Sensitivity | None = None
    doubts: Doubts = field(default_factory=dict)

    @property
    def route(self) -> str | None:
        return self.rule.route if self.rule else None

    @property
    def has_limit(self) -> bool:
        """Whether it allows only while its rule's budget lasts."""
        return self.effect == "allow" and self.rule is not None and self.rule.limit is not None

    @property
    def explanation(self) -> str:
        """What is in doubt, or nothing."""
        return " ".join(
            f"The rule {name} cannot check {' and '.join(arguments)}: "
            "missing, or not written as the rule expects."
            for name, arguments in self.doubts.items()
        )


def covering(rules: list[Rule], agent_name: str, name: str) -> list[Rule]:
    """The rules that could apply to this agent's calls of an action."""
    return [
        rule for rule in rules if fnmatchcase(name, rule.action) and rule.applies_to(agent_name)
    ]


def decide(rules: list[Rule], agent_name: str, name: str, arguments: dict[str, Any]) -> Verdict:
    return decide_among(covering(rules, agent_name, name), arguments)


def without_limited(rules: list[Rule]) -> list[Rule]:
    """The rules for a call that people decide, which spends no budget and so gains from none."""
    return [rule for rule in rules if rule.limit is None]


def decide_among(covering_rules: list[Rule], arguments: dict[str, Any]) -> Verdict:
    """The first match decides, and doubt never helps the agent."""
    possible: list[Rule] = []
    doubts: Doubts = {}
    for rule in covering_rules:
        found, doubted = _match(rule, arguments)
        if found is Match.NO:
            continue
        possible.append(rule)
        if found is Match.DOUBT:
            if rule.effect != "allow":
                doubts[rule.name] = doubted
        elif rule.effect == "deny" or (rule.effect == "allow" and not doubts):
            return Verdict(rule.effect, rule, _sensitivity(possible))
        elif rule.effect == "ask" or (rule.when is None and rule.limit is None):
            # An `allow` with a condition or a limit is no end, since it might not have held.
            break
    return _asking(possible, doubts)


def _match(rule: Rule, arguments: dict[str, Any]) -> tuple[Match, list[str]]:
    if rule.when is None:
        return Match.YES, []
    if rule.ignore:
        arguments = {name: value for name, value in arguments.items() if name not in rule.ignore}
    return conditions.match(rule.when, arguments, allows=rule.effect == "allow")


def _asking(possible: list[Rule], doubts: Doubts) -> Verdict:
    candidates = [rule for rule in possible if rule.effect != "allow"]
    routed = [rule for rule in candidates if rule.route is not None]
    is_clear = len({rule.route for rule in routed}) <= 1
    first = next(iter(routed or candidates), None)
    return Verdict("ask" if is_clear else "refuse", first, _sensitivity(possible), doubts)


def _sensitivity(rules: list[Rule]) -> Sensitivity | None:
    given = [rule.data_sensitivity for rule in rules if rule.data_sensitivity]
    return max(given, key=get_args(Sensitivity).index, default=None)
