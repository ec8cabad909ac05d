from enum import StrEnum

from django.db import models

from inbox.models import clock
from inbox.models.fields import JSONText


class EventType(StrEnum):
    AGENT_CHANGED = "agent.changed"
    AGENT_PAUSED = "agent.paused"
    AGENT_RESUMED = "agent.resumed"
    AGENT_SECRET_REPLACED = "agent.secret_replaced"
    AUDIT_EXPORTED = "audit.exported"
    CALLBACK_RESENT = "callback.resent"
    CONFIG_CHANGED = "config.changed"
    CONVERSATION_ENDED = "conversation.ended"
    DELIVERY_DELIVERED = "delivery.delivered"
    DELIVERY_FAILED = "delivery.failed"
    DELIVERY_RETRYING = "delivery.retrying"
    GRANT_REVOKED = "grant.revoked"
    GRANT_STARTED = "grant.started"
    INSTALLATION_EXPORTED = "installation.exported"
    INSTALLATION_RESTORED = "installation.restored"
    KEY_CONFIRMED = "key.confirmed"
    KEY_CREATED = "key.created"
    KEY_REVOKED = "key.revoked"
    MESSAGE_SENT = "message.sent"
    PASSKEY_USED = "passkey.used"
    PERSON_ADDED = "person.added"
    PERSON_CHANGED = "person.changed"
    PERSON_CONFIRMED = "person.confirmed"
    PERSON_DEVICE_ADDED = "person.device_added"
    PERSON_DEVICE_REMOVED = "person.device_removed"
    PERSON_FACTOR_ADDED = "person.factor_added"
    PERSON_FACTOR_REMOVED = "person.factor_removed"
    PERSON_INVITED = "person.invited"
    PERSON_PASSWORD_SET = "person.password_set"
    PERSON_SESSIONS_ENDED = "person.sessions_ended"
    PERSON_SIGN_IN_RESET = "person.sign_in_reset"
    REQUEST_ANSWERED = "request.answered"
    REQUEST_CANCELLED = "request.cancelled"
    REQUEST_COMMENTED = "request.commented"
    REQUEST_CREATED = "request.created"
    REQUEST_ESCALATED = "request.escalated"
    REQUEST_EXPIRED = "request.expired"
    REQUEST_HANDED_OVER = "request.handed_over"
    REQUEST_REDEEMED = "request.redeemed"
    REQUEST_REROUTED = "request.rerouted"
    REQUEST_REVOKED = "request.revoked"
    REQUEST_VOTED = "request.voted"
    RETENTION_PRUNED = "retention.pruned"
    SIGN_IN_LINK_SENT = "sign_in_link.sent"
    SIGN_IN_LINK_SHOWN = "sign_in_link.shown"
    SIGN_IN_LINK_USED = "sign_in_link.used"
    SSO_CONFIRMED = "sso.confirmed"
    SSO_CONNECTED = "sso.connected"


class Event(models.Model):
    """A line of the audit trail. A trigger refuses updates; names are copied, never joined."""

    at = models.DateTimeField(default=clock.now)
    type = models.TextField()
    actor = models.TextField()
    request = models.ForeignKey(
        "Request", models.CASCADE, null=True, db_constraint=False, related_name="events"
    )
    detail = JSONText(default=dict)
    signature = models.TextField(null=True)  # shows that the service wrote it; 0.1.0 signed none

    class Meta:
        indexes = [
            models.Index(fields=["at"], name="event_newest"),
            models.Index(fields=["type", "at"], name="event_type_newest"),
            models.Index(fields=["actor", "at"], name="event_actor_newest"),
        ]
