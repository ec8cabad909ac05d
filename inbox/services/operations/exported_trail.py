"""Reads the audit trail and its chain out of an export, with no database."""

import json
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from operator import itemgetter
from typing import IO, Any
from uuid import UUID

from inbox.models import Chain
from inbox.services.audit_chain.verifying import SEAL_COLUMNS, Trail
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
    tables = _tables(file)
    if not tables["chain"]:
        raise Invalid("This export has no hash chain. Earlier releases wrote none.")
    key = None
    with suppress(vault.WrongSecretKey):
        key, _ = vault.unwrap(tables["installation"][0][0])
    return Trail(
        Chain(**dict(zip(_COLUMNS["chain"], tables["chain"][0], strict=True))),
        sorted(tables["event"], key=itemgetter(0)),
        sorted(tables["seal"], key=itemgetter(0)),
        key,
    )


def _tables(file: IO[str]) -> dict[str, list[tuple[Any, ...]]]:
    archive.read_header(file)
    tables = defaultdict(list)
    table, columns = "", list[str]()
    for line in file:
        if line.startswith("{"):
            heading = json.loads(line)
            table, columns = heading.get("table", ""), heading.get("columns", [])
        elif table in _COLUMNS:
            row = dict(zip(columns, json.loads(line), strict=True))
            tables[table].append(tuple(_value(name, row.get(name)) for name in _COLUMNS[table]))
    return tables


def _value(column: str, value: Any) -> Any:
    match column:
        case "at" | "started_at" | "pruned_at" if value:
            return datetime.fromisoformat(value)
        case "request_id" if value:
            return UUID(value)
        case "detail":
            return json.dumps(value, ensure_ascii=False)
    return value
