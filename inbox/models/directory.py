"""Users and groups as an identity provider has described them over SCIM."""

import uuid

from django.db import models

from inbox.models import clock
from inbox.models.configuration import Team
from inbox.models.fields import JSONText
from inbox.models.person import Person


class DirectoryEntry(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.TextField(unique=True)  # its userName or displayName, in lower case
    external_id = models.TextField(default="", db_index=True)
    attributes = JSONText(default=dict)  # as the provider expects to read them back
    created_at = models.DateTimeField(default=clock.now, db_index=True)
    changed_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True


class DirectoryUser(DirectoryEntry):
    # Null until the provider gives an email address.
    person = models.OneToOneField(Person, models.PROTECT, null=True, related_name="+")
    email = models.TextField(default="")
    active = models.BooleanField(default=True)


class DirectoryGroup(DirectoryEntry):
    # Null if an admin deleted the team. The group's next change makes it again.
    team = models.OneToOneField(Team, models.SET_NULL, null=True, related_name="+")


class DirectoryMember(models.Model):
    group = models.ForeignKey(
        DirectoryGroup, models.CASCADE, db_index=False, related_name="members"
    )
    user = models.ForeignKey(DirectoryUser, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "user"], name="one_group_member")]
