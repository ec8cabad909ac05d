"""Decides whose job gets a thread next."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from inbox.runtime.callers import Caller

Job = TypeVar("Job")

# Python runs one thread at a time, so more threads for such jobs would only slow the others'.
COSTLY_CPU_SECONDS = 0.01
FLOOD = 64  # calls of one caller that are waiting for their turn
_WEIGHT_OF_LATEST = 0.25
_MOST_IDLE_LANES = 1000


@dataclass(slots=True)
class _Lane(Generic[Job]):
    jobs: OrderedDict[Job, None] = field(default_factory=OrderedDict)
    running: int = 0
    cpu_seconds: float = 0.0  # of a job, on average of late

    @property
    def is_costly(self) -> bool:
        return self.cpu_seconds > COSTLY_CPU_SECONDS


class FairQueue(Generic[Job]):
    """The caller who holds the fewest threads goes next, and equals take turns. Not thread-safe.

    A caller's reads and writes queue apart. `size` jobs of any kind may run, and two more threads
    are kept back: one from those who hold a thread already, and one from writes.
    """

    def __init__(self, size: int, most_when_alone: int | None = None) -> None:
        self._size, self._most_when_alone = size, most_when_alone or size
        self._lanes: dict[Caller, _Lane[Job]] = {}
        self._waiting: dict[Caller, _Lane[Job]] = {}  # in the order of their turns
        self.running: list[Caller] = []

    def backlog(self, caller: Caller) -> int:
        lane = self._waiting.get(caller)
        return len(lane.jobs) if lane else 0

    def expect_costly(self, caller: Caller) -> None:
        """Until a job of this caller's has been timed. One that is cheap clears the doubt."""
        if caller not in self._lanes:
            self._lanes[caller] = _Lane(cpu_seconds=1.1 * COSTLY_CPU_SECONDS)

    def add(self, caller: Caller, job: Job) -> None:
        lane = self._lanes.get(caller) or self._lanes.setdefault(caller, _Lane())
        lane.jobs[job] = None
        self._waiting[caller] = lane

    def remove(self, caller: Caller, job: Job) -> bool:
        """False if it is too late, since the job has started."""
        lane = self._waiting.get(caller)
        if lane is None or job not in lane.jobs:
            return False
        del lane.jobs[job]
        if not lane.jobs:
            del self._waiting[caller]
            self._forget_if_idle(caller, lane)
        return True

    def start(self) -> Job | None:
        """The next job that may run now. Call `finish` when it has."""
        caller = self._next_caller()
        if caller is None:
            return None
        lane = self._waiting.pop(caller)
        job, _ = lane.jobs.popitem(last=False)
        if lane.jobs:
            self._waiting[caller] = lane
        lane.running += 1
        self.running.append(caller)
        return job

    def finish(self, caller: Caller, cpu_seconds: float) -> None:
        lane = self._lanes[caller]
        lane.running -= 1
        lane.cpu_seconds += _WEIGHT_OF_LATEST * (cpu_seconds - lane.cpu_seconds)
        self.running.remove(caller)
        self._forget_if_idle(caller, lane)

    def _next_caller(self) -> Caller | None:
        free = self._size + 2 - len(self.running)
        chosen, fewest = None, self._size
        for caller, lane in self._waiting.items() if free else ():
            kept_back = 1 if caller.writes else 0
            if not lane.running and free > kept_back:
                return caller
            if free > kept_back + 1 and lane.running < fewest and self._gains(caller, lane):
                chosen, fewest = caller, lane.running
        return chosen

    def _gains(self, caller: Caller, lane: _Lane[Job]) -> bool:
        """Whether another thread would be of use to a caller who holds one."""
        return not lane.is_costly and (
            lane.running < self._most_when_alone
            or len(lane.jobs) >= FLOOD  # or the event loop would outrun it, and calls be refused
            or any(other.name != caller.name for other in self.running)  # to keep its share
        )

    def _forget_if_idle(self, caller: Caller, lane: _Lane[Job]) -> None:
        is_worth_keeping = lane.is_costly and len(self._lanes) < _MOST_IDLE_LANES
        if not (lane.running or lane.jobs or is_worth_keeping):
            del self._lanes[caller]
