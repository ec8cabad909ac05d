from collections.abc import Iterator
from functools import cached_property

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models import Q

from inbox.models import clock
from inbox.models.agent import Key
from inbox.models.fields import JSONText


class Role(models.TextChoices):
    ADMIN = "admin"
    RESPONDER = "responder"
    MEMBER = "member"  # sees only what is addressed to them or their teams
    AUDITOR = "auditor"


class PersonManager(BaseUserManager["Person"]):
    def get_by_natural_key(self, username: str | None) -> "Person":
        return self.get(email=(username or "").strip().lower())

    def with_address(self, kind: str, address: str) -> "Person | None":
        if kind == "email":
            return self.real().filter(email=address).first()
        return self.filter(contacts__kind=kind, contacts__value=address).first()

    def real(self) -> models.QuerySet["Person"]:
        """Everyone but the stand-ins for admin tokens."""
        return self.filter(admin_token__isnull=True)


class Person(AbstractBaseUser):
    USERNAME_FIELD = "email"

    email = models.EmailField(unique=True)  # lower case
    name = models.TextField(default="")
    role = models.TextField(choices=Role, default=Role.RESPONDER)
    is_active = models.BooleanField(default=True)
    # When they were last disabled. It outlasts enabling, so older sessions and links stay dead.
    disabled_at = models.DateTimeField(null=True)
    # Disabled by the identity provider, which a configuration file cannot undo.
    deprovisioned = models.BooleanField(db_default=False, default=False)
    # Set by a restore, until the operator confirms that they still belong.
    suspended_at = models.DateTimeField(null=True)
    first_answered_at = models.DateTimeField(null=True)
    # Added by the configuration's `people`, and so disabled when dropped from it.
    from_config = models.BooleanField(default=False)
    # Set on the stand-in that a browser signs in as when it gives an admin token.
    admin_token = models.OneToOneField(Key, models.PROTECT, null=True, related_name="+")
    away_until = models.DateTimeField(null=True)
    stand_in = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")  # while away
    muted = JSONText(null=True)  # the ways in which they do not want notices, such as ["sms"]
    quiet_hours = JSONText(null=True)
    created_at = models.DateTimeField(default=clock.now)

    objects = PersonManager()

    class Meta:
        indexes = [
            models.Index(
                fields=["away_until"], name="person_away", condition=Q(away_until__isnull=False)
            )
        ]

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def state(self) -> str:
        if not self.is_active:
            return "disabled"
        return "suspended" if self.suspended_at else "enabled"

    @property
    def has_been_used(self) -> bool:
        """From then on the account is its person's, and no admin may get into it."""
        return bool(self.last_login or self.first_answered_at)

    @cached_property
    def contacts_by_kind(self) -> dict[str, "Contact"]:
        """One query, or none after `prefetch_related("contacts")`."""
        return {contact.kind: contact for contact in self.contacts.all()} if self.pk else {}

    def address(self, kind: str) -> str:
        """Where a channel of this kind reaches them, or nothing."""
        if kind == "email":
            return self.email
        contact = self.contacts_by_kind.get(kind)
        return contact.value if contact else ""

    def is_proved_by(self, kind: str) -> bool:
        """Whether whoever holds their address of this kind can be taken to be them."""
        contact = self.contacts_by_kind.get(kind)
        return contact.confirmed if contact else kind == "email"

    def get_session_auth_hash(self) -> str:
        return self._since_disabled(super().get_session_auth_hash())

    def get_session_auth_fallback_hash(self) -> Iterator[str]:
        return map(self._since_disabled, super().get_session_auth_fallback_hash())

    def _since_disabled(self, session_hash: str) -> str:
        if self.disabled_at is None:
            return session_hash
        return f"{session_hash}:{self.disabled_at.timestamp()}"


class Contact(models.Model):
    """An address of a person's, of a kind that an adapter declares."""

    person = models.ForeignKey(Person, models.CASCADE, db_index=False, related_name="contacts")
    kind = models.TextField()
    value = models.TextField()
    # False when an admin gave it to an account in use, until its person says that it is theirs.
    confirmed = models.BooleanField(default=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["person", "kind"], name="one_contact_of_a_kind"),
            # A reply is traced to its person by its sender's address.
            models.UniqueConstraint(fields=["kind", "value"], name="contact_not_shared"),
        ]
