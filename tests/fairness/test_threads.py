"""Whose job gets a thread."""

import asyncio
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from askhuman_site import sqlite_writers
from inbox.runtime import callers, threads
from inbox.runtime.callers import Caller
from inbox.runtime.fair_queue import FairQueue
from tests.support.programs import eventually

NOISY, QUIET = Caller("noisy", writes=True), Caller("quiet", writes=True)


def add(queue, caller, count=1):
    for _ in range(count):
        queue.add(caller, (caller.name, object()))


def started(queue):
    return [name for name, _ in iter(queue.start, None)]


def test_a_lone_caller_takes_the_pool_and_a_newcomer_still_starts_at_once():
    queue = FairQueue(4)
    add(queue, NOISY, 100)
    assert started(queue) == ["noisy"] * 4

    add(queue, QUIET, 2)

    assert started(queue) == ["quiet"]


def test_a_cap_holds_until_another_caller_comes():
    queue = FairQueue(4, most_when_alone=1)
    add(queue, NOISY, 10)
    assert started(queue) == ["noisy"]

    add(queue, QUIET, 10)

    assert started(queue) == ["quiet", "noisy", "quiet"]


def test_a_flood_passes_the_cap():
    queue = FairQueue(4, most_when_alone=1)
    add(queue, NOISY, 800)
    assert started(queue) == ["noisy"] * 4


def test_a_freed_thread_goes_to_whoever_holds_fewest():
    queue = FairQueue(4)
    add(queue, NOISY, 100)
    started(queue)
    add(queue, QUIET, 100)

    for _ in range(20):
        started(queue)
        queue.finish(queue.running[0], 0.001)
    started(queue)

    assert (queue.running.count(NOISY), queue.running.count(QUIET)) == (2, 2)


def test_many_callers_take_turns():
    queue, order = FairQueue(0), []
    for name in "abc":
        add(queue, Caller(name, writes=True), 2)

    while names := started(queue):
        order += names
        queue.finish(queue.running[0], 0.001)

    assert order == list("abcabc")


def test_stuck_writes_leave_a_thread_for_reads():
    queue = FairQueue(4)
    for name in "abcdefgh":
        add(queue, Caller(name, writes=True), 5)
    assert len(started(queue)) == 5

    add(queue, Caller("a"))

    assert started(queue) == ["a"]


def test_costly_jobs_run_one_at_a_time_until_they_are_cheap_again():
    queue = FairQueue(4)
    add(queue, NOISY)
    started(queue)
    queue.finish(NOISY, 0.2)
    add(queue, NOISY, 100)
    assert started(queue) == ["noisy"]

    for _ in range(10):
        queue.finish(NOISY, 0.001)
        started(queue)

    assert len(queue.running) == 4


def test_a_write_that_gets_no_thread_is_refused_and_never_runs(monkeypatch):
    monkeypatch.setattr(threads, "WRITE_PATIENCE_SECONDS", 0)
    pool, unlocked, ran = threads.Pool("test", 0), threading.Event(), []

    async def scenario():
        with callers.acting_as(NOISY):
            stuck = asyncio.create_task(pool.run(unlocked.wait, 60))
            await asyncio.sleep(0)
            with pytest.raises(threads.NoThreadInTime):
                await pool.run(ran.append, "refused write")
        await pool.run(ran.append, "read")
        unlocked.set()
        await stuck
        with callers.acting_as(NOISY):
            await pool.run(ran.append, "later write")

    with ThreadPoolExecutor(1) as own_thread:  # Playwright may have a loop running on this one
        own_thread.submit(asyncio.run, scenario()).result()

    assert ran == ["read", "later write"]


def connect(path, timeout=60):
    options = {"isolation_level": None, "check_same_thread": False, "timeout": timeout}
    return closing(sqlite3.connect(path, factory=sqlite_writers.Connection, **options))


def test_an_sqlite_writer_cannot_go_again_ahead_of_one_that_is_waiting(tmp_path):
    path = tmp_path / "store"
    with connect(path) as noisy, connect(path) as quiet, ThreadPoolExecutor(1) as pool:
        noisy.cursor().execute("CREATE TABLE writes (name)")
        noisy.cursor().execute("BEGIN IMMEDIATE")
        pool.submit(quiet.cursor().execute, "INSERT INTO writes VALUES ('quiet')")
        eventually(sqlite_writers._queues[str(path)].front.locked)

        noisy.commit()
        noisy.cursor().execute("INSERT INTO writes VALUES ('noisy')")

        assert noisy.execute("SELECT name FROM writes").fetchall() == [("quiet",), ("noisy",)]


@pytest.mark.parametrize("end", ["commit", "rollback", "close"])
def test_an_sqlite_writer_gives_up_in_time_and_can_write_afterwards(tmp_path, end):
    with connect(tmp_path / "store") as first, connect(tmp_path / "store", 0.01) as second:
        first.cursor().execute("BEGIN IMMEDIATE")
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            second.cursor().execute("BEGIN IMMEDIATE")

        getattr(first, end)()

        second.cursor().execute("BEGIN IMMEDIATE")
        assert second.in_transaction


@pytest.mark.parametrize(("cpu_seconds", "started"), [(0.1, 1), (0.002, 4)])
def test_jobs_that_may_be_costly_start_one_at_a_time_until_one_is_timed(cpu_seconds, started):
    queue, caller = FairQueue(4), Caller("batches", writes=True)
    for job in range(10):
        queue.expect_costly(caller)
        queue.add(caller, job)

    assert list(iter(queue.start, None)) == [0]
    queue.finish(caller, cpu_seconds)
    assert len(list(iter(queue.start, None))) == started
