"""Folds like requests into one row of a list."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from inbox.services.browsing.triage import Entry, Likeness, Tab

FEWEST_FOLDED = 5

Sizes = Mapping[Likeness | None, int]  # how many of a tab's entries have each likeness


class Listed(NamedTuple):
    """A row: one request or, under its most urgent, several like ones."""

    request_id: str
    size: int = 1
    tab: Tab | None = None  # of the like ones

    @property
    def id(self) -> str:
        """Changes with anything that the row shows."""
        return f"{self.request_id}-{self.tab}-{self.size}" if self.tab else self.request_id


def sizes_of(entries: Iterable[Entry]) -> Sizes:
    return Counter(entry.likeness for entry in entries)


def _folds(likeness: Likeness | None, sizes: Sizes) -> bool:
    return likeness is not None and sizes[likeness] >= FEWEST_FOLDED


def count_rows(sizes: Sizes) -> int:
    return sum(1 if _folds(likeness, sizes) else size for likeness, size in sizes.items())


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
        if entry.likeness not in folded and _folds(entry.likeness, sizes):
            folded.add(entry.likeness)
            yield Listed(entry.id, sizes[entry.likeness], tab)
        if entry.likeness not in folded or entry.id == opened:
            yield Listed(entry.id)
