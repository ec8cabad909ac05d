"""Lets each process remember rows that seldom change, and still see a change at once.

Every agent call already checks the configuration's revision, so this adds no query to it.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

from inbox.models import Installation
from inbox.services.configuration import storage
from inbox.services.configuration.config_schema import Config

T = TypeVar("T")


def lock() -> None:
    """Wait for other changes. As in `changes.applying`, take it before any request's lock."""
    Installation.objects.select_for_update().only("pk").get()


def advance() -> None:
    """Have every process read again. Call it after the write, in the same transaction."""
    Installation.objects.update(revision=storage.new_revision())


class Remembered(Generic[T]):
    """What `read` gives, kept for as long as `config.current()` gives the same object."""

    def __init__(self, read: Callable[[], T]) -> None:
        self._read = read
        self._last: tuple[Config, T] | None = None

    def __call__(self, configuration: Config) -> T:
        last = self._last
        if last is None or last[0] is not configuration:
            self._last = last = (configuration, self._read())
        return last[1]
