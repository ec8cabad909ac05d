from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.core.management import call_command
from django.db import migrations


def create_cache_table(apps, schema_editor):
    call_command("createcachetable", database=schema_editor.connection.alias, verbosity=0)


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
    # An import migrates this app alone, and needs allauth's tables for their rows.
    dependencies = [
        ("inbox", "0023_assignments_by_person"),
        ("mfa", "0003_authenticator_type_uniq"),
        ("sessions", "0001_initial"),
        ("socialaccount", "0006_alter_socialaccount_extra_data"),
        ("usersessions", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(create_cache_table, migrations.RunPython.noop),
        migrations.RunPython(list_sessions, migrations.RunPython.noop),
    ]
