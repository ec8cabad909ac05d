"""Learns how many connections a mail server takes at once, by opening more until it objects."""

import threading
import time
from collections.abc import Callable
from functools import cache

from adapters.base import DeliveryError
from adapters.email.settings import EmailSettings

HOLD_SECONDS = 60  # after an objection, before more are tried again
_WAIT_SECONDS = 8  # with one conversation, this is within a delivery's lease
_FIRST_LIMIT = 8
_MICROSOFT_LIMIT = 3
_MICROSOFT_HOSTS = ("smtp.office365.com", "smtp.office365.us", "smtp-mail.outlook.com")


class Busy(DeliveryError):
    """The server did not take the message, perhaps because too many connections are open."""


class Connections:
    """Those of this process to one account."""

    def __init__(self, most: int) -> None:
        self.limit = min(most, _FIRST_LIMIT)
        self._most = most
        self._open = 0
        self._held_until = 0.0
        self._changed = threading.Condition()

    def run(self, converse: Callable[[], None]) -> None:
        """A message that was turned away for our own crowding goes again in its turn."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            place = self._enter(deadline)
            try:
                converse()
            except Busy:
                if not self._back_off(place) or time.monotonic() > deadline:
                    raise
            else:
                return self._grow(place)
            finally:
                self._leave()

    def _enter(self, deadline: float) -> int:
        """How many are open with this one."""
        with self._changed:
            seconds = deadline - time.monotonic()
            if not self._changed.wait_for(lambda: self._open < self.limit, seconds):
                raise DeliveryError("The mail server takes no more connections just now.")
            self._open += 1
            return self._open

    def _leave(self) -> None:
        with self._changed:
            self._open -= 1
            self._changed.notify_all()

    def _back_off(self, place: int) -> bool:
        """False if it was alone, so that the cause lies elsewhere."""
        with self._changed:
            if others := max(place, self._open) - 1:
                self.limit = min(self.limit, others)
                self._held_until = time.monotonic() + HOLD_SECONDS
            return others > 0

    def _grow(self, place: int) -> None:
        with self._changed:
            if time.monotonic() >= self._held_until:
                self.limit = min(self._most, max(self.limit, 2 * place))


def to_server_of(settings: EmailSettings) -> Connections:
    most = settings.max_connections
    if settings.host.lower() in _MICROSOFT_HOSTS:
        most = min(most, _MICROSOFT_LIMIT)
    return _of_account(settings.host, settings.port, settings.username or settings.sender, most)


@cache
def _of_account(host: str, port: int | None, user: str, most: int) -> Connections:
    return Connections(most)
