"""A whole installation as one stream of JSON lines, to move it between stores.

The first line names the migration that the rows fit, and the last counts them. In between, each
table is a line with its columns, followed by its rows as arrays.
"""

import base64
import json
import pkgutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.apps import apps
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import Value
from django.db.models.signals import post_migrate

from inbox import migrations
from inbox.models.sql import prepared, sizes
from inbox.services.common import vault
from inbox.services.common.errors import Conflict, Invalid
from inbox.services.operations import installation

_FORMAT = "askhuman-export"
_APP = "inbox"
# What allauth keeps for people. Sessions stay behind.
_OTHER_TABLES = ("mfa.authenticator", "socialaccount.socialaccount")
_UNLIMITED_TYPES = ("TextField", "BinaryField")
_BATCH_ROWS = 200
_BATCH_BYTES = 8 * 1024 * 1024


def write(file: IO[str]) -> int:
    """Write a consistent snapshot, while the service runs or not. Gives the number of rows."""
    print(json.dumps({"format": _FORMAT, "migration": _migration_names()[-1]}), file=file)
    count = 0
    with snapshot():
        for name, model in _tables(apps).items():
            fields = prepared.stored_fields(model)
            columns = [field.attname for field in fields]
            print(json.dumps({"table": name, "columns": columns}), file=file)
            rows = model._base_manager.values_list(*columns)
            long = [one.attname for one in fields if one.get_internal_type() in _UNLIMITED_TYPES]
            for row in sizes.scan(rows, sizes.of(*long) if long else Value(0)):
                print(json.dumps(row, default=_as_text), file=file)
                count += 1
    print(json.dumps({"rows": count}), file=file)
    return count


def _tables(registry: Any) -> dict[str, Any]:
    own = registry.get_app_config(_APP).get_models()
    others = (one for one in registry.get_models() if one._meta.label_lower in _OTHER_TABLES)
    return {str(one._meta.model_name): one for one in (*own, *others)}


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read within it sees the database as it was at one moment."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
            return
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def read(file: IO[str]) -> int:
    """Load an export into a database that holds nothing, or change nothing.

    The rows go into the schema that they came from, and later migrations then bring them on.
    """
    lines = iter(file)
    header = read_header(lines)
    with installation.setup_lock():
        models = _models_at(header.get("migration"))
        with transaction.atomic():
            _check_empty(models)
            count = _load(models, lines)
            if connection.vendor == "postgresql":
                _continue_ids(models.values())
            vault.unwrap(models["installation"].objects.get().data_key)
    return count


def read_header(lines: Iterator[str]) -> dict[str, Any]:
    header = json.loads(next(lines, "{}"))
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise Invalid("This file was not written by `askhuman export`.")
    return header


def _migration_names() -> list[str]:
    return sorted(one.name for one in pkgutil.iter_modules(migrations.__path__) if not one.ispkg)


def _last_applied() -> str:
    if not installation.has_tables():
        return ""
    with connection.cursor() as cursor:
        cursor.execute("SELECT MAX(name) FROM django_migrations WHERE app = %s", [_APP])
        return cursor.fetchone()[0] or ""


def _models_at(migration: object) -> dict[str, Any]:
    """Migrate that far, and give the models as they were then."""
    if not isinstance(migration, str) or migration not in _migration_names():
        raise Invalid("This export is from a later release; upgrade AskHuman first.")
    if _last_applied() > migration:
        raise Conflict("This export is from an earlier release; import it into a new database.")
    models: dict[str, Any] = {}

    def note_models(apps: Any, **_: Any) -> None:
        models.update(_tables(apps))

    post_migrate.connect(note_models)
    try:
        call_command("migrate", _APP, migration, verbosity=0, interactive=False, skip_checks=True)
    finally:
        post_migrate.disconnect(note_models)
    return models


def _continue_ids(models: Iterable[Any]) -> None:
    """PostgreSQL's sequences know nothing of rows that came with their ids."""
    with connection.cursor() as cursor:
        for model in models:
            table, key = model._meta.db_table, model._meta.pk
            if key.get_internal_type().endswith("AutoField"):
                cursor.execute(
                    f'SELECT setval(pg_get_serial_sequence(%s, %s), MAX("{key.column}")) '
                    f'FROM "{table}"',
                    [table, key.column],
                )


def _check_empty(models: dict[str, Any]) -> None:
    if any(models[name].objects.exists() for name in ("agent", "key", "person", "event")):
        raise Conflict("This database is in use; import into a new one.")
    # What merely starting the service leaves behind.
    for model in models.values():
        model.objects.all().delete()


def _load(models: dict[str, Any], lines: Iterable[str]) -> int:
    count = size = 0
    model: Any = None
    fields: list[Any] = []
    batch: list[Any] = []
    for line in lines:
        entry = json.loads(line)
        if batch and (isinstance(entry, dict) or len(batch) >= _BATCH_ROWS or size > _BATCH_BYTES):
            count += len(model.objects.bulk_create(batch))
            batch, size = [], 0
        if isinstance(entry, list):
            values = zip(fields, entry, strict=True)
            batch.append(model(**{field.attname: field.to_python(one) for field, one in values}))
            size += len(line)
        elif "table" in entry:
            model = models[entry["table"]]
            fields = [model._meta.get_field(column) for column in entry["columns"]]
        elif entry == {"rows": count}:
            return count
    raise Invalid("This export is incomplete, so nothing was imported.")
