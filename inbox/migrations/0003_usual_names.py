from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("inbox", "0002_beyond_the_models")]
    operations = [
        migrations.RenameModel("Tally", "DailyCount"),
        migrations.RenameModel("Wording", "SearchText"),
        migrations.RenameField("installation", "tallied_until", "counted_until"),
    ]
