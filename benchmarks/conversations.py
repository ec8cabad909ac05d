"""A2A calls, and how soon a person's message reaches its agent."""

import asyncio
import time
import uuid
from contextlib import ExitStack
from types import SimpleNamespace

from benchmarks.support import driver
from benchmarks.support.driver import Connection
from benchmarks.support.harness import spread


async def rpc(connection, key, method, **params):
    call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return (await connection.call("POST", "/a2a/default", key, call))["result"]


async def _a2a(bench, server):
    ids = []

    async def send(number, connection, _):
        message = {"messageId": uuid.uuid4().hex, "role": "user", "parts": [{"text": "Go ahead?"}]}
        params = {"message": message, "configuration": {"blocking": False}}
        ids.append((await rpc(connection, server.key, "message/send", **params))["id"])

    async def get(number, connection, _):
        await rpc(connection, server.key, "tasks/get", id=ids[number % len(ids)])

    await driver.throughput(server, send, 1, clients=1)  # loads the SDK
    for label, operation in (("A2A 0.3 message/send", send), ("A2A 0.3 tasks/get", get)):
        rate, latencies = await driver.throughput(server, operation, bench.size(2000, 40), 10)
        bench.report(label, f"{rate:,.0f}/s, {spread(latencies)}")


async def _messages(bench, server):
    waiting, latencies = bench.size(500, 10), []

    async def received_at(connection, number):
        path = f"/v1/messages?seconds=50&after=0&conversation=c{number}"
        assert (await connection.call("GET", path, server.key))["items"]
        return time.perf_counter()

    with ExitStack() as stack:
        person, *agents = (stack.enter_context(Connection(server.port)) for _ in range(waiting + 1))
        async with asyncio.timeout(60), asyncio.TaskGroup() as group:
            polls = [group.create_task(received_at(one, n)) for n, one in enumerate(agents)]
            await asyncio.sleep(bench.size(3, 0.5))
            for number, poll in enumerate(polls[:100]):
                body = {"agent": "default", "conversation": f"c{number}", "text": "Status?"}
                started = time.perf_counter()
                await person.call("POST", "/api/admin/messages", server.admin_key, body)
                latencies.append(await poll - started)
            for poll in polls:
                poll.cancel()
    bench.report(f"message to its agent's wake, {waiting} polls parked", spread(latencies))


def run(bench):
    with bench.service() as service:
        server = SimpleNamespace(
            port=service.port, key=service.agent.key, admin_key=service.admin.key
        )
        asyncio.run(_a2a(bench, server))
        asyncio.run(_messages(bench, server))
