import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Cast

from askhuman import wire
from inbox.models import clock
from inbox.models.agent import Agent
from inbox.models.delivery import Delivery
from inbox.models.fields import JSONText
from inbox.models.person import Person

_OPEN = Q(settled_at__isnull=True)
UNINDEXED = ~Q(indexed_as=models.F("status"))


class _JSONList(models.Func):
    """Gathers a subquery's rows into one JSON array."""

    function = "JSONB_AGG"

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, function="JSON_GROUP_ARRAY", **context)


class _JSONRow(models.Func):
    """Django's JSONArray first takes SQLite's write lock, and fails for good if that times out."""

    function = "JSONB_BUILD_ARRAY"
    output_field = JSONText()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, function="JSON_ARRAY", **context)


class DeliveryState(NamedTuple):
    """How one of a request's notices, or its callback, stands."""

    step: int
    channel: str
    status: wire.DeliveryStatus
    attempts: int
    error: str
    superseded: bool


class RequestQuerySet(models.QuerySet["Request"]):
    def open(self) -> Self:
        return self.filter(_OPEN)

    def whole(self) -> Self:
        """Everything that an agent is told about a request, in one query."""
        listed = Delivery.objects.filter(
            request=models.OuterRef("pk"), kind__in=(Delivery.Kind.NOTICE, Delivery.Kind.CALLBACK)
        )
        row = _JSONRow(*DeliveryState._fields)
        rows = listed.values_list(Cast(_JSONList(row), JSONText()))
        return self.select_related("agent", "response").annotate(outbox=models.Subquery(rows))


def _sparse_index(*fields: str, name: str, present: str) -> models.Index:
    return models.Index(fields=fields, name=name, condition=Q(**{f"{present}__isnull": False}))


class Request(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="requests")

    # What the agent asked. None of it ever changes.
    question = models.TextField()
    kind = models.TextField(default="ask")
    context = models.TextField(default="")
    options = JSONText(default=list)
    allow_other = models.BooleanField(default=False)
    recipient = models.TextField(null=True)
    urgency = models.TextField(default="normal")
    timeout_seconds = models.FloatField(null=True)
    conversation = models.TextField(null=True)
    metadata = JSONText(default=dict)
    action = JSONText(null=True)
    form = JSONText(null=True)
    attachments = JSONText(default=list)
    callback_url = models.TextField(null=True)
    requested_by = models.TextField(null=True)
    follows = models.TextField(null=True)  # a request's id, which retention may since have deleted
    trace = JSONText(null=True)  # W3C trace headers, which are no part of the input
    idempotency_key = models.TextField(null=True)
    fingerprint = models.TextField(default="")  # of the input, to tell a retry from a reused key
    action_name = models.TextField(null=True)  # so that lists need not read the action
    action_hash = models.TextField(null=True)
    size = models.IntegerField(default=0)
    created_at = models.DateTimeField(default=clock.now)
    expires_at = models.DateTimeField(null=True)

    # Who is asked. The route and the rule are copied, so that later edits loosen no limit.
    route_name = models.TextField(default="")  # empty for the default route
    route = models.TextField(default="{}")
    rule = JSONText(null=True)
    assigned = models.BooleanField(default=False)  # only its assignees and admins may see it
    unanswerable = models.BooleanField(default=False)  # too few of its people can answer
    step = models.IntegerField(default=0)
    next_step_at = models.DateTimeField(null=True)
    next_reminder_at = models.DateTimeField(null=True)

    # What became of it.
    status = models.TextField(default="pending")
    settled_at = models.DateTimeField(null=True)
    cancellation = JSONText(null=True)
    redeemed_at = models.DateTimeField(null=True)
    redemption_key = models.TextField(null=True)
    revoked_at = models.DateTimeField(null=True)
    indexed_as = models.TextField(default="")  # its status when search last gathered its words

    objects = RequestQuerySet.as_manager()

    # Filled by `whole()`. Read it as `delivery_states`.
    outbox: Sequence[Sequence[Any]] | None

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "idempotency_key"],
                condition=Q(idempotency_key__isnull=False),
                name="request_idempotent",
            ),
            models.CheckConstraint(
                condition=(Q(status="pending") & _OPEN) | (~Q(status="pending") & ~_OPEN),
                name="request_settled_once_ended",
            ),
        ]
        indexes = [
            models.Index(fields=["created_at", "id"], name="request_newest"),
            models.Index(fields=["agent", "created_at", "id"], name="request_agent_newest"),
            models.Index(fields=["expires_at"], condition=_OPEN, name="request_open"),
            # All that the inbox sorts, counts and folds by, so that it need not read the table.
            models.Index(
                fields=[
                    *("agent", "action_name", "route_name", "urgency"),
                    *("expires_at", "created_at", "id", "assigned", "unanswerable"),
                ],
                condition=_OPEN,
                name="request_inbox",
            ),
            _sparse_index("settled_at", "id", name="request_settled", present="settled_at"),
            _sparse_index("kind", "settled_at", "id", name="request_kind", present="settled_at"),
            models.Index(
                fields=["status", "settled_at", "id"],
                condition=~_OPEN & ~Q(status="answered"),
                name="request_unanswered",
            ),
            models.Index(fields=["created_at"], condition=UNINDEXED, name="request_unindexed"),
            _sparse_index("follows", name="request_follows", present="follows"),
            _sparse_index("next_step_at", name="request_step_due", present="next_step_at"),
            _sparse_index("next_reminder_at", name="request_remind", present="next_reminder_at"),
            _sparse_index("created_at", "id", name="request_chat_newest", present="conversation"),
            _sparse_index(
                "agent", "conversation", "created_at", name="request_chat", present="conversation"
            ),
        ]

    @property
    def is_open(self) -> bool:
        return self.status == "pending"

    @property
    def delivery_states(self) -> list[DeliveryState]:
        return sorted(map(DeliveryState._make, self.outbox or ()))

    def is_overdue(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


class Response(models.Model):
    """The answer. Its primary key is the request, so there can be only one."""

    request = models.OneToOneField(Request, models.CASCADE, primary_key=True)
    answer = models.TextField(default="")
    selected_option = models.TextField(null=True)
    approved = models.BooleanField(null=True)
    data = JSONText(null=True)
    edited_arguments = JSONText(null=True)
    respondent = models.TextField()
    approvers = JSONText(default=list)
    source = models.TextField()
    verified = models.BooleanField()
    repeat_of = models.UUIDField(null=True)
    # The shortest lifetime that approvals have had since this one was given.
    valid_seconds = models.FloatField(null=True)
    grant_id = models.UUIDField(null=True)  # the standing approval that gave it

    class Meta:
        indexes = [_sparse_index("grant_id", name="response_grant", present="grant_id")]


class Vote(models.Model):
    """One person's approval, on a route that needs several."""

    request = models.ForeignKey(Request, models.CASCADE, db_index=False, related_name="votes")
    person = models.ForeignKey(Person, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=clock.now)
    comment = models.TextField(default="")
    by_passkey = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "person"], name="one_vote")]


class Assignment(models.Model):
    """A person whom a step or a hand-over named."""

    class Reason(models.TextChoices):
        STEP = "step"
        HANDED = "handed"  # in place of the people of the steps so far
        GUEST = "guest"  # added to a quorum by an admin, though not on its route
        PERSONAL = "personal"  # the requester, or the stand-in of someone who is away

    request = models.ForeignKey(Request, models.CASCADE, db_index=False, related_name="assignments")
    person = models.ForeignKey(Person, models.PROTECT, db_index=False, related_name="+")
    reason = models.TextField(default=Reason.STEP)
    step = models.IntegerField(default=0)  # the request's, when it was handed over

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "person"], name="one_assignment")]
        indexes = [models.Index(fields=["person", "request"], name="assignment_person")]


class Presence(models.Model):
    """What is known of the agent's side. It is written in batches, a moment late."""

    request = models.OneToOneField(Request, models.CASCADE, primary_key=True, db_constraint=False)
    waiting_until = models.DateTimeField(null=True)
    received_at = models.DateTimeField(null=True)


class Fault(models.Model):
    """A request that background work failed on. It is passed over for a while."""

    request = models.OneToOneField(Request, models.CASCADE, primary_key=True)
    error = models.TextField()
    retry_at = models.DateTimeField()
