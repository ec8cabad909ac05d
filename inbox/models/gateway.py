from django.db import models

from inbox.models import clock
from inbox.models.agent import Agent, Key
from inbox.models.configuration import Part
from inbox.models.fields import JSONText


class Upstream(Part):
    """An MCP server behind the hosted gateway. Read it through `config.current()`."""

    secrets = models.TextField()  # encrypted: its URL and headers
    agents = JSONText(null=True)  # by name, as on a route
    open_to_members = models.BooleanField(default=False)
    hold_seconds = models.FloatField()
    timeout_seconds = models.FloatField()


class CallNote(models.Model):
    """What one web process must tell another about a gateway call. It lasts an hour."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    key = models.TextField(db_index=True)
    note = JSONText()
    created_at = models.DateTimeField(default=clock.now, db_index=True)


class OAuthClient(models.Model):
    """An MCP host that registered itself. That gives it nothing until a person consents."""

    id = models.TextField(primary_key=True)
    registration = models.TextField()  # encrypted, since it may hold a secret
    created_at = models.DateTimeField(default=clock.now, db_index=True)


class OAuthGrant(models.Model):
    """A person's consent to one host. It lives as long as its key."""

    key = models.OneToOneField(Key, models.CASCADE, primary_key=True, related_name="+")
    client = models.ForeignKey(OAuthClient, models.PROTECT, related_name="grants")
    # Each code or refresh token carries the number that it is good for, and raises it.
    round = models.IntegerField(default=0)
    renewed_at = models.DateTimeField(default=clock.now)
