"""Serves a recipient's card and its JSON-RPC endpoint."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from a2a.server.jsonrpc_models import JSONParseError
from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from inbox.protocols.a2a.caller import Address, Caller
from inbox.protocols.a2a.card import card_of
from inbox.protocols.a2a.handler import Call, Handler
from inbox.runtime import threads
from inbox.services.common.errors import Invalid
from inbox.services.schemas import json_input

# It logs each caller's mistake with a traceback and the input. The handler logs our own.
logging.getLogger("a2a").setLevel(logging.CRITICAL)

_dispatcher = JsonRpcDispatcher(Handler(), enable_v0_3_compat=True)


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    address = Address.of(scope)
    if scope["method"] in ("GET", "HEAD"):
        has_key = address.secret or "Authorization" in Headers(scope=scope)
        caller = await Caller.of(scope) if has_key else None
        card = await threads.quick.run(card_of, address, caller)
        response: Response | None = JSONResponse(card, headers={"Cache-Control": "no-store"})
    elif scope["method"] == "POST" and not address.card:
        response = await _dispatch(await Caller.of(scope), scope, receive)
    else:
        allowed = "GET" if address.card else "GET, POST"
        error = {"detail": f"This URL takes only {allowed}.", "code": "method_not_allowed"}
        response = JSONResponse(error, 405, {"Allow": allowed})
    if response:
        await response(scope, receive, send)


async def _dispatch(caller: Caller, scope: Scope, receive: Receive) -> Response | None:
    try:
        body = json_input.parse(scope["body"])
    except Invalid as refusal:
        return JSONResponse(build_error_response(None, JSONParseError(message=refusal.detail)))
    call = Call(caller, scope, body.get("params") if isinstance(body, dict) else None)
    request = Request({**scope, "auth": call}, receive)
    await request.body()
    response = await _unless_caller_leaves(_dispatcher.handle_requests(request), receive)
    if call.http_refusal:
        raise call.http_refusal
    return response


async def _unless_caller_leaves(
    work: Coroutine[Any, Any, Response], receive: Receive
) -> Response | None:
    """A send blocks by default, perhaps for days. After the body, only a disconnect can come."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        return working.result() if working.done() else None
    finally:
        working.cancel()
        leaving.cancel()
