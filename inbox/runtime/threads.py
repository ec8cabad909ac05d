"""The threads that may use the database. There are few, so connections stay few and open."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar, TypeVarTuple

from django.db import OperationalError, connection

from inbox.models.sql import driver
from inbox.runtime import callers
from inbox.runtime.callers import Caller
from inbox.runtime.fair_queue import FairQueue

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
Outcome = tuple[Any, BaseException | None]

WRITE_PATIENCE_SECONDS = 4.0
_current_pool: ContextVar["Pool | None"] = ContextVar("pool", default=None)


class NoThreadInTime(OperationalError):
    """A write has not begun, and will not. As a rule, those ahead of it are waiting for a lock."""


class _MustWrite(BaseException):
    """Django would turn an Exception into a 500."""


def about_to_write() -> None:
    """For an agent's read that finds something to write, such as a deadline that has passed.

    It starts again among the caller's writes, so that its wait for a lock holds up no read.
    """
    if _current_pool.get() is quick and not callers.current.get().writes:
        raise _MustWrite


def switch_often() -> None:
    """A call or a send lets go of the interpreter dozens of times.

    Beside a busy thread it waits this long to get it back each time. Python's default is 5 ms.
    """
    sys.setswitchinterval(0.001)


def with_connection(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Call a function on a long-lived thread, replacing a connection that has died meanwhile."""
    driver.begin_work()
    return function(*arguments)


@dataclass(eq=False, slots=True)
class _Job:
    caller: Caller
    work: Callable[[], Any]
    report: Callable[[Outcome], object]


class Pool:
    """Runs jobs for `callers.current`, in the order that a FairQueue gives."""

    def __init__(
        self,
        name: str,
        size: int,
        statement_seconds: float = driver.SLOW_SECONDS,
        most_when_alone: int | None = None,
    ) -> None:
        self._name, self._statement_seconds = name, statement_seconds
        self._lock = threading.Lock()
        self._queue: FairQueue[_Job] = FairQueue(size, most_when_alone)
        # The thread that worked last goes next: its connection needs no check, and is warm.
        self._idle: list[SimpleQueue[_Job]] = []
        self._threads = 0

    @property
    def backlog(self) -> int:
        """How many of the current caller's jobs are waiting."""
        return self._queue.backlog(callers.current.get())

    def expect_costly(self) -> None:
        with self._lock:
            self._queue.expect_costly(callers.current.get())

    def serves_others(self, name: str) -> bool:
        return any(caller.name != name for caller in tuple(self._queue.running))

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        caller, work = callers.current.get(), partial(function, *arguments)
        try:
            return await self._run(caller, work, may_give_up=caller.writes)
        except _MustWrite:
            return await self._run(caller._replace(writes=True), work, may_give_up=False)

    async def _run(self, caller: Caller, work: Callable[[], T], *, may_give_up: bool) -> T:
        loop = asyncio.get_running_loop()
        done: asyncio.Future[T] = loop.create_future()

        def report(outcome: Outcome) -> None:
            loop.call_soon_threadsafe(_settle, done, outcome)

        job = _Job(caller, work, report)
        timer = None
        if not self._submit(job) and may_give_up:
            timer = loop.call_later(WRITE_PATIENCE_SECONDS, self._give_up, job)
        try:
            return await done
        except asyncio.CancelledError:
            self._withdraw(job)
            raise
        finally:
            if timer:
                timer.cancel()

    def call(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """The blocking form of `run`, for threads that should hold no connection themselves."""
        done: Future[T] = Future()
        report = partial(_settle, done)
        self._submit(_Job(callers.current.get(), partial(function, *arguments), report))
        return done.result()

    def _submit(self, job: _Job) -> bool:
        """Whether it has started at once."""
        with self._lock:
            self._queue.add(job.caller, job)
            self._start_jobs()
            return not self._queue.backlog(job.caller)

    def _withdraw(self, job: _Job) -> bool:
        with self._lock:
            return self._queue.remove(job.caller, job)

    def _give_up(self, job: _Job) -> None:
        if self._withdraw(job):
            job.report((None, NoThreadInTime("earlier writes have not finished")))

    def _start_jobs(self) -> None:
        while job := self._queue.start():
            (self._idle.pop() if self._idle else self._new_thread()).put(job)

    def _new_thread(self) -> SimpleQueue[_Job]:
        jobs: SimpleQueue[_Job] = SimpleQueue()
        self._threads += 1
        name = f"{self._name}_{self._threads}"
        threading.Thread(target=self._work_forever, args=[jobs], name=name, daemon=True).start()
        return jobs

    def _work_forever(self, jobs: SimpleQueue[_Job]) -> None:
        _current_pool.set(self)
        job = None
        while True:
            job = self._work(job or jobs.get(), jobs)

    def _work(self, job: _Job, jobs: SimpleQueue[_Job]) -> _Job | None:
        """Gives this thread's next job if there is one, which saves waking another."""
        callers.current.set(job.caller)
        began = time.thread_time()
        outcome: Outcome
        try:
            driver.begin_work(self._statement_seconds)
            outcome = job.work(), None
        except BaseException as error:
            outcome = None, error
        cpu_seconds = time.thread_time() - began
        with self._lock:
            self._queue.finish(job.caller, cpu_seconds)
            following = self._queue.start()
            if following is None:
                self._idle.append(jobs)
            self._start_jobs()
        with suppress(RuntimeError):  # its event loop has closed
            job.report(outcome)
        return following


def _settle(done: asyncio.Future[Any] | Future[Any], outcome: Outcome) -> None:
    result, error = outcome
    if done.cancelled():
        return
    if error is None:
        done.set_result(result)
    else:  # an asyncio future refuses to carry StopIteration
        done.set_exception(RuntimeError(error) if isinstance(error, StopIteration) else error)


# Agents' calls; nothing slow may run here. With SQLite there is no server to wait for, so a lone
# caller's threads would only take the interpreter from each other.
quick = Pool("quick", 4, driver.QUICK_SECONDS, 1 if connection.vendor == "sqlite" else None)
pages = Pool("pages", 6)  # pages, uploads and whatever else may take a while
background = Pool("background", 2)  # the database steps of senders and sweeps
probes = Pool("probes", 0, driver.QUICK_SECONDS)  # one thread, since it has one caller


def others_are_served(name: str) -> bool:
    return any(pool.serves_others(name) for pool in (quick, pages, probes))


@contextmanager
def giving_way() -> Iterator[None]:
    """For a step in native code, which stops every other thread while it runs.

    Others who have work under way then get as long for themselves.
    """
    began = time.thread_time()
    try:
        yield
    finally:
        spent, name = time.thread_time() - began, callers.current.get().name
        if spent > 0.001 and (others_are_served(name) or background.serves_others(name)):
            time.sleep(spent)
