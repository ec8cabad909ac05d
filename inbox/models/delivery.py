import uuid
from typing import TYPE_CHECKING

from django.db import models

from inbox.models import clock
from inbox.models.fields import JSONText
from inbox.models.person import Person

if TYPE_CHECKING:
    from inbox.models.request import Request


class Delivery(models.Model):
    """A row of the outbox: one message that is owed to a person or an agent."""

    class Kind(models.TextChoices):
        NOTICE = "notice"
        REMINDER = "reminder"
        PERSONAL_LINK = "personal_link"  # a notice that its addressee asked for
        REWRITE = "rewrite"  # puts the outcome in an earlier message
        DIGEST = "digest"
        SIGN_IN = "sign_in"
        CALLBACK = "callback"
        MESSAGE = "message"  # what a person wrote to an agent

    class Priority(models.IntegerChoices):
        URGENT = 0
        NEAR_DEADLINE = 1
        NORMAL = 2
        LOW = 3

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    request = models.ForeignKey("Request", models.CASCADE, null=True, related_name="deliveries")
    kind = models.TextField(default=Kind.NOTICE)
    # A channel's id or, with a colon in it, a queue to an agent: `callback:` and the agent's name.
    channel = models.TextField()
    person = models.ForeignKey(Person, models.PROTECT, null=True, db_index=False, related_name="+")
    payload = JSONText(default=dict)  # what its kind's sender needs to know; never a secret
    # Those of a channel that have a position go one at a time, lowest first.
    position = models.BigIntegerField(null=True)
    priority = models.IntegerField(default=Priority.NORMAL)
    lane = models.BigIntegerField(default=0)  # its agent's id, if it has one; lanes take turns
    step = models.IntegerField(default=0)
    superseded = models.BooleanField(default=False)  # its request no longer goes this way
    revoked = models.BooleanField(default=False)  # it went to an address that its person has lost
    status = models.TextField(default="pending")
    attempts = models.IntegerField(default=0)  # also fences off a sender whose lease has lapsed
    # The next attempt or, while sending, the end of the lease. Null once there is nothing to do.
    due_at = models.DateTimeField(null=True)
    give_up_at = models.DateTimeField()
    error = models.TextField(default="")  # in our words; agents see it
    error_detail = models.TextField(default="")  # may quote the provider; for operators only
    digest_id = models.UUIDField(null=True)  # the digest that went in its place
    showed_everything = models.BooleanField(default=False)
    reference = JSONText(default=dict)
    message_key = models.TextField(null=True)
    created_at = models.DateTimeField(default=clock.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=fields, name=name, condition=models.Q((f"{fields[-1]}__isnull", False))
            )
            for name, fields in {
                "delivery_queue": ["channel", "priority", "give_up_at", "due_at"],
                "delivery_lanes": ["channel", "lane", "priority", "give_up_at", "due_at"],
                "delivery_finished": ["channel", "finished_at"],
                "delivery_digest": ["digest_id"],
                "delivery_message": ["message_key"],
            }.items()
        ]

    @property
    def its_request(self) -> "Request":
        """For the kinds that always have one."""
        assert self.request
        return self.request


class ChannelState(models.Model):
    """What has lately gone wrong on a channel, or been tested."""

    channel = models.TextField(primary_key=True)
    error = models.TextField(default="")
    error_detail = models.TextField(default="")
    error_at = models.DateTimeField(null=True)
    tested_at = models.DateTimeField(null=True)
    paused_until = models.DateTimeField(null=True)  # the provider asked for this


class Listener(models.Model):
    """The lease on one bot's connection for direct replies, and how far it has read."""

    key = models.TextField(primary_key=True)
    holder = models.TextField(default="")
    lease_until = models.DateTimeField(default=clock.now)
    cursor = models.TextField(default="")
    connected = models.BooleanField(default=False)
    error = models.TextField(default="")


class Throttle(models.Model):
    """How often something has happened in a window of time."""

    key = models.TextField(primary_key=True)
    count = models.IntegerField()
    ends_at = models.DateTimeField(db_index=True)


class SignInLink(models.Model):
    """A link that has not been used yet. Its token is its id, signed."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    purpose = models.TextField()
    next_path = models.TextField(default="")
    fingerprint = models.TextField()  # of the person's password and contact details
    expires_at = models.DateTimeField()
    shown_to = models.TextField(default="")  # the actor who was shown it, if it was not sent
