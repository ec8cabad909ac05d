import uuid

from django.db import models
from django.db.models import Q

from inbox.models import clock
from inbox.models.agent import Agent
from inbox.models.person import Person

_UNRECEIVED = Q(author="person", received_at__isnull=True)


class Mailbox(models.Model):
    """Numbers an agent's messages. Writers lock it, so numbers commit in their own order."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True)
    last_sequence = models.BigIntegerField(default=0)
    callback_url = models.TextField(default="")


class MessageQuerySet(models.QuerySet["Message"]):
    def unreceived(self) -> "MessageQuerySet":
        """What people wrote that the agent has yet to acknowledge, oldest first."""
        return self.filter(_UNRECEIVED).order_by("sequence")


class Message(models.Model):
    """Something said in a conversation that is neither a request nor its answer."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="messages")
    conversation = models.TextField()
    sequence = models.BigIntegerField()
    author = models.TextField()  # person or agent
    sender = models.TextField()
    verified = models.BooleanField(default=False)
    text = models.TextField()
    ends = models.BooleanField(default=False)
    reply_to = models.UUIDField(null=True)
    idempotency_key = models.TextField(null=True)
    created_at = models.DateTimeField(default=clock.now)

    # Who may read it besides admins and auditors: this person, and whoever may see this request.
    person = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    # The id outlasts a deleted request, so that a private one's messages gain no readers.
    about = models.ForeignKey(
        "Request", models.DO_NOTHING, db_constraint=False, null=True, related_name="+"
    )
    public = models.BooleanField(default=False)  # the agent spoke first, to nobody in particular

    offered = models.BooleanField(default=False)  # given to a poll that keeps no place of its own
    received_at = models.DateTimeField(null=True)

    objects = MessageQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "author", "idempotency_key"],
                condition=Q(idempotency_key__isnull=False),
                name="message_idempotent",
            ),
        ]
        indexes = [
            models.Index(fields=["created_at"], name="message_newest"),
            models.Index(fields=["agent", "conversation", "sequence"], name="message_chat"),
            models.Index(fields=["agent", "sequence"], condition=_UNRECEIVED, name="message_due"),
        ]

    @property
    def is_in_private_chat(self) -> bool:
        """One that a person began, and that is theirs alone."""
        return self.about_id is None and not self.public
