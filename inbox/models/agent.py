from django.db import models

from inbox.models import clock
from inbox.models.fields import JSONText


class Agent(models.Model):
    name = models.TextField(unique=True)
    callback_urls = JSONText(default=list)
    callback_secret = models.TextField(default="")  # encrypted
    # Its requests with no route go to its owner: at most one of these two.
    owner = models.ForeignKey("Person", models.PROTECT, null=True, related_name="agents")
    team = models.ForeignKey("Team", models.PROTECT, null=True, related_name="agents")
    # Its owner made it, is always its requester, and takes it with them when they leave.
    personal = models.BooleanField(default=False)
    paused_at = models.DateTimeField(null=True)
    paused_by = models.TextField(default="")
    created_at = models.DateTimeField(default=clock.now)


class Key(models.Model):
    """An agent's key or, without an agent or a scope, an admin token. Only its hash is kept."""

    class Scope(models.TextChoices):
        SCIM = "scim", "a SCIM token"
        AUDIT = "audit", "an audit token"

    id = models.TextField(primary_key=True)
    hash = models.TextField(unique=True)
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="keys")
    scope = models.TextField(null=True)  # the one thing that it is good for
    # Set on the secret of an A2A URL, which is good only for asking this recipient.
    a2a_recipient = models.TextField(null=True)
    created_at = models.DateTimeField(default=clock.now)
    revoked_at = models.DateTimeField(null=True)
    # Set by a restore, until the operator confirms that it has not been revoked since the backup.
    suspended_at = models.DateTimeField(null=True)

    @property
    def is_admin_token(self) -> bool:
        return self.agent_id is None and self.scope is None

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "suspended" if self.suspended_at else "active"
