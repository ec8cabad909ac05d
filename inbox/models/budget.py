from django.db import models

from inbox.models.fields import JSONText


class Budget(models.Model):
    """What one rule with a limit has lately allowed for one agent."""

    id = models.TextField(primary_key=True)  # from `key_for`
    uses = JSONText(default=list)  # oldest first
    version = models.BigIntegerField(default=0)

    @staticmethod
    def key_for(agent_id: int | str, rule_name: str) -> str:
        return f"{agent_id}:{rule_name}"
