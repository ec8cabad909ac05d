"""Walks a request along its route: steps, reminders and hand-overs."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction

from inbox.models import Assignment, Delivery, EventType, Person, Request, clock
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import access, outbox, reading, route_copy, settling
from inbox.services.lifecycle.access import Responder

SCHEDULE_FIELDS = ("unanswerable", "next_step_at", "next_reminder_at")

People = dict[str, Person]  # by address


def people_named(emails: Collection[str]) -> People:
    return Person.objects.in_bulk(emails, field_name="email") if emails else {}


def among(people: People, emails: Iterable[str]) -> list[Person]:
    return [people[email] for email in dict.fromkeys(emails) if email in people]


def schedule(request: Request, assignees: Iterable[Person], people: People) -> None:
    """Set an open request's timers for the step that it is at. `people` are its route's."""
    route = route_copy.of(request)
    later_steps = route.steps[request.step + 1 :]
    later_people = among(people, (email for step in later_steps for email in step.people))
    request.unanswerable = _is_unanswerable(request, assignees, later_people)
    request.next_step_at = None
    if later_steps:
        wait = 0 if request.unanswerable else later_steps[0].after_seconds
        request.next_step_at = request.created_at + timedelta(seconds=wait)
    request.next_reminder_at = _next_reminder_at(request, route.remind_every_seconds)


def _is_unanswerable(request: Request, assignees: Iterable[Person], later: list[Person]) -> bool:
    quorum = route_copy.of(request).quorum_for(request)
    if not request.assigned:
        return quorum > 1 and access.answerers().count() < quorum
    able = set(filter(access.can_answer, assignees))
    return not able or len(able.union(filter(access.can_answer, later))) < quorum


def _next_reminder_at(request: Request, every_seconds: float | None) -> datetime | None:
    if every_seconds is None:
        return None
    at_latest = clock.after(every_seconds)
    return min(request.next_reminder_at or at_latest, at_latest)


def start_step(request: Request, configuration: Config, people: People) -> list[Delivery]:
    step = route_copy.of(request).steps[request.step]
    named = among(people, step.people)
    if named:
        assignments = [Assignment(request=request, person=person) for person in named]
        Assignment.objects.bulk_create(assignments, ignore_conflicts=True)
    addressees = outbox.addressees(configuration, step.channels, named)
    return outbox.add(outbox.notice(request, *addressee) for addressee in addressees)


def _reschedule(request: Request, people: People) -> None:
    assignees = Person.objects.filter(pk__in=request.assignments.values("person"))
    schedule(request, assignees, people)
    request.save(update_fields=["assigned", "step", *SCHEDULE_FIELDS])
    events.announce("changed", request.pk)


def _lock_if_due(request_id: UUID, timer: str) -> Request | None:
    """The lock and the second look make a timer fire once, however many workers saw it."""
    now = clock.now()
    due = Request.objects.open().filter(pk=request_id, **{f"{timer}__lte": now})
    request = due.select_for_update(no_key=True).first()
    return None if request is None or request.is_overdue(now) else request


@transaction.atomic
def escalate(request_id: UUID) -> None:
    if request := _lock_if_due(request_id, "next_step_at"):
        route = route_copy.of(request)
        request.step += 1
        step, people = route.steps[request.step], people_named(route.people)
        start_step(request, config.current(), people)
        _reschedule(request, people)
        audit.record(
            EventType.REQUEST_ESCALATED,
            audit.SYSTEM,
            request,
            step=request.step + 1,
            channels=step.channels,
            people=step.people,
        )


def escalate_if_unreached(request_id: UUID) -> None:
    """When every notice so far has failed, the next step starts at once."""
    request = Request.objects.whole().filter(pk=request_id, next_step_at__isnull=False).first()
    if request and reading.is_unreached(request):
        this_step = Request.objects.open().filter(pk=request_id, step=request.step)
        this_step.update(next_step_at=clock.now())
        escalate(request_id)


@transaction.atomic
def remind(request_id: UUID) -> None:
    if request := _lock_if_due(request_id, "next_reminder_at"):
        # Counted from now, so that reminders missed in an outage go out as one.
        request.next_reminder_at = clock.after(route_copy.of(request).remind_every_seconds or 0)
        request.save(update_fields=["next_reminder_at"])
        outbox.add(outbox.reminders(request))


@transaction.atomic
def hand_over(request: Request, responder: Responder, to: Person, note: str = "") -> None:
    """Make one person the only assignee or, on a quorum, one more approver.

    They are sent a personal link where one of the route's channels can.
    """
    request = settling.lock_open(request)
    if not access.hand_over_candidates(request, responder).filter(pk=to.pk).exists():
        raise Forbidden(f"{to.email} may not be given this request.")
    route = route_copy.of(request)
    reason = Assignment.Reason.GUEST
    if access.limits_of(request).quorum == 1:
        reason = Assignment.Reason.HANDED
        request.assignments.all().delete()
        personal = request.deliveries.filter(kind=Delivery.Kind.NOTICE, person__isnull=False)
        personal.exclude(person=to).update(superseded=True)
    request.assigned = True
    Assignment.objects.create(request=request, person=to, reason=reason, step=request.step)
    request.marks.filter(person=to).delete()  # a snooze would hide it from the one who must act
    addressees = outbox.addressees(config.current(), sorted(route.channels), [to])
    outbox.add(outbox.notice(request, channel, person) for channel, person in addressees if person)
    _reschedule(request, people_named(route.people))
    audit.record(
        EventType.REQUEST_HANDED_OVER,
        responder.actor,
        request,
        to=to.email,
        note=note,
        added=reason == Assignment.Reason.GUEST,
    )


def hand_over_candidates(request: Request) -> list[Person]:
    route = route_copy.of(request)
    everyone = access.answerers().order_by("email")
    return [
        one for one in everyone if not route.is_private or one.is_admin or one.email in route.people
    ]
