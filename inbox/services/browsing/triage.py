"""Who looks at an inbox, and what they have snoozed or read."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, Self
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from inbox.models import Agent, Assignment, DailyCount, Mark, Person, Request, Role, clock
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
URGENCY_RANKS = {"high": 0, "normal": 1, "low": 2}
# A snooze ends this long before the deadline, or a tenth of the time left if that is more.
_LEAST_NOTICE = timedelta(minutes=5)


class Likeness(NamedTuple):
    """What requests must share to be folded into one row."""

    agent_id: int
    action_name: str
    route_name: str
    urgency: str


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

    @property
    def is_for_others(self) -> Q:
        """Empty but for an admin, since nobody else sees a request that does not ask them."""
        if not self.reader.sees_everything or self.is_never_named:
            return Q()
        named = Assignment.objects.filter(request=OuterRef("pk"), person=self.person_id)
        return Q(Q(assigned=True), ~Exists(named))  # the cheap test first


def _newest_notifications() -> QuerySet[Request]:
    notifications = Request.objects.filter(kind="notification", settled_at__isnull=False)
    return notifications.order_by("-settled_at")[:NEWEST_NOTIFICATIONS]


def _own_unread(person_ids: Collection[int]) -> QuerySet[Assignment, UUID]:
    theirs = Assignment.objects.filter(person__in=person_ids)
    named = theirs.filter(
        request__kind="notification",
        request__settled_at__gt=clock.now() - _OWN_NOTIFICATIONS_AGE,
    )
    place = Window(RowNumber(), partition_by="person", order_by="-request__settled_at")
    newest = named.annotate(place=place).filter(place__lte=_OWN_NOTIFICATIONS)
    read = Mark.objects.filter(request=OuterRef("request"), person=OuterRef("person"))
    unread = theirs.filter(~Exists(read), request__in=newest.values("request"))
    return unread.values_list("request", flat=True)


def notification_ids(person_ids: Collection[int]) -> QuerySet[Request, UUID]:
    """Of the notifications that could be in these people's inboxes."""
    newest = Request.objects.filter(pk__in=_newest_notifications()).values_list("pk", flat=True)
    return newest.union(_own_unread(person_ids), all=True)


def unread(viewer: Viewer) -> RequestQuerySet:
    """The notifications in their inbox."""
    if not _newest_notifications().exists():  # a tenth of the cost of building the query
        return Request.objects.none()
    me = viewer.person_id
    is_read = Exists(Mark.objects.filter(request=OuterRef("pk"), person=me))
    notified = viewer.reader.requests().filter(pk__in=notification_ids([me]))
    return notified.filter(~is_read, ~viewer.is_for_others)


def agent_names(reader: access.Reader) -> list[str]:
    """The agents that have asked something which this reader may see.

    Older requests are read from the daily counts. Otherwise, ruling out a busy agent whose requests
    are all private would read every one of them.
    """
    agents = Agent.objects.order_by("name")
    has_open = Exists(reader.requests().open().filter(agent=OuterRef("pk")))
    if reader.must_be_named:
        agents = agents.filter(Q(pk__in=_agents_that_named(reader)) | has_open)
    elif not reader.sees_everything:
        sources = (
            reader.requests().filter(pk__in=_ended_lately()),
            reader.daily_counts(),
        )
        first, *others = (source.values_list("agent", flat=True) for source in sources)
        agents = agents.filter(Q(pk__in=first.union(*others)) | has_open)
    return list(agents.values_list("name", flat=True))


def _ended_lately() -> QuerySet[Request]:
    return Request.objects.filter(settled_at__isnull=False).order_by("-settled_at")[:_UNCOUNTED]


def _agents_that_named(reader: access.Reader) -> set[int]:
    """Routes are tested here, since a company has hundreds that are closed to any one member."""
    named = Assignment.objects.filter(person=reader.person_id)
    columns = ("request__agent", "request__route_name")
    counted = DailyCount.objects.filter(person=reader.person_id).values_list("agent", "route_name")
    found = counted.union(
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
    _mark_read(list(map(str, unread(viewer).values_list("pk", flat=True))), viewer.person_id)


def _mark_read(ids: list[str], person_id: int) -> None:
    marks = [Mark(request_id=one, person_id=person_id) for one in ids]
    Mark.objects.bulk_create(marks, ignore_conflicts=True)
    for one in ids:
        events.announce("changed", one)
