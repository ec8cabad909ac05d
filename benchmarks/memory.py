"""Large downloads, lists and batches under a cap on memory, with a quiet agent beside them."""

import asyncio
import os
import socket
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import httpx

from askhuman import wire
from benchmarks.neighbours import Neighbours, Sink
from benchmarks.pages.full_inbox import seed
from benchmarks.support.harness import CAP_MB
from tests.support.browser import session_for
from tests.support.callers import body_of
from tests.support.programs import eventually

_LARGE = "A line of a long log, number 12345.\n" * 5500  # nearly the most that a context may hold

# Copies, since asking so many would take most of the run.
_COPY = """
from datetime import timedelta
from uuid import uuid4
from inbox.models import Request, clock
request = Request.objects.get(pk={id!r})
request.indexed_as, request.expires_at = request.status, clock.after(3600)
for number in range({count} - 1):
    request.pk, request.created_at = uuid4(), request.created_at + timedelta(microseconds=1)
    request.save(force_insert=True)
"""
_EXPIRE = """
from inbox.models import Request, clock
Request.objects.filter(conversation="expiring").update(expires_at=clock.now())
"""


async def _fetch(port, session, path, slow_seconds):
    """Takes a little at a time and then, to keep the run short, the rest. Gives the bytes read."""
    own = socket.socket()
    own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32 * 1024)
    own.connect(("127.0.0.1", port))
    reader, writer = await asyncio.open_connection(sock=own)
    headers = f"Host: 127.0.0.1\r\nCookie: askhuman_session={session}\r\nConnection: close"
    writer.write(f"GET {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    assert (head := await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200"), head
    total, slow_until = 0, time.monotonic() + slow_seconds
    while part := await reader.read(64 * 1024):
        total += len(part)
        await asyncio.sleep(0.5 if time.monotonic() < slow_until else 0)
    writer.close()
    return total


def _fetch_all(port, session, paths, slow_seconds):
    async def together():
        return await asyncio.gather(*(_fetch(port, session, one, slow_seconds) for one in paths))

    return asyncio.run(together())


class Cases:
    """Each prepares its input, and gives its title and the work to measure."""

    def __init__(self, bench, service):
        self.bench, self.service, self.agent = bench, service, service.agent
        session_for(service, "member@example.com", "member")
        self.admin_session = session_for(service, "admin@example.com", "admin")

    def page(self, path, **query):
        cookies = {"askhuman_session": self.admin_session}
        url = self.service.url + path
        return httpx.get(url, params=query, cookies=cookies, timeout=60).raise_for_status()

    def large_requests(self, conversation, count):
        arguments = {"log": _LARGE * 3}
        asked = self.agent.ask_to_run("post", arguments, context=_LARGE, conversation=conversation)
        self.service.shell(_COPY.format(id=asked["id"], count=count))

    def downloads(self):
        clients, size = self.bench.size(30, 2), wire.MAX_ATTACHMENT_BYTES
        files = [{"file": (f"{number}.bin", os.urandom(size))} for number in range(6)]
        ids = [body_of(self.agent.post("/v1/attachments", files=one), 201)["id"] for one in files]
        under = f"/requests/{self.agent.ask(attachments=ids)['id']}/card/files/"
        paths, slow = [under + one for one in ids * clients], self.bench.size(5, 1)

        def fetch():
            # In this process the clients would hold up the quiet agent, which is being timed.
            with ProcessPoolExecutor(1, get_context("spawn")) as apart:
                sizes = apart.submit(_fetch_all, self.service.port, self.admin_session, paths, slow)
                assert set(sizes.result()) == {size}

        return f"{clients} slow clients fetch six 10 MB files each", fetch

    def listing(self):
        count = self.bench.size(200, 10)
        self.large_requests("listed", count)

        def read_all():
            seen, page = 0, {"next_cursor": ""}
            while page["next_cursor"] is not None:
                query = {"conversation": "listed", "limit": 200, "cursor": page["next_cursor"]}
                page = body_of(self.agent.get("/v1/requests", params=query))
                seen += len(page["items"])
            assert seen == count
            self.agent.post("/v1/conversations/listed/cancel").raise_for_status()

        return f"Page through {count} requests of 800 KB", read_all

    def cancelling(self):
        count = self.bench.size(2000, 20)
        self.large_requests("cancelled", count)

        def cancel():
            self.agent.post("/v1/conversations/cancelled/cancel").raise_for_status()
            assert not self._open("cancelled")

        return f"Cancel a conversation of {count:,} of them", cancel

    def expiring(self):
        count = self.bench.size(300, 10)
        self.large_requests("expiring", count)

        def expire():
            self.service.shell(_EXPIRE)
            eventually(lambda: not self._open("expiring"), 120)

        return f"{count} of them expire together", expire

    def _open(self, conversation):
        query = {"conversation": conversation, "status": "pending", "limit": 1}
        return body_of(self.agent.get("/v1/requests", params=query))["items"]

    def chat(self):
        asked = self.agent.ask(conversation="tables")
        for number in range(50):
            table = "|a|b|c|d|\n|-|-|-|-|\n" + f"|{number}|order|12.50|paid|\n" * 1400
            said = {"conversation": "tables", "text": table}
            self.agent.post("/v1/messages", json=said).raise_for_status()
        url = f"{self.service.url}/requests/{asked['id']}/conversation"
        cookies = {"askhuman_session": self.admin_session}
        view = partial(httpx.get, url, cookies=cookies, timeout=60, follow_redirects=True)
        return "A chat of 50 large tables is viewed", lambda: view().raise_for_status()

    def inbox(self):
        count = self.bench.size(20_000, 300)
        seed(self.service, count)
        return f"The inbox is viewed, with {count:,} open", lambda: [
            self.page("/") for _ in range(5)
        ]


def run(bench):
    with bench.service() as service, Sink() as sink, ThreadPoolExecutor(1) as background:
        neighbours, cases = Neighbours(bench, service, sink, None), Cases(bench, service)
        bench.heading(f"Each process is capped at {CAP_MB} MB")
        for prepare in (
            *(cases.downloads, cases.listing, cases.cancelling),
            *(cases.expiring, cases.chat, cases.inbox),
        ):
            title, work = prepare()
            working = background.submit(work)
            neighbours.measure(title, working.done)
            working.result()
