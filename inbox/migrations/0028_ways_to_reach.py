from django.db import migrations

import inbox.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0027_devices"),
    ]

    operations = [
        migrations.AddField(
            model_name="person",
            name="muted",
            field=inbox.models.fields.JSONText(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="quiet_hours",
            field=inbox.models.fields.JSONText(null=True),
        ),
    ]
