"""Finds requests by the beginnings of their words, whatever the case, accents or punctuation.

The words are gathered after the fact, by the tick and before each search, so asking and answering
pay nothing for them.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial, reduce
from itertools import accumulate
from operator import or_
from typing import Any
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db import connection, transaction
from django.db.models import F, Q

from askhuman import text
from inbox.models import Person, Request, SearchText
from inbox.models.request import UNINDEXED, RequestQuerySet
from inbox.models.sql import prepared
from inbox.services.browsing import search_words
from inbox.services.browsing.search_words import Term
from inbox.services.common.errors import Invalid
from inbox.services.lifecycle import reading

logger = logging.getLogger(__name__)

MAX_QUERY_LENGTH = 500

_MAX_CHARACTERS = 250_000  # which keeps the words within PostgreSQL's 1 MB for a tsvector

_SEARCHED_FIELDS = (
    *("question", "context", "conversation", "options", "action", "cancellation"),
    *("status", "created_at", "agent__name", "response__answer", "response__selected_option"),
    *("response__data", "response__edited_arguments", "response__respondent"),
    *("response__approvers", "response__verified"),
)
_BATCH_ROWS, _BATCH_BYTES = 200, 500_000
_TICK_SECONDS, _SEARCH_SECONDS = 0.1, 1.0
# After an upgrade there may be a million, so a search gathers only about one batch of them.
_OUTDATED_SECONDS = 0.02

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
    WHERE created_at <= %s AND {has_terms}
    ORDER BY created_at DESC, request_id DESC LIMIT %s"""


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _strings(item)
    elif value is not None:
        yield str(value)


def _search_text(request: Request) -> SearchText:
    """All that a person is shown of it, but for masked values."""
    shown: list[Any] = [request.question, request.agent.name, request.conversation, request.options]
    people = []
    if request.status == "answered":
        answer = request.response
        shown += [answer.answer, answer.selected_option, answer.data, answer.edited_arguments]
        shown += [answer.respondent, answer.approvers]
        if answer.verified:
            people = [*map(search_words.word_for_person, {answer.respondent, *answer.approvers})]
    if request.cancellation:
        shown.append(request.cancellation["reason"])
    if request.action:
        shown += [request.action["name"], request.action["arguments"]]
    source = " ".join(_strings(text.mask_secrets([*shown, request.context])))
    words = " ".join(["", *people, *search_words.words_of(source)])[:_MAX_CHARACTERS].rstrip()
    return prepared.new(
        SearchText,
        request_id=request.pk,
        created_at=request.created_at,
        words=words,
        outdated=False,
    )


def catch_up() -> None:
    """Gather words for a moment: of what is new or has ended, and then those that are outdated."""
    deadline = time.monotonic() + _TICK_SECONDS
    _gather_until(deadline, _behind)
    _gather_until(deadline, _outdated)


def _behind() -> dict[UUID, int]:
    behind = Request.objects.filter(UNINDEXED).order_by("-created_at")
    return dict(behind.values_list("pk", "size")[:_BATCH_ROWS])


def _outdated() -> dict[UUID, int]:
    outdated = SearchText.objects.filter(outdated=True).order_by("-created_at")
    return dict(outdated.values_list("request", "request__size")[:_BATCH_ROWS])


def _gather_until(deadline: float, next_sizes: Callable[[], dict[UUID, int]]) -> None:
    while time.monotonic() < deadline and (found := next_sizes()):
        totals = accumulate(found.values(), initial=0)
        _gather([pk for pk, before in zip(found, totals, strict=False) if before < _BATCH_BYTES])


def _read(ids: list[UUID]) -> dict[tuple[UUID, str], SearchText]:
    """By each request's id and status. A damaged request has no words, and holds up no other."""
    requests = Request.objects.filter(pk__in=ids)
    try:
        whole = requests.select_related("agent", "response").only(*_SEARCHED_FIELDS)
        return {(one.pk, one.status): _search_text(one) for one in whole}
    except (ValueError, LookupError, TypeError, ObjectDoesNotExist):
        if len(ids) > 1:
            return {key: found for pk in ids for key, found in _read([pk]).items()}
        logger.exception("Request %s is damaged, so it can be found only by its id.", ids[0])
    return {
        (pk, status): SearchText(request_id=pk, created_at=created_at, words="", outdated=False)
        for pk, status, created_at in requests.values_list("pk", "status", "created_at")
    }


def _gather(ids: list[UUID]) -> None:
    requests, read = Request.objects.filter(pk__in=ids), _read(ids)
    with transaction.atomic():
        # Locked only now, so that no answer waits on the splitting. What has ended since is left
        # for the next round.
        locked = requests.select_for_update(no_key=True, skip_locked=True)
        rows = [read[key] for key in locked.values_list("pk", "status") if key in read]
        SearchText.objects.bulk_create(
            rows,
            update_conflicts=True,
            update_fields=["words", "outdated"],
            unique_fields=["request"],
        )
        gathered = Request.objects.filter(UNINDEXED, pk__in=[row.pk for row in rows])
        gathered.update(indexed_as=F("status"))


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
    return _with_terms(requests, _terms(query))


def matcher(query: str) -> Callable[[RequestQuerySet], RequestQuerySet]:
    """`matching`, for several sets of requests at the cost of one."""
    terms = _terms(query)

    def narrow(requests: RequestQuerySet) -> RequestQuerySet:
        named = _with_id(requests, query)
        return _with_terms(requests, terms) if named is None else named

    return narrow


def _terms(query: str) -> list[Term]:
    """What to look for, once the words have caught up."""
    if len(query) > MAX_QUERY_LENGTH:
        raise Invalid(f"A search is at most {MAX_QUERY_LENGTH} characters long.")
    _gather_until(time.monotonic() + _SEARCH_SECONDS, _behind)
    _gather_until(time.monotonic() + _OUTDATED_SECONDS, _outdated)
    people = Person.objects.exclude(name="").values_list("email", "name")
    return search_words.terms_of(query, people)


def _with_terms(requests: RequestQuerySet, terms: list[Term]) -> RequestQuerySet:
    def has(word: str) -> Q:
        return Q(searchtext__words__contains=f" {word}")

    conditions = [reduce(or_, map(has, term.others), Q(*map(has, term.parts))) for term in terms]
    return requests.filter(*conditions) if conditions else requests.none()


def page(
    requests: RequestQuerySet, query: str, *, limit: int, cursor: str | None
) -> reading.Page[Request]:
    """A page of `matching`, newest first.

    The planner cannot tell a rare word from a common one, and its wrong guess reads every row.
    So recent requests are tried first, and then the index if the words are rare. It is left only
    with words that many requests have, where reading in order soon fills a page.
    """
    page_of = partial(reading.page, limit=limit, cursor=cursor)
    if not query.strip() or _with_id(requests, query) is not None:
        return page_of(matching(requests, query))
    terms = _terms(query)
    found = _with_terms(requests, terms)
    if connection.vendor != "postgresql" or not terms:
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
    if rare := _index_query(terms):
        ids = _from_index(rare, terms, until)
        for some in (ids[: 4 * limit], ids):
            result = page_of(requests.filter(pk__in=some))
            if result.next_cursor or len(some) == len(ids) < _INDEXED_MATCHES:
                return result
    return page_of(found)


def _index_query(terms: list[Term]) -> str:
    """The words to look up, going by a sample; none if many requests have them all.

    The index lists every row for each word before it combines them, so it is spared the common.
    """
    with connection.cursor() as cursor:
        cursor.execute(_SAMPLE)
        sample = [one for (one,) in cursor]
    many = _COMMON_SHARE * len(sample)
    if sum(all(term.is_in(one) for term in terms) for one in sample) > many:
        return ""

    def rarity(part: str) -> tuple[int, int]:
        return sum(f" {part}" in one for one in sample), -len(part)

    # A compound is looked up by its rarest part.
    narrowed = [Term((min(term.parts, key=rarity),), term.others) for term in terms]
    counts = {term: sum(map(term.is_in, sample)) for term in narrowed}
    by_rarity = sorted(counts, key=lambda term: (counts[term], -len(term.parts[0])))[:3]
    rare = [term for term in by_rarity if counts[term] <= many] or by_rarity
    either = (" | ".join(f"'{word}':*" for word in (*one.parts, *one.others)) for one in rare)
    return " & ".join(f"({one})" for one in either)


def _from_index(index_query: str, terms: list[Term], until: datetime) -> list[UUID]:
    has_term = "(words LIKE ALL(%s::text[]) OR words LIKE ANY(%s::text[]))"
    patterns = [
        [f"% {word}%" for word in words] for term in terms for words in (term.parts, term.others)
    ]
    with connection.cursor() as cursor:
        cursor.execute(
            _LOOK_UP.format(has_terms=" AND ".join(has_term for _ in terms)),
            [index_query, until, *patterns, _INDEXED_MATCHES],
        )
        return [pk for (pk,) in cursor]
