"""Sorts, counts and folds one person's inbox in SQL. Only a page of rows leaves the database."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, get_args
from uuid import UUID

from django.db.models import (
    Case,
    Count,
    F,
    Func,
    Min,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Sum,
    TextField,
    Value,
    When,
)
from django.db.models.functions import Concat
from django.db.models.lookups import GreaterThanOrEqual

from inbox.models import Mark, Request, Vote, clock
from inbox.models.request import RequestQuerySet
from inbox.services.browsing import triage
from inbox.services.browsing.folding import FEWEST_FOLDED, Listed
from inbox.services.browsing.triage import URGENCY_RANKS, Likeness, Tab, Viewer

Narrow = Callable[[RequestQuerySet], RequestQuerySet]

_FEW = 200  # ids that are cheaper to send than to find again
_RANK = Case(*(When(urgency=name, then=rank) for name, rank in URGENCY_RANKS.items()))
_SOONEST = (F("expires_at").asc(nulls_last=True), "created_at", "pk")
# A likeness as one value, so that a list of them is one test. No route's name has a line break.
_KEY = Concat(
    "agent", "urgency", "route_name", Value("\n"), "action_name", output_field=TextField()
)


def _key(agent_id: int, action_name: str, route_name: str, urgency: str) -> str:
    return f"{agent_id}{urgency}{route_name}\n{action_name}"


class _Counts(NamedTuple):
    """Of a tab's open requests."""

    singles: int  # those that have a row of their own
    groups: int  # the rows that the rest are folded into


class _Placed(NamedTuple):
    """A row, which sorts most urgent first."""

    rank: int
    deadline: float
    created_at: datetime
    is_single: bool  # a folded row comes before the row of its own first request
    listed: Listed


def _placed(listed: Listed, urgency: str, deadline: datetime | None, since: datetime) -> _Placed:
    seconds = deadline.timestamp() if deadline else inf
    return _Placed(URGENCY_RANKS[urgency], seconds, since, listed.tab is None, listed)


def _most_urgent(requests: RequestQuerySet, limit: int) -> list[_Placed]:
    rows = requests.order_by(_RANK, *_SOONEST).values_list(
        "pk", "urgency", "expires_at", "created_at"
    )
    return [
        _placed(Listed(str(pk)), urgency, deadline, since)
        for pk, urgency, deadline, since in rows[:limit]
    ]


def _no_later_than(row: _Placed) -> Q:
    """A quick test, which may also pass some that are later."""
    is_more_urgent = Q(
        urgency__in=[name for name, rank in URGENCY_RANKS.items() if rank < row.rank]
    )
    if row.deadline == inf:
        return is_more_urgent | Q(expires_at__isnull=False) | Q(created_at__lte=row.created_at)
    return is_more_urgent | Q(expires_at__lte=datetime.fromtimestamp(row.deadline, UTC))


def _among(rows: QuerySet[Mark] | QuerySet[Vote]) -> Q:
    return Q(pk__in=rows.values("request")) if rows.exists() else Q()


def _open_for(viewer: Viewer) -> RequestQuerySet:
    """Finding a member's means a walk over all that ever named them, so that is done once."""
    theirs = viewer.reader.requests().open()
    if not viewer.reader.must_be_named:
        return theirs
    ids = list(theirs.values_list("pk", flat=True)[: _FEW + 1])
    if len(ids) <= _FEW:
        return Request.objects.open().filter(pk__in=ids)
    # PostgreSQL would make a join of the bare test, and lose the order of the inbox's index.
    return Request.objects.open().filter(Case(When(viewer.reader.is_visible(), then=True)))


class Inbox:
    """One person's, at one moment."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._open = _open_for(viewer)
        me = viewer.person_id
        snoozed = _among(Mark.objects.filter(person=me, until__gt=clock.now()))
        voted = _among(Vote.objects.filter(person=me, request__settled_at=None))
        others = viewer.is_for_others | voted
        if others and viewer.is_admin:
            others &= Q(unanswerable=False)  # only an admin can find it someone
        if others and snoozed:
            others &= ~snoozed
        # Each test is made on every open request, so a tab that must be empty has none.
        tests: dict[Tab, Q] = {"snoozed": snoozed, "others": others}
        self._elsewhere = {tab: test for tab, test in tests.items() if test}

    def _open_in(self, tab: Tab) -> RequestQuerySet:
        if tab == "mine":
            return self._open.filter(*(~test for test in self._elsewhere.values()))
        return (
            self._open.filter(self._elsewhere[tab]) if tab in self._elsewhere else self._open.none()
        )

    @cached_property
    def _unread(self) -> RequestQuerySet:
        return triage.unread(self._viewer)

    @cached_property
    def _unread_count(self) -> int:
        return self._unread.count()

    @cached_property
    def _counts(self) -> dict[Tab, _Counts]:
        groups = self._open.values(*Likeness._fields).annotate(total=Count("*"))
        sizes: dict[Tab, Any] = {"mine": F("total")}
        for tab, test in self._elsewhere.items():
            groups = groups.annotate(**{tab: Count("pk", filter=test)})
            sizes[tab] = F(tab)
            sizes["mine"] -= F(tab)
        sums: dict[str, Count | Sum] = {}
        for tab, size in sizes.items():
            folds = Q(GreaterThanOrEqual(size, FEWEST_FOLDED), action_name__isnull=False)
            sums[f"{tab}_singles"] = Sum(Case(When(folds, then=0), default=size))
            sums[f"{tab}_groups"] = Count(Case(When(folds, then=1)))
        found = groups.aggregate(**sums)
        return {
            tab: _Counts(*(int(found.get(f"{tab}_{name}") or 0) for name in _Counts._fields))
            for tab in get_args(Tab)
        }

    def count_rows(self, tab: Tab) -> int:
        counts = self._counts[tab]
        return counts.singles + counts.groups + (self._unread_count if tab == "mine" else 0)

    def unfolded(self, tab: Tab, limit: int, narrow: Narrow = RequestQuerySet.all) -> list[Listed]:
        return self._page(_most_urgent(narrow(self._open_in(tab)), limit), tab, limit, narrow)

    def folded(
        self, tab: Tab, limit: int, narrow: Narrow = RequestQuerySet.all, opened: UUID | None = None
    ) -> list[Listed]:
        """The request that is `opened` also keeps a row of its own, to show where the person is."""
        counts = self._counts[tab]
        if not counts.groups:
            return self.unfolded(tab, limit, narrow)
        requests = narrow(self._open_in(tab))
        groups = _groups(requests, tab, limit)
        placed = _most_urgent(requests.filter(pk=opened), 1) if opened else []
        if counts.singles:  # no filter parts like requests, so none makes more singles
            if len(groups) == limit:
                requests = requests.filter(_no_later_than(max(groups.values())))
            # Those of any later group would come after this page, so they need not be left out.
            is_single = Q(action_name=None) | ~Q(key__in=list(groups))
            placed += _most_urgent(requests.alias(key=_KEY).filter(is_single), limit)
        return self._page([*groups.values(), *set(placed)], tab, limit, narrow)

    def _page(self, placed: list[_Placed], tab: Tab, limit: int, narrow: Narrow) -> list[Listed]:
        if tab == "mine" and self._unread_count:
            placed = placed + _most_urgent(narrow(self._unread), limit)
        return [one.listed for one in sorted(placed)[:limit]]

    def like(self, request: Request, tab: Tab) -> RequestQuerySet:
        """The requests that are folded with this one, most urgent first."""
        likeness = {name: getattr(request, name) for name in Likeness._fields}
        return self._open_in(tab).filter(**likeness).order_by(*_SOONEST)


def _groups(requests: RequestQuerySet, tab: Tab, limit: int) -> dict[str, _Placed]:
    """The most urgent folded rows, by the key of their likeness."""
    same = requests.filter(**{name: OuterRef(name) for name in Likeness._fields})
    groups = (
        requests.values(*Likeness._fields)
        .annotate(count=Count("action_name"), deadline=Min("expires_at"), since=Min("created_at"))
        .filter(count__gte=FEWEST_FOLDED)
        .annotate(first=_OfGroup(Subquery(same.order_by(*_SOONEST).values("pk")[:1])))
        .order_by(_OfGroup(_RANK), F("deadline").asc(nulls_last=True), "since")
    )
    return {
        _key(*(one[name] for name in Likeness._fields)): _placed(
            Listed(str(one["first"]), one["count"], tab),
            one["urgency"],
            one["deadline"],
            one["since"],
        )
        for one in groups[:limit]
    }


class _OfGroup(Func):
    """Follows from the grouped columns. Were it grouped by too, the index would not serve."""

    template = "%(expressions)s"

    def get_group_by_cols(self) -> list[Any]:
        return []
