"""Reads a JSON Schema as fields."""

import json
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from askhuman.forms import decimals, moments
from askhuman.forms.fields import ABSENT, BOOLEANS, MAX_FIELDS, Field, Kind, Schema, fits, size

_MAX_PARTS = 2 * MAX_FIELDS  # with groups, rows and long lists of choices
_MAX_CHOICES = 1000
_MAX_TEXT = 4000
_MAX_STEPS = 10_000
_MAX_NESTING = 24
_SCALARS: dict[str, Kind] = {"integer": "integer", "number": "number", "boolean": "boolean"}
_NO_FIELD_FOR = ("if", "prefixItems", "patternProperties", "dependentSchemas")
_CHOICE_NAMES = ("x-enum-varnames", "x-enumNames", "enumNames")


class Undrawable(ValueError):
    """No fields can stand for a part of a schema. `where` is the path to it."""

    def __init__(self, where: str, problem: str) -> None:
        super().__init__(f"{where}: {problem}")


def read(schema: Schema) -> Field:
    """The fields of a form, under one of the kind `object`. Raises Undrawable."""
    root = _Reader(schema, lenient=False).field("", schema, "form")
    if root.kind != "object":
        raise Undrawable("form", 'it must have "type": "object" and some properties')
    if size(root, ABSENT) > _MAX_PARTS:
        raise Undrawable("form", f"with its defaults and choices it is over {MAX_FIELDS} fields")
    return replace(root, nullable=False)


def read_leniently(schema: Schema) -> Field:
    """As `read`, but a part that cannot be drawn is of the kind `json`."""
    return _Reader(schema, lenient=True).field("", schema, "schema")


def pointed_at(root: Schema, reference: Any) -> Any:
    """What a `$ref` names. Raises ValueError unless that is a part of the same schema."""
    if not isinstance(reference, str) or not f"{reference}/".startswith("#/"):
        raise ValueError("a $ref must point into this schema, as in #/$defs/Name, never remotely")
    found: Any = root
    try:
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            found = found[int(key)] if isinstance(found, list) else found[key]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"the $ref {reference[:80]} points at nothing") from None
    return found


class _Reader:
    def __init__(self, root: Schema, *, lenient: bool) -> None:
        self._root, self._lenient = root, lenient
        self._fields = self._parts = self._steps = 0

    def field(self, name: str, schema: Any, where: str, depth: int = 0) -> Field:
        self._parts += 1
        try:
            if self._fields >= MAX_FIELDS or self._parts > _MAX_PARTS + 1:
                raise Undrawable(where, f"a form has at most {MAX_FIELDS} fields")
            found = self._field(name, self._flat(schema, where, depth), where, depth)
        except Undrawable:
            if not self._lenient:
                raise
            return Field(name, "json", name)
        if found.kind not in ("object", "list", "choices"):  # these were counted by their parts
            self._fields += 1
        return found

    def _flat(self, schema: Any, where: str, depth: int) -> Schema:
        """The schema with its `$ref` and `allOf` merged in."""
        self._steps += 1
        if depth > _MAX_NESTING or self._steps > _MAX_STEPS:
            raise Undrawable(where, "it refers to itself, or is nested too deeply")
        if not isinstance(schema, dict):
            raise Undrawable(where, "it needs a type")
        parts = list(_listed(schema.get("allOf")))
        if "$ref" in schema:
            try:
                parts.append(pointed_at(self._root, schema["$ref"]))
            except ValueError as error:
                raise Undrawable(where, str(error)) from None
        merged: Schema = {}
        for part in parts:
            merged = _merged(merged, self._flat(part, where, depth + 1))
        if "$ref" in schema:
            merged.pop("title", None)  # the name of a class, not of this field
        return _merged(merged, {key: schema[key] for key in schema.keys() - {"$ref", "allOf"}})

    def _branches(self, schema: Schema, where: str, depth: int) -> list[Schema]:
        """The alternatives that a schema allows, each with one type."""
        for keyword in ("anyOf", "oneOf"):
            if options := _listed(schema.get(keyword)):
                shared = {key: schema[key] for key in schema.keys() - {keyword, "title"}}
                flat = [_merged(shared, self._flat(one, where, depth + 1)) for one in options]
                return [part for one in flat for part in self._branches(one, where, depth + 1)]
        if isinstance(schema.get("type"), list) and not {"enum", "const"} & schema.keys():
            return [{**schema, "type": one} for one in schema["type"]]
        return [schema]

    def _field(self, name: str, schema: Schema, where: str, depth: int) -> Field:
        every = self._branches(schema, where, depth)
        branches = [one for one in every if one.get("type") != "null"]
        found = Field(
            name,
            "json",
            label=str(schema.get("title") or _capitalised(name)),
            description=str(
                next((one["description"] for one in every if "description" in one), "")
            ),
            nullable=len(branches) < len(every) or schema.get("nullable") is True,
            default=schema.get("default", ABSENT),
            schema=branches[0] if len(branches) == 1 else {},
            error=str(schema.get("x-error") or "")[:_MAX_TEXT],
        )
        if branches and all("enum" in one or "const" in one for one in branches):
            found = _with_choices(found, branches, where)
        elif len(branches) == 1:
            found = self._typed(found, where, depth)
        elif "anyOf" in schema and (decimal := decimals.among(branches, self._root)):
            found = replace(found, kind="number_or_text", decimal=decimal, schema=decimal.limits)
        else:
            found = replace(found, kind=_kind_of_union(branches, where))
        texts = (found.label, found.description, *(label for _, label in found.choices))
        if max(map(len, texts)) > _MAX_TEXT:
            raise Undrawable(
                where, f"a title, description or choice is over {_MAX_TEXT} characters"
            )
        return found if fits(found, found.default) else replace(found, default=ABSENT)

    def _typed(self, found: Field, where: str, depth: int) -> Field:
        schema = found.schema
        if keyword := next((one for one in _NO_FIELD_FOR if one in schema), None):
            raise Undrawable(where, f"{keyword} cannot be drawn as fields")
        declared = str(schema.get("type", "object" if "properties" in schema else ""))
        if declared == "object":
            return replace(found, kind="object", children=self._children(schema, where, depth))
        if declared == "array":
            item = self.field("", schema.get("items"), f"{where}.items", depth + 1)
            if item.kind in ("choice", "const") and not item.nullable:
                return replace(found, kind="choices", choices=item.choices)
            return replace(found, kind="list", item=item)
        if declared == "string":
            found = replace(found, kind=moments.kind_of(schema) or "text")
            if found.kind == "datetime":
                return replace(found, zone=moments.zone_of(schema, found.default))
            return found
        if declared not in _SCALARS:
            raise Undrawable(where, "it needs a type")
        choices = BOOLEANS if declared == "boolean" else []
        return replace(found, kind=_SCALARS[declared], choices=choices)

    def _children(self, schema: Schema, where: str, depth: int) -> list[Field]:
        properties, required = schema.get("properties"), _listed(schema.get("required"))
        if not isinstance(properties, dict) or not properties:
            raise Undrawable(where, "an object needs named properties")
        if missing := [name for name in map(str, required) if name not in properties]:
            raise Undrawable(where, f"{missing[0][:80]} is required, but is not a property")
        return [
            replace(
                self.field(name, one, f"{where}.properties.{name[:80]}", depth + 1),
                required=name in required,
            )
            for name, one in list(properties.items())[: MAX_FIELDS + 1]
            if one is not False or name in required  # `false` forbids a property
        ]


def _capitalised(name: str) -> str:
    words = name.replace("_", " ").strip()
    return words[:1].upper() + words[1:]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _merged(first: Schema, second: Schema) -> Schema:
    merged = {**first, **second}
    if isinstance(first.get("properties"), dict) and isinstance(second.get("properties"), dict):
        merged["properties"] = {**first["properties"], **second["properties"]}
    if "required" in first and "required" in second:
        merged["required"] = [*_listed(first["required"]), *_listed(second["required"])]
    return merged


def _with_choices(found: Field, branches: list[Schema], where: str) -> Field:
    choices = []
    for one in branches:
        title = one.get("title") if "const" in one and len(branches) > 1 else None
        values = [one["const"]] if "const" in one else _listed(one["enum"])
        names = next((_listed(one[key]) for key in _CHOICE_NAMES if key in one), [])
        for index, value in enumerate(values):
            label = value if isinstance(value, str) and value else json.dumps(value)
            if len(names) == len(values):
                name = str(names[index])
                label = _capitalised(name.lower() if name.isupper() else name) or label
            choices.append((value, str(title or label)))
            if len(choices) > _MAX_CHOICES:
                raise Undrawable(where, f"a field has at most {_MAX_CHOICES} choices")
    offered = [choice for choice in choices if choice[0] is not None]
    if not offered:
        raise Undrawable(where, "it has nothing to choose from")
    nullable = found.nullable or len(offered) < len(choices)
    kind: Kind = "const" if len(offered) == 1 and not nullable else "choice"
    return replace(found, kind=kind, choices=offered, nullable=nullable)


def _kind_of_union(branches: list[Schema], where: str) -> Kind:
    types = {str(one.get("type")) for one in branches}
    if not types or not types <= {"integer", "number", "string"}:
        raise Undrawable(where, "only text, numbers, fixed values and null can be alternatives")
    if "string" in types:
        return "text" if len(types) == 1 else "number_or_text"
    return "number" if "number" in types else "integer"
