"""What is in each person's inbox, and in what order. The page and the live socket both ask here."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from math import inf
from typing import Any, Literal, NamedTuple, Self
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from inbox.models import Agent, Assignment, DailyCount, Mark, Person, Request, Role, Vote, clock
from inbox.models.request import RequestQuerySet
from inbox.runtime import events
from inbox.services.common.errors import Conflict, Invalid
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import access, settling

Tab = Literal["mine", "snoozed", "others"]

MOST_ROWS = 500  # in one list
# Unread notifications stay in the inbox while they are among this many; the history has them all.
NEWEST_NOTIFICATIONS = 500
# So do this many of those that name a person, for this long, however many others are sent.
_OWN_NOTIFICATIONS, _OWN_NOTIFICATIONS_AGE = 100, timedelta(days=30)
_UNCOUNTED = 2000  # how many ended requests the daily counts are allowed to be behind
_URGENCY_RANKS = {"high": 0, "normal": 1, "low": 2}
_NOBODY: frozenset[int] = frozenset()
# A snooze ends this long before the deadline, or a tenth of the time left if that is more.
_LEAST_NOTICE = timedelta(minutes=5)


class Likeness(NamedTuple):
    """What requests must share to be folded into one row."""

    agent_id: int
    action_name: str
    route_name: str
    urgency: str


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


def likeness_of(request: Request | _Columns) -> Likeness | None:
    if request.action_name is None:
        return None
    return Likeness(request.agent_id, request.action_name, request.route_name, request.urgency)


class Viewer(NamedTuple):
    reader: access.Reader
    is_admin: bool
    is_never_named: bool  # so nothing would be theirs, were it not everything

    @classmethod
    def of(cls, person: Person, configuration: Config) -> Self:
        is_never_named = person.role == Role.AUDITOR or bool(person.admin_token_id)
        return cls(access.Reader.of(person, configuration), person.is_admin, is_never_named)

    @property
    def person_id(self) -> int:
        return self.reader.person_id

    def tab_of(self, entry: Entry | None) -> Tab | None:
        if entry is None or not self.reader.may_see(entry.audience):
            return None
        me, assignees = self.person_id, entry.audience.assignees
        is_asked = assignees is None or me in assignees or self.is_never_named
        if me in entry.snoozed_by:
            return "snoozed"
        if entry.is_unanswerable and self.is_admin:
            return "mine"  # only an admin can find it someone
        if is_asked and me not in entry.done_by:
            return "mine"
        return "others" if entry.takes_answer else None


def _newest_notifications() -> QuerySet[Request]:
    notifications = Request.objects.filter(kind="notification", settled_at__isnull=False)
    return notifications.order_by("-settled_at")[:NEWEST_NOTIFICATIONS]


def _own_unread(person_ids: Collection[int]) -> QuerySet[Assignment, UUID]:
    named = Assignment.objects.filter(
        person__in=person_ids,
        request__kind="notification",
        request__settled_at__gt=clock.now() - _OWN_NOTIFICATIONS_AGE,
    )
    place = Window(RowNumber(), partition_by="person", order_by="-request__settled_at")
    newest = named.annotate(place=place).filter(place__lte=_OWN_NOTIFICATIONS).values("pk")
    read = Mark.objects.filter(request=OuterRef("request"), person=OuterRef("person"))
    unread = Assignment.objects.filter(~Exists(read), pk__in=newest)
    return unread.values_list("request", flat=True)


def _open_and_notified(*columns: str) -> QuerySet[Request, Any]:
    parts = (Request.objects.open(), Request.objects.filter(pk__in=_newest_notifications()))
    return parts[0].values_list(*columns).union(parts[1].values_list(*columns), all=True)


def listed(person: Person) -> RequestQuerySet:
    """Whatever could be in their inbox: open requests, and the newest notifications."""
    own = _own_unread([person.pk])
    return Request.objects.filter(pk__in=_open_and_notified("pk").union(own, all=True))


def _people_by_request(rows: QuerySet[Mark] | QuerySet[Vote]) -> dict[UUID, frozenset[int]]:
    found: defaultdict[UUID, set[int]] = defaultdict(set)
    for request_id, person_id in rows.values_list("request", "person"):
        found[request_id].add(person_id)
    return {request_id: frozenset(people) for request_id, people in found.items()}


def entries(person_ids: Collection[int], ids: Collection[str] | None = None) -> list[Entry]:
    """What is `listed`, or that part of `ids`, with the marks and votes of these people only."""
    found = _entries(person_ids, ids)
    if ids is not None:
        return found
    older = set(map(str, _own_unread(person_ids))) - {entry.id for entry in found}
    return found + _entries(person_ids, older)


def _entries(person_ids: Collection[int], ids: Collection[str] | None) -> list[Entry]:
    if ids is None:
        found, among = (
            _open_and_notified(*_Columns._fields),
            Q(request__in=_open_and_notified("pk")),
        )
    else:
        those = Request.objects.filter(pk__in=ids, status__in=("pending", "notified"))
        found, among = those.values_list(*_Columns._fields), Q(request__in=ids)
    theirs = among & Q(person__in=person_ids)
    audiences = access.Audiences(Assignment.objects.filter(among))
    snoozers = _people_by_request(Mark.objects.filter(theirs, until__gt=clock.now()))
    done = _people_by_request(Mark.objects.filter(theirs, until=None))
    done |= _people_by_request(Vote.objects.filter(theirs))
    return [
        Entry(
            urgency=_URGENCY_RANKS[one.urgency],
            deadline=one.expires_at.timestamp() if one.expires_at else inf,
            created_at=one.created_at,
            id=str(one.pk),
            takes_answer=one.status == "pending",
            audience=audiences.of(one.pk, one.route_name, one.assigned),
            is_unanswerable=one.unanswerable,
            snoozed_by=snoozers.get(one.pk, _NOBODY),
            done_by=done.get(one.pk, _NOBODY),
            likeness=likeness_of(one),
        )
        for one in map(_Columns._make, found)
    ]


def _ids_for_member(reader: access.Reader) -> list[str]:
    """What is `listed` and names them. In a large company that is a small part."""
    named = Assignment.objects.filter(person=reader.person_id)
    still_open = named.filter(request__settled_at=None).values_list("request", flat=True)
    notified = named.filter(request__in=_newest_notifications()).values_list("request", flat=True)
    return list(map(str, still_open.union(notified, _own_unread([reader.person_id]))))


def tabs_of(viewer: Viewer) -> dict[Tab, list[Entry]]:
    tabs: dict[Tab, list[Entry]] = {"mine": [], "snoozed": [], "others": []}
    ids = _ids_for_member(viewer.reader) if viewer.reader.must_be_named else None
    for entry in sorted(entries([viewer.person_id], ids)):
        if tab := viewer.tab_of(entry):
            tabs[tab].append(entry)
    return tabs


def agent_names(reader: access.Reader) -> list[str]:
    """The agents that have asked something which this reader may see.

    Older requests are read from the daily counts. Otherwise, ruling out a busy agent whose requests
    are all private would read every one of them.
    """
    agents = Agent.objects.order_by("name")
    if reader.must_be_named:
        agents = agents.filter(pk__in=_agents_that_named(reader))
    elif not reader.sees_everything:
        sources = (
            reader.requests().open(),
            reader.requests().filter(pk__in=_ended_lately()),
            reader.daily_counts(),
        )
        first, *others = (source.values_list("agent", flat=True) for source in sources)
        agents = agents.filter(pk__in=first.union(*others))
    return list(agents.values_list("name", flat=True))


def _ended_lately() -> QuerySet[Request]:
    return Request.objects.filter(settled_at__isnull=False).order_by("-settled_at")[:_UNCOUNTED]


def _agents_that_named(reader: access.Reader) -> set[int]:
    """Routes are tested here, since a company has hundreds that are closed to any one member."""
    named = Assignment.objects.filter(person=reader.person_id)
    columns = ("request__agent", "request__route_name")
    counted = DailyCount.objects.filter(person=reader.person_id).values_list("agent", "route_name")
    found = counted.union(
        named.filter(request__settled_at=None).values_list(*columns),
        named.filter(request__in=_ended_lately()).values_list(*columns),
    )
    return {agent_id for agent_id, route_name in found if route_name not in reader.closed_routes}


def last_ended(person: Person) -> datetime | None:
    """When a request that this person may see last ended, if that was in the past minute."""
    ended = access.visible_to(person).filter(settled_at__gt=clock.after(-60))
    return ended.order_by("-settled_at").values_list("settled_at", flat=True).first()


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
