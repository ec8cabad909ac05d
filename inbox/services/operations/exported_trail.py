"""Reads the audit trail and its chain out of an export, with no database."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import IO, Any
from uuid import UUID

from inbox.models import Chain
from inbox.services.audit_chain.verifying import SEAL_COLUMNS, Trail, scratch_database
from inbox.services.common import vault
from inbox.services.common.errors import Invalid
from inbox.services.operations import archive

_COLUMNS = {
    "chain": ("id", "started_at", "salt", "number", "hash", "signature", "sealed_through"),
    "event": ("id", "signature", "at", "type", "actor", "request_id", "detail"),
    "seal": SEAL_COLUMNS,
    "installation": ("data_key",),
}


def read(file: IO[str]) -> Trail:
    scratch = scratch_database()
    scratch.execute("CREATE TABLE lines (name TEXT, place INTEGER, line TEXT)")
    scratch.executemany("INSERT INTO lines VALUES (?, ?, ?)", _lines(file))
    scratch.execute("CREATE INDEX in_order ON lines (name, place)")

    def rows(table: str) -> Iterator[tuple[Any, ...]]:
        query = "SELECT line FROM lines WHERE name = ? ORDER BY place"
        for (line,) in scratch.execute(query, [table]):
            yield _row(table, json.loads(line))

    def seals() -> Iterator[tuple[Any, ...]]:
        with closing(scratch):  # they are read last
            yield from rows("seal")

    if not (chains := list(rows("chain"))):
        raise Invalid("This export has no hash chain. Earlier releases wrote none.")
    key = None
    with suppress(vault.WrongSecretKey):
        key, _ = vault.unwrap(next(rows("installation"), ("",))[0])
    fields = dict(zip(_COLUMNS["chain"], chains[0], strict=True))
    return Trail(Chain(**fields), rows("event"), seals(), key)


def _lines(file: IO[str]) -> Iterator[tuple[str, int, str]]:
    """The rows that bear on the trail, which an export holds in no particular order."""
    archive.read_header(file)
    table, columns = "", list[str]()
    for line in file:
        if line.startswith("{"):
            heading = json.loads(line)
            table, columns = heading.get("table", ""), heading.get("columns", [])
        elif table in _COLUMNS:
            named = dict(zip(columns, json.loads(line), strict=True))
            first, *_ = _row(table, named)  # which also finds a damaged row now
            yield table, 0 if table == "installation" else int(first), json.dumps(named)


def _row(table: str, named: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(_value(name, named.get(name)) for name in _COLUMNS[table])


def _value(column: str, value: Any) -> Any:
    match column:
        case "at" | "started_at" | "pruned_at" if value:
            return datetime.fromisoformat(value)
        case "request_id" if value:
            return UUID(value)
        case "detail":
            return json.dumps(value, ensure_ascii=False)
    return value
