"""Parks callers until something changes. A parked caller holds no thread and no connection."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from typing import Any, TypeVar

from channels import DEFAULT_CHANNEL_LAYER
from channels.layers import channel_layers, get_channel_layer
from django.conf import settings
from django.db import Error as DatabaseFailure

from inbox.models import Message, Request, clock
from inbox.models.sql import driver
from inbox.runtime import callers, capacity, events, threads
from inbox.runtime.events import Change

logger = logging.getLogger(__name__)
T = TypeVar("T")
Listener = Callable[[list[Change]], None]

_SWEEP_SECONDS = 1.0
# A row's time is taken before its commit, so each sweep looks back over the one before.
_SWEEP_OVERLAP = timedelta(seconds=3)
_SWEEPS_TO_A_FULL_LOOK = 5
_REMEMBER_SECONDS = 10.0
_RESUBSCRIBE_SECONDS = 5.0
_MOST_BYTES_KEPT = 4096
# A thread of its own, since a write in the background can hang for long in a failover.
_sweeper = threads.Pool("sweep", 0, driver.QUICK_SECONDS)


@dataclass(frozen=True, slots=True)
class Pending:
    """Says that a result is worth reading again once `change` has happened."""

    change: Change
    seconds: float  # how long the caller is willing to wait
    recheck_seconds: float | None = None  # read again by then, with or without an event
    on_leave: Callable[[], None] | None = None  # the caller went away while parked
    size: int = 0  # of the result, roughly
    # Makes the result from what `Room.wake_with` gives, on the event loop. None to read it instead.
    conclude: Callable[[bytes], Any] | None = None


def until_ended(
    request: Request,
    seconds: float,
    on_leave: Callable[[], None] | None = None,
    conclude: Callable[[bytes], Any] | None = None,
) -> Pending:
    """Wait for an open request. Reading it again at its deadline expires it, worker or none."""
    time_left = (request.expires_at - clock.now()).total_seconds() if request.expires_at else None
    ended = Change("ended", str(request.pk))
    return Pending(ended, seconds, time_left, on_leave, request.size, conclude)


class Room:
    """A process's parked callers and live listeners, behind one channel-layer subscription."""

    def __init__(self) -> None:
        self.closing = False
        self._parked: dict[Change, set[asyncio.Future[bool | bytes]]] = {}
        self._count = 0  # any thread may read this, but not walk `_parked`
        self._loop: asyncio.AbstractEventLoop | None = None
        self._recent: OrderedDict[Change, float] = OrderedDict()
        self._listeners: set[Listener] = set()

    def __len__(self) -> int:
        return self._count

    async def read_when_ready(
        self,
        read: Callable[[], T],
        pending_of: Callable[[T], Pending | None],
        pool: threads.Pool = threads.quick,
        weight: int = capacity.HEAVY_WAIT_WEIGHT,
    ) -> T:
        """Run `read` on the pool, and again after each change, until its result is not pending.

        When the caller's time is up, or the server stops, the latest result is given as it is.
        Raises capacity.NoRoom if the caller has its share of waits, of which this is `weight`.
        """
        loop = asyncio.get_running_loop()
        started = read_at = loop.time()
        result = await pool.run(read)
        pending = pending_of(result)
        if pending is None or pending.seconds <= 0:
            return result
        name = callers.current.get().name
        capacity.waits.take(name, weight)
        # Whatever the call had to write is written.
        token = callers.current.set(callers.Caller(name))
        try:
            while pending:
                # Thousands may wait on one large request, so that is read again at the end.
                kept = [result] if pending.size <= _MOST_BYTES_KEPT else []
                del result
                news = await self.park(pending, read_at, started + pending.seconds - loop.time())
                await capacity.turnstile.enter(name)  # thousands may have woken together
                if not news:
                    return kept[0] if kept else await pool.run(read)
                if isinstance(news, bytes) and pending.conclude:
                    concluded: T | None = pending.conclude(news)
                    if concluded is not None:
                        return concluded
                read_at = loop.time()
                result = await pool.run(read)
                pending = pending_of(result)
            return result
        finally:
            callers.current.reset(token)
            capacity.waits.give_back(name, weight)

    async def park(self, pending: Pending, read_at: float, seconds: float) -> bool | bytes:
        """Give False when the time is up. Anything else says that the change has happened."""
        if self.closing or seconds <= 0:
            return False
        # Covers a change in the instant between the read and now.
        if self._recent.get(pending.change, -1.0) >= read_at:
            return True
        recheck = pending.recheck_seconds is not None and pending.recheck_seconds <= seconds
        loop = asyncio.get_running_loop()
        woken: asyncio.Future[bool | bytes] = loop.create_future()
        delay = max(pending.recheck_seconds or 0, 0.001) if recheck else seconds
        timer = loop.call_later(delay, _resolve, woken, recheck)
        parked = self._parked.setdefault(pending.change, set())
        parked.add(woken)
        self._count += 1
        try:
            return await woken
        except asyncio.CancelledError:
            if pending.on_leave:
                pending.on_leave()
            raise
        finally:
            timer.cancel()
            parked.discard(woken)
            self._count -= 1
            if not parked:
                del self._parked[pending.change]

    def wake_with(self, change: Change, describe: Callable[[], bytes]) -> None:
        """Wake this process's callers ahead of the announcement. For any thread, after the commit.

        `describe` gives the new state. It is called only if someone is parked, and only once.
        """
        if self._loop and change in self._parked:
            self._loop.call_soon_threadsafe(self._resolve_all, change, describe())

    def _resolve_all(self, change: Change, news: bool | bytes) -> None:
        for woken in self._parked.get(change, ()):
            _resolve(woken, news)

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        """Call `listener` on the event loop with each batch of changes. It must not block."""
        self._listeners.add(listener)
        try:
            yield
        finally:
            self._listeners.discard(listener)

    def release(self) -> None:
        """Let every parked caller go, so that the server can stop at once."""
        self.closing = True
        for parked in self._parked.values():
            for woken in parked:
                _resolve(woken, False)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        self.closing, self._loop = False, asyncio.get_running_loop()
        tasks = [asyncio.create_task(job) for job in (self._subscribe(), self._sweep())]
        try:
            yield
        finally:
            self._loop = None
            for task in tasks:
                task.cancel()

    def _wake(self, changes: list[Change]) -> None:
        now = asyncio.get_running_loop().time()
        for change in changes:
            self._recent[change] = now
            self._recent.move_to_end(change)
            self._resolve_all(change, True)
        while self._recent and next(iter(self._recent.values())) < now - _REMEMBER_SECONDS:
            self._recent.popitem(last=False)
        for listener in tuple(self._listeners):
            listener(changes)

    async def _subscribe(self) -> None:
        while True:
            # A layer that has lost Redis does not always notice, so each try gets a new one.
            layer: Any = (
                channel_layers.make_backend(DEFAULT_CHANNEL_LAYER)
                if settings.REDIS_URL
                else get_channel_layer()
            )
            try:
                await self._receive(layer)
            except Exception as error:
                logger.info("Subscribing again after %r.", error)
            with suppress(Exception):
                await asyncio.wait_for(layer.flush(), _SWEEP_SECONDS)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _receive(self, layer: Any) -> None:
        """Pass changes on until the subscription fails to echo a probe."""
        async with asyncio.timeout(_RESUBSCRIBE_SECONDS):
            channel = await layer.new_channel()
            await layer.group_add(events.GROUP, channel)
        probe = asyncio.create_task(_probe(layer, channel))
        try:
            while True:
                async with asyncio.timeout(2 * _RESUBSCRIBE_SECONDS):
                    message = await layer.receive(channel)
                if changes := message["changes"]:
                    self._wake([Change(*change) for change in changes])
        finally:
            probe.cancel()

    async def _sweep(self) -> None:
        """Cover lost events with about two queries a second, however many callers are parked."""
        swept_at: datetime | None = None
        for number in count(1):
            await asyncio.sleep(_SWEEP_SECONDS)
            if not self._parked and not self._listeners:
                swept_at = None
                continue
            try:
                swept_at, found = await _sweeper.run(_changes_since, swept_at)
                if number % _SWEEPS_TO_A_FULL_LOOK == 0:
                    found += await _sweeper.run(_ended_among, list(self._parked))
                missed = [one for one in found if one in self._parked or one not in self._recent]
                if missed:
                    self._wake(missed)
            except DatabaseFailure:
                pass  # calls report it, and the next sweep starts from the same moment
            except Exception:
                logger.exception("A sweep failed.")


async def _probe(layer: Any, channel: str) -> None:
    with suppress(Exception):
        while True:
            await asyncio.sleep(_RESUBSCRIBE_SECONDS)
            await layer.group_add(events.GROUP, channel)  # in-memory groups lapse otherwise
            await layer.send(channel, {"type": "changes", "changes": []})


def _changes_since(swept_at: datetime | None) -> tuple[datetime, list[Change]]:
    now = clock.now()
    since = (swept_at or now) - _SWEEP_OVERLAP
    ended = Request.objects.filter(settled_at__gte=since).values_list("pk", flat=True)
    written = Message.objects.filter(created_at__gte=since)
    places = written.values_list("agent", "conversation", "author").distinct()
    changes = {change for place in places for change in events.message_changes(*place)}
    return now, [*(Change("ended", str(pk)) for pk in ended), *changes]


def _ended_among(awaited: list[Change]) -> list[Change]:
    """For a commit that came too late for the overlap, as one does that waits for a standby."""
    ids = [one.subject for one in awaited if one.topic == "ended"]
    ended = Request.objects.filter(pk__in=ids, settled_at__isnull=False)
    return [Change("ended", str(pk)) for pk in ended.values_list("pk", flat=True)]


def _resolve(woken: asyncio.Future[bool | bytes], news: bool | bytes) -> None:
    if not woken.done():
        woken.set_result(news)


room = Room()
