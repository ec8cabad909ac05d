from django.db import migrations, models


def store_files_uncompressed(apps, schema_editor):
    """So that a part of a file can be read without unpacking all that comes before it."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("ALTER TABLE inbox_attachment ALTER content SET STORAGE EXTERNAL")


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0028_ways_to_reach"),
    ]

    operations = [
        migrations.RunPython(store_files_uncompressed, migrations.RunPython.noop),
        migrations.AddIndex(
            model_name="mark",
            index=models.Index(fields=["person", "until"], name="mark_person"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("settled_at__isnull", True)),
                fields=[
                    "agent",
                    "action_name",
                    "route_name",
                    "urgency",
                    "expires_at",
                    "created_at",
                    "id",
                    "assigned",
                    "unanswerable",
                ],
                name="request_inbox",
            ),
        ),
    ]
