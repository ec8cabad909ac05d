"""Keeps one agent from filling the service."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Count, Sum

from inbox.models import Agent, clock
from inbox.services.common.errors import TooMany

MAX_OPEN_REQUESTS = 50_000
MAX_OPEN_BYTES = 2 * 1024**3
_RECOUNT_SECONDS = 10.0
_RECOUNT_WHEN_FULL_SECONDS = 0.5
# Counting is too slow for every request. So a process counts, lets in this share of the room
# that was left, and counts again. Near a limit that is every request, in every process.
_SHARE = 8


@dataclass
class _Allowance:
    requests: int
    size: int
    good_until: float
    refusal: TooMany | None = None


_allowances: dict[int, _Allowance] = {}
# One for each agent, since counting a busy agent's requests takes a while.
_locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


def admit(agent: Agent, size: int) -> None:
    """Count a new request against the agent's limits, or raise TooMany."""
    with _locks[agent.pk]:
        allowance = _allowances.get(agent.pk)
        if allowance is None or _is_spent(allowance, size):
            allowance = _allowances[agent.pk] = _count(agent, size)
        allowance.requests -= 1
        allowance.size -= size
    if refusal := allowance.refusal:
        raise TooMany(refusal.detail, retry_after=refusal.retry_after or 1, code=refusal.code)


def forget(agent: Agent) -> None:
    """Count afresh, since requests that were admitted have not been stored after all."""
    with _locks[agent.pk]:
        _allowances.pop(agent.pk, None)


def _is_spent(allowance: _Allowance, size: int) -> bool:
    if time.monotonic() > allowance.good_until:
        return True
    return not allowance.refusal and (allowance.requests < 1 or allowance.size < size)


def _count(agent: Agent, size: int) -> _Allowance:
    minute_ago = clock.after(-60)
    recent = agent.requests.filter(created_at__gt=minute_ago)
    rate_room = settings.RATE_LIMIT - recent.count()
    held = agent.requests.open().aggregate(count=Count("*"), size=Sum("size", default=0))
    open_room, size_room = MAX_OPEN_REQUESTS - held["count"], MAX_OPEN_BYTES - held["size"]
    if rate_room < 1:
        oldest = recent.order_by("created_at").values_list("created_at", flat=True).first()
        refusal = TooMany(
            f"This agent is over its limit of {settings.RATE_LIMIT} new requests a minute.",
            retry_after=int(((oldest or minute_ago) - minute_ago).total_seconds()) + 1,
        )
    elif open_room < 1 or size_room < size:
        refusal = TooMany(
            f"This agent's open requests are at their limit of {MAX_OPEN_REQUESTS:,} or "
            f"{MAX_OPEN_BYTES >> 30} GB; cancel some, or wait for answers.",
            retry_after=60,
            code="too_many_open",
        )
    else:
        good_until = time.monotonic() + _RECOUNT_SECONDS
        return _Allowance(min(rate_room, open_room) // _SHARE, size_room // _SHARE, good_until)
    return _Allowance(0, 0, time.monotonic() + _RECOUNT_WHEN_FULL_SECONDS, refusal)
