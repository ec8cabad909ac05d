"""How a web process shares its open files and its memory. For the event loop only."""

import asyncio
import math
import resource
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from inbox.runtime import threads
from inbox.runtime.fair_queue import FLOOD

CALLS_IN_A_ROUND = 4
_GIVING_WAY_SECONDS = 0.004
MAX_QUEUED = 800  # calls of one caller; about a second's work
MAX_WAITS = 14_000  # at about 17 KB each
MCP_WAIT_WEIGHT = 2
HEAVY_WAIT_WEIGHT = 6  # A2A and the gateway keep much more for each
# A caller may hold five times what is still free. Alone that is five sixths, and some is left.
_TIMES_WHAT_IS_FREE = 5
_WAITS_FOR_ANYONE = 16
_KEPT_FOR_ANYONE = 4
_FILES_FOR_THE_SERVICE = 512  # its database, its providers and its own files

SMALL_BODY_BYTES = 16 * 1024  # these are not counted, since a connection costs as much
MAX_BODY_BYTES_HELD = 24 * 1024**2  # by one caller
MAX_UNREAD_BYTES = 32 * 1024**2  # of the replies to one caller
_MOST_BODIES_WAITING = 128  # the server has read up to 300 KB of each
_BODY_PATIENCE_SECONDS = 10


class NoRoom(Exception):
    """The caller holds its share. The message is for the caller, who should try again."""

    retry_after = 2


class Files:
    """Each connection is an open file."""

    def __init__(self) -> None:
        self.connections: Sized = ()  # set by the web server
        self._kept: dict[str, set[object]] = {}

    @cached_property
    def most_connections(self) -> int:
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if limit == resource.RLIM_INFINITY:
            limit = 2**20
        return limit - min(limit // 4, _FILES_FOR_THE_SERVICE)

    @cached_property
    def most_queued(self) -> int:
        return min(MAX_QUEUED, self.most_connections // 8)

    @property
    def free(self) -> int:
        return self.most_connections - len(self.connections)

    def may_keep(self, name: str, address: object) -> bool:
        """Whether a connection may stay open between calls. When files are scarce, few may."""
        if self.free >= self.most_connections // 4:
            self._kept.clear()
            return True
        kept = self._kept.setdefault(name, set())
        if address and len(kept) < _KEPT_FOR_ANYONE:
            kept.add(address)
        return address in kept


class Waits:
    """Counts each caller's waits. One that takes more memory counts as several."""

    def __init__(self) -> None:
        self._held: Counter[str] = Counter()
        self._total = 0

    def take(self, name: str, weight: int) -> None:
        held, free = self._held[name], min(MAX_WAITS - self._total, files.free)
        if held >= _WAITS_FOR_ANYONE * weight and held >= _TIMES_WHAT_IS_FREE * free:
            raise NoRoom(
                "This agent has as many waits open as the service can hold for it. "
                "The request is still open; wait for it again shortly."
            )
        self._held[name] += weight
        self._total += weight

    def give_back(self, name: str, weight: int) -> None:
        self._total -= weight
        self._held[name] -= weight
        if not self._held[name]:
            del self._held[name]


@dataclass
class _BodiesOfOne:
    held: int = 0
    waiting: int = 0
    in_order: asyncio.Lock = field(default_factory=asyncio.Lock)
    freed: asyncio.Event = field(default_factory=asyncio.Event)


class Bodies:
    """Counts the bytes of each caller's large bodies. The surplus waits, unread, in its socket."""

    def __init__(self) -> None:
        self._of: dict[str, _BodiesOfOne] = {}

    async def take(self, name: str, size: int) -> None:
        own = self._of.setdefault(name, _BodiesOfOne())
        refusal = NoRoom("Too many large bodies are on their way at once; try again shortly.")
        if own.waiting >= _MOST_BODIES_WAITING:
            raise refusal
        own.waiting += 1
        try:
            async with asyncio.timeout(_BODY_PATIENCE_SECONDS), own.in_order:
                while own.held + size > MAX_BODY_BYTES_HELD:
                    own.freed.clear()
                    await own.freed.wait()
                own.held += size
        except TimeoutError:
            raise refusal from None
        finally:
            own.waiting -= 1
            self._forget_if_idle(name)

    def give_back(self, name: str, size: int) -> None:
        own = self._of[name]
        own.held -= size
        own.freed.set()
        self._forget_if_idle(name)

    def _forget_if_idle(self, name: str) -> None:
        if not (self._of[name].held or self._of[name].waiting):
            del self._of[name]


class Replies:
    """Counts the bytes of the large replies that each caller has yet to read."""

    def __init__(self) -> None:
        self._unread: Counter[str] = Counter()

    def check_room(self, name: str) -> None:
        if self._unread[name] >= MAX_UNREAD_BYTES:
            raise NoRoom("Too many large replies are still unread; try again shortly.")

    @contextmanager
    def unread(self, name: str, size: int) -> Iterator[None]:
        self._unread[name] += size
        try:
            yield
        finally:
            self._unread -= Counter({name: size})


@dataclass(slots=True)
class _Line:
    passed: int = 0  # in this round of the event loop
    waiting: deque[asyncio.Future[None]] = field(default_factory=deque)


class Turnstile:
    """Lets a few of each caller's calls go on in each round of the event loop, so rounds are short.

    A loop that never rests also keeps the interpreter from the threads, so a long line pauses
    while they work for someone else. It stops altogether while `is_held`.
    """

    def __init__(self, is_held: Callable[[], bool] = lambda: False) -> None:
        self._is_held = is_held
        self._lines: dict[tuple[asyncio.AbstractEventLoop, str], _Line] = {}

    async def enter(self, name: str, most_waiting: float = math.inf) -> None:
        loop = asyncio.get_running_loop()
        line = self._lines.get((loop, name))
        if line is None:
            line = self._lines[loop, name] = _Line()
            loop.call_soon(self._next_round, loop, name)
        if line.passed < CALLS_IN_A_ROUND:
            line.passed += 1
            return
        if len(line.waiting) >= most_waiting:
            raise NoRoom("Too many calls are on their way at once; try again shortly.")
        line.waiting.append(turn := loop.create_future())
        await turn

    def _next_round(self, loop: asyncio.AbstractEventLoop, name: str) -> None:
        line = self._lines[loop, name]
        if not line.waiting:
            del self._lines[loop, name]
            return
        if len(line.waiting) >= FLOOD and self._is_held():
            loop.call_later(_GIVING_WAY_SECONDS, self._next_round, loop, name)
            return
        line.passed = 0
        while line.waiting and line.passed < CALLS_IN_A_ROUND:
            if not (turn := line.waiting.popleft()).cancelled():
                turn.set_result(None)
                line.passed += 1
        if len(line.waiting) >= FLOOD and threads.others_are_served(name):
            loop.call_later(_GIVING_WAY_SECONDS, self._next_round, loop, name)
        else:
            loop.call_soon(self._next_round, loop, name)


files = Files()
waits = Waits()
bodies = Bodies()
replies = Replies()
turnstile = Turnstile()
