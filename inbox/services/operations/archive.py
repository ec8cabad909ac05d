"""A whole installation as one stream of JSON lines, to move it between stores.

The first line names the migration that the rows fit, and the last counts them. In between, each
table is a line with its columns, followed by its rows as arrays.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from inbox.services.common import vault
from inbox.services.common.errors import Conflict, Invalid
from inbox.services.operations import installation

_FORMAT = "askhuman-export"
_APP = "inbox"
_BATCH_ROWS = 200
_BATCH_BYTES = 8 * 1024 * 1024


def write(file: IO[str]) -> int:
    """Write a consistent snapshot, while the service runs or not. Gives the number of rows."""
    loader = MigrationExecutor(connection).loader
    _, migration = loader.graph.leaf_nodes(_APP)[0]
    print(json.dumps({"format": _FORMAT, "migration": migration}), file=file)
    count = 0
    with _snapshot():
        for model in loader.project_state().apps.get_app_config(_APP).get_models():
            fields = model._meta.concrete_fields
            columns = [field.attname for field in fields]
            print(json.dumps({"table": model._meta.model_name, "columns": columns}), file=file)
            holds_files = any(field.get_internal_type() == "BinaryField" for field in fields)
            rows = model._base_manager.order_by().values_list(*columns)
            for row in rows.iterator(2 if holds_files else _BATCH_ROWS):
                print(json.dumps(row, default=_as_text), file=file)
                count += 1
    print(json.dumps({"rows": count}), file=file)
    return count


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


@contextmanager
def _snapshot() -> Iterator[None]:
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
    header = json.loads(next(lines, "{}"))
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise Invalid("This file was not written by `askhuman export`.")
    with installation.setup_lock():
        models = _models_at(header["migration"])
        with transaction.atomic():
            _check_empty(models)
            count = _load(models, lines)
            with connection.cursor() as cursor:
                for statement in connection.ops.sequence_reset_sql(no_style(), [*models.values()]):
                    cursor.execute(statement)
            vault.unwrap(models["installation"].objects.get().data_key)
    return count


def _models_at(migration: str) -> dict[str, Any]:
    executor, target = MigrationExecutor(connection), (_APP, migration)
    if target not in executor.loader.graph.nodes:
        raise Invalid("This export is from a later release; upgrade AskHuman first.")
    if any(backwards for _, backwards in executor.migration_plan([target])):
        raise Conflict("This export is from an earlier release; import it into a new database.")
    config = executor.migrate([target]).apps.get_app_config(_APP)
    return dict(config.models)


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
