"""Keeps secrets out of the audit trail as it is read, so that events already stored are covered."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from askhuman.text import MASK, is_secret_name

# Anything shorter would turn up by chance, and each masked word would give it away.
_MIN_LENGTH = 4
# Beyond this many, searching a text for each would let one request hold up the whole trail.
_MAX_SECRETS = 200
_URL_PASSWORD = re.compile(r"(://[^\s/:]*:)[^\s/]*@")
_URL_TOKEN = re.compile(r"(https?://)[^\s/:]+@")
_URL_PARAMETER = re.compile(r"([?&#]([\w.-]{1,100})=)[^\s&#\"'<>]+")
_SECRET_PARAMETERS = {"auth", "code", "key", "pass", "pwd", "sig", "signature"}
_is_secret_name = lru_cache(maxsize=4096)(is_secret_name)


class Masker:
    """Masks what URLs hold of secrets, and every repeat of the secret values in some JSON."""

    def __init__(self, *sources: Any) -> None:
        found = {spelling for value in _secrets_in([*sources]) for spelling in _spellings(value)}
        self._secrets = sorted(found, key=len, reverse=True)

    def text(self, text: str) -> str:
        if len(self._secrets) > _MAX_SECRETS:
            return MASK
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        if "://" not in text:
            return text
        text = _URL_TOKEN.sub(rf"\1{MASK}@", _URL_PASSWORD.sub(rf"\1{MASK}@", text))
        return _URL_PARAMETER.sub(_masked_parameter, text)

    def json(self, value: Any, *, by_name: bool = True) -> Any:
        """A masked copy. With `by_name`, a value whose name marks it as secret is masked whole."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.json(item, by_name=by_name) for item in value]
        if isinstance(value, dict):
            return {
                name: MASK if by_name and _is_secret_name(name) else self.json(one, by_name=by_name)
                for name, one in value.items()
            }
        return MASK if type(value) is int and str(value) in self._secrets else value


def _masked_parameter(found: re.Match[str]) -> str:
    start, name = found.groups()
    is_secret = _is_secret_name(name) or re.split(r"[-_.]", name.lower())[-1] in _SECRET_PARAMETERS
    return start + MASK if is_secret else found[0]


def _secrets_in(value: Any, *, is_secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for name, one in value.items():
            yield from _secrets_in(one, is_secret=is_secret or _is_secret_name(name))
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, is_secret=is_secret)
    elif is_secret and type(value) in (str, int):
        yield str(value).strip()


def _spellings(secret: str) -> set[str]:
    """As it is, as a URL holds it, and without a scheme such as `Bearer`."""
    bare = re.sub(r"(?i)^(?:basic|bearer|token) +", "", secret)
    return {one for one in (secret, bare, quote(bare, safe="")) if len(bare) >= _MIN_LENGTH}
