"""The psycopg connection under Django's, for what Django has no call for.

Nothing here or elsewhere may rely on a session: a pooler can move each transaction to another.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakSet

from django.db import (
    DEFAULT_DB_ALIAS,
    DatabaseError,
    IntegrityError,
    InterfaceError,
    OperationalError,
    connections,
)
from django.db.backends.signals import connection_created
from django.dispatch import receiver

from inbox.models.sql.watchdog import Watch

if TYPE_CHECKING:  # psycopg is slow to import, and SQLite does without it
    import psycopg

# How long one statement of the service may take. Commands, such as an export, have no limit.
QUICK_SECONDS = 4
SLOW_SECONDS = 30
_CHECK_SECONDS = 2
_TRUST_CONNECTION_SECONDS = 1.0
_SQLITE_LOCK_SECONDS = 15
# The second frees the locks of a process that was cut off in the middle of a transaction.
_SESSION_LIMITS = "SET lock_timeout = '4s'; SET idle_in_transaction_session_timeout = '60s'"
# PostgreSQL's codes for a write to a standby, and for the end of an idle transaction.
_CONNECTION_IS_USELESS = ("25006", "25P03")


class ReadOnly(OperationalError):
    def __init__(self) -> None:
        super().__init__("the server is read-only, as a standby is")


class _Thread(threading.local):
    watch: Watch | None = None
    wrappers: ExitStack


_thread = _Thread()
_opened: "WeakKeyDictionary[object, psycopg.Connection[Any]]" = WeakKeyDictionary()
_pooled: WeakSet[object] = WeakSet()


def begin_work(seconds: float = SLOW_SECONDS) -> None:
    """For the service's long-lived threads, before each piece of work.

    Drops a connection that has died or become read-only, so that the next statement opens another.
    From here on, a statement that takes longer than `seconds` raises OperationalError.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    if (watch := _thread.watch) is None:
        watch = _thread.watch = Watch(seconds)
        if connection.vendor == "postgresql":
            _thread.wrappers = ExitStack()  # lasts as long as the thread
            _thread.wrappers.enter_context(connection.execute_wrapper(_watched))
    if (opened := _opened.get(connection)) is not None:
        if not opened.closed and time.monotonic() - watch.used_at > _TRUST_CONNECTION_SECONDS:
            watch.seconds = _CHECK_SECONDS
            with suppress(DatabaseError, InterfaceError):
                check_writable()  # psycopg marks it closed if this fails
        if opened.closed or watch.timed_out:
            connection.close()
    elif connection.vendor == "postgresql":
        connection.close()  # Django keeps a first one that died before `_set_up` saw it
    watch.seconds = seconds


def check_writable() -> None:
    """Raises OperationalError unless the database answers and takes writes. It writes nothing."""
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT 1 FROM sqlite_master LIMIT 1")
            return
        cursor.execute("SELECT current_setting('transaction_read_only')::bool")
        if cursor.fetchone()[0]:
            cursor.connection.close()  # the same address may lead to the new writer next time
            raise ReadOnly


def _watched(execute: Callable[..., Any], sql: str, parameters: Any, many: bool, call: Any) -> Any:
    watch = _thread.watch
    assert watch
    watch.used_at, outer = time.monotonic(), watch.may_cancel  # held inserts run inside this call
    # Outside a transaction, a write is its own commit.
    watch.may_cancel = call["connection"].in_atomic_block or sql.startswith("SELECT")
    try:
        result = execute(sql, parameters, many, call)
    except DatabaseError as error:
        _raise_if_useless(error.__cause__)
        if not watch.timed_out:
            raise
    finally:
        watch.may_cancel = outer
    # Even after a success, since the connection is being ended.
    if watch.timed_out:
        raise OperationalError(f"a statement got no reply in {watch.seconds:g} seconds")
    return result


def _raise_if_useless(error: BaseException | None) -> None:
    if getattr(error, "sqlstate", None) in _CONNECTION_IS_USELESS:
        _opened[connections[DEFAULT_DB_ALIAS]].close()
        raise OperationalError(error) from error


@receiver(connection_created)
def _set_up(connection: Any, **_: object) -> None:
    watch = _thread.watch
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            if watch:
                milliseconds = int(min(watch.seconds, _SQLITE_LOCK_SECONDS) * 1000)
                cursor.execute(f"PRAGMA busy_timeout = {milliseconds}")
            return
        _opened[connection] = opened = cursor.connection
        if watch:
            watch.follow(opened)
            check_writable()  # even to read: a standby may not know of a revocation yet
        # A pooler such as PgBouncer makes up the process id that it announces. It may give each
        # transaction another server, which has neither the last one's statements nor its settings.
        cursor.execute("SELECT pg_backend_pid()")
        if cursor.fetchone()[0] != opened.info.backend_pid:
            opened.prepare_threshold = None
            _pooled.add(opened)
        elif watch:
            cursor.execute(_SESSION_LIMITS)


def is_pooled(connection: object) -> bool:
    """Whether its last connection went through a pooler, and so has no limit on waits for locks."""
    return _opened.get(connection) in _pooled


def postgres_connection(connection: object) -> "psycopg.Connection[Any] | None":
    """The last that Django opened for this connection. None before the first, and on SQLite."""
    return _opened.get(connection)


@contextmanager
def raising_as_django() -> Iterator[None]:
    """Turns psycopg's errors into Django's, which are the ones that callers catch."""
    import psycopg

    try:
        yield
    except psycopg.IntegrityError as error:
        raise IntegrityError(error) from error
    except psycopg.OperationalError as error:
        raise OperationalError(error) from error
    except psycopg.DatabaseError as error:
        _raise_if_useless(error)
        raise DatabaseError(error) from error


@contextmanager
def second_connection() -> "Iterator[psycopg.Connection[Any]]":
    """Another to the same PostgreSQL database. Its failures are raised as Django's would be."""
    import psycopg

    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        first = cursor.connection.info
    with raising_as_django():
        second = psycopg.connect(first.dsn, password=first.password, prepare_threshold=None)
        with closing(second):
            yield second
            second.rollback()
