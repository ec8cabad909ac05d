"""Checks the audit trail against its chain."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from inbox.models import Chain, Event, EventType, Seal
from inbox.models.sql import sizes
from inbox.services.audit_chain import sealing
from inbox.services.common import hashes, vault

SEAL_COLUMNS = ("number", "event_id", "digest", "hash", "pruned_at")
_MOST_PROBLEMS = 50


@dataclass(frozen=True)
class Trail:
    chain: Chain | None
    events: Iterable[Any]  # as `sealing.as_stored` gives them
    seals: Iterable[Any]  # rows of SEAL_COLUMNS, in order
    key: bytes | None  # without it, only the hashes can be checked


@dataclass
class Report:
    problems: list[str] = field(default_factory=list)  # the first of them
    problem_count: int = 0
    sealed: int = 0
    pruned: int = 0
    waiting: int = 0  # too new to have been sealed


def stored() -> Trail:
    """Read it within one snapshot of the database."""
    return Trail(
        Chain.objects.first(),
        sizes.scan(sealing.as_stored(Event.objects.all()), sealing.EVENT_BYTES),
        sizes.scan(Seal.objects.values_list(*SEAL_COLUMNS), sizes.of("hash")),
        vault.data_key(),
    )


def scratch_database() -> sqlite3.Connection:
    """A temporary file, for what is too much to hold in memory. It goes when it is closed."""
    return sqlite3.connect("")


def check(trail: Trail, checkpoint: tuple[int, str] | None = None) -> Report:
    """`checkpoint` is a number and its hash, as they were seen at some earlier time."""
    with closing(scratch_database()) as scratch:
        checker = _Checker(trail.chain, trail.key, scratch)
        checker.read_events(trail.events)
        checker.follow_seals(trail.seals, checkpoint)
    return checker.report


class _Checker:
    def __init__(self, chain: Chain | None, key: bytes | None, scratch: sqlite3.Connection) -> None:
        self.report = Report()
        self._chain, self._key = chain or Chain(), key
        self._sql = scratch.execute
        # An event's row goes once its seal has been checked.
        self._sql("CREATE TABLE events (id INTEGER PRIMARY KEY, digest TEXT, is_genuine INTEGER)")
        self._sql("CREATE TABLE signatures (signature TEXT PRIMARY KEY) WITHOUT ROWID")
        self._deletions: Counter[datetime] = Counter()  # as retention recorded them

    def _problem(self, sentence: str) -> None:
        self.report.problem_count += 1
        if len(self.report.problems) < _MOST_PROBLEMS:
            self.report.problems.append(sentence)

    def _is_new(self, table: str, *row: object) -> bool:
        marks = ", ".join("?" * len(row))
        return self._sql(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row).rowcount == 1

    def read_events(self, events: Iterable[Any]) -> None:
        has_met_signature = False
        for event_id, signature, at, type_, actor, request_id, detail in events:
            content = hashes.content(at, type_, actor, request_id, detail)
            digest = hashes.digest(self._chain.salt, event_id, signature, content)
            if signature is None:
                # Only earlier releases wrote events without one.
                is_genuine = not has_met_signature
            else:
                is_genuine = self._is_new("signatures", signature) and (
                    self._key is None or signature == hashes.event_signature(self._key, content)
                )
                has_met_signature = True
            if not self._is_new("events", event_id, digest, is_genuine):
                self._problem(f"Event {event_id} was inserted: its id is used twice.")
            if is_genuine and type_ == EventType.RETENTION_PRUNED:
                self._deletions[at] += _deleted_events(detail)

    def follow_seals(self, seals: Iterable[Any], checkpoint: tuple[int, str] | None) -> None:
        last_number, last_hash = 0, ""
        missing: Counter[datetime] = Counter()
        for number, event_id, digest, hash_, pruned_at in seals:
            if hash_ != hashes.link(last_hash, number, digest):
                self._problem(f"The chain is broken between numbers {last_number} and {number}.")
            last_number, last_hash = number, hash_
            if checkpoint == (number, hash_):
                checkpoint = None
            query = "SELECT digest, is_genuine FROM events WHERE id = ?"
            found = self._sql(query, [event_id]).fetchone()
            if pruned_at and found is None:
                missing[pruned_at] += 1
            else:
                self._check_event(event_id, digest, found)
        self._check_deletions(missing)
        self._check_unsealed()
        self._check_end(last_number, last_hash)
        if checkpoint:
            self._problem(
                f"The chain does not hold checkpoint {checkpoint[0]}: it has been cut short, "
                "rewritten, or restored from an earlier backup."
            )

    def _check_event(self, event_id: int, digest: str, found: tuple[str, bool] | None) -> None:
        self.report.sealed += 1
        if found is None:
            self._problem(f"Event {event_id} was removed.")
            return
        self._sql("DELETE FROM events WHERE id = ?", [event_id])
        actual_digest, is_genuine = found
        if actual_digest != digest:
            self._problem(f"Event {event_id} was changed.")
        elif not is_genuine:
            self._problem(f"Event {event_id} was inserted or changed: the service did not sign it.")

    def _check_deletions(self, missing: Counter[datetime]) -> None:
        self.report.pruned = missing.total()
        for at, count in (missing - self._deletions).items():
            self._problem(
                f"Events were removed: {count} more than retention deleted at {at:%Y-%m-%d %H:%M}."
            )

    def _check_unsealed(self) -> None:
        for event_id, is_genuine in self._sql("SELECT id, is_genuine FROM events ORDER BY id"):
            if event_id <= self._chain.sealed_through or not is_genuine:
                self._problem(f"Event {event_id} was inserted: it is not in the chain.")
            else:
                self.report.waiting += 1

    def _check_end(self, number: int, hash_: str) -> None:
        chain = self._chain
        if (number, hash_) != (chain.number, chain.hash):
            self._problem(
                f"The newest events were removed or replaced: the chain should end at number "
                f"{chain.number}, and ends at {number}."
            )
        elif chain.pk and self._key:
            parts = (chain.started_at, chain.salt, number, hash_)
            if chain.signature != hashes.chain_signature(self._key, *parts):
                self._problem("The chain was cut short or rewritten: the service did not sign it.")


def _deleted_events(detail: str) -> int:
    try:
        return int(json.loads(detail).get("events", 0))
    except (ValueError, TypeError, AttributeError):
        return 0  # it has been tampered with, which its digest will show
