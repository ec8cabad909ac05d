"""What a call reads out about a request, and whether a listener would learn all of it."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from adapters import content
from adapters.base import Notice
from askhuman import wire
from askhuman.text import MASK

_LIMIT = 1000  # characters, which is over a minute of speech
_MOST_VALUES = 12
_LONGEST_SPELLED = 48
_BLURRED = "Some of it cannot be read out exactly."

_LETTER = "[A-Za-zÀ-ÖØ-öø-ÿ]"
_WORD = rf"{_LETTER}+(?:['\u2019_-]{_LETTER}+)*"
_NUMBER = r"[$€£#]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)*%?"
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:(?:[._-]|__)[A-Za-z0-9]+)*")  # shop.refund, A-1042
_LABEL = rf"{_NAME.pattern}|\d{{4}}-\d\d-\d\d|\d\d?:\d\d"
_PROSE = re.compile(rf"""[("'\u201c]?(?:{_WORD}|{_NUMBER}|{_LABEL})[)"'\u201d]?[.,:;?!]?""", re.A)
# A value is acted on, so its words may hold less than prose does.
_VALUE_WORD = re.compile(rf"(?:[A-Za-z][a-z]*(?:'[a-z]+)?|{_NUMBER})[.,?!]?", re.A)
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{2,}")
_SPELLABLE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@+-]*")
_MARKS = {"_": "underscore", ".": "dot", "@": "at sign", "+": "plus", "-": "dash"}
# Even in plain words, a program's meaning turns on spelling that speech does not carry.
_HOLDS_CODE = re.compile(r"(?:^|_)(?:command|cmd|script|sql|args|argv)s?$|^(?:code|query)$", re.I)
_UNSPOKEN = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_MARKUP = {"<": " less than ", ">": " greater than ", "&": " and ", "_": " "}


class Phrase(NamedTuple):
    text: str
    by_agent: bool = False


@dataclass(frozen=True)
class Script:
    phrases: list[Phrase]
    missing: str  # why a listener has not learned everything, or nothing

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


class _Blurred(Exception):
    """Speech would drop or blur some of this."""


def speakable(text: str) -> str:
    """Holds nothing that XML refuses, or that a speech engine could take for SSML."""
    text = _UNSPOKEN.sub(" ", text.replace(MASK, " masked "))
    return " ".join(text.translate(str.maketrans(_MARKUP)).split())


def _size(text: str) -> int:
    return max(len(text), len(speakable(text)))


def of(notice: Notice) -> Script:
    request, shown = notice.request, content.compose(notice, _LIMIT, _size)
    phrases = [Phrase(shown.heading, by_agent=True)]
    if request.urgency == "high":
        phrases.append(Phrase("It is urgent."))
    if request.follows:
        phrases.append(Phrase("It revises an earlier request."))
    if request.quorum > 1:
        phrases.append(Phrase(f"It needs {request.quorum} approvals."))
    if notice.link_only:
        return Script(phrases, shown.missing)
    phrases.append(Phrase("The other voice is the agent's. Keys do nothing until I list them."))
    missing = shown.missing
    if not missing:
        try:
            return Script([*phrases, *_exactly(request)], "")
        except _Blurred:
            missing = _BLURRED
    options = "" if request.kind == "approval" else shown.options
    parts = filter(None, (shown.question, shown.action, shown.context, options))
    return Script([*phrases, *(Phrase(part, by_agent=True) for part in parts)], missing)


def _exactly(request: wire.Request) -> list[Phrase]:
    """Our voice names each part, so that no part can pass for another."""
    phrases = [_prose(request.question)]
    if action := request.action:
        phrases += [Phrase("The action is"), _name(action.name), *_arguments(action.arguments)]
    if request.context.strip():
        phrases += [Phrase("For context:"), _prose(request.context)]
    if request.kind != "approval":
        sounds = {re.sub(r"[\W_]", "", label).casefold() for label in request.options}
        if len(sounds) < len(request.options):
            raise _Blurred
        for number, label in enumerate(request.options, 1):
            phrases += [Phrase(f"Option {number}:"), _prose(label)]
    return phrases


def _prose(text: str) -> Phrase:
    if not all(map(_PROSE.fullmatch, re.findall(r"[^ \t\r\n]+", text))):
        raise _Blurred
    return Phrase(re.sub(r"\.(?=[A-Za-z])", " dot ", text), by_agent=True)


def _name(name: str) -> Phrase:
    if not _NAME.fullmatch(name):
        raise _Blurred
    return Phrase(name.replace(".", " dot "), by_agent=True)


def _arguments(arguments: dict[str, Any]) -> list[Phrase]:
    phrases, count = [], 0
    if len({re.sub(r"[_-]", "", name).lower() for name in arguments}) < len(arguments):
        raise _Blurred
    for name, value in arguments.items():
        items = value if isinstance(value, list) else [value]
        count += len(items) or 1
        if count > _MOST_VALUES or (_HOLDS_CODE.search(name) and not _is_one_token(value)):
            raise _Blurred
        phrases += [Phrase("With"), _name(name)]
        if isinstance(value, list):
            phrases.append(Phrase(f"set to a list of {len(value)}."))
            for number, item in enumerate(value, 1):
                phrases += [Phrase(f"Item {number}:"), _value(item)]
        else:
            phrases += [Phrase("set to"), _value(value)]
    return phrases


def _is_one_token(value: Any) -> bool:
    """Such as a discount's `code`, which can be spelled."""
    return not isinstance(value, list) and " " not in str(value)


def _value(value: Any) -> Phrase:
    if value is None or value == "":
        return Phrase("nothing" if value is None else "empty text")
    if isinstance(value, bool):
        return Phrase("true" if value else "false")
    if isinstance(value, int | float):
        return Phrase(_number(str(value)), by_agent=True)
    if not isinstance(value, str):
        raise _Blurred
    words = value.split(" ")
    if len(words) > 1 and all(map(_VALUE_WORD.fullmatch, words)):
        return Phrase(value, by_agent=True)
    if re.fullmatch(r"-?(?:0|[1-9]\d{0,5})\.\d+", value, re.A):  # an amount, sent as text
        return Phrase(_number(value), by_agent=True)
    if _SPELLABLE.fullmatch(value) and len(value) <= _LONGEST_SPELLED:
        word = f"{value}, spelled " if _PLAIN_WORD.fullmatch(value) else ""
        return Phrase(word + ", ".join(map(_spelled, value)), by_agent=True)
    raise _Blurred


def _number(text: str) -> str:
    if not (found := re.fullmatch(r"(-?)(\d{1,12})(?:\.(\d+))?", text)):
        raise _Blurred
    sign, whole, fraction = found.groups()
    # Without its commas, 1999 would be read as a year.
    words = f"{'minus ' if sign else ''}{int(whole):,}"
    return f"{words} point {' '.join(fraction)}" if fraction else words


def _spelled(character: str) -> str:
    if character.isupper():
        return f"capital {character}"
    return _MARKS.get(character, character.upper())
