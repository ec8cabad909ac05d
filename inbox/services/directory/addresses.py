"""Changes a person's email address wherever it stands for them. Past events keep the old one."""

import json

from inbox.models import Contact, EventType, Grant, Person, Request
from inbox.runtime import events
from inbox.services.accounts import contacts
from inbox.services.common import audit
from inbox.services.configuration import renaming


def change(person: Person, email: str, *, actor: str) -> None:
    """Call it within `changes.applying`."""
    previous, person.email = person.email, email
    person.save(update_fields=["email"])
    # Any admin can make a SCIM token, and must not get into an account by moving its mail.
    contact = contacts.new(person, "email", email, actor)
    Contact.objects.filter(person=person, kind="email").delete()
    if not contact.confirmed:
        contact.save()
    renaming.follow(person, previous)
    _follow_in_open_requests(previous, email)
    Grant.objects.filter(requested_by=previous).update(requested_by=email)
    detail = {} if contact.confirmed else {"unconfirmed": ["email"]}
    audit.record(EventType.PERSON_CHANGED, actor, email=email, previous_email=previous, **detail)
    events.announce("access")


def release(leaver: Person, *, actor: str) -> None:
    """Free a disabled person's address, so that its next holder inherits nothing of theirs."""
    local_part = leaver.email.rpartition("@")[0][:200]
    change(leaver, f"{local_part}@left-{leaver.pk}.invalid", actor=actor)


def _follow_in_open_requests(previous: str, email: str) -> None:
    still_open = Request.objects.open()
    still_open.filter(requested_by=previous).update(requested_by=email)
    old, new = (json.dumps(one, ensure_ascii=False) for one in (previous, email))
    for copy in set(still_open.filter(route__contains=old).values_list("route", flat=True)):
        still_open.filter(route=copy).update(route=copy.replace(old, new))
