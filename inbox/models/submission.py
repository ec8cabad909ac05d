from django.db import models


class Submission(models.Model):
    """A form that a browser posted a moment ago. It is kept so that a repeat has no effect."""

    digest = models.TextField(primary_key=True)
    reply = models.TextField(default="")  # encrypted; empty while the post is being handled
    last_event = models.BigIntegerField(default=0)  # the audit trail's newest, once it was handled
    expires_at = models.DateTimeField(db_index=True)
