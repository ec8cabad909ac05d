"""The one place where a request leaves `pending`."""

from typing import Any, Literal
from uuid import UUID

from django.db import transaction

from askhuman import wire
from inbox.models import EventType, Request, clock
from inbox.models.fields import JSONText
from inbox.models.request import RequestQuerySet
from inbox.models.sql import prepared
from inbox.runtime import events, threads
from inbox.services.common import audit
from inbox.services.common.errors import Conflict, NotFound
from inbox.services.lifecycle import faults, outbox

_SETTLING_FIELDS = (
    *("agent", "conversation", "status", "expires_at"),
    *("route", "assigned", "step", "callback_url"),
)
_AUTHORITY_FIELDS = ("route_name", "route", "assigned")
_whole = prepared.Lookup(
    Request.objects.whole, related=("agent", "response"), annotations={"outbox": JSONText()}
)


class Ended(Conflict):
    """The request has ended another way. The message says how, and who ended it."""

    def __init__(self, request: Request) -> None:
        self.request = request
        if request.status == "answered" and request.response.repeat_of:
            detail = "This request was rejected automatically, as a repeat of a rejected one."
        elif request.status == "answered":
            response = request.response
            is_by_rule = response.source == "policy" and not response.grant_id
            by = f"the rule {response.respondent}" if is_by_rule else None
            decision = wire.decision_of(response.approved)
            detail = f"This request was already {decision} by {by or response.respondent}."
        elif request.cancellation and request.cancellation.get("question"):
            detail = "This request was sent back to the agent with a question."
        elif request.cancellation and request.cancellation["by"] == "person":
            detail = "This request was dismissed, without an answer."
        else:
            detail = {
                "cancelled": "This request was withdrawn.",
                "notified": "This is a notification, which takes no answer.",
            }.get(request.status, "This request has expired.")
        super().__init__(detail, code="already_ended")


def settle(request: Request, status: wire.Status, **fields: Any) -> bool:
    """End a request, unless something else has. Call it in a transaction.

    The conditional update picks one winner across all processes. Past the deadline, only
    expiry can win, whether or not a timer has run. An answer also loses to a change of
    the route under which it was checked.
    """
    now = clock.now()
    if request.is_overdue(now) != (status == "expired"):
        return False
    fields.update(status=status, settled_at=now, next_step_at=None, next_reminder_at=None)
    # Not by `settled_at`, or PostgreSQL may walk an index of all open requests to find this one.
    expected: dict[str, Any] = {"status": "pending"}
    if status == "answered":
        expected |= {name: getattr(request, name) for name in _AUTHORITY_FIELDS}
    if not prepared.update_if(request, expected, **fields):
        return False
    for name, value in fields.items():
        setattr(request, name, value)
    outbox.close(request)
    events.announce("ended", request.pk)
    events.announce_turn(request.agent_id, request.conversation)
    return True


def lock_open(request: Request) -> Request:
    """The request as it is now, held until the transaction ends. Raises Ended if it is over."""
    locked = Request.objects.select_for_update(no_key=True).get(pk=request.pk)
    if not locked.is_open or locked.is_overdue(clock.now()):
        raise Ended(locked)
    return locked


def current(request_id: UUID) -> Request:
    """The whole request, as it stands at this moment."""
    request = _whole(request_id)
    if request is None:
        raise NotFound("No request has this id.")
    return expired_if_due(request)


def expired_if_due(request: Request) -> Request:
    """Lets a reader see the deadline pass without waiting for a worker."""
    if not request.is_open or not request.is_overdue(clock.now()):
        return request
    threads.about_to_write()
    _expire(request)
    return current(request.pk)


@transaction.atomic
def _expire(request: Request) -> None:
    if settle(request, "expired"):
        audit.record(EventType.REQUEST_EXPIRED, audit.SYSTEM, request)


def expire_due(among: RequestQuerySet) -> None:
    due = among.open().filter(expires_at__lte=clock.now()).order_by("expires_at")
    faults.for_each(due, lambda pk: _expire(Request.objects.only(*_SETTLING_FIELDS).get(pk=pk)))


@transaction.atomic
def try_cancel(
    request: Request,
    *,
    by: Literal["agent", "person", "system"],
    actor: str,
    reason: str = "",
    **detail: Any,
) -> bool:
    """Whether this call withdrew it. It reads none of the request's text."""
    if not settle(request, "cancelled", cancellation={"by": by, "reason": reason}):
        return False
    audit.record(EventType.REQUEST_CANCELLED, actor, request, by=by, reason=reason, **detail)
    return True


def cancel(
    request: Request,
    *,
    by: Literal["agent", "person", "system"],
    actor: str,
    reason: str = "",
    **detail: Any,
) -> Request:
    """Withdraw a request. Repeatable; raises Ended if it ended another way."""
    try_cancel(request, by=by, actor=actor, reason=reason, **detail)
    request = current(request.pk)
    if request.status != "cancelled":
        raise Ended(request)
    return request
