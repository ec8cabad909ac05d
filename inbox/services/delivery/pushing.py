"""Sends one message to each of a person's devices. It has arrived if any of them took it."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import uuid4

from adapters import content
from adapters.base import Adapter, DeliveryError, Note, Notice, Receipt
from adapters.devices import Gone, Subscriber
from inbox.models import Delivery, Device, clock
from inbox.runtime import threads
from inbox.services.common import audit, throttles
from inbox.services.common.errors import Invalid
from inbox.services.configuration import channel_settings, config, devices
from inbox.services.delivery.delivery_kinds import Send, Skip
from inbox.services.lifecycle import outbox

logger = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 3600
_TESTS_A_MINUTE = 10
_ASKING = ("pending", "notified")
_SECOND_TRY_PATIENCE = timedelta(minutes=10)  # short, since real reminders wait behind it

Outcome = Receipt | DeliveryError


def sender(
    method: Callable[..., Receipt | None], delivery: Delivery, message: Notice | Note, *more: Any
) -> Send:
    """Takes a method of the push adapter, and its arguments."""
    found = Device.objects.filter(person=delivery.person).select_related("person")
    if is_second_try(delivery):
        found = found.filter(pk=delivery.payload["device"])
    theirs = list(found.order_by("created_at"))
    if not theirs:
        raise Skip("The device has been removed.")
    paused = [one for one in theirs if one.paused_until and one.paused_until > clock.now()]
    ready = [one for one in theirs if one not in paused]
    messages = [_addressed(message, one) for one in ready]

    def send() -> Receipt:
        if not ready:
            raise DeliveryError("The push service asked for a pause.")
        outcomes = _attempt_each(method, messages, *more)
        threads.background.call(_record, ready, outcomes)
        receipt = _best(outcomes, others_may_work=bool(paused))
        tried = zip(ready, outcomes, strict=True)
        missed = paused + [device for device, outcome in tried if _may_pass(outcome)]
        if missed and isinstance(message, Notice) and message.request.status in _ASKING:
            threads.background.call(_try_again, delivery, missed)
        return receipt

    return send


def is_second_try(delivery: Delivery) -> bool:
    return "device" in delivery.payload


def _may_pass(outcome: Outcome) -> bool:
    return isinstance(outcome, DeliveryError) and not outcome.permanent


def _try_again(notice: Delivery, missed: Sequence[Device]) -> None:
    """The device that took it may be on a desk, and the one that did not in their pocket."""
    outbox.add(
        outbox.new_delivery(
            notice.request,
            notice.channel,
            _SECOND_TRY_PATIENCE,
            Delivery.Kind.REMINDER,
            person=notice.person,
            step=notice.step,
            payload={**notice.payload, "device": str(device.pk)},
        )
        for device in missed
    )


def _addressed(message: Notice | Note, device: Device) -> Notice | Note:
    to = Subscriber(
        device.person.email,
        subscription=devices.subscription_of(device),
        signing_key=devices.signing_key(),
        service_url=config.public_url(),
    )
    if isinstance(message, Notice) and not device.is_signed_in:
        # A session that ran out must neither end the notices in silence, nor go on reading them.
        request = content.for_people(message.request, link_only=True)
        return replace(message, to=to, request=request, link_only=True)
    return replace(message, to=to)


def _attempt_each(
    method: Callable[..., Receipt | None], messages: Sequence[Notice | Note], *more: Any
) -> list[Outcome]:
    """Side by side, so that a slow push service delays no other device."""
    with ThreadPoolExecutor(len(messages), "push") as pool:
        return list(pool.map(lambda one: _attempt(method, one, *more), messages))


def _attempt(method: Callable[..., Receipt | None], *arguments: Any) -> Outcome:
    try:
        return method(*arguments) or Receipt()
    except DeliveryError as error:
        return error
    except Exception as error:
        logger.exception("Sending to a device failed unexpectedly.")
        return DeliveryError("Sending failed unexpectedly.", detail=type(error).__name__)


def _record(tried: Sequence[Device], outcomes: Sequence[Outcome]) -> None:
    for device, outcome in zip(tried, outcomes, strict=True):
        row = Device.objects.filter(pk=device.pk)
        if isinstance(outcome, Gone):
            devices.remove(device, actor=audit.SYSTEM)
        elif isinstance(outcome, DeliveryError):
            seconds = min(max(outcome.retry_after or 0, 0), _LONGEST_PAUSE_SECONDS)
            row.update(error=outcome.summary, paused_until=clock.after(seconds))
        else:
            row.update(error="", paused_until=None, reached_at=clock.now())


def _best(outcomes: Sequence[Outcome], *, others_may_work: bool) -> Receipt:
    errors = []
    for outcome in outcomes:
        if isinstance(outcome, Receipt):
            return outcome
        errors.append(outcome)
    error = next((one for one in errors if not one.permanent), errors[0])
    # With no `retry_after`, which would let one device's service pause everyone's notices.
    raise DeliveryError(
        error.summary, detail=error.detail, permanent=error.permanent and not others_may_work
    )


def send_test(adapter: Adapter[Any], chosen: Sequence[Device], text: str) -> None:
    """Raises DeliveryError if none of these devices took it. Hold no transaction."""
    note = Note(str(uuid4()), "test", "A test from AskHuman", text)
    outcomes = _attempt_each(adapter.send_note, [_addressed(note, one) for one in chosen])
    _record(chosen, outcomes)
    _best(outcomes, others_may_work=False)


def test_own(device: Device) -> None:
    """A test that a person asks for. Raises Invalid with the reason if it fails."""
    channel = config.current().push_channel
    if not channel.enabled:
        raise Invalid("An admin has switched push notifications off.")
    if throttles.add(f"push-test:{device.person_id}", 60).count > _TESTS_A_MINUTE:
        raise Invalid("You have sent many tests. Wait a minute.")
    text = "Notifications work on this device. There is nothing to answer."
    try:
        send_test(channel_settings.adapter_for(channel), [device], text)
    except DeliveryError as error:
        raise Invalid(f"The test was not sent. {error.summary}") from None
