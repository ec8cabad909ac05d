"""Holds an exact number to its limits, whether it is written as a number or as text.

Pydantic describes a Decimal as "a number within these limits, or any text", and then applies the
limits to the text too.
"""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from pydantic_core import SchemaValidator, ValidationError, core_schema

NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
NOT_A_NUMBER = "Enter a number with no commas or units, such as 1200.50."
PLACES = "x-decimal-places"
DIGITS = "x-max-digits"

_MAX_DIGITS = 1000
_BOUNDS = {
    "minimum": "ge",
    "exclusiveMinimum": "gt",
    "maximum": "le",
    "exclusiveMaximum": "lt",
    "multipleOf": "multiple_of",
}
_ADVICE = {
    "greater_than_equal": "Must be at least {}.",
    "greater_than": "Must be more than {}.",
    "less_than_equal": "Must be at most {}.",
    "less_than": "Must be less than {}.",
    "multiple_of": "Must be a multiple of {}.",
    "decimal_max_places": "Must have at most {} decimal place{s}.",
    "decimal_max_digits": "Must have at most {} digit{s}.",
    "decimal_whole_digits": "Must have at most {} digit{s} before the decimal point.",
}
# Some versions of Pydantic put the limits on digits into a pattern for the text.
_NUMERIC_PATTERN = re.compile(r"(?:\\[d.+-]|\{\d+,?\d*\}|[][0-9eE.+*?()|^$:!=-])+")
_PLACES_IN_PATTERN = re.compile(r"\\\.\??(?:\\d|\[0-9\])\{(?:\d+,)?(\d{1,3})\}")
_LENGTH_IN_PATTERN = re.compile(r"\(\?=\[\\d\.\]\{1,(\d{1,3})\}")


@dataclass(frozen=True)
class Decimals:
    limits: dict[str, Any]  # by their keywords in a schema
    fixed: list[Any]  # values that are allowed too, as in `Decimal | Literal["all"]`
    is_certain: bool  # if not, `float | str` has the same schema

    @property
    def takes_words(self) -> bool:
        """With no sign of a Decimal, only text that looks like a mistyped number is refused."""
        return not (self.is_certain or self.limits)

    def problem(self, value: Any) -> str:
        """What is wrong with a number or a text, as a sentence. Empty if nothing is."""
        text = str(value)
        if value in self.fixed or (self.takes_words and not re.search(r"\d", text)):
            return ""
        if len(text) > _MAX_DIGITS or not NUMBER.fullmatch(text):
            return NOT_A_NUMBER
        try:
            self._validator.validate_python(Decimal(text))
        except ValidationError as error:
            found = error.errors()[0]
            limit = next(iter(found["ctx"].values()))
            return _ADVICE[found["type"]].format(plain(limit), s="" if limit == 1 else "s")
        except ArithmeticError:
            return "Has too many digits."
        return ""

    @cached_property
    def _validator(self) -> SchemaValidator:
        bounds: dict[str, Any] = {
            name: Decimal(str(self.limits[keyword]))
            for keyword, name in _BOUNDS.items()
            if keyword in self.limits
        }
        places, digits = self.limits.get(PLACES), self.limits.get(DIGITS)
        return SchemaValidator(
            core_schema.decimal_schema(decimal_places=places, max_digits=digits, **bounds)
        )


def plain(number: Any) -> str:
    """A limit as people write it: 500 and 0.00001, not 500.0 and 1e-05."""
    text = format(Decimal(str(number)), "f")
    return text.rstrip("0").removesuffix(".") if "." in text else text


def among(branches: list[dict[str, Any]], root: dict[str, Any]) -> Decimals | None:
    """The Decimal that these alternatives stand for, in the schema `root`, if they do."""
    fixed = [one["const"] for one in branches if "const" in one]
    fixed += [value for one in branches if type(one.get("enum")) is list for value in one["enum"]]
    rest = [
        one for one in branches if one.get("type") != "null" and not {"const", "enum"} & one.keys()
    ]
    if [one.get("type") for one in rest] != ["number", "string"]:
        return None
    number, text = rest
    pattern = str(text.get("pattern", ""))
    is_numeric = "\\." in pattern and _NUMERIC_PATTERN.fullmatch(pattern) is not None
    is_certain = is_numeric or text.get("format") == "decimal"
    is_any_text = not {"pattern", "format", "minLength", "maxLength"} & text.keys()
    # Zod, which has no Decimal, names its draft. Pydantic does not.
    if not is_certain and (not is_any_text or "$schema" in root):
        return None
    return Decimals(
        _bounds(number) | _digit_limits(text, pattern if is_numeric else ""), fixed, is_certain
    )


def _bounds(number: dict[str, Any]) -> dict[str, Any]:
    bounds = {}
    for keyword, name in _BOUNDS.items():
        # A limit that follows a validator keeps Pydantic's own name, and may be text.
        bound = number.get(keyword, number.get(name))
        if isinstance(bound, str) and len(bound) < 30 and NUMBER.fullmatch(bound):
            bound = float(bound)
        if type(bound) is int or (type(bound) is float and math.isfinite(bound)):
            bounds[keyword] = bound
    return bounds


def _digit_limits(text: dict[str, Any], pattern: str) -> dict[str, int]:
    limits = {}
    if places := _PLACES_IN_PATTERN.findall(pattern):
        limits[PLACES] = max(map(int, places))
    if length := _LENGTH_IN_PATTERN.search(pattern):
        limits[DIGITS] = max(0, int(length[1]) - 1)  # it counts the point
    for key, name in ((PLACES, "decimal_places"), (DIGITS, "max_digits")):
        if type(limit := text.get(key, text.get(name))) is int and 0 <= limit <= _MAX_DIGITS:
            limits[key] = limit
    return limits
