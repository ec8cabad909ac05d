"""The audit trail's hash chain, and how far each webhook has followed it."""

from django.db import models

from inbox.models.event import Event
from inbox.models.fields import JSONText


class Seal(models.Model):
    """An event's place in the chain. It outlasts the event, so retention breaks no link."""

    number = models.BigIntegerField(primary_key=True)
    event = models.OneToOneField(Event, models.DO_NOTHING, db_constraint=False)
    digest = models.TextField()  # of the event
    hash = models.TextField()  # of the previous hash, the number and the digest
    pruned_at = models.DateTimeField(null=True)  # the time of the event that records its deletion


class Chain(models.Model):
    """The one row that holds the end of the chain. Sealers lock it, and writers never do."""

    started_at = models.DateTimeField()
    salt = models.TextField()  # so that a follower cannot guess a masked value from a hash
    number = models.BigIntegerField(default=0)
    hash = models.TextField(default="")
    signature = models.TextField(default="")  # of all the above
    next_number = models.BigIntegerField(default=1)
    # Every event up to this id is sealed, and no other below it can still be committed.
    sealed_through = models.BigIntegerField(default=0)
    # The same will hold of this id once these transactions have ended.
    awaited_id = models.BigIntegerField(default=0)
    awaited_writers = JSONText(default=list)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_chain")]


class AuditCursor(models.Model):
    channel = models.TextField(primary_key=True)
    number = models.BigIntegerField(default=0)  # the last that the webhook acknowledged
    failures = models.IntegerField(default=0)
    due_at = models.DateTimeField()  # the next attempt or, while posting, the end of the lease
