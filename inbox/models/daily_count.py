from django.db import models

from inbox.models.agent import Agent
from inbox.models.fields import JSONText
from inbox.models.person import Person


class DailyCount(models.Model):
    """How one agent's requests on one route ended on one day, so that insights read few rows.

    A request that went to named people counts in the row without a person, and again in a row
    for each of them.
    """

    day = models.DateField(db_index=True)
    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="+")
    route_name = models.TextField()
    assigned = models.BooleanField()
    person = models.ForeignKey(Person, models.PROTECT, null=True, db_index=False, related_name="+")
    counts = JSONText()  # by outcome, and by span of time to answer
