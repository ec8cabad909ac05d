"""Turns each day's list of counts into columns, which the database can sum."""

from django.db import migrations, models

_COLUMNS = (
    *("approved", "rejected", "answered", "automatic", "expired", "cancelled", "notified"),
    *("within_10s", "within_30s", "within_1m", "within_2m", "within_5m", "within_15m"),
    *("within_30m", "within_1h", "within_4h", "within_8h", "within_1d", "over_1d"),
)


def fill_columns(apps, schema_editor):
    table = apps.get_model("inbox", "DailyCount").objects
    for pk, counts in list(table.values_list("pk", "counts")):
        table.filter(pk=pk).update(**dict(zip(_COLUMNS, counts, strict=True)))
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # or the table cannot be altered


class Migration(migrations.Migration):
    dependencies = [("inbox", "0010_fill_open_requests")]
    operations = [
        *(
            migrations.AddField("dailycount", column, models.IntegerField(default=0))
            for column in _COLUMNS
        ),
        migrations.RunPython(fill_columns),
        migrations.RemoveField("dailycount", "counts"),
    ]
