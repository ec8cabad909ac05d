"""A transaction whose inserts reach PostgreSQL as one statement, since each trip there is costly.

As in `batching`, they are sent before any other statement runs.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction

from inbox.models.sql import batching, cursors, driver


class _Inserts:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._held: dict[str, Sequence[Any]] = {}

    def add(self, sql: str, parameters: Sequence[Any]) -> None:
        if sql in self._held:  # the parts of a statement draw their ids in no set order
            self.send()
        self._held[sql] = parameters

    def send(self) -> None:
        held, self._held = self._held, {}
        if held:
            parameters = [value for values in held.values() for value in values]
            cursors.execute(self._connection, _joined(*held), parameters)

    def send_and_execute(self, execute: Callable[..., Any], *statement: Any) -> Any:
        self.send()
        return execute(*statement)


@lru_cache
def _joined(*inserts: str) -> str:
    parts = ", ".join(f"part{place} AS ({sql})" for place, sql in enumerate(inserts[:-1]))
    return f"WITH {parts} {inserts[-1]}" if parts else inserts[-1]


_current: ContextVar[_Inserts | None] = ContextVar("inserts", default=None)


def hold(sql: str, parameters: Sequence[Any]) -> bool:
    """Says whether there is a transaction to hold the insert."""
    if inserts := _current.get():
        inserts.add(sql, parameters)
    return inserts is not None


def atomic(*, savepoint: bool = True) -> AbstractContextManager[None]:
    """`transaction.atomic`, but an insert that breaks a constraint raises later than it is made."""
    connection = connections[DEFAULT_DB_ALIAS]
    if batching.is_active():  # which is all or nothing already
        return nullcontext()
    if connection.vendor != "postgresql" or _current.get():
        return transaction.atomic(savepoint=savepoint)
    return _joining(connection, savepoint)


@contextmanager
def _joining(connection: Any, savepoint: bool) -> Iterator[None]:
    inserts, is_outermost = _Inserts(connection), transaction.get_autocommit()
    with (
        transaction.atomic(savepoint=savepoint),
        connection.execute_wrapper(inserts.send_and_execute),
    ):
        # One statement is a transaction by itself. So if nothing else is run, the inserts go
        # with no BEGIN or COMMIT, as the first hook. If they fail, Django runs no later hook.
        transaction.on_commit(inserts.send)
        token = _current.set(inserts)
        try:
            yield
        finally:
            _current.reset(token)
        # Behind a pooler only cancelling ends a wait for a lock, and a commit is never cancelled.
        needs_commit = not is_outermost or _has_begun(connection) or driver.is_pooled(connection)
        if needs_commit and not transaction.get_rollback():
            inserts.send()


def _has_begun(connection: Any) -> bool:
    """psycopg sends BEGIN only with a transaction's first statement."""
    opened = driver.postgres_connection(connection)
    return opened is None or opened.info.transaction_status.name != "IDLE"
