"""Lays like requests side by side: what they share once, and what differs as columns."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from askhuman import text, wire
from askhuman.forms import ABSENT
from inbox.models import Request
from inbox.services.browsing import odd_values

MOST_CELL_CHARACTERS = 300
_MOST_COLUMNS = 8


class Part(NamedTuple):
    """Something that a request's card shows."""

    kind: Literal["question", "argument", "context", "attachments", "requester", "rule"]
    path: tuple[str, ...] = ()  # of an argument

    @property
    def label(self) -> str:
        return " \u203a ".join(self.path) if self.path else self.kind.capitalize()


class Cell(NamedTuple):
    value: Any
    shown: Literal["here", "above", "not"]
    oddity: str
    rank: int  # in the column's ascending order


@dataclass
class Line:
    request: Request
    cells: list[Cell] = field(default_factory=list)
    left_out: str = ""  # what the table does not show of it

    @property
    def is_odd(self) -> bool:
        return any(cell.oddity for cell in self.cells)


@dataclass
class Comparison:
    lines: list[Line]
    columns: list[Part] = field(default_factory=list)
    shared: dict[Part, Any] = field(default_factory=dict)
    usual: dict[Part, Any] = field(default_factory=dict)  # most have it, and no cell can hold it


def compare(requests: Sequence[Request]) -> Comparison:
    comparison = Comparison([Line(request) for request in requests])
    contents = [dict(_parts(request)) for request in requests]
    for part, holders in Counter(part for one in contents for part in one).most_common():
        if holders < len(contents) and len(comparison.columns) >= _MOST_COLUMNS:
            continue  # spares work where every request has arguments of its own
        _place(comparison, part, [one.get(part, ABSENT) for one in contents])
    placed = {*comparison.shared, *comparison.columns}
    for line, content in zip(comparison.lines, contents, strict=True):
        if not placed.issuperset(content):
            line.left_out = "More differs than the table can show."
    return comparison


def _parts(request: Request) -> Iterator[tuple[Part, Any]]:
    assert request.action
    yield Part("question"), request.question
    if request.context:
        yield Part("context"), request.context
    yield from _arguments((), text.mask_secrets(request.action["arguments"]))
    rule = request.rule or {}
    facts = {"cost": rule.get("cost"), "data": rule.get("data_sensitivity")}
    about_rule = [rule.get("name"), *(f"{name}: {one}" for name, one in facts.items() if one)]
    others = {
        Part("attachments"): request.attachments,
        Part("requester"): request.requested_by,
        Part("rule"): ", ".join(filter(None, about_rule)),
    }
    yield from ((part, value) for part, value in others.items() if value)


def _arguments(path: tuple[str, ...], arguments: dict[str, Any]) -> Iterator[tuple[Part, Any]]:
    for name, value in arguments.items():
        if isinstance(value, dict) and value:
            yield from _arguments((*path, name), value)
        else:
            yield Part("argument", (*path, name)), value


def _place(comparison: Comparison, part: Part, values: list[Any]) -> None:
    exact = ["" if one is ABSENT else wire.canonical(one) for one in values]
    commonest, count = Counter(exact).most_common(1)[0]
    if count == len(values):
        comparison.shared[part] = values[0]
        return
    if len(comparison.columns) >= _MOST_COLUMNS:
        return
    comparison.columns.append(part)
    usual = values[exact.index(commonest)]
    if count > len(values) / 2 and not _fits_a_cell(part, usual):
        comparison.usual[part] = usual
    oddities = odd_values.find(values)
    order = {key: rank for rank, key in enumerate(sorted(set(map(_sort_key, values))))}
    for place, (line, value) in enumerate(zip(comparison.lines, values, strict=True)):
        shown: Literal["here", "above", "not"] = "here"
        if part in comparison.usual and exact[place] == commonest:
            shown = "above"
        elif not _fits_a_cell(part, value):
            shown, line.left_out = "not", f"The table cannot show its {_named(part)}."
        line.cells.append(Cell(value, shown, oddities.get(place, ""), order[_sort_key(value)]))


def _named(part: Part) -> str:
    return part.label if part.path else part.kind


def _fits_a_cell(part: Part, value: Any) -> bool:
    if value is ABSENT:
        return True
    is_short = len(json.dumps(value, ensure_ascii=False)) <= MOST_CELL_CHARACTERS
    return is_short and part.kind != "attachments"


def _sort_key(value: Any) -> tuple[int, float, str]:
    if value is ABSENT:
        return 2, 0, ""
    number = odd_values.number_in(value)
    return (1, 0, str(value).casefold()) if number is None else (0, number, "")
