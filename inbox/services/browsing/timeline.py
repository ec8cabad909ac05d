"""What has happened to a request, in words, and how things stand with its agent."""

import hashlib
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, OuterRef, Subquery, Sum
from django.utils.text import get_text_list

from adapters import registry
from askhuman import wire
from inbox.models import Assignment, Delivery, Event, EventType, Presence, Request, clock
from inbox.services.common import audit
from inbox.services.delivery import pushing
from inbox.services.lifecycle import access, silence

_MOST_LINES = 200
_SOURCES = {
    "inbox": "in the inbox",
    "reply_link": "by reply link",
    "admin": "with an admin token",
    "terminal": "in a terminal",
    "policy": "as a rule",
}
_DELIVERY_NAMES = {
    Delivery.Kind.NOTICE.value: "Notice",
    Delivery.Kind.REMINDER.value: "Reminder",
    Delivery.Kind.PERSONAL_LINK.value: "Personal link",
    Delivery.Kind.CALLBACK.value: "Callback",
}
_DECISION_LOOKS = {
    "approved": ("check-circle", "success"),
    "rejected": ("x-circle", "error"),
    "answered": ("check-circle", "info"),
}
_PLAIN_EVENTS = {
    EventType.REQUEST_CREATED: ("bot", "asked"),
    EventType.REQUEST_REDEEMED: ("key", "used the approval"),
    EventType.CALLBACK_RESENT: ("refresh", "sent the callback again"),
}


class Line(NamedTuple):
    at: datetime
    icon: str
    subject: str
    words: str
    note: str = ""
    tone: str = ""


class AgentState(NamedTuple):
    words: str
    tone: str = ""


class Stamp(NamedTuple):
    """`value` changes whenever the request's timeline would. The rest says who may be told."""

    value: str
    audience: access.Audience


def lines(request: Request, *, with_provider_errors: bool) -> list[Line]:
    # A delivery's row says how it stands now, so its events would only repeat it.
    events = request.events.exclude(type__startswith="delivery.").order_by("-pk")
    sent = request.deliveries.filter(kind__in=_DELIVERY_NAMES).select_related("person")
    found = [line for event in events[:_MOST_LINES] if (line := _event_line(event, request))][::-1]
    deliveries = list(sent.order_by("-created_at")[:_MOST_LINES])
    digests = Delivery.objects.in_bulk({one.digest_id for one in deliveries if one.digest_id})
    for delivery in deliveries:
        digest = digests.get(delivery.digest_id)
        found.append(_delivery_line(delivery, digest, with_provider_errors))
    return sorted(found, key=lambda line: line.at)


def _event_line(event: Event, request: Request) -> Line | None:
    at, actor, detail = event.at, event.actor.removeprefix("agent:"), event.detail
    source = detail.get("source", "")
    source = source and (_SOURCES.get(source) or registry.source_in_words(source))
    match event.type:
        case EventType.REQUEST_CREATED if request.kind == "notification":
            return Line(at, "bot", actor, "sent this")
        case EventType.REQUEST_ANSWERED:
            return _answer_line(event, source)
        case EventType.REQUEST_VOTED:
            words = f"approved {source}, {detail['votes']} of {detail['quorum']}"
            note = "" if detail["answer"] == "Approve" else detail["answer"]
            return Line(at, "check", actor, words, note, "success")
        case EventType.REQUEST_ESCALATED:
            asked = ", ".join([*detail["people"], *detail["channels"]])
            words = f"to step {detail['step']}"
            if because := detail.get("because"):
                words += f", since {get_text_list(because, 'and')}"
            return Line(at, "chevron-up", "Escalated", words, asked)
        case EventType.REQUEST_REROUTED:
            tone = "error" if detail.get("stranded") else ""
            note = " ".join(_rerouting(detail))
            if actor == audit.SYSTEM:  # a shift began, or someone came back
                return Line(at, "clock", "Rerouted", "automatically", note, tone)
            return Line(at, "settings", actor, "changed the settings", note, tone)
        case EventType.REQUEST_HANDED_OVER if detail.get("added"):
            return Line(at, "user", actor, f"added {detail['to']} as an approver", detail["note"])
        case EventType.REQUEST_HANDED_OVER:
            return Line(at, "user", actor, f"handed this to {detail['to']}", detail["note"])
        case EventType.REQUEST_EXPIRED:
            return Line(at, "clock", "Expired", "with no answer", tone="warning")
        case EventType.REQUEST_COMMENTED:
            return Line(at, "chat", actor, "commented", detail["text"], "info")
        case EventType.REQUEST_REVOKED:
            words = "took the approval back"
            return Line(at, "minus-circle", actor, words, detail["reason"], "warning")
        case EventType.GRANT_STARTED:
            what = "this exact call" if detail["scope"] == "call" else "this tool"
            return Line(at, "shield", actor, f"gave a standing approval for {what}")
        case EventType.GRANT_REVOKED:
            return Line(at, "shield", actor, "ended the standing approval", detail["because"])
        case EventType.REQUEST_CANCELLED if detail.get("question"):
            return Line(at, "question", actor, "sent this back", detail["reason"], "info")
        case EventType.REQUEST_CANCELLED:
            words = "dismissed this" if detail["by"] == "person" else "withdrew this"
            return Line(at, "minus-circle", actor, words, detail["reason"])
    if event.type in _PLAIN_EVENTS:
        icon, words = _PLAIN_EVENTS[EventType(event.type)]
        return Line(at, icon, actor, words)
    return None


def _rerouting(detail: dict[str, Any]) -> Iterator[str]:
    if "moved_to" in detail:
        yield f"It now follows the route {detail['moved_to']}."
    if "added" in detail:
        yield f"Now asked: {', '.join(detail['added'])}."
    if "removed" in detail:
        yield f"No longer asked: {', '.join(detail['removed'])}."
    if "channels" in detail:
        yield f"Notices go on {', '.join(detail['channels'])}."
    if "quorum" in detail:
        yield f"It now needs {detail['quorum']} approvals."
    if "made_private" in detail:
        yield "It is now private."
    if "stranded" in detail:
        yield "Too few of those who are asked can answer."


def _answer_line(event: Event, source: str) -> Line:
    detail = event.detail
    decision = wire.decision_of(detail.get("approved"))
    icon, tone = _DECISION_LOOKS[decision]
    if "grant" in detail:
        return Line(event.at, icon, "Approved", f"automatically, by {event.actor}", tone=tone)
    if "repeat_of" in detail:
        note = "The same action had just been rejected, so nobody was asked again."
        return Line(event.at, icon, "Rejected", "automatically, as a repeat", note, tone)
    verb = "edited and approved" if "edited_arguments" in detail else decision
    note = "" if detail["verified"] else "This name was not verified."
    if "as" in detail:
        note = f"As {detail['as']}. {note}".strip()
    return Line(event.at, icon, event.actor, f"{verb} {source}", note, tone)


def _delivery_line(delivery: Delivery, digest: Delivery | None, with_provider_errors: bool) -> Line:
    is_callback = delivery.kind == Delivery.Kind.CALLBACK
    where = "to the agent" if is_callback else f"on {delivery.channel}"
    if delivery.person:
        where = f"to {delivery.person.email} {where}"
    note = " ".join(_errors(delivery, with_provider_errors))
    if silence.was_sent_anyway(delivery) and not note:
        note = "It goes in spite of their choices, since too few others could be told."
    words, tone = _delivery_state(delivery, digest)
    at = delivery.finished_at or delivery.created_at
    icon = "alert" if tone else "send"
    is_retry = pushing.is_second_try(delivery)
    name = "Retry for one device" if is_retry else _DELIVERY_NAMES[delivery.kind]
    return Line(at, icon, name, f"{where} {words}", note, tone)


def _delivery_state(delivery: Delivery, digest: Delivery | None) -> tuple[str, str]:
    """Its words and its tone."""
    tone = "error" if delivery.error else ""
    if delivery.superseded and delivery.status == "skipped" and not delivery.digest_id:
        return "was not sent, since the route changed", ""
    if delivery.error == silence.HELD and delivery.due_at:
        return "is waiting", ""
    if delivery.error in silence.REASONS:
        return "was not sent", ""
    if digest and digest.status in ("pending", "sending"):
        return "is waiting for a digest", tone
    # A digest's row is deleted some weeks after it has ended.
    if delivery.digest_id and not delivery.error and (not digest or digest.status == "delivered"):
        return "was counted in a digest", ""
    if delivery.status in ("pending", "sending") and delivery.error:
        return f"is being retried, after attempt {delivery.attempts}", "warning"
    if delivery.status in ("pending", "sending"):
        return "is on its way", ""
    ended = {"delivered": "was delivered", "failed": "failed"}
    return ended.get(delivery.status, "was not sent"), tone


def _errors(delivery: Delivery, with_provider_errors: bool) -> Iterator[str]:
    if delivery.error:
        yield delivery.error
    if delivery.error_detail and with_provider_errors:
        yield delivery.error_detail


def agent_state(request: Request) -> AgentState | None:
    if request.status == "notified" or (request.cancellation or {}).get("by") == "agent":
        return None
    if request.agent.paused_at:
        return AgentState("Agent is paused", "warning")
    presence = Presence.objects.filter(pk=request.pk).first() or Presence()
    if not request.is_open:
        what = "answer" if request.status == "answered" else "outcome"
        if presence.received_at:
            return AgentState(f"Agent has received the {what}", "success")
        return AgentState(f"Agent has not received the {what}", "warning")
    if presence.waiting_until and presence.waiting_until > clock.now():
        return AgentState("Agent is waiting", "success")
    if request.callback_url:
        return AgentState("Agent will be called back")
    return AgentState(
        "Agent has stopped waiting" if presence.waiting_until else "Agent is not waiting right now"
    )


def stamps(ids: Collection[UUID]) -> dict[str, Stamp]:
    events = Event.objects.filter(request=OuterRef("pk")).values("request")
    deliveries = Delivery.objects.filter(request=OuterRef("pk")).values("request")
    folded = Delivery.objects.filter(request=OuterRef(OuterRef("pk"))).values("digest_id")
    digests = Delivery.objects.filter(pk__in=folded).values("kind")
    progress = Count("*") + Sum("attempts") + Count("finished_at")
    found = Request.objects.filter(pk__in=ids).values_list(
        *("pk", "route_name", "assigned", "presence__waiting_until", "presence__received_at"),
        Subquery(events.annotate(count=Count("*")).values("count")),
        Subquery(deliveries.annotate(progress=progress).values("progress")),
        Subquery(digests.annotate(progress=progress).values("progress")),
    )
    audiences = access.Audiences(Assignment.objects.filter(request__in=ids))
    now, result = clock.now(), {}
    for pk, route_name, assigned, waiting_until, *rest in found:
        state = repr([waiting_until and waiting_until > now, *rest])
        value = hashlib.sha256(state.encode()).hexdigest()[:16]
        result[str(pk)] = Stamp(value, audiences.of(pk, route_name, assigned))
    return result
