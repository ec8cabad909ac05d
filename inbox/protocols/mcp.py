"""MCP over Streamable HTTP. Nothing is kept between calls, so any web process serves any call."""

from functools import partial

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from askhuman import tracing, wire
from askhuman.errors import AskHumanError
from askhuman.tools.intents import Ask, Cancel, Read, intent_of
from askhuman.tools.mcp import Context, new_server
from askhuman.tools.results import error_result, result_for
from inbox.models import Agent, Request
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
    # A manager must be running to serve, and costs little, so each call has its own.
    manager = StreamableHTTPSessionManager(
        _server, stateless=True, json_response=True, json_cancel_on_disconnect=True
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _agent_of(context: Context) -> Agent:
    """Checked again for each read, since a key may be revoked during a wait."""
    assert context.request
    return mcp_agent(context.request.scope)


async def _run_tool(context: Context, name: str, arguments: wire.JsonObject) -> wire.JsonObject:
    try:
        intent = await threads.quick.run(intent_of, name, arguments)
        step = partial(_carry_out, context, intent)
        with callers.doing(writes=not isinstance(intent, Read)):
            result, _ = await waiting.room.read_when_ready(step, lambda outcome: outcome[1])
    except capacity.NoRoom as refusal:
        return error_result(str(refusal))
    except (AskHumanError, Refusal) as error:
        return error_result(error.detail)
    except DATABASE_FAILURES:
        return error_result(DatabaseAway().detail)
    return result


def _carry_out(context: Context, intent: Ask | Read | Cancel) -> _Step:
    agent = _agent_of(context)
    if isinstance(intent, Ask):
        assert context.request
        trace = tracing.read(context.meta, tracing.from_headers(context.request.scope["headers"]))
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
        lambda: asking.recipients(_agent_of(context), config.current())
    )
    return [wire.Recipient(name=name, description=one.description) for name, one in routes.items()]


_server = new_server(_run_tool, _recipients)
