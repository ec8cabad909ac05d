"""Apart from the rows' move, since PostgreSQL alters no table that has checks pending."""

from django.core.management import call_command
from django.db import migrations


def create_cache_table(apps, schema_editor):
    call_command("createcachetable", database=schema_editor.connection.alias, verbosity=0)


def store_files_uncompressed(apps, schema_editor):
    """So that a part of a file can be read without unpacking all that comes before it."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("ALTER TABLE inbox_attachment ALTER content SET STORAGE EXTERNAL")


class Migration(migrations.Migration):
    dependencies = [("inbox", "0005_fill_new_columns")]
    operations = [
        migrations.RemoveField("dailycount", "counts"),
        migrations.RemoveField("installation", "config"),
        migrations.RemoveField("person", "phone"),
        migrations.RemoveField("person", "slack_id"),
        migrations.RemoveField("person", "telegram_id"),
        migrations.RunPython(create_cache_table),
        migrations.RunPython(store_files_uncompressed),
    ]
