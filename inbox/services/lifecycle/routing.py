"""Walks a request along its route: steps, reminders and hand-overs."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from inbox.models import Assignment, Delivery, EventType, Person, Request, Role, clock
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Config, Route
from inbox.services.lifecycle import access, outbox, reading, settling
from inbox.services.lifecycle.access import Responder


def schedule(request: Request, route: Route) -> None:
    """Set the timers of a request that is about to be stored."""
    request.next_step_at = _next_step_at(request, route)
    if route.remind_every_seconds:
        request.next_reminder_at = clock.after(route.remind_every_seconds)


def _next_step_at(request: Request, route: Route) -> datetime | None:
    if request.step + 1 == len(route.steps):
        return None
    return request.created_at + timedelta(seconds=route.steps[request.step + 1].after_seconds)


def start_step(request: Request, configuration: Config) -> list[Delivery]:
    step = access.route_of(request).steps[request.step]
    people = list(Person.objects.filter(email__in=step.people)) if step.people else []
    _assign(request, people)
    return outbox.add(outbox.notices(request, configuration, step.channels, people))


def _assign(request: Request, people: list[Person]) -> None:
    assignments = [Assignment(request=request, person=person) for person in people]
    Assignment.objects.bulk_create(assignments, ignore_conflicts=True)


def _lock_if_due(request_id: UUID, timer: str) -> Request | None:
    """The lock and the second look make a timer fire once, however many workers saw it."""
    now = clock.now()
    due = Request.objects.open().filter(pk=request_id, **{f"{timer}__lte": now})
    request = due.select_for_update(no_key=True).first()
    return None if request is None or request.is_overdue(now) else request


@transaction.atomic
def escalate(request_id: UUID) -> None:
    if request := _lock_if_due(request_id, "next_step_at"):
        route = access.route_of(request)
        request.step += 1
        request.next_step_at = _next_step_at(request, route)
        request.save(update_fields=["step", "next_step_at"])
        start_step(request, config.current())
        step = route.steps[request.step]
        audit.record(
            EventType.REQUEST_ESCALATED,
            audit.SYSTEM,
            request,
            step=request.step + 1,
            channels=step.channels,
            people=step.people,
        )
        events.announce("changed", request.pk)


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
        request.next_reminder_at = clock.after(access.route_of(request).remind_every_seconds or 0)
        request.save(update_fields=["next_reminder_at"])
        outbox.add(outbox.reminders(request))


def hand_over_candidates(request: Request) -> QuerySet[Person]:
    """A hand-over only narrows: it goes to someone whom the route could have asked anyway."""
    people = Person.objects.real().filter(is_active=True).exclude(role=Role.AUDITOR)
    for route in (access.route_of(request), config.current().route_named(request.route_name)):
        if route and route.is_private:
            people = people.filter(email__in=route.people) | people.filter(role=Role.ADMIN)
    return people.order_by("email")


@transaction.atomic
def hand_over(request: Request, responder: Responder, to: Person, note: str = "") -> None:
    """Make one person the only assignee, and send them a personal link where a channel can."""
    request = settling.lock_open(request)
    if access.check_may_answer(request, responder).quorum > 1:
        raise Forbidden("A request that needs several approvals cannot be handed to one person.")
    if responder.anonymous:
        raise Forbidden("Sign in to hand a request over.", code="unknown_person")
    if not hand_over_candidates(request).filter(pk=to.pk).exists():
        raise Forbidden(f"{to.email} may not answer this request.")
    request.assigned = True
    request.save(update_fields=["assigned"])
    request.assignments.all().delete()
    _assign(request, [to])
    channels = {channel for step in access.route_of(request).steps for channel in step.channels}
    notices = outbox.notices(request, config.current(), sorted(channels), [to])
    outbox.add(notice for notice in notices if notice.person)
    audit.record(EventType.REQUEST_HANDED_OVER, responder.name, request, to=to.email, note=note)
    events.announce("changed", request.pk)
