"""Chooses which of a channel's deliveries is sent next, and leases it.

Two ways of choosing alternate. One takes the most pressing delivery of all: by urgency, then by
deadline. The other takes the next agent's most pressing one, so that no agent can keep a channel
to itself by calling everything urgent.
"""

from dataclasses import dataclass
from datetime import timedelta

from django.db import connection

from inbox.models import Delivery, clock
from inbox.models.sql import prepared

LEASE_SECONDS = 30

# A lapsed lease is simply due again.
_FIRST_DUE = """(
    SELECT id FROM inbox_delivery WHERE channel = %s AND due_at <= %s
    AND (position IS NULL OR position = (
        SELECT MIN(position) FROM inbox_delivery WHERE channel = %s AND due_at IS NOT NULL))
    {order} LIMIT 1 {lock})"""
_BY_URGENCY = "ORDER BY priority, give_up_at"
_BY_LANE = "AND lane > %s ORDER BY lane, priority, give_up_at"
_BEFORE_ALL_LANES = -1
_CLAIM = """UPDATE inbox_delivery SET status = 'sending', attempts = attempts + 1, due_at = %s
    WHERE id = {choice}
    RETURNING {{columns}}, EXISTS (
        SELECT 1 FROM inbox_channelstate WHERE inbox_channelstate.channel = %s
        AND paused_until > %s)"""


@dataclass
class _Turn:
    by_lane: bool = False
    last_lane: int = _BEFORE_ALL_LANES


# Each process keeps its own. Threads may race on one, which only shifts whose turn it is.
_turns: dict[str, _Turn] = {}


def claim(channel: str) -> tuple[Delivery, bool] | None:
    """The next delivery that is due, and whether its channel is paused."""
    turn = _turns.setdefault(channel, _Turn())
    by_lane, turn.by_lane = turn.by_lane, not turn.by_lane
    moment = clock.now()
    moments = (moment + timedelta(seconds=LEASE_SECONDS), moment)
    lease_end, now = map(prepared.stored_time, moments)
    lock = "FOR UPDATE SKIP LOCKED" if connection.vendor == "postgresql" else ""
    choice = _FIRST_DUE.format(order=_BY_LANE if by_lane else _BY_URGENCY, lock=lock)
    parameters: list[object] = [channel, now, channel]
    if by_lane:
        choice = f"COALESCE({choice}, {choice})"  # after the last lane comes the first
        parameters = [*parameters, turn.last_lane, *parameters, _BEFORE_ALL_LANES]
    claimed = prepared.returned_row(
        Delivery, _CLAIM.format(choice=choice), [lease_end, *parameters, channel, now]
    )
    if claimed is None:
        return None
    delivery, (is_paused,) = claimed
    if by_lane:
        turn.last_lane = delivery.lane
    return delivery, is_paused
