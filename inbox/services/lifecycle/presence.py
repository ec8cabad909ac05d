"""Tracks whether an agent is still waiting, and whether it has received its answer.

Reads must stay at one query, so what they learn is gathered in memory and written once a second.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta
from uuid import UUID

from django.db import Error as DatabaseFailure
from django.db import transaction

from inbox.models import Presence, Request, clock
from inbox.runtime import events, threads
from inbox.services.accounts import keys

# An agent that is between two long polls is still waiting.
_BETWEEN_POLLS_SECONDS = 5
_waiting: deque[tuple[UUID, float]] = deque(maxlen=100_000)
_received: deque[UUID] = deque(maxlen=100_000)


def note_waiting(request_id: UUID, seconds: float) -> None:
    _waiting.append((request_id, seconds + _BETWEEN_POLLS_SECONDS))


def note_gone(request_id: UUID) -> None:
    _waiting.append((request_id, 0))


def note_read(request: Request) -> None:
    """The agent was sent this request, and so its outcome if it has one."""
    if request.status in ("answered", "expired", "cancelled"):
        note_received(request.pk)


def note_received(request_id: UUID) -> None:
    _received.append(request_id)


def record_received(request: Request) -> None:
    """As when the agent accepts a callback. Written at once, since a worker does not flush."""
    _write("received_at", {request.pk: clock.now()})


def flush() -> None:
    waiting = dict(_waiting.popleft() for _ in range(len(_waiting)))
    received = {_received.popleft() for _ in range(len(_received))}
    now = clock.now()
    still_waiting = waiting.keys() - received
    _write("waiting_until", {pk: now + timedelta(seconds=waiting[pk]) for pk in still_waiting})
    if received:
        known = Presence.objects.filter(pk__in=received, received_at__isnull=False)
        received -= set(known.values_list("pk", flat=True))
    _write("received_at", dict.fromkeys(received, now))


def _write(field: str, moments: dict[UUID, datetime]) -> None:
    if not moments:
        return
    # Sorted, so that two processes cannot deadlock.
    rows = [Presence(request_id=pk, **{field: moments[pk]}) for pk in sorted(moments)]
    with transaction.atomic():
        Presence.objects.bulk_create(
            rows, update_conflicts=True, update_fields=[field], unique_fields=["request"]
        )
        for pk in moments:
            events.announce("presence", pk)


@asynccontextmanager
async def recording() -> AsyncIterator[None]:
    async def flush_if_needed() -> None:
        if _waiting or _received:
            with suppress(DatabaseFailure):
                await threads.background.run(flush)

    async def flush_forever() -> None:
        while True:
            await asyncio.sleep(1)
            await flush_if_needed()
            if keys.has_waiting():
                with suppress(DatabaseFailure):
                    await threads.background.run(keys.check_waiting)

    writer = asyncio.create_task(flush_forever())
    try:
        yield
    finally:
        writer.cancel()
        await flush_if_needed()
