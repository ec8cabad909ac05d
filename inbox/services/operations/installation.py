"""Brings the database up to date before a process uses it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from filelock import FileLock

from inbox.models import Installation
from inbox.models.sql import driver
from inbox.services.common import vault

_ADVISORY_LOCK_ID = int.from_bytes(b"askhuman", signed=True)
_RETRY_SECONDS = 0.05


def prepare() -> None:
    """Migrate, under a lock, and check the secret key. Raises `vault.WrongSecretKey`."""
    with setup_lock():
        if not has_tables():
            _create_tables()
            _migrate()
        elif needs_migrating():
            _check_secret_key()
            _migrate()
        vault.data_key()


def _migrate(*app: str) -> None:
    call_command("migrate", *app, verbosity=0, interactive=False, skip_checks=True)


def _create_tables() -> None:
    """In one step, which Django records as all the migrations that it replaces.

    It is kept apart from them, or an import could not migrate to the schema of an older export.
    """
    settings.MIGRATION_MODULES["inbox"] = "inbox.migrations.new_database"
    try:
        _migrate("inbox")
    finally:
        del settings.MIGRATION_MODULES["inbox"]


def _check_secret_key() -> None:
    """Before migrating, so that a wrong key leaves the database as its release wrote it."""
    for wrapped in Installation.objects.values_list("data_key", flat=True):
        vault.unwrap(wrapped)


def has_tables() -> bool:
    """Whether any release has been set up on this database."""
    on_sqlite = connection.vendor == "sqlite"
    query = (
        "SELECT MAX(name) FROM sqlite_master WHERE name = %s"
        if on_sqlite
        else "SELECT to_regclass(%s)"
    )
    with connection.cursor() as cursor:
        cursor.execute(query, [Installation._meta.db_table])
        return cursor.fetchone()[0] is not None


def needs_migrating() -> bool:
    try:
        call_command("migrate", "--check", verbosity=0, skip_checks=True)
    except SystemExit:
        return True
    return False


@contextmanager
def setup_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR.setup_lock):
            yield
        return
    # Held by a transaction, since a pooler may move a session, and on a connection of its own,
    # since each migration commits. Those who wait hold none of a pooler's connections.
    with driver.second_connection() as holder:
        locking = ("SELECT 1 WHERE pg_try_advisory_xact_lock(%s)", [_ADVISORY_LOCK_ID])
        while not holder.execute(*locking).rowcount:
            holder.rollback()
            time.sleep(_RETRY_SECONDS)
        holder.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
