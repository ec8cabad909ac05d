"""Keeps what is stored under a name with its owner: a person's routes, and a rule's budgets."""

import json
from collections import defaultdict

from inbox.models import Budget, Installation, Person, Route, StepPerson, Team
from inbox.services.configuration import storage
from inbox.services.configuration.config_schema import Config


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


def move_budgets(previous: str, name: str) -> None:
    """Give every agent's budget under a rule to its new name. Repeatable; needs a transaction."""
    for key in Budget.objects.filter(pk__endswith=previous).values_list("pk", flat=True):
        agent_id, _, rule_name = key.partition(":")
        if rule_name == previous != name:
            moved = Budget.key_for(agent_id, name)
            Budget.objects.filter(pk=moved).delete()  # left by a rule that was deleted
            Budget.objects.filter(pk=key).update(id=moved)


def follow_rules(saved: Config, config: Config) -> None:
    """A rule counts as renamed if it left, and one came that is like it and like no other."""
    for ignored in ({"name"}, {"name", "limit"}):
        arrived = _only_in(config, saved, ignored)
        for likeness, left in _only_in(saved, config, ignored).items():
            if len(left) == len(arrived[likeness]) == 1:
                move_budgets(left[0], arrived[likeness][0])


def _only_in(config: Config, other: Config, ignored: set[str]) -> defaultdict[str, list[str]]:
    """The names of its rules with limits that the other lacks, grouped by what the rules say."""
    found = defaultdict(list)
    for rule in config.rules:
        if rule.limit and rule.name not in other.rules_by_name:
            said = json.dumps(rule.model_dump(mode="json", exclude=ignored), sort_keys=True)
            found[said].append(rule.name)
    return found
