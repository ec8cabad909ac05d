"""Counts ended requests by day, agent and route. They never change, so once will do."""

from bisect import bisect_left
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet, Sum

from askhuman import wire
from inbox.models import Assignment, DailyCount, Installation, Person, Request, clock
from inbox.models.request import RequestQuerySet
from inbox.services.configuration import config
from inbox.services.lifecycle import access

OUTCOMES = ("approved", "rejected", "answered", "automatic", "expired", "cancelled", "notified")
# The spans that a person's time to answer is sorted into, by their upper ends in seconds.
WAIT_COLUMNS = {
    10: "within_10s",
    30: "within_30s",
    60: "within_1m",
    120: "within_2m",
    300: "within_5m",
    900: "within_15m",
    1800: "within_30m",
    3600: "within_1h",
    4 * 3600: "within_4h",
    8 * 3600: "within_8h",
    86400: "within_1d",
    float("inf"): "over_1d",
}
WAITS = tuple(WAIT_COLUMNS)
_COLUMNS = (*OUTCOMES, *WAIT_COLUMNS.values())
BATCH = 5000
# A request's end is stamped before it is committed, so the latest are left to each reader.
_COMMIT_MARGIN = timedelta(minutes=1)
_BEGINNING = datetime.fromtimestamp(0, UTC)
_FACTS = (
    *("pk", "agent_id", "route_name", "assigned", "status", "created_at", "settled_at"),
    *("response__approved", "response__source", "response__repeat_of"),
)


Counts = Counter[str]  # by column


class Group(NamedTuple):
    day: date
    agent_id: int
    route_name: str
    assigned: bool
    person_id: int | None


class Counted(NamedTuple):
    by_day: dict[date, Counts]
    by_agent: dict[int, Counts]
    by_route: dict[str, Counts]
    behind_since: datetime | None  # set while a backlog is still being counted


def _counted_until() -> datetime | None:
    return Installation.objects.values_list("counted_until", flat=True).get()


def _batch_end(ended: RequestQuerySet) -> datetime | None:
    """Where the first batch of these stops, or None if one batch holds them all."""
    moments = ended.order_by("settled_at").values_list("settled_at", flat=True)
    return next(iter(moments[BATCH - 1 : BATCH]), None)


def catch_up() -> None:
    """Add one batch of the requests that have ended since the last."""
    start = _counted_until()
    horizon = clock.now().replace(second=0, microsecond=0) - _COMMIT_MARGIN
    ended = Request.objects.filter(settled_at__gt=start or _BEGINNING, settled_at__lte=horizon)
    if not ended.exists():
        return
    end = _batch_end(ended) or horizon
    ended = ended.filter(settled_at__lte=end)
    assignees = defaultdict(list)
    assignments = Assignment.objects.filter(request__in=ended.filter(assigned=True))
    for request_id, person_id in assignments.values_list("request", "person"):
        assignees[request_id].append(person_id)
    counted = _count(ended, assignees)
    with transaction.atomic():
        # Of several workers that counted the same batch, one gets to add it.
        if Installation.objects.filter(counted_until=start).update(counted_until=end):
            _add(counted)


def _count(ended: RequestQuerySet, assignees: dict[Any, list[int]]) -> dict[Group, Counts]:
    counted: dict[Group, Counts] = defaultdict(Counter)
    for row in ended.values_list(*_FACTS, named=True):
        names = _counted_as(row)
        for person_id in (None, *assignees.get(row.pk, ())):
            group = Group(
                row.settled_at.date(), row.agent_id, row.route_name, row.assigned, person_id
            )
            counted[group].update(names)
    return counted


def _counted_as(row: Any) -> list[str]:
    if row.status != "answered":
        return [row.status]
    if row.response__source == "policy" or row.response__repeat_of:
        return ["automatic"]
    seconds = (row.settled_at - row.created_at).total_seconds()
    return [
        wire.decision_of(row.response__approved),
        WAIT_COLUMNS[WAITS[bisect_left(WAITS, seconds)]],
    ]


def _group_of(row: DailyCount) -> Group:
    return Group(row.day, row.agent_id, row.route_name, row.assigned, row.person_id)


def _add(counted: dict[Group, Counts]) -> None:
    touched = DailyCount.objects.filter(day__in={group.day for group in counted})
    stored = {_group_of(row): row for row in touched}
    rows = []
    for group, counts in counted.items():
        row = stored.get(group) or DailyCount(**group._asdict())
        for column, count in counts.items():
            setattr(row, column, getattr(row, column) + count)
        rows.append(row)
    DailyCount.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["id"], update_fields=_COLUMNS
    )


def seen_by(viewer: Person, first_day: date) -> Counted:
    """The counts of what this person may see, from that day to this moment."""
    stored = access.Reader.of(viewer, config.current()).daily_counts().filter(day__gte=first_day)
    until = _counted_until()
    by_day, by_agent, by_route = (_sums(stored, by) for by in ("day", "agent", "route_name"))
    if until != _counted_until():
        return seen_by(viewer, first_day)
    recent = access.visible_to(viewer).filter(
        settled_at__gt=max(until or _BEGINNING, datetime.combine(first_day, time(), UTC))
    )
    if behind_since := _batch_end(recent):
        recent = recent.filter(settled_at__lte=behind_since)
    for group, counts in _count(recent, {}).items():
        by_day[group.day].update(counts)
        by_agent[group.agent_id].update(counts)
        by_route[group.route_name].update(counts)
    return Counted(by_day, by_agent, by_route, behind_since)


def _sums(stored: QuerySet[DailyCount], by: str) -> dict[Any, Counts]:
    rows = stored.values_list(by).annotate(*(Sum(column) for column in _COLUMNS))
    sums = {key: Counter(dict(zip(_COLUMNS, counts, strict=True))) for key, *counts in rows}
    return defaultdict(Counter, sums)
