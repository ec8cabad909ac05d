"""Loads for any product that can create, read, wait and answer over HTTP on loopback."""

import asyncio
import json
import random
import time
from contextlib import ExitStack

import httptools

QUESTION = "Refund order 1042?"
CONTEXT = "The customer was charged twice for one parcel. " * 4
CLIENTS = 32
WARM_UP = 100
_CALL_SECONDS = 60


class Failed(Exception):
    pass


class Connection:
    """A bare keep-alive client. It shares the cores with the server, so it must cost little."""

    def __init__(self, port):
        self._port = port
        self._writer = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._writer:
            self._writer.close()

    def on_body(self, chunk):
        self._body += chunk

    def on_message_complete(self):
        self._complete = True

    async def call(self, method, path, key, body=None, header=""):
        if self._writer is None or self._reader.at_eof():
            self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
            f"{header}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        self._writer.write(head.encode() + content)
        self._body, self._complete = b"", False
        parser = httptools.HttpResponseParser(self)
        while not self._complete:
            if not (chunk := await self._reader.read(2**18)):
                raise Failed("the connection was closed")
            parser.feed_data(chunk)
        if parser.get_status_code() >= 300:
            raise Failed(f"HTTP {parser.get_status_code()}")
        return json.loads(self._body)


async def throughput(product, operation, count, seconds=30, clients=CLIENTS):
    """Operations a second from many clients at once, and how long each took."""
    numbers, latencies = iter(range(count)), []
    started = time.perf_counter()

    async def client():
        with Connection(product.port) as first, Connection(product.port) as second:
            for number in numbers:
                if (began := time.perf_counter()) > started + seconds:
                    return
                await operation(number, first, second)
                latencies.append(time.perf_counter() - began)

    async with asyncio.timeout(seconds + _CALL_SECONDS), asyncio.TaskGroup() as group:
        for _ in range(clients):
            group.create_task(client())
    return len(latencies) / (time.perf_counter() - started), latencies


async def create_many(product, count, clients=CLIENTS, **options):
    ids = []

    async def create(number, connection, _):
        ids.append(await product.create(connection, **options))

    return (*await throughput(product, create, count, 120, clients), ids)


async def reads(product, ids, count):
    async def read(number, connection, _):
        await product.read(connection, ids[number % len(ids)])

    return await throughput(product, read, count)


async def round_trips(product, count):
    async def round_trip(number, agent, person):
        request_id = await product.create(agent)
        await asyncio.gather(product.wait(agent, request_id), product.answer(person, request_id))

    return await throughput(product, round_trip, count, seconds=20)


async def _woken_at(product, connection, request_id, delay):
    await asyncio.sleep(delay)
    await product.wait(connection, request_id)
    return time.perf_counter()


async def wakes(product, *, waiting, samples, while_parked=lambda: None, wake_all=False):
    """Seconds from the start of an answer call to its agent's wake, with others waiting."""
    *_, ids = await create_many(product, waiting + samples)
    pauses = random.Random(1)
    with ExitStack() as stack:
        async with asyncio.timeout(180), asyncio.TaskGroup() as group:
            agents = []
            for request_id in ids:
                connection = stack.enter_context(Connection(product.port))
                # Spread over a second, so that a product that polls is caught at every phase.
                wait = _woken_at(product, connection, request_id, pauses.random())
                agents.append(group.create_task(wait))
                await asyncio.sleep(0.002)
            await asyncio.sleep(2)
            while_parked()
            latencies = []
            person = stack.enter_context(Connection(product.port))
            for request_id, agent in zip(ids[:samples], agents, strict=False):
                await asyncio.sleep(pauses.uniform(0.01, 0.05))
                started = time.perf_counter()
                await product.answer(person, request_id)
                latencies.append(await agent - started)
            if wake_all:
                rest = ids[samples:]
                await throughput(product, lambda n, c, _: product.answer(c, rest[n]), waiting, 150)
            else:
                for agent in agents:
                    agent.cancel()
    return latencies
