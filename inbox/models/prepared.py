"""Statements that are compiled once, for the few that run on every agent call and every notice.

Building a query's SQL costs Django, and planning it costs PostgreSQL, several times what running
it does. Use the ORM everywhere else.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.query import get_related_populators

ModelT = TypeVar("ModelT", bound=models.Model)


class _Key(models.Expression):
    """Stands for the primary key while a query is compiled."""

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


class Lookup(Generic[ModelT]):
    """`queryset().filter(pk=key).first()`, with the related rows and annotations that it has."""

    def __init__(self, queryset: Callable[[], models.QuerySet[ModelT]], **_: Any) -> None:
        self._queryset = queryset

    @cached_property
    def _compiled(self) -> tuple[Any, str, Sequence[Any], Any, list[Any]]:
        queryset = self._queryset()
        key = _Key(output_field=queryset.model._meta.pk)
        compiler: Any = queryset.filter(pk=key).query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        # The stubs describe a later Django, where this takes one more argument.
        related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]
        return compiler, sql, parameters, converters, related

    def __call__(self, key: object) -> ModelT | None:
        compiler, sql, parameters, converters, related = self._compiled
        model, columns = compiler.klass_info["model"], compiler.klass_info["select_fields"]
        connection = connections[DEFAULT_DB_ALIAS]
        key = model._meta.pk.get_db_prep_value(key, connection)
        with _cursor(connection) as cursor:
            cursor.execute(sql, [key if isinstance(one, _Key) else one for one in parameters])
            row = next(compiler.apply_converters(cursor.fetchall(), converters), None)
        if row is None:
            return None
        names = [compiler.select[column][0].target.attname for column in columns]
        found: ModelT = model.from_db(DEFAULT_DB_ALIAS, names, [row[column] for column in columns])
        for populator in related:
            populator.populate(row, found)
        for name, column in compiler.annotation_col_map.items():
            setattr(found, name, row[column])
        return found


def returned_row(
    model: type[ModelT], sql: str, parameters: Sequence[Any]
) -> tuple[ModelT, Sequence[Any]] | None:
    """Run a statement that returns `{columns}` of at most one row, and any values after them."""
    compiler, columns, converters = _reading(model)
    with _cursor(connections[DEFAULT_DB_ALIAS]) as cursor:
        cursor.execute(sql.format(columns=", ".join(columns)), parameters)
        row = next(compiler.apply_converters(cursor.fetchall(), converters), None)
    if row is None:
        return None
    return model.from_db(DEFAULT_DB_ALIAS, columns, row[: len(columns)]), row[len(columns) :]


@cache
def _reading(model: Any) -> tuple[Any, list[str], Any]:
    fields = model._meta.concrete_fields
    compiler = model._base_manager.all().query.get_compiler(DEFAULT_DB_ALIAS)
    converters = compiler.get_converters([field.cached_col for field in fields])
    return compiler, [field.column for field in fields], converters


def stored_time(moment: Any) -> Any:
    """A time, as a parameter for plain SQL."""
    return models.DateTimeField().get_db_prep_value(moment, connections[DEFAULT_DB_ALIAS])


def stored_fields(model: type[models.Model]) -> list[Any]:
    fields = model._meta.get_fields()
    return [field for field in fields if field.concrete and not field.many_to_many]


def insert(row: models.Model) -> None:
    """`row.save(force_insert=True)`, except that a generated id is not read back."""
    sql, fields = _insert_statement(type(row))
    _execute(sql, fields, [getattr(row, field.attname) for field in fields])
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update_if(row: models.Model, expected: dict[str, Any], **values: Any) -> bool:
    """Store these values in the row, provided that it still holds the expected ones."""
    equal = {name: value for name, value in expected.items() if value is not None}
    null = tuple(name for name in expected if name not in equal)
    sql, fields = _update_statement(type(row), tuple(values), ("id", *equal), null)
    return bool(_execute(sql, fields, [*values.values(), row.pk, *equal.values()]))


@cache
def _insert_statement(model: Any) -> tuple[str, list[Any]]:
    fields = [one for one in model._meta.concrete_fields if not one.db_returning]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    slots = ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({slots})', fields


@cache
def _update_statement(
    model: Any, changed: tuple[str, ...], equal: tuple[str, ...], null: tuple[str, ...]
) -> tuple[str, list[Any]]:
    field = model._meta.get_field
    changes = ", ".join(f'"{field(name).column}" = %s' for name in changed)
    where = [f'"{field(name).column}" = %s' for name in equal]
    where += [f'"{field(name).column}" IS NULL' for name in null]
    sql = f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {" AND ".join(where)}'
    return sql, [*map(field, changed + equal)]


def _execute(sql: str, fields: list[Any], values: list[Any]) -> int:
    connection = connections[DEFAULT_DB_ALIAS]
    pairs = zip(fields, values, strict=True)
    with _cursor(connection) as cursor:
        cursor.execute(sql, [field.get_db_prep_save(value, connection) for field, value in pairs])
        return int(cursor.rowcount)


def _cursor(connection: Any) -> Any:
    """On PostgreSQL, one whose statements stay prepared. Django's own send each as new text."""
    if connection.vendor != "postgresql":
        return connection.cursor()
    if connection.connection is None:
        connection.ensure_connection()
    with connection.wrap_database_errors:
        return connection._prepare_cursor(connection.Database.Cursor(connection.connection))
