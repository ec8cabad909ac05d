"""Hands a message to a mail server, within a bounded time."""

import base64
import re
import smtplib
import socket
import ssl
import threading
from contextlib import closing, suppress
from email.message import EmailMessage
from functools import cache, partial

from adapters.base import DeliveryError
from adapters.email import connections, oauth
from adapters.email.settings import EmailSettings, bare
from adapters.network import new_tls_context

TIMEOUT_SECONDS = 20.0  # for the whole conversation
tls = cache(new_tls_context)
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_SIGNED_IN, _GO_ON, _NOT_TAKEN = 235, 334, 504  # replies to AUTH
_BUSY_CODES = (421, 432)
_BUSY_WORDS = re.compile(r"(too many|concurrent).{0,30}(connections|sessions)", re.IGNORECASE)
_UNREACHED = "The mail server could not be reached."
_ONLY_OAUTH = (
    "The mail server takes no passwords, only OAuth. Set auth to microsoft or google, or send "
    "through a relay."
)
_MICROSOFT = (
    "Microsoft 365 has switched off SMTP passwords for this mailbox. Set auth to microsoft, to "
    "use OAuth, and have its admin allow Authenticated SMTP. Or send through a relay."
)
# By the enhanced status code in the server's reply.
_MEANINGS = {
    "5.7.139": _MICROSOFT,
    "5.7.30": _MICROSOFT,
    "5.7.9": "The mail server wants an app password, and not the account's own, or else OAuth.",
    "5.7.57": "The mail server wants a user name and password, or OAuth.",
    "5.7.60": "The account may not send from this address. Set from to the mailbox's own.",
}


def submit(settings: EmailSettings, message: EmailMessage) -> None:
    def with_token(token: str | None) -> None:
        connections.to_server_of(settings).run(partial(_attempt, settings, message, token))

    if settings.uses_oauth:
        oauth.with_token(settings, with_token)
    else:
        with_token(None)


def _attempt(settings: EmailSettings, message: EmailMessage, token: str | None) -> None:
    try:
        _converse(settings, message, token)
    except smtplib.SMTPRecipientsRefused as error:
        code, words = next(iter(error.recipients.values()))
        raise _refusal("The mail server refused the recipient.", code, words) from None
    except smtplib.SMTPResponseException as error:
        summary = {
            smtplib.SMTPAuthenticationError: "The mail server refused the user name or password.",
            smtplib.SMTPSenderRefused: "The mail server refused the sender's address.",
        }.get(type(error), "The mail server did not take the message.")
        refusal = _refusal(summary, error.smtp_code, error.smtp_error)
        if token and refusal.permanent and isinstance(error, smtplib.SMTPAuthenticationError):
            raise oauth.TokenRefused(settings, "SMTP", refusal.detail) from None
        raise refusal from None
    except (smtplib.SMTPNotSupportedError, ssl.SSLCertVerificationError, UnicodeError) as error:
        summary = "The channel's settings do not suit the mail server."
        raise DeliveryError(summary, detail=str(error), permanent=True) from None
    except OSError as error:
        raise DeliveryError(_UNREACHED, detail=str(error)) from None


def _refusal(summary: str, code: int, words: bytes | str) -> DeliveryError:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    if code in _BUSY_CODES or _BUSY_WORDS.search(text):
        return connections.Busy("The mail server is busy.", detail=f"{code} {text}")
    # Microsoft gives the same code for a wrong password.
    if "credentials were incorrect" not in text:
        summary = _MEANINGS.get(text.partition(" ")[0], summary)
    return DeliveryError(summary, detail=f"{code} {text}", permanent=code >= 500)


def _converse(settings: EmailSettings, message: EmailMessage, token: str | None) -> None:
    # Without a name of its own to give, smtplib would wait on DNS for one.
    name, timeout = message["From"].addresses[0].domain, TIMEOUT_SECONDS / 2
    server = (
        smtplib.SMTP_SSL(local_hostname=name, timeout=timeout, context=tls())
        if settings.security == "tls"
        else smtplib.SMTP(local_hostname=name, timeout=timeout)
    )
    # The certificate is checked against this, which only a constructor that connects would set.
    server._host = settings.host  # type: ignore[attr-defined]
    watchdog = threading.Timer(TIMEOUT_SECONDS, _hang_up, [server])
    watchdog.daemon = True
    watchdog.start()
    try:
        with closing(server):
            _connect(server, settings)
            if settings.security == "starttls":
                server.starttls(context=tls())
            if token:
                _sign_in_with_token(server, settings.username or bare(settings.sender), token)
            elif settings.username:
                _sign_in(server, settings.username, settings.password or "")
            _check_addresses(server, message)
            server.send_message(message)
            with suppress(OSError):  # the message has been taken, and must not be sent again
                server.quit()
    finally:
        watchdog.cancel()


def _connect(server: smtplib.SMTP, settings: EmailSettings) -> None:
    try:
        code, greeting = server.connect(settings.host, settings.port or _PORTS[settings.security])
    except (smtplib.SMTPServerDisconnected, ConnectionResetError, ssl.SSLEOFError) as error:
        # Some servers hang up on one connection too many, and say nothing.
        raise connections.Busy(_UNREACHED, detail=str(error)) from None
    if code != 220:
        raise smtplib.SMTPConnectError(code, greeting)


def _sign_in_with_token(server: smtplib.SMTP, username: str, token: str) -> None:
    server.ehlo_or_helo_if_needed()
    if "XOAUTH2" not in server.esmtp_features.get("auth", "").upper().split():
        summary = "The mail server does not offer OAuth. Check its name, or set auth to password."
        raise DeliveryError(summary, permanent=True)
    # A token may be too long for a command. Gmail gives its refusal only after an empty line.
    code, words = server.docmd("AUTH XOAUTH2")
    for answer in (oauth.sasl(username, token), ""):
        if code == _GO_ON:
            code, words = server.docmd(_base64(answer))
    if code != _SIGNED_IN:
        raise smtplib.SMTPAuthenticationError(code, words)


def _sign_in(server: smtplib.SMTP, username: str, password: str) -> None:
    """`SMTP.login` takes only ASCII, and tries again after a refusal until the reason is lost."""
    server.ehlo_or_helo_if_needed()
    offered = server.esmtp_features.get("auth", "").upper().split()
    if not {"PLAIN", "LOGIN"}.intersection(offered):
        if "XOAUTH2" in offered:
            raise DeliveryError(_ONLY_OAUTH, permanent=True)
        server.login(username, password)
        return
    code, words = _NOT_TAKEN, b""
    if "PLAIN" in offered:
        code, words = server.docmd("AUTH PLAIN", _base64(f"\0{username}\0{password}"))
    if code == _NOT_TAKEN and "LOGIN" in offered:
        code, words = server.docmd("AUTH LOGIN")
        for answer in (username, password):
            if code == _GO_ON:
                code, words = server.docmd(_base64(answer))
    if code != _SIGNED_IN:
        raise smtplib.SMTPAuthenticationError(code, words)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _check_addresses(server: smtplib.SMTP, message: EmailMessage) -> None:
    server.ehlo_or_helo_if_needed()
    addresses = (message[name].addresses[0].addr_spec for name in ("From", "To"))
    if not all(map(str.isascii, addresses)) and not server.has_extn("smtputf8"):
        raise DeliveryError(
            "The mail server takes only ASCII before the @ of an address.", permanent=True
        )


def _hang_up(server: smtplib.SMTP) -> None:
    if connection := server.sock:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
