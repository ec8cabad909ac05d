"""Reads rows in batches that are bounded in bytes as well as in number.

The database measures the rows first, so what does not fit is never read.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import add
from typing import Any

from django.db.models import Expression, Func, IntegerField, Q, QuerySet

# As stored. Parsed JSON can take thirty times as much, on each of several threads.
BATCH_BYTES = 2 * 1024 * 1024
# The command line asks for a page of two, to learn whether a short id is ambiguous.
_FEWEST = 2
_SCAN_ROWS = 2000


class _Bytes(Func):
    """PostgreSQL knows this without reading the value."""

    template = "COALESCE(OCTET_LENGTH(%(expressions)s), 0)"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "COALESCE(LENGTH(CAST(%(expressions)s AS BLOB)), 0)"
        return self.as_sql(compiler, connection, template=template, **context)


def of(*columns: str) -> Expression:
    """The bytes that these text or binary columns hold together."""
    total: Expression = reduce(add, map(_Bytes, columns))
    return total


def count_fitting(sizes: Iterable[int], room: int | None = None) -> int:
    """How many of the first make one batch."""
    count = total = 0
    for size in sizes:
        total += size
        if count >= _FEWEST and total > (room or BATCH_BYTES):
            break
        count += 1
    return count


def first_batch(
    rows: QuerySet[Any, Any], size: Expression, limit: int, room: int | None = None
) -> tuple[list[Any], bool]:
    """The keys of the first of these ordered rows that fit, and whether any were left out."""
    found = list(rows.values_list("pk", size)[: limit + 1])
    count = count_fitting((size for _, size in found[:limit]), room)
    return [pk for pk, _ in found[:count]], count < len(found)


def scan(rows: QuerySet[Any, Any], size: Expression, by: str = "pk") -> Iterator[Any]:
    """Every row, in order of a column that is never null. A leading `-` reverses the order.

    Each batch is a query of its own, so this needs no cursor on the server.
    """
    column = by.removeprefix("-")
    beyond, sign = ("gt", "") if column == by else ("lt", "-")
    ordered = remaining = rows.order_by(*dict.fromkeys([by, f"{sign}pk"]))

    def after(value: Any, pk: Any) -> Q:
        is_past = Q(**{f"{column}__{beyond}": value}) | Q(**{f"pk__{beyond}": pk})
        return is_past & Q(**{f"{column}__{beyond}e": value})

    while measured := list(remaining.values_list(size, column, "pk")[:_SCAN_ROWS]):
        while measured:
            count = count_fitting(size for size, *_ in measured)
            (_, value, pk), measured = measured[count - 1], measured[count:]
            # The range lets an index stop at the batch's end.
            up_to = Q(**{f"{column}__{'gte' if sign else 'lte'}": value})
            yield from remaining.filter(up_to).exclude(after(value, pk))
            remaining = ordered.filter(after(value, pk))
