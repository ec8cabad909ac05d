"""The psycopg connection under Django's, for what Django has no call for."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from django.db import (
    DEFAULT_DB_ALIAS,
    DatabaseError,
    IntegrityError,
    OperationalError,
    connections,
)
from django.db.backends.signals import connection_created
from django.dispatch import receiver

if TYPE_CHECKING:  # psycopg is slow to import, and SQLite does without it
    import psycopg

_opened: "WeakKeyDictionary[object, psycopg.Connection[Any]]" = WeakKeyDictionary()


@receiver(connection_created)
def _remember(connection: Any, **_: object) -> None:
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        _opened[connection] = opened = cursor.connection
        # A pooler such as PgBouncer makes up the process id that it announces. It may give each
        # transaction another server, which would not know the statements prepared on the last.
        cursor.execute("SELECT pg_backend_pid()")
        if cursor.fetchone()[0] != opened.info.backend_pid:
            opened.prepare_threshold = None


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
