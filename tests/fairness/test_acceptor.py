"""The order in which new connections reach the web server."""

import asyncio
import inspect
import socket
from contextlib import ExitStack, asynccontextmanager

import pytest
import uvicorn

from inbox.management import acceptor
from inbox.services.accounts import caller_names
from tests.fairness.loops import run


def head(key):
    return b"GET /v1/requests HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n\r\n" % key


@asynccontextmanager
async def accepting():
    """Gives a function that connects, and a queue of what the server is first given of each."""
    received = asyncio.Queue()

    class Server(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport = transport

        def data_received(self, data):
            received.put_nowait(data)
            self.transport.close()

    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=128))

        def connect(sent):
            client = stack.enter_context(socket.create_connection(listener.getsockname(), 30))
            client.sendall(sent)
            client.setblocking(False)
            return client

        accepted = acceptor.Acceptor([listener], Server)
        accepted.start()
        stack.callback(accepted.stop)
        async with asyncio.timeout(30):
            yield connect, received


@pytest.mark.parametrize("keys", [[b"noisy"] * 100, [b"false%d" % n for n in range(100)]])
def test_a_new_connection_does_not_wait_behind_another_callers(monkeypatch, keys):
    async def name_of(credential):
        return None if credential.secret.startswith("false") else credential.secret

    monkeypatch.setattr(caller_names.directory, "name_of", name_of)

    async def scenario():
        async with accepting() as (connect, received):
            for key in [*keys, b"quiet"]:
                connect(head(key))
            return [await received.get() for _ in range(101)]

    calls = run(scenario())

    assert calls.index(head(b"quiet")) < 30
    assert sorted(calls) == sorted(map(head, [*keys, b"quiet"]))


def test_headers_that_come_late_and_in_pieces_reach_the_server_whole():
    async def scenario():
        async with accepting() as (connect, received):
            slow = connect(b"")
            for piece in (head(b"slow")[:20], head(b"slow")[20:]):
                connect(head(b"prompt"))
                assert await received.get() == head(b"prompt")
                slow.sendall(piece)
            assert await received.get() == head(b"slow")

    run(scenario())


def test_what_is_not_http_reaches_the_server_at_once_to_be_refused():
    async def scenario():
        async with accepting() as (connect, received):
            connect(b"\x16\x03\x01")
            assert await received.get() == b"\x16\x03\x01"

    run(scenario())


def test_a_connection_that_never_makes_a_call_is_closed(monkeypatch):
    monkeypatch.setattr(acceptor, "IDLE_SECONDS", 0.01)

    async def scenario():
        async with accepting() as (connect, _):
            assert await asyncio.get_running_loop().sock_recv(connect(b""), 1) == b""

    run(scenario())


def test_uvicorn_still_builds_its_protocol_as_the_web_server_does():
    async def application(scope, receive, send):
        pass

    config = uvicorn.Config(application, log_config=None, ws="none")
    config.load()
    parameters = inspect.signature(config.http_protocol_class).parameters.values()

    needed = {one.name for one in parameters if one.default is one.empty}
    assert needed == {"config", "server_state", "app_state"}
    assert uvicorn.Server(config).server_state.connections == set()
