"""A field's limits in words, for the page, the terminal and the server's refusals alike."""

import json

from askhuman.forms import decimals, moments, patterns
from askhuman.forms.fields import Field, Schema

_NUMBERS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "more than {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "in steps of {}",
    decimals.DIGITS: "up to {} digit{s}",
    decimals.PLACES: "up to {} decimal place{s}",
    "maxLength": "up to {} character{s}",
    "minItems": "{} or more",
    "maxItems": "no more than {}",
}
_FORMATS = {
    "email": "an email address, such as name@example.com",
    "uri": "a whole address, such as https://example.com",
    "uuid": "a UUID, such as 123e4567-e89b-42d3-a456-426614174000",
    "ipv4": "an IPv4 address, such as 192.0.2.1",
    "ipv6": "an IPv6 address, such as 2001:db8::1",
    "hostname": "a host name, such as example.com",
    "duration": "a duration, such as P3D for 3 days or PT90M for 90 minutes",
    "e164": "a phone number with its country code, such as +14155550123",
}
_MOMENTS = {"date": "a date", "datetime": "a date and a time", "time": "a time"}
# Zod gives every integer the bounds of a JavaScript number.
_NO_REAL_LIMIT = 2**53 - 1
_MAX_EXAMPLE = 80
_MAX_ADDITION = 45


def limits_of(one: Field) -> list[str]:
    """What to know before typing, in phrases."""
    schema = one.schema
    said = [
        words.format(decimals.plain(limit), s="" if limit == 1 else "s")
        for keyword, words in _NUMBERS.items()
        if type(limit := schema.get(keyword, "")) in (int, float) and abs(limit) < _NO_REAL_LIMIT
    ]
    if one.kind in _MOMENTS:
        said += [
            f"{words} {schema[keyword]}"
            for keyword, (_, words) in moments.BOUNDS.items()
            if keyword in schema
        ]
        if schema.get(moments.WHEN) in ("past", "future"):
            said.append(f"in the {schema[moments.WHEN]}")
    if one.kind == "datetime":
        said.append(f"in {one.zone}" if one.zone else "local time, with no zone")
    if one.kind == "time" and schema.get(moments.HAS_ZONE):
        said.append("in UTC")
    if one.kind == "text" and (form := _pattern_in_words(schema)):
        said.append(f"must {form}")
    return said


def _pattern_in_words(schema: Schema) -> str:
    words = patterns.in_words(str(schema.get("pattern", "")))
    # Zod repeats a format as a long pattern, which would add nothing to the format's name.
    return "" if str(schema.get("format")) in _FORMATS and len(words) > _MAX_ADDITION else words


def unexplained_pattern(one: Field) -> str:
    """The field's pattern, if there are no words for it. Someone may be able to read it."""
    has_words = str(one.schema.get("format")) in _FORMATS or _pattern_in_words(one.schema)
    return "" if has_words or one.kind != "text" else str(one.schema.get("pattern", ""))


def expected_form(schema: Schema) -> str:
    """A sentence for text that does not fit its `format` or its `pattern`."""
    if kind := moments.kind_of(schema):
        return f"Must be {_MOMENTS[kind]} in the form {moments.example(schema)}."
    form = _pattern_in_words(schema)
    if words := _FORMATS.get(str(schema.get("format"))):
        return f"Must be {words}, and {form}." if form else f"Must be {words}."
    examples = schema.get("examples")
    example = ""
    if isinstance(examples, list) and examples:
        example = f", such as {json.dumps(examples[0], ensure_ascii=False)[:_MAX_EXAMPLE]}"
    if form:
        return f"Must {form}{example}."
    if "format" in schema:
        return f"Must be a valid {str(schema['format'])[:_MAX_EXAMPLE]}{example}."
    return f"Must have the form that the agent asks for{example}."
