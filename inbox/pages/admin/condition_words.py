"""A rule's condition as sentences, such as "amount is at most 50", and back."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from askhuman import wire

_BOUNDS = {
    "maximum": "is at most",
    "minimum": "is at least",
    "exclusiveMaximum": "is less than",
    "exclusiveMinimum": "is more than",
}
_TYPES = {"string": "is any text", "number": "is any number", "boolean": "is true or false"}
TESTS = {
    "const": "is",
    "not const": "is not",
    "enum": "is one of",
    "not enum": "is none of",
    **_BOUNDS,
    "pattern": "matches the pattern",
    "shell": "runs the commands",
    **_TYPES,
}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,15})?")
_ITEM = re.compile(r'\s*("(?:[^"\\]|\\.)*"\s*|[^,]*)(?:,|$)')


class Sentence(NamedTuple):
    argument: str
    test: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.argument} {TESTS[self.test]} {self.value}".strip()


def add_to(when: dict[str, Any], sentence: Sentence) -> None:
    """Raises ValueError with what to type instead."""
    schema = when.setdefault(sentence.argument, {})
    for keyword, expected in _keywords(sentence.test, sentence.value).items():
        if schema.setdefault(keyword, expected) != expected:
            raise ValueError(f"Another line already tests {sentence.argument} in this way.")


def _keywords(test: str, text: str) -> dict[str, Any]:
    if test in _TYPES:
        if text:
            raise ValueError("This test takes no value.")
        return {"type": test}
    if not text:
        raise ValueError("Give a value.")
    if test.startswith("not "):
        return {"not": _keywords(test.removeprefix("not "), text)}
    if test in _BOUNDS:
        return {"type": "number", test: number(text)}
    if test == "enum":
        if re.search(r"(?<![\w\"])\d{1,3},\d{3}(?![\w\"])", text):
            raise ValueError("Write numbers without commas, and a space after each item's comma.")
        return {test: [_value(item) for item in items(text)]}
    if test == "shell":
        return {test: [_text(item) for item in items(text)]}
    return {test: _value(text) if test == "const" else text}


def number(text: str) -> int | float:
    if not _NUMBER.fullmatch(text):
        raise ValueError("Give a number with no unit and no separators, such as 1250 or 19.99.")
    return float(text) if "." in text else int(text)


def items(text: str) -> list[str]:
    """Separated by commas. One that holds a comma is in double quotes."""
    return [item for found in _ITEM.findall(text) if (item := found.strip())]


def _value(text: str) -> Any:
    if text in ("true", "false", "null") or _NUMBER.fullmatch(text):
        return json.loads(text)
    return _text(text)


def _text(text: str) -> str:
    if not re.fullmatch(r'"(?:[^"\\]|\\.)*"', text):
        return text
    try:
        return str(json.loads(text))
    except ValueError:
        raise ValueError("Between quotes, write a backslash twice.") from None


def _typed(value: Any) -> str:
    is_plain = isinstance(value, str) and re.fullmatch(r'[^\s",][^",\n\r]*(?<!\s)', value)
    return value if is_plain and _value(value) == value else json.dumps(value, ensure_ascii=False)


def sentences(when: dict[str, Any] | None) -> list[Sentence] | None:
    """None if only JSON can say exactly this."""
    if when is None:
        return []
    found = [one for argument, schema in when.items() for one in _sentences(argument, schema)]
    again: dict[str, Any] = {}
    try:
        for sentence in found:
            add_to(again, sentence)
    except ValueError:
        return None
    typed = {
        name: {"type": "number", **schema} if schema.keys() & _BOUNDS.keys() else schema
        for name, schema in when.items()
    }
    is_typeable = all(part == " ".join(part.split()) for one in found for part in one)
    return (
        found if found and is_typeable and wire.canonical(again) == wire.canonical(typed) else None
    )


def _sentences(argument: str, schema: Any, prefix: str = "") -> Iterator[Sentence]:
    for keyword, expected in schema.items() if isinstance(schema, dict) else ():
        test = prefix + keyword
        if test == "not":
            yield from _sentences(argument, expected, "not ")
        elif test == "type" and str(expected) in _TYPES and not schema.keys() & _BOUNDS.keys():
            yield Sentence(argument, expected)
        elif test in TESTS and keyword in ("enum", "shell") and isinstance(expected, list):
            yield Sentence(argument, test, ", ".join(map(_typed, expected)))
        elif test in TESTS:
            yield Sentence(argument, test, str(expected) if test == "pattern" else _typed(expected))


def in_words(when: dict[str, Any]) -> str:
    if not when:
        return "it has no arguments"
    found = sentences(when)
    return " and ".join(map(str, found)) if found else json.dumps(when, ensure_ascii=False)
