"""A request as plain text. An agent's words stand behind a bar, so they cannot pose as ours."""

import json
from datetime import UTC, datetime
from typing import Any

from askhuman.text import visible
from askhuman.wire import Request, decision_of

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def one_line(text: str, most: int | None = None) -> str:
    line = " ".join(visible(text).split())
    return line if most is None or len(line) <= most else f"{line[: most - 1]}\u2026"


def quoted(text: str) -> str:
    return "\n".join(f"\u2502 {line}".rstrip() for line in visible(text).splitlines())


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def duration(seconds: float) -> str:
    """In its two largest units, such as `3h 20m`."""
    parts: list[str] = []
    rest = max(0, round(seconds))
    for unit, size in _UNITS:
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append(f"{count}{unit}")
    return " ".join(parts[:2]) or "0s"


def time_left(request: Request) -> str:
    if request.expires_at is None:
        return "no deadline"
    return f"{duration((request.expires_at - datetime.now(UTC)).total_seconds())} left"


def described(request: Request) -> str:
    """Everything that the agent wrote. The question comes last, where the eye is."""
    facts = [request.kind.capitalize(), f"from {one_line(request.agent)}", request.id[:8]]
    if request.urgency == "high":
        facts.append("urgent")
    if request.status == "pending":
        facts.append(time_left(request))
    parts = [" \u00b7 ".join(facts)]
    if request.context.strip():
        parts += ["Context:", quoted(request.context)]
    if action := request.action:
        parts += ["Action:", quoted(f"{one_line(action.name)} {as_json(action.arguments)}")]
    if request.attachments:
        parts.append(f"Attached files, which only the inbox shows: {len(request.attachments)}")
    if len(parts) > 1:
        parts.append("Question:")
    return "\n".join([*parts, quoted(request.question)])


def outcome(request: Request) -> str:
    """How a request stands, with what the person wrote."""
    if request.revoked_at:
        return "The approval was taken back."
    if answer := request.response:
        approvers = () if answer.grant_id else answer.approvers
        who = one_line(", ".join(approvers) or answer.respondent)
        parts = [f"{decision_of(answer.approved).capitalize()} by {who}."]
        if answer.repeat_of:
            parts = [f"Rejected automatically: it repeats a request that {who} had just rejected."]
        if answer.selected_option and answer.approved is None:
            parts.append(quoted(answer.selected_option))
        if answer.answer and answer.answer != answer.selected_option:
            parts.append(quoted(answer.answer))
        if answer.data is not None or answer.edited:
            parts.append(quoted(as_json(answer.arguments if answer.edited else answer.data)))
        return "\n".join(parts)
    if ending := request.cancellation:
        verb = "Dismissed" if ending.by == "person" else "Cancelled"
        verb = "Sent back with a question" if ending.question else verb
        return "\n".join(filter(None, [f"{verb}.", quoted(ending.reason)]))
    return {
        "expired": "Expired without an answer.",
        "notified": "Sent.",
        "pending": f"Still open, as {request.id}.",
    }.get(request.status, f"Ended as {one_line(request.status)}.")
