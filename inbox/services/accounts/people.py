"""Who is known, with what role and addresses."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from allauth.mfa.models import Authenticator
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet

from adapters import registry
from inbox.models import EventType, Installation, Key, Person, Role, clock
from inbox.runtime import events
from inbox.services.accounts import choices, contacts, keys, sessions
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common import audit, vault
from inbox.services.common.errors import Conflict, Invalid, NotFound
from inbox.services.schemas.errors import InvalidField

SUSPENDED = (
    "The service was restored from a backup, and its operator has not confirmed this account yet."
)


def entry_of(person: Person) -> PersonEntry:
    addresses = {kind: person.address(kind) for kind in registry.contact_kinds()}
    given: dict[str, Any] = {kind: value for kind, value in addresses.items() if value}
    given |= {"email": person.email, "name": person.name, "role": person.role}
    return PersonEntry.model_construct(**given, enabled=person.is_active)


def listed() -> list[dict[str, Any]]:
    """Everyone, as the configuration's `people` shows them."""
    addresses, chosen = contacts.by_person(), choices.listed()
    rows = Person.objects.real().values_list("pk", "email", "name", "role", "is_active")
    entries = []
    for pk, email, name, role, enabled in rows.order_by("email"):
        entry = {"email": email, "name": name, "role": role, "enabled": enabled}
        if not name:
            del entry["name"]
        entries.append(entry | addresses.get(pk, {}) | chosen.get(pk, {}))
    return entries


def find(email: str) -> Person:
    if person := Person.objects.with_address("email", email.strip().lower()):
        return person
    raise NotFound(f"Nobody has the address {email!r}.")


@contextmanager
def _changing() -> Iterator[None]:
    """The lock keeps two admins from disabling each other at the same moment."""
    with transaction.atomic():
        Installation.objects.select_for_update().get()
        had_admin = admin_exists()
        yield
        if had_admin and not admin_exists():
            raise Conflict(
                "This would leave no admin; make someone else an admin first.", code="last_admin"
            )


def save(entry: PersonEntry, *, actor: str) -> Person:
    """Add a person, or change the one with this email. Fields that were not given are kept."""
    with _changing():
        person = Person.objects.with_address("email", entry.email) or _new(entry.email)
        _apply([(person, entry)], actor)
        if contacts.is_host(actor):
            contacts.confirm(person, {**entry.addresses, "email": entry.email}, actor=actor)
    return person


def add(entry: PersonEntry, *, actor: str) -> Person:
    with _changing():
        if Person.objects.filter(email=entry.email).exists():
            raise InvalidField(["email"], f"{entry.email} has already been added.", code="exists")
        return save(entry, actor=actor)


def disable(person: Person, *, actor: str) -> None:
    """Even the last admin, since a leaver must not stay. Hold the lock on the installation."""
    _apply([(person, PersonEntry.model_construct(email=person.email, enabled=False))], actor)
    _write(person, {"deprovisioned": True})


def sync(entries: list[PersonEntry], *, actor: str, saw_everyone: bool = False) -> None:
    """Apply a configuration's `people`.

    It covers those whom it added or, with `saw_everyone`, all: such a person is disabled if
    omitted, unless an admin, and loses the addresses that their entry omits. Without
    `saw_everyone` it may be out of date, so it brings back nobody whom the provider removed.
    """
    with _changing():
        known = {person.email: person for person in Person.objects.real()}
        addresses = contacts.by_person()
        changes = []
        for entry in entries:
            person = known.pop(entry.email, None) or _new(entry.email, from_config=True)
            if person.deprovisioned and not saw_everyone:
                entry = entry.model_copy(update={"enabled": None})
            if saw_everyone:  # otherwise a person's own choices outlast a file that has none
                given = {"muted": entry.muted, "quiet_hours": entry.quiet_hours}
                entry = entry.model_copy(update=given)
            stored = addresses.get(person.pk, {})
            omitted = stored.keys() - entry.addresses.keys()
            if omitted and (saw_everyone or person.from_config):
                entry = entry.model_copy(update=dict.fromkeys(omitted, ""))
            if not person.pk or _new_fields(person, entry) or _new_addresses(stored, entry):
                changes.append((person, entry))
        for person in known.values():
            if (saw_everyone or person.from_config) and person.is_active and not person.is_admin:
                changes.append((person, PersonEntry(email=person.email, enabled=False)))
        _apply(changes, actor)


def _new(email: str, *, from_config: bool = False) -> Person:
    return Person(email=email, password=make_password(None), from_config=from_config)


def _new_fields(person: Person, entry: PersonEntry) -> dict[str, Any]:
    name = entry.name if "name" in entry.model_fields_set else None
    given = {"name": name, "role": entry.role, "is_active": entry.enabled}
    given = {field: value for field, value in given.items() if value is not None} | entry.choices
    return {field: value for field, value in given.items() if value != getattr(person, field)}


def _new_addresses(stored: dict[str, str], entry: PersonEntry) -> dict[str, str]:
    return {kind: value for kind, value in entry.addresses.items() if value != stored.get(kind, "")}


def _apply(changes: list[tuple[Person, PersonEntry]], actor: str) -> None:
    moved = []
    for person, entry in changes:
        stored = {kind: person.address(kind) for kind in entry.addresses}
        fields, addresses = _new_fields(person, entry), _new_addresses(stored, entry)
        if person.pk and not (fields or addresses):
            continue
        event_type = EventType.PERSON_CHANGED if person.pk else EventType.PERSON_ADDED
        _write(person, fields)
        made = [contacts.new(person, kind, value, actor) for kind, value in addresses.items()]
        detail = fields | addresses
        if unconfirmed := [one.kind for one in made if one.value and not one.confirmed]:
            detail["unconfirmed"] = unconfirmed
        audit.record(event_type, actor, email=person.email, **detail)
        events.announce("access")
        moved += made
    contacts.replace(moved)


def _write(person: Person, fields: dict[str, Any]) -> None:
    if fields.get("is_active") is False:
        fields = {**fields, "disabled_at": clock.now()}
    elif fields.get("is_active"):
        fields = {**fields, "deprovisioned": False}
    for field, value in fields.items():
        setattr(person, field, value)
    person.save(update_fields=fields if person.pk else None)
    if fields.get("is_active") is False:
        person.devices.all().delete()
    if "is_active" in fields:
        keys.forget_checked()


@transaction.atomic
def confirm(chosen: QuerySet[Person], *, actor: str, keep_passwords: bool = False) -> int:
    """Let these people in again after a restore. Gives how many had been suspended.

    Their passwords and second factors go, since one may have been replaced after the backup
    because it had leaked.
    """
    suspended = chosen.filter(suspended_at__isnull=False)
    emails = list(suspended.values_list("email", flat=True))
    passwords = {} if keep_passwords else {"password": make_password(None)}
    if not keep_passwords:
        Authenticator.objects.filter(user__in=suspended).delete()
    suspended.update(suspended_at=None, **passwords)
    for email in emails:
        audit.record(EventType.PERSON_CONFIRMED, actor, email=email, password_kept=keep_passwords)
    return len(emails)


@transaction.atomic
def set_away(
    person: Person, until: datetime | None, stand_in: Person | None, *, actor: str
) -> None:
    """Until then their requests go to the stand-in or, with none, on to the next step."""
    if until is None:
        stand_in = None
    elif until <= clock.now():
        raise Invalid("Give a time that is still to come.")
    if stand_in and (stand_in == person or not stand_in.is_active or stand_in.role == Role.AUDITOR):
        problem = f"{stand_in.email} cannot stand in; choose someone else who can answer."
        raise Invalid(problem, code="stand_in")
    _write(person, {"away_until": until, "stand_in": stand_in})
    detail = {"away_until": until and until.isoformat(), "stand_in": stand_in and stand_in.email}
    audit.record(EventType.PERSON_CHANGED, actor, email=person.email, **detail)
    events.announce("access")


def note_answer(person: Person | None) -> None:
    """Answering by a link or in a chat is a use of one's account, as signing in is."""
    if person and not person.has_been_used:
        person.first_answered_at = clock.now()
        person.save(update_fields=["first_answered_at"])


@transaction.atomic
def set_password(person: Person, password: str, *, session_key: str | None = None) -> None:
    """Their sessions end with the old password, as do the notices of all browsers but this one."""
    person.devices.exclude(session=sessions.fingerprint(session_key)).delete()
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
