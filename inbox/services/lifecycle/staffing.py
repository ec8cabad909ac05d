"""Works out whom each step of a route asks at a given moment."""

from dataclasses import dataclass, field
from datetime import datetime

from inbox.models import Person
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import access, silence, subscribers
from inbox.services.lifecycle.route_copy import RouteCopy, StepCopy

_MOST_STAND_INS = 3  # of stand-ins who are themselves away


@dataclass
class StepStaff:
    step: StepCopy
    asked: list[Person] = field(default_factory=list)  # they may answer
    told: list[Person] = field(default_factory=list)  # those of them who are sent a notice now
    pushed: list[Person] = field(default_factory=list)  # on their devices, whatever its channels
    off_route: set[Person] = field(default_factory=set)  # the requester, and stand-ins
    gaps: list[str] = field(default_factory=list)  # in words, such as "nobody is on call in ops"
    is_passed_over: bool = False  # it has nobody to tell, and a later step has

    @property
    def tells_someone(self) -> bool:
        if not self.step.names_anyone:
            return bool(self.step.channels)
        return any(map(access.can_answer, self.told))


def of(
    route: RouteCopy,
    requester: str | None,
    urgency: str,
    configuration: Config,
    moment: datetime,
) -> list[StepStaff]:
    """One for each step. It costs no query if the route names nobody and nobody has push."""
    finder = _Finder(route, requester, configuration, moment)
    staff = [finder.staff_of(step) for step in route.steps]
    later_tells_someone = False
    for one in reversed(staff):
        if one.step.names_anyone and not one.tells_someone:
            one.is_passed_over = later_tells_someone
            if not later_tells_someone:
                one.told = one.asked  # better to disturb them than to tell nobody
        one.pushed = subscribers.among(one.told, configuration)
        if _note_silence(one, urgency, configuration, moment):
            one.is_passed_over = later_tells_someone
        later_tells_someone = later_tells_someone or one.tells_someone
    for index, one in enumerate(staff):
        pushes_to_all = index == 0 or configuration.push_channel.id in one.step.channels
        if one.step.names_anyone or not pushes_to_all:
            continue
        if route.is_private:
            one.pushed = [person for earlier in staff[:index] for person in earlier.pushed]
        else:
            excluded = requester if route.exclude_requester else None
            one.pushed = subscribers.asked_by_default(excluded, configuration, moment)
    return staff


def _note_silence(staff: StepStaff, urgency: str, configuration: Config, moment: datetime) -> bool:
    """Says whether all of its people have silenced it. They stay among those who are told."""
    if not any(map(silence.has_choices, staff.told)):
        return False
    channels = list(filter(None, map(configuration.channel, staff.step.channels)))
    pushed = set(staff.pushed)
    reasons = [
        silence.in_step(one, channels, moment, urgency, is_pushed=one in pushed)
        for one in filter(access.can_answer, staff.told)
    ]
    staff.gaps += filter(None, reasons)
    return all(reasons)


class _Finder:
    def __init__(
        self, route: RouteCopy, requester: str | None, configuration: Config, moment: datetime
    ) -> None:
        self._configuration, self._moment, self._requester = configuration, moment, requester
        self._excluded = requester if route.exclude_requester else None
        emails = {*route.people, *configuration.members_of(route.teams)}
        if requester and any(step.requester for step in route.steps):
            emails.add(requester)
        self._people = Person.objects.in_bulk(emails, field_name="email") if emails else {}

    def staff_of(self, step: StepCopy) -> StepStaff:
        staff = StepStaff(step)
        for email in step.people:
            self._add(staff, email)
        for name in step.teams:
            self._add_team(staff, name)
        for name in step.on_call:
            team = self._configuration.teams.get(name)
            on_call = team.on_call(self._moment) if team else []
            if not on_call:
                staff.gaps.append(f"nobody is on call in {name}")
            for email in on_call:
                self._add(staff, email)
        if step.requester:
            self._add_requester(staff)
        staff.asked, staff.told = list(dict.fromkeys(staff.asked)), list(dict.fromkeys(staff.told))
        return staff

    def _add_team(self, staff: StepStaff, name: str) -> None:
        team = self._configuration.teams.get(name)
        if team is None or not team.members:
            staff.gaps.append(f"the team {name} is empty")
            return
        is_working = team.is_working(self._moment)
        if not is_working:
            staff.gaps.append(f"it is outside the hours of {name}")
        for email in team.members:
            # A disabled member is simply left out; only a named person's absence is a fault.
            if access.can_answer(self._people[email]):
                self._add(staff, email, is_working=is_working)

    def _add_requester(self, staff: StepStaff) -> None:
        if self._excluded:  # by an earlier version of the route
            staff.gaps.append(f"{self._excluded} is the requester")
        elif requester := self._people.get(self._requester or ""):
            staff.asked.append(requester)
            staff.told.append(requester)
            staff.off_route.add(requester)
        else:
            staff.gaps.append("the request has no requester")

    def _add(self, staff: StepStaff, email: str, *, is_working: bool = True) -> None:
        person = self._people.get(email)
        if person is None or (staff.step.requester and email == self._requester):
            return
        if email == self._excluded:
            staff.gaps.append(f"{email} is the requester")
            return
        if not access.can_answer(person):
            staff.gaps.append(f"{email} cannot answer")
        elif self._is_away(person) and (stand_in := self._stand_in_for(person)):
            # In their place and not beside them, or one seat could cast two votes.
            person = stand_in
            staff.off_route.add(stand_in)
        elif self._is_away(person):
            staff.gaps.append(f"{email} is away")
            is_working = False
        staff.asked.append(person)
        if is_working:
            staff.told.append(person)

    def _is_away(self, person: Person) -> bool:
        return person.away_until is not None and self._moment < person.away_until

    def _stand_in_for(self, person: Person) -> Person | None:
        for _ in range(_MOST_STAND_INS):
            stand_in = person.stand_in
            if stand_in is None or not access.can_answer(stand_in):
                return None
            if not self._is_away(stand_in):
                return None if stand_in.email == self._excluded else stand_in
            person = stand_in
        return None
