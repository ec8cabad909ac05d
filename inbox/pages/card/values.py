"""JSON as HTML for people: in full, with its types plain to see and its secrets folded away."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.utils.safestring import SafeString, mark_safe

from askhuman import forms, wire
from askhuman.forms import ABSENT
from askhuman.text import MASK, is_secret_name
from inbox.pages.card import markup

_MAX_LISTED_NUMBERS = 20


class Change(NamedTuple):
    place: SafeString
    before: SafeString
    after: SafeString


def show(value: Any) -> SafeString:
    if isinstance(value, dict) and value:
        rows = (_row(name, _named(name, part)) for name, part in value.items())
        return mark_safe(f'<dl class="values">{"".join(rows)}</dl>')
    if isinstance(value, list) and value and not _is_long_run_of_numbers(value):
        items = "".join(f"<li>{show(part)}</li>" for part in value)
        return mark_safe(f'<ol class="items">{items}</ol>')
    if isinstance(value, str) and "\n" in value:
        # As code, a text's last line break would not show.
        return markup.code_block(value + "\n")
    if isinstance(value, str):
        side = ' dir="rtl"' if markup.direction_of_value(value) == "rtl" else ""
        return mark_safe(f'<code class="value string"{side}>"{markup.text(value)}"</code>')
    if value is ABSENT:
        return mark_safe('<span class="absent">not set</span>')
    return mark_safe(f'<code class="value">{json.dumps(value)}</code>')


def _is_long_run_of_numbers(items: list[Any]) -> bool:
    return len(items) > _MAX_LISTED_NUMBERS and all(type(one) in (int, float) for one in items)


def _row(name: str, html: str) -> str:
    return f"<div><dt>{markup.text(name)}</dt><dd>{html}</dd></div>"


def _named(name: str, value: Any) -> SafeString:
    return _folded(show(value)) if is_secret_name(name) and value is not ABSENT else show(value)


def _folded(html: str) -> SafeString:
    summary = f'<code aria-hidden="true">{MASK}</code> <span>Reveal</span><span>Hide</span>'
    return mark_safe(f'<details class="secret"><summary>{summary}</summary>{html}</details>')


def answered(field: forms.Field, value: Any) -> SafeString:
    """A form's answer under the form's own labels."""
    if value is None or value == [] or value == {}:
        return mark_safe('<span class="absent">none</span>')
    if field.kind == "object" and isinstance(value, dict):
        known = {child.name: child for child in field.children}
        rows = []
        for name, part in value.items():
            child = known.get(name) or forms.Field(name, "json", name)
            html = answered(child, part)
            rows.append(_row(child.label, _folded(html) if is_secret_name(name) else html))
        return mark_safe(f'<dl class="values labelled">{"".join(rows)}</dl>')
    if field.item and isinstance(value, list):
        items = "".join(f"<li>{answered(field.item, part)}</li>" for part in value)
        return mark_safe(f'<ol class="items">{items}</ol>')
    if field.kind == "json" or not forms.fits(field, value):
        return show(value)
    typed = forms.text_of(field, value)
    side = markup.direction(typed)
    return mark_safe(f'<span class="as-typed" dir="{side}">{markup.text(typed)}</span>')


def changes(before: dict[str, Any], after: dict[str, Any]) -> list[Change]:
    return list(_changes((), before, after))


def _changes(path: tuple[str, ...], before: Any, after: Any) -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in {**before, **after}:
            yield from _changes((*path, name), before.get(name, ABSENT), after.get(name, ABSENT))
    elif ABSENT in (before, after) or wire.canonical(before) != wire.canonical(after):
        place = ".".join(path)
        yield Change(markup.text(place), _named(place, before), _named(place, after))
