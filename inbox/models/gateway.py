from django.db import models

from inbox.models import clock
from inbox.models.agent import Agent
from inbox.models.configuration import Part
from inbox.models.fields import JSONText


class Upstream(Part):
    """An MCP server behind the hosted gateway. Read it through `config.current()`."""

    secrets = models.TextField()  # encrypted: its URL and headers
    agents = JSONText(null=True)  # by name, as on a route
    hold_seconds = models.FloatField()
    timeout_seconds = models.FloatField()


class CallNote(models.Model):
    """What one web process must tell another about a gateway call. It lasts an hour."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    key = models.TextField(db_index=True)
    note = JSONText()
    created_at = models.DateTimeField(default=clock.now, db_index=True)
