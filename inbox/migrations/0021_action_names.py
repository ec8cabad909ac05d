"""Gives open requests the name of their action, by which the inbox folds like ones."""

from django.db import migrations, models


def fill(apps, schema_editor):
    requests = apps.get_model("inbox", "Request").objects
    actions = requests.filter(settled_at=None, action_hash__isnull=False)
    for pk, action in actions.values_list("pk", "action").iterator(chunk_size=100):
        requests.filter(pk=pk).update(action_name=action["name"])


class Migration(migrations.Migration):
    dependencies = [("inbox", "0020_rota_feeds")]
    operations = [
        migrations.AddField("request", "action_name", models.TextField(null=True)),
        migrations.RunPython(fill),
    ]
