from django.db import models

from inbox.models.agent import Agent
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

    # How they ended.
    approved = models.IntegerField(default=0)
    rejected = models.IntegerField(default=0)
    answered = models.IntegerField(default=0)
    automatic = models.IntegerField(default=0)
    expired = models.IntegerField(default=0)
    cancelled = models.IntegerField(default=0)
    notified = models.IntegerField(default=0)

    # How long a person took to answer. Each answer is in the first of these that holds it.
    within_10s = models.IntegerField(default=0)
    within_30s = models.IntegerField(default=0)
    within_1m = models.IntegerField(default=0)
    within_2m = models.IntegerField(default=0)
    within_5m = models.IntegerField(default=0)
    within_15m = models.IntegerField(default=0)
    within_30m = models.IntegerField(default=0)
    within_1h = models.IntegerField(default=0)
    within_4h = models.IntegerField(default=0)
    within_8h = models.IntegerField(default=0)
    within_1d = models.IntegerField(default=0)
    over_1d = models.IntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["person", "day"], name="daily_count_person")]
