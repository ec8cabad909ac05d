"""Serves Django's views from ASGI on a bounded pool.

Django's own ASGI handler starts a thread for each request. Here all socket work stays on the
event loop, so stalled clients and waiting agents cost no thread.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from typing import Any

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.db import connections
from django.http import FileResponse, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import set_script_prefix
from pydantic import BaseModel
from starlette.types import Message, Receive, Scope, Send

from askhuman import wire
from inbox.runtime import threads, waiting
from inbox.services.common.errors import Refusal, TooLarge, TooSlow, Unavailable

_STALL_SECONDS = 30
_BODY_SECONDS = 300
_UPLOAD_ENVELOPE_BYTES = 16 * 1024


class JsonResponse(HttpResponse):
    """With `pending` set, the caller is parked, and the view runs again after the change."""

    def __init__(
        self, body: BaseModel, status: int = 200, pending: waiting.Pending | None = None
    ) -> None:
        super().__init__(body.model_dump_json(), content_type="application/json", status=status)
        self.pending = pending


def refusal_response(refusal: Refusal) -> JsonResponse:
    response = JsonResponse(wire.Error(detail=refusal.detail, code=refusal.code), refusal.status)
    if refusal.retry_after:
        response["Retry-After"] = str(refusal.retry_after)
    if refusal.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


async def read_body(scope: Scope, receive: Receive) -> bytes | None:
    """The whole body, or None if the client left. Refuses one that is too large or too slow."""
    is_upload = scope["path"].endswith("/v1/attachments")
    limit = wire.MAX_ATTACHMENT_BYTES if is_upload else wire.MAX_BODY_BYTES
    allowed = limit + _UPLOAD_ENVELOPE_BYTES * is_upload
    announced = next((value for name, value in scope["headers"] if name == b"content-length"), b"0")
    body = bytearray()
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _BODY_SECONDS
    while max(int(announced), len(body)) <= allowed:
        try:
            async with asyncio.timeout_at(min(deadline, loop.time() + _STALL_SECONDS)):
                message = await receive()
        except TimeoutError:
            raise TooSlow("The body did not arrive in time.") from None
        if message["type"] == "http.disconnect":
            return None
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= allowed:
            return bytes(body)
    raise TooLarge(f"The body is over the limit of {limit >> 20} MB.")


class DjangoApp(BaseHandler):
    def __init__(self, pool: threads.Pool, *, browser: bool) -> None:
        self._pool = pool
        if browser:
            self.load_middleware()
        else:
            self._view_middleware: list[Any] = []
            self._template_response_middleware: list[Any] = []
            self._exception_middleware: list[Any] = []
            self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await read_body(scope, receive)
            if self._pool.overloaded:
                raise Unavailable("The service is overloaded; try again shortly.")
        except Refusal as refusal:
            return await send_response(refusal_response(refusal), send)
        if body is None:
            return None
        if response := await self._respond(scope, body, receive):
            await send_response(response, send)
        return None

    async def _respond(
        self, scope: Scope, body: bytes, receive: Receive
    ) -> HttpResponseBase | None:
        """The view's response once it is no longer pending, or None if the client left first."""
        this_call = asyncio.current_task()
        assert this_call
        watcher: asyncio.Future[Message] | None = None

        def pending_of(response: HttpResponseBase) -> waiting.Pending | None:
            nonlocal watcher
            pending: waiting.Pending | None = getattr(response, "pending", None)
            if pending and not watcher:
                # After the body, the only message left is the disconnect.
                watcher = asyncio.ensure_future(receive())
                watcher.add_done_callback(hang_up)
            return pending

        def hang_up(_: object) -> None:
            if watcher:
                this_call.cancel()

        try:
            view = partial(self._run_view, scope, body)
            return await waiting.room.read_when_ready(view, pending_of, self._pool)
        except asyncio.CancelledError:
            if watcher and watcher.done():
                return None
            raise
        finally:
            if watcher:
                watcher.cancel()
                watcher = None

    def _run_view(self, scope: Scope, body: bytes) -> HttpResponseBase:
        if settings.FORCE_SCRIPT_NAME:
            set_script_prefix(settings.FORCE_SCRIPT_NAME)
        # Raw bytes in a query are not valid HTTP, but curl sends them.
        scope["query_string"] = scope["query_string"].decode(errors="replace").encode()
        request = ASGIRequest(scope, BytesIO(body))
        request.META["CONTENT_LENGTH"] = str(len(body))  # a chunked body came without one
        response = self.get_response(request)
        if getattr(response, "pending", None):
            # Or each parked caller would keep its request in memory.
            response._resource_closers.clear()  # type: ignore[attr-defined]
        if isinstance(response, FileResponse):
            content = b"".join(response)
            response.close()
            return HttpResponse(content, status=response.status_code, headers=response.headers)
        return response


async def send_response(response: HttpResponseBase, send: Send) -> None:
    if isinstance(response, HttpResponse):
        response.setdefault("Content-Length", str(len(response.content)))
    headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
    headers += [(b"Set-Cookie", one.OutputString().encode()) for one in response.cookies.values()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    if isinstance(response, StreamingHttpResponse):
        await _stream(response, send)
    await send({"type": "http.response.body", "body": getattr(response, "content", b"")})


async def _stream(response: StreamingHttpResponse, send: Send) -> None:
    """Produce the chunks on a thread of their own, so that a slow download holds up no pool."""
    loop = asyncio.get_running_loop()
    chunks = iter(response)
    own_thread = ThreadPoolExecutor(1, "stream")
    try:
        while (chunk := await loop.run_in_executor(own_thread, next, chunks, None)) is not None:
            async with asyncio.timeout(_STALL_SECONDS):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
    finally:
        own_thread.submit(response.close)
        own_thread.submit(connections.close_all)
        own_thread.shutdown(wait=False)
