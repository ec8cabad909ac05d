"""The inbox with 20,000 open requests, for each role, on both stores."""

import asyncio
import time
from contextlib import AsyncExitStack

import httpx
import psutil

from benchmarks.pages.inbox import cpu_seconds, open_inbox, until
from benchmarks.support.harness import spread
from tests.support.browser import session_for

ROLES = ("admin", "responder", "member")
# The name of the action of the request that is nth, in SQL.
SHAPES = {
    "all alike": "'refund'",
    "all different": "'tool' || conversation",
    "in 400 kinds": "'tool' || (CAST(conversation AS integer) / 50)",
}

# Every request names the member, whose inbox then has as much to sort as an admin's.
_SEED = """
from datetime import timedelta
from django.db import connection, transaction
from inbox.models import Assignment, Person, Request, SearchText
from inbox.models.sql import prepared
template, member = Request.objects.get(pk={id!r}), Person.objects.get(role="member")
fields = {{one.attname: getattr(template, one.attname) for one in prepared.stored_fields(Request)}}
del fields["id"]
with transaction.atomic():  # locked, since the service may be indexing it
    Request.objects.select_for_update().get(pk=template.pk).delete()
requests = [
    Request(**fields | dict(
        question=f"Refund order {{n}}?",
        conversation=str(n),
        created_at=template.created_at - timedelta(seconds={count} - n),
        expires_at=template.expires_at + timedelta(seconds=n),
        indexed_as="pending",
    ))
    for n in range({count})
]
with transaction.atomic():
    prepared.insert_many(requests)
    Assignment.objects.bulk_create(Assignment(request=one, person=member) for one in requests)
    SearchText.objects.bulk_create(
        SearchText(
            request=one,
            created_at=one.created_at,
            words=f" refund order {{one.conversation}}",
            outdated=False,
        )
        for one in requests
    )
"""
_RESHAPE = """
from django.db import connection
with connection.cursor() as cursor:
    cursor.execute("UPDATE inbox_request SET action_name = {name}")
    if connection.vendor == "postgresql":
        cursor.execute("VACUUM FULL")
        cursor.execute("VACUUM ANALYZE")
"""


def seed(service, count):
    """The service must have one member."""
    template = service.agent.ask_to_run("refund", {"amount": 40})
    service.shell(_SEED.format(id=template["id"], count=count))


def _time_page(bench, service, session, what, path):
    cookies = {"askhuman_session": session}
    with httpx.Client(base_url=service.url, cookies=cookies, timeout=60) as browser:
        seconds = []
        for _ in range(bench.size(9, 2)):
            started = time.perf_counter()
            browser.get(path).raise_for_status()
            seconds.append(time.perf_counter() - started)
    bench.report(what, f"{spread(seconds[1:])}, best {min(seconds) * 1000:.1f} ms")


async def _live(bench, service, sessions):
    server = psutil.Process(service.processes[0].pid)
    async with AsyncExitStack() as stack, asyncio.timeout(120):
        for which in ("first", "next"):
            started = time.perf_counter()
            socket = await open_inbox(stack, service, sessions["responder"])
            await until(socket, '"rows": {"')
            seconds = time.perf_counter() - started
            bench.report(f"A process's {which} live inbox connects", f"{seconds * 1000:.0f} ms")
        await asyncio.sleep(2)
        used, idle = cpu_seconds(server), bench.size(4, 1)
        await asyncio.sleep(idle)
        bench.report("Keeping them open", f"{(cpu_seconds(server) - used) / idle:.1%} CPU")
        arrivals = []
        for number in range(bench.size(10, 2)):
            await asyncio.sleep(0.2)
            started = time.perf_counter()
            service.agent.ask(f"Arrival {number}?", urgency="high")
            await until(socket, f"Arrival {number}?")
            arrivals.append(time.perf_counter() - started)
        bench.report("A new request reaches the inbox", spread(arrivals))


def run(bench):
    count = bench.size(20_000, 300)
    for store, production in (("PostgreSQL", True), ("SQLite", False)):
        with bench.service(production=production) as service:
            sessions = {role: session_for(service, f"{role}@example.com", role) for role in ROLES}
            seed(service, count)
            bench.heading(f"{count:,} open requests on {store}")
            for shape, name in SHAPES.items():
                service.shell(_RESHAPE.format(name=name))
                for role, session in sessions.items():
                    _time_page(bench, service, session, f"Inbox, {shape}, {role}", "/")
            for role, session in sessions.items():
                _time_page(
                    bench, service, session, f"Search for a word in all, {role}", "/?q=refund"
                )
                _time_page(
                    bench, service, session, f"Search for a word in one, {role}", "/?q=19999"
                )
            asyncio.run(_live(bench, service, sessions))
