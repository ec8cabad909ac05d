"""What has happened to a request, in words, and how things stand with its agent."""

import hashlib
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, OuterRef, Subquery, Sum

from inbox.models import Assignment, Delivery, Event, EventType, Presence, Request, clock
from inbox.services.browsing import triage

_MOST_LINES = 200
_SOURCES = {
    "inbox": "in the inbox",
    "reply_link": "by reply link",
    "slack": "in Slack",
    "telegram": "in Telegram",
    "sms": "by SMS",
    "whatsapp": "in WhatsApp",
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
    route_name: str
    assignees: frozenset[int] | None


def lines(request: Request, *, with_provider_errors: bool) -> list[Line]:
    # A delivery's row says how it stands now, so its events would only repeat it.
    events = request.events.exclude(type__startswith="delivery.").order_by("-pk")
    sent = request.deliveries.filter(kind__in=_DELIVERY_NAMES).select_related("person")
    found = [line for event in events[:_MOST_LINES] if (line := _event_line(event, request))][::-1]
    for delivery in sent.order_by("-created_at")[:_MOST_LINES]:
        found.append(_delivery_line(delivery, with_provider_errors))
    return sorted(found, key=lambda line: line.at)


def _event_line(event: Event, request: Request) -> Line | None:
    at, actor, detail = event.at, event.actor.removeprefix("agent:"), event.detail
    source = _SOURCES.get(detail.get("source"), "")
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
            return Line(at, "chevron-up", "Escalated", f"to step {detail['step']}", asked)
        case EventType.REQUEST_HANDED_OVER:
            return Line(at, "user", actor, f"handed this to {detail['to']}", detail["note"])
        case EventType.REQUEST_EXPIRED:
            return Line(at, "clock", "Expired", "with no answer", tone="warning")
        case EventType.REQUEST_CANCELLED:
            words = "dismissed this" if detail["by"] == "person" else "withdrew this"
            return Line(at, "minus-circle", actor, words, detail["reason"])
    if event.type in _PLAIN_EVENTS:
        icon, words = _PLAIN_EVENTS[EventType(event.type)]
        return Line(at, icon, actor, words)
    return None


def _answer_line(event: Event, source: str) -> Line:
    icon, verb, tone = {
        True: ("check-circle", "approved", "success"),
        False: ("x-circle", "rejected", "error"),
        None: ("check-circle", "answered", "info"),
    }[event.detail.get("approved")]
    if "repeat_of" in event.detail:
        source = "the same action shortly before, so nobody was asked again"
    elif "edited_arguments" in event.detail:
        verb = "edited and approved"
    note = "" if event.detail["verified"] else "This name was not verified."
    return Line(event.at, icon, event.actor, f"{verb} {source}", note, tone)


def _delivery_line(delivery: Delivery, with_provider_errors: bool) -> Line:
    is_callback = delivery.kind == Delivery.Kind.CALLBACK
    where = "to the agent" if is_callback else f"on {delivery.channel}"
    if delivery.person:
        where = f"to {delivery.person.email} {where}"
    note = " ".join(_errors(delivery, with_provider_errors))
    if delivery.digest_id:
        words, tone = "was folded into a digest", ""
    elif delivery.status in ("pending", "sending"):
        retrying = (f"is being retried, after attempt {delivery.attempts}", "warning")
        words, tone = retrying if delivery.error else ("is on its way", "")
    else:
        words = {"delivered": "was delivered", "failed": "failed"}.get(
            delivery.status, "was not sent"
        )
        tone = "error" if delivery.error else ""
    at = delivery.finished_at or delivery.created_at
    icon = "alert" if tone else "send"
    return Line(at, icon, _DELIVERY_NAMES[delivery.kind], f"{where} {words}", note, tone)


def _errors(delivery: Delivery, with_provider_errors: bool) -> Iterator[str]:
    if delivery.error:
        yield delivery.error
    if delivery.error_detail and with_provider_errors:
        yield delivery.error_detail


def agent_state(request: Request) -> AgentState | None:
    if request.status == "notified" or (request.cancellation or {}).get("by") == "agent":
        return None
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
    progress = Count("*") + Sum("attempts") + Count("finished_at")
    found = Request.objects.filter(pk__in=ids).values_list(
        *("pk", "route_name", "assigned", "presence__waiting_until", "presence__received_at"),
        Subquery(events.annotate(count=Count("*")).values("count")),
        Subquery(deliveries.annotate(progress=progress).values("progress")),
    )
    assignees = triage.people_by_request(Assignment.objects.filter(request__in=ids))
    now, result = clock.now(), {}
    for pk, route_name, assigned, waiting_until, *rest in found:
        state = repr([waiting_until and waiting_until > now, *rest])
        value = hashlib.sha256(state.encode()).hexdigest()[:16]
        result[str(pk)] = Stamp(
            value, route_name, assignees.get(pk, frozenset()) if assigned else None
        )
    return result
