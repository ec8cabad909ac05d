from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("inbox", "0024_list_sessions")]

    operations = [
        migrations.AddField(
            model_name="person",
            name="deprovisioned",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
