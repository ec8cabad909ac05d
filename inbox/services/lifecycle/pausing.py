"""Stops an agent. Its open requests and unspent approvals are kept for when it is resumed."""

from django.db import transaction

from inbox.models import Agent, Delivery, EventType, clock
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Conflict, NotFound
from inbox.services.configuration import revisions
from inbox.services.configuration.config_schema import Config


class Paused(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "This agent has been paused, and can do nothing until an admin resumes it.",
            code="agent_paused",
        )


@revisions.Remembered
def _paused_ids() -> frozenset[int]:
    return frozenset(Agent.objects.exclude(paused_at=None).values_list("pk", flat=True))


def check_running(agent: Agent, configuration: Config) -> None:
    """For an agent that came with its key, whose row may be some seconds old."""
    if agent.pk in _paused_ids(configuration):
        raise Paused


def find(name: str) -> Agent:
    if agent := Agent.objects.filter(name=name).first():
        return agent
    raise NotFound(f"No agent is named {name!r}.")


@transaction.atomic
def pause(agent: Agent, *, actor: str) -> None:
    revisions.lock()
    running = Agent.objects.filter(pk=agent.pk, paused_at=None)
    if running.update(paused_at=clock.now(), paused_by=actor):
        _changed(agent, EventType.AGENT_PAUSED, actor)


@transaction.atomic
def resume(agent: Agent, *, actor: str) -> None:
    revisions.lock()
    paused = Agent.objects.filter(pk=agent.pk).exclude(paused_at=None)
    if paused.update(paused_at=None, paused_by=""):
        held = Delivery.objects.filter(
            lane=agent.pk, kind=Delivery.Kind.NOTICE, status="pending", due_at__gt=clock.now()
        )
        held.filter(error="").update(due_at=clock.now())
        _changed(agent, EventType.AGENT_RESUMED, actor)


def _changed(agent: Agent, event_type: EventType, actor: str) -> None:
    revisions.advance()
    audit.record(event_type, actor, agent=agent.name)
    events.announce("access")
