"""Turns what a person types into a field's value, and back."""

import json
import math
from dataclasses import replace
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from pydantic_core import from_json

from askhuman import wire
from askhuman.forms import moments
from askhuman.forms.decimals import NOT_A_NUMBER, NUMBER
from askhuman.forms.fields import ABSENT, Field, Kind, index_of
from askhuman.text import is_blank

_YES_NO = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}


class Unreadable(ValueError):
    """What was typed is no value for its field. The message says what to type."""


def text_of(one: Field, value: Any) -> str:
    """A value as a person would type it into this field."""
    if value is ABSENT or (value is None and one.kind != "json"):
        return ""
    if one.kind == "json":
        return json.dumps(value, ensure_ascii=False, indent=2)
    if one.kind == "choices":
        return ", ".join(text_of(replace(one, kind="choice"), part) for part in value)
    if (index := index_of(one, value)) is not None:
        return one.choices[index][1]
    return value if isinstance(value, str) else json.dumps(value)


def blank(one: Field) -> Any:
    """What a field that was left empty stands for. Raises Unreadable if it must be filled in."""
    if not one.required:
        return ABSENT
    if one.nullable:
        return None
    if one.kind in ("choices", "list"):
        return []
    raise Unreadable("Choose one." if one.choices else "Fill this in.")


def parse(one: Field, text: str) -> Any:
    """The value of any field but an object or a list. Raises Unreadable.

    A choice is typed as its label or its number, and several are parted by commas.
    """
    if one.kind == "const" and one.required:
        return one.choices[0][0]
    if is_blank(text):
        return blank(one)
    if one.kind == "text":
        return text
    if one.kind == "choices":
        indexes = sorted({_chosen(one, part.strip()) for part in text.split(",") if part.strip()})
        return [one.choices[index][0] for index in indexes]
    if one.kind == "boolean" and text.strip().lower() in _YES_NO:
        return _YES_NO[text.strip().lower()]
    if one.choices:
        return one.choices[_chosen(one, text.strip())][0]
    if one.decimal and (problem := one.decimal.problem(text.strip())):
        raise Unreadable(problem)
    try:
        return _converted(one, text.strip())
    except Unreadable:
        raise
    except (ValueError, ArithmeticError):
        raise Unreadable(_ADVICE[one.kind]) from None


def _converted(one: Field, text: str) -> Any:
    match one.kind:
        case "integer":
            return _integer(text)
        case "number":
            return _number(text)
        case "number_or_text":
            return _number_or_text(text)
        case "date":
            return date.fromisoformat(text).isoformat()
        case "datetime":
            return _moment(one, text)
        case "time":
            return _time(one, text)
    return _json(text)


def _chosen(one: Field, text: str) -> int:
    labels = [label for _, label in one.choices]
    for spellings, wanted in ((labels, text), ([label.lower() for label in labels], text.lower())):
        if wanted in spellings:
            return spellings.index(wanted)
    # Where choices are numbers themselves, a place in the list would be mistaken for one.
    numbers = [str(value) for value, _ in one.choices]
    if not any(map(NUMBER.fullmatch, [*labels, *numbers])) and one.kind != "boolean":
        numbers = [str(number + 1) for number in range(len(labels))]
    if text in numbers:
        return numbers.index(text)
    raise Unreadable(f"Choose from: {', '.join(labels)}.")


def _number(text: str) -> int | float:
    if not NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise ValueError
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _integer(text: str) -> int:
    _number(text)
    if (exact := Decimal(text)) != int(exact):
        raise ValueError
    return int(exact)


def _number_or_text(text: str) -> Any:
    """Text unless a number says just the same, so that a decimal keeps its every digit."""
    try:
        return number if json.dumps(number := _number(text)) == text else text
    except ValueError:
        return text


def _moment(one: Field, text: str) -> str:
    moment = datetime.fromisoformat(text)
    if one.zone is None:
        if moment.tzinfo:
            raise Unreadable(moments.NO_ZONE)
        return moments.spelled(one.schema, moment)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=one.zone)
    # UTC is the one form that every validator takes, but an agent that uses offsets keeps them.
    in_utc = moment.astimezone(UTC)
    return moments.spelled(one.schema, in_utc if one.zone == UTC else moment, in_utc)


def _time(one: Field, text: str) -> str:
    clock = time.fromisoformat(text)
    if clock.tzinfo is None and one.schema.get(moments.HAS_ZONE):
        clock = clock.replace(tzinfo=UTC)
    return moments.spelled(one.schema, clock)


def _json(text: str) -> Any:
    value = from_json(text, allow_inf_nan=False)
    wire.check_json(value)
    return value


_ADVICE: dict[Kind, str] = {
    "integer": "Enter a whole number, in digits only, such as 1200.",
    "number": NOT_A_NUMBER,
    "date": "Enter a date as 2030-12-31.",
    "datetime": "Enter a date and a time, as 2030-12-31 14:30.",
    "time": "Enter a time as 14:30.",
    "json": 'Enter valid JSON; text needs "double quotes".',
}
