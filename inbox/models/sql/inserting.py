"""Stores a number of rows that may be one or hundreds, as a team's are."""

from collections.abc import Collection
from contextlib import nullcontext

from django.db.models import Model

from inbox.models.sql import batching, prepared

_MOST_ONE_BY_ONE = 4  # a batch takes three statements of its own


def insert_all(rows: Collection[Model]) -> None:
    is_worth_a_batch = len(rows) > _MOST_ONE_BY_ONE and not batching.is_active()
    with batching.batch() if is_worth_a_batch else nullcontext():
        for row in rows:
            prepared.insert(row)
