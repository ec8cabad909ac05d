"""A team: its members, when they work, and who is on call.

Times are wall-clock times in the team's zone, so a shift keeps its hour when the clocks change.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, ConfigDict, Field, PrivateAttr, model_validator

from adapters import http
from askhuman import wire
from askhuman.text import MASK
from inbox.services.accounts.hours import Hours, TimeZone
from inbox.services.accounts.person_schema import Email

FEED_VARIABLE = "env:"
Shift = tuple[float, float, str]  # from and to, in seconds since the epoch, and who


def local_moment(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text[:80]!r} is not a date and time, as in 2030-01-31T09:00") from None
    if moment.tzinfo:
        raise ValueError("leave out the offset; the time is read in the rota's timezone")
    if not 2000 <= moment.year < 3000:
        raise ValueError(f"the year {moment.year} is out of range")
    return moment.isoformat(timespec="minutes")


def checked_feed_url(url: str) -> str:
    return http.checked_url(re.sub(r"(?i)^webcals?://", "https://", url.strip()))


def _feed(given: str) -> str:
    is_variable = re.fullmatch(rf"{FEED_VARIABLE}[\w.-]+", given)
    return given if given == MASK or is_variable else checked_feed_url(given)


Feed = Annotated[str, Field(max_length=2000), AfterValidator(_feed)]
LocalMoment = Annotated[str, AfterValidator(local_moment)]


class Override(wire.Input):
    model_config = ConfigDict(serialize_by_alias=True)

    person: Email
    start: LocalMoment = Field(alias="from")
    end: LocalMoment = Field(alias="to")

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.end <= self.start:
            raise ValueError("to must be later than from")
        return self


class Rota(wire.Input):
    timezone: TimeZone
    people: list[Email] = Field([], description="They take a shift each, in this order.")
    starts: LocalMoment | None = Field(None, description="When the first person's shift starts.")
    shift_hours: int = Field(168, ge=1, le=366 * 24)
    overrides: list[Override] = Field([], description="Where two overlap, the later one holds.")
    feed: Feed | None = Field(None, description="An iCal URL. It comes before `people`.")
    _feed_shifts: tuple[Shift, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _has_start(self) -> Self:
        if self.people and self.starts is None:
            raise ValueError("starts is required, to say when the first shift begins")
        return self

    def with_feed(self, url: str, shifts: Iterable[Shift]) -> Self:
        rota = self.model_copy(update={"feed": url})
        rota._feed_shifts = tuple(shifts)
        return rota

    def covering_after(self, moment: datetime) -> list[str]:
        return [one.person for one in self.overrides if moment < self._at(one.end)]

    def in_feed_at(self, moment: datetime) -> list[str]:
        now = moment.timestamp()
        return sorted({email for start, end, email in self._feed_shifts if start <= now < end})

    def override_at(self, moment: datetime) -> str | None:
        for override in reversed(self.overrides):
            if self._at(override.start) <= moment < self._at(override.end):
                return override.person
        return None

    def shift_at(self, moment: datetime) -> str | None:
        if not self.people or self.starts is None or moment < self._at(self.starts):
            return None
        length = timedelta(hours=self.shift_hours)
        # Elapsed time gives the shift to within a change of the clocks.
        number = (moment - self._at(self.starts)) // length + 2
        while moment < self._at(self.starts, number * length):
            number -= 1
        return self.people[number % len(self.people)]

    def _at(self, local: str, later: timedelta = timedelta()) -> datetime:
        wall_clock = datetime.fromisoformat(local) + later
        return wall_clock.replace(tzinfo=ZoneInfo(self.timezone)).astimezone(UTC)


class Team(wire.Input):
    members: Annotated[list[Email], AfterValidator(lambda emails: sorted(set(emails)))] = []
    hours: Hours | None = Field(None, description="Null means always.")
    rota: Rota | None = None

    def with_feed(self, url: str) -> Self:
        assert self.rota
        return self.model_copy(update={"rota": self.rota.with_feed(url, ())})

    @property
    def feed(self) -> str | None:
        return self.rota.feed if self.rota else None

    @property
    def in_rota(self) -> set[str]:
        if self.rota is None:
            return set()
        return {*self.rota.people, *(override.person for override in self.rota.overrides)}

    def is_working(self, moment: datetime) -> bool:
        return self.hours is None or self.hours.include(moment)

    def on_call(self, moment: datetime) -> list[str]:
        """Someone who has left the team leaves a gap in its rota."""
        if self.rota is None:
            return []
        rota = self.rota
        for named in ([rota.override_at(moment)], rota.in_feed_at(moment), [rota.shift_at(moment)]):
            if members := [email for email in named if email and email in self.members]:
                return members
        return []
