"""Teal Agents: has people decide a paused task, and resumes it over HTTP."""

from typing import Unpack

import httpx

from askhuman.client import Client
from askhuman.errors import AskHumanError
from askhuman.integrations import approving
from askhuman.operations import calls
from askhuman.operations.asker import approval_of
from askhuman.operations.calls import CommonFields
from askhuman.tools.intents import json_object
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps
from askhuman.wire import JsonObject, Request


def resume(
    client: Client, agent: httpx.Client, reply: JsonObject, **fields: Unpack[CommonFields]
) -> JsonObject:
    """See a reply through each of its pauses, and give the last one. It blocks meanwhile.

    `agent` has the agent's `/name/version` as its `base_url`, and the task owner's Authorization.
    A pause is approved once: given the same reply again, this raises `already_redeemed`.
    """
    approving.check_fields(fields)
    while pause := _pause_in(reply):
        is_approved = client.session.run(_decide(client.session, pause, fields))
        # Not the pause's own URLs, which lack the prefix. Never retried: by then the task may have
        # paused again under the same id, on calls that nobody has seen.
        response = agent.post(
            f"tealagents/v1alpha1/resume/{calls.segment(pause['request_id'])}",
            json={"action": "approve" if is_approved else "reject"},
        )
        reply = response.raise_for_status().json()
    return reply


def _pause_in(reply: JsonObject) -> JsonObject | None:
    """The first pause is wrapped in `content`, and later ones are not."""
    inner = reply.get("content", reply)
    return inner if isinstance(inner, dict) and inner.get("tool_calls") else None


def _decide(session: Session, pause: JsonObject, fields: CommonFields) -> Steps[bool]:
    """One decision covers all of a pause's calls, so each must be approved."""
    questions = []
    for position, call in enumerate(pause["tool_calls"]):
        name = f"{call['plugin_name']}-{call['function_name']}"
        arguments = json_object(call["arguments"] or {}, "The arguments")
        key = calls.derived_key(pause["task_id"], pause["request_id"], position, call)
        given = {"conversation": f"teal {pause['session_id']}", **fields, "idempotency_key": key}
        questions.append(approving.with_fields(approval_of(name, arguments), given))
    ended = yield from approving.ask_all(session, questions)
    if any(approving.approved_arguments(one) is None for one in ended):
        return False
    for request in ended:
        assert isinstance(request, Request)
        assert request.action
        try:
            yield from calls.redeem(session, request, request.action.name, request.action.arguments)
        except AskHumanError as error:
            if error.status_code != 409 or error.code == "already_redeemed":
                raise
            return False
    return True
