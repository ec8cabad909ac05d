"""What people write to each other about a request. Each is a line of its audit trail.

Nothing that an agent is sent is made from the trail.
"""

from django.db import transaction
from django.db.models import QuerySet

from askhuman import wire
from askhuman.text import is_blank
from inbox.models import Event, EventType, Request
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Invalid
from inbox.services.lifecycle import access
from inbox.services.lifecycle.access import Responder

MAX_CHARACTERS = 4000


@transaction.atomic
def add(request: Request, responder: Responder, text: str) -> None:
    """Whoever calls has checked that the responder may see the request."""
    access.check_may_comment(responder)
    text = wire.storable(text).replace("\r\n", "\n").strip()
    if is_blank(text):
        raise Invalid("Write a comment first.")
    if len(text) > MAX_CHARACTERS:
        raise Invalid(f"A comment has at most {MAX_CHARACTERS:,} characters.")
    audit.record(EventType.REQUEST_COMMENTED, responder.actor, request, text=text)
    events.announce("changed", request.pk)


def on(request: Request) -> QuerySet[Event]:
    return request.events.filter(type=EventType.REQUEST_COMMENTED).order_by("pk")
