"""The JSON Schemas of an agent's own types and tools, as the service needs them."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import NoDefault
from pydantic_core import core_schema

from askhuman import forms, wire
from askhuman.wire import JsonObject

# The service does not check a value against these, since it cannot bound the work.
_UNCHECKED = {
    *("$dynamicRef", "$recursiveRef", "patternProperties"),
    *("unevaluatedItems", "unevaluatedProperties"),
}
_HOLDS_NAMED_SCHEMAS = ("properties", "dependentSchemas", "dependencies")
_HOLDS_NO_SCHEMA_IN_USE = ("$defs", "definitions", "const", "default", "enum", "examples")


class _WithMadeDefaults(forms.SchemaWithLimits):
    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        make: Any = schema.get("default_factory")
        if make is None or schema.get("default_factory_takes_data"):
            return super().get_default_value(schema)
        # One that differs each time, such as a new id, is not what the tool would get.
        return made if (made := make()) == make() else NoDefault


def model_in(given: object) -> type[BaseModel] | None:
    return given if isinstance(given, type) and issubclass(given, BaseModel) else None


def of_form(model: type[BaseModel]) -> JsonObject:
    return model.model_json_schema(schema_generator=forms.SchemaWithLimits)


def of_tool(model: type[BaseModel]) -> JsonObject:
    """Unlike a form's, it also gives the defaults that come from a `default_factory`."""
    return model.model_json_schema(schema_generator=_WithMadeDefaults)


def with_defaults(arguments: JsonObject, schema: Mapping[str, Any] | None) -> JsonObject:
    """The arguments as the tool will have them, so that people and rules see all that it does."""
    filled: JsonObject = _filled(arguments, schema, dict(schema or {}))
    return filled


def _filled(value: Any, schema: Any, root: JsonObject) -> Any:
    if not isinstance(value, dict | list):
        return value
    for part in _parts_for(value, schema, root):
        if isinstance(value, list):
            value = [_filled(item, part.get("items"), root) for item in value]
            continue
        properties = part.get("properties", {})
        value = {
            name: _filled(child, properties.get(name, part.get("additionalProperties")), root)
            for name, child in value.items()
        }
        for name, one in properties.items():
            if name not in value and _has_default_to_show(one):
                value[name] = one["default"]
    return value


def _parts_for(value: Any, schema: Any, root: JsonObject, depth: int = 0) -> Iterator[JsonObject]:
    """The schemas that certainly describe an object or a list."""
    if not isinstance(schema, dict) or depth > wire.MAX_DEPTH:
        return
    yield schema
    alternatives = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    fitting = [one for one in alternatives if _may_describe(_target(one, root) or one, value)]
    for one in (_target(schema, root), *schema.get("allOf", ())):
        yield from _parts_for(value, one, root, depth + 1)
    if len(fitting) == 1:
        yield from _parts_for(value, fitting[0], root, depth + 1)


def _may_describe(schema: Any, value: Any) -> bool:
    kind = "object" if isinstance(value, dict) else "array"
    if not isinstance(schema, dict) or kind not in schema.get("type", kind):
        return False
    return isinstance(value, list) or all(
        value[name] == one["const"]
        for name, one in schema.get("properties", {}).items()
        if name in value and isinstance(one, dict) and "const" in one
    )


def _has_default_to_show(schema: Any) -> bool:
    if not isinstance(schema, dict) or "default" not in schema or schema.get("writeOnly"):
        return False  # a secret's default is written as asterisks
    if not _can_be_sent(schema["default"]):
        return False
    # `count: int = None` has a default that its own type refuses, and that would block each edit.
    return schema["default"] is not None or "null" in schema.get("type", "null")


def _target(schema: Any, root: JsonObject) -> Any:
    try:
        return forms.pointed_at(root, schema["$ref"])
    except (KeyError, TypeError, ValueError):
        return None


def for_editing(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> JsonObject | None:
    """The schema, with each argument that the service could not check fixed at its value.

    None if that leaves nothing to edit.
    """
    root = dict(schema)
    if not _can_be_sent(root):
        return None
    if _is_checkable(root, root, ()):
        return root
    top = {**root, **(_target(root, root) or {})}
    top.pop("$ref", None)
    properties = top.pop("properties", {})
    fixed = [name for name, one in properties.items() if not _is_checkable(one, root, ())]
    if len(fixed) == len(properties) or not _is_checkable(top, root, ()):
        return None
    values = {name: {"const": arguments[name]} if name in arguments else False for name in fixed}
    required = [*top.get("required", ()), *(name for name in fixed if name in arguments)]
    return {**top, "properties": {**properties, **values}, "required": sorted(set(required))}


def _can_be_sent(value: Any) -> bool:
    try:
        wire.check_json({"action": {"part": value}})
    except ValueError:  # infinity, or nesting too deep
        return False
    return True


def _is_checkable(schema: Any, root: JsonObject, within: tuple[str, ...]) -> bool:
    if isinstance(schema, list):
        return all(_is_checkable(one, root, within) for one in schema)
    if not isinstance(schema, dict):
        return True
    if _UNCHECKED & schema.keys():
        return False
    if "$ref" in schema:
        reference, target = schema["$ref"], _target(schema, root)
        if target is None or reference in within:
            return False
        if not _is_checkable(target, root, (*within, reference)):
            return False
    inner = [
        list(value.values())
        if keyword in _HOLDS_NAMED_SCHEMAS and isinstance(value, dict)
        else value
        for keyword, value in schema.items()
        if keyword not in _HOLDS_NO_SCHEMA_IN_USE
    ]
    return _is_checkable(inner, root, within)
