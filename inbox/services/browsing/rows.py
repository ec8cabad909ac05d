"""What a list shows of each request. Only the beginnings of long texts are read."""

import json
import re
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Case, F, Q, TextField, When
from django.db.models.functions import Cast, Left
from django.db.models.lookups import Contains

from askhuman import text, wire
from inbox.models import Request
from inbox.models.sql import sizes
from inbox.services.browsing.folding import Listed

# Cancelled by a person. The column is JSON text, where a quote inside the reason is escaped.
DISMISSED = Q(Contains(Cast("cancellation", TextField()), '"by": "person"'))

_LENGTH = 200
_SMALL_REQUEST_BYTES = 20_000
# Fences, table rules, and the marks that start a line or stress a word.
_MARKUP = re.compile(r"^```.*|^[-|: ]+$|^[#>*-]+ |\*\*|[`|]", re.MULTILINE)
_KIND_ICONS = {
    "approval": "shield",
    "decision": "split",
    "verification": "eye",
    "exception": "alert",
    "notification": "bell",
}
_OUTCOMES = {
    "approved": ("check-circle", "success"),
    "rejected": ("x-circle", "error"),
    "answered": ("check-circle", "info"),
    "expired": ("clock", "warning"),
    "dismissed": ("minus-circle", ""),
    "sent back": ("question", "info"),
    "taken back": ("minus-circle", "warning"),
    "withdrawn": ("minus-circle", ""),
    "notified": ("bell", ""),
}


class Row(NamedTuple):
    id: str
    title: str
    preview: str
    agent: str
    kind: str
    urgency: str
    icon: str
    tone: str
    outcome: str  # empty while it is open
    expires_at: datetime | None
    at: datetime  # when it was asked or, once it has, when it ended
    action_name: str | None
    like: Listed | None = None  # where it stands for several


def folded(listed: Sequence[Listed]) -> list[Row]:
    by_id = {row.id: row for row in rows({one.request_id for one in listed})}
    return [_as_listed(by_id[one.request_id], one) for one in listed if one.request_id in by_id]


def _as_listed(row: Row, listed: Listed) -> Row:
    if listed.tab is None:
        return row
    title = f"{listed.size:,} requests to run {text.visible(row.action_name or '')}"
    return row._replace(id=listed.id, title=title, preview=row.title, icon="list", like=listed)


def rows(ids: Collection[Any]) -> list[Row]:
    """In the order of `ids`. Whoever calls has checked that they may be seen."""
    found = Request.objects.filter(pk__in=ids).values(
        *("pk", "kind", "urgency", "status", "created_at", "expires_at", "settled_at"),
        *("cancellation", "revoked_at"),
        "action_name",
        agent_name=F("agent__name"),
        approved=F("response__approved"),
        title=Left("question", _LENGTH),
        opening=Left("context", 2 * _LENGTH),
        answer=Left("response__answer", _LENGTH),
        call=Case(When(size__lt=_SMALL_REQUEST_BYTES, then="action")),
    )
    by_id = {str(one["pk"]): one for one in found}
    return [_row(pk, by_id[pk]) for pk in map(str, ids) if pk in by_id]


def _row(pk: str, found: Any) -> Row:
    outcome = _outcome(found)
    icon, tone = _OUTCOMES.get(outcome) or (_KIND_ICONS.get(found["kind"], "question"), "")
    return Row(
        id=pk,
        title=text.visible(found["title"]),
        preview=text.visible(_preview(found)[:_LENGTH]),
        agent=found["agent_name"],
        kind=found["kind"],
        urgency=found["urgency"],
        icon=icon,
        tone=tone,
        outcome="" if outcome in ("pending", "notified") else outcome,
        expires_at=found["expires_at"],
        at=found["settled_at"] or found["created_at"],
        action_name=found["action_name"],
    )


def _outcome(found: Any) -> str:
    if found["revoked_at"]:
        return "taken back"
    if found["status"] == "answered":
        return wire.decision_of(found["approved"])
    if found["status"] == "cancelled" and found["cancellation"].get("question"):
        return "sent back"
    if found["status"] == "cancelled":
        return "dismissed" if found["cancellation"]["by"] == "person" else "withdrawn"
    return str(found["status"])


def calls_in_short(ids: Collection[UUID]) -> dict[UUID, str]:
    calls = Request.objects.filter(pk__in=ids).values_list("pk", "action")
    return {pk: call_in_short(call) for pk, call in sizes.scan(calls, sizes.of("action"))}


def call_in_short(call: dict[str, Any]) -> str:
    arguments = text.mask_secrets(call["arguments"]).items()
    listed = (f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in arguments)
    return text.visible(f"{call['name']}({', '.join(listed)})"[:_LENGTH])


def _preview(found: Any) -> str:
    if call := found["call"]:
        return call_in_short(call)
    if found["answer"] and found["approved"] is None:
        return str(found["answer"])
    kind = "question" if found["kind"] == "ask" else found["kind"]
    return " ".join(_MARKUP.sub("", found["opening"]).split()) or kind.capitalize()
