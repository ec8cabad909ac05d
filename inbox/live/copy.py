"""The board's copy of what could be in an inbox, and how it is kept true."""

from bisect import bisect_left, insort
from collections.abc import Collection

from inbox.services.browsing import entries
from inbox.services.browsing.entries import Entry
from inbox.services.configuration import config

MOST_CHANGES = 2000  # beyond which it is quicker to read everything
_CHECKED_IN_TURN = 200  # at each sweep, for a change that left no event

Move = tuple[Entry | None, Entry | None]  # before and after


class Copy:
    def __init__(self) -> None:
        self.ordered: list[Entry] = []
        self._by_id: dict[str, Entry] = {}
        self._notified: set[str] = set()
        self._asides: set[entries.Aside] = set()
        # The trail's end at the last two sweeps. An event may commit after a later one has.
        self._events: tuple[int, int] | None = None
        self._revision: str | None = None
        self._turn = 0

    def get(self, request_id: str) -> Entry | None:
        return self._by_id.get(request_id)

    def update(self, people: Collection[int], ids: set[str]) -> list[Move]:
        """Read these requests again, with the marks and votes of these people."""
        return self._replace(ids, entries.read(people, ids))

    def sweep(self, people: Collection[int], hinted: set[str]) -> list[Move]:
        # Cleared until this has succeeded, since what was hinted will not be hinted again.
        events, self._events = self._events, None
        last_event = entries.last_event()
        changed = entries.changed_since(events[0], MOST_CHANGES) if events else []
        # New settings can change who sees a notification, and that leaves no event.
        revision, self._revision = self._revision, config.revision()
        if (
            events is None
            or revision != self._revision
            or max(len(changed), len(hinted)) >= MOST_CHANGES
        ):
            moves = self._replace(set(self._by_id), entries.read(people))
        else:
            notified = entries.notified(people)
            aside = {one.request_id for one in entries.asides(people, notified) ^ self._asides}
            ids = {*hinted, *changed, *aside, *self._next_in_turn(), *(notified ^ self._notified)}
            found = [
                one for one in entries.read(people, ids) if one.takes_answer or one.id in notified
            ]
            moves = self._replace(ids, found)
        self._events = (events[1] if events else last_event, last_event)
        return moves

    def _next_in_turn(self) -> list[str]:
        start = self._turn if self._turn < len(self.ordered) else 0
        self._turn = start + _CHECKED_IN_TURN
        return [entry.id for entry in self.ordered[start : self._turn]]

    def _replace(self, ids: set[str], found: list[Entry]) -> list[Move]:
        now = {entry.id: entry for entry in found}
        pairs = ((self.get(one), now.get(one)) for one in (*now, *(ids - now.keys())))
        moves = [(before, after) for before, after in pairs if before != after]
        for before, after in moves:
            if before:
                self._remove(before)
            if after:
                self._add(after)
        return moves

    def _add(self, entry: Entry) -> None:
        self._by_id[entry.id] = entry
        insort(self.ordered, entry)
        self._asides |= entries.asides_of(entry)
        if not entry.takes_answer:
            self._notified.add(entry.id)

    def _remove(self, entry: Entry) -> None:
        del self._by_id[entry.id], self.ordered[bisect_left(self.ordered, entry)]
        self._asides -= entries.asides_of(entry)
        self._notified.discard(entry.id)
