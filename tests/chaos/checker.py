"""Compares what clients were told with what the database holds. It reads the tables directly."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from datetime import UTC, datetime
from uuid import UUID

import psycopg

# Shorter than a poll. The time for which the database was away does not count.
_WAKE_SECONDS = 12


def _query(service, sql):
    url = service.environment.get("ASKHUMAN_DATABASE_URL")
    store = psycopg.connect(url) if url else sqlite3.connect(service.data_dir / "askhuman.sqlite3")
    with closing(store):
        return [(str(UUID(str(row[0]))), *row[1:]) for row in store.execute(sql).fetchall()]


def _seconds(moment):
    parsed = datetime.fromisoformat(str(moment))
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def _time_up(start, end, outages):
    return end - start - sum(max(0, min(end, back) - max(start, away)) for away, back in outages)


def _outcome(told):
    return told["status"], (told["response"] or {}).get("answer")


def check(service, jobs, accepted, outages):
    """What is wrong: for each broken promise, the numbers of the jobs that it was broken for."""
    rows = _query(
        service,
        "SELECT id, status, answer, settled_at FROM inbox_request"
        " LEFT JOIN inbox_response ON request_id = id WHERE question LIKE 'Job %'",
    )
    stored = {request_id: rest for request_id, *rest in rows}
    ended = "('request.answered', 'request.cancelled', 'request.expired')"
    endings = Counter(_query(service, f"SELECT request_id FROM inbox_event WHERE type IN {ended}"))
    notices, callbacks = defaultdict(set), defaultdict(set)
    for call in list(accepted):
        event = call.json
        told = event["data"]["request"]
        if event["type"] == "request.created":
            notices[told["id"]].add(call.headers["webhook-id"])
        else:
            callbacks[told["id"]].add((call.headers["webhook-id"], _outcome(told)))

    problems = defaultdict(list)
    if len(stored) > len(jobs):
        problems["a retry made a second request"].append(len(stored) - len(jobs))
    for job in jobs:
        heard = notices[job.id], callbacks[job.id]
        for problem in _problems(job, stored.get(job.id), endings[job.id,], *heard, outages):
            problems[problem].append(job.number)
    return dict(problems)


def _problems(job, row, endings, notices, callbacks, outages):
    yield from job.errors
    if row is None:
        yield "an acknowledged request was lost"
        return
    status, answer, settled_at = row
    if endings > 1 or any(_outcome(told) != (status, answer) for told in job.outcomes):
        yield "an outcome was lost, or there were two"
    if len(notices) > 1 or len(callbacks) > 1:
        yield "a repeat had another id"
    if status == "pending":
        if job.plan != "leave":
            yield "a request never ended"
        elif not notices:
            yield "an open request was not notified"
        return
    overslept = (_time_up(_seconds(settled_at), at, outages) for at in job.slept_until)
    if not job.woken or any(late > _WAKE_SECONDS for late in overslept):
        yield "a waiter was not woken"
    if job.with_callback and (status, answer) not in {outcome for _, outcome in callbacks}:
        yield "a callback was not delivered"
