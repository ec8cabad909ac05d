"""Ends statements that take too long, from this side of the connection.

The server's own `statement_timeout` would not do. A transaction pooler keeps no session settings,
and a server that has gone silent sends no error.
"""

import os
import socket
import threading
import time
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

if TYPE_CHECKING:
    import psycopg

_LOOK_SECONDS = 0.5
_CANCEL_SECONDS = 1


class Watch:
    """One thread's use of its connection. The thread writes here, and the watchdog reads."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.opened: psycopg.Connection[Any] | None = None
        self.used_at = 0.0  # when the last statement began
        self.may_cancel = False  # False during a commit
        self.timed_out = False
        self._seen_at, self._looks = 0.0, 0

    def follow(self, opened: "psycopg.Connection[Any]") -> None:
        self.opened, self.timed_out = opened, False
        with _lock:
            _watches.add(self)
            _start()

    def look(self) -> None:
        """Counts looks and not time, so that a process that was suspended blames nobody."""
        opened = self.opened
        is_busy = opened is not None and opened.info.transaction_status.name == "ACTIVE"
        self._looks = self._looks + 1 if is_busy and self._seen_at == self.used_at else 0
        self._seen_at = self.used_at
        if self._looks * _LOOK_SECONDS >= self.seconds and not self.timed_out:
            self.timed_out = True
            threading.Thread(target=_end, args=(opened, self.may_cancel), daemon=True).start()


_watches: WeakSet[Watch] = WeakSet()
_lock = threading.Lock()


@cache
def _start() -> None:
    threading.Thread(target=_look_forever, name="database-watchdog", daemon=True).start()


def _look_forever() -> None:
    while True:
        time.sleep(_LOOK_SECONDS)
        _look()


def _look() -> None:
    with _lock:
        for watch in _watches:
            watch.look()


def _end(opened: "psycopg.Connection[Any]", may_cancel: bool) -> None:
    from psycopg import Error

    # A commit is never cancelled: one that waits for a standby would take effect without it,
    # and the caller's retry would then be told of a row that a failover can lose.
    if may_cancel:
        with suppress(Error):  # or the server would go on waiting, and fill up with such calls
            opened.cancel_safe(timeout=_CANCEL_SECONDS)
    with suppress(Error, OSError), socket.socket(fileno=os.dup(opened.fileno())) as same:
        if not opened.closed:  # or the number may be another socket's by now
            same.shutdown(socket.SHUT_RDWR)
