from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("inbox", "0017_gateway")]

    operations = [
        migrations.AddField("route", "require_passkey", models.BooleanField(default=False)),
        migrations.AddField("vote", "by_passkey", models.BooleanField(default=False)),
    ]
