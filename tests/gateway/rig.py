"""Upstreams, both gateways in front of them, and the official Python client as the host."""

import json
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from pathlib import Path

import httpx2
from anyio.from_thread import start_blocking_portal
from filelock import FileLock
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from tests.gateway import shop
from tests.support.callers import body_of
from tests.support.programs import eventually, find_program, free_port, is_listening
from tests.support.server import ASKHUMAN, ROOT, clean_environment

SERVERS = Path(__file__).with_name("servers")
SHOP_HEADERS = {"Authorization": shop.SECRET}


@cache
def _npm_packages():
    """The folder of the servers' packages from npm, which are installed on first use."""
    installed = SERVERS / "node_modules" / ".package-lock.json"
    with FileLock(ROOT / ".venv" / "npm.lock"):
        lock = SERVERS / "package-lock.json"
        if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
            subprocess.run([find_program("npm"), "ci", "--ignore-scripts"], cwd=SERVERS, check=True)
    return installed.parent


def npm_server(name):
    return _npm_packages() / "@modelcontextprotocol" / f"server-{name}" / "dist" / "index.js"


def node(*arguments):
    _npm_packages()
    return [find_program("node"), "--import", SERVERS / "loopback.js", *arguments]


@contextmanager
def listening(command, port):
    """Runs an HTTP server, and gives the URL of its MCP endpoint."""
    environment = clean_environment(PORT=str(port))
    with subprocess.Popen([*map(str, command)], env=environment, stdout=subprocess.DEVNULL) as one:
        try:
            eventually(lambda: is_listening(port), 90)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            one.kill()


class Shop:
    def __init__(self, folder):
        self.folder = folder
        self.command = [sys.executable, shop.__file__, folder]

    def over_http(self):
        port = free_port()
        return listening([*self.command, port], port)

    def ran(self):
        """The calls that ran since this was last asked."""
        path = self.folder / "ran"
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return [tuple(json.loads(line)) for line in lines]

    def describe(self, text):
        (self.folder / "description").write_text(text)


def gateway_command(name, *options):
    return [str(one) for one in (ASKHUMAN, "gateway", "--name", name, *options)]


def variables_of(service, agent):
    return clean_environment(ASKHUMAN_BASE_URL=service.url, ASKHUMAN_API_KEY=agent.key)


async def _accept(context, params):
    return types.ElicitResult(action="accept", content={})


def stdio_client(command, variables=None, **options):
    server = StdioServerParameters(
        command=str(command[0]), args=[*map(str, command[1:])], env=variables
    )
    return Client(server, elicitation_callback=_accept, **options)


@asynccontextmanager
async def http_client(url, key=None, auth=None, **options):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with httpx2.AsyncClient(headers=headers, auth=auth, timeout=60, verify=False) as http:
        transport = streamable_http_client(url, http_client=http, max_sse_event_size=None)
        async with Client(transport, elicitation_callback=_accept, **options) as client:
            yield client


class Host:
    """Drives a client from blocking code."""

    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def do(self, method, *arguments, **options):
        return self.begin(method, *arguments, **options).result(60)

    def begin(self, method, *arguments, **options):
        function = getattr(self.client, method)
        return self._portal.start_task_soon(lambda: function(*arguments, **options))

    def call(self, name, **arguments):
        return self.do("call_tool", name, arguments)


@contextmanager
def connected(client):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as entered:
        yield Host(portal, entered)


def text_of(result):
    return " ".join(part.text for part in result.content if part.type == "text")


def status_of(result):
    """Why the gateway answered in the tool's place, or None if it did not."""
    return (result.meta or {}).get("askhuman/status")


def open_requests(agent):
    return body_of(agent.get("/v1/requests", params={"status": "pending"}))["items"]


def asked(agent):
    """The one request that this agent has open, once it has."""
    [request] = eventually(lambda: open_requests(agent))
    return request


def rule(action, effect, **more):
    return {"name": action, "action": action, "effect": effect, **more}
