"""Puts messages in the outbox, in the transaction of the change that calls for them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Q

from adapters.registry import ADAPTERS, adapter_class
from inbox.models import Delivery, Person, Request, clock, prepared
from inbox.runtime import events
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import BUILT_IN_TYPES, Config
from inbox.services.lifecycle import access

DELIVER_TASK = "askhuman.deliver"
CALLBACK_CHANNEL = "callback:"
NOTICE_PATIENCE = timedelta(days=1)
CALLBACK_PATIENCE = timedelta(days=3)
_ASKING_KINDS = (Delivery.Kind.NOTICE, Delivery.Kind.REMINDER, Delivery.Kind.PERSONAL_LINK)


def new_delivery(
    request: Request | None,
    channel: str,
    patience: timedelta,
    kind: str = Delivery.Kind.NOTICE,
    **fields: Any,
) -> Delivery:
    now = clock.now()
    return Delivery(
        request=request,
        channel=channel,
        kind=kind,
        created_at=now,
        due_at=now,
        give_up_at=now + patience,
        **fields,
    )


def add(deliveries: Iterable[Delivery]) -> list[Delivery]:
    added = list(deliveries)
    for delivery in added:
        prepared.insert(delivery)
        events.queue_task(DELIVER_TASK, delivery.channel)
    return added


def notices(
    request: Request, configuration: Config, channel_ids: Iterable[str], people: Sequence[Person]
) -> Iterator[Delivery]:
    """One notice a person on channels that can reach a person, and one shared on the others."""
    for channel in filter(None, map(configuration.channel, channel_ids)):
        if channel.type in BUILT_IN_TYPES:
            continue
        personal = people and adapter_class(channel.type).contact_field
        for person in people if personal else [None]:
            yield new_delivery(
                request, channel.id, NOTICE_PATIENCE, person=person, step=request.step
            )


def reminders(request: Request) -> Iterator[Delivery]:
    """One for each place that a notice reached, unless the last reminder has yet to go out."""
    reached = Q(status="delivered") | Q(status="skipped", digest_id__isnull=False)
    sent = request.deliveries.filter(reached, kind=Delivery.Kind.NOTICE).order_by("-created_at")
    first_notices = {(one.channel, one.person_id): one.pk for one in sent}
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


def callback(request: Request) -> Delivery:
    channel = CALLBACK_CHANNEL + request.agent.name
    return new_delivery(
        request, channel, CALLBACK_PATIENCE, Delivery.Kind.CALLBACK, step=request.step + 1
    )


def close(request: Request) -> None:
    """The request has ended: stop asking, and tell the agent if it left an address."""
    if may_have_notices(request):
        unsent = request.deliveries.filter(status="pending")
        unsent.update(status="skipped", due_at=None, finished_at=request.settled_at)
        add(_rewrites(request))
    if request.callback_url:
        add([callback(request)])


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
    return channel is not None and channel.type in ADAPTERS and adapter_class(channel.type).rewrites


def may_have_notices(request: Request) -> bool:
    return request.assigned or any(step.channels for step in access.route_of(request).steps)
