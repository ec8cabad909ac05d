"""Keeps a phone from ringing over and over, however many agents and requests there are."""

import random
from typing import Any

from adapters import registry
from adapters.base import Adapter
from adapters.calls import LONGEST_CALL_SECONDS, PlacesCalls
from inbox.models import Delivery, clock
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Channel
from inbox.services.delivery.delivery_kinds import NotYet, Skip

# What a call's delivery records in its payload.
ENDED, ANSWERED, ACKNOWLEDGED = "call_ended", "call_answered", "call_acknowledged"

_MOST_UNANSWERED = 3
_WINDOW_MINUTES = 15


def places_calls(channel: Channel | None) -> bool:
    adapter = registry.find(channel.type) if channel else None
    return adapter is not None and issubclass(adapter, PlacesCalls)


def is_in_progress(delivery: Delivery) -> bool:
    """Word of a call's end can be lost, so it also ends by the clock."""
    if delivery.status != "delivered" or delivery.payload.get(ENDED) or not delivery.finished_at:
        return False
    return delivery.finished_at > clock.after(-LONGEST_CALL_SECONDS)


def check(delivery: Delivery, adapter: Adapter[Any]) -> None:
    """Raises NotYet while the phone is on another call, and Skip if it has been rung enough."""
    if not isinstance(adapter, PlacesCalls):
        return
    channel_ids = [delivery.channel]
    if delivery.person_id:
        channel_ids = [one.id for one in config.current().channels if places_calls(one)]
    others = Delivery.objects.filter(channel__in=channel_ids, person=delivery.person_id)
    others = others.exclude(pk=delivery.pk)
    # Asked first, so that a call that is placed between the two is not missed.
    is_dialling = others.filter(status="sending", due_at__gt=clock.now()).exists()
    since = clock.after(-60 * _WINDOW_MINUTES)
    recent = list(others.filter(status__in=("delivered", "failed"), finished_at__gt=since))
    if is_dialling or any(map(is_in_progress, recent)):
        # At random, since two senders may each be waiting for the other.
        raise NotYet(clock.after(random.uniform(5, 15)))
    unanswered = [
        one
        for one in recent
        if (one.message_key or one.payload.get(ENDED))
        and not one.payload.get(ANSWERED)
        and _is_urgent(one) == _is_urgent(delivery)
    ]
    if len(unanswered) >= _MOST_UNANSWERED:
        raise Skip(
            f"The phone has been rung {_MOST_UNANSWERED} times in {_WINDOW_MINUTES} minutes "
            "with no decision."
        )


def _is_urgent(delivery: Delivery) -> bool:
    return delivery.priority == Delivery.Priority.URGENT
