"""Mounts an agent protocol beside Django. Their SDKs are slow to import, so not at start-up."""

import asyncio
import gc
from collections.abc import Awaitable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inbox import admission
from inbox.models import Agent
from inbox.runtime import callers, capacity, threads
from inbox.services.accounts import keys
from inbox.services.common.errors import (
    DATABASE_FAILURES,
    DatabaseAway,
    Refusal,
    Unauthorized,
)
from inbox.services.schemas import json_input
from inbox.web import refusal_response, send_response

_importer = ThreadPoolExecutor(1, "import")


class ProtocolApp:
    """Serves the ASGI application named `module:attribute`, which is imported on the first call.

    The body has been read under the API's limits by then: it is `scope["body"]`, and `receive`
    gives it again. A Refusal raised before the reply starts is sent as the API would send it.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _application(self) -> Future[ASGIApp]:
        return _importer.submit(_load, self._name)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with admission.body_of(scope, receive, threads.quick) as body:
                if body is not None:
                    await self._serve(scope, body, receive, send)
        except capacity.NoRoom as refusal:
            await send_response(refusal_response(admission.too_many(refusal)), send)
        except DATABASE_FAILURES:
            await send_response(refusal_response(DatabaseAway()), send)
        except Refusal as refusal:
            response = refusal_response(refusal)
            if isinstance(refusal, Unauthorized):
                response["WWW-Authenticate"] = refusal.challenge
            await send_response(response, send)

    async def _serve(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        if not self._application.done():
            await asyncio.shield(asyncio.wrap_future(self._application))
        await capacity.turnstile.enter(callers.current.get().name, capacity.MAX_QUEUED)
        with callers.doing(writes=False):  # a POST here may be a read
            admission.check_backlog(threads.quick)
        application = self._application.result()
        await application({**scope, "body": body}, from_the_start(body, receive), send)


def _load(name: str) -> ASGIApp:
    application: ASGIApp = resolve_name(name)
    gc.freeze()  # as after start-up
    return application


def from_the_start(body: bytes, receive: Receive) -> Receive:
    """Gives again a body that has been read, and then whatever follows it."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again


async def until_first(*jobs: Awaitable[object]) -> None:
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()


async def json_body(scope: Scope) -> Any:
    """A large one waits for its caller's turn, since nothing else moves while the loop parses."""
    if len(scope["body"]) <= capacity.SMALL_BODY_BYTES:
        return json_input.parse(scope["body"])
    return await threads.quick.run(json_input.parse, scope["body"])


def bearer_key(scope: Scope) -> str:
    scheme, _, secret = Headers(scope=scope).get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthorized("Send an agent key as `Authorization: Bearer <key>`.")
    return secret.strip()


async def calling_agent(scope: Scope) -> Agent:
    """The agent whose key is in the Authorization header."""
    with callers.doing(writes=False):
        return await threads.quick.run(keys.authenticate_agent, bearer_key(scope))
