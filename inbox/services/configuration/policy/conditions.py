"""A rule's `when`: a JSON Schema for each argument, which holds, fails or is in doubt.

Plain JSON Schema lets `{"maximum": 20}` pass the text "lots", since the keyword is not about
text. Here a missing value, or one of a type that the schema does not speak of, is doubt.
"""

import operator
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction
from typing import Any

from inbox.services.common.errors import Invalid
from inbox.services.configuration.policy import shell
from inbox.services.schemas import json_schemas

_NUMBER_TESTS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
    "multipleOf": lambda number, step: Fraction(number) % Fraction(step) == 0,
}
_LENGTH_TESTS = {
    "minLength": operator.ge,
    "maxLength": operator.le,
    "minItems": operator.ge,
    "maxItems": operator.le,
}
_TYPE_OF_KEYWORD = {
    **dict.fromkeys(_NUMBER_TESTS, "number"),
    **dict.fromkeys(("minLength", "maxLength", "pattern", "shell"), "string"),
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
# How Pydantic writes a Decimal. Other spellings, such as "1,000" and "010", are read in
# different ways by different tools.
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,100})?([eE][+-]?[0-9]{1,3})?")


class Match(IntEnum):
    """In this order `min` is "and" and `max` is "or", so a plain failure beats doubt."""

    NO = 0
    DOUBT = 1
    YES = 2

    @classmethod
    def of(cls, holds: bool | None) -> "Match":
        if holds is None:
            return cls.DOUBT
        return cls.YES if holds else cls.NO

    @property
    def opposite(self) -> "Match":
        return self if self is Match.DOUBT else Match.of(self is Match.NO)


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
    if "shell" in schema:
        _check_shell(schema["shell"])
    inner = [schema[keyword] for keyword in ("items", "not") if keyword in schema]
    for child in (*inner, *schema.get("anyOf", ()), *schema.get("properties", {}).values()):
        _check_keywords(child)


def _check_shell(patterns: Any) -> None:
    if not (isinstance(patterns, list) and patterns and all(type(one) is str for one in patterns)):
        raise ValueError('shell takes a list of commands, such as ["npm test", "git log *"]')
    for pattern in patterns:
        shell.pattern_words(pattern)


def match(
    when: dict[str, Any], arguments: dict[str, Any], *, allows: bool
) -> tuple[Match, list[str]]:
    """Whether the condition holds, and the arguments that are in doubt."""
    found = _Check(allows).properties(when, arguments)
    doubted = [name for name, one in found.items() if one is Match.DOUBT]
    return min(found.values(), default=Match.YES), doubted


@dataclass(frozen=True)
class _Check:
    allows: bool  # the rule's effect is `allow`
    negated: bool = False  # inside an odd number of `not`s

    def value(self, schema: dict[str, Any], value: Any) -> Match:
        types = _types_of(value)
        if not _speaks_of(schema, types):
            return Match.DOUBT
        results = (
            self._keyword(keyword, expected, value)
            for keyword, expected in schema.items()
            if keyword not in _TYPE_OF_KEYWORD or _TYPE_OF_KEYWORD[keyword] in types
        )
        return min(results, default=Match.YES)

    def properties(self, schemas: dict[str, Any], values: dict[str, Any]) -> dict[str, Match]:
        found = {
            name: self.value(schema, values[name]) if name in values else Match.DOUBT
            for name, schema in schemas.items()
        }
        others = values.keys() - schemas.keys()
        if self.allows and not self.negated:
            # An argument that nobody thought of, such as `force`, could change everything.
            found |= dict.fromkeys(others, Match.NO)
        elif others:
            # Some tools would take `Env` for `env`, and so use a value that was not tested.
            spellings = set(map(_folded, others))
            found |= {name: Match.DOUBT for name in schemas if _folded(name) in spellings}
        return found

    def _keyword(self, keyword: str, expected: Any, value: Any) -> Match:
        if keyword in _NUMBER_TESTS:
            return Match.of(_NUMBER_TESTS[keyword](_exact(value), _exact(expected)))
        if keyword in _LENGTH_TESTS:
            return Match.of(_LENGTH_TESTS[keyword](len(value), expected))
        match keyword:
            case "const":
                return _equals(expected, value)
            case "enum":
                return self._any([{"const": one} for one in expected], value)
            case "anyOf":
                return self._any(expected, value)
            case "not":
                return replace(self, negated=not self.negated).value(expected, value).opposite
            case "pattern":
                return self._pattern(expected, value)
            case "shell":
                return self._shell(expected, value)
            case "items":
                return min((self.value(expected, item) for item in value), default=Match.YES)
            case "uniqueItems":
                return Match.of(not any(json_schemas.problems({keyword: expected}, value)))
            case "properties":
                return min(self.properties(expected, value).values(), default=Match.YES)
        return Match.YES  # `type` has been seen to, and the rest only describe

    def _any(self, choices: list[dict[str, Any]], value: Any) -> Match:
        """Choices for other types are passed over, except by text, which can spell anything."""
        types = _types_of(value)
        fitting = [choice for choice in choices if _speaks_of(choice, types)]
        if fitting and types != {"string"}:
            choices = fitting
        return max((self.value(choice, value) for choice in choices), default=Match.NO)

    def _pattern(self, pattern: str, text: str) -> Match:
        """Where a match helps the agent it must cover the text, or anything could be appended."""
        found = _search(pattern, text)
        if found is Match.YES and self._helps_agent:
            return max(_search(f"^(?:{pattern})$", text), Match.DOUBT)
        if found is Match.NO and not self._helps_agent:
            return min(_search(f"(?i){pattern}", _plain(text)), Match.DOUBT)
        return found

    def _shell(self, patterns: list[str], line: str) -> Match:
        """Every command must fit to let a line through. One is enough to hold it back."""
        try:
            commands = shell.commands_in(line)
        except shell.Unclear:
            return Match.DOUBT
        if not self._helps_agent:  # /bin/rm is rm too
            commands += [[name and name.rpartition("/")[2], *rest] for name, *rest in commands]
        results = [
            max(Match.of(shell.fits(one, pattern)) for pattern in patterns) for one in commands
        ]
        return (min if self._helps_agent else max)(results, default=Match.NO)

    @property
    def _helps_agent(self) -> bool:
        return self.allows != self.negated


def number_in(value: Any) -> Decimal | None:
    """A float counts as it is written, so that 0.3 is a multiple of 0.1."""
    kind = type(value)
    if kind is float:
        return Decimal(repr(value))
    return Decimal(value) if kind is int or (kind is str and _DECIMAL.fullmatch(value)) else None


def _types_of(value: Any) -> set[str]:
    types = {_JSON_TYPES[type(value)]}
    if (number := number_in(value)) is not None:
        types.add("number")
        if number == number.to_integral_value():
            types.add("integer")
    return types


def _exact(value: Any) -> Decimal:
    number = number_in(value)
    assert number is not None
    return number


def _speaks_of(schema: dict[str, Any], types: set[str]) -> bool:
    return all(types & spoken_of for spoken_of in _type_sets(schema))


def _type_sets(schema: dict[str, Any]) -> Iterator[set[str]]:
    if declared := schema.get("type"):
        yield {declared} if isinstance(declared, str) else set(declared)
    if implied := {_TYPE_OF_KEYWORD[one] for one in schema.keys() & _TYPE_OF_KEYWORD.keys()}:
        yield implied
    if listed := [schema["const"]] if "const" in schema else schema.get("enum"):
        yield {_JSON_TYPES[type(one)] for one in listed}


def _equals(expected: Any, value: Any) -> Match:
    kind = _JSON_TYPES[type(expected)]
    if kind not in _types_of(value):
        return Match.DOUBT
    if kind == "number":
        return Match.of(_exact(value) == _exact(expected))
    if kind == "string" and value != expected:
        return Match.DOUBT if _folded(value) == _folded(expected) else Match.NO
    if kind == "array" and len(value) == len(expected):
        return min(map(_equals, expected, value), default=Match.YES)
    if kind == "object":
        shared = (_equals(expected[name], value[name]) for name in expected.keys() & value.keys())
        return min([*shared, Match.YES if expected.keys() == value.keys() else Match.DOUBT])
    return Match.of(value == expected)


def _folded(text: str) -> str:
    """Many tools read "PROD " as "prod"."""
    return _plain(text).casefold()


def _plain(text: str) -> str:
    if not text.isascii():
        text = "".join(one for one in text if unicodedata.category(one) != "Cf")
    return unicodedata.normalize("NFKC", text).strip()


def _search(pattern: str, text: str) -> Match:
    try:
        return Match.of(json_schemas.search(pattern, text))
    except ValueError:  # a pattern that ends in a comment cannot be enclosed
        return Match.DOUBT
