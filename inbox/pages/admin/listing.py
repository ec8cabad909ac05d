"""Long lists in the settings: a page at a time, and found by typing."""

import re
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse, JsonResponse

from askhuman import text, wire
from inbox.models import Person
from inbox.pages.guards import SignedInRequest
from inbox.services.configuration import config, config_checks

PAGE_SIZE = 50
_SUGGESTIONS = 8


def search_words(http: HttpRequest) -> list[str]:
    """What was typed into admin/parts/search.html, in lower case."""
    return wire.storable(http.GET.get("q", "")[:200]).lower().split()


def matches(words: list[str], *texts: str | None) -> bool:
    if not words:
        return True
    whole = " ".join(filter(None, texts)).lower()
    return all(word in whole for word in words)


def page_of(http: HttpRequest, items: Any, size: int = PAGE_SIZE) -> Page[Any]:
    """Of a list or an ordered queryset. Draw its links with admin/parts/pages.html."""
    return Paginator(items, size).get_page(http.GET.get("page"))


def suggest_people(http: SignedInRequest) -> HttpResponse:
    return people_suggested(http, config_checks.able_to_answer())


def people_suggested(http: HttpRequest, people: QuerySet[Person]) -> HttpResponse:
    """Those who have each typed word in their name or address."""
    words = search_words(http)
    for word in words:
        # Not `icontains`, which on SQLite ignores the case only of ASCII letters.
        people = people.filter(Q(email__contains=word) | Q(name__iregex=re.escape(word)))
    typed = " ".join(words)
    starts = Q(email__startswith=typed) | Q(name__istartswith=typed)
    best = people.order_by(Case(When(starts, then=0), default=1), "email")
    found = best.values_list("email", "name")[:_SUGGESTIONS]
    items = [{"value": email, "name": text.visible(name)} for email, name in found]
    return JsonResponse({"items": items})


def suggest_teams(http: SignedInRequest) -> HttpResponse:
    words = search_words(http)
    found = [name for name in config.current().teams if matches(words, name)]
    found.sort(key=lambda name: (not name.lower().startswith(" ".join(words)), name))
    return JsonResponse({"items": [{"value": name} for name in found[:_SUGGESTIONS]]})
