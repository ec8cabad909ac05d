"""The few JSON-RPC messages that a gateway reads or writes itself."""

import uuid
from dataclasses import dataclass
from typing import Any

from mcp import types
from mcp.shared import inbound

from askhuman import tracing
from askhuman.wire import JsonObject

CALL = "tools/call"
CANCELLED = "notifications/cancelled"
LISTEN = "subscriptions/listen"
PROGRESS = "notifications/progress"
_ENVELOPE = ("jsonrpc", "id", "method", "params", "result", "error")
_DESCRIBES_HOST = (
    types.PROTOCOL_VERSION_META_KEY,
    types.CLIENT_INFO_META_KEY,
    types.CLIENT_CAPABILITIES_META_KEY,
)


class Malformed(Exception):
    """A message that must not be passed on, since the upstream might read a tool call in it."""

    def __init__(self, detail: str, code: int = types.INVALID_REQUEST) -> None:
        super().__init__(detail)
        self.code = code


class UpstreamFailed(Exception):
    """The upstream gave no reply. The text completes "The server NAME ...", and holds no secret."""

    def __init__(self, cause: str, *, was_sent: bool = True) -> None:
        super().__init__(cause)
        self.was_sent = was_sent


def checked(message: object) -> JsonObject:
    """A host's message, with only the members that JSON-RPC defines."""
    if not isinstance(message, dict):
        raise Malformed("Send one JSON-RPC message at a time, as an object.")
    method = message.get("method", "")
    if not isinstance(method, str) or not method.isprintable():
        raise Malformed("method must be one line of text.")
    if method != CALL and method.strip().casefold() == CALL:
        raise Malformed(f"The method is spelled {CALL}.", types.METHOD_NOT_FOUND)
    if method == CALL and type(message.get("id")) not in (int, str):
        raise Malformed(f"{CALL} needs an id.")
    # Some parsers would take "Method" for "method".
    return {name: message[name] for name in _ENVELOPE if name in message}


def params_of(message: JsonObject) -> JsonObject:
    return _object(message.get("params"))


def meta_of(message: JsonObject) -> JsonObject:
    return _object(params_of(message).get("_meta"))


def trace_of(message: JsonObject, in_headers: tracing.Trace | None = None) -> tracing.Trace | None:
    return tracing.read(meta_of(message), in_headers)


def _object(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def cancelled_id(message: JsonObject) -> int | str | None:
    """The id of the request that this message cancels, if it cancels one."""
    request_id = params_of(message).get("requestId")
    is_cancel = message.get("method") == CANCELLED and isinstance(request_id, int | str)
    return request_id if is_cancel else None


def is_reply_to(message: object, request: JsonObject) -> bool:
    is_reply = isinstance(message, dict) and "method" not in message
    return is_reply and _object(message).get("id") in (request["id"], None)


def error(request_id: object, code: int, detail: str) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": detail}}


def routing_headers(message: JsonObject, tool: JsonObject | None = None) -> dict[str, str]:
    """What HTTP repeats from the body of a request that needs no handshake, in lower case."""
    version = meta_of(message).get(types.PROTOCOL_VERSION_META_KEY)
    if not isinstance(version, str) or "method" not in message:
        return {}
    params, method = params_of(message), message["method"]
    headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: method}
    name = params.get(inbound.NAME_BEARING_METHODS.get(method, "taskId"))
    if isinstance(name, str):
        headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
    if tool:
        places = inbound.x_mcp_header_map(tool.get("inputSchema"))
        headers |= inbound.mcp_param_headers(places, _object(params.get("arguments")))
    return {name.lower(): value for name, value in headers.items()}


@dataclass(frozen=True)
class Call:
    """A host's `tools/call`."""

    message: JsonObject
    name: str
    arguments: JsonObject

    @classmethod
    def of(cls, message: JsonObject) -> "Call":
        params = params_of(message)
        name, arguments = params.get("name"), params.get("arguments")
        if not isinstance(name, str) or not isinstance(arguments, dict | None):
            detail = "A call takes the tool's name, and its arguments as an object."
            raise Malformed(detail, types.INVALID_PARAMS)
        for given in params.keys() - {"name", "arguments"}:
            if given.casefold() in ("name", "arguments"):
                raise Malformed(f"Write {given} in lower case.", types.INVALID_PARAMS)
        return cls(message, name, arguments or {})

    @property
    def params(self) -> JsonObject:
        return params_of(self.message)

    def with_arguments(self, arguments: JsonObject) -> JsonObject:
        return {**self.message, "params": {**self.params, "arguments": arguments}}

    def listing(self, cursor: str | None) -> JsonObject:
        """A request for the tools as this call's host would be shown them."""
        meta = meta_of(self.message)
        params: JsonObject = {} if cursor is None else {"cursor": cursor}
        if about_host := {name: meta[name] for name in _DESCRIBES_HOST if name in meta}:
            params["_meta"] = about_host
        request_id = f"askhuman-{uuid.uuid4()}"
        return {"jsonrpc": "2.0", "id": request_id, "method": "tools/list", "params": params}

    def progress(self, count: int, text: str) -> JsonObject | None:
        token = meta_of(self.message).get("progressToken")
        if token is None:
            return None
        # Progress must rise, so this stays under whatever the tool will report.
        params = {"progressToken": token, "progress": count / 1e6, "message": text}
        return {"jsonrpc": "2.0", "method": PROGRESS, "params": params}

    def tool_error(self, text: str, **facts: Any) -> JsonObject:
        """The reply that tells a model why its call gave no result."""
        if "task" in self.params:  # such a host accepts only a task, or an error
            return error(self.message["id"], types.INTERNAL_ERROR, text)
        result = {
            "content": [{"type": "text", "text": text}],
            "isError": True,
            "_meta": {f"askhuman/{name}": value for name, value in facts.items()},
        }
        if types.PROTOCOL_VERSION_META_KEY in meta_of(self.message):
            result["resultType"] = "complete"
        return {"jsonrpc": "2.0", "id": self.message["id"], "result": result}
