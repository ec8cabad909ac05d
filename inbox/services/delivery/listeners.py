"""Runs each bot's listener in one process at a time, under a lease in the database."""

import logging
import secrets
import threading
import time
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from django.db import Error as DatabaseFailure
from django.db import transaction
from django.db.models import Min, Q, QuerySet

from adapters.base import Adapter, DeliveryError
from adapters.replies import Feedback, Incoming, Listens
from inbox.models import Delivery, Listener, Request, clock
from inbox.runtime import threads
from inbox.services.delivery import channels, replies, sending

logger = logging.getLogger(__name__)

LEASE_SECONDS = 15
_RENEW_SECONDS = 3
_MOST_CAUGHT_UP = 1000
_MAX_PAUSE_SECONDS = 60
_FIRST_PAUSE_SECONDS = 0.25
_FAILED = Feedback("Nothing was recorded, since something went wrong. Use the link, or the inbox.")


class LeasedListener:
    """Runs one bot's listener while this process holds its lease, and is its `ListenerContext`."""

    def __init__(self, account: str, adapter: Adapter[Any]) -> None:
        self.account, self.adapter = account, adapter
        self._holder = secrets.token_hex(8)
        self._renewed_at = time.monotonic()
        self._ended = threading.Event()
        self._state: tuple[bool, str] = (False, "")
        self._failures = 0
        self._connected_at = self._renewed_at

    def _row(self) -> QuerySet[Listener]:
        return Listener.objects.filter(pk=self.account, holder=self._holder)

    def take_lease(self) -> bool:
        lease_until = clock.after(LEASE_SECONDS)
        mine = Listener(self.account, self._holder, lease_until)
        Listener.objects.bulk_create([mine], ignore_conflicts=True)
        free = Q(holder=self._holder) | Q(lease_until__lte=clock.now())
        fields = {"holder": self._holder, "lease_until": lease_until, "connected": False}
        return bool(Listener.objects.filter(free, pk=self.account).update(**fields, error=""))

    def renew_lease(self) -> bool:
        if (now := time.monotonic()) - self._renewed_at < _RENEW_SECONDS:
            return True
        if not self.is_running() or not self._row().update(lease_until=clock.after(LEASE_SECONDS)):
            return False
        self._renewed_at = now
        return True

    def end(self) -> None:
        self._ended.set()
        self._row().update(lease_until=clock.now(), connected=False)

    def is_running(self) -> bool:
        if time.monotonic() - self._renewed_at >= LEASE_SECONDS:
            self._ended.set()
        return not self._ended.is_set()

    def run(self) -> None:
        assert isinstance(self.adapter, Listens)
        while self.is_running():
            try:
                channels.calling(self.adapter, self.adapter.listen, self)()
                self._ended.wait(_FIRST_PAUSE_SECONDS)
            except Exception as cause:
                self._recover_from(cause)

    def _recover_from(self, cause: Exception) -> None:
        if not self.is_running():
            return
        if isinstance(cause, DeliveryError):
            error = cause
        elif isinstance(cause, DatabaseFailure):
            error = DeliveryError("The database was away.")
        else:
            logger.error("The listener %s failed unexpectedly.", self.account, exc_info=cause)
            error = DeliveryError("Listening failed unexpectedly.", detail=type(cause).__name__)
        with suppress(DatabaseFailure):
            self._report(connected=False, error=f"Replies are not read. {channels.in_words(error)}")
        pause = max(_FIRST_PAUSE_SECONDS * 2 ** min(self._failures, 10), error.retry_after or 0)
        self._failures += 1
        self._ended.wait(min(pause, _MAX_PAUSE_SECONDS))

    def _report(self, *, connected: bool, error: str) -> None:
        if (connected, error) != self._state:
            if error:
                logger.warning("%s: %s", self.account, error)
            threads.background.call(lambda: self._row().update(connected=connected, error=error))
            self._state = (connected, error)

    def connected(self) -> None:
        # Only a connection that has lasted counts, or one that always drops would be hammered.
        now = time.monotonic()
        if now - self._connected_at > _RENEW_SECONDS:
            self._failures = 0
        self._connected_at = now
        self._report(connected=True, error="")

    def receive(self, incoming: Incoming) -> Feedback | None:
        attempt = partial(threads.background.call, replies.receive, self.account, incoming)
        try:
            return replies.patiently(attempt)
        except replies.UnknownMessage:
            return replies.to_unknown_message(incoming)
        except DatabaseFailure:
            raise
        except Exception:
            # It would fail again each time, and hold up every reply behind it.
            logger.exception("A reply to %s could not be recorded.", self.account)
            return _FAILED

    def open_messages(self) -> list[dict[str, Any]]:
        return threads.background.call(_open_messages, self.account)

    def has_sent(self, message_id: str) -> bool:
        return threads.background.call(
            lambda: _sent_by(self.account).filter(pk=message_id).exists()
        )

    def asking_since(self) -> datetime | None:
        return threads.background.call(_asking_since, self.account)

    def report_failure(self, message_id: str, error: DeliveryError) -> None:
        threads.background.call(_record_failure, self.account, message_id, error)

    def cursor(self) -> str:
        return threads.background.call(lambda: Listener.objects.get(pk=self.account).cursor)

    def save_cursor(self, cursor: str) -> None:
        threads.background.call(lambda: self._row().update(cursor=cursor))


def _sent_by(account: str) -> QuerySet[Delivery]:
    return Delivery.objects.filter(channel__in=replies.accounts().get(account, {}))


def _asking_since(account: str) -> datetime | None:
    asking = _sent_by(account).filter(request__in=Request.objects.open())
    since: datetime | None = asking.aggregate(since=Min("created_at"))["since"]
    return since


@transaction.atomic
def _record_failure(account: str, delivery_id: str, error: DeliveryError) -> None:
    sent = _sent_by(account).filter(pk=delivery_id, status__in=("sending", "delivered"))
    # Requests are locked before their deliveries everywhere, so that nothing deadlocks.
    Request.objects.filter(pk__in=sent.values("request")).select_for_update(no_key=True).first()
    if delivery := sent.select_for_update().first():
        sending.record_failure(delivery, error)


def _open_messages(account: str) -> list[dict[str, Any]]:
    sent = _sent_by(account).filter(message_key__isnull=False, request__settled_at__isnull=True)
    return list(sent.order_by("-created_at").values_list("reference", flat=True)[:_MOST_CAUGHT_UP])


class Supervisor:
    """The listeners of one process."""

    def __init__(self) -> None:
        self._running: dict[str, LeasedListener] = {}

    def update(self) -> None:
        """Follow the configuration, renew leases, and take up those that are free."""
        first_of = {key: next(iter(one.values())) for key, one in replies.accounts().items()}
        wanted = {key: one for key, one in first_of.items() if isinstance(one, Listens)}
        for account, listener in list(self._running.items()):
            is_same = account in wanted and wanted[account].settings == listener.adapter.settings
            if not (is_same and listener.renew_lease()):
                self._running.pop(account).end()
        for account in wanted.keys() - self._running.keys():
            held = Listener.objects.filter(pk=account, lease_until__gt=clock.now())
            if (
                not held.exists()
                and (listener := LeasedListener(account, wanted[account])).take_lease()
            ):
                self._running[account] = listener
                threading.Thread(target=listener.run, name=account, daemon=True).start()

    def end(self) -> None:
        """Give the leases up, so that another process need not wait for them to lapse."""
        while self._running:
            self._running.popitem()[1].end()
