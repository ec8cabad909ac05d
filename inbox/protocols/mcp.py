"""MCP over Streamable HTTP. Nothing is kept between calls, so any web process serves any call."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Message, Receive, Scope, Send

from askhuman import tracing, wire
from askhuman.errors import AskHumanError
from askhuman.tools.intents import Ask, Cancel, Read, intent_of
from askhuman.tools.mcp import Context, new_server
from askhuman.tools.results import error_result, result_for
from inbox.models import Request
from inbox.protocols import endpoint
from inbox.protocols.oauth.caller import mcp_agent
from inbox.runtime import callers, capacity, threads, waiting
from inbox.services.common import audit
from inbox.services.common.errors import (
    DATABASE_FAILURES,
    DatabaseAway,
    NotFound,
    Refusal,
    validated,
)
from inbox.services.configuration import config
from inbox.services.intake import asking
from inbox.services.lifecycle import presence, reading, settling

_Step = tuple[wire.JsonObject, waiting.Pending | None]
_WAIT = "askhuman.wait"  # in the scope


@dataclass(slots=True)
class _Wait:
    """A wait passes through the SDK twice: to be checked, and then for its reply.

    In between it holds none of the SDK's tasks and streams, which more than double its size and
    which only a full garbage collection would free.
    """

    intent: Read | None = None
    ended: asyncio.Task[wire.JsonObject] | None = None


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["path"].removeprefix(scope["root_path"]).strip("/") != "mcp":
        raise NotFound("MCP is served at /mcp, over Streamable HTTP.")
    with callers.doing(writes=False):  # every call is a POST, and the tool says which write
        await _serve(scope, receive, send)


async def _serve(scope: Scope, receive: Receive, send: Send) -> None:
    # A browser never adds a bearer key by itself, so Host and Origin need no check.
    await threads.quick.run(mcp_agent, scope)
    if scope["method"] == "POST":
        await endpoint.json_body(scope)
    wait = scope[_WAIT] = _Wait()

    async def send_unless_waiting(message: Message) -> None:
        if wait.intent is None:
            await send(message)

    await _pass_to_sdk(scope, receive, send_unless_waiting)
    if wait.intent is None:
        return
    parked = asyncio.create_task(_result_of(scope, wait.intent))
    with suppress(Exception):  # raised again in the tool, for the SDK to report
        await endpoint.until_first(parked, receive())  # only a disconnect can come
    if parked.done():
        wait.ended = parked
        await _pass_to_sdk(scope, endpoint.from_the_start(scope["body"], receive), send)


async def _pass_to_sdk(scope: Scope, receive: Receive, send: Send) -> None:
    # A manager must be running to serve, and costs little, so each call has its own.
    manager = StreamableHTTPSessionManager(
        _server, stateless=True, json_response=True, json_cancel_on_disconnect=True
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _scope_of(context: Context) -> Scope:
    assert context.request
    scope: Scope = context.request.scope
    return scope


async def _run_tool(context: Context, name: str, arguments: wire.JsonObject) -> wire.JsonObject:
    scope = _scope_of(context)
    wait: _Wait = scope[_WAIT]
    if wait.ended:
        return wait.ended.result()
    try:
        intent = await threads.quick.run(intent_of, name, arguments)
    except AskHumanError as error:
        return error_result(error.detail)
    if isinstance(intent, Read) and intent.seconds:
        wait.intent = intent
        return {"status": "pending"}  # never sent
    trace = tracing.read(context.meta, tracing.from_headers(scope["headers"]))
    return await _result_of(scope, intent, trace)


async def _result_of(
    scope: Scope, intent: Ask | Read | Cancel, trace: tracing.Trace | None = None
) -> wire.JsonObject:
    step = partial(_carry_out, scope, intent, trace)
    try:
        with callers.doing(writes=not isinstance(intent, Read)):
            result, _ = await waiting.room.read_when_ready(
                step, lambda outcome: outcome[1], weight=capacity.MCP_WAIT_WEIGHT
            )
    except capacity.NoRoom as refusal:
        return error_result(str(refusal))
    except (AskHumanError, Refusal) as error:
        return error_result(error.detail)
    except DATABASE_FAILURES:
        return error_result(DatabaseAway().detail)
    return result


def _carry_out(scope: Scope, intent: Ask | Read | Cancel, trace: tracing.Trace | None) -> _Step:
    agent = mcp_agent(scope)  # for each read, since a key may be revoked during a wait
    if isinstance(intent, Ask):
        request, _ = asking.ask(agent, validated(wire.Question, intent.fields), trace=trace)
    else:
        request = reading.get_own(agent, intent.request_id)
    pending = None
    if isinstance(intent, Cancel):
        request = _withdrawn(request, intent)
    elif isinstance(intent, Read) and intent.seconds and request.is_open:
        presence.note_waiting(request.pk, intent.seconds)
        on_leave = partial(presence.note_gone, request.pk)
        pending = waiting.until_ended(request, intent.seconds, on_leave)
    presence.note_read(request)
    return result_for(reading.to_wire(request)), pending


def _withdrawn(request: Request, intent: Cancel) -> Request:
    reason = validated(wire.Withdrawal, {"reason": intent.reason}).reason
    actor = audit.agent_actor(request.agent)
    try:
        return settling.cancel(request, by="agent", actor=actor, reason=reason)
    except settling.Ended as ended:
        return ended.request


async def _recipients(context: Context) -> list[wire.Recipient]:
    routes = await threads.quick.run(
        lambda: asking.recipients(mcp_agent(_scope_of(context)), config.current())
    )
    return [wire.Recipient(name=name, description=one.description) for name, one in routes.items()]


_server = new_server(_run_tool, _recipients)
