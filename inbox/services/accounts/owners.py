"""Whom an agent belongs to."""

import secrets

from django.db import transaction

from inbox.models import Agent, EventType, Installation, Person, Role, Team
from inbox.runtime import events
from inbox.services.accounts import keys
from inbox.services.common import audit
from inbox.services.common.errors import Conflict, Forbidden, Invalid, NotFound

MAX_PERSONAL_AGENTS = 20


@transaction.atomic
def personal_agent(person: Person, label: str) -> Agent:
    """This person's own agent of this name, made if it is new. `keys.issue` gives it a key."""
    if not person.is_active or person.admin_token_id or person.role == Role.AUDITOR:
        raise Forbidden("Only someone who can answer can have a personal agent.")
    label = label.strip()
    if not keys.AGENT_NAME.fullmatch(label) or len(label) > 24:
        raise Invalid("Name it with 1 to 24 letters, digits, spaces or any of _ . @ -.")
    Person.objects.select_for_update(no_key=True).get(pk=person.pk)
    # The address keeps it from taking the name, and so the rules, of anyone else's agent.
    address = "".join(one if keys.AGENT_NAME.fullmatch(f"a{one}") else "_" for one in person.email)
    name = f"{label} of {address}"[:64].strip()
    if existing := Agent.objects.filter(name=name).first():
        if existing.personal and existing.owner_id == person.pk:
            return existing
        raise Conflict(f"Another agent is named {name!r}; choose another name.")
    if person.agents.filter(personal=True).count() >= MAX_PERSONAL_AGENTS:
        raise Conflict(f"You have {MAX_PERSONAL_AGENTS} agents, the limit; use one's name again.")
    agent = Agent.objects.create(name=name, owner=person, personal=True)
    audit.record(EventType.AGENT_CHANGED, person.email, agent=name, owner=person.email)
    return agent


@transaction.atomic
def set_owner(agent: Agent, owner: Person | None, team: str | None, *, actor: str) -> None:
    """Give an agent to a person, a team or nobody. Call it within `changes.applying`."""
    if (agent.owner, agent.team_id) == (owner, team):
        return
    if agent.personal:
        raise Conflict("A personal agent stays with the person who made it.")
    if owner and team:
        raise Invalid("An agent belongs to a person or to a team, not both.")
    if team and not Team.objects.filter(pk=team).exists():
        raise NotFound(f"No team is named {team!r}.")
    agent.owner, agent.team_id = owner, team
    agent.save(update_fields=["owner", "team"])
    # A new revision has workers look again at requests that were asked during the change.
    Installation.objects.update(revision=secrets.token_hex(8))
    detail = {"owner": owner and owner.email, "team": team}
    audit.record(EventType.AGENT_CHANGED, actor, agent=agent.name, **detail)
    keys.forget_checked()
    events.announce("access")
