"""What a budget and a shell condition cost beside a plain rule, and trying a rule on the past."""

import json
import statistics
import time

import httpx
import psycopg

from tests.support.browser import session_for

_SMALL = {"order": {"type": "string"}, "amount": {"type": "number", "maximum": 50}}
_LIMIT = {"per_seconds": 86400, "count": 10**7, "sum": {"amount": 10**9}}
_RULES = {
    "plain": {"when": _SMALL},
    "budget": {"when": _SMALL, "limit": _LIMIT},
    "shell": {"when": {**_SMALL, "order": {"shell": ["git status", "npm test *"]}}},
}
# Copies of one real request, each with arguments of its own, spread over 29 days.
_FILL = """
CREATE TEMP TABLE seed AS
SELECT n, gen_random_uuid() id, now() - interval '29 days' * (1 - n / {count}.0) asked
FROM generate_series(1, {count}) n;
INSERT INTO inbox_request
SELECT copy.* FROM inbox_request, seed, jsonb_populate_record(inbox_request, jsonb_build_object(
    'id', seed.id, 'created_at', asked, 'settled_at', asked, 'action',
    replace(replace(action, 'A-1', 'A-' || n), '340', round(n % 10000 / 100.0, 2)::text))) copy;
INSERT INTO inbox_response
SELECT copy.* FROM inbox_response, seed, jsonb_populate_record(
    inbox_response, jsonb_build_object('request_id', seed.id, 'approved', n % 700 > 0)) copy;
ANALYZE;
"""


def _allowed_calls(bench):
    with bench.service() as service:
        rules = [
            {"name": name, "action": name, "effect": "allow", **fields}
            for name, fields in _RULES.items()
        ]
        service.admin.configure(rules=rules)
        seconds = {name: [] for name in _RULES}
        for number in range(bench.size(600, 20)):
            arguments = {"order": f"git status && npm test {number}", "amount": 12.5}
            for name, taken in seconds.items():
                started = time.perf_counter()
                request = service.agent.ask_to_run(name, arguments)
                taken.append(time.perf_counter() - started)
                assert request["response"]["approved"]
    plain = statistics.median(seconds["plain"])
    for name, taken in seconds.items():
        median = statistics.median(taken)
        bench.report(f"an allowed call, {name}", f"{median * 1000:.2f} ms, {median / plain:.2f}x")


def _trials(bench):
    count = bench.size(100_000, 2_000)
    with bench.service() as service:
        request = service.agent.ask_to_run("refund", {"order": "A-1", "amount": 340})
        service.admin.answer(request, approved=True)
        service.stop()
        with psycopg.connect(service.environment["ASKHUMAN_DATABASE_URL"]) as database:
            database.execute(_FILL.format(count=count))
            database.execute("UPDATE inbox_request SET indexed_as = status")
        service.serve()
        cookies = {"askhuman_session": session_for(service, "admin@example.com", "admin")}
        with httpx.Client(base_url=service.url, cookies=cookies, timeout=60) as browser:
            page = browser.get("/settings/rules/edit").text
            token = page.partition('name="csrfmiddlewaretoken" value="')[2].partition('"')[0]
            form = {"csrfmiddlewaretoken": token, "name": "r", "action": "refund", "do": "try"}
            form |= {"effect": "allow", "when": json.dumps(_SMALL)}
            budget = {"sum": "amount: 100000", "per_seconds": "1 day"}

            def try_rule(**more):
                # A post that repeats the one before would be given its stored reply.
                given = {**form, **more, "name": f"r{time.monotonic()}"}
                assert (
                    f"Of {count + 1} calls" in browser.post("/settings/rules/edit", data=given).text
                )

            bench.time(f"trying a rule on {count:,} requests", try_rule, times=3)
            bench.time("the same, with a budget", lambda: try_rule(**budget), times=3)
            drafts = "/insights/always-approved"
            bench.time("always approved", lambda: browser.get(drafts).raise_for_status(), times=3)


def run(bench):
    _allowed_calls(bench)
    _trials(bench)
