"""Channels, teams, routes and rules.

Only `services.configuration.storage` reads and writes these. Everything else uses the compiled
copy that `config.current()` gives.
"""

from django.db import models

from inbox.models import clock
from inbox.models.fields import JSONText
from inbox.models.person import Person


class Part(models.Model):
    name = models.TextField(primary_key=True)
    position = models.FloatField()  # a fraction, so that one can go between two others
    revision = models.TextField()  # the installation's, when this was last written

    class Meta:
        abstract = True


class Channel(Part):
    type = models.TextField()
    enabled = models.BooleanField(default=True)
    settings = JSONText(default=dict)  # with its secrets masked
    secrets = models.TextField(default="")  # encrypted: the settings that are masked
    default_position = models.IntegerField(null=True)  # its place among the default channels
    changed_at = models.DateTimeField(default=clock.now)  # made, or given a new type or settings


class Team(Part):
    hours = JSONText(null=True)
    rota = JSONText(null=True)


class TeamMember(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, db_index=False, related_name="+")
    person = models.ForeignKey(Person, models.PROTECT, related_name="memberships")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "person"], name="one_membership")]


class Route(Part):
    description = models.TextField(default="")
    remind_every_seconds = models.FloatField(null=True)
    quorum = models.IntegerField(default=1)
    require_sign_in = models.BooleanField(default=False)
    require_passkey = models.BooleanField(default=False)
    link_only = models.BooleanField(default=False)
    standing_approvals = models.BooleanField(default=False)
    exclude_requester = models.BooleanField(default=False)
    agents = JSONText(null=True)  # by name, since an agent may get its first key later


class Step(models.Model):
    route = models.ForeignKey(Route, models.CASCADE, related_name="steps")
    position = models.IntegerField()
    after_seconds = models.FloatField(default=0)
    requester = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["route", "position"], name="step_order")]


class StepEntry(models.Model):
    """One item in a list that a step has."""

    step = models.ForeignKey(Step, models.CASCADE, related_name="+")
    position = models.IntegerField()

    class Meta:
        abstract = True


class StepChannel(StepEntry):
    channel = models.ForeignKey(Channel, models.PROTECT, related_name="+")


class StepPerson(StepEntry):
    person = models.ForeignKey(Person, models.PROTECT, related_name="+")


class StepTeam(StepEntry):
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    on_call = models.BooleanField()  # and not all of its members


class Rule(Part):
    action = models.TextField()
    agent = models.TextField(null=True)  # by name, as on a route
    when = JSONText(null=True)
    effect = models.TextField()
    route = models.ForeignKey(Route, models.PROTECT, null=True, related_name="rules")
    cost = models.TextField(null=True)
    data_sensitivity = models.TextField(null=True)
    ignore = JSONText(default=list)
    limit = JSONText(null=True)
