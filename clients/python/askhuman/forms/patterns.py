"""Says in words what a regular expression asks for, since the person may never have seen one."""

import re
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

_MAX_PATTERN = 200
_MAX_WORDS = 240
_TOKEN = re.compile(
    r"(?P<atom>\(\?:|\[(?:\\.|[^\]\\])+\]|\\.|.)(?:(?P<repeat>[*+?]|\{\d+,?\d*\})\??)?", re.DOTALL
)
_MEMBER = re.compile(r"\\[dws]|\\\W|[^\\]-[^\\]|.", re.DOTALL)
_REPEATS = {"*": "{0,}", "+": "{1,}", "?": "{0,1}"}
# By whether the pattern is anchored at its start, and at its end.
_VERBS = {
    (True, True): "be",
    (True, False): "start with",
    (False, True): "end with",
    (False, False): "contain",
}
_NAMES = {
    "letters": "letter",
    "a-z": "small letter",
    "A-Z": "capital letter",
    "0-9": "digit",
    " ": "space",
}
_SHORTHANDS = {r"\d": ["0-9"], r"\w": ["a-z", "A-Z", "0-9", "_"], r"\s": [" "]}


class _TooIntricate(Exception):
    pass


@lru_cache(maxsize=128)
def _compiled(pattern: str) -> SchemaValidator | None:
    # Pydantic's engine takes linear time. With `re`, an agent's pattern could hang the server.
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern))
    except SchemaError:
        return None


def matches(pattern: str, text: str) -> bool:
    """False, too, for a pattern that looks around or refers back."""
    compiled = _compiled(pattern)
    return compiled is not None and compiled.isinstance_python(text)


def in_words(pattern: str) -> str:
    """Completes "Must …", as in "be 5 digits". Empty for a pattern that words would not help."""
    if len(pattern) > _MAX_PATTERN:
        return ""
    starts = pattern.startswith("^") and not pattern.startswith("^.*")
    ends = pattern.endswith("$") and not pattern.endswith(("\\$", ".*$"))
    core = re.sub(r"^\^?(?:\.\*)?|(?<!\\)(?:\.\*)?\$?\Z", "", pattern)
    tokens = [(one["atom"], one["repeat"]) for one in _TOKEN.finditer(core)]
    try:
        options = _alternatives(tokens)
    except _TooIntricate:
        return ""
    # An anchor beside a bare `|` holds for one side only.
    if tokens or not core or (len(options) > 1 and (starts or ends)):
        return ""
    verb = _VERBS[starts, ends]
    words = " or ".join(options)
    return f"{verb} {words}" if len(words) <= _MAX_WORDS else ""


def _alternatives(tokens: list[tuple[str, str | None]]) -> list[str]:
    """Takes tokens up to the end of the group."""
    options = [_sequence(tokens)]
    while tokens and tokens[0] == ("|", None):
        tokens.pop(0)
        options.append(_sequence(tokens))
    return options


def _sequence(tokens: list[tuple[str, str | None]]) -> str:
    parts: list[str] = []
    literal = ""
    while tokens and tokens[0][0] not in ("|", ")"):
        atom, repeat = tokens.pop(0)
        character = _literal(atom)
        if character and not repeat:
            literal += character
            continue
        if literal:
            parts.append(_quoted(literal))
            literal = ""
        parts.append(_group(tokens, repeat) if atom in ("(", "(?:") else _run(atom, repeat))
    if literal:
        parts.append(_quoted(literal))
    return ", then ".join(parts) or "nothing"


def _group(tokens: list[tuple[str, str | None]], misplaced_repeat: str | None) -> str:
    options = _alternatives(tokens)
    if misplaced_repeat or not tokens:
        raise _TooIntricate
    repeat = tokens.pop(0)[1]
    words = " or ".join(options)
    if repeat == "?":
        return f"optionally ({words})"
    if repeat:
        return f"{_count(repeat)} times ({words})"
    return f"({words})" if len(options) > 1 and ", then " in words else words


def _run(atom: str, repeat: str | None) -> str:
    """A number of characters of one class."""
    if (character := _literal(atom)) and repeat == "?":
        return f"optionally {_quoted(character)}"
    count = _count(repeat or "{1}")
    ending = "" if count in ("1", "at most 1") else "s"
    if atom == ".":
        return f"{count} character{ending}"
    if atom in (r"\S", r"\D") or atom.startswith("[^"):
        others = _members(f"[{atom[2:]}" if atom[0] == "[" else atom.lower(), "s")
        return f"{count} character{ending} other than {others}"
    return f"{count} {_members(atom, ending)}"


def _members(atom: str, ending: str) -> str:
    members: list[str] = []
    is_class = atom.startswith("[") and len(atom) > 2
    for one in _MEMBER.findall(atom[1:-1]) if is_class else [atom]:
        if one == "\\" or not (is_class or one in _SHORTHANDS or _literal(one)):
            raise _TooIntricate
        members += _SHORTHANDS.get(one, [one.removeprefix("\\")])
    if {"a-z", "A-Z"} <= set(members):
        members = ["letters", *(one for one in members if one not in ("a-z", "A-Z"))]
    names = []
    for one in dict.fromkeys(members):
        if one in _NAMES:
            names.append(_NAMES[one] + ending)
        else:
            names.append(f"of {one[0]} to {one[2]}" if len(one) == 3 else _quoted(one))
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _count(repeat: str) -> str:
    least, comma, most = _REPEATS.get(repeat, repeat).strip("{}").partition(",")
    if not comma or least == most:
        return least
    if not most:
        return "any number of" if least == "0" else f"{least} or more"
    return f"at most {most}" if least == "0" else f"{least} to {most}"


def _literal(atom: str) -> str:
    """The one character that an atom stands for, if it does."""
    if len(atom) == 2 and not atom[1].isalnum():
        return atom[1]
    return atom if len(atom) == 1 and atom not in "^$.*+?()[]{}|\\" else ""


def _quoted(text: str) -> str:
    return f"\u201c{text}\u201d"
