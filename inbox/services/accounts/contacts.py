"""People's addresses, and whether each can be trusted to be its person's.

An admin could otherwise become anyone by giving them a phone number or chat id of their own. So
an address that an admin gives to an account in use is unconfirmed: notices go to it, but it proves
nothing until its person, or a command on the host, confirms it.
"""

from collections import defaultdict

from django.db import transaction

from adapters import registry
from inbox.models import Contact, EventType, Person
from inbox.services.common import audit
from inbox.services.schemas.errors import InvalidField


def is_host(actor: str) -> bool:
    """Whether this actor can read the database anyway."""
    return actor.startswith("host:") or actor == "terminal"


def by_person() -> dict[int, dict[str, str]]:
    """Everyone's addresses. Those whose adapter is not installed just now are left alone."""
    found: dict[int, dict[str, str]] = defaultdict(dict)
    rows = Contact.objects.order_by("kind").values_list("person", "kind", "value")
    for person_id, kind, value in rows:
        if kind in registry.contact_kinds():
            found[person_id][kind] = value
    return found


def described(person: Person) -> list[tuple[str, Contact]]:
    """Their addresses, each with its kind's label."""
    kinds, theirs = registry.contact_kinds(), person.contacts_by_kind
    found = [(kind.label, theirs[name]) for name, kind in kinds.items() if name in theirs]
    # An email address is among them only while a change to it is unconfirmed.
    return found if person.is_proved_by("email") else [("Email", theirs["email"]), *found]


def new(person: Person, kind: str, value: str, actor: str) -> Contact:
    confirmed = not person.has_been_used or actor == person.email or is_host(actor)
    return Contact(person=person, kind=kind, value=value, confirmed=confirmed)


def replace(contacts: list[Contact]) -> None:
    """Store these from `new`, or remove the empty ones. Hold the lock on the installation.

    All the old ones go first, so that two people can swap theirs.
    """
    for contact in contacts:
        if old := contact.person.contacts_by_kind.pop(contact.kind, None):
            old.delete()
    for contact in contacts:
        if not contact.value:
            continue
        if owner := Person.objects.with_address(contact.kind, contact.value):
            emails = " and ".join(sorted([owner.email, contact.person.email]))
            raise InvalidField([contact.kind], f"one cannot be shared by {emails}.")
        contact.save()
        contact.person.contacts_by_kind[contact.kind] = contact


@transaction.atomic
def confirm(person: Person, addresses: dict[str, str], *, actor: str) -> None:
    """Takes the values that were seen, so that one swapped in meanwhile stays unconfirmed."""
    for kind, value in addresses.items():
        if person.contacts.filter(kind=kind, value=value, confirmed=False).update(confirmed=True):
            person.contacts_by_kind[kind].confirmed = True
            audit.record(
                EventType.PERSON_CHANGED, actor, email=person.email, confirmed={kind: value}
            )
