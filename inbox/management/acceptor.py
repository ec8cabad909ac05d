"""Accepts connections, and passes them to the web server with each caller taking turns.

The kernel's queue is first come, first served, and setting up a call costs several times what
accepting it does. So the queue is emptied at once, and a flood waits here.
"""

import asyncio
import socket
import time
from collections import OrderedDict
from collections.abc import Callable

from django.conf import settings
from starlette.types import Scope

from inbox import admission
from inbox.runtime import capacity

IDLE_SECONDS = 75  # longer than load balancers keep a connection idle
_IDLE_SECONDS_WHEN_FULL = 1.0
_ACCEPTED_AT_ONCE = 64
_MOST_OPENING = 10_000
_BURST = 16  # connections found waiting at once
_BURST_SECONDS = 0.05
_FULL_PAUSE_SECONDS = 0.01
_CROWD = 16  # with fewer connections here, their order does not matter
_MOST_HEAD_BYTES = 16 * 1024


class Acceptor:
    """Leaves connections in the kernel's queue while no file is free. uvloop would drop them."""

    def __init__(
        self, listeners: list[socket.socket], protocol: Callable[[], asyncio.Protocol]
    ) -> None:
        self._listeners, self._protocol = listeners, protocol
        self._loop = asyncio.get_running_loop()
        self._turnstile = capacity.Turnstile(self._is_in_a_burst)
        self._burst_ends = 0.0
        self._opening: set[asyncio.Task[None]] = set()
        # Those that have not sent their headers yet, and since when.
        self._silent: OrderedDict[asyncio.Task[None], float] = OrderedDict()
        self._resuming: asyncio.TimerHandle | None = None

    def __len__(self) -> int:
        return len(self._opening)

    def start(self) -> None:
        for listener in self._listeners:
            listener.setblocking(False)
            self._loop.add_reader(listener.fileno(), self._accept, listener)

    def stop(self) -> None:
        self._stop_accepting()
        for task in self._opening:
            task.cancel()

    def _stop_accepting(self) -> None:
        if self._resuming:
            self._resuming.cancel()
        for listener in self._listeners:
            self._loop.remove_reader(listener.fileno())

    def _accept(self, listener: socket.socket) -> None:
        for accepted in range(_ACCEPTED_AT_ONCE):
            if accepted == _BURST:
                self._burst_ends = time.monotonic() + _BURST_SECONDS
            if len(self._opening) >= min(capacity.files.free, _MOST_OPENING):
                return self._make_room()
            try:
                client, _ = listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return None
            except OSError:  # something else has taken the files
                return self._make_room()
            task = self._loop.create_task(self._open(client))
            self._opening.add(task)
            task.add_done_callback(self._opening.discard)
        return None

    def _is_in_a_burst(self) -> bool:
        """Threads at work on a flood would slow accepting, with others' connections behind it."""
        return time.monotonic() < self._burst_ends

    def _make_room(self) -> None:
        self._burst_ends = 0.0  # only passing connections on can free their files
        self._stop_accepting()
        self._resuming = self._loop.call_later(_FULL_PAUSE_SECONDS, self.start)
        too_old = time.monotonic() - _IDLE_SECONDS_WHEN_FULL
        for task, since in self._silent.items():
            if since > too_old:
                break
            task.cancel()

    async def _open(self, client: socket.socket) -> None:
        try:
            head = _peek(client)
            if not _is_whole(head):
                head = await self._wait_for_head(client)
            if not head:
                return client.close()
            if len(self._opening) > _CROWD:
                await self._turnstile.enter(await admission.name_of(_scope_of(head)))
            await self._loop.connect_accepted_socket(self._protocol, client)
        except (OSError, asyncio.CancelledError):  # a time-out is an OSError too
            client.close()
        return None

    async def _wait_for_head(self, client: socket.socket) -> bytes | None:
        task = asyncio.current_task()
        assert task
        since = self._silent[task] = time.monotonic()
        try:
            async with asyncio.timeout(IDLE_SECONDS):
                await self._readable(client)
                while not _is_whole(head := _peek(client)):
                    # What has come stays unread, so the socket cannot tell of more.
                    await asyncio.sleep(0.002 + (time.monotonic() - since) / 2)
                return head
        finally:
            del self._silent[task]

    async def _readable(self, client: socket.socket) -> None:
        readable = asyncio.Event()
        self._loop.add_reader(client.fileno(), readable.set)
        try:
            await readable.wait()
        finally:
            self._loop.remove_reader(client.fileno())


def _peek(client: socket.socket) -> bytes | None:
    """What has come so far, which is left for the server. Empty if the client has gone."""
    try:
        return client.recv(_MOST_HEAD_BYTES, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except BlockingIOError:
        return None


def _is_whole(head: bytes | None) -> bool:
    """Also true of what the server should refuse at once, such as the start of TLS."""
    if head is None:
        return False
    has_ended = b"\r\n\r\n" in head or b"\n\n" in head
    return has_ended or len(head) == _MOST_HEAD_BYTES or not head[:1].isupper()


def _scope_of(head: bytes) -> Scope:
    """Enough to tell whose turn this takes. The server parses the call properly later."""
    first, *lines = head.partition(b"\r\n\r\n")[0].split(b"\r\n")
    target = first.partition(b" ")[2].partition(b" ")[0]
    fields = (line.partition(b":") for line in lines)
    return {
        "path": target.partition(b"?")[0].decode("latin-1"),
        "root_path": settings.FORCE_SCRIPT_NAME or "",
        "headers": [(name.lower(), value.strip()) for name, _, value in fields],
    }
