"""Asks an upstream for its tools, for the settings page. The SDK makes this slow to import."""

import asyncio

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from adapters import network
from askhuman.gateway.gate import hints_of
from askhuman.wire import JsonObject
from inbox.services.common.errors import Unavailable
from inbox.services.configuration import upstreams

_SECONDS = 10
_MOST_TOOLS = 2000


def listed(upstream: upstreams.Upstream) -> list[JsonObject]:
    """Each tool's name, description and hints. Raises Unavailable, with the likely cause."""
    statuses: list[int] = []
    try:
        return asyncio.run(_list(*upstreams.destination(upstream), statuses))
    except Unavailable:
        raise
    except TimeoutError:
        raise Unavailable(f"The server did not answer in {_SECONDS} seconds.") from None
    except Exception:  # the SDK's own words may quote the URL
        raise Unavailable(_cause(statuses)) from None


def _cause(statuses: list[int]) -> str:
    if not statuses:
        return "The server cannot be reached, or its certificate is not trusted. Check the URL."
    if statuses[-1] in (401, 403):
        return f"The server did not accept the credentials (HTTP {statuses[-1]})."
    return (
        f"The server listed no tools (HTTP {statuses[-1]}). Check that the URL is its Streamable "
        "HTTP endpoint."
    )


async def _list(url: str, headers: dict[str, str], statuses: list[int]) -> list[JsonObject]:
    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(response.status_code)

    http = httpx2.AsyncClient(
        headers=headers,
        verify=network.new_tls_context(),
        proxy=network.proxy_for(url),
        trust_env=False,
        timeout=None,
        event_hooks={"response": [note]},
    )
    tools: list[JsonObject] = []
    transport = streamable_http_client(url, http_client=http, max_sse_event_size=16 * 1024**2)
    async with asyncio.timeout(_SECONDS), http, Client(transport) as client:
        cursor = None
        while len(tools) < _MOST_TOOLS:
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                hints = hints_of(tool.model_dump(by_alias=True))
                tools.append({"name": tool.name, "description": tool.description, "hints": hints})
            if not (cursor := page.next_cursor):
                break
    return tools[:_MOST_TOOLS]
