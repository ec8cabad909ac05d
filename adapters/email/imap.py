"""One folder of a mailbox, which is only ever read."""

import imaplib
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import imap_tools
from imap_tools.errors import ImapToolsError, MailboxFolderSelectError, MailboxLoginError

from adapters.base import DeliveryError
from adapters.email import oauth, smtp
from adapters.email.settings import EmailSettings

MAX_HEADER_BYTES = 64 * 1024
_TIMEOUT_SECONDS = 20
FAILURES = (OSError, imaplib.IMAP4.error, ImapToolsError, UnicodeError)
_WRONG_PASSWORD = "The IMAP server refused the user name or password."
_ONLY_OAUTH = "Microsoft 365 takes no passwords over IMAP. Set auth to microsoft, to use OAuth."
_APP_PASSWORD = "Gmail wants an app password, or set auth to google, to use OAuth."
_SIGN_IN_PAUSE_SECONDS = 60  # more tries than this can lock an account


class Head(NamedTuple):
    uid: int
    size: int
    headers: bytes


class Folder:
    def __init__(self, client: imaplib.IMAP4) -> None:
        self._client = client
        self.validity = int(self._told("UIDVALIDITY")[-1])

    def _told(self, name: str) -> list[Any]:
        """What the server has said unasked. imaplib keeps it until it is taken."""
        return [one for one in self._client.response(name)[1] if one is not None]

    def _uid(self, command: str, *arguments: str) -> list[Any]:
        status, data = self._client.uid(command, *arguments)
        if status != "OK":
            raise imaplib.IMAP4.error(data[-1])
        return [one for one in data if one]

    def _search(self, *criteria: str) -> list[int]:
        return sorted(map(int, b" ".join(self._uid("SEARCH", *criteria)).split()))

    def has_news(self) -> bool:
        self._client.noop()
        if any(int(validity) != self.validity for validity in self._told("UIDVALIDITY")):
            raise imaplib.IMAP4.abort("the folder was renumbered")
        for name in ("RECENT", "EXPUNGE", "FETCH", "FLAGS"):
            self._told(name)
        return bool(self._told("EXISTS"))

    def next_uid(self) -> int:
        told = self._told("UIDNEXT")
        return int(told[-1]) if told else max(self._search("UID", "*"), default=0) + 1

    def uids_from(self, first: int) -> list[int]:
        # The range always takes in the last message, even if that is an earlier one.
        return [uid for uid in self._search("UID", f"{first}:*") if uid >= first]

    def uids_since(self, day: date) -> list[int]:
        return self._search(str(imap_tools.AND(date_gte=day)))

    def heads(self, uids: list[int]) -> list[Head]:
        parts = f"(UID RFC822.SIZE BODY.PEEK[HEADER]<0.{MAX_HEADER_BYTES}>)"
        data, found = self._uid("FETCH", ",".join(map(str, uids)), parts), []
        for item, after in zip(data, [*data[1:], b""], strict=False):
            if isinstance(item, tuple):
                # Exchange gives some of the numbers after the text.
                around = item[0] + (after if isinstance(after, bytes) else b"")
                numbers = dict(re.findall(rb"(UID|RFC822\.SIZE) (\d+)", around))
                if len(numbers) < 2:
                    raise imaplib.IMAP4.error(f"it left out a UID or a size: {around[:80]!r}")
                found.append(Head(int(numbers[b"UID"]), int(numbers[b"RFC822.SIZE"]), item[1]))
        return sorted(found)

    def whole(self, uid: int, most_bytes: int) -> bytes:
        """Empty if it has been deleted meanwhile."""
        data = self._uid("FETCH", str(uid), f"(BODY.PEEK[]<0.{most_bytes}>)")
        return next((item[1] for item in data if isinstance(item, tuple)), b"")


@contextmanager
def opened(settings: EmailSettings) -> Iterator[Folder]:
    """Raises DeliveryError for whatever goes wrong with the connection, also later."""
    try:
        if settings.uses_oauth and not settings.imap_password:
            box = oauth.with_token(settings, partial(_signed_in, settings))
        else:
            box = _signed_in(settings, None)
        try:
            box.folder.set(settings.imap_folder, readonly=True)
            yield Folder(box.client)
        finally:
            _close(box)
    except MailboxFolderSelectError as error:
        summary = "The IMAP folder could not be opened. Check its name, and the rights to it."
        raise DeliveryError(summary, detail=str(error.command_result[1])) from None
    except ssl.SSLError as error:
        summary = "The channel's settings do not suit the IMAP server."
        raise DeliveryError(summary, detail=str(error)) from None
    except FAILURES as error:
        raise DeliveryError("The IMAP server could not be read.", detail=str(error)) from None
    except DeliveryError as error:
        if error.permanent:
            error.retry_after = _SIGN_IN_PAUSE_SECONDS
        raise


def _connected(settings: EmailSettings) -> imap_tools.BaseMailBox:
    host, port = settings.imap_host or "", settings.imap_port
    if settings.imap_security == "tls":
        return imap_tools.MailBox(host, port or 993, _TIMEOUT_SECONDS, ssl_context=smtp.tls())
    if settings.imap_security == "starttls":
        return imap_tools.MailBoxStartTls(host, port or 143, _TIMEOUT_SECONDS, smtp.tls())
    return imap_tools.MailBoxUnencrypted(host, port or 143, _TIMEOUT_SECONDS)


def _signed_in(settings: EmailSettings, token: str | None) -> imap_tools.BaseMailBox:
    box = _connected(settings)
    user, password = settings.imap_user, settings.imap_password or settings.password or ""
    try:
        if token:
            # A second challenge holds the reason for a refusal, and takes an empty answer.
            answers = iter([oauth.sasl(user, token).encode()])
            box.client.authenticate("XOAUTH2", lambda _: next(answers, b""))
        elif "AUTH=PLAIN" in box.client.capabilities:
            box.login_utf8(user, password, initial_folder=None)
        else:
            box.login(user, password, initial_folder=None)
    except FAILURES as error:
        _close(box)
        is_refusal = isinstance(error, imaplib.IMAP4.error | MailboxLoginError)
        if not is_refusal or isinstance(error, imaplib.IMAP4.abort) or "UNAVAILABLE" in str(error):
            raise
        if token:
            raise oauth.TokenRefused(settings, "IMAP", str(error)) from None
        advice = {"microsoft": _ONLY_OAUTH, "mx.google.com": _APP_PASSWORD}.get(settings.receiver)
        summary = f"{_WRONG_PASSWORD} {advice or ''}".strip()
        raise DeliveryError(summary, detail=str(error), permanent=True) from None
    return box


def _close(box: imap_tools.BaseMailBox) -> None:
    with suppress(OSError):
        box.client.shutdown()
