"""Binds a tree of fields to what a browser posted.

A browser changes what passes through it: line ends, NUL, the spelling of numbers. So an input
whose text comes back as it was sent stands for its original value, and is never parsed.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from django.http import QueryDict

from askhuman import forms
from askhuman.forms import ABSENT
from askhuman.text import is_blank, is_secret_name, mask_secrets, visible
from inbox.pages.card.markup import SPELLED_OUT, direction_of_value
from inbox.services.common.errors import Invalid
from inbox.services.schemas import json_schemas

_MAX_INPUTS = 3000
_FULL_AT = 2000  # no more items are offered, which leaves room for the largest one
_MAX_RADIOS = 6
_LONG_TEXT = 80
_LONG_NAME = re.compile(r"body|comment|description|details|message|note|reason|summary", re.I)
_PICKERS = {"date": "date", "datetime": "datetime-local", "time": "time"}
_KEYBOARDS = {"email": "email", "uri": "url"}


@dataclass
class Input:
    field: forms.Field
    key: str  # its name and id in the page, made of positions so that no agent's text is in it
    original: Any
    in_optional_group: bool
    text: str = ""
    picked: list[str] = dataclasses.field(default_factory=list)
    children: list["Input"] = dataclasses.field(default_factory=list)
    can_grow: bool = False
    can_keep: bool = False  # a new row that its defaults fill, and so looks like an item
    is_kept: bool = False
    changed: bool = False
    value: Any = ABSENT
    unreadable: str = ""
    error: str = ""  # set by `check`, so that a form is not marked up before it is sent
    focus: bool = False

    def walk(self) -> Iterator["Input"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def number(self) -> str:
        return self.key.rpartition("-")[2]

    @property
    def is_group(self) -> bool:
        return self.field.kind in ("object", "list")

    @property
    def is_optional(self) -> bool:
        """A field with a default always ends up with a value, even if it is not required."""
        is_prefilled = self.field.default is not ABSENT and self.original is not ABSENT
        return self.field.nullable or not (self.field.required or is_prefilled)

    @property
    def may_be_blank(self) -> bool:
        return self.is_optional or self.in_optional_group

    @property
    def is_blank(self) -> bool:
        return all(is_blank(one.text) and not any(one.picked) for one in self.walk())

    @property
    def widget(self) -> str:
        kind = self.field.kind
        if self.is_group or kind == "choices" or (kind == "const" and self.field.required):
            return kind
        if self.field.choices:
            return "radios" if len(self.field.choices) <= _MAX_RADIOS else "select"
        shown = _shown(self.field, self.original)
        if kind == "json" or "\n" in shown + self.text or len(shown) > _LONG_TEXT:
            return "textarea"
        if kind == "text" and _LONG_NAME.search(self.field.name):
            return "textarea"
        # A picker drops text that is not in its own format.
        has_picker = kind in _PICKERS and (not shown or (kind == "date" and _is_date(shown)))
        return _PICKERS[kind] if has_picker else "text"

    @property
    def keyboard(self) -> str:
        schema = self.field.schema
        least: Any = schema.get("minimum", schema.get("exclusiveMinimum", -1))
        decimal = self.field.decimal
        is_number = self.field.kind in ("integer", "number") or (decimal and not decimal.fixed)
        if is_number and least >= 0:  # these have no minus key
            return "numeric" if self.field.kind == "integer" else "decimal"
        return _KEYBOARDS.get(str(schema.get("format")), "")

    @property
    def limits(self) -> str:
        return "as JSON" if self.field.kind == "json" else ", ".join(forms.limits_of(self.field))

    @property
    def unexplained_pattern(self) -> str:
        return forms.unexplained_pattern(self.field)

    @property
    def shown_error(self) -> str:
        """Ours or, until the value is changed, the one that made the agent ask again."""
        return self.error or ("" if self.changed else self.field.error)

    @property
    def direction(self) -> str:
        is_prose = self.field.kind == "text"
        return direction_of_value(self.text) if self.text or not is_prose else "auto"

    @property
    def options(self) -> list[tuple[str, str, bool]]:
        labels = enumerate(label for _, label in self.field.choices)
        return [(str(index), label, str(index) in self.picked) for index, label in labels]

    @property
    def is_secret(self) -> bool:
        return is_secret_name(self.field.name)

    @property
    def is_concealed(self) -> bool:
        if self.original in (ABSENT, None, ""):
            return False
        holds_one = not self.is_group and mask_secrets(self.original) != self.original
        return holds_one or self.is_secret


def _is_date(text: str) -> bool:
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat() == text
    return False


def _shown(one: forms.Field, value: Any) -> str:
    return visible(forms.text_of(one, value)).replace("\r\n", "\n")


def _restored(typed: str, source: str) -> str:
    """Edited text, with the hidden characters and the line ends of the text that it came from."""
    hidden = {found[0]: chr(int(found[1], 16)) for found in SPELLED_OUT.finditer(visible(source))}
    typed = SPELLED_OUT.sub(lambda m: m[0] if m[0] in source else hidden.get(m[0], m[0]), typed)
    is_crlf = 0 < source.count("\r\n") == source.count("\n")
    return typed.replace("\n", "\r\n") if is_crlf else typed


def bind(root: forms.Field, posted: QueryDict, original: Any = ABSENT) -> Input:
    """Inputs for a form or, given an `original`, for editing it. Applies a list's buttons."""
    binder = _Binder(posted)
    bound = binder.bind(root, "f", original, prefill=original is ABSENT, optional=False)
    if binder.count >= _FULL_AT:
        for one in bound.walk():
            one.can_grow = False
    return bound


def check(root: Input, schema: dict[str, Any] | None) -> bool:
    """Put each of the schema's objections beside its input. Says whether all is well."""
    for one in root.walk():
        one.error = one.unreadable
    if schema is not None and root.value is not ABSENT:
        for problem in json_schemas.objections(schema, root.value, root.original):
            target = _at(root, problem.path)
            if not (target.error or any(one.unreadable for one in target.walk())):
                target.error = _lack_of_items(target) or problem.advice
    return not any(one.error for one in root.walk())


def _lack_of_items(one: Input) -> str:
    """Beside a row that is drawn but empty, "must have an item" would seem to be met already."""
    least = one.field.schema.get("minItems", 0)
    filled = [child for child in one.children if child.value is not ABSENT]
    is_short = one.field.kind == "list" and len(filled) < min(least, len(one.children))
    return f"Fill in at least {least}." if is_short else ""


def _at(root: Input, path: Sequence[str | int]) -> Input:
    if path:
        is_list = root.field.kind == "list"
        present = [one for one in root.children if not is_list or one.value is not ABSENT]
        for index, one in enumerate(present):
            if path[0] == (index if is_list else one.field.name):
                return _at(one, path[1:])
    return root


class _Binder:
    def __init__(self, posted: QueryDict) -> None:
        self._posted = posted
        self._button = posted.get("op", "")
        self.count = 0

    def bind(
        self, one: forms.Field, key: str, original: Any, *, prefill: bool, optional: bool
    ) -> Input:
        self.count += 1
        if self.count > _MAX_INPUTS:
            raise Invalid("This form has too many items.")
        if original is ABSENT and prefill:
            original = one.default
        if one.kind not in ("object", "list"):
            one = forms.shaped_by(one, original)
        bound = Input(one, key, original, optional)
        try:
            if one.kind == "object":
                self._object(bound, prefill)
            elif one.kind == "list":
                self._list(bound, prefill)
            elif one.choices:
                self._choice(bound)
            else:
                self._text(bound)
        except forms.Unreadable as problem:
            bound.unreadable = str(problem)
        if original is not ABSENT and not bound.changed:
            _settle(bound, original)
        return bound

    def _object(self, bound: Input, prefill: bool) -> None:
        given = bound.original if isinstance(bound.original, dict) else {}
        can_skip = bound.is_optional
        for index, child in enumerate(bound.field.children):
            bound.children.append(
                self.bind(
                    child,
                    f"{bound.key}-{index}",
                    given.get(child.name, ABSENT),
                    prefill=prefill and not can_skip and not given,
                    optional=bound.may_be_blank,
                )
            )
        bound.changed = any(child.changed for child in bound.children)
        values = given | {child.field.name: child.value for child in bound.children}
        bound.value = {name: value for name, value in values.items() if value is not ABSENT}
        if can_skip and bound.is_blank:
            _settle(bound, _emptied(bound))

    def _list(self, bound: Input, prefill: bool) -> None:
        item, given = bound.field.item, bound.original if isinstance(bound.original, list) else []
        assert item
        kept = []
        for number in self._item_numbers(bound, len(given)):
            original = given[number] if number < len(given) else ABSENT
            key = f"{bound.key}-{number}"
            labelled = replace(item, label=f"{bound.field.label} {len(bound.children) + 1}")
            child = self.bind(labelled, key, original, prefill=prefill, optional=False)
            bound.children.append(child)
            child.can_keep = original is ABSENT and not child.changed and _is_whole(child)
            child.is_kept = child.can_keep and f"{key}-keep" in self._posted
            if original is ABSENT and (child.is_blank or not child.changed) and not child.is_kept:
                _settle(child, ABSENT)  # a row that was offered and not used
            else:
                kept.append(number)
        if self._button == f"add:{bound.key}" and bound.children:
            next(one for one in bound.children[-1].walk() if not one.children).focus = True
        bound.can_grow = len(bound.children) < bound.field.schema.get("maxItems", _MAX_INPUTS)
        edited = any(child.changed for child in bound.children if child.value is not ABSENT)
        bound.changed = edited or kept != list(range(len(given)))
        bound.value = [child.value for child in bound.children if child.value is not ABSENT]
        if not kept and not given:
            bound.value = forms.blank(bound.field)

    def _item_numbers(self, bound: Input, given: int) -> list[int]:
        """Which rows a list has. Those below `given` are the original's, wherever they now are."""
        numbers = list(range(max(given, 1)))
        if bound.key in self._posted:
            posted = self._posted.getlist(bound.key)
            numbers = sorted({int(one) for one in posted if re.fullmatch("[0-9]{1,6}", one)})
        if self._button == f"add:{bound.key}":
            numbers.append(max([given - 1, *numbers]) + 1)
        return [one for one in numbers if self._button != f"remove:{bound.key}-{one}"]

    def _choice(self, bound: Input) -> None:
        one, is_many = bound.field, bound.field.kind == "choices"
        if bound.widget == "const":
            bound.value = one.choices[0][0]
            return
        chosen = (
            bound.original if is_many and isinstance(bound.original, list) else [bound.original]
        )
        at_first = {forms.index_of(one, value) for value in chosen} - {None}
        posted = set(self._posted.getlist(bound.key, list(map(str, at_first))))
        indexes = [index for index in range(len(one.choices)) if str(index) in posted]
        bound.picked = list(map(str, indexes))
        bound.changed = set(indexes) != at_first
        values = [one.choices[index][0] for index in indexes]
        if is_many and (values or at_first):
            bound.value = values
        else:
            bound.value = values[0] if values else _emptied(bound)

    def _text(self, bound: Input) -> None:
        shown = _shown(bound.field, bound.original)
        bound.text = self._posted.get(bound.key, shown).replace("\r\n", "\n")
        bound.changed = bound.text != shown
        if is_blank(bound.text):
            bound.value = _emptied(bound)
        elif bound.changed:
            source = forms.text_of(bound.field, bound.original)
            bound.value = forms.parse(bound.field, _restored(bound.text, source))


def _is_whole(item: Input) -> bool:
    """Whether an untouched row could be an item, made of its defaults."""
    return not item.is_blank and not any(one.unreadable for one in item.walk())


def _emptied(bound: Input) -> Any:
    """Clearing a value says "none". Leaving it out instead would bring its default back."""
    if bound.original is not ABSENT and bound.field.nullable:
        return None
    if bound.original is not ABSENT and bound.field.kind == "text":
        return bound.text
    return forms.blank(bound.field)


def _settle(bound: Input, value: Any) -> None:
    bound.value = value
    for one in bound.walk():
        one.unreadable = ""
