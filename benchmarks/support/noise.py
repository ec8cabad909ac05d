"""Sends many calls at once from a process of its own, so that making them delays no measurement."""

import asyncio
import json
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple

import uvloop

_MCP_HEADERS = "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2025-06-18\r\n"


class Flood(NamedTuple):
    count: int
    path: str
    body: object = None  # makes it a POST. `{n}` in it becomes the call's number
    spacing: float = 0  # seconds between calls


def _call(flood, key, content):
    head = (
        f"{'POST' if content else 'GET'} {flood.path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Authorization: Bearer {key}\r\n{_MCP_HEADERS}Content-Type: application/json\r\n"
        f"Content-Length: {len(content)}\r\n\r\n"
    )
    return head.encode() + content


async def _send(port, flood, keys, seconds):
    template = b"" if flood.body is None else json.dumps(flood.body).encode()
    outcomes, writers = Counter(), []

    async def call(number):
        await asyncio.sleep(number * flood.spacing)
        content = template.replace(b"{n}", b"%d" % number)
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writers.append(writer)  # kept open, as a client's pool would
            writer.write(_call(flood, keys[number % len(keys)], content))
            outcomes[(await reader.readline())[9:12].decode() or "dropped"] += 1
        except OSError:
            outcomes["dropped"] += 1

    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await asyncio.gather(*map(call, range(flood.count)))
    outcomes["still open"] = flood.count - outcomes.total()
    for writer in writers:
        writer.close()
    return ", ".join(f"{count:,} {name}" for name, count in sorted(outcomes.items()) if count)


def _run(*arguments):
    return uvloop.run(_send(*arguments))


@contextmanager
def noisemaker():
    """Gives a function that starts a flood. Its future says how the calls ended."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield lambda port, flood, keys, seconds: process.submit(_run, port, flood, keys, seconds)
