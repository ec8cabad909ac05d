"""The audit trail in the order of its numbers, for the API and for webhooks."""

from datetime import datetime
from uuid import UUID

from pydantic import Field

from askhuman import wire
from inbox.models import Chain, Event, Seal
from inbox.services.common.errors import Conflict
from inbox.services.reports import audit_trail


class AuditEvent(wire.Output):
    number: int = Field(description="Its place in the trail. Numbers rise, but may skip.")
    hash: str = Field(description="Keep `number:hash` for `askhuman audit verify --checkpoint`.")
    id: int
    at: datetime
    type: str
    actor: str
    request_id: UUID | None
    agent: str | None
    question: str | None
    action: wire.JsonObject | None
    detail: wire.JsonObject


class AuditPage(wire.Output):
    items: list[AuditEvent]
    next: int = Field(description="The `after` of the next call.")
    more: bool = Field(description="Whether the next call has events waiting for it already.")


def newest_number() -> int:
    return Chain.objects.values_list("number", flat=True).first() or 0


def page(after: int, limit: int) -> AuditPage:
    """Without the events that retention has deleted."""
    newest = newest_number()
    if after > newest:
        raise Conflict(
            f"after: the trail ends at {newest}. If it has reached {after} before, it has been "
            "cut short or put back from a backup.",
            code="beyond_the_end",
        )
    later = Seal.objects.filter(number__gt=after, number__lte=newest, pruned_at=None)
    seals = list(later.order_by("number").values_list("event", "number", "hash")[:limit])
    events = Event.objects.filter(pk__in=[event_id for event_id, _, _ in seals])
    found, is_cut = audit_trail.lines(events.order_by("seal__number"), limit)
    lines = {line.id: line for line in found}
    items = [
        AuditEvent.model_construct(number=number, hash=hash_, **lines[event_id]._asdict())
        for event_id, number, hash_ in seals
        if event_id in lines
    ]
    if is_cut:
        reached = items[-1].number if items else after
    else:
        reached = seals[-1][1] if len(seals) == limit else newest
    return AuditPage.model_construct(items=items, next=reached, more=reached < newest)
