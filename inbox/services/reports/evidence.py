"""What past requests say about a rule: what it would have decided, and which rules are missing."""

import glob
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache
from itertools import islice
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.db.models import Case, Q, TextField, Value, When
from django.db.models.functions import Cast

from askhuman import wire
from askhuman.text import mask_secrets
from inbox.models import Agent, Request, clock
from inbox.models.request import RequestQuerySet
from inbox.models.sql import sizes
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Limit, Route, Rule
from inbox.services.configuration.policy import conditions, limits, rules

DAYS = 30
MOST_EXAMPLES = 20
LEAST_APPROVALS = 10  # before an action counts as always approved
_MOST_READ_FOR_DRAFTS = 20_000
_LARGEST_READ_FOR_DRAFTS = 20_000  # bytes
_BYTES_KEPT_FOR_DRAFTS = 4 * sizes.BATCH_BYTES
_FEW_VALUES = 10
_IDENTIFIER = r"[\w-]{1,64}"

# `automatic` is a rule's decision, or a repeat. `undecided` is anything with no answer.
Outcome = Literal["approved", "edited", "rejected", "automatic", "undecided"]


class PastCall(NamedTuple):
    id: UUID
    at: datetime
    agent: str
    name: str
    arguments: dict[str, Any]
    outcome: Outcome


@dataclass
class Trial:
    """What one rule would have done, in its place among the others."""

    covered: int = 0  # calls of its action, by its agent
    taken_earlier: int = 0  # it matches these, but another rule decides first
    past_limit: int = 0
    decided: Counter[Outcome] = field(default_factory=Counter)  # by what really became of them
    disagreements: int = 0
    examples: list[PastCall] = field(default_factory=list)  # of the disagreements

    @property
    def total(self) -> int:
        return self.decided.total()


class Draft(NamedTuple):
    rule: Rule
    action: str
    position: int  # among the rules, counted from 1
    approvals: int  # by people, all without an edit
    covered: int  # how many of those the rule would pass


def _recent() -> RequestQuerySet:
    since = clock.after(-DAYS * 86400)
    return Request.objects.filter(action_hash__isnull=False, created_at__gte=since)


def _calls(requests: RequestQuerySet, order: str) -> Iterator[PastCall]:
    agents = dict(Agent.objects.values_list("pk", "name"))
    by_machine = Q(response__source="policy") | Q(response__repeat_of__isnull=False)
    outcome = Case(
        When(response__approved=None, then=Value("undecided")),
        When(by_machine, then=Value("automatic")),
        When(response__approved=False, then=Value("rejected")),
        When(response__edited_arguments=None, then=Value("approved")),
        default=Value("edited"),
    )
    rows = requests.values_list("pk", "created_at", "agent", Cast("action", TextField()), outcome)
    for pk, at, agent_id, text, what in sizes.scan(rows, sizes.of("action"), by=order):
        action = json.loads(text)
        yield PastCall(pk, at, agents.get(agent_id, ""), action["name"], action["arguments"], what)


def try_rule(rule: Rule, earlier: list[Rule]) -> Trial:
    """`earlier` are the rules that would stand before it."""
    trial, recent = Trial(), _recent()
    if glob.escape(rule.action) == rule.action:
        start = json.dumps({"name": rule.action}, ensure_ascii=False).removesuffix("}")
        recent = recent.alias(text=Cast("action", TextField())).filter(text__startswith=start)

    @cache
    def in_play(agent: str, name: str) -> list[Rule]:
        is_covered = rules.covering([rule], agent, name)
        return rules.covering([*earlier, rule], agent, name) if is_covered else []

    uses: dict[str, list[limits.Use]] = defaultdict(list)
    for call in _calls(recent, "created_at"):
        if not (covering := in_play(call.agent, call.name)):
            continue
        trial.covered += 1
        if rules.decide_among([rule], call.arguments).rule is not rule:
            continue
        if len(covering) > 1 and rules.decide_among(covering, call.arguments).rule is not rule:
            trial.taken_earlier += 1
        elif rule.limit and not _fits(rule.limit, uses, call):
            trial.past_limit += 1
        else:
            _count(trial, rule, call)
    return trial


def _fits(limit: Limit, uses: dict[str, list[limits.Use]], call: PastCall) -> bool:
    after = limits.with_use(limit, uses[call.agent], call.arguments, call.at.timestamp())
    if after:
        uses[call.agent] = after
    return after is not None


def _count(trial: Trial, rule: Rule, call: PastCall) -> None:
    trial.decided[call.outcome] += 1
    otherwise = {"allow": ("rejected", "edited"), "deny": ("approved", "edited"), "ask": ()}
    if call.outcome in otherwise[rule.effect]:
        trial.disagreements += 1
        trial.examples = [call, *trial.examples[: MOST_EXAMPLES - 1]]


def drafts() -> list[Draft]:
    """A rule for each action that people have always approved, the most often asked first.

    Each is as narrow as the calls that were seen. None is saved.
    """
    by_people = _recent().filter(response__approved__isnull=False, response__repeat_of=None)
    by_people = by_people.exclude(response__source="policy")
    guarded = [
        name for name, route in config.current().routes.items() if not _may_be_automated(route)
    ]
    groups: dict[tuple[str, str], list[PastCall]] = defaultdict(list)
    latest = _calls(by_people.exclude(route_name__in=guarded), "-created_at")
    room = _BYTES_KEPT_FOR_DRAFTS
    for call in islice(latest, _MOST_READ_FOR_DRAFTS):
        if (size := len(wire.canonical(call.arguments))) > _LARGEST_READ_FOR_DRAFTS:
            call = call._replace(arguments={}, outcome="undecided")  # so no rule is drafted
        elif (room := room - size) < 0:
            break
        groups[call.agent, call.name].append(call)
    found = [
        _draft(calls)
        for calls in groups.values()
        if len(calls) >= LEAST_APPROVALS and all(call.outcome == "approved" for call in calls)
    ]
    return sorted(filter(None, found), key=lambda draft: -draft.covered)


def _may_be_automated(route: Route) -> bool:
    return route.quorum == 1 and not route.require_sign_in and not route.exclude_requester


def _draft(calls: list[PastCall]) -> Draft | None:
    agent, name = calls[0].agent, calls[0].name
    [(names, _)] = Counter(tuple(sorted(call.arguments)) for call in calls).most_common(1)
    alike = [call.arguments for call in calls if call.arguments.keys() == set(names)]
    when = {one: found for one in names if (found := _condition([call[one] for call in alike]))}
    if len(when) < len(names) or mask_secrets(alike[0]) != alike[0]:
        return None
    busiest_day = max(Counter[date](call.at.date() for call in calls).values())
    rule = Rule(
        name=f"Allow {name} for {agent}"[:200],
        action=glob.escape(name),
        agent=agent,
        effect="allow",
        when=when,
        limit=Limit(per_seconds=86400, count=2 * busiest_day),
    )
    passed = [one for one in alike if rules.decide_among([rule], one).effect == "allow"]
    existing = rules.covering(config.current().rules, agent, name)
    now = {rules.decide_among(existing, arguments).effect for arguments in passed}
    if len(passed) < LEAST_APPROVALS or "ask" not in now or "deny" in now:
        return None
    return Draft(rule, name, _position(existing), len(calls), len(passed))


def _position(covering: list[Rule]) -> int:
    """As early as it can stand without coming before a denial."""
    names = list(config.current().rules_by_name)
    if denials := [rule for rule in covering if rule.effect == "deny"]:
        return names.index(denials[-1].name) + 2
    return names.index(covering[0].name) + 1 if covering else len(names) + 1


def _condition(values: list[Any]) -> dict[str, Any] | None:
    """A narrow description of these values. Free text is never allowed by its type alone."""
    counts = Counter(map(wire.canonical, values))
    numbers = [value for value in values if type(value) in (int, float)]
    if len(counts) > 1 and len(numbers) == len(values):
        return {"type": "number", "minimum": min(numbers), "maximum": max(numbers)}
    if len(counts) <= _FEW_VALUES:
        return {"enum": [json.loads(one) for one in counts]}
    decimals = [conditions.number_in(value) for value in values if "." in str(value)]
    if len(decimals) == len(values) and None not in decimals:
        return _condition([float(value) for value in values])
    if all(isinstance(value, str) and _looks_like_an_id(value) for value in values):
        return {"type": "string", "pattern": _IDENTIFIER}
    repeated = [json.loads(one) for one, count in counts.most_common(_FEW_VALUES) if count >= 3]
    return {"enum": repeated} if repeated else None


def _looks_like_an_id(text: str) -> bool:
    return bool(re.fullmatch(_IDENTIFIER, text) and re.search(r"\d", text) and not text.isdigit())
