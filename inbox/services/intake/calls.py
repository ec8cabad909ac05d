"""Tool calls that come through a gateway, where the identical call rejoins its request.

A request that is still owed to a call holds a key made from that call, in place of its
idempotency key. The table's unique index then allows one such request for each agent and call.
"""

import uuid
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction

from askhuman import wire
from askhuman.tracing import Trace
from inbox.models import Agent, CallNote, Presence, Request, clock
from inbox.models.sql import prepared
from inbox.services.common import audit
from inbox.services.common.errors import Conflict, Invalid
from inbox.services.configuration import config
from inbox.services.intake import asking
from inbox.services.lifecycle import approvals, reading, settling

_REFUSAL_STANDS = timedelta(minutes=10)
_NOTE_SECONDS = 3600
_HOLDER = "SELECT {columns} FROM inbox_request WHERE agent_id = %s AND idempotency_key = %s"


def present(
    agent: Agent, question: wire.Question, key: str | None = None, trace: Trace | None = None
) -> Request:
    """The request for this call. Only if a rule allows the call is it redeemed already."""
    if question.action is None:
        raise Invalid("action is required.")
    question, key = _with_usable_schema(question, question.action), key or str(uuid.uuid4())
    try:
        return _present(agent, question, key, trace)
    except IntegrityError:  # the identical call came at the same moment
        return _present(agent, question, key, trace)


def _with_usable_schema(question: wire.Question, action: wire.ActionInput) -> wire.Question:
    """The schema is the upstream's. If edits cannot be checked against it, none are offered."""
    try:
        if action.json_schema is not None:
            asking.check_action_schema(action.json_schema)
    except Invalid:
        plain = action.model_copy(update={"json_schema": None, "editable": False})
        return question.model_copy(update={"action": plain})
    return question


@transaction.atomic
def _present(agent: Agent, question: wire.Question, key: str, trace: Trace | None) -> Request:
    # Keyed, so that an agent cannot put a request of its own wording under it.
    call_key = "call:" + config.version_of(wire.canonical(question.model_dump()))
    holder = prepared.returned_row(Request, _HOLDER, [agent.pk, call_key])
    earlier = settling.current(holder[0].pk) if holder else None
    if earlier and _can_be_spent(earlier):
        return earlier
    if earlier and _stands(earlier):
        with transaction.atomic():
            # A rule or a standing approval may have come since, and would decide it now.
            request, is_new = asking.ask(agent, question, key, trace)
            if request.is_open:
                transaction.set_rollback(True)
                return earlier
    else:
        request, is_new = asking.ask(agent, question, key, trace)
    if earlier:
        _release(earlier)
    if request.is_open:
        Request.objects.filter(pk=request.pk).update(idempotency_key=call_key)
    elif _is_allowed_by_rule(request):
        redeem = approvals.redeem_new if is_new else approvals.redeem
        redeem(request, _redemption(request), key)
    return request


def _redemption(request: Request) -> wire.Redemption:
    assert request.action
    arguments = reading.approved_arguments(request) or {}
    return wire.Redemption(name=request.action["name"], arguments=arguments)


def _is_allowed_by_rule(request: Request) -> bool:
    if request.status != "answered" or not request.response.approved:
        return False
    return request.response.source == "policy" and request.response.grant_id is None


def _can_be_spent(request: Request) -> bool:
    if request.redeemed_at or request.revoked_at or reading.approved_arguments(request) is None:
        return False
    try:
        approvals.check_still_good(request, _redemption(request))
    except Conflict:
        return False
    return True


def _stands(request: Request) -> bool:
    """Whether it is open, or was turned down by a person and that is fresh or still untold."""
    if request.settled_at is None:
        return True
    if request.revoked_at:
        return clock.now() - request.revoked_at < _REFUSAL_STANDS
    is_rejected = request.status == "answered" and not request.response.approved
    is_dismissed = (request.cancellation or {}).get("by") == "person"
    if not (is_rejected or is_dismissed):
        return False
    told = Presence.objects.filter(pk=request.pk, received_at__isnull=False)
    if (request.cancellation or {}).get("question"):  # they expect to be asked again
        return not told.exists()
    return clock.now() - request.settled_at < _REFUSAL_STANDS or not told.exists()


def _release(request: Request) -> None:
    Request.objects.filter(pk=request.pk).update(idempotency_key=None)
    if request.is_open:
        with suppress(settling.Ended):
            reason = "The same call was made again, and needed no answer."
            actor = audit.agent_actor(request.agent)
            settling.cancel(request, by="agent", actor=actor, reason=reason)


def keep_note(agent: Agent, key: str, note: dict[str, Any]) -> None:
    """Leave word for whichever web process next sees this call."""
    CallNote.objects.create(agent=agent, key=key, note=note)


def drop_old_notes() -> None:
    CallNote.objects.filter(created_at__lt=clock.after(-_NOTE_SECONDS)).delete()


def take_note(agent: Agent, key: str) -> dict[str, Any] | None:
    """Only one caller gets it."""
    fresh = CallNote.objects.filter(created_at__gte=clock.after(-_NOTE_SECONDS))
    row = fresh.filter(agent=agent, key=key).first()
    if row is None or not CallNote.objects.filter(pk=row.pk).delete()[0]:
        return None
    note: dict[str, Any] = row.note
    return note


def was_noted(agent: Agent, keys: list[str], seconds: float) -> bool:
    """Whether a note was left under one of these keys in the last so many seconds."""
    recent = CallNote.objects.filter(created_at__gte=clock.after(-seconds))
    return recent.filter(agent=agent, key__in=keys).exists()
