"""Carries out a model's tool call through a client."""

import uuid
from collections.abc import Coroutine
from copy import copy
from typing import Any, Unpack, overload
from weakref import WeakKeyDictionary

from askhuman import wire
from askhuman.client import AskHuman, SyncAskHuman
from askhuman.errors import AskHumanError
from askhuman.operations import calls
from askhuman.operations.coroutines import MustAwait
from askhuman.tools.definitions import ASK_SECONDS
from askhuman.tools.intents import Arguments, Ask, Cancel, intent_of
from askhuman.tools.results import error_result, result_for
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps
from askhuman.wire import JsonObject

_client_ids: WeakKeyDictionary[Session, str] = WeakKeyDictionary()


def call_key(run: str, place: object, name: str, arguments: JsonObject) -> str:
    """The idempotency key of a tool call. Its id is not enough: models reuse ones like call_0."""
    return calls.derived_key(run, place, name, arguments)


@overload
def handle_tool(
    client: AskHuman,
    name: str,
    arguments: Arguments,
    *,
    call_id: str | None = None,
    wait: bool = False,
    **fields: Unpack[calls.CommonFields],
) -> Coroutine[Any, Any, JsonObject]: ...


@overload
def handle_tool(
    client: SyncAskHuman,
    name: str,
    arguments: Arguments,
    *,
    call_id: str | None = None,
    wait: bool = False,
    **fields: Unpack[calls.CommonFields],
) -> JsonObject: ...


def handle_tool(
    client: AskHuman | SyncAskHuman,
    name: str,
    arguments: Arguments,
    *,
    call_id: str | None = None,
    wait: bool = False,
    **fields: Unpack[calls.CommonFields],
) -> JsonObject | Coroutine[Any, Any, JsonObject]:
    """Run one of the four tools, and give the result for the model. Await it on an async client.

    `fields` override the model's, and their `conversation` names the run: the same call in the
    same run asks only once. With `wait`, ask_human returns when the request has ended. Whatever
    fails gives a result with the status `error`.
    """
    steps = run_tool(client.session, name, arguments, call_id, wait, fields)
    if isinstance(client, SyncAskHuman):
        return client.session.run(steps)
    return MustAwait(client.session.run_async(steps), "handle_tool")


def run_tool(
    session: Session,
    name: str,
    arguments: Arguments,
    place: object,
    wait: bool,
    fields: calls.CommonFields,
) -> Steps[JsonObject]:
    """`place` tells this call from the run's others. Without one, the call is always new."""
    try:
        intent = intent_of(name, arguments)
        if isinstance(intent, Ask):
            request = yield from _ask(session, intent, place, wait, fields)
        elif isinstance(intent, Cancel):
            request = yield from _cancel(hurried(session), intent)
        elif intent.seconds:
            request = yield from calls.outcome(
                session, intent.request_id, wait_timeout=intent.seconds
            )
        else:
            request = yield from calls.get(hurried(session), intent.request_id)
    except AskHumanError as error:
        return error_result(error.detail)
    return result_for(request)


def hurried(session: Session, seconds: float = ASK_SECONDS) -> Session:
    """The same connections, for a call that cannot sit out an outage."""
    twin = copy(session)
    twin.retry_seconds = min(seconds, session.retry_seconds)
    return twin


def _ask(
    session: Session, intent: Ask, place: object, wait: bool, fields: calls.CommonFields
) -> Steps[wire.Request]:
    run = fields.get("conversation") or _client_ids.setdefault(session, str(uuid.uuid4()))
    key = None if place is None else call_key(run, place, "ask_human", intent.fields)
    question: JsonObject = {"idempotency_key": key, **intent.fields, **fields}
    text = question.pop("question")
    if question.get("kind") == "notification" and session.endpoint.mode == "embedded":
        del question["kind"]  # only `notify` shows it in the terminal
        return (yield from calls.notify(session, text, **question))
    request = yield from calls.create(session if wait else hurried(session), text, **question)
    return (yield from calls.outcome(session, request)) if wait else request


def _cancel(session: Session, intent: Cancel) -> Steps[wire.Request]:
    try:
        return (yield from calls.cancel(session, intent.request_id, reason=intent.reason))
    except AskHumanError as error:
        if error.code != "already_ended":
            raise
    return (yield from calls.get(session, intent.request_id))
