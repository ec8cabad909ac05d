"""Reads the audit trail: filtered, a page at a time, or whole as a file."""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from io import StringIO
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from pydantic_core import to_json

from askhuman.text import MASK
from inbox.models import Event, EventType, Request
from inbox.models.sql import sizes
from inbox.services.common import audit
from inbox.services.common.errors import Invalid
from inbox.services.reports.masking import Masker

# What a filter may give in place of an event's type.
GROUPS = {
    "approved": Q(type=EventType.REQUEST_ANSWERED, request__response__approved=True),
    "rejected": Q(type=EventType.REQUEST_ANSWERED, request__response__approved=False),
    "settings": Q(request__isnull=True),
}
EXPORT_BATCH = 2000
_LINE_BYTES = sizes.of("detail", "request__question", "request__action", "request__metadata")
_CURSOR_TIME = "%Y%m%dT%H%M%S.%f"
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
# These say who acted and how. An agent must not be able to hide one by calling it a password.
_NEVER_MASKED = {
    *("added", "approvers", "as", "by", "channel", "channels", "kind", "moved_to", "removed"),
    *("repeat_of", "source", "to", "grant", "scope", "until"),
}
_ACTORS = """
    WITH RECURSIVE actors(name) AS (
        SELECT MIN(actor) FROM inbox_event
        UNION ALL
        SELECT (SELECT MIN(actor) FROM inbox_event WHERE actor > name)
        FROM actors WHERE name IS NOT NULL
    )
    SELECT name FROM actors WHERE name IS NOT NULL
"""


class Line(NamedTuple):
    """An event with what its request asked, secrets masked."""

    id: int
    at: datetime
    type: str
    actor: str
    request_id: UUID | None
    agent: str | None
    question: str | None
    action: dict[str, Any] | None
    detail: dict[str, Any]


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
    id: int | None = None

    def events(self) -> QuerySet[Event]:
        wanted = {
            "pk": self.id,
            "request": self.request,
            "at__gte": self.since and datetime.combine(self.since, time.min, UTC),
            "at__lte": self.until and datetime.combine(self.until, time.max, UTC),
        }
        events = Event.objects.filter(**{name: value for name, value in wanted.items() if value})
        if self.type:
            events = events.filter(GROUPS.get(self.type, Q(type=self.type)))
        return events.filter(_done_by(self.actor)) if self.actor else events


def _done_by(name: str) -> Q:
    """With the approvals that counted their vote, and without repeats of their rejections."""
    actors = _spellings_of(name)
    answers = Event.objects.filter(type=EventType.REQUEST_ANSWERED)
    repeats = Q(type=EventType.REQUEST_ANSWERED, request__response__repeat_of__isnull=False)
    if name.casefold() == audit.SYSTEM:
        return Q(actor__in=actors) | repeats
    votes = Event.objects.filter(type=EventType.REQUEST_VOTED, actor__in=actors)
    approvals = answers.filter(
        request__in=votes.values("request"),
        request__response__approvers__contains=json.dumps(name.lower(), ensure_ascii=False),
    )
    theirs = Q(actor__in=actors) & ~repeats
    # Alone, the first is read in order from its index.
    return theirs | Q(pk__in=approvals.values("pk")) if votes.exists() else theirs


def _spellings_of(name: str) -> list[str]:
    """The actors of this name in any letter case. Hops along the index, as `types` does."""
    with connection.cursor() as cursor:
        cursor.execute(_ACTORS)
        return [actor for (actor,) in cursor if actor.casefold() == name.casefold()]


def types() -> list[str]:
    """Hops along the index, since DISTINCT would read every event."""
    ordered = Event.objects.order_by("type").values_list("type", flat=True)
    found = [""]
    while following := ordered.filter(type__gt=found[-1]).first():
        found.append(following)
    return found[1:]


def of_request(request: Request) -> list[dict[str, Any]]:
    """Oldest first."""
    events = request.events.order_by("pk").values_list("at", "type", "actor", "detail")
    shown = []
    for at, event_type, actor, detail in events:
        masker = _masker(request.action, request.metadata, detail)
        actor, detail = _actor(actor, detail), _masked_detail(detail, masker)
        shown.append({"at": at, "type": event_type, "actor": actor, "detail": detail})
    return shown


def lines(events: QuerySet[Event], limit: int) -> tuple[list[Line], bool]:
    """The first of these ordered events that fit in a batch, and whether any were left out."""
    ids, has_more = sizes.first_batch(events, _LINE_BYTES, limit)
    # As text, so that one damaged request cannot make the whole trail unreadable.
    rows = (
        Event.objects.filter(pk__in=ids)
        .annotate(
            action_json=Cast("request__action", TextField()),
            metadata_json=Cast("request__metadata", TextField()),
        )
        .values_list(
            *("pk", "at", "type", "actor", "detail", "request_id", "request__agent__name"),
            *("request__question", "action_json", "metadata_json"),
            named=True,
        )
    )
    found = {row.pk: _line(row) for row in rows}
    return [found[pk] for pk in ids if pk in found], has_more


def _line(row: Any) -> Line:
    question = row.request__question
    try:
        action, metadata = (
            text and json.loads(text) for text in (row.action_json, row.metadata_json)
        )
    except ValueError:
        question, action, metadata = MASK, None, None  # which secrets it repeats is not known
    if row.request_id:
        masker = _masker(action, metadata, row.detail)
        detail = _masked_detail(row.detail, masker)
    else:
        # Its secrets were masked when it was written, and a route may be called `secrets`.
        masker = Masker()
        detail = masker.json(row.detail, by_name=False)
    return Line(
        id=row.pk,
        at=row.at,
        type=row.type,
        actor=_actor(row.actor, row.detail),
        request_id=row.request_id,
        agent=row.request__agent__name,
        question=question and masker.text(question),
        action=action and _masked_action(action, masker),
        detail=detail,
    )


def _actor(recorded: str, detail: dict[str, Any]) -> str:
    """Release 0.1.0 recorded an automatic repeat under whoever had rejected the first request."""
    return audit.SYSTEM if "repeat_of" in detail else recorded


def _masker(action: dict[str, Any] | None, metadata: Any, detail: dict[str, Any]) -> Masker:
    return Masker(action and action["arguments"], metadata, detail)


def _masked_action(action: dict[str, Any], masker: Masker) -> dict[str, Any]:
    return {**masker.json(action), "name": action["name"]}


def _masked_detail(detail: dict[str, Any], masker: Masker) -> dict[str, Any]:
    masked: dict[str, Any] = masker.json(detail)
    if "action" in detail:
        masked["action"] = _masked_action(detail["action"], masker)
    return masked | {name: detail[name] for name in detail.keys() & _NEVER_MASKED}


def page(wanted: Filter, *, limit: int, cursor: str = "") -> Page:
    """Newest first. A cursor is a place in that order, so new events never shift a page."""
    events = wanted.events()
    if cursor:
        moment, pk = _read_cursor(cursor)
        events = events.filter(Q(at__lt=moment) | Q(pk__lt=pk), at__lte=moment)
    found, has_more = lines(events.order_by("-at", "-pk"), limit)
    if not (found and has_more):
        return Page(found, None)
    last = found[-1]
    return Page(found, f"{last.at:{_CURSOR_TIME}}-{last.id}")


def _read_cursor(cursor: str) -> tuple[datetime, int]:
    moment, _, pk = cursor.partition("-")
    try:
        return datetime.strptime(moment, _CURSOR_TIME).replace(tzinfo=UTC), int(pk)
    except ValueError:
        raise Invalid("This link to older events is not valid.") from None


def _batches(wanted: Filter) -> Iterator[list[Line]]:
    """Oldest first. Each batch is its own query, so a slow download holds no transaction open."""
    ordered = wanted.events().order_by("at", "pk")
    batch, _ = lines(ordered, EXPORT_BATCH)
    while batch:
        yield batch
        last = batch[-1]
        later = ordered.filter(Q(at__gt=last.at) | Q(pk__gt=last.id), at__gte=last.at)
        batch, _ = lines(later, EXPORT_BATCH)


def as_csv(wanted: Filter) -> Iterator[str]:
    yield "\ufeff" + _csv_text([Line._fields])  # without the mark, Excel guesses the encoding
    for batch in _batches(wanted):
        yield _csv_text([_cells(line) for line in batch])


def _csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _cells(line: Line) -> tuple[object, ...]:
    return (
        *(line.id, line.at.isoformat(), line.type, _inert(line.actor), line.request_id),
        *(_inert(line.agent), _inert(line.question)),
        *(line.action and to_json(line.action).decode(), to_json(line.detail).decode()),
    )


def _inert(text: str | None) -> str | None:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    if text and (text[0] in "\t\r\n" or text.lstrip().startswith(_FORMULA_STARTS)):
        return "'" + text
    return text


def as_json_lines(wanted: Filter) -> Iterator[str]:
    for batch in _batches(wanted):
        text = b"".join(to_json(line._asdict()) + b"\n" for line in batch).decode()
        # Some readers end a line at these too.
        for separator in "\x85\u2028\u2029":
            text = text.replace(separator, f"\\u{ord(separator):04x}")
        yield text
