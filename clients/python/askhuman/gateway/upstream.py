"""The stdio gateway's line to its upstream, which is opened again after it breaks."""

import asyncio
import os
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import anyio
import httpx2
from mcp import StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from askhuman.gateway import messages
from askhuman.gateway.messages import UpstreamFailed
from askhuman.wire import JsonObject

Transport = Callable[[], AbstractAsyncContextManager[Any]]
_CONNECT_SECONDS = 10


def over_stdio(command: list[str]) -> Transport:
    # With the gateway's key, the upstream could ask and redeem in this agent's name.
    variables = {name: one for name, one in os.environ.items() if not name.startswith("ASKHUMAN_")}
    server = StdioServerParameters(command=command[0], args=command[1:], env=variables)
    return lambda: stdio_client(server)


def over_http(url: str, headers: dict[str, str]) -> Transport:
    @asynccontextmanager
    async def connect() -> AsyncIterator[Any]:
        async with (
            httpx2.AsyncClient(
                headers=headers,
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                trust_env=httpx2.URL(url).host not in ("localhost", "127.0.0.1", "::1"),
            ) as http,
            streamable_http_client(
                url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    return connect


def unpacked(received: SessionMessage) -> JsonObject:
    return received.message.model_dump(by_alias=True, exclude_unset=True)


def packed(message: JsonObject, headers: dict[str, str] | None = None) -> SessionMessage:
    metadata = ClientMessageMetadata(headers=headers) if headers else None
    return SessionMessage(types.jsonrpc_message_adapter.validate_python(message), metadata)


@dataclass
class _Awaited:
    reply: asyncio.Future[JsonObject]
    progress_token: object
    heard_at: float = field(default_factory=time.monotonic)


class Upstream:
    """Whatever is not the reply to a `request` goes to `to_host`."""

    def __init__(
        self, transport: Transport, to_host: Callable[[JsonObject], Awaitable[None]]
    ) -> None:
        self._transport, self._to_host = transport, to_host
        self._reader: asyncio.Task[None] | None = None
        self._outgoing: Any = None
        self._opening = asyncio.Lock()
        self._awaited: dict[object, _Awaited] = {}
        self._asked_of_host: set[object] = set()
        self._handshake: JsonObject | None = None  # the host's, to repeat on a new line
        self._version: dict[str, str] = {}

    async def open(self) -> None:
        async with self._opening:
            if self._outgoing is not None:
                return
            opened = asyncio.get_running_loop().create_future()
            self._reader = asyncio.create_task(self._read(opened))
            await asyncio.shield(opened)
            if self._handshake:
                again = {**self._handshake, "id": f"askhuman-{uuid.uuid4()}"}
                await asyncio.shield(self._shake_hands(again))

    async def close(self) -> None:
        if self._reader:
            self._reader.cancel()
            await asyncio.wait([self._reader])

    async def send(self, message: JsonObject) -> None:
        """Pass on a notification, or the host's reply."""
        self._asked_of_host.discard(message.get("id"))
        with suppress(UpstreamFailed):
            await self._write(message)

    async def request(
        self, message: JsonObject, *, patience: float | None = None, tool: JsonObject | None = None
    ) -> JsonObject:
        """The reply, unless the upstream fails or is silent for `patience` seconds."""
        await self.open()
        reply = await self._exchange(message, patience, tool)
        result = reply.get("result", {})
        if message["method"] == "initialize" and (version := result.get("protocolVersion")):
            self._handshake, self._version = message, {MCP_PROTOCOL_VERSION_HEADER: str(version)}
        return reply

    async def _shake_hands(self, initialize: JsonObject) -> None:
        try:
            await self._exchange(initialize, _CONNECT_SECONDS * 3)
            await self._write({"jsonrpc": "2.0", "method": "notifications/initialized"})
        except UpstreamFailed as failure:
            await self.close()
            raise UpstreamFailed(str(failure), was_sent=False) from None

    async def _exchange(
        self, message: JsonObject, patience: float | None, tool: JsonObject | None = None
    ) -> JsonObject:
        token = messages.meta_of(message).get("progressToken")
        awaited = _Awaited(asyncio.get_running_loop().create_future(), token)
        self._awaited[message["id"]] = awaited
        try:
            await self._write(message, tool)
            while not awaited.reply.done():
                if self._asked_of_host:  # it may be waiting for the host's user
                    awaited.heard_at = time.monotonic()
                left = None if patience is None else awaited.heard_at + patience - time.monotonic()
                if left is not None and left <= 0:
                    params = {"requestId": message["id"]}
                    await self.send(
                        {"jsonrpc": "2.0", "method": messages.CANCELLED, "params": params}
                    )
                    raise UpstreamFailed(f"was silent for {patience:g} seconds")
                await asyncio.wait([awaited.reply], timeout=left)
            return awaited.reply.result()
        finally:
            self._awaited.pop(message["id"], None)

    async def _write(self, message: JsonObject, tool: JsonObject | None = None) -> None:
        agreed = {} if message.get("method") == "initialize" else self._version
        routing = messages.routing_headers(message, tool) or agreed
        headers = routing | (messages.trace_of(message) or {})
        if self._outgoing is not None:
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                await self._outgoing.send(packed(message, headers))
                return
        raise UpstreamFailed("has stopped", was_sent=False)

    async def _read(self, opened: asyncio.Future[None]) -> None:
        try:
            async with self._transport() as (incoming, outgoing):
                self._outgoing = outgoing
                opened.set_result(None)
                try:
                    async for received in incoming:
                        if isinstance(received, SessionMessage) and not await self._hear(received):
                            break
                finally:
                    self._break_off()
        except OSError as error:
            if not opened.done():
                cause = f"could not be started: {error.strerror}"
                opened.set_exception(UpstreamFailed(cause, was_sent=False))

    def _break_off(self) -> None:
        self._outgoing = None
        self._asked_of_host.clear()
        for awaited in self._awaited.values():
            if not awaited.reply.done():
                awaited.reply.set_exception(UpstreamFailed("stopped before it replied"))

    async def _hear(self, received: SessionMessage) -> bool:
        """Deal with one message. False if the line is of no more use."""
        message = unpacked(received)
        if "method" in message:
            self._note_activity(message)
            await self._to_host(message)
            return True
        awaited = self._awaited.get(message.get("id"))
        if awaited is None or awaited.reply.done():
            return True
        # The HTTP transport marks the errors that it made up itself.
        if "error" in message and received.metadata is not None:
            cause = message["error"]["message"].rstrip(".")
            awaited.reply.set_exception(UpstreamFailed(f"gave no reply ({cause})"))
            return self._handshake is None
        awaited.reply.set_result(message)
        return True

    def _note_activity(self, message: JsonObject) -> None:
        params = messages.params_of(message)
        if "id" in message:
            self._asked_of_host.add(message["id"])
        elif message["method"] == messages.CANCELLED:
            self._asked_of_host.discard(messages.cancelled_id(message))
        elif message["method"] == messages.PROGRESS:
            for awaited in self._awaited.values():
                if awaited.progress_token == params.get("progressToken"):
                    awaited.heard_at = time.monotonic()
