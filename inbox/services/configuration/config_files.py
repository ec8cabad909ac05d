"""Reads the JSON files that people edit by hand: configurations and catalogs."""

import json
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

from askhuman import wire
from inbox.services.common.errors import Invalid, place

MAX_BYTES = 16 * wire.MAX_BODY_BYTES
_SURROGATE = re.compile("[\ud800-\udfff]")
_SLIPS = {
    ("```",): "take out the Markdown fence around the JSON",
    ("//", "/*", "#"): "JSON has no comments",
    ("'", "\u2018", "\u2019", "\u201c", "\u201d"): 'JSON takes only straight double quotes (")',
    ("\xa0",): "there is a no-break space here; type an ordinary one",
    ("True", "False", "None"): "JSON spells these true, false and null",
}


class _Object(dict[str, Any]):
    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = []
        if len(self) < len(pairs):
            counts = Counter(key for key, _ in pairs)
            self.repeated = [key for key, count in counts.items() if count > 1]


def read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def parse(content: bytes, name: str) -> dict[str, Any]:
    """Refuses a repeated key, since keeping only the last could drop a route or a rule."""
    if len(content) > MAX_BYTES:
        raise Invalid(f"{name} is over the limit of {MAX_BYTES >> 20} MB.")
    try:
        value = json.loads(content, object_pairs_hook=_Object)
    except json.JSONDecodeError as error:
        raise Invalid(_syntax_problem(error, name)) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{name}, line {line}: this is not UTF-8; save the file as UTF-8.") from None
    except (RecursionError, ValueError):
        raise Invalid(f"{name} is nested too deeply, or holds too long a number.") from None
    if not isinstance(value, dict):
        raise Invalid(f"{name} must hold one JSON object, in braces.")
    plain: dict[str, Any] = _checked(value, (), name)
    return plain


def _syntax_problem(error: json.JSONDecodeError, name: str) -> str:
    if not error.doc.strip():
        return f"{name} is empty."
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    cause = next((why for starts, why in _SLIPS.items() if rest.startswith(starts)), None)
    if before.endswith(",") and rest.startswith(("}", "]")):
        error = json.JSONDecodeError(error.msg, error.doc, len(before) - 1)
        cause = "JSON allows no comma after the last item"
    cause = cause or f"this is not valid JSON ({error.msg.removesuffix(' at')})"
    return f"{name}, line {error.lineno}, column {error.colno}: {cause}."


def _checked(value: object, path: tuple[str | int, ...], name: str) -> Any:
    """The value in plain types. Refuses, with its place, what Python's parser lets through."""
    if len(path) >= wire.MAX_DEPTH:
        raise Invalid(f"{name} is nested more than {wire.MAX_DEPTH} levels deep.")
    if isinstance(value, _Object):
        if value.repeated:
            raise Invalid(f"{name}: {place([*path, value.repeated[0]])} is given more than once.")
        _checked("".join(value), path, name)  # all of its keys at once
        return {key: _checked(child, (*path, key), name) for key, child in value.items()}
    if isinstance(value, list):
        return [_checked(child, (*path, index), name) for index, child in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        raise Invalid(f"{name}: {place(path)} must be a finite number.")
    if isinstance(value, str) and _SURROGATE.search(value):
        raise Invalid(f"{name}: {place(path) or 'a key'} holds half of a surrogate pair.")
    return value
