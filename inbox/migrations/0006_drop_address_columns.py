"""Apart from the rows' move, since PostgreSQL alters no table that has checks pending."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("inbox", "0005_fill_contacts")]
    operations = [
        migrations.RemoveField("person", "phone"),
        migrations.RemoveField("person", "slack_id"),
        migrations.RemoveField("person", "telegram_id"),
    ]
