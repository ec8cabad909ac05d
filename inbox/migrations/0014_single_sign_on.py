from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("inbox", "0013_budgets")]
    operations = [
        migrations.AddField("installation", "sso", models.TextField(default="")),
        migrations.AddField("installation", "sso_confirmed", models.TextField(default="")),
    ]
