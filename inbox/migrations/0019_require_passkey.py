from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("inbox", "0018_directory_and_chain")]

    operations = [
        migrations.AddField("route", "require_passkey", models.BooleanField(default=False)),
        migrations.AddField("vote", "by_passkey", models.BooleanField(default=False)),
    ]
