"""Fills the table of addresses, and reads from history who was disabled and who has answered."""

import hashlib
import json

from django.db import migrations
from django.db.models import Min
from django.utils import timezone

_KINDS = ("phone", "slack_id", "telegram_id")


def _digest(details):
    text = json.dumps(details, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _addresses(person):
    return [(kind, getattr(person, kind)) for kind in _KINDS if getattr(person, kind)]


def move_addresses(apps, schema_editor):
    Contact = apps.get_model("inbox", "Contact")
    Contact.objects.bulk_create(
        Contact(person=person, kind=kind, value=value)
        for person in apps.get_model("inbox", "Person").objects.all()
        for kind, value in _addresses(person)
    )
    # A link is tied to its person's details, which now have another shape.
    for link in apps.get_model("inbox", "SignInLink").objects.select_related("person"):
        person = link.person
        known = [person.password, person.email]
        if link.fingerprint == _digest([*known, *(getattr(person, kind) for kind in _KINDS)]):
            link.fingerprint = _digest([*known, _addresses(person)])
            link.save(update_fields=["fingerprint"])


def note_disabled(apps, schema_editor):
    people = apps.get_model("inbox", "Person").objects
    changes = apps.get_model("inbox", "Event").objects.filter(type="person.changed")
    for at, detail in changes.order_by("at").values_list("at", "detail"):
        if detail.get("is_active") is False:
            people.filter(email=detail["email"]).update(disabled_at=at)
    people.filter(is_active=False, disabled_at=None).update(disabled_at=timezone.now())


def note_answered(apps, schema_editor):
    people = apps.get_model("inbox", "Person").objects.filter(last_login=None)
    events = apps.get_model("inbox", "Event").objects
    acts = events.filter(actor__in=people.values("email"), request__isnull=False)
    for email, at in acts.values_list("actor").annotate(first=Min("at")):
        people.filter(email=email).update(first_answered_at=at)
    # Where old requests have been deleted, anyone who was there may have answered one.
    if pruned := events.filter(type="retention.pruned").order_by("at").last():
        unknown = people.filter(first_answered_at=None, created_at__lt=pruned.at)
        unknown.update(first_answered_at=pruned.at)


class Migration(migrations.Migration):
    dependencies = [("inbox", "0004_contacts")]
    operations = [
        migrations.RunPython(move_addresses),
        migrations.RunPython(note_disabled),
        migrations.RunPython(note_answered),
    ]
