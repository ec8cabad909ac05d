"""Brings open requests into line with the routes, channels and people as they are now."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import QuerySet

from inbox.models import Assignment, Delivery, EventType, Person, Request, Role, Vote, clock
from inbox.models.sql import prepared
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.configuration.config_schema import Config
from inbox.services.configuration.policy import rules
from inbox.services.lifecycle import (
    access,
    approvals,
    hearing,
    outbox,
    route_copy,
    routing,
    silence,
    staffing,
    subscribers,
)
from inbox.services.lifecycle.outbox import Addressee
from inbox.services.lifecycle.route_copy import RouteCopy
from inbox.services.lifecycle.staffing import StepStaff

Row = TypeVar("Row", Assignment, Delivery, Vote)

_CHANGED_FIELDS = ("route_name", "rule", "assigned", "step", *routing.SCHEDULE_FIELDS)
_READ_FIELDS = (*_CHANGED_FIELDS, "requested_by", "kind", "urgency", "created_at", "expires_at")


@dataclass(frozen=True)
class Change:
    """What was changed, beyond what comparing a request with its route can show."""

    actor: str
    configuration: Config
    channels: frozenset[str] = frozenset()
    retyped_channels: frozenset[str] = frozenset()  # those of them that may now reach other people
    people: frozenset[str] = frozenset()
    teams: frozenset[str] = frozenset()
    readdressed: frozenset[UUID] = frozenset()  # requests with a notice at an old address
    verdicts: dict[UUID, rules.Verdict] = field(default_factory=dict)  # where the rules now differ


@dataclass(frozen=True)
class Outcome:
    """What a change did to one request."""

    route_name: str
    moved_to: str | None
    added: tuple[str, ...]
    removed: tuple[str, ...]
    channels: tuple[str, ...]  # on which it is sent anew
    quorum: int | None  # if it rose
    made_private: bool
    stranded: bool  # too few can answer it, where enough could


def reroute(ids: Sequence[UUID], change: Change) -> list[Outcome]:
    """Call it in a transaction. Doing it again changes nothing."""
    still_open = Request.objects.open().filter(pk__in=ids).select_related("agent__owner")
    still_open = still_open.only(
        *_READ_FIELDS, "agent__team", "agent__personal", "agent__owner__email"
    )
    requests = list(still_open.select_for_update(no_key=True, of=["self"]).order_by("pk"))
    assignments = _by_request(Assignment.objects.filter(request__in=ids))
    notices = _by_request(
        Delivery.objects.filter(request__in=ids, kind=Delivery.Kind.NOTICE, superseded=False)
    )
    votes = _by_request(Vote.objects.filter(request__in=ids))
    plans = [
        _Plan(one, change, assignments[one.pk], notices[one.pk], votes[one.pk]) for one in requests
    ]
    staff_of = cache(partial(staffing.of, configuration=change.configuration, moment=clock.now()))
    for plan in plans:
        plan.work_out(staff_of(plan.route, plan.request.requested_by, plan.request.urgency))
    _store(plans)
    return [outcome for plan in plans if (outcome := plan.record())]


def _by_request(rows: QuerySet[Row]) -> dict[UUID, list[Row]]:
    found: dict[UUID, list[Row]] = defaultdict(list)
    # A team's members are on each of its requests, and are loaded once for them all.
    people = {one.pk: one for one in Person.objects.filter(pk__in=rows.values("person"))}
    for row in rows:
        assert row.request_id
        if row.person_id in people:
            row.person = people[row.person_id]
        found[row.request_id].append(row)
    return found


class _Plan:
    """The rows to add and drop for one request."""

    def __init__(
        self,
        request: Request,
        change: Change,
        assignments: list[Assignment],
        notices: list[Delivery],
        votes: list[Vote],
    ) -> None:
        self.request, self._change = request, change
        self._assignments, self._notices, self._votes = assignments, notices, votes
        self._old = Request(**{name: getattr(request, name) for name in _CHANGED_FIELDS})
        self._follow_route()
        self.new_assignments: list[Assignment] = []
        self.dropped_assignments: list[Assignment] = []
        self.new_notices: list[Delivery] = []
        self.superseded: list[Delivery] = []
        self.silenced: list[Delivery] = []  # which may be needed now
        self.dropped_votes: list[Vote] = []

    @property
    def route(self) -> RouteCopy:
        return route_copy.of(self.request)

    def _follow_route(self) -> None:
        request = self.request
        if verdict := self._change.verdicts.get(request.pk):
            approvals.apply_verdict(request, verdict)
            if verdict.route not in (None, request.route_name):
                request.route_name, request.step = verdict.route, 0
        if now := route_copy.for_agent(
            self._change.configuration, request.route_name, request.agent
        ):
            request.route = self.route.following(now).stored()
        age = (clock.now() - request.created_at).total_seconds()
        due = sum(step.after_seconds <= age for step in self.route.steps[1:])
        request.step = max(due, min(request.step, len(self.route.steps) - 1))

    def work_out(self, staff: list[StepStaff]) -> None:
        request = self.request
        by_hand = [one for one in self._assignments if self._holds(one)]
        holder = next((one for one in by_hand if one.reason == Assignment.Reason.HANDED), None)
        reached = staff[holder.step + 1 if holder else 0 : request.step + 1]
        wanted = routing.assignments_for(request, reached) | {one.person: one for one in by_hand}
        wanted = {one.person: one for one in self._earlier_on_call(reached)} | wanted
        asked = set(wanted)
        request.assigned = self.route.is_private or holder is not None

        kept = {
            one
            for one in self._assignments
            if one.person in wanted and one.reason == wanted[one.person].reason
        }
        self.dropped_assignments = [one for one in self._assignments if one not in kept]
        self.new_assignments = [wanted[one] for one in asked - {one.person for one in kept}]
        newcomers = asked - {one.person for one in self._assignments}
        self.dropped_votes = [
            vote
            for vote in self._votes
            if not access.can_answer(vote.person)
            or (vote.person not in asked and (request.assigned or vote.person.role == Role.MEMBER))
        ]
        self._work_out_notices(staff, asked, [one.person for one in by_hand], newcomers)
        routing.schedule(request, asked, staff)
        superseded = set(self.superseded)
        remaining = [one for one in self._notices if one not in superseded]
        self.silenced = [one for one in remaining if one.error in silence.REASONS]
        has_failed = hearing.has_route_failed(request, remaining, self._change.configuration)
        if request.next_step_at and has_failed and not (self.silenced or self.new_notices):
            request.next_step_at = clock.now()

    def _earlier_on_call(self, reached: list[StepStaff]) -> list[Assignment]:
        """The end of a shift takes nothing from someone who is in the middle of answering."""
        teams = (name for one in reached for name in one.step.on_call)
        colleagues = self._change.configuration.members_of(teams) - {self._excluded}
        return [
            one
            for one in self._assignments
            if one.reason == Assignment.Reason.STEP
            and one.person.email in colleagues
            and one.person.away_until is None
        ]

    @property
    def _excluded(self) -> str | None:
        return self.request.requested_by if self.route.exclude_requester else None

    def _holds(self, assignment: Assignment) -> bool:
        """Whether a hand-over still stands. If not, the request goes back to its route."""
        person, route = assignment.person, self.route
        has_moved = self.request.route_name != self._old.route_name
        if has_moved or not access.can_answer(person) or person.email == self._excluded:
            return False
        if assignment.reason == Assignment.Reason.HANDED:
            is_on_route = access.is_on(route, person, self._change.configuration)
            may_hold = is_on_route or person.is_admin or not route.is_private
            return may_hold and route.quorum_for(self.request) == 1
        return assignment.reason == Assignment.Reason.GUEST

    def _work_out_notices(
        self,
        staff: list[StepStaff],
        asked: set[Person],
        by_hand: list[Person],
        newcomers: set[Person],
    ) -> None:
        configuration = self._change.configuration
        due: dict[Addressee, None] = {}  # in order
        standing: set[Addressee] = set()  # also those to people who are off duty for now
        outdated: set[Addressee] = set()
        for one in staff[: self.request.step + 1]:
            due |= dict.fromkeys(routing.told_by(one, configuration))
            standing.update(routing.addressees(configuration, one.step, one.asked))
            if not newcomers.isdisjoint(one.told):
                # A shared message may be a newcomer's only word of it, so it goes again.
                outdated.update((channel, None) for channel in one.step.channels)
        for channel, person in outbox.addressees(
            configuration, sorted(self.route.channels), by_hand
        ):
            if person:
                due[channel, person] = None
                standing.add((channel, person))
        due |= dict.fromkeys(routing.push_to(by_hand, configuration))
        able = {None, *filter(access.can_answer, asked)}
        pushable = set(filter(access.can_answer, asked))
        if not self.request.assigned:
            pushed = [*staff[0].pushed, *(one.person for one in self._notices if one.person)]
            pushable.update(
                one for one in pushed if subscribers.is_asked_by_default(one, self._excluded)
            )
        pushes = set(outbox.pushes(configuration, pushable))
        standing = {(channel, person) for channel, person in standing - outdated if person in able}
        standing |= pushes  # also to someone who has since given up their device
        for notice in self._notices:
            addressee = (notice.channel, notice.person)
            if addressee in standing and not self._may_work_now(notice):
                due.pop(addressee, None)
            else:
                self.superseded.append(notice)
        self.new_notices = [
            outbox.notice(self.request, channel, person)
            for channel, person in due
            if person in able or (channel, person) in pushes
        ]

    def _may_work_now(self, notice: Delivery) -> bool:
        change, person = self._change, notice.person
        is_mended = notice.channel in change.channels or (person and person.email in change.people)
        return bool(is_mended and notice.error and notice.error not in silence.REASONS)

    def record(self) -> Outcome | None:
        request, old = self.request, self._old
        before = {one.person.email for one in self._assignments}
        dropped = {one.person.email for one in self.dropped_assignments}
        new = {one.person.email for one in self.new_assignments}
        quorum = self.route.quorum_for(request)
        outcome = Outcome(
            route_name=old.route_name,
            moved_to=request.route_name if request.route_name != old.route_name else None,
            added=tuple(sorted(new - before)),
            removed=tuple(sorted(dropped - new)),
            channels=tuple(sorted({notice.channel for notice in self.new_notices})),
            quorum=quorum if quorum > route_copy.of(old).quorum_for(request) else None,
            made_private=request.assigned and not old.assigned,
            stranded=request.unanswerable and not old.unanswerable,
        )
        events.announce("changed", request.pk)
        detail = {name: value for name, value in vars(outcome).items() if value}
        detail.pop("route_name", None)
        if not detail:
            return None
        audit.record(EventType.REQUEST_REROUTED, self._change.actor, request, **detail)
        return outcome


def _store(plans: list[_Plan]) -> None:
    def ids(rows: Iterable[Sequence[Assignment | Delivery | Vote]]) -> list[Any]:
        return [row.pk for some in rows for row in some]

    for plan in plans:
        fields = {name: getattr(plan.request, name) for name in _CHANGED_FIELDS}
        prepared.update_if(plan.request, {"status": "pending"}, **fields)
    Assignment.objects.filter(pk__in=ids(plan.dropped_assignments for plan in plans)).delete()
    Assignment.objects.bulk_create(one for plan in plans for one in plan.new_assignments)
    Vote.objects.filter(pk__in=ids(plan.dropped_votes for plan in plans)).delete()
    outbox.supersede(Delivery.objects.filter(pk__in=ids(plan.superseded for plan in plans)))
    silence.look_again([notice for plan in plans for notice in plan.silenced])
    outbox.add(notice for plan in plans for notice in plan.new_notices)
