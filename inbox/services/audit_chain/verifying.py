"""Checks the audit trail against its chain."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from inbox.models import Chain, Event, EventType, Seal
from inbox.services.audit_chain import sealing
from inbox.services.common import hashes, vault

SEAL_COLUMNS = ("number", "event_id", "digest", "hash", "pruned_at")


@dataclass(frozen=True)
class Trail:
    chain: Chain | None
    events: Iterable[Any]  # as `sealing.as_stored` gives them
    seals: Iterable[Any]  # rows of SEAL_COLUMNS, in order
    key: bytes | None  # without it, only the hashes can be checked


@dataclass
class Report:
    problems: list[str] = field(default_factory=list)
    sealed: int = 0
    pruned: int = 0
    waiting: int = 0  # too new to have been sealed


def stored() -> Trail:
    """Read it within one snapshot of the database."""
    return Trail(
        Chain.objects.first(),
        sealing.as_stored(Event.objects.all()).iterator(sealing.BATCH),
        Seal.objects.order_by("number").values_list(*SEAL_COLUMNS).iterator(sealing.BATCH),
        vault.data_key(),
    )


def check(trail: Trail, checkpoint: tuple[int, str] | None = None) -> Report:
    """`checkpoint` is a number and its hash, as they were seen at some earlier time."""
    checker = _Checker(trail.chain, trail.key)
    checker.read_events(trail.events)
    checker.follow_seals(trail.seals, checkpoint)
    return checker.report


class _Checker:
    def __init__(self, chain: Chain | None, key: bytes | None) -> None:
        self.report = Report()
        self._chain, self._key = chain or Chain(), key
        self._digests: dict[int, bytes] = {}
        self._unsigned: set[int] = set()  # by this service, although they should be
        self._deletions: Counter[datetime] = Counter()  # as retention recorded them
        self._problem = self.report.problems.append

    def read_events(self, events: Iterable[Any]) -> None:
        signatures: set[str] = set()
        for event_id, signature, at, type_, actor, request_id, detail in events:
            content = hashes.content(at, type_, actor, request_id, detail)
            digest = hashes.digest(self._chain.salt, event_id, signature, content)
            if event_id in self._digests:
                self._problem(f"Event {event_id} was inserted: its id is used twice.")
            self._digests[event_id] = bytes.fromhex(digest)
            if signature is None:
                # Only earlier releases wrote events without one.
                is_genuine = not signatures
            else:
                is_genuine = signature not in signatures and (
                    self._key is None or signature == hashes.event_signature(self._key, content)
                )
                signatures.add(signature)
            if not is_genuine:
                self._unsigned.add(event_id)
            elif type_ == EventType.RETENTION_PRUNED:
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
            if pruned_at and event_id not in self._digests:
                missing[pruned_at] += 1
            else:
                self._check_event(event_id, digest)
        self._check_deletions(missing)
        self._check_unsealed()
        self._check_end(last_number, last_hash)
        if checkpoint:
            self._problem(
                f"The chain does not hold checkpoint {checkpoint[0]}: it has been cut short, "
                "rewritten, or restored from an earlier backup."
            )

    def _check_event(self, event_id: int, digest: str) -> None:
        self.report.sealed += 1
        if (found := self._digests.pop(event_id, None)) is None:
            self._problem(f"Event {event_id} was removed.")
        elif found.hex() != digest:
            self._problem(f"Event {event_id} was changed.")
        elif event_id in self._unsigned:
            self._problem(f"Event {event_id} was inserted or changed: the service did not sign it.")

    def _check_deletions(self, missing: Counter[datetime]) -> None:
        self.report.pruned = missing.total()
        for at, count in (missing - self._deletions).items():
            self._problem(
                f"Events were removed: {count} more than retention deleted at {at:%Y-%m-%d %H:%M}."
            )

    def _check_unsealed(self) -> None:
        for event_id in self._digests:
            if event_id <= self._chain.sealed_through or event_id in self._unsigned:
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
