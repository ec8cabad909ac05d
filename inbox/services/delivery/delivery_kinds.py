"""Who sends each kind of delivery. Named, not imported, since most of them fill the outbox too."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

from adapters.base import Receipt
from inbox.models import Delivery

Send = Callable[[], Receipt | None]


class Skip(Exception):
    """There is no longer a reason to send this. An empty message means that nothing is amiss."""


class NotYet(Exception):
    """Look again later. It does not count as an attempt."""

    def __init__(self, due_at: datetime) -> None:
        self.due_at = due_at


class Handlers(NamedTuple):
    """Functions in inbox.services, each of which takes the delivery."""

    # Reads what it needs from the database and returns a `Send`, which runs without a connection.
    # It may raise Skip or NotYet, and either of the two may raise DeliveryError.
    sender: str
    # These run in the transaction that records the result.
    on_delivered: str | None = None
    on_failed: str | None = None


HANDLERS: dict[str, Handlers] = {
    Delivery.Kind.NOTICE: Handlers("notices:sender"),
    Delivery.Kind.REMINDER: Handlers("notices:sender"),
    Delivery.Kind.PERSONAL_LINK: Handlers("notices:sender"),
    Delivery.Kind.REWRITE: Handlers("notices:rewriter"),
    Delivery.Kind.DIGEST: Handlers("digests:sender", on_failed="digests:fail_folded"),
    Delivery.Kind.SIGN_IN: Handlers("sign_in_links:sender"),
    Delivery.Kind.CALLBACK: Handlers("callbacks:sender", on_delivered="callbacks:record_received"),
    Delivery.Kind.MESSAGE: Handlers(
        "message_callbacks:sender", on_delivered="message_callbacks:record_received"
    ),
}


@cache
def function(name: str) -> Callable[[Delivery], Any]:
    found: Callable[[Delivery], Any] = resolve_name(f"inbox.services.delivery.{name}")
    return found
