"""Serves Django's views from ASGI on a bounded pool.

Django's own ASGI handler starts a thread for each request. Here its WSGI application runs on the
pool and all socket work stays on the event loop, so stalled clients and waiting agents cost no
thread.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from io import BytesIO
from typing import Any

from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, connections, reset_queries
from django.http import (
    FileResponse,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseNotAllowed,
    StreamingHttpResponse,
)
from django.urls import resolve
from pydantic import BaseModel
from starlette.types import Message, Receive, Scope, Send

from askhuman import wire
from inbox import admission
from inbox.runtime import callers, capacity, threads, waiting
from inbox.services.common.errors import Refusal, Unavailable

_API_PATHS = ("/v1/", "/api/", "/scim/v2", "/health", "/ready", "/metrics")
# The key in `request.META` for the path of the Unix socket that a call came over, if it did.
UNIX_SOCKET = "askhuman.unix_socket"
_LARGE_BYTES = 64 * 1024


class JsonResponse(HttpResponse):
    """With `pending` set, the caller is parked, and the view runs again after the change."""

    def __init__(
        self, body: BaseModel, status: int = 200, pending: waiting.Pending | None = None
    ) -> None:
        super().__init__(body.model_dump_json(), "application/json", status, charset="utf-8")
        self.pending = pending


def refusal_response(refusal: Refusal) -> JsonResponse:
    response = JsonResponse(wire.Error(detail=refusal.detail, code=refusal.code), refusal.status)
    if refusal.retry_after:
        response["Retry-After"] = str(refusal.retry_after)
    if refusal.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


class ApiMiddleware:
    """First in MIDDLEWARE. Takes API calls straight to their views: the rest is for browsers."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_page = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith(_API_PATHS):
            return self._get_page(request)
        view, arguments, keywords = resolve(request.path_info)
        response: HttpResponseBase = view(request, *arguments, **keywords)
        if isinstance(response, HttpResponseNotAllowed):  # Ninja's is plain text, and has no hook
            allowed = ", ".join(sorted(response["Allow"].split(", ")))
            error = wire.Error(detail=f"This URL takes only {allowed}.", code="method_not_allowed")
            response = JsonResponse(error, 405)
            response["Allow"] = allowed
        return response


@cache
def _django() -> Any:
    # Connections belong to the pools, which keep them open and check them more cheaply.
    request_started.disconnect(close_old_connections)
    request_finished.disconnect(close_old_connections)
    request_started.disconnect(reset_queries)  # none are kept, since DEBUG is off
    application = get_wsgi_application()
    resolve("/v1/requests")  # imports the API, which would otherwise hold up the first calls
    return application


def _environ(scope: Scope, body: bytes) -> dict[str, Any]:
    """The call as WSGI describes one, where text is bytes read as Latin-1."""
    root_path = scope.get("root_path", "")
    host, port = scope.get("server") or ("unknown", 0)
    environ: dict[str, Any] = {}
    for raw_name, raw_value in scope["headers"]:
        if b"_" in raw_name:  # it could pass for the header that has a hyphen there
            continue
        name = "HTTP_" + raw_name.decode("latin-1").upper().replace("-", "_")
        value = raw_value.decode("latin-1")
        if name in environ:
            value = environ[name] + ("; " if name == "HTTP_COOKIE" else ",") + value
        environ[name] = value
    environ.pop("HTTP_CONTENT_LENGTH", None)
    return environ | {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": root_path.encode().decode("latin-1"),
        "PATH_INFO": scope["path"].removeprefix(root_path).encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode(errors="replace").encode().decode("latin-1"),
        "CONTENT_TYPE": environ.pop("HTTP_CONTENT_TYPE", ""),
        "CONTENT_LENGTH": str(len(body)),
        "REMOTE_ADDR": (scope.get("client") or ("",))[0],
        "SERVER_NAME": host,
        "SERVER_PORT": str(port or 0),
        "wsgi.input": BytesIO(body),
        "wsgi.url_scheme": scope.get("scheme", "http"),
        UNIX_SOCKET: host if port is None else None,
    }


def _run_view(scope: Scope, body: bytes) -> HttpResponseBase:
    # The status and the headers are read from the response itself.
    response: HttpResponseBase = _django()(_environ(scope, body), lambda *_: None)
    if isinstance(response, FileResponse):
        with closing(response):
            content = b"".join(response)
        return HttpResponse(content, status=response.status_code, headers=response.headers)
    if getattr(response, "pending", None):
        response.close()  # or each parked caller would keep its request in memory
    return response


class DjangoApp:
    def __init__(self, pool: threads.Pool) -> None:
        self._pool = pool
        _django()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with admission.body_of(scope, receive, self._pool) as body:
                response = None if body is None else await self._respond(scope, body, receive)
                if isinstance(response, JsonResponse) and len(response.content) > _LARGE_BYTES:
                    # While the body still counts, since a write's reply cannot be refused.
                    return await _send_large(response, send)
        except Refusal as refusal:
            response = refusal_response(refusal)
        except capacity.NoRoom as refusal:
            response = refusal_response(admission.too_many(refusal))
        except threads.NoThreadInTime:
            busy = Unavailable("Earlier writes have not finished; try again shortly.")
            response = refusal_response(busy)
        if response is None:
            return None
        if isinstance(response, StreamingHttpResponse) and response.is_async:
            return await _send_async_stream(response, scope, receive, send)
        return await send_response(response, send)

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

        # Or several batches would start at once, and another's write wait for all their locks.
        if len(body) > capacity.SMALL_BODY_BYTES and self._pool is threads.quick:
            self._pool.expect_costly()
        try:
            view = partial(_run_view, scope, body)
            return await waiting.room.read_when_ready(view, pending_of, self._pool, weight=1)
        except asyncio.CancelledError:
            if watcher and watcher.done():
                return None
            raise
        finally:
            if watcher:
                watcher.cancel()
                watcher = None


async def serve_without_thread(scope: Scope, receive: Receive, send: Send) -> None:
    """For a view that takes no body and never blocks."""
    await send_response(_run_view(scope, b""), send)


def _start_of(response: HttpResponseBase) -> Message:
    if isinstance(response, HttpResponse):
        response.setdefault("Content-Length", str(len(response.content)))
    headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
    headers += [(b"Set-Cookie", one.OutputString().encode()) for one in response.cookies.values()]
    return {"type": "http.response.start", "status": response.status_code, "headers": headers}


async def send_response(response: HttpResponseBase, send: Send) -> None:
    await send(_start_of(response))
    if isinstance(response, StreamingHttpResponse):
        await _stream(response, send)
    await send({"type": "http.response.body", "body": getattr(response, "content", b"")})


async def _send_large(response: JsonResponse, send: Send) -> None:
    """Ends when the client has taken it. Raises NoRoom if it is not taking the earlier ones."""
    caller = callers.current.get()
    if not caller.writes:
        capacity.replies.check_room(caller.name)
    with capacity.replies.unread(caller.name, len(response.content)):
        await send(_start_of(response))
        await send({"type": "http.response.body", "body": response.content, "more_body": True})
        await send({"type": "http.response.body"})  # waits for the socket to drain


async def _send_async_stream(
    response: StreamingHttpResponse, scope: Scope, receive: Receive, send: Send
) -> None:
    """Holds no thread, and produces each chunk only when the client has taken the one before."""
    await send(_start_of(response))
    leaving = asyncio.ensure_future(receive())  # `send` says nothing when the client has gone
    try:
        if scope["method"] != "HEAD":
            async for chunk in response:
                if leaving.done():
                    return
                async with asyncio.timeout(admission.STALL_SECONDS):
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})
    finally:
        leaving.cancel()


async def _stream(response: StreamingHttpResponse, send: Send) -> None:
    """Produce the chunks on a thread of their own, so that a slow download holds up no pool."""
    loop = asyncio.get_running_loop()
    chunks = iter(response)
    own_thread = ThreadPoolExecutor(1, "stream")
    try:
        while (chunk := await loop.run_in_executor(own_thread, next, chunks, None)) is not None:
            async with asyncio.timeout(admission.STALL_SECONDS):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
    finally:
        own_thread.submit(response.close)
        own_thread.submit(connections.close_all)
        own_thread.shutdown(wait=False)
