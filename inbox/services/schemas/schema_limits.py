"""Bounds the work that an agent's JSON Schema can cause. The validator cannot be interrupted."""

import re
from typing import Any, NoReturn

from askhuman import forms
from askhuman.forms import decimals, moments
from inbox.services.schemas.errors import InvalidField

_MAX_PARTS = 5000
_MAX_CHARACTERS = 1_000_000
_MAX_DEPTH = 60
_MAX_PATTERNS = 100
_MAX_PATTERN_LENGTH = 2000
_MAX_PATTERN_WEIGHT = 20_000
# These refer or match in ways that cannot be measured beforehand.
_REFUSED = (
    *("$dynamicRef", "$recursiveRef", "patternProperties"),
    *("unevaluatedItems", "unevaluatedProperties"),
)
_NAMED_SCHEMAS = ("properties", "dependentSchemas", "dependencies")
_SCHEMAS = (
    *("additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema"),
    *("else", "if", "items", "not", "oneOf", "prefixItems", "propertyNames", "then"),
)
_PATTERN_PIECE = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|\{(\d+),?(\d*)\}|.", re.DOTALL)
_BACKTRACKS = re.compile(r"\(\?<?[=!>]|\\[1-9kbB]")
# Ignoring case costs up to 2 ms for each class that spans much of Unicode.
_IGNORES_CASE = re.compile(r"\(\?[a-zA-Z]*i")
_WIDE_CLASS = re.compile(r"\\[pPDSW]|-\s*(?:\\[xuU]|[^\x00-\x7f])|\[\^")
_MAX_WIDE_CLASSES = 20

# Our own keyword. It marks a part that has limits for which JSON Schema has none.
TYPED_VALUE = "x-typed-value"

Path = tuple[str | int, ...]


class Expansion:
    """A schema with each `$ref` replaced by what it names. Raises Invalid, naming the part."""

    def __init__(self, root: dict[str, Any], name: str) -> None:
        self._root = root
        self._characters = 0
        self.parts = 0
        self.patterns: dict[str, Path] = {}
        self.schema: dict[str, Any] = self._expanded(root, (name,), ())
        if "$schema" in root:
            self.schema["$schema"] = root["$schema"]

    def _expanded(self, schema: Any, path: Path, within: tuple[int, ...]) -> Any:
        self.parts += 1
        if self.parts > _MAX_PARTS or self._characters > _MAX_CHARACTERS:
            _refuse(path[:1], "it is too large once each $ref is filled in")
        if id(schema) in within:
            _refuse(path, "its $ref is cyclic, and a schema may not contain itself")
        if len(within) > _MAX_DEPTH:
            _refuse(path, "it is nested too deeply")
        within = (*within, id(schema))
        if isinstance(schema, list):
            return [self._expanded(one, (*path, at), within) for at, one in enumerate(schema)]
        if not isinstance(schema, dict):
            self._count(schema)
            return schema
        skipped = ("$ref", "$id", "id", "$schema", "$defs", "definitions", TYPED_VALUE)
        own = {
            keyword: self._keyword(keyword, value, (*path, keyword), within)
            for keyword, value in schema.items()
            if keyword not in skipped
        }
        if moments.KEYWORDS & own.keys() or decimal_in(own, self._root):
            own[TYPED_VALUE] = True
        if "$ref" not in schema:
            return own
        try:
            target = forms.pointed_at(self._root, schema["$ref"])
        except ValueError as error:
            _refuse(path, str(error))
        return {"allOf": [self._expanded(target, path, within), own]}

    def _keyword(self, keyword: str, value: Any, path: Path, within: tuple[int, ...]) -> Any:
        if keyword in _REFUSED:
            _refuse(path, "this keyword is not supported")
        if keyword in _SCHEMAS:
            return self._expanded(value, path, within)
        if keyword in _NAMED_SCHEMAS and isinstance(value, dict):
            self._count(list(value))
            return {name: self._expanded(one, (*path, name), within) for name, one in value.items()}
        if keyword == "pattern" and isinstance(value, str):
            self._add_pattern(value, path)
        self._count(value)
        self._characters += len(keyword)
        return value

    def _count(self, data: Any) -> None:
        self._characters += len(written := repr(data))
        if isinstance(data, list | dict):
            self.parts += written.count(",") // 10

    def _add_pattern(self, pattern: str, path: Path) -> None:
        self.patterns.setdefault(pattern, path)
        if len(self.patterns) > _MAX_PATTERNS:
            _refuse(path, f"a schema has at most {_MAX_PATTERNS} different patterns")
        if len(pattern) > _MAX_PATTERN_LENGTH or _weight(pattern) > _MAX_PATTERN_WEIGHT:
            _refuse(path, "the pattern is too long, or repeats too much, to be checked quickly")
        if _IGNORES_CASE.search(pattern) and len(_WIDE_CLASS.findall(pattern)) > _MAX_WIDE_CLASSES:
            _refuse(path, "the pattern ignores case in too many wide classes to be checked quickly")


def decimal_in(schema: dict[str, Any], root: dict[str, Any]) -> decimals.Decimals | None:
    branches = schema.get("anyOf")
    if not isinstance(branches, list) or not all(isinstance(one, dict) for one in branches):
        return None
    return decimals.among([schema | one for one in branches], root)


def _refuse(path: Path, problem: str) -> NoReturn:
    raise InvalidField(path, f"{problem}.", code="unusable_schema")


def _weight(pattern: str) -> int:
    """How long the pattern would be with its counted repeats written out."""
    groups, last = [0], 0
    for piece in _PATTERN_PIECE.finditer(pattern):
        if piece[0] == "(":
            groups.append(1)
            continue
        if piece[1]:
            added = last * max(0, int(piece[2] or piece[1]) - 1)
            last += added
        else:
            added = last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
        groups[-1] += added
    return sum(groups)


def matching_steps(pattern: str, text: str) -> int:
    """The most work that one match can take. A look-around may scan from every position."""
    positions = len(text) + 1
    return _weight(pattern) * positions * (positions if _BACKTRACKS.search(pattern) else 1)
