"""Lets a call in: finds whose it is, and reads its body within that caller's share."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.conf import settings
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from askhuman import wire
from inbox.runtime import callers, capacity, threads
from inbox.runtime.fair_queue import FLOOD
from inbox.services.accounts import keys
from inbox.services.accounts.caller_names import Credential, directory
from inbox.services.common.errors import TooLarge, TooMany, TooSlow, Unavailable

STALL_SECONDS = 30
_BODY_SECONDS = 300
_UPLOAD_ENVELOPE_BYTES = 16 * 1024
_MOST_IN_A_FLOOD = 5000
_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_SECRET_IN_PATH = re.compile(rf"/r/(?P<link>[\w-]+)|/a2a/[^/]+/(?P<key>{keys.A2A_PREFIX}\w+)", re.A)
# Those who show no valid credential count as one caller at each of these, and one elsewhere.
_PLACES = ("v1", "api", "mcp", "a2a", "oauth", "static", "health", "ready")


async def serve(application: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Run an application with `callers.current` set to whoever is calling."""
    name = await name_of(scope)

    async def receive_in_turn() -> Message:
        message = await receive()
        if message["type"] == "http.disconnect":  # thousands may hang up together
            await capacity.turnstile.enter(name)
        return message

    async def send_on(message: Message) -> None:
        if message["type"] == "http.response.start":
            if message["status"] == 401 and (credential := _credential(scope)):
                directory.forget(credential)
            if not capacity.files.may_keep(name, scope.get("client")):
                message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
        await send(message)

    writes = scope["method"] not in _READING_METHODS
    with callers.acting_as(callers.Caller(name, writes)):
        await application(scope, receive_in_turn, send_on)


async def name_of(scope: Scope) -> str:
    credential = _credential(scope)
    known = await directory.name_of(credential) if credential else None
    return known or _stranger(scope)


def _path_of(scope: Scope) -> str:
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def _credential(scope: Scope) -> Credential | None:
    if found := _SECRET_IN_PATH.match(_path_of(scope)):
        link, key = found["link"], found["key"]
        return Credential("reply link", link) if link else Credential("key", key)
    headers = dict(scope["headers"])
    scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() == "bearer":
        return Credential("key", secret.strip())
    cookies = cookie_parser(headers.get(b"cookie", b"").decode("latin-1"))
    session_key = cookies.get(settings.SESSION_COOKIE_NAME, "")
    return Credential("session", session_key) if session_key.isalnum() else None


def _stranger(scope: Scope) -> str:
    place = _path_of(scope)[1:].partition("/")[0]
    host, _ = scope.get("server") or (None, None)
    who = "local" if host == settings.TRUSTED_SOCKET else "stranger"
    return f"{who} at {place}" if place in _PLACES else who


def too_many(refusal: capacity.NoRoom) -> TooMany:
    return TooMany(str(refusal), retry_after=refusal.retry_after, code="too_many_at_once")


def check_backlog(pool: threads.Pool) -> None:
    """New calls are turned away; work already admitted still runs."""
    if pool.backlog >= capacity.files.most_queued:
        raise Unavailable("The service is overloaded with your calls; try again shortly.")


@asynccontextmanager
async def body_of(
    scope: Scope, receive: Receive, pool: threads.Pool
) -> AsyncIterator[bytes | None]:
    """The whole body, or None if the client left. It counts against its caller until the end.

    Raises a Refusal if it is too large or too slow, or its caller has too much work on the pool.
    """
    if pool.backlog >= FLOOD:  # even refusing thousands in one go would stall the loop
        await capacity.turnstile.enter(callers.current.get().name, _MOST_IN_A_FLOOD)
    body = _Body(scope)
    try:
        content = await body.read(receive)
        check_backlog(pool)
        yield content
    finally:
        body.hold_only(0)


class _Body:
    __slots__ = ("_caller", "_held", "_scope")

    def __init__(self, scope: Scope) -> None:
        self._scope, self._caller, self._held = scope, callers.current.get().name, 0

    async def read(self, receive: Receive) -> bytes | None:
        headers = dict(self._scope["headers"])
        announced = int(headers.get(b"content-length", 0))
        has_body = announced or b"transfer-encoding" in headers
        # Later versions of HTTP need not announce one.
        if not has_body and self._scope.get("http_version") == "1.1":
            return None if (await receive())["type"] == "http.disconnect" else b""
        is_upload = self._scope["path"].endswith("/v1/attachments")
        limit = wire.MAX_ATTACHMENT_BYTES if is_upload else wire.MAX_BODY_BYTES
        allowed = limit + _UPLOAD_ENVELOPE_BYTES if is_upload else limit
        body, has_more = bytearray(), True
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _BODY_SECONDS
        while (size := max(announced, len(body))) <= allowed:
            if size > capacity.SMALL_BODY_BYTES and not self._held:
                await self._hold(announced or allowed)
            if not has_more:
                self.hold_only(len(body))
                return bytes(body)
            try:
                async with asyncio.timeout_at(min(deadline, loop.time() + STALL_SECONDS)):
                    message = await receive()
            except TimeoutError:
                raise TooSlow("The body did not arrive in time.") from None
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            has_more = message.get("more_body", False)
        raise TooLarge(f"The body is over the limit of {limit >> 20} MB.")

    async def _hold(self, size: int) -> None:
        try:
            await capacity.bodies.take(self._caller, size)
        except capacity.NoRoom as refusal:
            raise too_many(refusal) from None
        self._held = size

    def hold_only(self, size: int) -> None:
        if self._held > size:
            capacity.bodies.give_back(self._caller, self._held - size)
            self._held = size
