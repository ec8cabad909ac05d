"""Makes an agent's text safe to show, wherever it is shown."""

import re
import unicodedata
from typing import Any

MASK = "********"

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[ -]")
_SECRET_WORD = (
    r"pass_?w(?:or)?d(?!less)|pass_?phrase|secret(?!ar[iy]|ion|ive)|credential(?!ing|ed)"
    r"|authorization|cookie|token(?!s|i[sz]|omic)|(?:access|api|auth|bearer|refresh)_?tokens"
    r"|(?:api|access|private|signing|encryption)_?key"
)
_SECRET_NAME = re.compile(_SECRET_WORD)
# A name is a secret's unless a word beside the telling one says that it is only about a secret.
_ABOUT_A_SECRET = re.compile(
    rf"(?:{_SECRET_WORD})s?_?(?:address|amount|balance|banner|budget|cap|consent|cost|count"
    r"|enabled|endpoint|estimate|expir[a-z]+|length|lifetime|limit|name|policy|price|quota|rate"
    r"|required|scope|size|status|symbol|threshold|total|ttl|type|usage)s?"
    r"(?![a-z]|[a-z_]{0,40}(?:value|key))"
    rf"|(?<![a-z_])(?:is|has|requires?)_(?:{_SECRET_WORD})s?(?![a-z_])"
    r"|(?<![a-z])(?:per|max|min|num)_token(?![a-z_])"
)
_HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"  # controls, terminal escapes among them
    "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # change the direction of text
    "\xad\u034f\u115f\u1160\u180e\u200b\u2028\u2029\u2060-\u2065\u206a-\u206f"  # take no room
    "\u3164\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
    "|\r(?!\n)"  # lets a line overwrite itself
    # Emoji and many scripts need joiners and selectors, so these show only beside ASCII.
    "|(?<![^\x00-\x7f])[\u200c\u200d]|[\u200c\u200d](?![^\x00-\x7f])"
    "|(?<![^\x00-\x7f])[\ufe00-\ufe0f](?!\u20e3)"
)
_UNSEEN_CATEGORIES = ("Cc", "Cf", "Zs", "Zl", "Zp")
_DRAWN_EMPTY = "\u17b4\u17b5\u180b\u180c\u180d\u180f\u2800\U0001d159"


def visible(text: str) -> str:
    """Spell out the characters that a reader could not see, or that a terminal would obey."""
    return _HIDDEN.sub(lambda found: f"\u27e8U+{ord(found[0]):04X}\u27e9", text)


def is_blank(text: str) -> bool:
    """Whether a reader would see nothing: it is only spaces and characters that draw nothing."""
    return all(
        one in _DRAWN_EMPTY or unicodedata.category(one) in _UNSEEN_CATEGORIES or _HIDDEN.match(one)
        for one in text
    )


def is_secret_name(name: str) -> bool:
    """`accessToken` is, and `token_budget` is not. Also true of JSON text that has such a name."""
    if '"' in name:
        return any(map(is_secret_name, set(name.split('"'))))
    words = _WORD_BREAK.sub("_", name).lower()
    if _SECRET_NAME.search(words):
        return _SECRET_NAME.search(_ABOUT_A_SECRET.sub(" ", words)) is not None
    return _SECRET_NAME.search(name.lower()) is not None  # odd capitals, as in `PaSSword`


def mask_secrets(value: Any) -> Any:
    """A copy of some JSON without the values whose names mark them as secret, at any depth."""
    if isinstance(value, dict):
        return {key: MASK if is_secret_name(key) else mask_secrets(value[key]) for key in value}
    return [mask_secrets(item) for item in value] if isinstance(value, list) else value
