"""Has the threads of a process take turns at SQLite's write lock.

SQLite keeps no queue. Whoever finds the lock taken sleeps for longer and longer between tries,
so one write can lose to a stream of later ones until it times out.
"""

import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")


class _Queue:
    def __init__(self) -> None:
        self.front = threading.Lock()  # or whoever has just written could go straight back in
        self.writing = threading.Lock()
        self.timeouts = 0  # of those whose turn it was, so another process has the lock

    def join(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        if not self.front.acquire(timeout=seconds):
            return False
        try:
            return self.writing.acquire(timeout=max(0, deadline - time.monotonic()))
        finally:
            self.front.release()


_queues: defaultdict[str, _Queue] = defaultdict(_Queue)


class Connection(sqlite3.Connection):
    def __init__(self, database: Any, *arguments: Any, **options: Any) -> None:
        self._queue, self._has_turn = _queues[str(database)], False
        self._patience: float | None = None
        super().__init__(database, *arguments, **options)

    def cursor(self, factory: Any = sqlite3.Cursor) -> Any:
        return super().cursor(_taking_turns(factory))

    def commit(self) -> None:
        self._then_pass_turn(super().commit)

    def rollback(self) -> None:
        self._then_pass_turn(super().rollback)

    def close(self) -> None:
        super().close()
        self._pass_turn()

    def __del__(self) -> None:
        self._pass_turn()

    def in_turn(self, execute: Callable[..., Any], sql: str, *parameters: Any) -> Any:
        if not self._has_turn:
            if not sql.startswith(_WRITES) or self.in_transaction:
                return execute(sql, *parameters)
            self._wait_for_turn()
        return self._then_pass_turn(execute, sql, *parameters)

    def _wait_for_turn(self) -> None:
        if self._patience is None:
            self._patience = self.execute("PRAGMA busy_timeout").fetchone()[0] / 1000
        timeouts = self._queue.timeouts
        self._has_turn = self._queue.join(self._patience)
        if not self._has_turn or self._queue.timeouts != timeouts:
            self._pass_turn()
            raise sqlite3.OperationalError("database is locked")

    def _then_pass_turn(self, step: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return step(*arguments)
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                self._queue.timeouts += 1
            raise
        finally:
            if not self.in_transaction:
                self._pass_turn()

    def _pass_turn(self) -> None:
        if self._has_turn:
            self._has_turn = False
            self._queue.writing.release()


@cache
def _taking_turns(base: Any) -> type:
    class Cursor(base):  # type: ignore[misc]
        def execute(self, *statement: Any) -> Any:
            return self.connection.in_turn(super().execute, *statement)

        def executemany(self, *statement: Any) -> Any:
            return self.connection.in_turn(super().executemany, *statement)

    return Cursor
