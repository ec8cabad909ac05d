"""Reply links. Each is for one delivery, and so for one request and at most one person."""

from datetime import timedelta
from uuid import UUID

from inbox.models import Delivery, Person, Request, clock
from inbox.services.common import vault
from inbox.services.common.errors import Forbidden, NotFound
from inbox.services.configuration import channel_settings, config
from inbox.services.lifecycle import access
from inbox.services.lifecycle.access import Responder

# How long a link still shows how its request ended.
_RECEIPT_LIFETIME = timedelta(days=7)


def reply_url(delivery: Delivery) -> str:
    return f"{config.public_url()}/r/{vault.sign('reply', delivery.id.bytes)}"


def delivery_for(token: str) -> Delivery:
    signed_id = vault.unsign("reply", token)
    deliveries = Delivery.objects.select_related("person", "request")
    delivery = deliveries.filter(pk=UUID(bytes=signed_id)).first() if signed_id else None
    if delivery is None:
        raise NotFound("This link is not valid. Check that it was copied whole.")
    disabled_at = delivery.person and delivery.person.disabled_at
    if disabled_at and delivery.created_at <= disabled_at:
        raise Forbidden("This link stopped working when its account was disabled.", code="disabled")
    if delivery.revoked:
        raise Forbidden(
            "This link stopped working when the address that it was sent to was changed.",
            code="disabled",
        )
    ended_at = delivery.its_request.settled_at
    if ended_at and ended_at + _RECEIPT_LIFETIME < clock.now():
        raise NotFound("This link has lapsed, since its request ended over a week ago.")
    return delivery


def responder_for(delivery: Delivery, user: Person | None, typed_name: str | None) -> Responder:
    """Who is using a link: whoever is signed in, else its addressee, else a name as typed."""
    if user and not user.admin_token_id:
        return Responder.in_browser(user, "reply_link")
    channel = config.current().channel(delivery.channel)
    trusted = channel is not None and channel_settings.trusts_links(channel)
    if person := delivery.person:
        return Responder(
            "reply_link",
            person.email,
            verified=not delivery.payload.get("unconfirmed"),
            person=person,
            by_personal_link=not trusted,
        )
    if user:
        return Responder.in_browser(user)
    return Responder("reply_link", (typed_name or "").strip() or "anonymous", anonymous=not trusted)


def check_may_read(request: Request, responder: Responder) -> None:
    """A link shows a request to those who may answer it, and to those who see it in the inbox."""
    try:
        access.check_may_answer(request, responder)
    except Forbidden:
        user = responder.person if responder.signed_in else None
        if user is None or not access.visible_to(user).filter(pk=request.pk).exists():
            raise
