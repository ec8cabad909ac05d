"""Uses a configured channel, and says how it is doing."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit
from uuid import UUID, uuid4

from django.conf import settings

from adapters import registry
from adapters.base import Adapter, Contact, DeliveryError, Note, Notice, Receipt
from adapters.devices import DEVICE
from adapters.network import is_loopback
from adapters.replies import Listens, TakesWebhooks
from askhuman.text import visible
from inbox.models import ChannelState, Delivery, Listener, Person, clock
from inbox.services.common.errors import Invalid
from inbox.services.configuration import channel_settings, config
from inbox.services.configuration.config_schema import BUILT_IN_TYPES, Channel
from inbox.services.delivery import pushing
from inbox.services.delivery.delivery_kinds import Send, Skip

T = TypeVar("T")

_TOKEN_IN_LINK = re.compile(r"((?:/|%2F)(?:r|sign-in)(?:\\?/|%2F))[\w-]+", re.IGNORECASE)
_DETAIL_LENGTH = 300


@dataclass(frozen=True)
class Health:
    last_success_at: datetime | None
    last_error_at: datetime | None
    last_error: str  # in plain words, followed by what the provider said
    listening: bool | None  # for direct replies; None if the channel does not listen
    listener_error: str
    broken: str  # why its adapter cannot be used, or nothing

    @property
    def problem(self) -> str:
        """What is wrong at this moment, or nothing."""
        failed, succeeded = self.last_error_at, self.last_success_at
        is_failing = failed and not (succeeded and succeeded > failed)
        return self.broken or (self.last_error if is_failing else self.listener_error)


def contact_of(person: Person | None) -> Contact | None:
    if person is None:
        return None
    addresses = {name: person.address(name) for name in ("email", *registry.contact_kinds())}
    return Contact(person.email, person.name, addresses)


def contact_field(channel: Channel) -> str | None:
    """The detail of a person's by which this channel reaches them, if it can."""
    kind = channel_settings.contact_kind(channel)
    return kind.name if kind else None


def lacking(channel: Channel, person: Person | None) -> str | None:
    """The contact detail, in words, for want of which this channel cannot reach a person."""
    kind = channel_settings.contact_kind(channel)
    if person is None or kind is None:
        return None
    has_one = person.devices.exists() if kind == DEVICE else person.address(kind.name)
    return None if has_one else kind.label


def adapter_of(delivery: Delivery) -> Adapter[Any]:
    """Raises Skip if the delivery's channel, as it is now, cannot carry it."""
    channel = config.current().channel(delivery.channel)
    if channel is None or not channel.enabled or channel.type in BUILT_IN_TYPES:
        raise Skip("The channel is switched off.")
    if channel_settings.why_broken(channel):
        raise Skip("The channel's adapter is missing or broken.")
    if delivery.person and not contact_field(channel):
        raise Skip("The channel no longer reaches one person alone.")
    if missing := lacking(channel, delivery.person):
        raise Skip(f"The person has no {missing}.")
    return channel_settings.adapter_for(channel)


def calling(adapter: Adapter[Any], method: Callable[..., T], *arguments: Any) -> Callable[[], T]:
    """A call to an adapter whose errors hold none of its secrets."""

    def call() -> T:
        try:
            return method(*arguments)
        except DeliveryError as error:
            error.detail = adapter.settings.without_secrets(error.detail)
            raise

    return call


def sender(
    adapter: Adapter[Any],
    method: Callable[..., Receipt | None],
    delivery: Delivery,
    message: Notice | Note,
    *more: Any,
) -> Send:
    """The call that sends a delivery's message: on push, to each of its person's devices."""
    if delivery.person and adapter.contact_kind == DEVICE:
        return pushing.sender(method, delivery, message, *more)
    return calling(adapter, method, message, *more)


def safe_detail(error: DeliveryError) -> str:
    """What the provider said, as one short line with no usable link in it."""
    line = " ".join(_TOKEN_IN_LINK.sub(r"\1[hidden]", error.detail).split())
    return visible(line.encode(errors="replace").decode())[:_DETAIL_LENGTH]


def in_words(error: DeliveryError) -> str:
    return _joined(error.summary, safe_detail(error))


def _joined(summary: str, detail: str) -> str:
    return f"{summary} ({detail})" if detail else summary


def record_error(channel_id: str, error: DeliveryError, **more: Any) -> None:
    detail = safe_detail(error)
    _record(channel_id, error=error.summary, error_detail=detail, error_at=clock.now(), **more)


def record_success(channel_id: str) -> None:
    """For what a channel carries that is not a delivery."""
    _record(channel_id, tested_at=clock.now())


def _record(channel_id: str, **fields: Any) -> None:
    ChannelState.objects.bulk_create(
        [ChannelState(channel_id, **fields)],
        update_conflicts=True,
        update_fields=list(fields),
        unique_fields=["channel"],
    )


def paused_until(channel_id: str) -> datetime | None:
    return ChannelState.objects.values_list("paused_until", flat=True).get(pk=channel_id)


def page_url(path: str) -> str | None:
    """None in embedded mode, which serves no pages."""
    return None if settings.EMBEDDED else config.public_url() + path


def webhook_url(path: str, channel_id: str) -> str:
    """Where a provider is to post the replies that come in for a channel."""
    return f"{config.public_url()}/api/{path}/{quote(channel_id)}"


def status_url(channel_id: str, delivery_id: UUID) -> str:
    """Where a provider may report what became of a message. Empty if it takes no webhooks."""
    channel = config.current().channel(channel_id)
    adapter = registry.find(channel.type) if channel else None
    if adapter is None or not issubclass(adapter, TakesWebhooks):
        return ""
    return f"{webhook_url(adapter.webhook_path, channel_id)}/{delivery_id}"


def send_test(channel: Channel, person: Person | None = None) -> None:
    """Send a test now, and raise Invalid with the reason if it fails. Hold no transaction.

    It goes to the channel's own destination or, if it has none, to `person`.
    """
    if channel.type in BUILT_IN_TYPES:
        raise Invalid(f"A {channel.type} channel sends no messages.")
    if problem := channel_settings.why_broken(channel):
        raise Invalid(problem, code="test_failed")
    has_own = channel_settings.has_destination(channel)
    if not has_own and (person is None or person.admin_token_id):
        raise Invalid("This channel has no destination of its own, so a test needs a person.")
    if not has_own and person and (missing := lacking(channel, person)):
        raise Invalid(f"The test would go to {person.email}, who has no {missing}.")
    text = f"The channel {channel.id} works. There is nothing to answer."
    to = None if has_own else contact_of(person)
    note = Note(str(uuid4()), "test", "A test from AskHuman", text, page_url("/"), to=to)
    try:
        adapter = channel_settings.adapter_for(channel)
        if person and adapter.contact_kind == DEVICE:
            pushing.send_test(adapter, list(person.devices.all()), text)
        else:
            calling(adapter, adapter.send_note, note)()
    except DeliveryError as error:
        record_error(channel.id, error)
        raise Invalid(in_words(error), code="test_failed") from None
    _record(channel.id, tested_at=clock.now(), paused_until=None)


def health(channel: Channel) -> Health:
    """What happened before its settings last changed says nothing of the channel as it is now."""
    since = config.channel_changed_at(channel.id) or clock.now()
    state = ChannelState.objects.filter(pk=channel.id).first() or ChannelState()
    sent = Delivery.objects.filter(channel=channel.id, status="delivered", finished_at__gte=since)
    sent_at = sent.order_by("-finished_at").values_list("finished_at", flat=True).first()
    successes = [at for at in (sent_at, state.tested_at) if at and at >= since]
    has_failed = state.error_at is not None and state.error_at >= since
    listening, listener_error = _listener_health(channel)
    return Health(
        last_success_at=max(successes, default=None),
        last_error_at=state.error_at if has_failed else None,
        last_error=_joined(state.error, state.error_detail) if has_failed else "",
        listening=listening,
        listener_error=listener_error,
        broken=channel_settings.why_broken(channel),
    )


def _listener_health(channel: Channel) -> tuple[bool | None, str]:
    if not (channel.enabled and channel_settings.listens(channel)):
        return None, ""
    try:
        adapter = channel_settings.adapter_for(channel)
    except DeliveryError as error:
        return False, in_words(error)
    assert isinstance(adapter, Listens)
    held = Listener.objects.filter(pk=adapter.account, lease_until__gt=clock.now()).first()
    return (held.connected, held.error) if held else (False, "")


def link_warning() -> str:
    """Why the links in messages will not open on a phone, or nothing if they will."""
    url = config.public_url()
    with suppress(ValueError):
        if settings.EMBEDDED or not is_loopback(urlsplit(url).hostname or "localhost"):
            return ""
    return (
        f"Links in messages point to {url or 'this machine'}, which a phone or another computer "
        "cannot open. Set ASKHUMAN_PUBLIC_URL to an address that people can reach."
    )
