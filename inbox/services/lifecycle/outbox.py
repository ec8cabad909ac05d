"""Puts messages in the outbox, in the transaction of the change that calls for them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, TextField, Value, When

from inbox.models import Delivery, Person, Request, clock
from inbox.models.sql import inserting
from inbox.runtime import events
from inbox.services.configuration import channel_settings, config
from inbox.services.configuration.config_schema import BUILT_IN_TYPES, Config
from inbox.services.lifecycle import route_copy, silence

DELIVER_TASK = "askhuman.deliver"
CALLBACK_CHANNEL = "callback:"
NOTICE_PATIENCE = timedelta(days=1)
CALLBACK_PATIENCE = timedelta(days=3)
EXPIRED_UNSENT = "The request expired before this could be sent."
_ASKING_KINDS = (Delivery.Kind.NOTICE, Delivery.Kind.REMINDER, Delivery.Kind.PERSONAL_LINK)
_NEAR_DEADLINE = timedelta(minutes=5)

Addressee = tuple[str, Person | None]  # a channel, and on some channels one person
Priority = Delivery.Priority
_PRIORITY_OF_KIND: dict[str, Priority] = {
    # Someone is looking at their phone, waiting for these two.
    Delivery.Kind.SIGN_IN: Priority.URGENT,
    Delivery.Kind.PERSONAL_LINK: Priority.URGENT,
    Delivery.Kind.DIGEST: Priority.NEAR_DEADLINE,
    Delivery.Kind.REMINDER: Priority.LOW,
    Delivery.Kind.REWRITE: Priority.LOW,
}


def new_delivery(
    request: Request | None,
    channel: str,
    patience: timedelta,
    kind: str = Delivery.Kind.NOTICE,
    **fields: Any,
) -> Delivery:
    now = clock.now()
    delivery = Delivery(
        request=request,
        channel=channel,
        kind=kind,
        created_at=now,
        due_at=now,
        give_up_at=now + patience,
        priority=_PRIORITY_OF_KIND.get(kind, Priority.NORMAL),
        **fields,
    )
    if request:
        delivery.lane = request.agent_id
    if request and kind == Delivery.Kind.NOTICE:
        delivery.priority = priority_of(request)
    if request and request.expires_at and kind in _ASKING_KINDS:
        delivery.give_up_at = min(delivery.give_up_at, request.expires_at)
    return delivery


def priority_of(request: Request) -> Priority:
    if request.urgency == "high":
        return Priority.URGENT
    if is_near_deadline(request):
        return Priority.NEAR_DEADLINE
    return Priority.LOW if request.urgency == "low" else Priority.NORMAL


def is_near_deadline(request: Request, at: datetime | None = None) -> bool:
    return request.is_overdue((at or clock.now()) + _NEAR_DEADLINE)


def add(deliveries: Iterable[Delivery]) -> list[Delivery]:
    added = list(deliveries)
    inserting.insert_all(added)
    for delivery in added:
        events.queue_task(DELIVER_TASK, delivery.channel)
    return added


def supersede(notices: QuerySet[Delivery]) -> None:
    """Their requests no longer go this way."""
    notices.update(superseded=True)
    notices.filter(status="pending").update(status="skipped", due_at=None, finished_at=clock.now())


def addressees(
    configuration: Config, channel_ids: Iterable[str], people: Sequence[Person]
) -> Iterator[Addressee]:
    """Each person on the channels that can reach a person, and nobody in particular on others."""
    for channel_id in channel_ids:
        channel = configuration.channel(channel_id)
        if channel and channel.type in BUILT_IN_TYPES:
            continue
        # A channel that is gone still gets its notice, whose failure says that nobody was told.
        if channel and people and channel_settings.contact_kind(channel):
            yield from ((channel_id, person) for person in people)
        else:
            yield channel_id, None


def pushes(configuration: Config, people: Iterable[Person]) -> list[Addressee]:
    return [(configuration.push_channel.id, person) for person in people]


def notice(request: Request, channel_id: str, person: Person | None) -> Delivery:
    return new_delivery(request, channel_id, NOTICE_PATIENCE, person=person, step=request.step)


def reminders(request: Request) -> Iterator[Delivery]:
    """One for each place that a notice reached, unless the last reminder has yet to go out."""
    reached = Q(status="delivered") | Q(status="skipped", digest_id__isnull=False)
    sent = request.deliveries.filter(reached, kind=Delivery.Kind.NOTICE, superseded=False)
    first_notices = {
        (one.channel, one.person_id): one.pk
        for one in sent.select_related("person").order_by("-created_at")
        if not _is_muted(one)
    }
    waiting = set(request.deliveries.exclude(due_at=None).values_list("channel", "person"))
    for channel, person_id in first_notices.keys() - waiting:
        yield new_delivery(
            request,
            channel,
            NOTICE_PATIENCE,
            Delivery.Kind.REMINDER,
            person_id=person_id,
            step=request.step,
            payload={"of": str(first_notices[channel, person_id])},
        )


def _is_muted(sent: Delivery) -> bool:
    if sent.person is None or not sent.person.muted:
        return False
    return silence.has_muted(sent.person, config.current().channel(sent.channel))


def callback(request: Request) -> Delivery:
    channel = CALLBACK_CHANNEL + request.agent.name
    return new_delivery(
        request, channel, CALLBACK_PATIENCE, Delivery.Kind.CALLBACK, step=request.step + 1
    )


def close(request: Request) -> None:
    """The request has ended: stop asking, and tell the agent if it left an address."""
    if may_have_notices(request):
        if has_expired := request.status == "expired":
            _record_unheard(request)
        unsent = request.deliveries.filter(status="pending")
        # Having been held is no failure, unless the request expired meanwhile.
        held = When(error=silence.HELD, then=Value(EXPIRED_UNSENT if has_expired else ""))
        error = Case(held, default="error", output_field=TextField())
        unsent.update(status="skipped", due_at=None, finished_at=request.settled_at, error=error)
        rewrite_notices(request)
    if request.callback_url:
        add([callback(request)])


def rewrite_notices(request: Request) -> None:
    """Have the messages that asked say how the request stands now."""
    add(_rewrites(request))


def _record_unheard(request: Request) -> None:
    """So that the agent can tell silence from a request that nobody was told of."""
    digest_went = Exists(Delivery.objects.filter(pk=OuterRef("digest_id"), status="delivered"))
    unheard = Q(status="pending") | (Q(digest_id__isnull=False) & ~digest_went)
    notices = request.deliveries.filter(unheard, kind=Delivery.Kind.NOTICE, error="")
    notices.update(error=EXPIRED_UNSENT, digest_id=None)


def _rewrites(request: Request) -> Iterator[Delivery]:
    """Also for a message that is on its way at this moment; its rewrite waits for it."""
    sent = request.deliveries.filter(kind__in=_ASKING_KINDS, status__in=("sending", "delivered"))
    for pk, channel_id, status, reference in sent.values_list(
        "pk", "channel", "status", "reference"
    ):
        if reference or (status == "sending" and _can_rewrite(channel_id)):
            kind, payload = Delivery.Kind.REWRITE, {"of": str(pk)}
            yield new_delivery(request, channel_id, NOTICE_PATIENCE, kind, payload=payload)


def _can_rewrite(channel_id: str) -> bool:
    channel = config.current().channel(channel_id)
    return channel is not None and channel_settings.rewrites(channel)


def may_have_notices(request: Request) -> bool:
    """Spares the queries for a request that is only in the inbox."""
    return request.assigned or route_copy.of(request).uses_channels
