"""What could be in an inbox, as light entries that the live sockets keep in memory.

`tab_of` is the test that `listing` makes in SQL, so that a change is placed in any number of open
inboxes without a query for each.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from math import inf
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from inbox.models import Assignment, Event, Mark, Request, Vote, clock
from inbox.services.browsing import triage
from inbox.services.browsing.triage import URGENCY_RANKS, Likeness, Tab, Viewer
from inbox.services.lifecycle import access

_NOBODY: frozenset[int] = frozenset()


class Entry(NamedTuple):
    """An open request or a notification, with none of its text. Sorts most urgent first."""

    urgency: int
    deadline: float
    created_at: datetime
    id: str
    takes_answer: bool
    audience: access.Audience
    is_unanswerable: bool
    snoozed_by: frozenset[int]
    done_by: frozenset[int]  # who has read it, or voted on it
    likeness: Likeness | None


class _Columns(NamedTuple):
    """What is read of a request to make its entry."""

    pk: UUID
    urgency: str
    expires_at: datetime | None
    created_at: datetime
    status: str
    route_name: str
    assigned: bool
    unanswerable: bool
    agent_id: int
    action_name: str | None

    @property
    def likeness(self) -> Likeness | None:
        if self.action_name is None:
            return None
        return Likeness(self.agent_id, self.action_name, self.route_name, self.urgency)


def tab_of(viewer: Viewer, entry: Entry | None) -> Tab | None:
    if entry is None or not viewer.reader.may_see(entry.audience):
        return None
    me, assignees = viewer.person_id, entry.audience.assignees
    is_asked = assignees is None or me in assignees or viewer.is_never_named
    if me in entry.snoozed_by:
        return "snoozed"
    if entry.is_unanswerable and viewer.is_admin:
        return "mine"  # only an admin can find it someone
    if is_asked and me not in entry.done_by:
        return "mine"
    return "others" if entry.takes_answer else None


def _people_by_request(rows: QuerySet[Mark] | QuerySet[Vote]) -> dict[UUID, frozenset[int]]:
    found: defaultdict[UUID, set[int]] = defaultdict(set)
    for request_id, person_id in rows.values_list("request", "person"):
        found[request_id].add(person_id)
    return {request_id: frozenset(people) for request_id, people in found.items()}


def read(person_ids: Collection[int], ids: Collection[str] | None = None) -> list[Entry]:
    """Everything, or these requests, with the marks and votes of these people only."""
    if ids is None:
        requests = Request.objects.open()
        notified = triage.notification_ids(person_ids)
        return _read(person_ids, requests) + read(person_ids, list(map(str, notified)))
    listed = Request.objects.filter(pk__in=ids, status__in=("pending", "notified"))
    return _read(person_ids, listed) if ids else []


def _read(person_ids: Collection[int], requests: QuerySet[Request]) -> list[Entry]:
    among = Q(request__in=requests.values("pk"))
    theirs = among & Q(person__in=person_ids)
    audiences = access.Audiences(Assignment.objects.filter(among))
    snoozers = _people_by_request(Mark.objects.filter(theirs, until__gt=clock.now()))
    done = _people_by_request(Mark.objects.filter(theirs, until=None))
    done |= _people_by_request(Vote.objects.filter(theirs))
    return [
        Entry(
            urgency=URGENCY_RANKS[one.urgency],
            deadline=one.expires_at.timestamp() if one.expires_at else inf,
            created_at=one.created_at,
            id=str(one.pk),
            takes_answer=one.status == "pending",
            audience=audiences.of(one.pk, one.route_name, one.assigned),
            is_unanswerable=one.unanswerable,
            snoozed_by=snoozers.get(one.pk, _NOBODY),
            done_by=done.get(one.pk, _NOBODY),
            likeness=one.likeness,
        )
        for one in map(_Columns._make, requests.values_list(*_Columns._fields))
    ]


def notified(person_ids: Collection[int]) -> set[str]:
    return set(map(str, triage.notification_ids(person_ids)))


class Aside(NamedTuple):
    """One person has snoozed a request or, if not that, voted on it or read it."""

    request_id: str
    person_id: int
    is_snooze: bool


def asides_of(entry: Entry) -> set[Aside]:
    snoozes = {Aside(entry.id, one, True) for one in entry.snoozed_by}
    return snoozes | {Aside(entry.id, one, False) for one in entry.done_by}


def asides(person_ids: Collection[int], notified: Collection[str]) -> set[Aside]:
    """All that `read` would find of these people's."""
    marks = Mark.objects.filter(person__in=person_ids)
    sources = (
        (marks.filter(until__gt=clock.now(), request__settled_at=None), True),
        (marks.filter(until=None, request__in=list(map(UUID, notified))), False),
        (Vote.objects.filter(person__in=person_ids, request__settled_at=None), False),
    )
    return {
        Aside(str(request_id), person_id, is_snooze)
        for rows, is_snooze in sources
        for request_id, person_id in rows.values_list("request", "person")
    }


def last_event() -> int:
    return Event.objects.order_by("pk").values_list("pk", flat=True).last() or 0


def changed_since(event_id: int, limit: int) -> list[str]:
    """The request of each later event in the audit trail."""
    later = Event.objects.filter(pk__gt=event_id).exclude(request=None).order_by("pk")
    return list(map(str, later.values_list("request", flat=True)[:limit]))
