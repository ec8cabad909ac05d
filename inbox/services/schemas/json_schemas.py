"""Checks values against JSON Schemas that agents and admins wrote."""

import hashlib
import re
from collections.abc import Callable, Iterator
from datetime import datetime, time
from functools import lru_cache
from time import thread_time
from typing import Any, NamedTuple, NoReturn

import jsonschema_rs

from askhuman import forms, wire
from askhuman.forms import decimals, moments
from inbox.runtime import threads
from inbox.services.common.errors import Invalid, place
from inbox.services.schemas import schema_limits
from inbox.services.schemas.errors import InvalidField

_MAX_MESSAGE_LENGTH = 300
_MAX_BACKTRACKS = 20_000
_MAX_PATTERN_BYTES = 1024**2
_MAX_MATCHING_STEPS = 100_000_000
_MATCHING_SECONDS = 1
# Each part of a schema may look at, and object to, each part and each character of a value.
_MAX_COMPARISONS = 500_000
_MAX_CHARACTER_READS = 200_000_000
_MOST_REMEMBERED_FORMS = 10_000
_usable_forms: set[bytes] = set()
_ADVICE = {
    "minimum": "Must be at least {limit}.",
    "maximum": "Must be at most {limit}.",
    "exclusiveMinimum": "Must be more than {limit}.",
    "exclusiveMaximum": "Must be less than {limit}.",
    "multipleOf": "Must be a multiple of {multiple_of}.",
    "minLength": "Must have at least {limit} character{s}.",
    "maxLength": "Must have at most {limit} character{s}.",
    "minItems": "Must have at least {limit} item{s}.",
    "maxItems": "Must have at most {limit} item{s}.",
    "uniqueItems": "Must not have the same item twice.",
}


class Problem(NamedTuple):
    path: tuple[str | int, ...]
    advice: str  # a sentence that does not repeat the value, which may be secret
    undecided: bool  # the check ran out of steps, so the value may or may not fit


def _refuse_remote(uri: str) -> NoReturn:
    raise ValueError("a remote $ref is not allowed")


def _iso_format(shape: str, read: Callable[[str], object]) -> Callable[[str], bool]:
    def fits(text: str) -> bool:
        try:
            return bool(re.match(shape, text)) and read(text.upper()) is not None
        except ValueError:
            return False

    return fits


# Pydantic gives these formats to values with no time zone too, which the standard would refuse.
_FORMATS = {
    "time": _iso_format(r"\d\d:\d\d:\d\d", time.fromisoformat),
    "date-time": _iso_format(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d", datetime.fromisoformat),
}


def _validator(schema: dict[str, Any], **keywords: Any) -> Any:
    return jsonschema_rs.validator_for(
        schema,
        validate_formats=True,
        formats=_FORMATS,
        keywords=keywords,
        mask="The value",
        retriever=_refuse_remote,
        pattern_options=jsonschema_rs.FancyRegexOptions(_MAX_BACKTRACKS, _MAX_PATTERN_BYTES),
    )


def _compiled(pattern: str) -> Any:
    with threads.giving_way():
        return _validator({"pattern": pattern})


# Each may take over a megabyte. Agents' patterns cannot push out those of the rules.
_admins_matcher = lru_cache(maxsize=128)(_compiled)
_agents_matcher = lru_cache(maxsize=16)(_compiled)


class _Matching:
    """Runs one value's patterns, and stops when they would take too long."""

    def __init__(self) -> None:
        self._deadline = thread_time() + _MATCHING_SECONDS
        self.gave_up = False

    def keyword(self) -> type:
        check = self._check

        class Pattern:
            def __init__(self, parent: Any, pattern: Any, path: Any) -> None:
                self._schema = parent

            def validate(self, value: Any) -> None:
                if isinstance(value, str):
                    check(self._schema, value)

        return Pattern

    def _check(self, schema: dict[str, Any], text: str) -> None:
        pattern, in_time = schema["pattern"], thread_time() < self._deadline
        if in_time and schema_limits.matching_steps(pattern, text) <= _MAX_MATCHING_STEPS:
            matcher = _agents_matcher(pattern)
            with threads.giving_way():
                error = next(matcher.iter_errors(text), None)
            if error is None:
                return
            if not _ran_out(error):
                raise ValueError(forms.expected_form(schema))
        self.gave_up = True
        raise ValueError("Is too long to be checked against its pattern.")


def _typed_value_keyword(root: dict[str, Any], before: Any) -> type:
    """Checks the limits of decimals and dates. `before` is the value that is being edited."""
    agents_own = set(_texts_in(before))

    class TypedValue:
        def __init__(self, parent: Any, value: Any, path: Any) -> None:
            self._schema, self._decimal = parent, schema_limits.decimal_in(parent, root)

        def validate(self, value: Any) -> None:
            problem = ""
            if self._decimal and type(value) in (int, float, str):
                problem = self._decimal.problem(value)
                is_text = problem == decimals.NOT_A_NUMBER and value in agents_own
                if is_text and not self._decimal.is_certain:
                    return  # the agent wrote it, so this is `float | str`
            elif isinstance(value, str):
                problem = moments.problem(self._schema, value)
            if problem:
                raise ValueError(problem)

    return TypedValue


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)


def check_schema(schema: dict[str, Any], name: str) -> None:
    """Refuse a schema that is broken, or that could hang or crash the server."""
    expansion = schema_limits.Expansion(schema, name)
    for pattern, path in expansion.patterns.items():
        try:
            _compiled(pattern)
        except ValueError:
            raise InvalidField(path, "this is not a usable regular expression.") from None
    try:
        _validator(expansion.schema, pattern=_Matching().keyword())
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        path = (name, *getattr(error, "instance_path", ()))
        cause = str(error).partition("\n")[0][:_MAX_MESSAGE_LENGTH]
        if path[-1] == "type" and path[-2] != "properties":
            cause = "a type is object, array, string, number, integer, boolean or null"
        raise Invalid(f"{place(path)} is not a usable JSON Schema: {cause}.") from None


def check_form(schema: dict[str, Any]) -> None:
    """An agent asks with one form again and again, so those that passed are remembered."""
    digest = hashlib.sha256(repr(schema).encode()).digest()
    if digest in _usable_forms:
        return
    check_schema(schema, "form")
    try:
        forms.read(schema)
    except forms.Undrawable as error:
        raise Invalid(f"{error}.", code="undrawable_form") from None
    if len(_usable_forms) >= _MOST_REMEMBERED_FORMS:
        _usable_forms.clear()
    _usable_forms.add(digest)


def search(pattern: str, text: str) -> bool | None:
    """Whether an admin's pattern is found in the text. None if that would take too long."""
    error = next(_admins_matcher(pattern).iter_errors(text), None)
    return None if error and _ran_out(error) else error is None


def problems(schema: dict[str, Any], value: Any) -> Iterator[Problem]:
    """What an admin's schema finds wrong with a value."""
    return map(_problem, _validator(schema).iter_errors(value))


def objections(schema: dict[str, Any], value: Any, before: Any = None) -> Iterator[Problem]:
    """What an agent's schema finds wrong with a value, found within a bound on the work."""
    expansion, written = schema_limits.Expansion(schema, "schema"), wire.canonical(value)
    if (
        expansion.parts * _parts_of(value) > _MAX_COMPARISONS
        or expansion.parts * len(written) > _MAX_CHARACTER_READS
    ):
        yield Problem((), "Is too large to be checked against its schema.", undecided=True)
        return
    matching = _Matching()
    keywords = {
        "pattern": matching.keyword(),
        schema_limits.TYPED_VALUE: _typed_value_keyword(schema, before),
    }
    errors = _validator(expansion.schema, **keywords).iter_errors(value)
    causes = [cause for error in errors for cause in _causes(error)]
    # "At most 2 decimal places" says more than the pattern that fails with it.
    causes.sort(key=lambda cause: cause.schema_path[-1:] != [schema_limits.TYPED_VALUE])
    yield from map(_problem, causes)
    if matching.gave_up:  # under `not`, that would have passed for a fit
        yield Problem((), "Is too long to be checked against its patterns.", undecided=True)


def check_value(schema: dict[str, Any], value: Any, name: str, before: Any = None) -> None:
    """Raises InvalidField. For an edit, `before` is what the agent sent."""
    if problem := next(objections(schema, value, before), None):
        raise InvalidField([name, *problem.path], problem.advice)


def _parts_of(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_parts_of, inner))


def _causes(error: Any) -> list[Any]:
    """For a value that fits no alternative, the errors of the one that is of its type."""
    if error.kind.name in ("anyOf", "oneOf"):
        for branch in error.kind.as_dict().get("context", ()):
            here = (one for one in branch if one.instance_path == error.instance_path)
            if branch and not any(one.kind.name in ("type", "const") for one in here):
                return [cause for one in branch for cause in _causes(one)]
    return [error]


def _ran_out(error: Any) -> bool:
    return isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded)


def _problem(error: Any) -> Problem:
    advice = f"{error.message[:_MAX_MESSAGE_LENGTH].removesuffix('.')}."
    if words := _ADVICE.get(error.kind.name):
        facts = {name: decimals.plain(limit) for name, limit in error.kind.as_dict().items()}
        advice = words.format(**facts, s="" if facts.get("limit") == "1" else "s")
    elif error.kind.name == "format":
        advice = forms.expected_form(error.kind.as_dict())
    return Problem(tuple(error.instance_path), advice, _ran_out(error))
