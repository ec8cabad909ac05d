"""Finds requests by the beginnings of their words, whatever the case or accents.

Words are split and folded here, so both stores agree. They are gathered after the fact, by the
tick and before each search, so asking and answering pay nothing for them.
"""

import re
import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import F, Q

from askhuman import text
from inbox.models import Request, SearchText
from inbox.models.request import UNINDEXED, RequestQuerySet
from inbox.services.common.errors import Invalid
from inbox.services.lifecycle import reading

MAX_QUERY_LENGTH = 500

# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD_LENGTH = 40
_MAX_WORDING = 250_000  # characters, which keeps it within PostgreSQL's 1 MB for a tsvector

_BATCH_ROWS, _BATCH_BYTES = 200, 500_000
_TICK_SECONDS, _SEARCH_SECONDS = 0.1, 1.0

_RECENT_ROWS = 5000
_INDEXED_MATCHES = 5000
_COMMON_SHARE = 0.02
# About 250 KB of the table, whatever its size.
_SAMPLE = """SELECT left(words, 2000) FROM inbox_searchtext
    TABLESAMPLE SYSTEM (least(100, 100 * 250000.0 / pg_relation_size('inbox_searchtext')))"""
# The first condition is the GIN index's. OFFSET keeps the order from tempting the planner off it.
_LOOK_UP = """SELECT request_id FROM (
        SELECT * FROM inbox_searchtext
        WHERE array_to_tsvector(string_to_array(ltrim(words), ' ')) @@ %s::tsquery OFFSET 0
    ) AS found
    WHERE created_at <= %s AND words LIKE ALL(%s)
    ORDER BY created_at DESC, request_id DESC LIMIT %s"""


def _words(source: str) -> list[str]:
    folded = _ACCENTS.sub("", unicodedata.normalize("NFKD", source).casefold())
    return list(dict.fromkeys(word[:_WORD_LENGTH] for word in _WORD.findall(folded)))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _strings(item)
    elif value is not None:
        yield str(value)


def _search_text(request: Request) -> SearchText:
    """All that a person is shown of it, but for masked values."""
    shown: list[Any] = [request.question, request.agent.name, request.conversation, request.options]
    if request.status == "answered":
        answer = request.response
        shown += [answer.answer, answer.respondent, answer.data, answer.edited_arguments]
    if request.cancellation:
        shown.append(request.cancellation["reason"])
    if request.action:
        shown += [request.action["name"], request.action["arguments"]]
    source = " ".join(_strings(text.mask_secrets([*shown, request.context])))
    words = " ".join(["", *_words(source)])[:_MAX_WORDING].rstrip()
    return SearchText(request_id=request.pk, created_at=request.created_at, words=words)


def catch_up(seconds: float = _TICK_SECONDS) -> None:
    """Gather the words of requests that are new or have ended, newest first, for this long."""
    deadline = time.monotonic() + seconds
    behind = Request.objects.filter(UNINDEXED).order_by("-created_at").values_list("pk", "size")
    while time.monotonic() < deadline and (found := dict(behind[:_BATCH_ROWS])):
        totals = accumulate(found.values(), initial=0)
        _gather([pk for pk, before in zip(found, totals, strict=False) if before < _BATCH_BYTES])


def _gather(ids: list[UUID]) -> None:
    requests = Request.objects.filter(pk__in=ids)
    read = {
        (one.pk, one.status): _search_text(one)
        for one in requests.select_related("agent", "response")
    }
    with transaction.atomic():
        # Locked only now, so that no answer waits on the splitting. What has ended since is left
        # for the next round.
        locked = requests.filter(UNINDEXED).select_for_update(no_key=True, skip_locked=True)
        rows = [read[key] for key in locked.values_list("pk", "status") if key in read]
        SearchText.objects.bulk_create(
            rows, update_conflicts=True, update_fields=["words"], unique_fields=["request"]
        )
        Request.objects.filter(pk__in=[row.pk for row in rows]).update(indexed_as=F("status"))


def _with_id(requests: RequestQuerySet, query: str) -> RequestQuerySet | None:
    with suppress(ValueError):
        named = requests.filter(pk=UUID(query.strip()))
        return named if named.exists() else None
    return None


def matching(requests: RequestQuerySet, query: str) -> RequestQuerySet:
    """Those with every word of the query, or with it as their id. To page through many, `page`."""
    if not query.strip():
        return requests
    if (named := _with_id(requests, query)) is not None:
        return named
    if len(query) > MAX_QUERY_LENGTH:
        raise Invalid(f"A search is at most {MAX_QUERY_LENGTH} characters long.")
    catch_up(_SEARCH_SECONDS)
    conditions = [Q(searchtext__words__contains=f" {word}") for word in _words(query)]
    return requests.filter(*conditions) if conditions else requests.none()


def page(
    requests: RequestQuerySet, query: str, *, limit: int, cursor: str | None
) -> reading.Page[Request]:
    """A page of `matching`, newest first.

    The planner cannot tell a rare word from a common one, and its wrong guess reads every row.
    So recent requests are tried first, and then the index if the words are rare. It is left only
    with words that many requests have, where reading in order soon fills a page.
    """
    found, words = matching(requests, query), _words(query)
    page_of = partial(reading.page, limit=limit, cursor=cursor)
    if connection.vendor != "postgresql" or not words or _with_id(requests, query) is not None:
        return page_of(found)
    until = reading.read_cursor(cursor)[0] if cursor else datetime.max.replace(tzinfo=UTC)
    earlier = SearchText.objects.filter(created_at__lte=until).order_by("-created_at")
    edge = earlier.values_list("created_at", flat=True)[_RECENT_ROWS:].first()
    if edge is None:
        return page_of(found)
    recent = page_of(
        found.filter(created_at__gte=edge, searchtext__created_at__range=(edge, until))
    )
    if recent.next_cursor:
        return recent
    if rare := _rarest(words):
        ids = _from_index(rare, words, until)
        for some in (ids[: 4 * limit], ids):
            result = page_of(requests.filter(pk__in=some))
            if result.next_cursor or len(some) == len(ids) < _INDEXED_MATCHES:
                return result
    return page_of(found)


def _rarest(words: list[str]) -> list[str]:
    """The words to look up, going by a sample; none if many requests have them all.

    The index lists every row for each word before it combines them, so it is spared the common.
    """
    with connection.cursor() as cursor:
        cursor.execute(_SAMPLE)
        sample = [one for (one,) in cursor]
    rows = {word: {at for at, one in enumerate(sample) if f" {word}" in one} for word in words}
    many = _COMMON_SHARE * len(sample)
    if len(set.intersection(*rows.values())) > many:
        return []
    by_rarity = sorted(words, key=lambda word: (len(rows[word]), -len(word)))
    return [word for word in by_rarity[:3] if len(rows[word]) <= many] or by_rarity[:3]


def _from_index(rare: list[str], words: list[str], until: datetime) -> list[UUID]:
    prefixes = " & ".join(f"'{word}':*" for word in rare)
    with connection.cursor() as cursor:
        cursor.execute(
            _LOOK_UP, [prefixes, until, [f"% {word}%" for word in words], _INDEXED_MATCHES]
        )
        return [pk for (pk,) in cursor]
