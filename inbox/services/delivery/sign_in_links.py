"""One-time links that sign a person in, and personal reply links sent on request."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta
from typing import Literal
from uuid import UUID

from django.db import transaction
from pydantic import ValidationError

from adapters.base import Note
from askhuman import wire
from inbox.models import Delivery, EventType, Person, Request, SignInLink, clock
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common import audit, throttles, vault
from inbox.services.common.errors import NotFound
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Channel
from inbox.services.delivery import channels
from inbox.services.delivery.delivery_kinds import Send, Skip
from inbox.services.lifecycle import access, outbox

Purpose = Literal["sign_in", "invitation", "password"]

# For each purpose: how long the link lasts, the same in words, and its message's subject.
_PURPOSES = {
    "sign_in": (timedelta(minutes=30), "30 minutes", "Sign in to AskHuman"),
    "password": (timedelta(minutes=30), "30 minutes", "Choose a new AskHuman password"),
    "invitation": (timedelta(days=7), "7 days", "You are invited to AskHuman"),
}
# How many links strangers can have sent to one person, by the length of the window in seconds.
_MOST_SENT = {15 * 60: 5, 24 * 3600: 30}


def make(person: Person, *, purpose: Purpose = "sign_in", next_path: str = "") -> str:
    """A URL that signs this person in once. Whoever redirects to `next_path` must check it."""
    return _url(_new_link(person, purpose, next_path))


def _new_link(person: Person, purpose: Purpose, next_path: str) -> SignInLink:
    return SignInLink.objects.create(
        person=person,
        purpose=purpose,
        next_path=wire.storable(next_path[:2000]),
        fingerprint=_fingerprint(person),
        expires_at=clock.now() + _PURPOSES[purpose][0],
    )


def _url(link: SignInLink) -> str:
    return f"{config.public_url()}/sign-in/{vault.sign('sign-in', link.id.bytes)}"


def _fingerprint(person: Person) -> str:
    """A link dies with a new password, or when the number that it went to is corrected."""
    addresses = {kind: contact.value for kind, contact in person.contacts_by_kind.items()}
    details = [person.password, person.email, sorted(addresses.items())]
    return hashlib.sha256(wire.canonical(details).encode()).hexdigest()


def _usable(link_id: UUID) -> SignInLink | None:
    links = SignInLink.objects.filter(expires_at__gt=clock.now(), person__is_active=True)
    link = links.select_related("person").filter(pk=link_id).first()
    return link if link and link.fingerprint == _fingerprint(link.person) else None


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
    audit.record(EventType.SIGN_IN_LINK_USED, link.person.email, purpose=link.purpose)
    return link


def _personal_channels() -> Iterator[tuple[str, Channel]]:
    for channel in config.current().channels:
        if channel.enabled and (field := channels.contact_field(channel)):
            yield field, channel


def can_send() -> bool:
    """Whether any channel can reach one person alone."""
    return any(_personal_channels())


def _channel_to(person: Person, preferred_field: str) -> Channel | None:
    reaching = [pair for pair in _personal_channels() if person.is_proved_by(pair[0])]
    reaching.sort(key=lambda pair: (pair[0] != preferred_field, pair[1].type == "whatsapp"))
    return reaching[0][1] if reaching else None


def _addressee(address: str) -> tuple[Person, Channel] | None:
    """Whom a visitor's address names and how to reach them, unless they were sent too much."""
    field = "email" if "@" in address else "phone"
    try:
        entry = PersonEntry.model_validate({"email": "visitor@example.com", field: address})
    except ValidationError:
        return None
    person = Person.objects.with_address(field, entry.addresses.get(field, entry.email))
    if not (person and person.is_active) or (channel := _channel_to(person, field)) is None:
        return None
    for seconds, most in _MOST_SENT.items():
        if throttles.add(f"links:{person.pk}:{seconds}", seconds).count > most:
            return None
    return person, channel


@transaction.atomic
def send(address: str, *, purpose: Purpose = "sign_in", next_path: str = "") -> None:
    """Send a link to a typed email address or phone number. Says nothing of whether it is known."""
    if found := _addressee(address):
        person, channel = found
        _queue(_new_link(person, purpose, next_path), channel)
        audit.record(EventType.SIGN_IN_LINK_SENT, audit.SYSTEM, to=person.email, purpose=purpose)


@transaction.atomic
def invite(person: Person, *, actor: str) -> tuple[str, str | None]:
    """An invitation's URL, and the id of the channel that is sending it, if any can."""
    link = _new_link(person, "invitation", "")
    if channel := _channel_to(person, "email"):
        _queue(link, channel)
    audit.record(
        EventType.PERSON_INVITED, actor, email=person.email, channel=channel and channel.id
    )
    return _url(link), channel.id if channel else None


def _queue(link: SignInLink, channel: Channel) -> None:
    patience = min(link.expires_at - clock.now(), outbox.NOTICE_PATIENCE)
    fields = {"person": link.person, "payload": {"link": str(link.pk)}}
    outbox.add([outbox.new_delivery(None, channel.id, patience, Delivery.Kind.SIGN_IN, **fields)])


def sender(delivery: Delivery) -> Send:
    adapter = channels.adapter_of(delivery)
    link = _usable(UUID(delivery.payload["link"]))
    if link is None:
        raise Skip
    _, lifetime, subject = _PURPOSES[link.purpose]
    text = f"This link signs you in as {link.person.email}. It works once, within {lifetime}."
    if link.purpose != "invitation":
        text += " If you did not ask for it, ignore it."
    note = Note(
        id=str(delivery.pk),
        type=link.purpose,
        subject=subject,
        text=text,
        url=_url(link),
        url_label="Sign in",
        to=channels.contact_of(link.person),
        status_url=channels.status_url(delivery.channel, delivery.pk),
    )
    return channels.calling(adapter, adapter.send_note, note)


@transaction.atomic
def send_reply_link(request: Request, address: str) -> None:
    """Send a visitor their own link to a request, if it is theirs to answer. Says nothing."""
    if request.is_open and (found := _addressee(address)) and access.is_asked(request, found[0]):
        person, channel = found
        kind, patience = Delivery.Kind.PERSONAL_LINK, outbox.NOTICE_PATIENCE
        outbox.add([outbox.new_delivery(request, channel.id, patience, kind, person=person)])
