"""Turns a delivery into the call that sends it, with authority checked at the last moment."""

import base64
import hmac

from django.conf import settings

from adapters import content
from adapters.base import Notice
from adapters.devices import DEVICE
from inbox.models import Delivery, Request, clock
from inbox.services.common import vault
from inbox.services.configuration import channel_settings, config
from inbox.services.delivery import call_pacing, channels, digests, holding, pushing
from inbox.services.delivery.delivery_kinds import NotYet, Send, Skip
from inbox.services.lifecycle import access, answers, grants, links, outbox, reading, route_copy

_PAUSED_SECONDS = 300  # resuming an agent sends its notices at once
_NO_LOOKALIKES = str.maketrans("IOLSZ", "89KXY")


def sender(delivery: Delivery) -> Send:
    request, person = delivery.its_request, delivery.person
    if request.status == "expired" and delivery.kind == Delivery.Kind.NOTICE:
        raise Skip(outbox.EXPIRED_UNSENT)
    if delivery.superseded or request.status not in ("pending", "notified"):
        raise Skip
    if request.agent.paused_at and delivery.kind == Delivery.Kind.NOTICE:
        raise NotYet(clock.after(_PAUSED_SECONDS))
    if request.agent.paused_at and delivery.kind == Delivery.Kind.REMINDER:
        raise Skip
    adapter = channels.adapter_of(delivery)
    if person and not access.is_asked(request, person):
        raise Skip("The person is disabled, or is no longer asked.")
    is_reminder = delivery.kind == Delivery.Kind.REMINDER
    if person and is_reminder and person.email in answers.approvers_of(request):
        raise Skip
    holding.check(delivery)
    call_pacing.check(delivery, adapter)
    if delivery.kind != Delivery.Kind.PERSONAL_LINK and not pushing.is_second_try(delivery):
        digests.fold_if_flooding(delivery, adapter.settings.max_per_minute)
    if person and adapter.contact_kind and not person.is_proved_by(adapter.contact_kind.name):
        # Kept with the delivery, so that putting the old address back does not vouch for its link.
        delivery.payload = {**delivery.payload, "unconfirmed": True}
        delivery.save(update_fields=["payload"])
    notice = notice_of(delivery, request, with_code=adapter.uses_codes)
    return channels.sender(adapter, adapter.send, delivery, notice)


def rewriter(delivery: Delivery) -> Send:
    earlier = Delivery.objects.get(pk=delivery.payload["of"])
    if earlier.status == "sending":
        raise NotYet(clock.after(0.5))
    adapter = channels.adapter_of(delivery)
    if not (earlier.reference and adapter.rewrites):
        raise Skip
    if adapter.contact_kind == DEVICE and not _may_replace_on_devices(earlier, delivery):
        raise Skip
    notice = notice_of(earlier, delivery.its_request)
    return channels.sender(adapter, adapter.rewrite, earlier, notice, earlier.reference)


def _may_replace_on_devices(earlier: Delivery, rewrite: Delivery) -> bool:
    """A device shows one notice for a request, and takes its replacement as a new message."""
    person, request = earlier.person, rewrite.its_request
    sent = request.deliveries.filter(channel=earlier.channel, person=person, status="delivered")
    to_all = (one for one in sent.order_by("-created_at", "pk") if not pushing.is_second_try(one))
    if person is None or next(to_all, None) != earlier:
        return False
    return access.visible_to(person).filter(pk=request.pk).exists()


def is_link_only(delivery: Delivery, request: Request) -> bool:
    """A room has readers whom a private route does not name. A webhook's program is trusted."""
    if access.limits_of(request).link_only:
        return True
    if delivery.person_id or not route_copy.of(request).is_private:
        return False
    channel = config.current().channel(delivery.channel)
    return channel is None or channel_settings.is_read_by_people(channel)


def notice_of(delivery: Delivery, request: Request, *, with_code: bool = False) -> Notice:
    link_only = is_link_only(delivery, request)
    whole = reading.to_wire(request)
    shown = content.for_people(whole, link_only=link_only)
    return Notice(
        id=str(delivery.pk),
        request=shown,
        reply_url=None if settings.EMBEDDED else links.reply_url(delivery),
        to=channels.contact_of(delivery.person),
        link_only=link_only,
        needs_passkey=access.limits_of(request).require_passkey,
        masked=not link_only and shown.action != whole.action,
        may_allow=grants.is_offered(request),
        reminder_of=delivery.payload.get("of"),
        code=_code(delivery) if with_code else "",
        status_url=channels.status_url(delivery.channel, delivery.pk),
    )


def _code(delivery: Delivery) -> str:
    """Unguessable, and the same on every attempt. Its digit keeps it from spelling a keyword."""
    digest = hmac.digest(vault.data_key(), b"code\0" + delivery.pk.bytes, "sha256")
    letters = base64.b32encode(digest).decode().translate(_NO_LOOKALIKES)
    return f"{letters[:2]}{2 + digest[-1] % 8}{letters[2:4]}"
