"""Statements that are built once, for the few that run on every agent call and every notice.

Building a query's SQL costs Django, and planning it costs PostgreSQL, several times what running
it does. Use the ORM everywhere else.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

from inbox.models.sql import batching, cursors, driver, joining

ModelT = TypeVar("ModelT", bound=models.Model)
# What SQLite gives back in the form in which it was stored.
_NATIVE_TO_SQLITE = (models.TextField, models.CharField, models.IntegerField, models.FloatField)
_STORED_AS_IT_IS: dict[type, type] = {
    models.TextField: str,
    models.BooleanField: bool,
    models.FloatField: float,
    models.IntegerField: int,
    models.BigIntegerField: int,
}


class _Statement(NamedTuple):
    sql: str
    constants: Sequence[Any]  # the parameters before the key


class Lookup(Generic[ModelT]):
    """`queryset().filter(pk=key).first()`, from the SQL that the ORM wrote for the first call.

    `only` limits the model's own fields, `related` names to-one relations to load with it, and
    `annotations` gives the type of each annotation to keep.
    """

    def __init__(
        self,
        queryset: Callable[[], models.QuerySet[ModelT]],
        *,
        only: Sequence[str] = (),
        related: Sequence[str] = (),
        annotations: dict[str, models.Field] | None = None,
    ) -> None:
        self._queryset = queryset
        self._only, self._related, self._annotations = only, related, annotations or {}
        self._statement: _Statement | None = None

    def __call__(self, key: object) -> ModelT | None:
        row = self._run(self._statement, key) if self._statement else self._run_with_orm(key)
        if row is None:
            return None
        own, *related = self._tables
        found: ModelT = own.instance(row)
        for table in related:
            if row[table.key_at] is not None:
                setattr(found, table.relation, table.instance(row))
        for place, name in enumerate(self._annotations, start=self._tables[-1].end):
            setattr(found, name, row[place])
        return found

    @cached_property
    def _tables(self) -> list["_Table"]:
        model = self._queryset().model
        tables = [_Table(model, only=self._only)]
        for name in self._related:
            other = model._meta.get_field(name).related_model
            tables.append(_Table(other, relation=name, start=tables[-1].end))
        return tables

    @cached_property
    def _reader(self) -> "_Reader":
        fields = [field for table in self._tables for field in table.fields]
        return _Reader([*fields, *self._annotations.values()])

    def _run_with_orm(self, key: object) -> Sequence[Any] | None:
        executed = []

        def note(execute: Any, sql: str, parameters: Sequence[Any], *rest: Any) -> Any:
            executed.append((sql, parameters))
            return execute(sql, parameters, *rest)

        paths = [path for table in self._tables for path in table.paths]
        rows = self._queryset().filter(pk=key).order_by().values_list(*paths, *self._annotations)
        with connections[DEFAULT_DB_ALIAS].execute_wrapper(note):
            row = next(iter(rows), None)
        if executed:  # Django does not send a query that cannot match
            sql, parameters = executed[-1]  # any before it were to set up the connection
            self._statement = _Statement(sql, parameters[:-1])  # the key's filter came last
        return row

    def _run(self, statement: _Statement, key: object) -> Sequence[Any] | None:
        connection = connections[DEFAULT_DB_ALIAS]
        stored_key = self._tables[0].model._meta.pk.get_db_prep_value(key, connection)
        return self._reader.fetch(connection, statement.sql, [*statement.constants, stored_key])


class _Table:
    """One model's columns, in a row that may hold those of several."""

    def __init__(
        self, model: Any, *, only: Sequence[str] = (), relation: str = "", start: int = 0
    ) -> None:
        self.model, self.relation = model, relation
        self.fields = [
            field
            for field in stored_fields(model)
            if not only or field.primary_key or field.name in only
        ]
        self.names = [field.attname for field in self.fields]
        self.paths = [f"{relation}__{name}" if relation else name for name in self.names]
        self.start, self.end = start, start + len(self.fields)
        self.key_at = start + self.fields.index(model._meta.pk)

    def instance(self, row: Sequence[Any]) -> Any:
        return self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.start : self.end])


class _Reader:
    """Fetches a row, and gives its first values the types that the ORM gives these fields."""

    def __init__(self, fields: Sequence[Any]) -> None:
        self._custom = [
            (place, field.from_db_value)
            for place, field in enumerate(fields)
            if hasattr(field, "from_db_value")
        ]
        self._foreign_to_sqlite = [
            (place, field.to_python)
            for place, field in enumerate(fields)
            if not hasattr(field, "from_db_value") and not isinstance(field, _NATIVE_TO_SQLITE)
        ]

    def fetch(self, connection: Any, sql: str, parameters: Sequence[Any]) -> list[Any] | None:
        row = cursors.fetch(connection, sql, parameters)
        if not row:
            return None
        if connection.vendor == "sqlite":
            for place, to_python in self._foreign_to_sqlite:
                if row[place] is not None:
                    value = to_python(row[place])
                    row[place] = value.replace(tzinfo=UTC) if isinstance(value, datetime) else value
        for place, from_db_value in self._custom:
            row[place] = from_db_value(row[place], None, connection)
        return row


def stored_fields(model: type[models.Model]) -> list[Any]:
    """Those that have a column, in the order in which the model's constructor takes them."""
    fields = model._meta.get_fields()
    return [field for field in fields if field.concrete and not field.many_to_many]


def stored_time(moment: datetime) -> Any:
    """A time, as a parameter for plain SQL."""
    return _TIME.get_db_prep_value(moment, connections[DEFAULT_DB_ALIAS])


_TIME: models.Field = models.DateTimeField()


def returned_row(
    model: type[ModelT], sql: str, parameters: Sequence[Any]
) -> tuple[ModelT, Sequence[Any]] | None:
    """Run a statement that returns `{columns}` of at most one row, and any values after them."""
    table, reader, columns = _reading(model)
    row = reader.fetch(connections[DEFAULT_DB_ALIAS], sql.format(columns=columns), parameters)
    return None if row is None else (table.instance(row), row[table.end :])


@cache
def _reading(model: Any) -> tuple[_Table, _Reader, str]:
    table = _Table(model)
    return table, _Reader(table.fields), ", ".join(f'"{one.column}"' for one in table.fields)


def new(model: type[ModelT], **values: Any) -> ModelT:
    """`model(**values)`, by columns' names. Django takes positional values in half the time."""
    constants, makers = _defaults(model)
    row = constants | values
    if len(row) > len(constants):
        raise TypeError(f"{model.__name__} has no {', '.join(row.keys() - constants.keys())}")
    for name in makers.keys() - values.keys():
        row[name] = makers[name]()
    return model(*row.values())


@cache
def _defaults(model: Any) -> tuple[dict[str, Any], dict[str, Callable[[], Any]]]:
    fields = stored_fields(model)
    makers = {
        one.attname: one.default for one in fields if one.has_default() and callable(one.default)
    }
    constants = {
        one.attname: None if one.attname in makers else one.get_default() for one in fields
    }
    return constants, makers


def insert(row: models.Model) -> None:
    """`row.save(force_insert=True)`, except that a generated id is not read back."""
    statement = _insert_statement(type(row))
    values = [getattr(row, field.attname) for field in statement.fields]
    if not batching.hold(statement.send_many, values):
        connection = connections[DEFAULT_DB_ALIAS]
        stored = _stored(statement.fields, values, connection)
        if not joining.hold(statement.sql, stored):
            cursors.execute(connection, statement.sql, stored)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def insert_many(rows: Sequence[models.Model]) -> None:
    """`bulk_create`, for rows of one model."""
    if rows:
        statement = _insert_statement(type(rows[0]))
        statement.send_many(
            [[getattr(row, one.attname) for one in statement.fields] for row in rows]
        )


def update_if(row: models.Model, expected: dict[str, Any], **values: Any) -> bool:
    """Store these values in the row, provided that it still holds the expected ones."""
    equal = {name: value for name, value in expected.items() if value is not None}
    null = tuple(name for name in expected if name not in equal)
    sql, fields = _update_statement(type(row), tuple(values), ("id", *equal), null)
    connection = connections[DEFAULT_DB_ALIAS]
    stored = _stored(fields, [*values.values(), row.pk, *equal.values()], connection)
    return bool(cursors.execute(connection, sql, stored))


class _Insert:
    def __init__(self, target: str, fields: list[Any]) -> None:
        self.target, self.fields = target, fields
        self.sql = f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})"

    def send_many(self, rows: Sequence[Sequence[Any]]) -> None:
        connection = connections[DEFAULT_DB_ALIAS]
        stored = [_stored(self.fields, row, connection) for row in rows]
        with cursors.new(connection) as cursor:
            if len(stored) == 1:
                cursor.execute(self.sql, stored[0])
            elif connection.vendor == "sqlite":
                cursor.executemany(self.sql, stored)
            else:
                copying = cursor.copy(f"COPY {self.target} FROM STDIN")
                with driver.raising_as_django(), copying as copy:
                    for row in stored:
                        copy.write_row(row)


@cache
def _insert_statement(model: Any) -> _Insert:
    fields = [
        one
        for one in stored_fields(model)
        if not isinstance(one, models.AutoField) and one.db_default is models.NOT_PROVIDED
    ]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return _Insert(f'"{model._meta.db_table}" ({columns})', fields)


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


def _stored(fields: list[Any], values: Sequence[Any], connection: Any) -> list[Any]:
    return [
        # Most values are these, which need no preparing.
        value
        if value is None or _STORED_AS_IT_IS.get(type(field)) is type(value)
        else field.get_db_prep_save(value, connection)
        for field, value in zip(fields, values, strict=True)
    ]
