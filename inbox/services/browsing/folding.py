"""Folds like requests into one row of a list."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from inbox.services.browsing.entries import Entry
from inbox.services.browsing.triage import Likeness, Tab

FEWEST_FOLDED = 5


class Listed(NamedTuple):
    """A row: one request or, under its most urgent, several like ones."""

    request_id: str
    size: int = 1
    tab: Tab | None = None  # of the like ones

    @property
    def id(self) -> str:
        """Changes with anything that the row shows."""
        return f"{self.request_id}-{self.tab}-{self.size}" if self.tab else self.request_id


class Sizes:
    """How many of a tab's entries have each likeness, and how many rows they make."""

    def __init__(self) -> None:
        self._counts: Counter[Likeness | None] = Counter()
        self.rows = 0

    def add(self, likeness: Likeness | None, count: int) -> None:
        before = self[likeness]
        if before + count:
            self._counts[likeness] = before + count
        else:
            del self._counts[likeness]
        self.rows += _rows(likeness, before + count) - _rows(likeness, before)

    def folds(self, likeness: Likeness | None) -> bool:
        return _folds(likeness, self[likeness])

    def __getitem__(self, likeness: Likeness | None) -> int:
        return self._counts[likeness]


def _folds(likeness: Likeness | None, size: int) -> bool:
    return likeness is not None and size >= FEWEST_FOLDED


def _rows(likeness: Likeness | None, size: int) -> int:
    return 1 if _folds(likeness, size) else size


def fold(
    entries: Iterable[Entry],
    sizes: Sizes,
    tab: Tab,
    opened: str,
    is_in_tab: Callable[[Entry], bool] = lambda _: True,
) -> Iterator[Listed]:
    """The request that is `opened` also keeps a row of its own, to show where the person is."""
    folded: set[Likeness | None] = set()
    for entry in entries:
        if (entry.likeness in folded and entry.id != opened) or not is_in_tab(entry):
            continue
        if entry.likeness not in folded and sizes.folds(entry.likeness):
            folded.add(entry.likeness)
            yield Listed(entry.id, sizes[entry.likeness], tab)
        if entry.likeness not in folded or entry.id == opened:
            yield Listed(entry.id)
