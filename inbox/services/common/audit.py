"""Writes the audit trail. Call it in the transaction that makes the change."""

import logging
from functools import partial
from typing import Any

from django.db import transaction

from inbox.models import Agent, Event, EventType, Request, prepared

logger = logging.getLogger(__name__)

SYSTEM = "system"


def agent_actor(agent: Agent) -> str:
    return f"agent:{agent.name}"


def record(
    event_type: EventType, actor: str, request: Request | None = None, /, **detail: Any
) -> None:
    """`detail` is shown to auditors, so it holds no secret."""
    prepared.insert(Event(type=event_type, actor=actor, request=request, detail=detail))
    if logger.isEnabledFor(logging.INFO):
        # Without the detail, which holds what agents and people wrote.
        fields = {"actor": actor, "request": request and request.pk}
        transaction.on_commit(partial(logger.info, event_type, extra={"fields": fields}))
