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
from inbox.runtime import threads, waiting
from inbox.services.common.errors import Refusal, TooLarge, TooSlow, Unavailable

_API_PATHS = ("/v1/", "/api/", "/scim/v2", "/health", "/ready", "/metrics")
# The key in `request.META` for the path of the Unix socket that a call came over, if it did.
UNIX_SOCKET = "askhuman.unix_socket"

_STALL_SECONDS = 30
_BODY_SECONDS = 300
_UPLOAD_ENVELOPE_BYTES = 16 * 1024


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


async def read_body(scope: Scope, receive: Receive) -> bytes | None:
    """The whole body, or None if the client left. Refuses one that is too large or too slow."""
    headers = dict(scope["headers"])
    announced = int(headers.get(b"content-length", 0))
    has_body = announced or b"transfer-encoding" in headers
    if not has_body and scope.get("http_version") == "1.1":  # later versions need not announce one
        return None if (await receive())["type"] == "http.disconnect" else b""
    is_upload = scope["path"].endswith("/v1/attachments")
    limit = wire.MAX_ATTACHMENT_BYTES if is_upload else wire.MAX_BODY_BYTES
    allowed = limit + _UPLOAD_ENVELOPE_BYTES if is_upload else limit
    body = bytearray()
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _BODY_SECONDS
    while max(announced, len(body)) <= allowed:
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
    return get_wsgi_application()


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
            view = partial(_run_view, scope, body)
            return await waiting.room.read_when_ready(view, pending_of, self._pool)
        except asyncio.CancelledError:
            if watcher and watcher.done():
                return None
            raise
        finally:
            if watcher:
                watcher.cancel()
                watcher = None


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
