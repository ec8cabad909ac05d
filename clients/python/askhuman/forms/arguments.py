"""Reads an action's arguments as fields, by their schema or else by their values."""

from dataclasses import replace
from typing import Any

from askhuman.forms import decimals, moments, schemas
from askhuman.forms.fields import ABSENT, BOOLEANS, MAX_FIELDS, Field, Kind, Schema, fits, size

# JSON does not tell 90 from 90.0, so a whole number is no sign that a fraction would be wrong.
_KINDS: dict[type, Kind] = {
    str: "text",
    int: "number",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "list",
}


def for_arguments(arguments: dict[str, Any], schema: Schema | None) -> Field:
    """Fields that edit an action's arguments. What no other field can hold is edited as JSON."""
    # The person is editing what the tool will be sent, so its names are the labels.
    root = schemas.read_leniently(schema or {})
    described = {one.name: replace(one, label=one.name) for one in root.children}
    children = [
        shaped_by(known, value)
        if (known := described.get(name)) and fits(known, value)
        else _inferred(name, [value])
        for name, value in arguments.items()
    ]
    children += [one for name, one in described.items() if name not in arguments]
    if len(children) > MAX_FIELDS:
        return Field("", "json", "Arguments")
    sizes = [size(one, arguments.get(one.name)) for one in children]
    while sum(sizes) > MAX_FIELDS:
        largest = sizes.index(max(sizes))
        children[largest] = replace(children[largest], kind="json", choices=[], item=None)
        sizes[largest] = 1
    return Field("", "object", children=children, error=root.error)


def shaped_by(one: Field, value: Any) -> Field:
    """The field, with what only the value that it holds can tell, such as its time zone."""
    if one.kind == "datetime" and isinstance(value, str):
        return replace(one, zone=moments.zone_of(one.schema, value))
    if one.decimal and not one.decimal.is_certain and isinstance(value, str):
        is_text = value not in one.decimal.fixed and not decimals.NUMBER.fullmatch(value)
        return replace(one, decimal=None, schema={}) if is_text else one
    if one.kind == "object" and isinstance(value, dict):
        children = [shaped_by(child, value.get(child.name)) for child in one.children]
        return replace(one, children=children)
    if one.item and isinstance(value, list) and value:
        return replace(one, item=shaped_by(one.item, value[0]))
    return one


def _inferred(name: str, values: list[Any]) -> Field:
    """One field that can hold each of these values: one argument, or one column of a list."""
    given = [value for value in values if value is not None]
    kinds = {_KINDS[type(value)] for value in given}
    as_json = Field(name, "json", name)
    if len(kinds) != 1:
        return as_json
    found = Field(name, kinds.pop(), name, nullable=len(given) < len(values))
    if found.kind == "object":
        columns: dict[str, list[Any]] = {}
        for row in given:
            for key, value in row.items():
                columns.setdefault(key, []).append(value)
        children = [
            replace(_inferred(key, column), required=len(column) == len(given))
            for key, column in columns.items()
        ]
        return replace(found, children=children) if children else as_json
    if found.kind == "list":
        items = [item for value in given for item in value]
        longest = max(map(len, given))
        if not 0 < longest <= MAX_FIELDS:
            return as_json
        item = _inferred("", items)
        return replace(found, item=item) if longest * size(item, ABSENT) <= MAX_FIELDS else as_json
    return replace(found, choices=BOOLEANS) if found.kind == "boolean" else found
