"""What the sender of each kind of delivery gives back, or raises."""

from collections.abc import Callable
from datetime import datetime

from adapters.base import Receipt

# A sender reads what it needs from the database and returns one of these, which runs without a
# connection. It may raise an exception below, and either of the two may raise DeliveryError.
Send = Callable[[], Receipt | None]


class Skip(Exception):
    """There is no longer a reason to send this. An empty message means that nothing is amiss."""


class NotYet(Exception):
    """Look again later. It does not count as an attempt."""

    def __init__(self, due_at: datetime) -> None:
        self.due_at = due_at


class PutAside(Exception):
    """It is not to be sent now, and its row already says what becomes of it."""
