"""Runs statements that are repeated, on cursors that keep them prepared."""

import threading
from collections.abc import Sequence
from typing import Any

from inbox.models.sql import driver

_MOST_KEPT = 50
_MOST_CHARACTERS_KEPT = 20_000


def execute(connection: Any, sql: str, parameters: Sequence[Any]) -> int:
    """Gives the number of rows that it changed."""
    cursor = _kept.take(connection, sql)
    cursor.execute(sql, parameters)
    count: int = cursor.rowcount
    _kept.put_back(cursor, sql, parameters)
    return count


def fetch(connection: Any, sql: str, parameters: Sequence[Any]) -> list[Any]:
    """The values of its one row, or none."""
    cursor = _kept.take(connection, sql)
    cursor.execute(sql, parameters)
    rows = cursor.fetchall()
    row = list(rows[0]) if rows else []
    _kept.put_back(cursor, sql, [*parameters, *row])
    return row


class _KeptCursors(threading.local):
    """One for each statement, since psycopg's remembers how to convert that statement's values."""

    def __init__(self) -> None:
        self._is_main_thread = threading.current_thread() is threading.main_thread()  # serves none
        self._opened: object = None
        self._idle: dict[str, Any] = {}

    def take(self, connection: Any, sql: str) -> Any:
        opened = driver.postgres_connection(connection)
        # Django reconnects only as it makes a cursor.
        if opened is None or opened.closed or self._is_main_thread:
            opened = None
        if opened is None or opened is not self._opened:
            self._opened, self._idle = opened, {}
        return self._idle.pop(sql, None) or new(connection)

    def put_back(self, cursor: Any, sql: str, values: Sequence[Any]) -> None:
        """A cursor holds its last values, so one that had large ones is not kept."""
        size = sum([len(value) for value in values if type(value) is str])
        if self._opened and size < _MOST_CHARACTERS_KEPT and len(self._idle) < _MOST_KEPT:
            self._idle[sql] = cursor
        else:
            cursor.close()


_kept = _KeptCursors()


def new(connection: Any) -> Any:
    """On PostgreSQL, one whose statements stay prepared. Django's own send each as new text."""
    opened = driver.postgres_connection(connection)
    if opened is None:
        return connection.cursor()
    from psycopg import Cursor

    usual, opened.cursor_factory = opened.cursor_factory, Cursor
    try:
        return connection.cursor()
    finally:
        opened.cursor_factory = usual
