"""Deletes ended requests and old messages after the retention period, if an admin set one."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from inbox.models import Delivery, EventType, Message, Request, Response, Seal, clock
from inbox.services.audit_chain import pushing
from inbox.services.common import audit
from inbox.services.configuration import config

BATCH = 500


def _cutoff(days: int) -> datetime:
    # By the hour, so that a busy service does not add an audit event every second.
    return clock.now().replace(minute=0, second=0, microsecond=0) - timedelta(days=days)


def older_than(days: int) -> QuerySet[Request]:
    """The requests that may go: nothing is still owed for them, and no approval is still good."""
    owed = Delivery.objects.filter(request=OuterRef("pk"), due_at__isnull=False)
    usable = Q(
        Exists(Response.objects.filter(request=OuterRef("pk"), approved=True)),
        action_hash__isnull=False,
        redeemed_at=None,
        settled_at__gte=clock.after(-config.current().approval_valid_seconds),
    )
    return Request.objects.filter(~Exists(owed), ~usable, settled_at__lt=_cutoff(days))


def prune() -> None:
    """One batch a tick, so that neither the other timers nor writers wait long."""
    days = config.current().retention_days
    if days is None:
        return
    old = older_than(days).order_by("settled_at")
    needed = pushing.still_needed().filter(request=OuterRef("pk"))
    _delete_batch("requests", old.filter(~Exists(needed), pk__in=old.values("pk")[:BATCH]), days)
    # The message that ended a conversation is what keeps it closed.
    messages = Message.objects.filter(created_at__lt=_cutoff(days), ends=False)
    unowed = messages.exclude(author="person", received_at=None)
    _delete_batch("messages", unowed.order_by("created_at"), days)


def _delete_batch(what: str, old: QuerySet[Any], days: int) -> None:
    if not old.exists():  # looked at first, since a transaction takes SQLite's write lock
        return
    with transaction.atomic():
        # Workers that prune at the same moment do not take the same rows.
        batch = old.select_for_update(skip_locked=True).values_list("pk", flat=True)
        if ids := list(batch[:BATCH]):
            seals = Seal.objects.filter(event__request__in=ids if old.model is Request else [])
            detail: dict[str, Any] = {what: len(ids), "older_than_days": days}
            if count := seals.count():
                detail["events"] = count  # so that no other removal can pass for this one
            event = audit.record(EventType.RETENTION_PRUNED, audit.SYSTEM, **detail)
            seals.update(pruned_at=event.at)
            old.model.objects.filter(pk__in=ids).only("pk").delete()
