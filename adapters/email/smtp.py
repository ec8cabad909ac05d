"""Hands a message to a mail server, within a bounded time."""

import base64
import re
import smtplib
import socket
import ssl
import threading
from contextlib import closing, suppress
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import getaddresses
from functools import cache
from typing import Annotated, Literal, Self

import idna
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from adapters.base import (
    Advanced,
    DeliveryError,
    Destination,
    MaxPerMinute,
    OwnAddress,
    Secret,
    Settings,
)
from adapters.network import is_loopback, new_tls_context

TIMEOUT_SECONDS = 20.0  # for the whole conversation
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_tls = cache(new_tls_context)
_SIGNED_IN, _GO_ON, _NOT_TAKEN = 235, 334, 504  # replies to AUTH
_ONLY_OAUTH = (
    "The mail server takes no passwords, only OAuth. Have its admin allow SMTP passwords "
    "for this mailbox, or send through a relay."
)
_MICROSOFT = (
    "Microsoft 365 has switched off SMTP passwords for this mailbox. Have its admin allow "
    "Authenticated SMTP and basic authentication for it, or send through a relay."
)
# By the enhanced status code in the server's reply.
_MEANINGS = {
    "5.7.139": _MICROSOFT,
    "5.7.30": _MICROSOFT,
    "5.7.9": "The mail server wants an app password, and not the account's own.",
    "5.7.57": "The mail server wants a user name and password.",
}


def with_ascii_domain(mailbox: str) -> Address:
    """Every mail server takes this form, and only some take `bücher.example`."""
    [(name, address)] = getaddresses([mailbox])
    # `Address` parses only ASCII before the @.
    username, _, domain = address.rpartition("@")
    parsed = Address(name, addr_spec=re.sub(r"[^\0-\x7f]", "x", username) + f"@{domain}")
    if not domain.isascii():
        domain = idna.encode(domain, uts46=True).decode()
    return Address(name, parsed.username if username.isascii() else username, domain)


def _mailbox(text: str) -> str:
    found = getaddresses([text])
    if len(found) > 1:
        raise ValueError("give one address; to reach several people, name them in a route's step")
    try:
        return str(with_ascii_domain(text))
    except Exception:  # the parser raises errors of many types
        raise ValueError("it must be an email address, such as ask@example.com") from None


Mailbox = Annotated[str, AfterValidator(_mailbox)]
_AsTyped = Annotated[str, StringConstraints(strip_whitespace=False)]


class EmailSettings(Settings):
    host: Annotated[str, Destination] = Field(
        pattern=r"^[\w.:-]+$", title="Mail server", description="Such as smtp.example.com."
    )
    sender: Mailbox = Field(
        alias="from", title="From", description="Such as AskHuman <ask@example.com>."
    )
    to: Annotated[Mailbox | None, OwnAddress] = Field(
        None, title="To", description="Gets the notices of steps that name no people."
    )
    security: Annotated[Literal["starttls", "tls", "none"], Destination] = Field(
        "starttls", title="Encryption", description="Most servers take starttls."
    )
    port: Annotated[int | None, Destination] = Field(
        None,
        ge=1,
        le=65535,
        title="Port",
        description="By default 587 for starttls, 465 for tls and 25 for none.",
    )
    username: str | None = Field(None, title="User name", description="If the server needs one.")
    password: Annotated[_AsTyped | None, Secret] = Field(
        None, title="Password", description="Many providers want an app password here."
    )
    max_per_minute: MaxPerMinute = 10
    max_connections: Annotated[int, Advanced] = Field(
        3,
        ge=1,
        le=32,
        title="Most connections at once",
        description="From each worker. Microsoft 365 allows 3; a relay may allow many more.",
    )

    @model_validator(mode="after")
    def _keeps_the_password_private(self) -> Self:
        if self.password and self.security == "none" and not is_loopback(self.host):
            raise ValueError("a password needs security to be starttls or tls, except on loopback")
        return self


def submit(settings: EmailSettings, message: EmailMessage) -> None:
    try:
        _converse(settings, message)
    except smtplib.SMTPRecipientsRefused as error:
        code, words = next(iter(error.recipients.values()))
        raise _refusal("The mail server refused the recipient.", code, words) from None
    except smtplib.SMTPResponseException as error:
        summary = {
            smtplib.SMTPAuthenticationError: "The mail server refused the user name or password.",
            smtplib.SMTPSenderRefused: "The mail server refused the sender's address.",
        }.get(type(error), "The mail server did not take the message.")
        raise _refusal(summary, error.smtp_code, error.smtp_error) from None
    except (smtplib.SMTPNotSupportedError, ssl.SSLCertVerificationError, UnicodeError) as error:
        summary = "The channel's settings do not suit the mail server."
        raise DeliveryError(summary, detail=str(error), permanent=True) from None
    except OSError as error:
        raise DeliveryError("The mail server could not be reached.", detail=str(error)) from None


def _refusal(summary: str, code: int, words: bytes | str) -> DeliveryError:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    # Microsoft gives the same code for a wrong password.
    if "credentials were incorrect" not in text:
        summary = _MEANINGS.get(text.partition(" ")[0], summary)
    return DeliveryError(summary, detail=f"{code} {text}", permanent=code >= 500)


def _converse(settings: EmailSettings, message: EmailMessage) -> None:
    # Without a name of its own to give, smtplib would wait on DNS for one.
    name, timeout = message["From"].addresses[0].domain, TIMEOUT_SECONDS / 2
    server = (
        smtplib.SMTP_SSL(local_hostname=name, timeout=timeout, context=_tls())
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
            code, greeting = server.connect(
                settings.host, settings.port or _PORTS[settings.security]
            )
            if code != 220:
                raise smtplib.SMTPConnectError(code, greeting)
            if settings.security == "starttls":
                server.starttls(context=_tls())
            if settings.username:
                _sign_in(server, settings.username, settings.password or "")
            _check_addresses(server, message)
            server.send_message(message)
            with suppress(OSError):  # the message has been taken, and must not be sent again
                server.quit()
    finally:
        watchdog.cancel()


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
