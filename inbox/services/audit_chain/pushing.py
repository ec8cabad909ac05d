"""Posts the audit trail to the webhook channels that ask for it, one batch after another."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from django.db.models import Q, QuerySet

from adapters.base import DeliveryError
from adapters.webhook import Webhook
from inbox.models import AuditCursor, Event, clock
from inbox.runtime import events, threads
from inbox.services.audit_chain import feed, sealing
from inbox.services.configuration import channel_settings, config
from inbox.services.configuration.config_schema import Channel
from inbox.services.delivery import channels, sending

TASK = "askhuman.push_audit"
BATCH = 200
_LEASE_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 300


def receivers() -> list[Channel]:
    return [
        one for one in config.current().channels if one.enabled and one.settings.get("audit_trail")
    ]


def acknowledged() -> dict[str, int]:
    """The last number that each receiver has taken."""
    names = [one.id for one in receivers()]
    found = AuditCursor.objects.filter(pk__in=names).values_list("pk", "number")
    return dict.fromkeys(names, 0) | dict(found)


def still_needed() -> QuerySet[Event]:
    """The events that retention must keep, since they have yet to be sealed or posted."""
    needed = Q(pk__gt=sealing.sealed_through())
    if numbers := acknowledged().values():
        needed |= Q(seal__number__gt=min(numbers))
    return Event.objects.filter(needed)


def start_due() -> None:
    if not (names := [one.id for one in receivers()]):
        return
    newest, now = feed.newest_number(), clock.now()
    for name in names:
        cursor, _ = AuditCursor.objects.get_or_create(pk=name, defaults={"due_at": now})
        if cursor.number < newest and cursor.due_at <= now:
            events.run_task(TASK, name)


def push(channel_id: str) -> None:
    """Post until it has caught up, or fails. This thread holds no connection while it waits."""
    in_database = threads.background.call
    while not sending.stopping.is_set() and (lease := in_database(_claim, channel_id)):
        try:
            post, page = in_database(_next_batch, channel_id)
            if page.items:
                post()
        except DeliveryError as error:
            return in_database(_record_failure, channel_id, lease, error)
        in_database(_record_success, channel_id, lease, page.next)
        if not page.more:
            break
    return None


def _claim(channel_id: str) -> datetime | None:
    """One process posts at a time, so batches arrive in order."""
    lease = clock.after(_LEASE_SECONDS)
    due = AuditCursor.objects.filter(pk=channel_id, due_at__lte=clock.now())
    is_wanted = any(one.id == channel_id for one in receivers())
    return lease if is_wanted and due.update(due_at=lease) else None


def _next_batch(channel_id: str) -> tuple[Callable[[], None], feed.AuditPage]:
    channel = config.current().channel(channel_id)
    adapter = channel and channel_settings.adapter_for(channel)
    if not isinstance(adapter, Webhook):
        raise DeliveryError("Only a webhook channel can take the audit trail.")
    after = AuditCursor.objects.get(pk=channel_id).number
    page = feed.page(after, BATCH)
    data = {"after": after, "next": page.next, "items": page.items}
    post = partial(adapter.send_audit_events, f"audit-{after}-{page.next}", data)
    return channels.calling(adapter, post), page


def _record_success(channel_id: str, lease: datetime, number: int) -> None:
    held = AuditCursor.objects.filter(pk=channel_id, due_at=lease)
    held.update(number=number, failures=0, due_at=clock.now())
    channels.record_success(channel_id)


def _record_failure(channel_id: str, lease: datetime, error: DeliveryError) -> None:
    """No failure is final, since giving up on a batch would leave a hole."""
    failures = AuditCursor.objects.get(pk=channel_id).failures
    pause = min(max(2 ** min(failures, 10), error.retry_after or 0), _LONGEST_PAUSE_SECONDS)
    held = AuditCursor.objects.filter(pk=channel_id, due_at=lease)
    held.update(failures=failures + 1, due_at=clock.after(pause))
    channels.record_error(channel_id, error)
