"""Decides a coding agent's tool call, for `askhuman hook`. That command's own, so not in /docs."""

from contextlib import nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from django.db import transaction
from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.hooks.hosts import HOSTS
from inbox.api.auth import AgentCall, AgentKey, IdempotencyKey
from inbox.api.parameters import Seconds
from inbox.models import Agent, Request
from inbox.runtime.waiting import until_ended
from inbox.services.common import audit
from inbox.services.common.errors import Conflict, Invalid, NotFound, validated
from inbox.services.intake import asking
from inbox.services.lifecycle import approvals, presence, reading, settling
from inbox.services.schemas import json_input
from inbox.web import JsonResponse

if TYPE_CHECKING:
    from askhuman.integrations.coding_agents import ToolCall

router = Router(auth=AgentKey())


class Decision(wire.Output):
    output: dict[str, Any] | None = None  # for the hook to print; null until there is a decision


@router.post("/hooks/{host}", include_in_schema=False)
def decide_hook(
    request: AgentCall,
    host: str,
    timeout: Annotated[float, Field(gt=0)],
    seconds: Seconds = 0,
    recipient: str | None = None,
    requested_by: str | None = None,
    withdraw: bool = False,
    key: IdempotencyKey = None,
) -> HttpResponse:
    """The body is the hook's input. Repeat the call, with its key, until it gives an output."""
    if key is None:
        raise Invalid("Idempotency-Key is required.")
    agent, call = request.auth, _tool_call(host, request.body)
    fields = {"recipient": recipient, "requested_by": requested_by, "timeout_seconds": timeout}
    asked = _ask(agent, call, fields, key)
    still_open = [one for one in asked if one.is_open]
    if withdraw:
        for one in still_open:
            with suppress(settling.Ended):
                reason = "The agent stopped waiting."
                settling.cancel(one, by="agent", actor=audit.agent_actor(agent), reason=reason)
        return JsonResponse(Decision())
    if still_open:
        for one in still_open:
            presence.note_waiting(one.pk, seconds)
        on_leave = partial(presence.note_gone, still_open[0].pk)
        return JsonResponse(Decision(), pending=until_ended(still_open[0], seconds, on_leave))
    return JsonResponse(Decision(output=_output(call, asked, key)))


def _tool_call(host: str, body: bytes) -> "ToolCall":
    from askhuman.integrations.coding_agents import ToolCall  # loads the whole client

    if host not in HOSTS:
        raise NotFound(f"There is no hook for {host}.")
    try:
        return ToolCall(HOSTS[host], json_input.parse(body))
    except AskHumanError as error:
        raise Invalid(error.detail) from None


def _ask(agent: Agent, call: "ToolCall", fields: dict[str, Any], key: str) -> list[Request]:
    fields = {**fields, "conversation": call.conversation}
    questions = [validated(wire.Question, {**one, **fields}) for one in call.questions()]
    # All or none, so that nobody answers a part in vain.
    with transaction.atomic() if len(questions) > 1 else nullcontext():
        return [
            asking.ask(agent, question, f"hook:{index}:{key[:100]}")[0]
            for index, question in enumerate(questions)
        ]


def _output(call: "ToolCall", ended: list[Request], key: str) -> dict[str, Any]:
    for one in ended:
        presence.note_read(one)
    output, redemption = call.conclude([reading.to_wire(one) for one in ended])
    if redemption:
        try:
            approvals.redeem(ended[0], redemption, key)
        except Conflict as refusal:
            return call.not_run(refusal.detail)
    return output
