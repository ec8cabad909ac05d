"""Empties the outbox: claims a delivery under a lease, sends it, and records what happened."""

import logging
import random
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction

from adapters.base import DeliveryError, Receipt
from askhuman import wire
from inbox.models import Delivery, EventType, Request, clock
from inbox.models.sql import prepared
from inbox.runtime import callers, events, threads
from inbox.services.common import audit
from inbox.services.common.errors import DATABASE_FAILURES, NotFound
from inbox.services.configuration import channel_settings, config
from inbox.services.delivery import (
    callbacks,
    channels,
    digests,
    message_callbacks,
    notices,
    queues,
    sign_in_links,
)
from inbox.services.delivery.delivery_kinds import NotYet, PutAside, Send, Skip
from inbox.services.delivery.sender_slots import MAX_IN_FLIGHT, SenderSlots
from inbox.services.lifecycle import faults, outbox, reading, routing, settling

logger = logging.getLogger(__name__)

_MAX_PAUSE_SECONDS = 3600

_SENDERS: dict[str, Callable[[Delivery], Send]] = {
    Delivery.Kind.NOTICE: notices.sender,
    Delivery.Kind.REMINDER: notices.sender,
    Delivery.Kind.PERSONAL_LINK: notices.sender,
    Delivery.Kind.REWRITE: notices.rewriter,
    Delivery.Kind.DIGEST: digests.sender,
    Delivery.Kind.SIGN_IN: sign_in_links.sender,
    Delivery.Kind.CALLBACK: callbacks.sender,
    Delivery.Kind.MESSAGE: message_callbacks.sender,
}

_without_deliveries = prepared.Lookup(
    lambda: Request.objects.select_related("agent", "response"), related=("agent", "response")
)

stopping = threading.Event()
_slots = SenderSlots()


def start_senders(channel: str, count: int) -> None:
    """Have this many threads of this process drain a channel, as far as its slots go."""
    for _ in range(min(count, _slots.room(channel))):
        events.run_task(outbox.DELIVER_TASK, channel)


def drain(channel: str) -> None:
    """Send what is due on a channel. No connection is held while a provider is called."""
    if not _slots.take(channel):
        return  # those who hold the slots go on until nothing is due
    sender = _Sender(channel)
    try:
        with callers.acting_as(callers.Caller(f"senders of {channel}")):
            sender.run()
    except DATABASE_FAILURES:
        pass  # the tick reports it, and a delivery that was claimed is due when its lease lapses
    finally:
        if sender.has_slot:
            _slots.give_back(channel)


class _Sender:
    def __init__(self, channel: str) -> None:
        self._channel, self.has_slot = channel, True

    def run(self) -> None:
        claimed = threads.background.call(self._claim)
        while claimed:
            delivery, send = claimed
            try:
                outcome: Receipt | Exception = send() or Receipt()
            except Exception as error:
                outcome = error
            claimed = threads.background.call(self._record_and_claim, delivery, outcome)

    def _claim(self) -> tuple[Delivery, Send] | None:
        """Both limits move: the share with other channels' work, the adapter's with its server."""
        if _slots.held(self._channel) > 1:
            most = min(_slots.share(self._channel), _most_in_flight(self._channel))
            self.has_slot = not _slots.give_back(self._channel, keeping=max(most, 1))
        return _next(self._channel) if self.has_slot else None

    def _record_and_claim(
        self, delivery: Delivery, outcome: Receipt | Exception
    ) -> tuple[Delivery, Send] | None:
        if isinstance(outcome, Exception):
            _record_failure(delivery, outcome)
        else:
            _record_success(delivery, outcome)
        return self._claim()


def _most_in_flight(channel_id: str) -> int:
    channel = config.current().channel(channel_id)
    if channel is None or not channel_settings.is_usable(channel):
        return MAX_IN_FLIGHT
    try:
        return channel_settings.adapter_for(channel).max_in_flight
    except DeliveryError:
        return 1  # which records the error on each delivery


def _next(channel: str) -> tuple[Delivery, Send] | None:
    while not stopping.is_set() and (claimed := queues.claim(channel)):
        delivery, is_paused = claimed
        untried = {"attempts": delivery.attempts - 1}
        if not _load_request(delivery):
            continue
        try:
            if is_paused:
                _wait_out_pause(delivery)
                continue
            return delivery, _SENDERS[delivery.kind](delivery)
        except NotYet as wait:
            _update(delivery, status="pending", due_at=wait.due_at, **untried)
        except PutAside:
            continue
        except Skip as skip:
            _finish(delivery, "skipped", error=str(skip) or delivery.error, **untried)
            _escalate_if_unreached(delivery)
        except DATABASE_FAILURES:
            raise
        except Exception as error:
            _record_failure(delivery, error)
    return None


def _load_request(delivery: Delivery) -> bool:
    """False if its request is damaged, which must not hold up the rest of the channel."""
    if delivery.request_id is None:
        return True
    try:
        delivery.request = _request_for(delivery, delivery.request_id)
    except DATABASE_FAILURES:
        raise
    except NotFound:  # retention has deleted both
        return False
    except Exception as error:
        retry_at = faults.record(delivery.request_id, error)
        _update(delivery, status="pending", due_at=retry_at, error="The request is damaged.")
        return False
    return True


def _request_for(delivery: Delivery, request_id: UUID) -> Request:
    """A team gets a message each, so none of those may read the state of all the others."""
    if delivery.person_id is None and delivery.kind != Delivery.Kind.REWRITE:
        return reading.get(request_id)
    if (request := _without_deliveries(request_id)) is None:
        raise NotFound("No request has this id.")
    request.outbox = None
    return settling.expired_if_due(request)


def _wait_out_pause(delivery: Delivery) -> None:
    """A provider's Retry-After holds for every message to it, and not only the one it refused."""
    until = channels.paused_until(delivery.channel) or clock.now()
    error = delivery.error or "The provider asked for a pause."
    _update(delivery, status="pending", due_at=until, attempts=delivery.attempts - 1, error=error)


def _update(delivery: Delivery, **fields: Any) -> bool:
    """Write a result, unless the lease lapsed and another sender has taken over."""
    lease = {"status": delivery.status, "attempts": delivery.attempts}
    updated = prepared.update_if(delivery, lease, **fields)
    if delivery.request_id:
        events.announce("changed", delivery.request_id)
    return updated


def _finish(delivery: Delivery, status: wire.DeliveryStatus, **fields: Any) -> bool:
    return _update(delivery, status=status, due_at=None, finished_at=clock.now(), **fields)


def _audit(event_type: EventType, delivery: Delivery, **detail: Any) -> None:
    audit.record(
        event_type,
        audit.SYSTEM,
        delivery.request,
        kind=delivery.kind,
        channel=delivery.channel,
        to=delivery.person.email if delivery.person else None,
        **detail,
    )


@transaction.atomic
def _record_success(delivery: Delivery, receipt: Receipt) -> None:
    if _finish(delivery, "delivered", error="", error_detail="", **vars(receipt)):
        if delivery.kind != Delivery.Kind.REWRITE:
            _audit(EventType.DELIVERY_DELIVERED, delivery)
        if delivery.kind == Delivery.Kind.CALLBACK:
            callbacks.record_received(delivery)
        elif delivery.kind == Delivery.Kind.MESSAGE:
            message_callbacks.record_received(delivery)
        elif delivery.kind == Delivery.Kind.DIGEST:
            digests.record_delivered(delivery)


def _record_failure(delivery: Delivery, cause: Exception) -> None:
    if isinstance(cause, DeliveryError):
        error = cause
    else:
        logger.error("Sending on %s failed unexpectedly.", delivery.channel, exc_info=cause)
        error = DeliveryError("Sending failed unexpectedly.", detail=type(cause).__name__)
    record_failure(delivery, error)


def record_failure(delivery: Delivery, error: DeliveryError) -> None:
    """Also for a message that a provider accepted, and later reports that it could not deliver."""
    words = {"error": error.summary, "error_detail": channels.safe_detail(error)}
    asked_for = min(max(error.retry_after or 0, 0), _MAX_PAUSE_SECONDS)
    pause = {"paused_until": clock.after(asked_for)} if asked_for and not error.permanent else {}
    channels.record_error(delivery.channel, error, **pause)
    retry_at = max(_retry_at(delivery), clock.after(asked_for))
    with transaction.atomic():
        if error.permanent or retry_at > delivery.give_up_at:
            if _finish(delivery, "failed", **words):
                _audit(EventType.DELIVERY_FAILED, delivery, error=error.summary)
        elif _update(delivery, status="pending", due_at=retry_at, **words) and not delivery.error:
            _audit(EventType.DELIVERY_RETRYING, delivery, error=error.summary)
    _escalate_if_unreached(delivery)


def _escalate_if_unreached(delivery: Delivery) -> None:
    if delivery.request_id and delivery.kind == Delivery.Kind.NOTICE:
        routing.escalate_if_unreached(delivery.request_id)
    elif delivery.kind == Delivery.Kind.DIGEST:
        digests.pass_on_failure(delivery)


def _retry_at(delivery: Delivery) -> datetime:
    """Pauses double, but stay within a tenth of the outage so far, so that recovery is prompt."""
    now = clock.now()
    outage = (now - delivery.created_at).total_seconds()
    pause = min(2 ** min(delivery.attempts - 1, 16), max(15, outage / 10), _MAX_PAUSE_SECONDS)
    return now + timedelta(seconds=pause * random.uniform(0.5, 1))
