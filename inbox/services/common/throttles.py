"""Counts what happens in a window of time, across all processes."""

from datetime import timedelta

from inbox.models import Throttle, clock
from inbox.models.sql import prepared


def add(key: str, seconds: float) -> Throttle:
    """Count one more. A window opens with its first, and lasts `seconds`."""
    now = clock.now()
    moments = (now + timedelta(seconds=seconds), now)
    ends_at, stored_now = map(prepared.stored_time, moments)
    counted = Throttle.objects.raw(
        """INSERT INTO inbox_throttle AS old (key, count, ends_at) VALUES (%s, 1, %s)
        ON CONFLICT (key) DO UPDATE SET
            count = CASE WHEN old.ends_at > %s THEN old.count + 1 ELSE 1 END,
            ends_at = CASE WHEN old.ends_at > %s THEN old.ends_at ELSE excluded.ends_at END
        RETURNING *""",
        [key, ends_at, stored_now, stored_now],
    )
    return next(iter(counted))


def count(key: str) -> int:
    current = Throttle.objects.filter(pk=key, ends_at__gt=clock.now())
    return current.values_list("count", flat=True).first() or 0
