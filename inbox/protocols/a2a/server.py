"""Serves a recipient's card and its JSON-RPC endpoint."""

import asyncio
import logging
from collections.abc import AsyncIterator

from a2a.server.jsonrpc_models import JSONParseError
from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from sse_starlette import EventSourceResponse
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from inbox.protocols import endpoint
from inbox.protocols.a2a.caller import Address, Caller
from inbox.protocols.a2a.card import card_of
from inbox.protocols.a2a.handler import Call, Handler
from inbox.runtime import threads
from inbox.services.common.errors import Invalid

# It logs each caller's mistake with a traceback and the input. The handler logs our own.
logging.getLogger("a2a").setLevel(logging.CRITICAL)

_PING_SECONDS = 2.5  # the Python client gives up after 5 s of silence
_dispatcher = JsonRpcDispatcher(Handler(), enable_v0_3_compat=True)


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    address = Address.of(scope)
    if scope["method"] in ("GET", "HEAD"):
        has_key = address.secret or "Authorization" in Headers(scope=scope)
        caller = await Caller.of(scope) if has_key else None
        card = await threads.quick.run(card_of, address, caller)
        response = JSONResponse(card, headers={"Cache-Control": "no-store"})
    elif scope["method"] == "POST" and not address.card:
        return await _dispatch(await Caller.of(scope), scope, receive, send)
    else:
        allowed = "GET" if address.card else "GET, POST"
        error = {"detail": f"This URL takes only {allowed}.", "code": "method_not_allowed"}
        response = JSONResponse(error, 405, {"Allow": allowed})
    return await response(scope, receive, send)


async def _dispatch(caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
    try:
        body = await endpoint.json_body(scope)
    except Invalid as refusal:
        error = build_error_response(None, JSONParseError(message=refusal.detail))
        return await JSONResponse(error)(scope, receive, send)
    call = Call(caller, scope, body.get("params") if isinstance(body, dict) else None)
    request = Request({**scope, "auth": call}, receive)
    await request.body()
    working = asyncio.create_task(_dispatcher.handle_requests(request))
    try:
        if await _begins_reply(call, working, receive):
            await _reply(call, working)(scope, receive, send)
    finally:
        working.cancel()
    return None


async def _begins_reply(call: Call, working: asyncio.Task[Response], receive: Receive) -> bool:
    """True once there is a response or a long wait for a person. False if the caller has left."""
    leaving = asyncio.ensure_future(receive())  # after the body, only a disconnect can come
    try:
        while not leaving.done():
            await asyncio.wait(
                [working, leaving], timeout=_PING_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            if working.done() or call.is_waiting:
                return not leaving.done()
        return False
    finally:
        leaving.cancel()


def _reply(call: Call, working: asyncio.Task[Response]) -> Response:
    if not working.done():
        unbuffered = {"X-Accel-Buffering": "no", "Cache-Control": "no-store"}
        return StreamingResponse(_padded(working), 200, unbuffered, "application/json")
    if call.http_refusal:
        raise call.http_refusal
    response = working.result()
    if isinstance(response, EventSourceResponse):
        response.ping_interval = _PING_SECONDS
    return response


async def _padded(working: asyncio.Task[Response]) -> AsyncIterator[bytes]:
    """A send blocks by default, perhaps for days. JSON may begin with any amount of space."""
    while not working.done():
        yield b" "
        await asyncio.wait([working], timeout=_PING_SECONDS)
    yield bytes(working.result().body)
