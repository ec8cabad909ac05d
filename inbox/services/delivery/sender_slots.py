"""Shares a process's sending threads, so that receivers that hang cost only their owner."""

import threading
from collections import Counter

from inbox.runtime import events

MAX_IN_FLIGHT = 32  # for each channel; an adapter may ask for fewer
# Shared evenly by the busy channels. The busy queues to agents share as many again.
_SHARED_THREADS = 128
# Those over their share stop only when their send ends. Past this, a channel gets only its first.
_CROWDED_THREADS = events.MAX_TASK_THREADS * 3 // 4


def _leads_to_agent(channel: str) -> bool:
    return ":" in channel


class SenderSlots:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._to_people: Counter[str] = Counter()
        self._to_agents: Counter[str] = Counter()

    def room(self, channel: str) -> int:
        """How many more senders the channel may have. Below 0, it has too many."""
        with self._lock:
            return self._room(channel)

    def take(self, channel: str) -> bool:
        with self._lock:
            if self._room(channel) <= 0:
                return False
            self._peers(channel)[channel] += 1
            return True

    def give_back(self, channel: str, keeping: int = 0) -> bool:
        """False, and the slot is still held, unless the channel has more than `keeping`."""
        with self._lock:
            peers = self._peers(channel)
            if peers[channel] <= keeping:
                return False
            peers[channel] -= 1
            if not peers[channel]:
                del peers[channel]
            return True

    def held(self, channel: str) -> int:
        return self._peers(channel)[channel]

    def share(self, channel: str) -> int:
        peers = self._peers(channel)
        busy = len(peers) if channel in peers else len(peers) + 1
        return max(1, min(MAX_IN_FLIGHT, _SHARED_THREADS // busy))

    def _room(self, channel: str) -> int:
        is_crowded = self._to_people.total() + self._to_agents.total() >= _CROWDED_THREADS
        return (1 if is_crowded else self.share(channel)) - self._peers(channel)[channel]

    def _peers(self, channel: str) -> Counter[str]:
        return self._to_agents if _leads_to_agent(channel) else self._to_people
