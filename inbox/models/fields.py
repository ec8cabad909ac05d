import json
from typing import Any

from django.db import models

as_stored = json.JSONEncoder(ensure_ascii=False).encode


class JSONText(models.Field):
    """JSON kept as text. PostgreSQL's `jsonb` would reorder keys and refuse NUL."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        if value is None:
            return None
        return "[]" if value == [] else "{}" if value == {} else as_stored(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        if value is None:
            return None
        # Most of a request's columns are empty, and the parser is slow to start.
        return [] if value == "[]" else {} if value == "{}" else json.loads(value)
