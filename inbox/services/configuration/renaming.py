"""Keeps the stored teams and routes with a person whose email address has changed."""

import json

from inbox.models import Installation, Person, Route, StepPerson, Team
from inbox.services.configuration import storage


def follow(person: Person, previous: str) -> None:
    """Rows name people by id, so most need only a new revision, which has them compiled again."""
    revision = storage.new_revision()
    old, new = (json.dumps(one, ensure_ascii=False) for one in (previous, person.email))
    for team in Team.objects.exclude(rota=None):
        if old in (rota := json.dumps(team.rota, ensure_ascii=False)):
            team.rota, team.revision = json.loads(rota.replace(old, new)), revision
            team.save()
    Team.objects.filter(pk__in=person.memberships.values("team")).update(revision=revision)
    routes = StepPerson.objects.filter(person=person).values("step__route")
    Route.objects.filter(pk__in=routes).update(revision=revision)
    Installation.objects.update(revision=revision)
