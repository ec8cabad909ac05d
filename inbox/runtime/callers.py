"""Whose work this is. Threads, memory and waits are shared out between callers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Caller(NamedTuple):
    name: str  # the same for all of an agent's keys
    writes: bool = False  # the work may have to wait for a lock in the database


SERVICE = Caller("service")
current: ContextVar[Caller] = ContextVar("caller", default=SERVICE)


@contextmanager
def acting_as(caller: Caller) -> Iterator[None]:
    token = current.set(caller)
    try:
        yield
    finally:
        current.reset(token)


def doing(*, writes: bool) -> AbstractContextManager[None]:
    """For work whose kind the HTTP method does not tell."""
    return acting_as(Caller(current.get().name, writes))
