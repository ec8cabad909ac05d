"""A batch beside single creates, and how soon agents wake when 300 are approved together."""

import asyncio
import re
import time
import uuid
from contextlib import ExitStack

import httpx
import psutil
import uvloop

from benchmarks.support import driver, products
from tests.support.browser import session_for


def run(bench):
    for name, production in {"PostgreSQL": True, "SQLite": False}.items():
        with bench.service(production=production) as service:
            uvloop.run(_waking(bench, service, name))
            uvloop.run(_storing(bench, service, name))


def _refund(number):
    arguments = {"order": f"A-{number}", "amount": 10 + number % 40, "currency": "EUR"}
    return {
        "question": f"Refund order A-{number}?",
        "kind": "approval",
        "action": {"name": "refund", "arguments": arguments},
    }


async def _create_batch(service, connection, size):
    items = [_refund(n) | {"idempotency_key": str(uuid.uuid4())} for n in range(size)]
    reply = await connection.call("POST", "/v1/requests/batch", service.agent.key, {"items": items})
    return [one["id"] for one in reply["items"]]


def _cpu_seconds(service):
    """Of the service's own processes, without the database's."""
    root = psutil.Process(service.processes[0].pid)
    return sum(sum(one.cpu_times()[:2]) for one in (root, *root.children(recursive=True)))


async def _storing(bench, service, store):
    product, size, rounds = products.AskHuman(service), bench.size(500, 50), bench.size(6, 2)

    async def single(number, connection, _):
        key = f"Idempotency-Key: {uuid.uuid4()}\r\n"
        await connection.call("POST", "/v1/requests", service.agent.key, _refund(number), key)

    async def batch(_, connection, __):
        await _create_batch(service, connection, size)

    rates = []
    for what, operation, each, clients in [
        ("single creates, one client", single, 1, 1),
        (f"single creates, {driver.CLIENTS} clients", single, 1, driver.CLIENTS),
        (f"batches of {size}, one client", batch, size, 1),
    ]:
        before = _cpu_seconds(service)
        rate, calls = await driver.throughput(
            product, operation, rounds * size // each, clients=clients
        )
        cpu = (_cpu_seconds(service) - before) / (len(calls) * each)
        rates.append(rate * each)
        bench.report(f"{store}: {what}", f"{rates[-1]:,.0f}/s, {cpu * 1000:.2f} ms of CPU each")
    bench.report(f"{store}: batches over the faster of those", f"{rates[2] / max(rates[:2]):.1f}x")


async def _waking(bench, service, store):
    product = products.AskHuman(service)
    cookies = {"askhuman_session": session_for(service, "oncall@example.com", "responder")}

    async def woken_at(connection, request_id):
        await product.wait(connection, request_id)
        return time.perf_counter()

    with ExitStack() as stack:
        connect = lambda: stack.enter_context(driver.Connection(service.port))  # noqa: E731
        ids = await _create_batch(service, connect(), bench.size(300, 20))
        async with (
            asyncio.timeout(120),
            httpx.AsyncClient(base_url=service.url, cookies=cookies, timeout=60) as browser,
            asyncio.TaskGroup() as group,
        ):
            agents = [group.create_task(woken_at(connect(), one)) for one in ids]
            await asyncio.sleep(2)
            await browser.get(f"/requests/{ids[0]}/like")  # loads the templates
            table = await browser.get(f"/requests/{ids[0]}/like")
            form = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', table.text))
            before, pressed_at = _cpu_seconds(service), time.perf_counter()
            await browser.post(table.url, data=form | {"verdict": "approve", "request": ids})
    last, cpu = max(one.result() for one in agents) - pressed_at, _cpu_seconds(service) - before
    bench.report(
        f"{store}: a table of {len(ids)}", f"{table.elapsed.total_seconds() * 1000:.0f} ms"
    )
    bench.report(f"{store}: from Approve to the last wake", f"{last:.2f} s, {cpu:.2f} s of CPU")
