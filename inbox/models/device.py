import uuid

from django.db import models

from inbox.models import clock
from inbox.models.person import Person


class Device(models.Model):
    """A browser in which a person has turned on push notices."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    person = models.ForeignKey(Person, models.CASCADE, related_name="devices")
    label = models.TextField()  # such as "Safari on iPhone"
    endpoint = models.TextField(unique=True)
    keys = models.TextField()  # encrypted: the browser's public key and its secret
    session = models.TextField()  # a hash of the key of the session that it is signed in with
    signed_in_until = models.DateTimeField()  # after this, its notices hold no content
    created_at = models.DateTimeField(default=clock.now)
    reached_at = models.DateTimeField(null=True)
    error = models.TextField(default="")  # of the last message, if that failed
    paused_until = models.DateTimeField(null=True)  # its push service asked for this

    @property
    def is_signed_in(self) -> bool:
        return self.signed_in_until > clock.now()
