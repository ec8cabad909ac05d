"""Finds requests, and turns them into what agents are sent."""

import base64
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from django.db.models import Model, Q, QuerySet

from askhuman import wire
from inbox.models import Agent, Delivery, Request, Response
from inbox.models.request import DeliveryState, RequestQuerySet
from inbox.services.common.errors import Invalid, NotFound
from inbox.services.lifecycle import outbox, route_copy, settling

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# A provider that has failed this often is taken to be down, though the retries go on.
_FAILING_AFTER_ATTEMPTS = 3
_COPIED_FIELDS = (
    *wire.QuestionFields.model_fields,
    *("status", "action", "created_at", "expires_at", "cancellation", "redeemed_at"),
    *("revoked_at", "follows"),
)


Row = TypeVar("Row", bound=Model)


class Page(NamedTuple, Generic[Row]):
    items: list[Row]
    next_cursor: str | None


def get(request_id: str | UUID, among: RequestQuerySet | None = None) -> Request:
    """The whole request, as it stands at this moment."""
    try:
        pk = UUID(str(request_id))
    except ValueError:
        raise NotFound("No request has this id; a request's id is a UUID.") from None
    if among is not None and not among.filter(pk=pk).exists():
        raise NotFound("No request has this id.")
    return settling.current(pk)


def get_own(agent: Agent, request_id: str | UUID) -> Request:
    request = get(request_id)
    if request.agent_id != agent.pk:
        raise NotFound("No request has this id.")
    return request


def with_id_prefix(requests: RequestQuerySet, prefix: str) -> RequestQuerySet:
    """As a range, which the primary key's index can serve."""
    digits = prefix.replace("-", "")[:32]
    first, last = (UUID(digits.ljust(32, filler)) for filler in "0f")
    return requests.filter(pk__range=(first, last)) if digits else requests


def page(
    requests: QuerySet[Row], *, limit: int, cursor: str | None, by: str = "created_at"
) -> Page[Row]:
    """Newest first. A cursor is a place in that order, so new requests never shift a page."""
    if cursor:
        moment, pk = read_cursor(cursor)
        requests = requests.filter(Q(**{f"{by}__lt": moment}) | Q(pk__lt=pk))
        requests = requests.filter(**{f"{by}__lte": moment})
    found = list(requests.order_by(f"-{by}", "-pk")[: limit + 1])
    if len(found) <= limit:
        return Page(found, None)
    last = found[limit - 1]
    return Page(found[:limit], cursor_at(getattr(last, by), last.pk))


def cursor_at(moment: datetime, pk: UUID) -> str:
    place = ((moment - _EPOCH) // _MICROSECOND).to_bytes(8) + pk.bytes
    return base64.urlsafe_b64encode(place).decode()


def read_cursor(cursor: str) -> tuple[datetime, UUID]:
    try:
        place = base64.urlsafe_b64decode(cursor)
        return _EPOCH + int.from_bytes(place[:8]) * _MICROSECOND, UUID(bytes=place[8:])
    except (ValueError, OverflowError):
        raise Invalid("cursor must be the next_cursor of an earlier page.") from None


def deliveries_of(request: Request) -> list[wire.Delivery]:
    return [
        wire.Delivery(
            channel=one.channel.partition(":")[0],
            status=one.status,
            attempts=one.attempts,
            error=one.error or None,
        )
        for one in request.delivery_states
    ]


def _notices(request: Request) -> list[DeliveryState]:
    return [
        one
        for one in request.delivery_states
        if not one.superseded and not one.channel.startswith(outbox.CALLBACK_CHANNEL)
    ]


def is_unreached(request: Request) -> bool:
    """Whether too few of its people can answer, or notices were due and every one has failed."""
    if request.unanswerable and request.status != "answered":
        return True
    return have_all_failed(request, _notices(request))


def have_all_failed(request: Request, notices: Sequence[DeliveryState | Delivery]) -> bool:
    """A push can make up for a failed channel, but a route that has none does without it."""
    if not notices or not all(map(has_failed, notices)):
        return False
    return not route_copy.of(request).channels.isdisjoint(one.channel for one in notices)


def has_failed(notice: DeliveryState | Delivery) -> bool:
    is_over = notice.status in ("failed", "skipped")
    return bool(notice.error) and (is_over or notice.attempts >= _FAILING_AFTER_ATTEMPTS)


def was_attempted(request: Request) -> bool:
    first_step = (one for one in _notices(request) if one.step == 0)
    return all(one.error or one.status not in ("pending", "sending") for one in first_step)


def approved_arguments(request: Request) -> dict[str, Any] | None:
    """What may run, if the request's action was approved."""
    if request.status != "answered" or not request.action or not request.response.approved:
        return None
    edited: dict[str, Any] | None = request.response.edited_arguments
    return request.action["arguments"] if edited is None else edited


def to_wire(request: Request) -> wire.Request:
    """Takes a request that was loaded with `whole()`."""
    return wire.Request(
        **{name: getattr(request, name) for name in _COPIED_FIELDS},
        id=str(request.pk),
        agent=request.agent.name,
        response=_answer(request, request.response) if request.status == "answered" else None,
        deliveries=deliveries_of(request),
        unreached=is_unreached(request),
        quorum=route_copy.of(request).quorum_for(request),
    )


def _answer(request: Request, response: Response) -> wire.Answer:
    return wire.Answer.model_validate(
        {
            **vars(response),
            "request_id": str(request.pk),
            "arguments": approved_arguments(request),
            "edited": response.edited_arguments is not None,
            "repeat_of": response.repeat_of and str(response.repeat_of),
            "grant_id": response.grant_id and str(response.grant_id),
            "timestamp": request.settled_at,
        }
    )
