"""Numbers committed events and links them into a hash chain, a moment after they are written.

An event's id is drawn before its transaction commits, so ids become visible out of order. Its
number is given afterwards, under one lock, so a follower of numbers misses nothing.
"""

import secrets
from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, Max, OuterRef, QuerySet, TextField
from django.db.models.functions import Cast

from inbox.models import Chain, Event, Seal, clock
from inbox.models.sql import prepared, sizes
from inbox.services.common import hashes, vault

BATCH = 2000
EVENT_BYTES = sizes.of("detail")
_MOST_EVENTS_A_SECOND = 10_000
# An insert takes this lock before it draws an id, and keeps it until its transaction ends.
_WRITERS = """
    SELECT virtualtransaction FROM pg_locks
    WHERE relation = 'inbox_event'::regclass AND mode = 'RowExclusiveLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND pid IS DISTINCT FROM pg_backend_pid()
"""


def sealed_through() -> int:
    """Every event up to this id is sealed."""
    return Chain.objects.values_list("sealed_through", flat=True).first() or 0


def as_stored(events: QuerySet[Event]) -> QuerySet[Any, Any]:
    """Rows of an id, a signature, and the arguments of `hashes.content`."""
    columns = ("pk", "signature", "at", "type", "actor", "request_id")
    return events.order_by("pk").values_list(*columns, Cast("detail", TextField()))


def seal() -> bool:
    """Seal one batch, and say whether more are waiting."""
    # Looked at first, since a transaction takes SQLite's write lock.
    if not Event.objects.filter(pk__gt=sealed_through()).exists():
        return False
    with transaction.atomic():
        chain = _locked()
        final_id = _final_id(chain)
        recent = Seal.objects.filter(event__gt=chain.sealed_through)
        unsealed = Event.objects.filter(
            ~Exists(recent.filter(event=OuterRef("pk"))), pk__gt=chain.sealed_through
        )
        ids, has_more = sizes.first_batch(unsealed.order_by("pk"), EVENT_BYTES, BATCH)
        rows = list(as_stored(Event.objects.filter(pk__in=ids)))
        _extend(chain, rows)
        reached = min(final_id, ids[-1]) if has_more else final_id
        chain.sealed_through = max(chain.sealed_through, reached)
        chain.save()
    return has_more


def keep_up() -> None:
    """A few batches a tick, so that a long history holds up no other timer."""
    for _ in range(3):
        if not seal():
            return


def seal_all() -> None:
    while seal():
        pass


@transaction.atomic
def skip_ahead() -> None:
    """After a restore, pass any number that a follower may have seen since the backup."""
    chain = _locked()
    unused = int(clock.now().timestamp() * _MOST_EVENTS_A_SECOND)
    chain.next_number = max(chain.next_number, unused)
    chain.save()


def _locked() -> Chain:
    if chain := Chain.objects.select_for_update().first():
        return chain
    chain = Chain(id=1, started_at=clock.now(), salt=secrets.token_hex(16))
    # Seals with no chain mean that its row was deleted. Sealing goes on, but vouches for nothing.
    if last := Seal.objects.order_by("number").last():
        chain.number, chain.hash, chain.next_number = last.number, last.hash, last.number + 1
    else:
        chain.signature = _signature(chain)
    Chain.objects.bulk_create([chain], ignore_conflicts=True)
    return Chain.objects.select_for_update().get()


def _final_id(chain: Chain) -> int:
    """The highest id below which no event can still be committed."""
    highest: int = Event.objects.aggregate(last=Max("pk", default=0))["last"]
    if connection.vendor == "sqlite":  # it has one writer at a time
        return highest
    with connection.cursor() as cursor:
        cursor.execute(_WRITERS)
        writers = [name for (name,) in cursor]
    if not set(writers).isdisjoint(chain.awaited_writers):
        return chain.sealed_through
    final_id = chain.awaited_id if writers else highest
    chain.awaited_id, chain.awaited_writers = highest, writers
    return final_id


def _extend(chain: Chain, rows: list[Any]) -> None:
    was_intact = chain.signature == _signature(chain)
    seals = []
    for event_id, signature, *columns in rows:
        digest = hashes.digest(chain.salt, event_id, signature, hashes.content(*columns))
        chain.number, chain.next_number = chain.next_number, chain.next_number + 1
        chain.hash = hashes.link(chain.hash, chain.number, digest)
        seals.append(
            prepared.new(
                Seal, number=chain.number, event_id=event_id, digest=digest, hash=chain.hash
            )
        )
    prepared.insert_many(seals)
    if was_intact:  # or the next event would vouch for whatever was done to the chain
        chain.signature = _signature(chain)


def _signature(chain: Chain) -> str:
    parts = (chain.started_at, chain.salt, chain.number, chain.hash)
    return hashes.chain_signature(vault.data_key(), *parts)
