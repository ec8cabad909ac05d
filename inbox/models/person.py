from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

from inbox.models import clock
from inbox.models.agent import Key


class Role(models.TextChoices):
    ADMIN = "admin"
    RESPONDER = "responder"
    AUDITOR = "auditor"


class PersonManager(BaseUserManager["Person"]):
    def get_by_natural_key(self, username: str | None) -> "Person":
        return self.get(email=(username or "").strip().lower())

    def with_address(self, kind: str, address: str) -> "Person | None":
        return self.real().filter(**{kind: address}).first() if address else None

    def real(self) -> models.QuerySet["Person"]:
        """Everyone but the stand-ins for admin tokens."""
        return self.filter(admin_token__isnull=True)


class Person(AbstractBaseUser):
    USERNAME_FIELD = "email"

    email = models.EmailField(unique=True)  # lower case
    name = models.TextField(default="")
    role = models.TextField(choices=Role, default=Role.RESPONDER)
    is_active = models.BooleanField(default=True)
    phone = models.TextField(default="")
    slack_id = models.TextField(default="")
    telegram_id = models.TextField(default="")
    # Added by the configuration's `people`, and so disabled when dropped from it.
    from_config = models.BooleanField(default=False)
    # Set on the stand-in that a browser signs in as when it gives an admin token.
    admin_token = models.OneToOneField(Key, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=clock.now)

    objects = PersonManager()

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def address(self, kind: str) -> str:
        """Where a channel of this kind reaches them, or nothing."""
        return str(getattr(self, kind))
