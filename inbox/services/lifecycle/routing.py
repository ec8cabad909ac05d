"""Walks a request along its route: steps, reminders and hand-overs."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction

from inbox.models import Assignment, Delivery, EventType, Person, Request, clock
from inbox.models.sql import inserting
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import (
    access,
    outbox,
    route_copy,
    settling,
    silence,
    staffing,
    subscribers,
)
from inbox.services.lifecycle.access import Responder
from inbox.services.lifecycle.hearing import Hearing, has_route_failed
from inbox.services.lifecycle.route_copy import StepCopy
from inbox.services.lifecycle.staffing import StepStaff

Reason = Assignment.Reason

SCHEDULE_FIELDS = ("route", "unanswerable", "next_step_at", "next_reminder_at")


def staff_of(request: Request, configuration: Config) -> list[StepStaff]:
    route = route_copy.of(request)
    return staffing.of(route, request.requested_by, request.urgency, configuration, clock.now())


def first_to_tell(staff: list[StepStaff], start: int) -> int:
    """The first step from this one on that is not passed over. The last one never is."""
    return next(index for index in range(start, len(staff)) if not staff[index].is_passed_over)


def schedule(request: Request, assignees: Iterable[Person], staff: list[StepStaff]) -> None:
    """Set an open request's timers for the step that it is at."""
    if any(one.pushed for one in staff):
        request.route = route_copy.of(request).with_notices().stored()
    later = staff[request.step + 1 :]
    later_people = [person for one in later for person in one.asked]
    request.unanswerable = _is_unanswerable(request, assignees, later_people)
    request.next_step_at = None
    if later:
        wait = 0 if request.unanswerable else later[0].step.after_seconds
        request.next_step_at = request.created_at + timedelta(seconds=wait)
    every_seconds = route_copy.of(request).remind_every_seconds
    request.next_reminder_at = _next_reminder_at(request, every_seconds)


def _is_unanswerable(request: Request, assignees: Iterable[Person], later: list[Person]) -> bool:
    quorum = route_copy.of(request).quorum_for(request)
    if not request.assigned and quorum == 1:
        return False
    now = {person.pk for person in assignees if access.can_answer(person)}
    if not request.assigned:
        now.update(access.asked_by_default(request).values_list("pk", flat=True)[:quorum])
    return not now or len(now.union(one.pk for one in later if access.can_answer(one))) < quorum


def _next_reminder_at(request: Request, every_seconds: float | None) -> datetime | None:
    if every_seconds is None:
        return None
    at_latest = clock.after(every_seconds)
    return min(request.next_reminder_at or at_latest, at_latest)


def assignments_for(request: Request, staff: Iterable[StepStaff]) -> dict[Person, Assignment]:
    found = {}
    for one in staff:
        for person in one.asked:
            if person in one.off_route:
                found[person] = Assignment(request=request, person=person, reason=Reason.PERSONAL)
            found.setdefault(person, Assignment(request=request, person=person))
    return found


def addressees(
    configuration: Config, step: StepCopy, people: list[Person]
) -> Iterator[outbox.Addressee]:
    """A step that is for certain people sends nothing at all when it has none of them."""
    if people or not step.names_anyone:
        yield from outbox.addressees(configuration, step.channels, people)


def told_by(staff: StepStaff, configuration: Config) -> Iterator[outbox.Addressee]:
    # A push channel has no destination of its own. With nobody to push to, its failure says so.
    covered = (configuration.push_channel.id, None) if staff.pushed else None
    yield from (one for one in addressees(configuration, staff.step, staff.told) if one != covered)
    yield from outbox.pushes(configuration, staff.pushed)


def push_to(people: Sequence[Person], configuration: Config) -> list[outbox.Addressee]:
    """For those who are given a request by hand."""
    return outbox.pushes(configuration, subscribers.among(people, configuration))


def start_steps(
    request: Request,
    first: int,
    configuration: Config,
    staff: list[StepStaff],
    because: Sequence[str] = (),
) -> list[Delivery]:
    """Start the request's step, and record those from `first` on that were passed over."""
    assignments = assignments_for(request, staff[first : request.step + 1]).values()
    if first == 0:  # a new request has none that these could repeat
        inserting.insert_all(assignments)
    else:
        Assignment.objects.bulk_create(assignments, ignore_conflicts=True)
    current = staff[request.step]
    if request.step:
        audit.record(
            EventType.REQUEST_ESCALATED,
            audit.SYSTEM,
            request,
            step=request.step + 1,
            channels=current.step.channels,
            people=[person.email for person in current.told],
            because=[*because, *(gap for one in staff[first : request.step] for gap in one.gaps)],
        )
    # Those who silenced a step that is passed over still get their notices, to be kept back.
    started = [one for one in staff[first : request.step] if one.tells_someone] + [current]
    told = dict.fromkeys(addressee for one in started for addressee in told_by(one, configuration))
    return outbox.add(outbox.notice(request, *addressee) for addressee in told)


def _reschedule(request: Request, staff: list[StepStaff]) -> None:
    assignees = Person.objects.filter(pk__in=request.assignments.values("person"))
    schedule(request, assignees, staff)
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
        _next_step(request)


def _next_step(request: Request, because: Sequence[str] = ()) -> None:
    configuration, first = config.current(), request.step + 1
    staff = staff_of(request, configuration)
    request.step = first_to_tell(staff, first)
    notices = start_steps(request, first, configuration, staff, because)
    _reschedule(request, staff)
    if not notices and outbox.may_have_notices(request):
        keep_heard(request.pk)


def escalate_if_unreached(request_id: UUID) -> None:
    """When every notice so far has failed, the next step starts at once."""
    request = Request.objects.whole().filter(pk=request_id, next_step_at__isnull=False).first()
    if request and _must_move_on(request):
        this_step = Request.objects.open().filter(pk=request_id, step=request.step)
        this_step.update(next_step_at=clock.now())
        escalate(request_id)
    else:
        keep_heard(request_id)


def _must_move_on(request: Request) -> bool:
    notices = [one for one in request.delivery_states if not one.superseded]
    return request.unanswerable or has_route_failed(request, notices, config.current())


def keep_heard(request_id: UUID) -> None:
    """If people's choices leave too few told, go on to the next step, or tell them anyway."""
    notices = Delivery.objects.filter(
        request=request_id, kind=Delivery.Kind.NOTICE, superseded=False
    )
    if not notices.filter(error__in=silence.REASONS).exists():
        return
    with transaction.atomic():
        still_open = Request.objects.open().filter(pk=request_id)
        request = still_open.select_for_update(no_key=True).first()
        if request is None or request.is_overdue(clock.now()):
            return
        # Spares reading them all for each of a large team's notices.
        told = notices.filter(error="").exclude(person=None).values("person").distinct()
        if told.count() >= route_copy.of(request).quorum_for(request):
            return
        hearing = Hearing(request, list(notices.select_related("person")))
        if not hearing.is_short:
            return
        configuration = config.current()
        later = staff_of(request, configuration)[request.step + 1 :]
        if not any(one.tells_someone for one in later):
            for notice in silence.send_anyway(hearing.needed(), configuration):
                events.queue_task(outbox.DELIVER_TASK, notice.channel)
        elif not hearing.can_wait_for_next_step:
            _next_step(request, hearing.reasons())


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

    They are sent a personal link or, if no channel of the route can, its shared ones are told.
    """
    request = settling.lock_open(request)
    if not access.hand_over_candidates(request, responder).filter(pk=to.pk).exists():
        raise Forbidden(f"{to.email} may not be given this request.")
    route, configuration = route_copy.of(request), config.current()
    reason = Reason.GUEST
    if access.limits_of(request).quorum == 1:
        reason = Reason.HANDED
        request.assignments.all().delete()
        personal = request.deliveries.filter(kind=Delivery.Kind.NOTICE, person__isnull=False)
        outbox.supersede(personal.exclude(person=to))
    request.assigned = True
    Assignment.objects.create(request=request, person=to, reason=reason, step=request.step)
    request.marks.filter(person=to).delete()  # a snooze would hide it from the one who must act
    everywhere = outbox.addressees(configuration, sorted(route.channels), [to])
    told: list[outbox.Addressee] = [(channel, person) for channel, person in everywhere if person]
    if all(silence.has_muted(to, configuration.channel(channel)) for channel, _ in told):
        this_step = outbox.addressees(configuration, route.steps[request.step].channels, [to])
        told += [one for one in this_step if one not in told]
    told += [one for one in push_to([to], configuration) if one not in told]
    outbox.add(outbox.notice(request, *addressee) for addressee in told)
    _reschedule(request, staff_of(request, configuration))
    audit.record(
        EventType.REQUEST_HANDED_OVER,
        responder.actor,
        request,
        to=to.email,
        note=note,
        added=reason == Reason.GUEST,
    )
