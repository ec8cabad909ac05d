"""What differs between two configurations, so that only that is checked, stored and audited."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise

from pydantic import BaseModel

from inbox.services.configuration.config_schema import Config

_SCALARS = ("default_channels", "approval_valid_seconds", "retention_days", "sso")
_SMALLEST_GAP = 1e-6


@dataclass(frozen=True)
class Changes:
    """What happened to one kind of part, by name."""

    old_order: list[str]
    order: list[str]
    changed: set[str]  # new, or with other values
    placed: set[str]  # new, or moved
    removed: set[str]

    def __bool__(self) -> bool:
        return bool(self.changed or self.placed or self.removed)

    def touched(self) -> set[str]:
        return self.changed | self.removed

    def with_order(self) -> set[str]:
        """The parts that were touched or moved, and the neighbours that show where to."""
        pairs = (*pairwise(self.old_order), *pairwise(self.order))
        following = {later for name, later in pairs if name in self.placed}
        return self.touched() | self.placed | following


@dataclass(frozen=True)
class Difference:
    channels: Changes
    teams: Changes
    routes: Changes
    rules: Changes
    upstreams: Changes
    others: list[str]  # the other fields that changed

    def __bool__(self) -> bool:
        return bool(
            self.channels
            or self.teams
            or self.routes
            or self.rules
            or self.upstreams
            or self.others
        )


def between(old: Config, new: Config) -> Difference:
    return Difference(
        channels=_changes(old.channels_by_id, new.channels_by_id),
        teams=_changes(old.teams, new.teams),
        routes=_changes(old.routes, new.routes),
        rules=_changes(old.rules_by_name, new.rules_by_name),
        upstreams=_changes(old.upstreams, new.upstreams),
        others=[name for name in _SCALARS if getattr(old, name) != getattr(new, name)],
    )


def is_same(one: BaseModel | None, other: BaseModel | None) -> bool:
    """Compared as JSON, since to Python a condition on `true` equals one on `1`."""
    if one is other or one is None or other is None:
        return one is other
    return one.model_dump_json(exclude_defaults=True) == other.model_dump_json(
        exclude_defaults=True
    )


def _changes(old: Mapping[str, BaseModel], new: Mapping[str, BaseModel]) -> Changes:
    old_order, order = list(old), list(new)
    return Changes(
        old_order=old_order,
        order=order,
        changed={name for name, part in new.items() if not is_same(old.get(name), part)},
        placed=set() if order == old_order else new.keys() - _unmoved(old_order, order),
        removed=old.keys() - new.keys(),
    )


def _unmoved(old_order: list[str], order: list[str]) -> set[str]:
    """The most names that stand in the same order in both: a longest increasing subsequence."""
    places = {name: index for index, name in enumerate(old_order)}
    ends: list[int] = []  # for each length, the lowest place at which a run of that length ends
    previous: dict[int, int | None] = {}
    for place in (places[name] for name in order if name in places):
        length = bisect_left(ends, place)
        previous[place] = ends[length - 1] if length else None
        ends[length : length + 1] = [place]
    kept, last = set(), ends[-1] if ends else None
    while last is not None:
        kept.add(old_order[last])
        last = previous[last]
    return kept


def positions(stored: dict[str, float], changes: Changes) -> dict[str, float]:
    """The rows to write, each with its position. Placed ones go between their neighbours."""
    found = {name: stored[name] for name in changes.changed - changes.placed}
    start = 0
    for is_placed, group in groupby(changes.order, changes.placed.__contains__):
        names = list(group)
        end = start + len(names)
        if is_placed:
            low = stored[changes.order[start - 1]] if start else None
            high = stored[changes.order[end]] if end < len(changes.order) else None
            if low is None:
                low = (high or 0) - len(names) - 1
            gap = 1 if high is None else (high - low) / (len(names) + 1)
            if gap < _SMALLEST_GAP:
                return {name: index for index, name in enumerate(changes.order)}
            found |= {name: low + gap * count for count, name in enumerate(names, 1)}
        start = end
    return found
