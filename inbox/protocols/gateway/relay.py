"""Relays one HTTP exchange between a host and an upstream."""

import hmac
import re
from collections.abc import Callable
from contextlib import suppress

import aiohttp
from mcp import types
from pydantic_core import to_json
from starlette.datastructures import Headers
from starlette.types import Send

from askhuman import tracing
from askhuman.errors import AskHumanError
from askhuman.gateway import messages
from askhuman.gateway.gate import Admitted, Gate, Stopped, digest
from askhuman.gateway.messages import Call, UpstreamFailed
from askhuman.wire import JsonObject
from inbox.models import Agent
from inbox.protocols.gateway import upstream
from inbox.protocols.gateway.approvals import OwnApprovals
from inbox.protocols.gateway.upstream import EVENTS, JSON, Part
from inbox.runtime import threads
from inbox.services.common import vault
from inbox.services.common.errors import NotFound
from inbox.services.configuration import config
from inbox.services.configuration.upstreams import Upstream
from inbox.services.intake import calls
from inbox.services.lifecycle import pausing

_SESSION = "mcp-session-id"
_PARAMETER = "mcp-param-"
_PASSED_ON = ("accept", "last-event-id")
# Enough for a paused agent's host to stay connected, and to stop what is running.
_OPEN_WHILE_PAUSED = re.compile(
    r"initialize|server/discover|ping|logging/setLevel|subscriptions/listen|.*/(list|cancel)"
)


class Host:
    """The reply to the host: one JSON body or, once something must come first, a stream."""

    def __init__(self, send: Send, *, takes_events: bool) -> None:
        self._send, self.takes_events = send, takes_events
        self.headers: dict[str, str] = {}
        self.is_streaming = self.is_done = False

    async def event(self, raw: bytes, content_type: str = EVENTS) -> None:
        if not self.is_streaming:
            self.is_streaming = True
            await self._start(200, {"content-type": content_type, "x-accel-buffering": "no"})
        await self._send({"type": "http.response.body", "body": raw, "more_body": True})

    async def reply(self, message: JsonObject, status: int = 200) -> None:
        if self.is_streaming:
            await self.event(b"\n\n" + Part.of(message).raw)  # after an event that was cut off
            return await self.end()
        return await self.end(status, to_json(message))

    async def end(self, status: int = 200, body: bytes = b"") -> None:
        if self.is_done:
            return
        self.is_done = True
        if not self.is_streaming:
            kind = {"content-type": JSON} if body else {}
            await self._start(status, {**kind, "content-length": str(len(body))})
        await self._send({"type": "http.response.body", "body": body})

    async def _start(self, status: int, headers: dict[str, str]) -> None:
        every = {"cache-control": "no-store, no-transform", **self.headers, **headers}
        raw = Headers(every).raw
        await self._send({"type": "http.response.start", "status": status, "headers": raw})


class Relay:
    def __init__(
        self,
        gate: Gate,
        settings: Upstream,
        agent: Agent,
        caller: Callable[[], Agent],
        sent: Headers,
        host: Host,
    ) -> None:
        self._gate, self._settings, self._host = gate, settings, host
        self._agent, self._caller = agent, caller
        self._headers = {
            name: value
            for name, value in sent.items()
            if name in _PASSED_ON or name.startswith("mcp-")
        }
        self._trace = tracing.from_headers(sent.raw)
        if _SESSION in self._headers:
            self._headers[_SESSION] = self._upstreams_session(self._headers[_SESSION])
        self._status = 200  # of the upstream's last reply to the gateway's own request

    def _hosts_session(self, session: str) -> str:
        """Signed, since to the upstream every agent is the same caller."""
        signed = to_json(["mcp-session", self._gate.name, self._agent.pk, session])
        return f"{session}.{hmac.new(vault.data_key(), signed, 'sha256').hexdigest()[:24]}"

    def _upstreams_session(self, given: str) -> str:
        session = given.rpartition(".")[0]
        if not hmac.compare_digest(self._hosts_session(session).encode(), given.encode()):
            raise NotFound("No session has this id; begin a new one.")
        return session

    def _cancel_key(self, request_id: object) -> str:
        return digest(["cancelled", self._gate.name, self._headers.get(_SESSION), request_id])

    async def pass_on(self, method: str, message: JsonObject | None) -> None:
        """Anything but a tool call."""
        cancelled = messages.cancelled_id(message or {})
        if cancelled is not None or method == "DELETE":
            await threads.quick.run(calls.keep_note, self._agent, self._cancel_key(cancelled), {})
        request_id = message.get("id") if message else None
        self._headers |= messages.trace_of(message or {}, self._trace) or {}
        try:
            await self._check_running(message or {})
            async with upstream.exchange(self._settings, method, self._headers, message) as got:
                if session := got.headers.get(_SESSION):
                    self._host.headers[_SESSION] = self._hosts_session(session)
                is_listening = message is not None and message.get("method") == messages.LISTEN
                if got.ok and (got.content_type == EVENTS or is_listening):
                    await self._host.event(b"", got.content_type)
                    async for chunk in upstream.stream(self._settings, got):
                        await self._host.event(chunk)
                    return await self._host.end()
                return await self._pass_body(got, request_id)
        except pausing.Paused as paused:
            refusal = messages.error(request_id, types.INTERNAL_ERROR, paused.detail)
            return await self._host.reply(refusal)
        except UpstreamFailed as failure:
            if self._host.is_streaming and request_id is None:
                return await self._host.end()
            return await self._host.reply(self._error(request_id, str(failure)), 502)

    async def _check_running(self, message: JsonObject) -> None:
        is_request = "id" in message and "method" in message
        if is_request and not _OPEN_WHILE_PAUSED.fullmatch(message["method"]):
            await threads.quick.run(lambda: pausing.check_running(self._agent, config.current()))

    async def _pass_body(self, got: aiohttp.ClientResponse, request_id: object) -> None:
        for name in ("allow", "retry-after"):
            if name in got.headers:
                self._host.headers[name] = got.headers[name]
        body = [part async for part in upstream.parts(self._settings, got)]
        if body and "jsonrpc" in (body[0].message or {}):
            await self._host.end(got.status, body[0].raw)
        elif got.ok and request_id is None:
            await self._host.end(got.status)
        else:  # a page that is not the protocol's may quote the URL or a header
            error = self._error(request_id, f"answered with HTTP {got.status} and no MCP message")
            await self._host.reply(error, 502 if got.ok else got.status)

    def _error(self, request_id: object, cause: str) -> JsonObject:
        detail = f"The server {self._gate.name} {cause}."
        return messages.error(request_id, types.INTERNAL_ERROR, detail)

    async def call(self, call: Call) -> None:
        cancel_keys = [self._cancel_key(call.message["id"]), self._cancel_key(None)]
        trace = messages.trace_of(call.message, self._trace)
        self._headers |= trace or {}
        approvals = OwnApprovals(self._caller, self._settings.url, cancel_keys, trace)
        try:
            admitted = await self._gate.admit(call, approvals, self)
        except Stopped as stopped:
            is_upstreams = "error" in stopped.reply
            return await self._host.reply(stopped.reply, self._status if is_upstreams else 200)
        try:
            return await self._forward(admitted, approvals)
        except UpstreamFailed as failure:
            if not self._host.is_done:
                await self._host.reply(self._gate.failure(call, failure))

    async def _forward(self, admitted: Admitted, approvals: OwnApprovals) -> None:
        headers, message = self._headers, admitted.message
        if admitted.key:  # so that neither an edit nor a host's stale header wastes an approval
            headers = {
                name: one for name, one in headers.items() if not name.startswith(_PARAMETER)
            }
            headers |= messages.routing_headers(message, admitted.tool)
        patience, can_resume = self._settings.timeout_seconds, False
        async with upstream.exchange(self._settings, "POST", headers, message, patience) as got:
            async for part in upstream.parts(self._settings, got, patience):
                can_resume = can_resume or bool(part.event_id)
                if self._host.is_done:
                    continue  # read to the end, so that the connection can be used again
                if part.message and messages.is_reply_to(part.message, message):
                    await self._pass_reply(admitted, approvals, part, got)
                elif got.content_type == EVENTS:
                    await self._host.event(part.raw)
            if not self._host.is_done and not can_resume:
                was_refused = 400 <= got.status < 500
                cause = f"answered with HTTP {got.status} and no result"
                raise UpstreamFailed(cause, was_sent=not was_refused)
        await self._host.end()

    async def _pass_reply(
        self, admitted: Admitted, approvals: OwnApprovals, part: Part, got: aiohttp.ClientResponse
    ) -> None:
        assert part.message
        reply = part.message
        with suppress(AskHumanError):  # then the host's next step is asked about as a new call
            reply = await self._gate.finish(admitted, part.message, approvals)
        if got.content_type == EVENTS:
            is_same = reply is part.message
            await self._host.event(part.raw if is_same else Part.of(reply, part.event_id).raw)
            await self._host.end()
        elif reply is part.message and not self._host.is_streaming:
            await self._host.end(got.status, part.raw)
        else:
            await self._host.reply({**reply, "id": admitted.message["id"]}, got.status)

    async def ask_upstream(self, request: JsonObject) -> JsonObject:
        kept = (_SESSION, "mcp-protocol-version", *tracing.NAMES)
        headers = {"accept": f"{JSON}, {EVENTS}"}
        headers |= messages.routing_headers(request)
        headers |= {name: self._headers[name] for name in kept if name in self._headers}
        async with upstream.exchange(self._settings, "POST", headers, request) as got:
            self._status = got.status
            async for part in upstream.parts(self._settings, got):
                if part.message and messages.is_reply_to(part.message, request):
                    return part.message
            if got.status == 404 and _SESSION in headers:  # the host will begin a new session
                return self._error(request["id"], "has ended this session")
        raise UpstreamFailed(f"answered with HTTP {got.status} and no list of tools")

    async def tell_host(self, notification: JsonObject | None) -> None:
        if self._host.takes_events:
            await self._host.event(Part.of(notification).raw if notification else b": waiting\n\n")
