"""Tests that Django's own lookups make too slowly."""

import json
from collections.abc import Collection
from typing import Any

from django.db.models import F, Lookup


class OneOf(Lookup):
    """`field__in` for texts, with the list as one parameter. Django prepares each of its own."""

    prepare_rhs = False

    def __init__(self, field: str, texts: Collection[str]) -> None:
        super().__init__(F(field), tuple(texts))

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::text[])", (*parameters, list(self.rhs))

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} IN (SELECT value FROM json_each(%s))", (*parameters, json.dumps(self.rhs))
