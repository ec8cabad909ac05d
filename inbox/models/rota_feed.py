from django.db import models

from inbox.models import clock
from inbox.models.configuration import Team
from inbox.models.fields import JSONText


class RotaFeed(models.Model):
    """A team's calendar feed, and what it said when it was last read whole."""

    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="+")
    url = models.TextField()  # encrypted
    due_at = models.DateTimeField(default=clock.now)
    read_at = models.DateTimeField(null=True)
    error = models.TextField(default="")  # of the latest try
    digest = models.TextField(default="")  # of all that the shifts were worked out from
    shifts = JSONText(default=list)  # each is [from, to, email], in seconds since the epoch
    unmatched = JSONText(default=list)  # some of the shifts that name no member
