"""Points out the values in a column that are unlike the rest."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import quantiles
from typing import Any

from askhuman.forms import ABSENT

_DECIMAL = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
_ORIGIN = re.compile(r"\w+://[^/]*|@[^@]*$")
_MOST_REPEATED_SHARE = 0.02
_RARER = 3  # times, than the least common of the usual kinds
_MOST_ODD_SHARE = 0.1  # if more rows than this would be odd, the column is merely varied
_FAR = 3  # interquartile ranges: Tukey's "far out"
_HUGE = 1e300


def find(values: Sequence[Any]) -> dict[int, str]:
    """For the place of each odd value, why it is odd."""
    found: dict[int, str] = {}
    for place, reason in _findings(values) if len(values) > 2 else ():
        found.setdefault(place, reason)
    return found


def number_in(value: Any) -> float | None:
    """A `Decimal` arrives as text."""
    if type(value) in (int, float):
        return float(max(-_HUGE, min(value, _HUGE)))
    return float(value) if isinstance(value, str) and _DECIMAL.fullmatch(value) else None


def _findings(values: Sequence[Any]) -> Iterator[tuple[int, str]]:
    for place in _rare([float if type(one) is int else type(one) for one in values]):
        yield place, "Missing" if values[place] is ABSENT else "Unusual"
    yield from _far_numbers(values)
    exact = [repr(one) for one in values]
    words = [repr(one) if number_in(one) is None else None for one in values]
    for place in [*_rare(words), *_rare([_shape(one) for one in values])]:
        yield place, "Unusual"
    counts = Counter(exact)
    repeats = [place for place, one in enumerate(exact) if counts[one] > 1]
    # Where nearly every value is its own, as with order numbers, a repeat may be a double payment.
    if len(repeats) <= max(2, _MOST_REPEATED_SHARE * len(values)) < len(values) / 2:
        yield from ((place, "Repeated") for place in repeats if type(values[place]) is not float)


def _rare(kinds: Sequence[object]) -> list[int]:
    """The places of the kinds that are few in all, and much rarer than any other."""
    counts = Counter(kinds)
    room, most = max(1, _MOST_ODD_SHARE * len(kinds)), 0
    for count, next_count in pairwise(sorted(counts.values())):
        if (room := room - count) < 0:
            break
        if next_count >= _RARER * count:
            most = count
    return [place for place, kind in enumerate(kinds) if counts[kind] <= most]


def _shape(value: Any) -> str:
    """The host of an address, or else which kinds of character a word is made of."""
    if not isinstance(value, str) or number_in(value) is not None:
        return ""
    if origin := _ORIGIN.search(value):
        return origin[0]
    return " " if " " in value else "".join(sorted(set(re.sub(r"[A-Za-z0-9]", "a", value))))


def _far_numbers(values: Sequence[Any]) -> Iterator[tuple[int, str]]:
    numbers = {place: n for place, one in enumerate(values) if (n := number_in(one)) is not None}
    if len(numbers) < 3:
        return
    low, _, high = quantiles(numbers.values(), method="inclusive")
    reach = _FAR * (high - low)
    rare_signs = set(_rare([number > 0 for number in numbers.values()]))
    for index, (place, number) in enumerate(numbers.items()):
        if number > high + reach or (index in rare_signs and number > 0):
            yield place, "High"
        elif number < low - reach or index in rare_signs:
            yield place, "Low"
