"""Hands a message to a mail server, within a bounded time."""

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
from adapters.http import is_loopback

TIMEOUT_SECONDS = 20.0  # for the whole conversation
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_tls = cache(ssl.create_default_context)


def _mailbox(text: str) -> str:
    found = getaddresses([text])
    if len(found) > 1:
        raise ValueError("give one address; to reach several people, name them in a route's step")
    try:
        return str(Address(found[0][0], addr_spec=found[0][1]))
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
                server.login(settings.username, settings.password or "")
            server.send_message(message)
            with suppress(OSError):  # the message has been taken, and must not be sent again
                server.quit()
    finally:
        watchdog.cancel()


def _hang_up(server: smtplib.SMTP) -> None:
    if connection := server.sock:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
