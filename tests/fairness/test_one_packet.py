"""A reply's head waits for its body, but never for long."""

import asyncio
import socket

import pytest

from inbox.management import one_packet
from tests.fairness.loops import run

HEAD = b"HTTP/1.1 200 OK\r\n\r\n"


def received(client):
    try:
        return client.recv(1000, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return b""


async def send_body(transport):
    transport.write(b"body")


async def close(transport):
    transport.close()


async def send_nothing(transport):
    await asyncio.sleep(0)


@pytest.mark.parametrize(
    ("then", "expected"), [(send_body, HEAD + b"body"), (close, HEAD), (send_nothing, HEAD)]
)
def test_a_head_leaves_with_whatever_comes_next(then, expected):
    async def scenario():
        server, client = socket.socketpair()
        loop = asyncio.get_running_loop()
        real, _ = await loop.connect_accepted_socket(asyncio.Protocol, server)
        transport = one_packet.Transport(real)
        with client:
            transport.write(HEAD)
            at_first = received(client)
            await then(transport)
            sent = received(client)
            transport.close()
            await asyncio.sleep(0)
            return at_first, sent, received(client)

    assert run(scenario()) == (b"", expected, b"")
