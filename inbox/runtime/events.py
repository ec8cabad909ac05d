"""Events sent after a commit: run this task, and this has changed.

The rows are the truth. An event only saves the wait for the next tick or sweep, so one that cannot
be sent is dropped, and a sick Redis never holds up a caller.
"""

import asyncio
import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache, partial
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from channels.layers import get_channel_layer
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

GROUP = "askhuman.changes"
MAX_TASK_THREADS = 512  # they start only when needed, and senders have a bound of their own
_MAX_UNSENT = 10_000
_SEND_TIMEOUT_SECONDS = 2
_RECONNECT_SECONDS = 60
# Under load, changes gather for this long, since each send costs every web process some work.
_GATHER_SECONDS = 0.005
_MOST_GATHER_SECONDS = 0.04

Topic = Literal[
    "ended",  # a request left `pending`
    "changed",  # anything else about a request, its creation included
    "presence",  # whether its agent is waiting, or has received the outcome
    "message",  # one was written; see `message_change`
    "conversation",  # one of its turns is new, or has changed
    "access",  # who may see what; there is no subject
]


class Change(NamedTuple):
    topic: Topic
    subject: str = ""


def conversation_change(agent_id: int, conversation: str) -> Change:
    return Change("conversation", f"{agent_id}:{conversation}")


def announce_turn(agent_id: int, conversation: str | None) -> None:
    if conversation is not None:
        announce(*conversation_change(agent_id, conversation))


def message_change(agent_id: int, conversation: str = "") -> Change:
    """A message in one conversation or, with none named, from a person to this agent."""
    return Change("message", f"{agent_id}:{conversation}")


def message_changes(agent_id: int, conversation: str, author: str) -> list[Change]:
    names = [conversation, ""] if author == "person" else [conversation]
    return [message_change(agent_id, name) for name in names]


def announce(topic: Topic, subject: object = "") -> None:
    """Tell every web process of a change, once it is committed."""
    transaction.on_commit(partial(_announcer.put, Change(topic, str(subject))))


def queue_task(name: str, *arguments: str) -> None:
    """Have a worker run a task, once the rows that it needs are committed.

    Repeats may arrive as one call, with their number as the keyword `times`.
    """
    # A short-lived command would exit in mid-send. The service's next tick finds its rows.
    if _announcer.is_running:
        hand_over = _publish if settings.REDIS_URL else run_task
        transaction.on_commit(partial(hand_over, name, *arguments))


def run_task(name: str, *arguments: str) -> None:
    """Run a task on a thread of this process, with no broker in between."""
    _task_threads.submit(_run, name, arguments)


_task_threads = ThreadPoolExecutor(MAX_TASK_THREADS, "task")


@cache
def celery_app() -> Any:
    """Loaded on first use, which keeps Celery out of start-up."""
    app = resolve_name("askhuman_site.celery:app")
    resolve_name("inbox.tasks")
    return app


def _run(name: str, arguments: tuple[str, ...]) -> None:
    try:
        celery_app().tasks[name].run(*arguments)
    except Exception:
        logger.exception("The task %s failed.", name)


def _publish(name: str, *arguments: str) -> None:
    tasks = _unpublished_tasks()
    if tasks.qsize() < _MAX_UNSENT:
        tasks.put((name, arguments))


@cache
def _unpublished_tasks() -> queue.SimpleQueue[tuple[str, tuple[str, ...]]]:
    tasks: queue.SimpleQueue[tuple[str, tuple[str, ...]]] = queue.SimpleQueue()

    def publish_forever() -> None:
        while True:
            batch = Counter([tasks.get(), *(tasks.get() for _ in range(tasks.qsize()))])
            try:
                for (name, arguments), times in batch.items():
                    celery_app().send_task(name, arguments, {"times": times}, ignore_result=True)
            except Exception as error:
                _complain("queue a task", error)
            # A message costs both ends much, so the busier it is, the more repeats share one.
            time.sleep(min(batch.total() * 2 * _GATHER_SECONDS, _MOST_GATHER_SECONDS))

    threading.Thread(target=publish_forever, name="task-events", daemon=True).start()
    return tasks


def _complain(action: str, error: Exception) -> None:
    logger.warning("Could not %s (%r). Work goes on, a second or two slower.", action, error)


class _Announcer:
    """Sends changes in batches from one event loop, since channel layers are not thread-safe."""

    def __init__(self) -> None:
        self._unsent: list[Change] = []
        self._connected_at = time.monotonic()
        self._hand_over: Callable[[Change], object] | None = None

    @property
    def is_running(self) -> bool:
        return self._hand_over is not None

    def put(self, change: Change) -> None:
        # A short-lived command has no loop. Web processes find its changes by sweeping.
        if hand_over := self._hand_over:
            hand_over(change)

    async def send_forever(self) -> None:
        ready, pause = asyncio.Event(), _GATHER_SECONDS

        def accept(change: Change) -> None:
            if len(self._unsent) < _MAX_UNSENT:
                self._unsent.append(change)
            ready.set()

        loop = asyncio.get_running_loop()
        self._hand_over = lambda change: loop.call_soon_threadsafe(accept, change)
        try:
            while await ready.wait():
                ready.clear()
                batch, self._unsent = self._unsent, []
                await self._send(batch)
                await asyncio.sleep(pause)
                # It grows for as long as changes keep coming.
                pause = min(2 * pause, 4 * _GATHER_SECONDS) if self._unsent else _GATHER_SECONDS
        finally:
            self._hand_over = None

    async def _send(self, changes: list[Change]) -> None:
        layer: Any = get_channel_layer()
        message = {"type": "changes", "changes": [list(change) for change in changes]}
        try:
            async with asyncio.timeout(_SEND_TIMEOUT_SECONDS):
                await layer.group_send(GROUP, message)
                # A primary that has become a replica still takes messages, and passes on none.
                is_old = time.monotonic() - self._connected_at > _RECONNECT_SECONDS
                if is_old and settings.REDIS_URL:
                    self._connected_at = time.monotonic()
                    await layer.flush()  # which only disconnects, on Redis
        except Exception as error:
            _complain("announce a change", error)


_announcer = _Announcer()


@asynccontextmanager
async def announcing() -> AsyncIterator[None]:
    """Send this process's announcements from the running event loop."""
    sender = asyncio.create_task(_announcer.send_forever())
    try:
        yield
    finally:
        sender.cancel()


def announce_from_thread() -> None:
    """The same, for a process that has no event loop of its own."""
    sender = _announcer.send_forever()
    threading.Thread(target=asyncio.run, args=(sender,), name="change-events", daemon=True).start()
