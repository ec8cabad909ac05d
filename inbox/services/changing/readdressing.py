"""Finds the notices that went to an address which has since been replaced.

They are superseded, so that re-routing sends them again. Each function gives the requests.
"""

from uuid import UUID

from django.db.models import Q, QuerySet

from inbox.models import Delivery, Request
from inbox.services.configuration import channel_settings
from inbox.services.configuration.config_schema import Config


def supersede_shared(before: Config, after: Config, channel_ids: frozenset[str]) -> set[UUID]:
    """For those of these channels whose own destination is another one now."""
    pairs = ((before.channel(one), after.channel(one)) for one in channel_ids)
    moved = [
        new.id
        for old, new in pairs
        if old and new and channel_settings.own_place(old) != channel_settings.own_place(new)
    ]
    return _supersede(_sent().filter(channel__in=moved, person=None, superseded=False))


def revoke_personal(before: Config, changed: dict[str, set[str]]) -> set[UUID]:
    """Takes the fields that changed, by email. Whoever holds the old address is not that person."""
    requests: set[UUID] = set()
    for channel in before.channels:
        if kind := channel_settings.contact_kind(channel):
            emails = [email for email, fields in changed.items() if kind.name in fields]
            sent = _sent().filter(channel=channel.id, person__email__in=emails)
            requests |= _supersede(sent, revoked=True)
    return requests


def _sent() -> QuerySet[Delivery]:
    has_left = Q(status__in=("sending", "delivered")) | Q(digest_id__isnull=False)
    return Delivery.objects.filter(has_left, request__isnull=False, request__settled_at=None)


def _supersede(deliveries: QuerySet[Delivery], **fields: bool) -> set[UUID]:
    # Requests are locked before their deliveries everywhere, so that nothing deadlocks.
    locked = Request.objects.filter(pk__in=deliveries.values("request")).order_by("pk")
    requests = set(locked.select_for_update(no_key=True).values_list("pk", flat=True))
    if requests:
        deliveries.update(superseded=True, **fields)
    return requests
