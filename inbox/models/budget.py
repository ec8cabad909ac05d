from django.db import models

from inbox.models.fields import JSONText


class Budget(models.Model):
    """What one rule with a limit has lately allowed for one agent."""

    id = models.TextField(primary_key=True)  # the agent's id, a colon and the rule's name
    uses = JSONText(default=list)  # oldest first
    version = models.BigIntegerField(default=0)
