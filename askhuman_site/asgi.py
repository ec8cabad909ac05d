"""The web process: routes each connection, and runs what lives on the event loop."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import django
from django.conf import settings
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

django.setup()

from inbox import admission  # noqa: E402
from inbox.protocols.endpoint import ProtocolApp  # noqa: E402
from inbox.runtime import callers, events, memory, threads, waiting  # noqa: E402
from inbox.services.lifecycle import presence  # noqa: E402
from inbox.web import DjangoApp, serve_without_thread  # noqa: E402

_PREFIX = settings.FORCE_SCRIPT_NAME or ""
# The rest of /api/ is providers' webhooks, which may wait.
_QUICK_PATHS = tuple(_PREFIX + path for path in ("/v1/", "/api/admin/"))
_SLOW_AMONG_THEM = tuple(
    _PREFIX + path for path in ("/v1/attachments", "/api/admin/config", "/api/admin/events")
)
_HTTPS = settings.PUBLIC_URL.startswith("https:")

_quick = DjangoApp(threads.quick)
_slow = DjangoApp(threads.pages)
# These never queue behind work.
_probes: dict[str, ASGIApp] = {
    f"{_PREFIX}/health": serve_without_thread,
    f"{_PREFIX}/ready": DjangoApp(threads.probes),
}
# By the first part of the path.
_protocols = {
    "a2a": ProtocolApp("inbox.protocols.a2a.server:application"),
    "mcp": ProtocolApp("inbox.protocols.mcp:application"),
    "oauth": ProtocolApp("inbox.protocols.oauth.server:application"),
}
_gateway = ProtocolApp("inbox.protocols.gateway.server:application")


@asynccontextmanager
async def _running(_: object) -> AsyncIterator[None]:
    memory.release_large_blocks()
    async with events.announcing(), waiting.room.open(), presence.recording():
        yield


_lifespan = Router(lifespan=_running)


def _as_public(scope: Scope) -> None:
    """Make the scope look as it did to the visitor, whether or not a proxy kept the sub-path."""
    if _PREFIX:
        scope["root_path"] = _PREFIX
        if not f"{scope['path']}/".startswith(f"{_PREFIX}/"):
            scope["path"] = _PREFIX + scope["path"]
    if _HTTPS:
        scope["scheme"] = "https" if scope["type"] == "http" else "wss"


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        return await _lifespan(scope, receive, send)
    _as_public(scope)
    if scope["type"] == "websocket":
        from inbox.live.routing import sockets  # an embedded engine never needs them

        return await sockets(scope, receive, send)  # type: ignore[arg-type]
    if probe := _probes.get(scope["path"]):
        with callers.acting_as(callers.SERVICE):
            return await probe(scope, receive, send)
    return await admission.serve(_application_at(scope["path"]), scope, receive, send)


def _application_at(path: str) -> ASGIApp:
    if path.startswith(_QUICK_PATHS):
        return _slow if path.startswith(_SLOW_AMONG_THEM) else _quick
    if path.rstrip("/").startswith(f"{_PREFIX}/mcp/"):
        return _gateway
    if path.startswith(f"{_PREFIX}/.well-known/oauth-"):
        return _protocols["oauth"]
    return _protocols.get(path[len(_PREFIX) + 1 :].partition("/")[0], _slow)
