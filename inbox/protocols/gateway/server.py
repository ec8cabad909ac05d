"""Checks who calls which upstream, and ends an exchange when its host or its right to it goes."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from functools import lru_cache, partial
from typing import Any

from mcp import types
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from askhuman.gateway import messages
from askhuman.gateway.gate import Gate
from askhuman.gateway.messages import Call, Malformed
from askhuman.wire import JsonObject
from inbox.models import Agent
from inbox.protocols import endpoint
from inbox.protocols.gateway.relay import Host, Relay
from inbox.protocols.gateway.upstream import EVENTS
from inbox.protocols.oauth.caller import mcp_agent
from inbox.runtime import capacity, threads, waiting
from inbox.runtime.events import Change
from inbox.services.common import vault
from inbox.services.common.errors import (
    DATABASE_FAILURES,
    Forbidden,
    Invalid,
    NotFound,
    Refusal,
    TooMany,
)
from inbox.services.configuration import config, upstreams
from inbox.services.configuration.upstreams import Upstream

_METHODS = ("POST", "GET", "DELETE")
_RECHECK_SECONDS = 15
_MOST_OPEN = 500  # exchanges of one agent in one process
_open: Counter[int] = Counter()


def _look_up(scope: Scope, name: str) -> tuple[Agent, Upstream]:
    agent = mcp_agent(scope)
    _check_origin(Headers(scope=scope).get("origin", ""))
    settings = config.current().upstreams.get(name)
    if settings is None or not settings.is_open_to(agent):
        raise NotFound(f"This agent has no server named {name[:80]!r}.")
    upstreams.destination(settings)  # refuses, if a variable is missing
    vault.data_key()  # read here, so that the event loop finds it in memory
    return agent, settings


def _check_origin(origin: str) -> None:
    """The protocol requires this of a server, and the upstream no longer sees who called."""
    if origin.startswith("http") and not f"{config.public_url()}/".startswith(f"{origin}/"):
        raise Forbidden("A page on another site cannot call the gateway.")


@lru_cache(maxsize=1024)
def _gate(name: str, url: str, hold_seconds: float) -> Gate:
    """One for each URL, since a gate remembers its upstream's tools."""
    return Gate(name, recipient=None, hold_seconds=hold_seconds)


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    name = scope["path"].removeprefix(scope["root_path"]).strip("/").removeprefix("mcp/")
    agent, settings = await threads.quick.run(_look_up, scope, name)
    headers = Headers(scope=scope)
    host = Host(send, takes_events=EVENTS in headers.get("accept", ""))
    if scope["method"] not in _METHODS:
        host.headers["allow"] = ", ".join(_METHODS)
        return await host.end(405)
    if _open[agent.pk] >= _MOST_OPEN:
        raise TooMany(f"This agent has {_MOST_OPEN} gateway calls open.", retry_after=5)

    def caller() -> Agent:
        agent, latest = _look_up(scope, name)
        if (latest.url, latest.headers) != (settings.url, settings.headers):
            raise NotFound(f"The settings of the server {name} have changed; call again.")
        return agent

    gate = _gate(name, settings.url, settings.hold_seconds)
    relay = Relay(gate, settings, agent, caller, headers, host)
    message = None
    try:
        message = await _message(scope) if scope["method"] == "POST" else None
        method = message.get("method") if message else None
        call = Call.of(message) if message and method == messages.CALL else None
    except Malformed as problem:
        request_id = message and message["id"]
        return await host.reply(messages.error(request_id, problem.code, str(problem)), 400)
    work = relay.call(call) if call else relay.pass_on(scope["method"], message)
    ends: list[Callable[[], Coroutine[Any, Any, None]]] = [partial(_hang_up, receive, host)]
    if scope["method"] == "GET" or method == messages.LISTEN:
        ends.append(partial(_loss_of_access, caller))
    _open[agent.pk] += 1
    try:
        await endpoint.until_first(work, *(end() for end in ends))
    finally:
        _open[agent.pk] -= 1
    return await host.end(503)  # if nothing else has ended it


async def _message(scope: Scope) -> JsonObject:
    try:
        return messages.checked(await endpoint.json_body(scope))
    except Invalid as error:
        raise Malformed(error.detail, types.PARSE_ERROR) from None


async def _hang_up(receive: Receive, host: Host) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    if host.is_done:
        await asyncio.sleep(1)  # for the upstream to end its stream, which keeps the connection


async def _loss_of_access(caller: Callable[[], Agent]) -> None:
    """Ends a stream that has no end of its own, so that the server can stop too."""
    pending = waiting.Pending(Change("access"), float("inf"), _RECHECK_SECONDS)
    try:
        await waiting.room.read_when_ready(caller, lambda _: pending)
    except (Refusal, capacity.NoRoom, *DATABASE_FAILURES):
        return
