"""`askhuman gateway`: relays between a host on standard input and output, and one upstream."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from askhuman.client import AskHuman
from askhuman.errors import AskHumanError
from askhuman.gateway import messages
from askhuman.gateway.gate import Gate, Stopped
from askhuman.gateway.messages import Call, Malformed, UpstreamFailed
from askhuman.gateway.remote import RemoteApprovals
from askhuman.gateway.upstream import Transport, Upstream, packed, unpacked
from askhuman.wire import JsonObject

logger = logging.getLogger("askhuman")


async def serve(client: AskHuman, gate: Gate, transport: Transport, patience: float) -> None:
    """Serve until the host closes standard input."""
    async with client, stdio_server() as (incoming, outgoing), outgoing:
        relay = _Relay(gate, RemoteApprovals(client.session), transport, outgoing, patience)
        try:
            await relay.open()
            async for received in incoming:
                if isinstance(received, SessionMessage):
                    await relay.hear(unpacked(received))
        finally:
            await relay.close()


class _Relay:
    def __init__(
        self,
        gate: Gate,
        approvals: RemoteApprovals,
        transport: Transport,
        outgoing: Any,
        patience: float,
    ) -> None:
        self._gate, self._approvals = gate, approvals
        self._outgoing, self._patience = outgoing, patience
        self._upstream = Upstream(transport, self.tell_host)
        self._live: dict[asyncio.Task[None], object] = {}  # each request's task, and its id

    async def open(self) -> None:
        try:
            await self._upstream.open()
        except UpstreamFailed as failure:
            raise AskHumanError(f"The server {self._gate.name} {failure}.") from None

    async def close(self) -> None:
        for task in self._live:
            task.cancel()
        await self._upstream.close()

    async def hear(self, message: JsonObject) -> None:
        try:
            message = messages.checked(message)
        except Malformed as problem:
            if "id" in message:
                await self.tell_host(messages.error(message["id"], problem.code, str(problem)))
            return
        if "method" in message and "id" in message:
            handle = self._call if message["method"] == messages.CALL else self._pass_on
            task = asyncio.create_task(self._reply(handle, message))
            self._live[task] = message["id"]
            task.add_done_callback(self._live.pop)
            await asyncio.sleep(0)  # so that it is sent before the host's next message
            return
        for task, request_id in self._live.items():
            if request_id == messages.cancelled_id(message):
                task.cancel()
        await self._upstream.send(message)

    async def tell_host(self, notification: JsonObject | None) -> None:
        if notification is not None:
            await self._outgoing.send(packed(notification))

    async def ask_upstream(self, request: JsonObject) -> JsonObject:
        try:
            return await self._upstream.request(request)
        except UpstreamFailed:
            return await self._upstream.request(request)  # on a new line, if the old one broke

    async def _reply(
        self, handle: Callable[[JsonObject], Awaitable[JsonObject]], request: JsonObject
    ) -> None:
        try:
            reply = await handle(request)
        except Stopped as stopped:
            reply = stopped.reply
        except Malformed as problem:
            reply = messages.error(request["id"], problem.code, str(problem))
        except UpstreamFailed as failure:
            detail = f"The server {self._gate.name} {failure}."
            reply = messages.error(request["id"], types.INTERNAL_ERROR, detail)
        except Exception:
            logger.exception("The gateway failed on %s.", request["method"])
            reply = messages.error(request["id"], types.INTERNAL_ERROR, "The gateway failed.")
        await self.tell_host(reply)

    async def _pass_on(self, request: JsonObject) -> JsonObject:
        return await self._upstream.request(request)

    async def _call(self, request: JsonObject) -> JsonObject:
        call = Call.of(request)
        approvals = self._approvals.traced(messages.trace_of(request))
        admitted = await self._gate.admit(call, approvals, self)
        try:
            reply = await self._upstream.request(
                admitted.message, patience=self._patience, tool=admitted.tool
            )
        except UpstreamFailed as failure:
            return self._gate.failure(call, failure)
        return await self._gate.finish(admitted, reply, approvals)
