"""Dates and times: their zone, their limits, and the spelling that an agent's type takes."""

import operator
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any, Literal

from askhuman.forms import patterns

Kind = Literal["date", "datetime", "time"]
Schema = dict[str, Any]

HAS_ZONE = "x-time-zone"
WHEN = "x-when"  # "past" or "future"
BOUNDS = {
    "formatMinimum": (operator.ge, "no earlier than"),
    "formatExclusiveMinimum": (operator.gt, "after"),
    "formatMaximum": (operator.le, "no later than"),
    "formatExclusiveMaximum": (operator.lt, "before"),
}
KEYWORDS = frozenset({HAS_ZONE, WHEN, *BOUNDS})
NO_ZONE = "Leave out the time zone."

_SOME_DAY = date(2030, 12, 31)
_FORMATS: dict[str, Kind] = {"date": "date", "date-time": "datetime", "time": "time"}
# Zod gives no `format` to a time, or to a date-time that may lack its zone or its seconds.
_ZOD_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d"
_ZOD_SECONDS = re.compile(r"(?:\[0-5\]|\\[d.]|\{\d\}|[:()?+])*\$")


def kind_of(schema: Schema) -> Kind | None:
    if "format" in schema:
        return _FORMATS.get(str(schema["format"]))
    before, clock, after = str(schema.get("pattern")).partition(_ZOD_CLOCK)
    if clock and "-02-29|" in before and before.endswith("T(?:"):
        return "datetime"
    return "time" if before == "^" and _ZOD_SECONDS.fullmatch(after) else None


def zone_of(schema: Schema, example: Any) -> tzinfo | None:
    """The zone of a date-time that is typed without one: that of the value which it replaces."""
    if schema.get(HAS_ZONE) is False:
        return None
    with suppress(TypeError, ValueError):
        zone = datetime.fromisoformat(example).tzinfo
        return zone or (UTC if schema.get(HAS_ZONE) else None)
    pattern = schema.get("pattern")
    naive = _spellings(datetime.combine(_SOME_DAY, time(12)), shortest_first=False)
    is_local = isinstance(pattern, str) and any(patterns.matches(pattern, one) for one in naive)
    return None if is_local else UTC


def spelled(schema: Schema, *alike: datetime | time) -> str:
    """The first spelling of these equal moments that the schema's pattern takes."""
    shortest_first = isinstance(alike[0], time) and "format" not in schema
    every = [text for one in alike for text in _spellings(one, shortest_first=shortest_first)]
    pattern = schema.get("pattern")
    taken = (text for text in every if isinstance(pattern, str) and patterns.matches(pattern, text))
    return next(taken, every[0])


def _spellings(moment: datetime | time, *, shortest_first: bool) -> Iterator[str]:
    """Every way to write it that loses nothing."""
    clock, _, rest = moment.isoformat(timespec="microseconds").partition(".")
    fraction, offset = rest[:6].rstrip("0"), rest[6:]
    clocks = [] if fraction else [clock]
    clocks += [f"{clock}.{fraction:0<{digits}}" for digits in range(len(fraction) or 1, 10)]
    if not fraction and not moment.second:
        clocks.insert(0 if shortest_first else 1, clock.removesuffix(":00"))
    for zone in ("Z", offset) if offset == "+00:00" else (offset,):
        yield from (one + zone for one in clocks)


def example(schema: Schema) -> str:
    """A value that the schema takes, to show its form."""
    kind = kind_of(schema)
    if kind == "datetime":
        return spelled(schema, datetime.combine(_SOME_DAY, time(14, 30), zone_of(schema, None)))
    return spelled(schema, time(14, 30)) if kind == "time" else _SOME_DAY.isoformat()


def problem(schema: Schema, text: str) -> str:
    """Which of the `KEYWORDS` a well-formed value breaks, as a sentence. Empty if none."""
    kind = kind_of(schema)
    if (moment := _read(kind, text)) is None:
        return ""
    if kind != "date" and schema.get(HAS_ZONE) is (moment.tzinfo is None):
        return NO_ZONE if moment.tzinfo else "Must have a time zone, as in 14:30:00Z."
    for keyword, (holds, words) in BOUNDS.items():
        bound = _read(kind, schema.get(keyword))
        if bound and not holds(_comparable(moment), _comparable(bound)):
            return f"Must be {words} {schema[keyword]}."
    when, now = schema.get(WHEN), datetime.now(UTC)
    if kind == "date":
        now = datetime.combine(now, time(), UTC)
    elif kind == "time" or moment.tzinfo is None:
        return ""  # only the agent knows its own local time
    moment = _comparable(moment)
    is_wrong = (when == "future" and moment <= now) or (when == "past" and moment >= now)
    return f"Must be in the {when}." if is_wrong else ""


def _read(kind: Kind | None, text: Any) -> datetime | None:
    if kind is None or not isinstance(text, str):
        return None
    with suppress(ValueError):
        if kind == "time":
            return datetime.combine(_SOME_DAY, time.fromisoformat(text.upper()))
        return datetime.fromisoformat(text.upper())
    return None


def _comparable(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
