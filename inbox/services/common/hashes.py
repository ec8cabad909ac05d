"""What the audit trail's signatures and hashes are made of. Stored chains depend on every byte."""

import hashlib
import hmac
import json
from datetime import UTC, datetime
from uuid import UUID


def content(at: datetime, type_: str, actor: str, request_id: UUID | None, detail: str) -> bytes:
    """An event's columns, with `detail` as it is stored."""
    moment = at.astimezone(UTC).isoformat(timespec="microseconds")
    columns = json.dumps([moment, type_, actor, request_id and request_id.hex])
    return (columns + detail).encode(errors="surrogatepass")


def event_signature(key: bytes, content: bytes) -> str:
    # hmac.digest would let go of the interpreter, while a write holds its locks.
    return hmac.new(key, b"event\0" + content, "sha256").digest()[:16].hex()


def digest(salt: str, event_id: int, signature: str | None, content: bytes) -> str:
    return hashlib.sha256(f"{salt}:{event_id}:{signature or ''}:".encode() + content).hexdigest()


def link(previous: str, number: int, digest: str) -> str:
    return hashlib.sha256(f"{previous}:{number}:{digest}".encode()).hexdigest()


def chain_signature(key: bytes, started_at: datetime, salt: str, number: int, hash_: str) -> str:
    text = f"chain\0{started_at.astimezone(UTC).isoformat()}:{salt}:{number}:{hash_}"
    return hmac.digest(key, text.encode(), "sha256").hex()
