import uuid

from django.db import models

from inbox.models import clock
from inbox.models.agent import Agent
from inbox.models.fields import JSONText
from inbox.models.person import Person
from inbox.models.request import Request


class Grant(models.Model):
    """A standing approval. Processes keep a copy, so a write must call `revisions.advance`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    request = models.OneToOneField(Request, models.CASCADE, related_name="grant")  # given with it
    person = models.ForeignKey(Person, models.PROTECT, related_name="+")
    signed_in = models.BooleanField()
    note = models.TextField(default="")  # it may be a condition, so every use repeats it

    # What it passes.
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    route_name = models.TextField()
    action = models.TextField()
    version = models.TextField(null=True)
    action_hash = models.TextField(null=True)  # null for any arguments
    conversation = models.TextField(null=True)  # null for any
    requested_by = models.TextField(null=True)  # on its request, where that gave its person a say
    # Of the rule that asked for its request. A call that another rule asks about is not passed.
    rule_digest = models.TextField(null=True)
    data_sensitivity = models.TextField(null=True)
    refused_hashes = JSONText(default=list)  # of calls that a person has said no to

    created_at = models.DateTimeField(default=clock.now)
    expires_at = models.DateTimeField(db_index=True)
    revoked_at = models.DateTimeField(null=True)
    revoked_by = models.TextField(default="")
    revoked_because = models.TextField(default="")  # if it was not revoked by hand

    @property
    def scope(self) -> str:
        return "call" if self.action_hash else "tool"

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "active" if clock.now() < self.expires_at else "expired"
