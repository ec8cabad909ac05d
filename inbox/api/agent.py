"""What agents call."""

from collections.abc import Callable
from functools import partial
from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Router

from askhuman import tracing, wire
from inbox.api.auth import AgentCall, AgentKey, IdempotencyKey, watch_key
from inbox.api.parameters import (
    OPTIONAL_WITHDRAWAL,
    IdPrefix,
    Limit,
    QueryText,
    Seconds,
    replies,
    withdrawal_reason,
)
from inbox.models import Request
from inbox.runtime.events import Change
from inbox.runtime.waiting import Pending, until_ended
from inbox.services.common import audit
from inbox.services.configuration import config
from inbox.services.intake import asking, batches, calls
from inbox.services.lifecycle import approvals, paging, presence, reading, settling
from inbox.web import JsonResponse

router = Router(auth=AgentKey(), tags=["Agents"], by_alias=True)

# The sweep covers only lost events of endings, and a first attempt is never far off.
_ATTEMPT_RECHECK_SECONDS = 1


def _trace(request: AgentCall) -> tracing.Trace | None:
    return tracing.read(request.headers) if "HTTP_TRACEPARENT" in request.META else None


def _told(asked: Request, status: int = 200, pending: Pending | None = None) -> HttpResponse:
    presence.note_read(asked)
    return JsonResponse(reading.to_wire(asked), status, pending)


@router.post("/requests", response=replies(wire.Request, 200, 201))
def create_request(
    request: AgentCall, question: wire.Question, key: IdempotencyKey = None
) -> HttpResponse:
    """Ask a person. A retry with the same Idempotency-Key gives 200 and the same request."""
    asked, is_new = asking.ask(request.auth, question, key, _trace(request))
    return _told(asked, 201 if is_new else 200)


@router.post("/calls", response=replies(wire.Request))
def present_call(
    request: AgentCall, question: wire.Question, key: IdempotencyKey = None
) -> HttpResponse:
    """Ask about a tool call, as a gateway does. The identical call gives the same request.

    If a rule allows the call, the request comes back redeemed.
    """
    return _told(calls.present(request.auth, question, key, _trace(request)))


@router.post("/requests/batch", response=replies(wire.RequestBatch, 200, 201))
def create_batch(request: AgentCall, batch: wire.QuestionBatch) -> HttpResponse:
    """Ask up to 500 questions: all of them in order or, on an error, none. 200 if none is new."""
    asked, is_any_new = batches.ask(request.auth, batch.items, _trace(request))
    for one in asked:
        presence.note_read(one)
    told = wire.RequestBatch(items=list(map(reading.to_wire, asked)))
    return JsonResponse(told, 201 if is_any_new else 200)


@router.get("/requests", response=replies(wire.RequestPage))
def list_requests(
    request: AgentCall,
    status: wire.Status | Literal[""] = "",
    conversation: QueryText = "",
    id_prefix: IdPrefix = "",
    limit: Limit = 50,
    cursor: str = "",
) -> HttpResponse:
    """This agent's requests, newest first."""
    own = reading.with_id_prefix(Request.objects.filter(agent=request.auth), id_prefix)
    if conversation:
        own = own.filter(conversation=conversation)
    return JsonResponse(paging.wire_page(own, status=status or None, limit=limit, cursor=cursor))


@router.get("/requests/{request_id}", response=replies(wire.Request))
def get_request(request: AgentCall, request_id: str) -> HttpResponse:
    return _told(reading.get_own(request.auth, request_id))


@router.get("/requests/{request_id}/wait", response=replies(wire.Request))
def wait_for_request(
    request: AgentCall,
    request_id: str,
    seconds: Seconds = 25,
    until: Literal["ended", "attempted"] = "ended",
) -> HttpResponse:
    """Gives the request as soon as it has ended, or as it stands after `seconds`."""
    asked = reading.get_own(request.auth, request_id)
    pending = None
    if until == "attempted":
        if not reading.was_attempted(asked):
            pending = Pending(Change("changed", str(asked.pk)), seconds, _ATTEMPT_RECHECK_SECONDS)
    elif asked.is_open:
        presence.note_waiting(asked.pk, seconds)
        conclude = partial(_told_outcome, asked.pk, watch_key(request, seconds))
        pending = until_ended(asked, seconds, partial(presence.note_gone, asked.pk), conclude)
    return _told(asked, pending=pending)


def _told_outcome(
    request_id: UUID, key_is_good: Callable[[], bool], outcome: bytes
) -> HttpResponse | None:
    """What reading again would give, when the answer came in through this process."""
    if not key_is_good():
        return None
    presence.note_received(request_id)
    return HttpResponse(outcome, "application/json")


@router.post(
    "/requests/{request_id}/cancel",
    response=replies(wire.Request),
    openapi_extra=OPTIONAL_WITHDRAWAL,
)
def cancel_request(request: AgentCall, request_id: str) -> HttpResponse:
    """Withdraw a request. Repeatable; 409 if it ended another way."""
    reason = withdrawal_reason(request)
    asked = reading.get_own(request.auth, request_id)
    actor = audit.agent_actor(request.auth)
    return _told(settling.cancel(asked, by="agent", actor=actor, reason=reason))


@router.post("/requests/{request_id}/redeem", response=replies(wire.Request))
def redeem_request(
    request: AgentCall, request_id: str, action: wire.Redemption, key: IdempotencyKey = None
) -> HttpResponse:
    """Spend an approval on exactly the action that was approved. It succeeds once."""
    return _told(approvals.redeem(reading.get_own(request.auth, request_id), action, key))


@router.get("/recipients", response=replies(wire.RecipientList))
def list_recipients(request: AgentCall) -> HttpResponse:
    """The aliases that this agent may give as `recipient`."""
    routes = asking.recipients(request.auth, config.current()).items()
    items = [wire.Recipient(name=name, description=route.description) for name, route in routes]
    return JsonResponse(wire.RecipientList(items=items))
