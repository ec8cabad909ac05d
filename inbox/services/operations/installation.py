"""Brings the database up to date before a process uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from inbox.services.common import vault

_ADVISORY_LOCK_ID = int.from_bytes(b"askhuman", signed=True)


def prepare() -> None:
    """Migrate, under a lock, and check the secret key. Raises `vault.WrongSecretKey`."""
    with setup_lock():
        if needs_migrating():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        vault.data_key()


def needs_migrating() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def setup_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR.setup_lock):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK_ID])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK_ID])
