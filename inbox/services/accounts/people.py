"""Who is known, with what role and contact details."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import Count

from inbox.models import EventType, Installation, Key, Person, Role
from inbox.runtime import events
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common import audit, vault
from inbox.services.common.errors import Conflict, Invalid, NotFound

_CONTACT_FIELDS = ("phone", "slack_id", "telegram_id")


def entry_of(person: Person) -> PersonEntry:
    details = {name: getattr(person, name) for name in ("email", "name", "role", *_CONTACT_FIELDS)}
    return PersonEntry.model_construct(**details, enabled=person.is_active)


def find(email: str) -> Person:
    if person := Person.objects.real().filter(email=email.strip().lower()).first():
        return person
    raise NotFound(f"Nobody has the address {email!r}.")


@contextmanager
def _changing() -> Iterator[None]:
    """Checks what must hold of everyone together, once all of a change has been made.

    The lock keeps two admins from disabling each other at the same moment.
    """
    with transaction.atomic():
        Installation.objects.select_for_update().get()
        had_admin = admin_exists()
        yield
        if had_admin and not admin_exists():
            raise Conflict(
                "This would leave no admin; make someone else an admin first.", code="last_admin"
            )
        _refuse_shared_contacts()


def _refuse_shared_contacts() -> None:
    # A reply is traced to its person by these, so two people cannot share one.
    for field in _CONTACT_FIELDS:
        counted = Person.objects.exclude(**{field: ""}).values_list(field).annotate(n=Count("*"))
        for value, _ in counted.filter(n__gt=1):
            owners = Person.objects.filter(**{field: value}).order_by("email")
            emails = " and ".join(person.email for person in owners)
            raise Invalid(f"{field}: one cannot be shared by {emails}.")


def save(entry: PersonEntry, *, actor: str) -> Person:
    """Add a person, or change the one with this email. Fields that were not given are kept."""
    with _changing():
        person = Person.objects.filter(email=entry.email).first() or _new(entry.email)
        _apply(person, entry.model_dump(exclude_unset=True, exclude_none=True), actor)
    return person


def add(entry: PersonEntry, *, actor: str) -> Person:
    with _changing():
        if Person.objects.filter(email=entry.email).exists():
            raise Conflict(f"email: {entry.email} has already been added.", code="exists")
        return save(entry, actor=actor)


def _new(email: str, *, from_config: bool = False) -> Person:
    return Person(email=email, password=make_password(None), from_config=from_config)


def _apply(person: Person, given: dict[str, Any], actor: str) -> None:
    if "enabled" in given:
        given["is_active"] = given.pop("enabled")
    changes = {field: value for field, value in given.items() if getattr(person, field) != value}
    if person.pk and not changes:
        return
    event_type = EventType.PERSON_CHANGED if person.pk else EventType.PERSON_ADDED
    for field, value in changes.items():
        setattr(person, field, value)
    person.save(update_fields=changes if person.pk else None)
    audit.record(event_type, actor, email=person.email, **changes)
    events.announce("access")


def sync(entries: list[PersonEntry], *, actor: str, saw_everyone: bool = False) -> None:
    """Apply a configuration's `people`.

    It speaks for those whom it added or, with `saw_everyone`, for all: such a person is disabled
    if omitted, unless an admin, and loses the contact details that their entry omits.
    """
    with _changing():
        known = {person.email: person for person in Person.objects.real()}
        for entry in entries:
            person = known.pop(entry.email, None) or _new(entry.email, from_config=True)
            given = entry.model_dump(exclude_unset=True, exclude_none=True)
            if saw_everyone or person.from_config:
                given = dict.fromkeys(_CONTACT_FIELDS, "") | given
            _apply(person, given, actor)
        for person in known.values():
            if (saw_everyone or person.from_config) and not person.is_admin:
                _apply(person, {"enabled": False}, actor)


@transaction.atomic
def set_password(person: Person, password: str) -> None:
    """Their sessions end with the old password."""
    person.set_password(password)
    person.save(update_fields=["password"])
    audit.record(EventType.PERSON_PASSWORD_SET, person.email, email=person.email)
    events.announce("access")


def stand_in_for(admin_token: Key) -> Person:
    """The user that a browser signs in as with an admin token. Revoking the token disables it."""
    details = {"email": token_actor(admin_token), "role": Role.ADMIN, "name": "Admin token"}
    return Person.objects.get_or_create(
        admin_token=admin_token, defaults={**details, "password": make_password(None)}
    )[0]


def token_actor(admin_token: Key) -> str:
    return f"admin-token:{admin_token.id}"


def admin_exists() -> bool:
    return Person.objects.real().filter(role=Role.ADMIN, is_active=True).exists()


def setup_token() -> str | None:
    """While there is no admin, the token that lets its holder become the first."""
    if admin_exists():
        Installation.objects.update(setup_nonce="")
        return None
    Installation.objects.filter(setup_nonce="").update(setup_nonce=secrets.token_hex(8))
    return vault.sign("setup", Installation.objects.get().setup_nonce.encode())


def check_setup_token(token: str) -> None:
    nonce = vault.unsign("setup", token)
    if not nonce or admin_exists() or nonce != Installation.objects.get().setup_nonce.encode():
        raise NotFound("This set-up link is not valid, or has been used.")


@transaction.atomic
def create_first_admin(token: str, entry: PersonEntry, password: str) -> Person:
    Installation.objects.select_for_update().get()
    check_setup_token(token)
    Installation.objects.update(setup_nonce="")
    person = save(entry.model_copy(update={"role": "admin", "enabled": True}), actor=entry.email)
    set_password(person, password)
    return person
