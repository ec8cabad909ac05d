"""Calls an upstream over Streamable HTTP. Nothing is sent twice, and no redirect is followed."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache

import aiohttp
from pydantic_core import from_json, to_json

from adapters import network
from askhuman.gateway.messages import UpstreamFailed
from askhuman.text import MASK
from askhuman.wire import JsonObject
from inbox.services.configuration import upstreams
from inbox.services.configuration.upstreams import Upstream

EVENTS = "text/event-stream"
JSON = "application/json"
_CONNECT_SECONDS = 10
# Shorter than servers keep an idle connection: a call that meets its end cannot be repeated.
_IDLE_SECONDS = 2
_MOST_BYTES = 64 * 1024**2
_BLANK_LINE = re.compile(rb"\n\r?\n")
# A server on the transport of 2024 opens with its own address, which may hold the secret.
_ENDPOINT_EVENT = re.compile(rb"^event: ?endpoint\r?$", re.MULTILINE)


@cache
def _session(_: asyncio.AbstractEventLoop) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(
        limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=network.new_tls_context()
    )
    # With a cookie jar, one agent's calls would carry another's cookies.
    session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
    _closers.add(asyncio.create_task(_close_with_loop(session)))
    return session


_closers: set[asyncio.Task[None]] = set()


async def _close_with_loop(session: aiohttp.ClientSession) -> None:
    async with session:
        await asyncio.Future()


@asynccontextmanager
async def exchange(
    upstream: Upstream,
    method: str,
    headers: dict[str, str],
    message: JsonObject | None,
    patience: float | None = None,
) -> AsyncIterator[aiohttp.ClientResponse]:
    """The response. A failure to get or read it is an UpstreamFailed, which never names the URL."""
    url, credentials = upstreams.destination(upstream)
    # Never the host's own type: with a charset such as UTF-7, the upstream would read another
    # message than the one that was checked.
    body_type = {} if message is None else {"content-type": JSON}
    try:
        async with _session(asyncio.get_running_loop()).request(
            method,
            url,
            data=None if message is None else aiohttp.BytesPayload(to_json(message)),
            headers={**headers, **body_type, **credentials},
            allow_redirects=False,
            proxy=network.proxy_for(url),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=patience),
        ) as response:
            _check(response.status)
            yield response
    except aiohttp.ClientSSLError:
        raise UpstreamFailed("has no certificate that is trusted", was_sent=False) from None
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL):
        raise UpstreamFailed("cannot be reached", was_sent=False) from None
    except aiohttp.SocketTimeoutError:
        raise UpstreamFailed(f"was silent for {patience:g} seconds") from None
    except aiohttp.ClientError:
        raise UpstreamFailed("stopped before it replied") from None


def _check(status: int) -> None:
    # Passed on, a 401 would make the host sign in again here, and its body may quote the secret.
    if status == 401:
        raise UpstreamFailed("did not accept the gateway's credentials", was_sent=False)
    if 300 <= status < 400:
        raise UpstreamFailed("has moved, so an admin must correct its URL", was_sent=False)


def masked(raw: bytes, secrets: list[bytes]) -> bytes:
    """A server's error, or a tool that echoes its request, may quote what only we may know."""
    for secret in secrets:
        raw = raw.replace(secret, MASK.encode())
    return raw


def split_off_unfinished(raw: bytes, secrets: list[bytes]) -> tuple[bytes, bytes]:
    """What can be passed on, and the end that the next chunk may make a secret of."""
    raw = masked(raw, secrets)
    begun = (size for one in secrets for size in range(len(one)) if raw.endswith(one[:size]))
    cut = len(raw) - max(begun, default=0)
    return raw[:cut], raw[cut:]


def _parsed(text: bytes) -> JsonObject | None:
    with suppress(ValueError):
        if isinstance(message := from_json(text), dict):
            return message
    return None


@dataclass(frozen=True)
class Part:
    """One server-sent event, or the whole of a JSON body."""

    raw: bytes
    message: JsonObject | None
    event_id: bytes | None = None

    @classmethod
    def of(cls, message: JsonObject, event_id: bytes | None = None) -> "Part":
        head = b"id: " + event_id + b"\n" if event_id else b""
        return cls(head + b"event: message\ndata: " + to_json(message) + b"\n\n", message, event_id)

    @classmethod
    def from_event(cls, raw: bytes) -> "Part":
        fields = [line.partition(b":") for line in raw.splitlines()]
        data = b"\n".join(value for name, _, value in fields if name == b"data")
        event_id = next((value.strip() for name, _, value in fields if name == b"id"), None)
        return cls(raw, _parsed(data), event_id)


async def parts(
    upstream: Upstream, response: aiohttp.ClientResponse, patience: float | None = None
) -> AsyncIterator[Part]:
    """In time linear in their size. A body that is not JSON gives a part with no message.

    A server goes on sending keep-alives while its tool hangs, so those count as silence.
    """
    is_stream = response.content_type == EVENTS
    secrets, unread = upstreams.secrets_of(upstream), bytearray()
    heard_at, asked_host = time.monotonic(), False
    async for chunk in response.content.iter_any():
        searched = max(len(unread) - 2, 0)
        unread += chunk
        while is_stream and (end := _BLANK_LINE.search(unread, searched)):
            part = Part.from_event(masked(bytes(unread[: end.end()]), secrets))
            yield part
            if part.message:
                # Then it may be waiting for the host's user.
                heard_at, asked_host = time.monotonic(), "id" in part.message
            elif patience and not asked_host and time.monotonic() - heard_at > patience:
                raise aiohttp.SocketTimeoutError
            del unread[: end.end()]
            searched = 0
        if len(unread) > _MOST_BYTES:
            raise UpstreamFailed(f"sent a message of over {_MOST_BYTES >> 20} MB")
    if not is_stream:
        body = masked(bytes(unread), secrets)
        yield Part(body, _parsed(body))


async def stream(upstream: Upstream, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """A body that may never end, as a host may see it."""
    if response.content_type != EVENTS:
        secrets, held = upstreams.secrets_of(upstream), b""
        async for chunk in response.content.iter_any():
            ready, held = split_off_unfinished(held + chunk, secrets)
            yield ready
        yield held
        return
    async for part in parts(upstream, response):
        if _ENDPOINT_EVENT.search(part.raw):
            return
        yield part.raw
