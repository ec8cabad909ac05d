"""A field of a form, and which values it can hold."""

from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from enum import Enum
from typing import Any, Literal

from askhuman.forms.decimals import Decimals

Kind = Literal[
    "text",
    "integer",
    "number",
    "number_or_text",
    "boolean",
    "choice",
    "choices",
    "date",
    "datetime",
    "time",
    "const",
    "object",
    "list",
    "json",
]
Schema = dict[str, Any]

MAX_FIELDS = 300
BOOLEANS: list[tuple[Any, str]] = [(True, "Yes"), (False, "No")]


class _Absent(Enum):
    ABSENT = "absent"


ABSENT: Any = _Absent.ABSENT  # no value at all, which is not the same as null


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    label: str = ""
    description: str = ""
    required: bool = True
    nullable: bool = False
    default: Any = ABSENT
    choices: list[tuple[Any, str]] = field(default_factory=list)  # each value with its label
    children: list["Field"] = field(default_factory=list)  # of an object
    item: "Field | None" = None  # of a list
    schema: Schema = field(default_factory=dict)  # for limits such as `minimum`
    decimal: Decimals | None = None  # where text, too, must be a number
    zone: tzinfo | None = UTC  # of a date-time that is typed without one
    error: str = ""  # why the agent refused the default, when it asks again


def fits(one: Field, value: Any) -> bool:
    """Whether the field can show all of this value."""
    if one.kind == "json" or (value is None and one.nullable):
        return True
    if one.kind == "object":
        known = {child.name: child for child in one.children}
        return isinstance(value, dict) and all(
            name in known and fits(known[name], value[name]) for name in value
        )
    if one.kind in ("list", "choices"):
        item = one.item or Field("", "choice", choices=one.choices)
        is_short_list = isinstance(value, list) and len(value) <= MAX_FIELDS
        return is_short_list and all(fits(item, part) for part in value)
    if one.choices:
        return index_of(one, value) is not None
    types = {"integer": (int,), "number": (int, float), "number_or_text": (int, float, str)}
    return type(value) in types.get(one.kind, (str,))


def size(one: Field, value: Any) -> int:
    """About how many inputs it takes to show a value or, for ABSENT, the default."""
    value = one.default if value is ABSENT else value
    if one.kind == "object":
        given = value if isinstance(value, dict) else {}
        return sum(size(child, given.get(child.name, ABSENT)) for child in one.children)
    if one.kind == "list" and one.item:
        items = value if isinstance(value, list) and value else [ABSENT]
        return sum(1 + size(one.item, item) for item in items)
    picked = len(value) if one.kind == "choices" and isinstance(value, list) else 0
    return 1 + (len(one.choices) + picked) // 20


def index_of(one: Field, value: Any) -> int | None:
    """Which of the field's choices a value is. True is not 1."""
    for index, (choice, _) in enumerate(one.choices):
        if choice == value and isinstance(choice, bool) == isinstance(value, bool):
            return index
    return None
