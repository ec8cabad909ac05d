"""Fills the other new tables and columns, from the old ones and from the audit trail."""

import hashlib
import json

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations
from django.db.models import Min
from django.utils import timezone

_KINDS = ("phone", "slack_id", "telegram_id")
_COLUMNS = (
    *("approved", "rejected", "answered", "automatic", "expired", "cancelled", "notified"),
    *("within_10s", "within_30s", "within_1m", "within_2m", "within_5m", "within_15m"),
    *("within_30m", "within_1h", "within_4h", "within_8h", "within_1d", "over_1d"),
)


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


def note_votes_and_hand_overs(apps, schema_editor):
    """Gives open requests what only their audit trail knew."""
    events, assignments, all_votes = (
        apps.get_model("inbox", name).objects for name in ("Event", "Assignment", "Vote")
    )
    trail = events.filter(request__settled_at=None).order_by("pk")
    for event in trail.filter(type="request.voted").exclude(request=None):
        if (comment := event.detail["answer"]) != "Approve":
            votes = all_votes.filter(request=event.request_id, person__email=event.actor)
            votes.update(comment=comment)
    latest = {one.request_id: one for one in trail.filter(type="request.handed_over")}
    for request_id, event in latest.items():
        steps_before = trail.filter(request=request_id, type="request.escalated", pk__lt=event.pk)
        holder = assignments.filter(request=request_id, person__email=event.detail["to"])
        holder.update(reason="handed", step=steps_before.count())


def split_daily_counts(apps, schema_editor):
    """Turns each day's list of counts into columns, which the database can sum."""
    table = apps.get_model("inbox", "DailyCount").objects
    for pk, counts in list(table.values_list("pk", "counts")):
        table.filter(pk=pk).update(**dict(zip(_COLUMNS, counts, strict=True)))


def name_actions(apps, schema_editor):
    """Gives open requests the name of their action, by which the inbox folds like ones."""
    requests = apps.get_model("inbox", "Request").objects
    actions = requests.filter(settled_at=None, action_hash__isnull=False)
    for pk, action in actions.values_list("pk", "action").iterator(chunk_size=100):
        requests.filter(pk=pk).update(action_name=action["name"])


def list_sessions(apps, schema_editor):
    """So that people can see and end the sessions that they already have."""
    listed = apps.get_model("usersessions", "UserSession")
    known = {
        str(pk)
        for pk in apps.get_model(settings.AUTH_USER_MODEL).objects.values_list("pk", flat=True)
    }
    rows = []
    for key, data in apps.get_model("sessions", "Session").objects.values_list(
        "pk", "session_data"
    ):
        if (person_id := SessionStore().decode(data).get("_auth_user_id")) in known:
            rows.append(listed(session_key=key, user_id=person_id, ip="0.0.0.0"))
    listed.objects.bulk_create(rows, batch_size=500, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0004_move_configuration"),
        ("mfa", "0003_authenticator_type_uniq"),
        ("sessions", "0001_initial"),
        ("socialaccount", "0006_alter_socialaccount_extra_data"),
        ("usersessions", "0001_initial"),
    ]
    operations = [
        migrations.RunPython(move_addresses),
        migrations.RunPython(note_disabled),
        migrations.RunPython(note_answered),
        migrations.RunPython(note_votes_and_hand_overs),
        migrations.RunPython(split_daily_counts),
        migrations.RunPython(name_actions),
        migrations.RunPython(list_sessions),
    ]
