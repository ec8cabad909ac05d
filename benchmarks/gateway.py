"""What each gateway adds to an allowed tool call, and how that grows with the result's size."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.gateway import rig

_MEGABYTES = (1, 5, 10)


async def _median_ms(client, count, name, arguments):
    seconds = []
    for _ in range(count + 1):
        started = time.perf_counter()
        result = await client.call_tool(name, arguments)
        seconds.append(time.perf_counter() - started)
        assert not result.is_error, result
    return statistics.median(seconds[1:]) * 1000


def _cpu_seconds(processes):
    return sum(sum(one.cpu_times()[:2]) for one in processes)


async def _measure(bench, client, service):
    """Milliseconds: of a small call, of our CPU for it, and of each large one."""
    count = bench.size(500, 10)
    async with client as connected:
        await connected.list_tools(cursor=(await connected.list_tools()).next_cursor)
        await _median_ms(connected, 20, "look", {})
        server = psutil.Process(service.processes[0].pid)
        ours = [server, *server.children(recursive=True)]
        ours += [one for one in psutil.Process().children() if "--name" in one.cmdline()]
        before = _cpu_seconds(ours)
        small = await _median_ms(connected, count, "look", {})
        cpu = (_cpu_seconds(ours) - before) / (count + 1) * 1000
        large = [
            await _median_ms(connected, bench.size(7, 1), "large", {"amount": size * 10**6})
            for size in _MEGABYTES
        ]
    return small, cpu, large


def _compare(bench, label, direct, through, service):
    small, _, large = asyncio.run(_measure(bench, direct, service))
    gated, cpu, gated_large = asyncio.run(_measure(bench, through, service))
    figure = f"+{gated - small:.1f} ms ({small:.1f} directly), {cpu:.1f} ms of CPU"
    bench.report(f"{label}: an allowed call", figure)
    for size, plain, passed in zip(_MEGABYTES, large, gated_large, strict=True):
        figure = f"+{passed - plain:.0f} ms ({plain:.0f} directly)"
        bench.report(f"{label}: a result of {size} MB", figure)


def run(bench):
    with tempfile.TemporaryDirectory() as folder:
        shop = rig.Shop(Path(folder))
        with shop.over_http() as url:
            for store, production in (("PostgreSQL", True), ("SQLite", False)):
                with bench.service(production=production) as service:
                    _on(bench, store, service, shop, url)


def _on(bench, store, service, shop, url):
    upstreams = {"shop": {"url": url, "headers": rig.SHOP_HEADERS}}
    service.admin.configure(upstreams=upstreams, rules=[rig.rule("shop.*", "allow")])
    command = rig.gateway_command("shop", "--", *shop.command)
    through = rig.stdio_client(command, rig.variables_of(service, service.agent))
    _compare(bench, f"stdio, {store}", rig.stdio_client(shop.command), through, service)
    direct = rig.http_client(url, rig.SHOP_HEADERS["Authorization"].removeprefix("Bearer "))
    through = rig.http_client(f"{service.url}/mcp/shop", service.agent.key)
    _compare(bench, f"hosted, {store}", direct, through, service)
