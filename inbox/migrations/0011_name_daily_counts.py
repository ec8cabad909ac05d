"""Turns each day's list of counts into an object that names them."""

from django.db import migrations

_OUTCOMES = ("approved", "rejected", "answered", "automatic", "expired", "cancelled", "notified")
_WAITS = (10, 30, 60, 120, 300, 900, 1800, 3600, 14400, 28800, 86400, "inf")
_NAMES = (*_OUTCOMES, *(f"within {wait}" for wait in _WAITS))


def name_counts(apps, schema_editor):
    table = apps.get_model("inbox", "DailyCount").objects
    for pk, counts in list(table.values_list("pk", "counts")):
        named = {name: count for name, count in zip(_NAMES, counts, strict=True) if count}
        table.filter(pk=pk).update(counts=named)


class Migration(migrations.Migration):
    dependencies = [("inbox", "0010_fill_open_requests")]
    operations = [migrations.RunPython(name_counts)]
