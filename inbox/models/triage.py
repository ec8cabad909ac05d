from django.db import models

from inbox.models.person import Person
from inbox.models.request import Request


class Mark(models.Model):
    """Keeps a request out of one person's inbox: snoozed until a time or, without one, read."""

    request = models.ForeignKey(Request, models.CASCADE, db_index=False, related_name="marks")
    person = models.ForeignKey(Person, models.CASCADE, db_index=False, related_name="+")
    until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "person"], name="one_mark")]
        indexes = [models.Index(fields=["person", "until"], name="mark_person")]


class SearchText(models.Model):
    """What search knows of a request. On PostgreSQL a migration adds a GIN index of the words."""

    request = models.OneToOneField(Request, models.CASCADE, primary_key=True)
    created_at = models.DateTimeField()  # the request's
    words = models.TextField()  # each once, folded, with a space before it
    # Gathered by an earlier release, which split words another way. The tick gathers them again.
    outdated = models.BooleanField(db_default=True)

    class Meta:
        indexes = [
            models.Index(fields=["created_at", "request"], name="wording_newest"),
            models.Index(
                fields=["created_at"], condition=models.Q(outdated=True), name="search_outdated"
            ),
        ]
