"""Watches a mailbox, and hands in each reply and bounce in the order of arrival."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from email.message import Message
from itertools import count

from adapters.base import DeliveryError
from adapters.email import ids, imap, incoming
from adapters.email.incoming import Bounce, Reply
from adapters.email.settings import EmailSettings
from adapters.replies import Feedback, ListenerContext

logger = logging.getLogger(__name__)

MAX_BYTES = 5 * 1024 * 1024
POLL_SECONDS = 0.5  # IDLE is no quicker to rely on: large providers are late with it
_SEARCH_EVERY = 10  # polls, in case the server did not announce a mail
_BATCH = 50
_MOST_CAUGHT_UP = 5000
_MOST_TOKENS = 5  # that are tried, of those in one report
_MOST_TRIES = 3
_SETTLED_SECONDS = 60

Respond = Callable[[Reply, Feedback], None]


class Listener:
    """Its cursor is the folder's UIDVALIDITY, and the next UID to read."""

    def __init__(self, settings: EmailSettings, respond: Respond) -> None:
        self._settings = settings
        self._respond = respond
        self._failed_fetches: Counter[int] = Counter()

    def run(self, context: ListenerContext) -> None:
        started_at, was_open = time.monotonic(), False
        # A slow mail server must not hold up the next reply.
        self._responses = ThreadPoolExecutor(1, "mail-receipts")
        try:
            with imap.opened(self._settings) as folder:
                was_open = True
                self._watch(folder, context)
        except DeliveryError:
            # Providers end a session now and then, as when its token expires.
            if not was_open or time.monotonic() - started_at < _SETTLED_SECONDS:
                raise
        finally:
            self._responses.shutdown(wait=False)

    def _watch(self, folder: imap.Folder, context: ListenerContext) -> None:
        validity, _, saved = context.cursor().partition(":")
        context.connected()
        first = int(saved) if validity == str(folder.validity) else self._start(folder, context)
        for poll in count():
            if not context.is_running():
                return
            if folder.has_news() or poll % _SEARCH_EVERY == 0:
                first = self._go_through(folder.uids_from(first), folder, context) or first
            time.sleep(POLL_SECONDS)

    def _start(self, folder: imap.Folder, context: ListenerContext) -> int:
        """In a new or renumbered folder, go back only as far as an open request could matter."""
        first, recent = folder.next_uid(), []
        if since := context.asking_since():
            # The server's days are those of its own time zone.
            recent = folder.uids_since((since - timedelta(days=1)).date())
        recent = [uid for uid in recent if uid < first][-_MOST_CAUGHT_UP:]
        self._failed_fetches.clear()
        context.save_cursor(f"{folder.validity}:{min([first, *recent])}")
        self._go_through(recent, folder, context)
        if context.is_running():
            context.save_cursor(f"{folder.validity}:{first}")
        return first

    def _go_through(
        self, uids: list[int], folder: imap.Folder, context: ListenerContext
    ) -> int | None:
        """The UID after the last that was read."""
        first = None
        while uids and context.is_running():
            # After a failure they go one by one, to find the mail that the server cannot give.
            tries = self._failed_fetches[uids[0]]
            size = 1 if tries else _BATCH
            batch, uids = uids[:size], uids[size:]
            if tries > _MOST_TRIES:
                self._skip(batch[0], "the server cannot give it")
            else:
                for found in self._fetch(batch, folder, context):
                    self._hand_in(found, context)
            self._failed_fetches.pop(batch[0], None)
            first = batch[-1] + 1
            context.save_cursor(f"{folder.validity}:{first}")
        return first

    def _fetch(
        self, uids: list[int], folder: imap.Folder, context: ListenerContext
    ) -> Iterator[Reply | Bounce]:
        try:
            for head in folder.heads(uids):
                if found := self._read(head, folder, context):
                    yield found
        except imap.FAILURES:
            self._failed_fetches.update(uids)
            raise

    def _read(
        self, head: imap.Head, folder: imap.Folder, context: ListenerContext
    ) -> Reply | Bounce | None:
        """Anyone can write to the mailbox, so a body is parsed only if it has a real token."""
        if is_too_large := head.size > MAX_BYTES:
            self._skip(head.uid, f"it is too large, at {head.size:,} bytes")
        if (headers := self._headers(head)) is None:
            return None
        if incoming.is_report(headers):
            raw = b"" if is_too_large else folder.whole(head.uid, MAX_BYTES)
            if any(map(context.has_sent, ids.all_in(raw.decode("latin-1"))[:_MOST_TOKENS])):
                with self._skipping_if_broken(head.uid):
                    return incoming.bounce(headers, raw, self._settings)
        elif (token := incoming.answered_id(headers)) and context.has_sent(token):
            whole = None if is_too_large else folder.whole(head.uid, MAX_BYTES)
            with self._skipping_if_broken(head.uid):
                return incoming.reply(headers, whole, self._settings)
        return None

    def _headers(self, head: imap.Head) -> Message | None:
        """None unless the mail is a report, or from a person."""
        with self._skipping_if_broken(head.uid):
            if len(head.headers) >= imap.MAX_HEADER_BYTES:
                raise ValueError("its headers are too long")
            headers = incoming.headers_of(head.headers)
            if not headers.get("From"):
                raise ValueError("it has no From address")
            if incoming.is_report(headers) or not incoming.is_automatic(headers):
                return headers
        return None

    @contextmanager
    def _skipping_if_broken(self, uid: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the parsers raise errors of many types
            self._skip(uid, f"it is broken ({type(error).__name__}: {str(error)[:80]!r})")

    def _skip(self, uid: int, reason: str) -> None:
        logger.warning("Skipped mail %d of %s, since %s.", uid, self._settings.imap_user, reason)

    def _hand_in(self, found: Reply | Bounce, context: ListenerContext) -> None:
        if isinstance(found, Bounce):
            context.report_failure(found.delivery_id, found.error)
        elif feedback := context.receive(found.incoming):
            self._responses.submit(self._tell, found, feedback, context)

    def _tell(self, reply: Reply, feedback: Feedback, context: ListenerContext) -> None:
        """The reply is already stored, so a failure here is only logged."""
        for pause in (0, 2, 10):
            time.sleep(pause)
            try:
                self._respond(reply, feedback)
            except DeliveryError as error:
                logger.warning("Could not respond by email: %s", error.summary)
                if not error.permanent and context.is_running():
                    continue
            except Exception:
                logger.exception("Could not respond by email.")
            return
