"""What a card shows of the request that it revises, and of its own revision."""

from contextlib import suppress
from typing import NamedTuple

from askhuman import text
from inbox.models import Request
from inbox.pages.card import values
from inbox.pages.card.endings import Ending, ending_of
from inbox.services.common.errors import Forbidden, NotFound
from inbox.services.lifecycle import links, reading
from inbox.services.lifecycle.access import Responder


class Earlier(NamedTuple):
    request: Request
    ending: Ending | None
    changes: list[values.Change]
    has_new_context: bool


def _readable(request_id: str, responder: Responder) -> Request | None:
    """A revision may have gone to other people than the request before it did."""
    with suppress(NotFound, Forbidden):
        request = reading.get(request_id)
        links.check_may_read(request, responder)
        return request
    return None


def earlier(request: Request, responder: Responder) -> Earlier | None:
    before = _readable(request.follows, responder) if request.follows else None
    if before is None:
        return None
    changes = values.changes(_outline(before), _outline(request))
    if before.action and request.action:
        changes += values.changes(before.action["arguments"], request.action["arguments"])
    has_new_context = not text.is_blank(request.context) and request.context != before.context
    return Earlier(before, ending_of(before), changes, has_new_context)


def _outline(request: Request) -> dict[str, object]:
    return {
        "The question": request.question,
        "The options": request.options,
        "The action": request.action and request.action["name"],
    }


def revision(request: Request, responder: Responder) -> Request | None:
    newest = Request.objects.filter(follows=str(request.pk)).order_by("-created_at")
    request_id = newest.values_list("pk", flat=True).first()
    return _readable(str(request_id), responder) if request_id else None
