"""Reads the audit trail: filtered, a page at a time, or whole as a file."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from io import StringIO
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from pydantic_core import to_json

from askhuman.text import is_secret_name, mask_secrets
from inbox.models import Event
from inbox.services.common.errors import Invalid

SETTINGS = "settings"  # in place of a type: every event that is not about a request
EXPORT_BATCH = 2000
_CURSOR_TIME = "%Y%m%dT%H%M%S.%f"
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


class Line(NamedTuple):
    """An event with what its request asked. `action` and `detail` are JSON, secrets masked."""

    id: int
    at: datetime
    type: str
    actor: str
    request_id: UUID | None
    agent: str | None
    question: str | None
    action: str | None
    detail: str


class Page(NamedTuple):
    lines: list[Line]
    next_cursor: str | None


@dataclass(frozen=True)
class Filter:
    type: str = ""
    actor: str = ""
    request: UUID | None = None
    since: date | None = None
    until: date | None = None

    def events(self) -> QuerySet[Event]:
        wanted = {
            "type": "" if self.type == SETTINGS else self.type,
            "request__isnull": self.type == SETTINGS,
            "actor": self.actor,
            "request": self.request,
            "at__gte": self.since and datetime.combine(self.since, time.min, UTC),
            "at__lte": self.until and datetime.combine(self.until, time.max, UTC),
        }
        return Event.objects.filter(**{lookup: value for lookup, value in wanted.items() if value})


def types() -> list[str]:
    """Hops along the index, since DISTINCT would read every event."""
    ordered = Event.objects.order_by("type").values_list("type", flat=True)
    found = [""]
    while following := ordered.filter(type__gt=found[-1]).first():
        found.append(following)
    return found[1:]


def _lines(events: QuerySet[Event], limit: int) -> list[Line]:
    # JSON stays text: parsing it only to write it again would be most of an export's work.
    rows = events.values_list(
        *("pk", "at", "type", "actor", "request_id", "request__agent__name", "request__question"),
        Cast("request__action", TextField()),
        Cast("detail", TextField()),
    )
    return [
        # What is not about a request holds no secret, though it may name one.
        Line._make((*plain, action and _masked(action), _masked(detail) if plain[4] else detail))
        for *plain, action, detail in rows[:limit]
    ]


def _masked(text: str) -> str:
    if not is_secret_name(text):
        return text
    return json.dumps(mask_secrets(json.loads(text)), ensure_ascii=False)


def page(wanted: Filter, *, limit: int, cursor: str = "") -> Page:
    """Newest first. A cursor is a place in that order, so new events never shift a page."""
    events = wanted.events()
    if cursor:
        moment, pk = _read_cursor(cursor)
        events = events.filter(Q(at__lt=moment) | Q(pk__lt=pk), at__lte=moment)
    lines = _lines(events.order_by("-at", "-pk"), limit + 1)
    if len(lines) <= limit:
        return Page(lines, None)
    last = lines[limit - 1]
    return Page(lines[:limit], f"{last.at:{_CURSOR_TIME}}-{last.id}")


def _read_cursor(cursor: str) -> tuple[datetime, int]:
    moment, _, pk = cursor.partition("-")
    try:
        return datetime.strptime(moment, _CURSOR_TIME).replace(tzinfo=UTC), int(pk)
    except ValueError:
        raise Invalid("This link to older events is not valid.") from None


def _batches(wanted: Filter) -> Iterator[list[Line]]:
    """Oldest first. Each batch is its own query, so a slow download holds no transaction open."""
    ordered = wanted.events().order_by("at", "pk")
    batch = _lines(ordered, EXPORT_BATCH)
    while batch:
        yield batch
        last = batch[-1]
        later = ordered.filter(Q(at__gt=last.at) | Q(pk__gt=last.id), at__gte=last.at)
        batch = _lines(later, EXPORT_BATCH)


def as_csv(wanted: Filter) -> Iterator[str]:
    yield "\ufeff" + _csv_text([Line._fields])  # without the mark, Excel guesses the encoding
    for batch in _batches(wanted):
        yield _csv_text([_cells(line) for line in batch])


def _csv_text(rows: list[Any]) -> str:
    text = StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _cells(line: Line) -> tuple[object, ...]:
    return (
        *(line.id, line.at.isoformat(), line.type, _inert(line.actor), line.request_id),
        *(_inert(line.agent), _inert(line.question), line.action, line.detail),
    )


def _inert(text: str | None) -> str | None:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    if text and (text[0] in "\t\r\n" or text.lstrip().startswith(_FORMULA_STARTS)):
        return "'" + text
    return text


def as_json_lines(wanted: Filter) -> Iterator[str]:
    for batch in _batches(wanted):
        # Some readers end a line at these too.
        text = "".join(map(_json_line, batch))
        for separator in "\x85\u2028\u2029":
            text = text.replace(separator, f"\\u{ord(separator):04x}")
        yield text


def _json_line(line: Line) -> str:
    plain = to_json(dict(zip(Line._fields[:-2], line, strict=False))).decode()
    return f'{plain[:-1]},"action":{line.action or "null"},"detail":{line.detail}}}\n'
