"""Writes the audit trail. Call it in the transaction that makes the change."""

import logging
from functools import partial
from typing import Any

from django.db import transaction

from inbox.models import Agent, Event, EventType, Request
from inbox.models.fields import as_stored
from inbox.models.sql import prepared
from inbox.services.common import hashes, vault

logger = logging.getLogger(__name__)

SYSTEM = "system"


def agent_actor(agent: Agent) -> str:
    return f"agent:{agent.name}"


def record(
    event_type: EventType, actor: str, request: Request | None = None, /, **detail: Any
) -> Event:
    """`detail` is shown to auditors, so it holds no secret."""
    request_id = request.pk if request else None
    event = prepared.new(Event, type=event_type, actor=actor, request_id=request_id, detail=detail)
    stored_detail = as_stored(detail)
    content = hashes.content(event.at, event_type, actor, event.request_id, stored_detail)
    event.signature = hashes.event_signature(vault.data_key(), content)
    prepared.insert(event)
    if logger.isEnabledFor(logging.INFO):
        # Without the detail, which holds what agents and people wrote.
        fields = {"actor": actor, "request": request and request.pk}
        transaction.on_commit(partial(logger.info, event_type, extra={"fields": fields}))
    return event
