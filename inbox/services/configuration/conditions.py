"""A rule's `when`: JSON Schemas for an action's arguments, read so that doubt never matches.

Plain JSON Schema lets `{"maximum": 20}` pass the text "9000", since the keyword is not about
text. Here a value of a type that the schema does not speak of is doubt, and a person is asked.
"""

from enum import Enum
from typing import Any

from inbox.services.common.errors import Invalid
from inbox.services.schemas import json_schemas

_TYPE_OF_KEYWORD = {
    **dict.fromkeys(
        ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), "number"
    ),
    **dict.fromkeys(("minLength", "maxLength", "pattern"), "string"),
    **dict.fromkeys(("items", "minItems", "maxItems", "uniqueItems"), "array"),
    "properties": "object",
}
_KEYWORDS = {*_TYPE_OF_KEYWORD, "type", "const", "enum", "not", "anyOf", "title", "description"}
_JSON_TYPES = {
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}


class Match(Enum):
    YES = "yes"
    NO = "no"
    DOUBT = "doubt"


def checked(schema: dict[str, Any]) -> dict[str, Any]:
    """Raise ValueError on a schema that is broken, or has a keyword that would be ignored."""
    try:
        json_schemas.check_schema(schema, "this")
    except Invalid as error:
        raise ValueError(error.detail) from None
    _check_keywords(schema)
    return schema


def _check_keywords(schema: Any) -> None:
    if not isinstance(schema, dict):
        raise ValueError("each condition must be a JSON object")
    if unknown := sorted(schema.keys() - _KEYWORDS):
        raise ValueError(
            f"{unknown[0]!r} is not one of the keywords {', '.join(sorted(_KEYWORDS))}"
        )
    inner = [schema[keyword] for keyword in ("items", "not") if keyword in schema]
    for child in (*inner, *schema.get("anyOf", ()), *schema.get("properties", {}).values()):
        _check_keywords(child)


def match(when: dict[str, Any], arguments: dict[str, Any], *, exhaustive: bool) -> Match:
    """With `exhaustive`, arguments that the condition does not test make it miss."""
    schema = {"properties": when}
    if not _is_testable(schema, arguments):
        return Match.DOUBT
    problems = list(json_schemas.problems(schema, arguments))
    if any(problem.undecided for problem in problems):
        return Match.DOUBT
    return Match.NO if problems or (exhaustive and _has_untested(schema, arguments)) else Match.YES


def _is_testable(schema: dict[str, Any], value: Any) -> bool:
    """Whether the value is there, all the way down, with the type that the schema speaks of."""
    if "type" in schema and any(json_schemas.problems({"type": schema["type"]}, value)):
        return False
    spoken_of = {_TYPE_OF_KEYWORD[keyword] for keyword in schema.keys() & _TYPE_OF_KEYWORD.keys()}
    listed = [schema["const"]] if "const" in schema else schema.get("enum", ())
    for types in (spoken_of, {_JSON_TYPES[type(one)] for one in listed}):
        if types and _JSON_TYPES[type(value)] not in types:
            return False
    if "not" in schema and not _is_testable(schema["not"], value):
        return False
    if "anyOf" in schema and not _is_testable_by_any(schema["anyOf"], value):
        return False
    if isinstance(value, dict) and not value.keys() >= schema.get("properties", {}).keys():
        return False
    return all(_is_testable(*part) for part in _tested_parts(schema, value))


def _is_testable_by_any(choices: list[dict[str, Any]], value: Any) -> bool:
    others = [choice for choice in choices if not _is_testable(choice, value)]
    passes_vacuously = any(not any(json_schemas.problems(choice, value)) for choice in others)
    return len(others) < len(choices) and not passes_vacuously


def _has_untested(schema: dict[str, Any], value: Any) -> bool:
    if isinstance(value, dict) and value.keys() - schema.get("properties", value).keys():
        return True
    if "anyOf" in schema and all(
        _has_untested(choice, value)
        for choice in schema["anyOf"]
        if not any(json_schemas.problems(choice, value))
    ):
        return True
    return any(_has_untested(*part) for part in _tested_parts(schema, value))


def _tested_parts(schema: dict[str, Any], value: Any) -> list[tuple[dict[str, Any], Any]]:
    if isinstance(value, list) and "items" in schema:
        return [(schema["items"], item) for item in value]
    if isinstance(value, dict):
        tested = schema.get("properties", {})
        return [(tested[name], value[name]) for name in tested.keys() & value.keys()]
    return []
