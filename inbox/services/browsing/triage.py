"""What is in each person's inbox, and in what order. The page and the live socket both ask here."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from math import inf
from typing import Any, Literal, NamedTuple, Self
from uuid import UUID

from django.db.models import Q, QuerySet

from inbox.models import Assignment, Mark, Person, Request, Role, Vote, clock
from inbox.models.request import RequestQuerySet
from inbox.runtime import events
from inbox.services.common.errors import Conflict, Invalid
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import access, settling

Tab = Literal["mine", "snoozed", "others"]

MOST_ROWS = 500  # in one list
# Unread notifications stay in the inbox while they are among this many; the history has them all.
NEWEST_NOTIFICATIONS = 500
_URGENCY_RANKS = {"high": 0, "normal": 1, "low": 2}
_NOBODY: frozenset[int] = frozenset()
# A snooze ends this long before the deadline, or a tenth of the time left if that is more.
_LEAST_NOTICE = timedelta(minutes=5)


class Entry(NamedTuple):
    """An open request or a notification, with none of its text. Sorts most urgent first."""

    urgency: int
    deadline: float
    created_at: datetime
    id: str
    takes_answer: bool
    route_name: str
    assignees: frozenset[int] | None  # None if it is for anyone
    snoozed_by: frozenset[int]
    done_by: frozenset[int]  # who has read it, or voted on it


class Viewer(NamedTuple):
    person_id: int
    closed_routes: frozenset[str] | None  # None for those who may see every request
    is_never_named: bool  # so nothing would be theirs, were it not everything

    @classmethod
    def of(cls, person: Person, configuration: Config) -> Self:
        closed = None
        if person.role == Role.RESPONDER:
            closed = frozenset(access.routes_closed_to(person, configuration))
        return cls(person.pk, closed, person.role == Role.AUDITOR or bool(person.admin_token_id))

    def may_see(self, route_name: str, assignees: frozenset[int] | None) -> bool:
        """`access.visible_to`, for a request that is already in memory."""
        if self.closed_routes is None:
            return True
        is_theirs = assignees is None or self.person_id in assignees
        return is_theirs and route_name not in self.closed_routes

    def tab_of(self, entry: Entry | None) -> Tab | None:
        if entry is None or not self.may_see(entry.route_name, entry.assignees):
            return None
        me = self.person_id
        is_asked = entry.assignees is None or me in entry.assignees or self.is_never_named
        if me in entry.snoozed_by:
            return "snoozed"
        if is_asked and me not in entry.done_by:
            return "mine"
        return "others" if entry.takes_answer else None


def _open_and_notified(*columns: str) -> QuerySet[Request, Any]:
    notifications = Request.objects.filter(kind="notification", settled_at__isnull=False)
    newest = notifications.order_by("-settled_at")[:NEWEST_NOTIFICATIONS]
    parts = (Request.objects.open(), Request.objects.filter(pk__in=newest))
    return parts[0].values_list(*columns).union(parts[1].values_list(*columns), all=True)


def listed() -> RequestQuerySet:
    """Whatever could be in an inbox: open requests, and the newest notifications."""
    return Request.objects.filter(pk__in=_open_and_notified("pk"))


def people_by_request(
    rows: QuerySet[Assignment] | QuerySet[Mark] | QuerySet[Vote],
) -> dict[UUID, frozenset[int]]:
    found: defaultdict[UUID, set[int]] = defaultdict(set)
    for request_id, person_id in rows.values_list("request", "person"):
        found[request_id].add(person_id)
    return {request_id: frozenset(people) for request_id, people in found.items()}


def entries(person_ids: Collection[int], ids: Collection[str] | None = None) -> list[Entry]:
    """What is `listed`, or that part of `ids`, with the marks and votes of these people only."""
    columns = ("pk", "urgency", "expires_at", "created_at", "status", "route_name", "assigned")
    if ids is None:
        found, among = _open_and_notified(*columns), Q(request__in=_open_and_notified("pk"))
    else:
        those = Request.objects.filter(pk__in=ids, status__in=("pending", "notified"))
        found, among = those.values_list(*columns), Q(request__in=ids)
    theirs = among & Q(person__in=person_ids)
    assignees = people_by_request(Assignment.objects.filter(among))
    snoozers = people_by_request(Mark.objects.filter(theirs, until__gt=clock.now()))
    done = people_by_request(Mark.objects.filter(theirs, until=None))
    done |= people_by_request(Vote.objects.filter(theirs))
    return [
        Entry(
            _URGENCY_RANKS[urgency],
            expires_at.timestamp() if expires_at else inf,
            created_at,
            str(pk),
            status == "pending",
            route_name,
            assignees.get(pk, _NOBODY) if assigned else None,
            snoozers.get(pk, _NOBODY),
            done.get(pk, _NOBODY),
        )
        for pk, urgency, expires_at, created_at, status, route_name, assigned in found
    ]


def tabs_of(viewer: Viewer) -> dict[Tab, list[Entry]]:
    tabs: dict[Tab, list[Entry]] = {"mine": [], "snoozed": [], "others": []}
    for entry in sorted(entries([viewer.person_id])):
        if tab := viewer.tab_of(entry):
            tabs[tab].append(entry)
    return tabs


def latest_snooze(request: Request) -> datetime | None:
    """When a snooze must end, to leave time to answer. None if the request has no deadline."""
    if request.expires_at is None:
        return None
    return request.expires_at - max(_LEAST_NOTICE, (request.expires_at - clock.now()) / 10)


def snooze(request: Request, person: Person, seconds: float) -> datetime:
    """Hide a request from this person alone. Gives the time at which it will come back."""
    if not request.is_open:
        raise settling.Ended(request)
    until = clock.after(seconds)
    until = min(until, latest_snooze(request) or until)
    if until <= clock.now():
        raise Conflict("This request is too near its deadline to snooze.")
    Mark.objects.update_or_create(request=request, person=person, defaults={"until": until})
    events.announce("changed", request.pk)
    return until


def unmark(request: Request, person: Person) -> None:
    """Bring a request back: end its snooze, or make it unread."""
    request.marks.filter(person=person).delete()
    events.announce("changed", request.pk)


def mark_read(request: Request, person: Person) -> None:
    if request.status != "notified":
        raise Invalid("Only a notification can be marked as read; this one takes an answer.")
    _mark_read([str(request.pk)], person.pk)


def mark_all_read(viewer: Viewer) -> None:
    unread = [entry.id for entry in tabs_of(viewer)["mine"] if not entry.takes_answer]
    _mark_read(unread, viewer.person_id)


def _mark_read(ids: list[str], person_id: int) -> None:
    marks = [Mark(request_id=one, person_id=person_id) for one in ids]
    Mark.objects.bulk_create(marks, ignore_conflicts=True)
    for one in ids:
        events.announce("changed", one)
