"""The audit page, its export and the insights page, over a million requests and events."""

import subprocess
import sys
import time

import httpx
import psycopg

from benchmarks.support.harness import megabytes
from tests.support.browser import session_for
from tests.support.server import ROOT

# Copies of one real request, spread over 90 days, 20 agents and 5 routes.
_FILL = """
INSERT INTO inbox_agent
SELECT copy.* FROM inbox_agent, generate_series(1, 20) n, jsonb_populate_record(
    inbox_agent, jsonb_build_object('id', 100 + n, 'name', 'agent-' || n)) copy;
CREATE TEMP TABLE seed AS
SELECT n, gen_random_uuid() id, now() - interval '90 days' * (1 - n / {count}.0) ended
FROM generate_series(1, {count}) n;
INSERT INTO inbox_event (at, type, actor, request_id, detail)
SELECT ended, type, CASE WHEN n % 2 = 0 THEN actor ELSE 'agent:agent-' || n % 20 END,
    seed.id, detail
FROM seed JOIN inbox_event ON type = (ARRAY['request.answered', 'request.created'])[1 + n % 2]
ORDER BY n;
INSERT INTO inbox_request
SELECT copy.* FROM inbox_request, seed, jsonb_populate_record(inbox_request, jsonb_build_object(
    'id', seed.id, 'agent_id', 101 + n % 20, 'route_name', 'route-' || n / 20 % 5,
    'settled_at', ended, 'created_at', ended - interval '1 second' * (n % 4000))) copy;
INSERT INTO inbox_response
SELECT copy.* FROM inbox_response, seed, jsonb_populate_record(
    inbox_response, jsonb_build_object('request_id', seed.id, 'approved', n % 7 > 0)) copy;
UPDATE inbox_installation SET counted_until = NULL;
DELETE FROM inbox_dailycount;
ANALYZE;
"""
_COUNT_DAYS = """
from inbox.services.reports import daily_counts
for _ in range({count} // daily_counts.BATCH + 1):
    daily_counts.catch_up()
"""


def _fill(service, count):
    service.serve()
    request = service.agent.ask_to_run("refund", {"order": "A-1041", "amount": 340})
    service.admin.answer(request, approved=True)
    service.stop()
    with psycopg.connect(service.environment["ASKHUMAN_DATABASE_URL"]) as database:
        database.execute(_FILL.format(count=count))


def _count_days(bench, service, count):
    started = time.perf_counter()
    script = _COUNT_DAYS.format(count=count)
    command = [sys.executable, ROOT / "manage.py", "shell", "--no-imports", "-c", script]
    subprocess.run(command, cwd=service.folder, env=service.environment, check=True)
    rate = count / (time.perf_counter() - started)
    bench.report("requests counted a second, when catching up", f"{rate:,.0f}")


def _browser(service, role):
    cookies = {"askhuman_session": session_for(service, f"{role}@example.com", role)}
    return httpx.Client(base_url=service.url, cookies=cookies, timeout=60)


def _export(bench, browser, server, extension, count):
    before = peak = sum(megabytes(server))
    started, lines = time.perf_counter(), 0
    with browser.stream("GET", f"/audit/export.{extension}") as response:
        for chunk in response.iter_bytes(1 << 23):
            lines += chunk.count(b"\n")
            peak = max(peak, sum(megabytes(server)))
    assert lines >= count
    rate = lines / (time.perf_counter() - started)
    bench.report(f"export as {extension}", f"{rate:,.0f} events a second, +{peak - before:.0f} MB")


def run(bench):
    count = bench.size(1_000_000, 20_000)
    with bench.installation() as service:
        _fill(service, count)
        _count_days(bench, service, count)
        server = service.serve()
        with _browser(service, "auditor") as auditor, _browser(service, "responder") as responder:
            month_ago = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 30 * 86400))
            for what, browser, path in (
                ("audit page", auditor, "/audit"),
                ("audit page, a month back", auditor, f"/audit?until={month_ago}"),
                ("audit page, one actor", auditor, "/audit?actor=agent:agent-7"),
                ("audit page, changes to settings", auditor, "/audit?type=settings"),
                ("insights, 30 days", auditor, "/insights"),
                ("insights, 90 days, as a responder", responder, "/insights?days=90"),
            ):
                bench.time(what, lambda b=browser, p=path: b.get(p).raise_for_status(), times=10)
            for extension in ("csv", "jsonl"):
                _export(bench, auditor, server, extension, count)
