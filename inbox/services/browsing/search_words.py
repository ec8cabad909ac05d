"""Splits requests and queries into words, in one way for both stores.

People leave out the punctuation in `$1,250`, `O'Brien` and `A-1042`, or add it. So such a
compound is kept both in its parts and as one word, and either form of a query finds it.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

_WORD_LENGTH = 40
_MOST_JOINED = 6  # parts in one word
_MOST_PEOPLE = 50  # whom one query is taken to name

_ACCENTS = re.compile("[\u0300-\u036f]")
# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_PART = rf"[^\W_{_UNSPACED}]+"
# A decimal point joins nothing, or `12.50` would be found as 1250.
_JOINER = (
    r"[-\u2010-\u2013'\u2019_/]|(?<!\d)\.|\.(?!\d)|(?<=\d)[., ](?=\d{3}(?!\d))|(?<=\d),(?=\d\d,)"
)
_WORD = re.compile(rf"{_PART}|[{_UNSPACED}]")
_COMPOUND = re.compile(rf"{_PART}(?:(?:{_JOINER}){_PART})*|[{_UNSPACED}]")
_CODE = re.compile(r"\D+(\d{2,})")


class Term(NamedTuple):
    """One word of a query. A request has it if it has all of `parts`, or one of `others`."""

    parts: tuple[str, ...]
    others: tuple[str, ...]

    def is_in(self, words: str) -> bool:
        has_parts = all(f" {part}" in words for part in self.parts)
        return has_parts or any(f" {other}" in words for other in self.others)


def _compounds(source: str) -> Iterator[list[str]]:
    # Unicode counts U+02BC, an apostrophe, as a letter.
    folded = unicodedata.normalize("NFKD", source).casefold().replace("\u02bc", "'")
    for compound in dict.fromkeys(_COMPOUND.findall(_ACCENTS.sub("", folded))):
        parts = [compound] if compound.isalnum() else _WORD.findall(compound)
        yield [part[:_WORD_LENGTH] for part in parts]


def _joined(parts: list[str]) -> str:
    return "".join(parts)[:_WORD_LENGTH]


def words_of(source: str) -> list[str]:
    """Each once. The parts come first, since a very long list is cut."""
    compounds = list(_compounds(source))
    words = [part for parts in compounds for part in parts]
    words += [code[1] for word in words if not word.isalpha() and (code := _CODE.fullmatch(word))]
    for parts in compounds:
        for at in range(len(parts) - 1):
            words.append(_joined(parts[at : at + _MOST_JOINED]))
    return list(dict.fromkeys(words))


def word_for_person(email: str) -> str:
    """Marks what a person answered, whatever name they go by later. No query splits into it."""
    return "@" + hashlib.sha256(email.encode()).hexdigest()[:12]


@lru_cache(maxsize=10_000)
def _name_words(name: str) -> str:
    return " ".join(["", *words_of(name)])


def terms_of(query: str, people: Iterable[tuple[str, str]]) -> list[Term]:
    """`people` gives each address with its display name, by which their answers are found too."""
    terms = [
        Term(tuple(parts), (_joined(parts),) if len(parts) > 1 else ())
        for parts in _compounds(query)
    ]
    names = {email: _name_words(name) for email, name in people}
    named = [[email for email, words in names.items() if term.is_in(words)] for term in terms]
    likeliest = dict(Counter(email for some in named for email in some).most_common(_MOST_PEOPLE))
    return [
        Term(
            term.parts, (*term.others, *(word_for_person(one) for one in some if one in likeliest))
        )
        for term, some in zip(terms, named, strict=True)
    ]
