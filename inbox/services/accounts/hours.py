"""Hours that come round each week: when a team works, and when a person is left in peace.

They are wall-clock times in a zone, so they keep their hour when the clocks change.
"""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from askhuman import wire

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
_WHOLE_DAY = ("00:00", "24:00")
_ANY_MOMENT = datetime(2030, 1, 7, tzinfo=UTC)


def known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name[:80]!r} is not a time zone, such as Europe/Berlin") from None
    return name


def _time_of_day(text: str) -> str:
    if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00", text):
        raise ValueError(f"{text[:80]!r} is not a time on the 24-hour clock, such as 09:00")
    return text.zfill(5)


def _in_order(days: list[Day]) -> list[Day]:
    return [day for day in DAYS if day in days]


TimeZone = Annotated[str, AfterValidator(known_zone)]
TimeOfDay = Annotated[str, AfterValidator(_time_of_day)]
Days = Annotated[list[Day], AfterValidator(_in_order)]


class Hours(wire.Input):
    model_config = ConfigDict(serialize_by_alias=True)

    timezone: TimeZone
    days: list[Day] = Field(list(DAYS[:5]), min_length=1)
    start: TimeOfDay = Field(alias="from")
    end: TimeOfDay = Field(alias="to", description="If it is earlier, on the next day.")

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.start == self.end or self.start == "24:00":
            raise ValueError("from and to leave no time; a whole day is 00:00 to 24:00")
        return self

    def include(self, moment: datetime) -> bool:
        return self._end_of_span_at(moment) is not None

    def _end_of_span_at(self, moment: datetime) -> datetime | None:
        today = moment.astimezone(ZoneInfo(self.timezone)).date()
        for day in (today, today - timedelta(days=1)):
            for start, end in self._spans_from(DAYS[day.weekday()]):
                last_day = day + timedelta(days=1) if end < start else day
                if self._at(day, start) <= moment < self._at(last_day, end):
                    return self._at(last_day, end)
        return None

    def _spans_from(self, day: Day) -> Iterator[tuple[str, str]]:
        if day in self.days:
            yield self.start, self.end

    def _at(self, day: date, time_of_day: str) -> datetime:
        hours, minutes = map(int, time_of_day.split(":"))
        midnight = datetime.combine(day, time(), ZoneInfo(self.timezone))
        return (midnight + timedelta(hours=hours, minutes=minutes)).astimezone(UTC)


class QuietHours(Hours):
    days: Days = Field(list(DAYS), description="Those on which they begin.")
    whole_days: Days = Field([], description="Those that are quiet from midnight to midnight.")

    @model_validator(mode="after")
    def _begin_and_end(self) -> Self:
        if not (self.days or self.whole_days):
            raise ValueError("give at least one day")
        if self.end_after(_ANY_MOMENT) - _ANY_MOMENT > timedelta(weeks=1):
            raise ValueError("these quiet hours would never end; leave some time in the week")
        return self

    def end_after(self, moment: datetime) -> datetime:
        """The first time from this one on that is not quiet. It looks just over a week ahead."""
        free = moment
        while free - moment <= timedelta(weeks=1) and (end := self._end_of_span_at(free)):
            free = end
        return free

    def _spans_from(self, day: Day) -> Iterator[tuple[str, str]]:
        yield from super()._spans_from(day)
        if day in self.whole_days:
            yield _WHOLE_DAY
