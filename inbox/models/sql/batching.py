"""Lets code that stores one thing store hundreds quickly, without being written twice.

Inside `batch()`, inserts are held back and sent together. They are sent before any other statement
runs, so every query still sees all that was stored before it.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from django.db import connection, transaction

T = TypeVar("T")
Send = Callable[[Sequence[Sequence[Any]]], None]


class Batch:
    def __init__(self) -> None:
        self.held: dict[Send, list[Sequence[Any]]] = {}
        self.known: dict[Hashable, Any] = {}

    def flush(self) -> None:
        held, self.held = self.held, {}
        for send, rows in held.items():
            send(rows)

    def flush_and_execute(self, execute: Callable[..., Any], *statement: Any) -> Any:
        self.flush()
        return execute(*statement)


_current: ContextVar[Batch | None] = ContextVar("batch", default=None)


@contextmanager
def batch() -> Iterator[None]:
    """One transaction. An insert that breaks a constraint raises later than it was made."""
    new = Batch()
    with transaction.atomic(), connection.execute_wrapper(new.flush_and_execute):
        token = _current.set(new)
        try:
            yield
            new.flush()
        finally:
            _current.reset(token)


def is_active() -> bool:
    return _current.get() is not None


def hold(send: Send, row: Sequence[Any]) -> bool:
    """Says whether there is a batch to hold the row."""
    if current := _current.get():
        current.held.setdefault(send, []).append(row)
    return current is not None


def once(read: Callable[[], T], key: Hashable) -> T:
    """`read()`, which a batch calls only once for each key. For what the batch cannot change."""
    current = _current.get()
    if current is None:
        return read()
    if key not in current.known:
        current.known[key] = read()
    value: T = current.known[key]
    return value
