"""What a person's quiet hours and muted channels do to the notices that are meant for them.

A silenced notice has the reason as its `error`. One that is held stays pending until the quiet
hours end. One on a muted channel is skipped.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q

from adapters import registry
from adapters.calls import PlacesCalls
from adapters.devices import DEVICE
from inbox.models import Delivery, Person, Request, clock
from inbox.runtime import events
from inbox.services.accounts import ways
from inbox.services.accounts.hours import QuietHours
from inbox.services.configuration import channel_settings
from inbox.services.configuration.config_schema import Channel, Config

HELD = "Held until the person's quiet hours end."
MUTED = "The person has turned this kind of channel off."
REASONS = (HELD, MUTED)
_DESPITE = "despite"  # in a payload: the reasons that no longer stop that notice


def has_choices(person: Person) -> bool:
    return bool(person.muted or person.quiet_hours)


def quiet_until(person: Person, moment: datetime) -> datetime | None:
    """None if it is not within their quiet hours."""
    if not person.quiet_hours:
        return None
    end = _parsed(json.dumps(person.quiet_hours)).end_after(moment)
    return end if end > moment else None


@lru_cache(maxsize=1024)
def _parsed(stored: str) -> QuietHours:
    return QuietHours.model_validate_json(stored)


def has_muted(person: Person, channel: Channel | None) -> bool:
    return bool(person.muted and channel and ways.of_type(channel.type) in person.muted)


def reason_for(notice: Delivery, person: Person, channel: Channel | None, urgency: str) -> str:
    """Why this notice or reminder is not to be sent to them now, or nothing."""
    despite = notice.payload.get(_DESPITE, ())
    if MUTED not in despite and has_muted(person, channel):
        return MUTED
    if HELD not in despite and urgency != "high" and quiet_until(person, clock.now()):
        return HELD
    return ""


def in_step(
    person: Person, channels: Sequence[Channel], moment: datetime, urgency: str, *, is_pushed: bool
) -> str:
    """Why they would not hear of a step that has these channels, or nothing."""
    if person.quiet_hours and urgency != "high" and (end := quiet_until(person, moment)):
        zone = person.quiet_hours["timezone"]
        local = end.astimezone(ZoneInfo(zone))
        return f"{person.email} has quiet hours until {local:%a %H:%M} ({zone})"
    muted = [one for one in channels if has_muted(person, one)]
    others = (one for one in channels if one not in muted)
    if not muted or is_pushed or any(_may_reach(one, person) for one in others):
        return ""
    return f"{person.email} has turned off {', '.join(one.id for one in muted)}"


def _may_reach(channel: Channel, person: Person) -> bool:
    if not channel_settings.is_usable(channel):
        return False
    kind = channel_settings.contact_kind(channel)
    return kind is None or (kind != DEVICE and bool(person.address(kind.name)))


def send_anyway(notices: Iterable[Delivery], configuration: Config) -> list[Delivery]:
    """Let one of these silenced notices through to each person: the least unwelcome one."""

    def unwelcomeness(notice: Delivery) -> tuple[bool, bool, bool]:
        channel = configuration.channel(notice.channel)
        adapter = registry.find(channel.type) if channel else None
        rings = adapter is not None and issubclass(adapter, PlacesCalls)
        return notice.error == MUTED, rings, channel != configuration.push_channel

    chosen: dict[int | None, Delivery] = {}
    for notice in sorted(notices, key=unwelcomeness):
        chosen.setdefault(notice.person_id, notice)
    for notice in chosen.values():
        payload = {**notice.payload, _DESPITE: [*notice.payload.get(_DESPITE, ()), notice.error]}
        look_again([notice], payload=payload)
    return list(chosen.values())


def was_sent_anyway(notice: Delivery) -> bool:
    return _DESPITE in notice.payload


def look_again(notices: Collection[Delivery], **fields: Any) -> None:
    """Put silenced notices back in the queue, to be judged afresh. Hold their requests' locks."""
    silenced = Delivery.objects.filter(pk__in=[one.pk for one in notices], error__in=REASONS)
    silenced.filter(status__in=("pending", "skipped")).update(
        status="pending", error="", due_at=clock.now(), finished_at=None, **fields
    )
    for request_id in {one.request_id for one in notices if one.request_id}:
        events.announce("changed", request_id)


def follow_choices(emails: Collection[str]) -> None:
    """These people have chosen anew, which also holds for what has not reached them yet."""
    unsent = Q(due_at__isnull=False) | Q(request__settled_at=None, error=MUTED)
    theirs = Delivery.objects.filter(unsent, person__email__in=emails, superseded=False)
    # Also waits for a sender that is silencing one by the old choices at this moment.
    locked = Request.objects.filter(pk__in=theirs.values("request")).order_by("pk")
    if list(locked.select_for_update(no_key=True).values_list("pk")):
        look_again(theirs.filter(error__in=REASONS))
