"""Pages of whole requests, which end early once they hold enough bytes."""

from collections.abc import Callable

from askhuman import wire
from inbox.models import Request
from inbox.models.request import RequestQuerySet
from inbox.models.sql import sizes
from inbox.services.lifecycle import reading, settling
from inbox.services.lifecycle.reading import Page, Row

# What may be large in a request that was loaded with `whole()`.
LARGE_COLUMNS = (
    *("question", "context", "options", "metadata", "action", "form", "cancellation"),
    *("response__answer", "response__data", "response__edited_arguments"),
)
REQUEST_BYTES = sizes.of(*LARGE_COLUMNS)


def page(
    requests: RequestQuerySet,
    *,
    limit: int,
    cursor: str | None,
    pager: Callable[..., Page[Request]] = reading.page,
) -> Page[Request]:
    """Newest first, each loaded with `whole()`."""
    light = requests.only("created_at").annotate(stored_bytes=REQUEST_BYTES)
    found = fitting(pager(light, limit=limit, cursor=cursor))
    ids = [one.pk for one in found.items]
    # Through `requests`, in case one has stopped matching meanwhile.
    whole = requests.whole().filter(pk__in=ids).order_by("-created_at", "-pk")
    return Page(list(whole), found.next_cursor)


def fitting(found: Page[Row]) -> Page[Row]:
    """Cuts a page of rows that were annotated with their `stored_bytes`."""
    count = sizes.count_fitting(vars(one)["stored_bytes"] for one in found.items)
    if count == len(found.items):
        return found
    last = found.items[count - 1]
    return Page(found.items[:count], reading.cursor_at(vars(last)["created_at"], last.pk))


def wire_page(
    requests: RequestQuerySet,
    *,
    status: wire.Status | None,
    limit: int,
    cursor: str | None,
    pager: Callable[..., Page[Request]] = reading.page,
) -> wire.RequestPage:
    settling.expire_due(requests)
    if status:
        requests = requests.open() if status == "pending" else requests.filter(status=status)
    found = page(requests, limit=limit, cursor=cursor, pager=pager)
    items = list(map(reading.to_wire, found.items))
    return wire.RequestPage(items=items, next_cursor=found.next_cursor)
