"""The table of people's addresses, and what is known of each account's use."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("inbox", "0003_usual_names")]
    operations = [
        migrations.AddField("key", "suspended_at", models.DateTimeField(null=True)),
        migrations.AddField("person", "disabled_at", models.DateTimeField(null=True)),
        migrations.AddField("person", "first_answered_at", models.DateTimeField(null=True)),
        migrations.AddField("person", "suspended_at", models.DateTimeField(null=True)),
        migrations.CreateModel(
            name="Contact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.TextField()),
                ("value", models.TextField()),
                ("confirmed", models.BooleanField(default=True)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contacts",
                        to="inbox.person",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("person", "kind"), name="one_contact_of_a_kind"
                    ),
                    models.UniqueConstraint(fields=("kind", "value"), name="contact_not_shared"),
                ]
            },
        ),
    ]
