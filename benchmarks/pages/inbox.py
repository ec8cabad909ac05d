"""Pages, search and live updates over a large history. INBOX_REQUESTS sets its size."""

import asyncio
import base64
import json
import os
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from functools import partial

import httpx
import psutil
import psycopg
from websockets.asyncio.client import connect

from benchmarks.support import driver
from benchmarks.support.harness import spread
from tests.support.browser import session_for

_SECONDS_APART = 30
_TOPICS = "refund deploy invoice export migration access contract shipment backup release"

# Request n is a copy of a real one, but for these. Its words are as search would gather them:
# some in every request, a topic in a tenth, a customer in a thousandth, an order in one.
VARIED = {
    "id": "md5(n::text)::uuid",
    "agent_id": "CASE WHEN n %% 5000 = 0 THEN %(rare_agent)s ELSE agent_id END",
    "question": "format('Approve the %%s for order %%s?', topic, 10000000 + n)",
    "context": "format('The customer c%%sx was charged twice for one parcel.', n %% 997)",
    "kind": "CASE WHEN n > %(open)s AND n %% 20 = 1 THEN 'notification' ELSE kind END",
    "urgency": "(ARRAY['low', 'normal', 'normal'])[n %% 3 + 1]",
    "created_at": "at",
    "expires_at": "CASE WHEN n <= %(open)s THEN now() + interval '1 day' END",
    "settled_at": "CASE WHEN n > %(open)s THEN at + interval '20 seconds' END",
    "status": "outcome",
    "indexed_as": "outcome",
}
NUMBERED = f"""
    SELECT n, now() - n * interval '{_SECONDS_APART} seconds' AS at,
        (string_to_array('{_TOPICS}', ' '))[n %% 10 + 1] AS topic,
        CASE WHEN n <= %(open)s THEN 'pending' WHEN n %% 20 = 1 THEN 'notified'
            WHEN n %% 50 = 2 THEN 'expired' ELSE 'answered' END AS outcome
    FROM generate_series(%(count)s, 1, -1) AS n"""
ANSWERS = """
    INSERT INTO inbox_response
        (request_id, answer, approved, respondent, approvers, source, verified)
    SELECT id, 'Done', ascii(id::text) %% 8 > 0, 'oncall@example.com', '[]', 'inbox', true
    FROM inbox_request WHERE status = 'answered'"""
_WORDS = """
    INSERT INTO inbox_searchtext (request_id, created_at, outdated, words)
    SELECT id, created_at, false,
        rtrim(' ' || translate(lower(question || ' ' || context), '?.', ''))
    FROM inbox_request"""


def _seed(service, count, pending):
    service.serve()
    template = service.agent.ask(kind="approval")
    service.new_agent("rare")
    service.stop()
    with psycopg.connect(service.environment["ASKHUMAN_DATABASE_URL"], autocommit=True) as db:
        db.execute("SET maintenance_work_mem = '256MB'; DELETE FROM inbox_searchtext")
        columns = [one.name for one in db.execute("SELECT * FROM inbox_request").description]
        [rare_agent] = db.execute("SELECT id FROM inbox_agent WHERE name = 'rare'").fetchone()
        indexes = db.execute(
            """SELECT indexname, indexdef FROM pg_indexes
            WHERE indexname LIKE 'request\\_%' OR indexname LIKE 'wording\\_%'"""
        ).fetchall()
        db.execute(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
        db.execute("SET session_replication_role = replica")  # skips checks of foreign keys
        copied = ", ".join(VARIED.get(name, name) for name in columns)
        values = {"count": count, "open": pending, "rare_agent": rare_agent, "id": template["id"]}
        copies = f"""INSERT INTO inbox_request SELECT {copied}
            FROM ({NUMBERED}) AS numbered, inbox_request WHERE id = %(id)s"""
        for statement in (copies, ANSWERS, _WORDS):
            db.execute(statement, values)
        for _, definition in indexes:
            db.execute(definition)
        db.execute("VACUUM ANALYZE")
        db.execute("CHECKPOINT")


def _cursor(days_ago):
    moment = datetime.now(UTC) - timedelta(days=days_ago)
    return base64.urlsafe_b64encode(int(moment.timestamp() * 1e6).to_bytes(8) + bytes(16)).decode()


def _pages(bench, service, count):
    halfway = _cursor(count * _SECONDS_APART / 2 / 86400)
    pages = {
        "Inbox": "/",
        "History, first page": "/history",
        "History, halfway back": f"/history?cursor={halfway}",
        "History of a rare agent": "/history?agent=rare",
        "History of rejections": "/history?outcome=rejected",
        "History of a kind that never occurs": "/history?kind=expertise",
        "Search of the inbox": "/?q=refund",
        "Search for a word in every request": "/history?q=customer",
        "Search for a word in a tenth, halfway back": f"/history?q=refund&cursor={halfway}",
        "Search for a word in a thousandth": "/history?q=c123x",
        "Search for an old order, in common words": f"/history?q=the+order+{10_000_000 + count}",
        "Search for a common word, of a rare agent": "/history?q=customer&agent=rare",
        "Search for a word in none": "/history?q=zebra",
        "Search for common words that never meet": "/history?q=refund+deploy",
    }
    cookies = {"askhuman_session": session_for(service, "oncall@example.com", "responder")}
    with httpx.Client(base_url=service.url, cookies=cookies, timeout=60) as browser:
        for name, path in pages.items():
            bench.time(name, lambda path=path: browser.get(path).raise_for_status(), 20)


_SIGN_IN_MANY = """
from django.test import Client
from inbox.models import Person
for number in range({count}):
    client = Client()
    client.force_login(Person.objects.create(email=f"person{{number}}@example.com"))
    print(client.session.session_key)
"""


async def open_inbox(stack, service, session):
    url, cookie = service.url.replace("http", "ws") + "/live", f"askhuman_session={session}"
    options = {"origin": service.url, "additional_headers": {"Cookie": cookie}, "proxy": None}
    socket = await stack.enter_async_context(connect(url, **options))
    await socket.send(json.dumps({"list": 1, "rows": 50}))
    return socket


async def until(socket, text):
    while text not in await socket.recv():
        pass


async def _live(bench, service, sessions):
    server = psutil.Process(service.processes[0].pid)
    async with AsyncExitStack() as stack, asyncio.timeout(120):
        agent = stack.enter_context(driver.Connection(service.port))
        call = partial(agent.call, "POST", key=service.agent.key)
        sockets = [await open_inbox(stack, service, session) for session in sessions]
        await asyncio.gather(*(until(socket, '"rows": {"') for socket in sockets))

        async def arrival(number):
            await asyncio.sleep(0.3)
            body = {"question": f"Arrival {number}?", "urgency": "high", "timeout_seconds": 600}
            started = time.perf_counter()
            asked = await call("/v1/requests", body=body)
            await asyncio.gather(*(until(socket, body["question"]) for socket in sockets))
            seconds = time.perf_counter() - started
            await call(f"/v1/requests/{asked['id']}/cancel")
            return seconds

        quiet = [await arrival(number) for number in range(bench.size(30, 3))]
        bench.report(f"A new request reaches all of {len(sockets)} inboxes", spread(quiet))
        churn = asyncio.create_task(_churn(service))
        used, started = cpu_seconds(server), time.perf_counter()
        busy = [await arrival(-number) for number in range(1, bench.size(20, 3))]
        share = (cpu_seconds(server) - used) / (time.perf_counter() - started)
        churn.cancel()
        bench.report("The same, among 200 changes a second", f"{spread(busy)}, {share:.0%} CPU")


async def _churn(service):
    with driver.Connection(service.port) as agent:
        for _ in range(6000):
            pause = asyncio.create_task(asyncio.sleep(0.01))
            asked = await agent.call("POST", "/v1/requests", service.agent.key, {"question": "?"})
            await agent.call("POST", f"/v1/requests/{asked['id']}/cancel", service.agent.key)
            await pause


def cpu_seconds(server):
    return sum(sum(one.cpu_times()[:2]) for one in (server, *server.children(recursive=True)))


def run(bench):
    count = int(os.environ.get("INBOX_REQUESTS") or bench.size(1_000_000, 3000))
    pending = min(1000, count // 2)
    with bench.installation() as service:
        _seed(service, count, pending)
        bench.heading(f"{count:,} requests, {pending:,} of them pending")
        service.serve("--no-worker")
        _pages(bench, service, count)
        sessions = service.shell(_SIGN_IN_MANY.format(count=bench.size(200, 10))).split()
        asyncio.run(_live(bench, service, sessions))
