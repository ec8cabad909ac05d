"""One-time links that sign a person in, and personal reply links sent on request."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.db import transaction
from pydantic import ValidationError

from adapters import registry
from adapters.base import Note
from askhuman import wire
from inbox.models import Delivery, EventType, Person, Request, Role, SignInLink, clock
from inbox.services.accounts import contacts, people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common import audit, throttles, vault
from inbox.services.common.errors import Conflict, NotFound
from inbox.services.configuration import channel_settings, config
from inbox.services.configuration.config_schema import Channel
from inbox.services.delivery import channels
from inbox.services.delivery.delivery_kinds import Send, Skip
from inbox.services.lifecycle import access, outbox

Purpose = Literal["sign_in", "invitation", "password", "address"]


class _Terms(NamedTuple):
    lifetime: timedelta
    lifetime_in_words: str
    subject: str
    remark: str = ""


_UNASKED = "If you did not ask for it, ignore it."
_TERMS = {
    "sign_in": _Terms(timedelta(minutes=30), "30 minutes", "Sign in to AskHuman", _UNASKED),
    "password": _Terms(
        timedelta(minutes=30), "30 minutes", "Choose a new AskHuman password", _UNASKED
    ),
    "invitation": _Terms(timedelta(days=7), "7 days", "You are invited to AskHuman"),
    "address": _Terms(
        timedelta(days=7),
        "7 days",
        "Confirm a new address in AskHuman",
        "An admin gave your account a new address. Sign in to say whether it is yours.",
    ),
}
# How many links strangers can have sent to one person, by the length of the window in seconds.
_MOST_SENT = {15 * 60: 5, 24 * 3600: 30}


class Invitation(NamedTuple):
    url: str | None  # None if whoever invited them may not see it
    channel_id: str | None  # of the channel that is sending it, if any can


def make(person: Person, *, purpose: Purpose = "sign_in", next_path: str = "") -> str:
    """A URL that signs this person in once. Whoever redirects to `next_path` must check it."""
    return _url(_new_link(person, purpose, next_path))


def _new_link(
    person: Person, purpose: Purpose, next_path: str = "", *, shown_to: str = ""
) -> SignInLink:
    return SignInLink.objects.create(
        person=person,
        purpose=purpose,
        next_path=wire.storable(next_path[:2000]),
        fingerprint=_fingerprint(person, is_shown=bool(shown_to)),
        shown_to=shown_to,
        expires_at=clock.now() + _TERMS[purpose].lifetime,
    )


def _url(link: SignInLink) -> str:
    return f"{config.public_url()}/sign-in/{vault.sign('sign-in', link.id.bytes)}"


def _fingerprint(person: Person, *, is_shown: bool) -> str:
    """A link dies with a new password, or when the number that it went to is corrected."""
    addresses = {kind: contact.value for kind, contact in person.contacts_by_kind.items()}
    details = [person.password, person.email, [] if is_shown else sorted(addresses.items())]
    return hashlib.sha256(wire.canonical(details).encode()).hexdigest()


def _may_see_link(actor: str, person: Person) -> bool:
    """Whoever sees a person's link can become them."""
    if contacts.is_host(actor):
        return True
    admins = Person.objects.filter(role=Role.ADMIN, is_active=True)
    return not person.has_been_used and admins.filter(email=actor).exists()


def _usable(link_id: UUID) -> SignInLink | None:
    links = SignInLink.objects.filter(
        expires_at__gt=clock.now(), person__is_active=True, person__suspended_at=None
    )
    link = links.select_related("person").filter(pk=link_id).first()
    if link is None or link.fingerprint != _fingerprint(link.person, is_shown=bool(link.shown_to)):
        return None
    made_at = link.expires_at - _TERMS[link.purpose].lifetime
    if link.person.disabled_at and made_at <= link.person.disabled_at:
        return None
    if link.shown_to and not _may_see_link(link.shown_to, link.person):
        return None
    return link


def check(token: str) -> SignInLink:
    """The link, with its `person`, `purpose` and `next_path`. Changes nothing."""
    signed_id = vault.unsign("sign-in", token)
    if link := _usable(UUID(bytes=signed_id)) if signed_id else None:
        return link
    raise NotFound("This sign-in link has been used, has lapsed, or was not copied whole.")


@transaction.atomic
def spend(token: str) -> SignInLink:
    """Use a link up, with the person's other links. Of several callers only one gets it."""
    Person.objects.select_for_update(no_key=True).get(pk=check(token).person_id)
    link = check(token)
    SignInLink.objects.filter(person=link.person).delete()
    shown: dict[str, Any] = {"shown_to": link.shown_to} if link.shown_to else {}
    audit.record(EventType.SIGN_IN_LINK_USED, link.person.email, purpose=link.purpose, **shown)
    return link


def _personal_channels() -> Iterator[tuple[str, Channel]]:
    for channel in config.current().channels:
        field = channel.enabled and channels.contact_field(channel)
        if field and registry.adapter_class(channel.type).carries_links:
            yield field, channel


def can_send() -> bool:
    """Whether any channel can send a link to one person alone."""
    return any(_personal_channels())


def _channel_to(person: Person, preferred_field: str) -> Channel | None:
    reaching = [pair for pair in _personal_channels() if person.is_proved_by(pair[0])]
    reaching.sort(
        key=lambda pair: (pair[0] != preferred_field, channel_settings.is_last_resort(pair[1]))
    )
    return reaching[0][1] if reaching else None


def _addressee(address: str) -> tuple[Person, Channel] | None:
    """Whom a visitor's address names and how to reach them, unless they were sent too much."""
    field = "email" if "@" in address else "phone"
    try:
        entry = PersonEntry.model_validate({"email": "visitor@example.com", field: address})
    except ValidationError:
        return None
    person = Person.objects.with_address(field, entry.addresses.get(field, entry.email))
    if person is None or not person.is_active or person.suspended_at:
        return None
    if (channel := _channel_to(person, field)) is None:
        return None
    for seconds, most in _MOST_SENT.items():
        if throttles.add(f"links:{person.pk}:{seconds}", seconds).count > most:
            return None
    return person, channel


@transaction.atomic
def send(address: str, *, purpose: Purpose = "sign_in", next_path: str = "") -> None:
    """Send a link to a typed email address or phone number. Says nothing of whether it is known."""
    if not _needs_sso() and (found := _addressee(address)):
        person, channel = found
        _queue(_new_link(person, purpose, next_path), channel)
        detail: dict[str, Any] = {"to": person.email, "purpose": purpose, "channel": channel.id}
        audit.record(EventType.SIGN_IN_LINK_SENT, audit.SYSTEM, **detail)


@transaction.atomic
def invite(person: Person, *, actor: str) -> Invitation:
    """Send an invitation if a channel can, and make one to pass on if the actor may see it.

    They are two links, since the one that was shown dies when the account is first used.
    """
    if not person.is_active:
        raise Conflict(f"{person.email} is disabled; enable them first.")
    if person.suspended_at:
        raise Conflict(people.SUSPENDED)
    if _needs_sso() and not contacts.is_host(actor):
        raise Conflict(f"Single sign-on is required, so {person.email} needs no invitation.")
    channel_id = _send_to(person, "invitation")
    may_see = _may_see_link(actor, person)
    if not (channel_id or may_see):
        raise Conflict(
            f"No channel can send {person.email} a link, and none is shown for an account that "
            f"has been used. On the server, run: askhuman user add {person.email}"
        )
    audit.record(EventType.PERSON_INVITED, actor, email=person.email, channel=channel_id)
    if not may_see:
        return Invitation(None, channel_id)
    audit.record(EventType.SIGN_IN_LINK_SHOWN, actor, email=person.email)
    return Invitation(_url(_new_link(person, "invitation", shown_to=actor)), channel_id)


@transaction.atomic
def ask_to_confirm(person: Person, *, actor: str) -> str | None:
    """Tell them of an unconfirmed address, by another. Gives the id of the channel, if any can."""
    if not person.is_active or person.suspended_at:
        return None
    if channel_id := _send_to(person, "address"):
        detail: dict[str, Any] = {"to": person.email, "purpose": "address", "channel": channel_id}
        audit.record(EventType.SIGN_IN_LINK_SENT, actor, **detail)
    return channel_id


def _needs_sso() -> bool:
    sso = config.current().sso
    return sso is not None and sso.required


def _send_to(person: Person, purpose: Purpose) -> str | None:
    if _needs_sso():
        return None
    if channel := _channel_to(person, "email"):
        _queue(_new_link(person, purpose), channel)
    return channel.id if channel else None


def _queue(link: SignInLink, channel: Channel) -> None:
    patience = min(link.expires_at - clock.now(), outbox.NOTICE_PATIENCE)
    fields = {"person": link.person, "payload": {"link": str(link.pk)}}
    outbox.add([outbox.new_delivery(None, channel.id, patience, Delivery.Kind.SIGN_IN, **fields)])


def sender(delivery: Delivery) -> Send:
    adapter = channels.adapter_of(delivery)
    link = _usable(UUID(delivery.payload["link"]))
    kind = adapter.contact_kind if adapter.carries_links else None
    # The channel may have been given another type since it was chosen.
    if link is None or kind is None or not link.person.is_proved_by(kind.name):
        raise Skip
    terms = _TERMS[link.purpose]
    text = (
        f"This link signs you in as {link.person.email}. "
        f"It works once, within {terms.lifetime_in_words}. {terms.remark}"
    )
    note = Note(
        id=str(delivery.pk),
        type=link.purpose,
        subject=terms.subject,
        text=text.strip(),
        url=_url(link),
        url_label="Sign in",
        to=channels.contact_of(link.person),
        status_url=channels.status_url(delivery.channel, delivery.pk),
    )
    return channels.calling(adapter, adapter.send_note, note)


@transaction.atomic
def send_reply_link(request: Request, address: str) -> None:
    """Send a visitor their own link to a request, if it is theirs to answer. Says nothing."""
    if not request.is_open or not (found := _addressee(address)):
        return
    person, channel = found
    if access.is_asked(request, person):
        kind, patience = Delivery.Kind.PERSONAL_LINK, outbox.NOTICE_PATIENCE
        outbox.add([outbox.new_delivery(request, channel.id, patience, kind, person=person)])
