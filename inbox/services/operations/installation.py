"""Brings the database up to date before a process uses it."""

import pkgutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from filelock import FileLock

from inbox import migrations
from inbox.models import Installation
from inbox.models.sql import driver
from inbox.services.common import vault

_ADVISORY_LOCK_ID = int.from_bytes(b"askhuman", signed=True)
_MIGRATIONS_TABLE = "django_migrations"
_RETRY_SECONDS = 0.05


def prepare() -> None:
    """Migrate, under a lock, and check the secret key. Raises `vault.WrongSecretKey`."""
    with setup_lock():
        if connection.vendor == "sqlite" and not _has_table(_MIGRATIONS_TABLE):
            _create_sqlite_tables()
        if needs_migrating():
            if has_tables():
                _check_secret_key()
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        vault.data_key()


def _create_sqlite_tables() -> None:
    """Spares embedded mode the migrations. Any that are newer than this SQL still apply."""
    sql = resources.files(migrations).joinpath("sqlite_schema.sql").read_text()
    with connection.cursor() as cursor:
        cursor.executescript(f"BEGIN IMMEDIATE; {sql} COMMIT;")


def _check_secret_key() -> None:
    """Before migrating, so that a wrong key leaves the database as its release wrote it."""
    for wrapped in Installation.objects.values_list("data_key", flat=True):
        vault.unwrap(wrapped)


def has_tables() -> bool:
    """Whether any release has been set up on this database."""
    return _has_table(Installation._meta.db_table)


def _has_table(name: str) -> bool:
    on_sqlite = connection.vendor == "sqlite"
    query = (
        "SELECT MAX(name) FROM sqlite_master WHERE name = %s"
        if on_sqlite
        else "SELECT to_regclass(%s)"
    )
    with connection.cursor() as cursor:
        cursor.execute(query, [name])
        return cursor.fetchone()[0] is not None


def needs_migrating() -> bool:
    """Goes by the names of their files, since loading the migrations is slow."""
    if not _has_table(_MIGRATIONS_TABLE):
        return True
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT app, name FROM {_MIGRATIONS_TABLE}")
        return not known_migrations() <= set(cursor.fetchall())


def known_migrations() -> set[tuple[str, str]]:
    """Each one's app and name."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([f"{app.path}/migrations"])
        if not module.ispkg and not module.name.startswith(("_", "~"))
    }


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
