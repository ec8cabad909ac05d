"""An email channel's settings."""

import re
from email.headerregistry import Address
from email.utils import getaddresses
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import idna
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from adapters.base import Advanced, Destination, MaxPerMinute, OwnAddress, Secret, Settings
from adapters.http import Url
from adapters.network import is_loopback
from adapters.replies import OnlyWith, TurnsRepliesOn, as_list

MICROSOFT = "microsoft"
_HOST = r"^[\w.:-]+$"
_RECEIVERS = {
    "imap.gmail.com": "mx.google.com",
    "imap.googlemail.com": "mx.google.com",
    "outlook.office365.com": MICROSOFT,
    "outlook.office.com": MICROSOFT,
}
_RECEIVERS_BY_AUTH = {"google": "mx.google.com", "microsoft": MICROSOFT}
_NEEDED_BY = {
    "tenant": ("microsoft",),
    "client_id": ("microsoft", "google"),
    "client_secret": ("microsoft", "google"),
    "refresh_token": ("google",),
}
_WITH_REPLIES = OnlyWith("imap_host")


def _needed(name: str) -> OnlyWith:
    return OnlyWith("auth", *_NEEDED_BY[name], required=True)


@lru_cache(maxsize=1024)  # parsing is slow, and the settings are read for each mail
def with_ascii_domain(mailbox: str) -> Address:
    """Every mail server takes this form, and only some take `bücher.example`."""
    [(name, address)] = getaddresses([mailbox])
    # `Address` parses only ASCII before the @.
    username, _, domain = address.rpartition("@")
    parsed = Address(name, addr_spec=re.sub(r"[^\0-\x7f]", "x", username) + f"@{domain}")
    if not domain.isascii():
        domain = idna.encode(domain, uts46=True).decode()
    return Address(name, parsed.username if username.isascii() else username, domain)


def bare(mailbox: str) -> str:
    """The address alone, in the form in which two are compared."""
    return with_ascii_domain(mailbox).addr_spec.lower()


@lru_cache(maxsize=256)
def _mailbox(text: str) -> str:
    found = getaddresses([text])
    if len(found) > 1:
        raise ValueError("give one address; to reach several people, name them in a route's step")
    try:
        return str(with_ascii_domain(text))
    except Exception:  # the parser raises errors of many types
        raise ValueError("it must be an email address, such as ask@example.com") from None


Mailbox = Annotated[str, AfterValidator(_mailbox)]
Security = Literal["starttls", "tls", "none"]
_AsTyped = Annotated[str, StringConstraints(strip_whitespace=False)]


class EmailSettings(Settings):
    host: Annotated[str, Destination] = Field(
        pattern=_HOST,
        title="Mail server",
        description="Such as smtp.example.com, smtp.office365.com or smtp.gmail.com.",
    )
    sender: Mailbox = Field(
        alias="from", title="From", description="Such as AskHuman <ask@example.com>."
    )
    to: Annotated[Mailbox | None, OwnAddress] = Field(
        None, title="To", description="Gets the notices of steps that name no people."
    )
    security: Annotated[Security, Destination] = Field(
        "starttls", title="Encryption", description="Most servers take starttls."
    )
    port: Annotated[int | None, Destination] = Field(
        None,
        ge=1,
        le=65535,
        title="Port",
        description="By default 587 for starttls, 465 for tls and 25 for none.",
    )
    auth: Annotated[Literal["password", "microsoft", "google"], Destination] = Field(
        "password",
        title="Sign in with",
        description="Choose microsoft or google for OAuth, which Microsoft 365 requires.",
    )
    username: str | None = Field(
        None,
        title="User name",
        description="If the server needs one. With OAuth it is the From address by default.",
    )
    password: Annotated[_AsTyped | None, Secret, OnlyWith("auth", "password")] = Field(
        None, title="Password", description="Many providers want an app password here."
    )
    tenant: Annotated[str | None, _needed("tenant")] = Field(
        None,
        pattern=r"^\w[\w.-]*$",
        validate_default=True,
        title="Tenant",
        description="The directory (tenant) ID of the app in Microsoft Entra.",
    )
    client_id: Annotated[str | None, _needed("client_id")] = Field(
        None, validate_default=True, title="Client ID", description="Of the OAuth app."
    )
    client_secret: Annotated[str | None, Secret, _needed("client_secret")] = Field(
        None, validate_default=True, title="Client secret", description="Its value, not its ID."
    )
    refresh_token: Annotated[str | None, Secret, _needed("refresh_token")] = Field(
        None,
        validate_default=True,
        title="Refresh token",
        description="The mailbox's own, with the scope https://mail.google.com/.",
    )
    imap_host: Annotated[str | None, Destination, TurnsRepliesOn] = Field(
        None,
        pattern=_HOST,
        title="IMAP server",
        description="Set it to take replies and see bounces. Such as imap.example.com, "
        "outlook.office365.com or imap.gmail.com.",
    )
    authserv_id: Annotated[str | None, _WITH_REPLIES] = Field(
        None,
        pattern=_HOST,
        title="Receiving server's name",
        description="The first word of the top Authentication-Results header in the mailbox's "
        "mail. No reply can approve without it. Gmail and Microsoft 365 need none.",
    )
    allowed_senders: Annotated[list[Mailbox], BeforeValidator(as_list), _WITH_REPLIES] = Field(
        [],
        title="Who may answer",
        description="Addresses that may reply to mail that went to the To address, such as a "
        "list's members. People whom a step names may answer as well.",
    )
    imap_security: Annotated[Security, Destination, Advanced, _WITH_REPLIES] = Field(
        "tls", title="IMAP encryption", description="Most servers take tls."
    )
    imap_port: Annotated[int | None, Destination, Advanced, _WITH_REPLIES] = Field(
        None, ge=1, le=65535, title="IMAP port", description="By default 993 for tls, or else 143."
    )
    imap_username: Annotated[str | None, Advanced, _WITH_REPLIES] = Field(
        None, title="IMAP user name", description="If it is not the one that sends."
    )
    imap_password: Annotated[_AsTyped | None, Secret, Advanced, _WITH_REPLIES] = Field(
        None, title="IMAP password", description="If it is not the one that sends."
    )
    imap_folder: Annotated[str, Advanced, _WITH_REPLIES] = Field(
        "INBOX", pattern=r"^[^\x00-\x1f]+$", title="IMAP folder", description="Where replies land."
    )
    reply_to: Annotated[Mailbox | None, Advanced, _WITH_REPLIES] = Field(
        None, title="Reply-To", description="The mailbox's address, if it is not the From address."
    )
    token_url: Annotated[
        Url | None, Destination, Advanced, OnlyWith("auth", "microsoft", "google")
    ] = Field(
        None, title="Token address", description="Only for a national cloud, or your own gateway."
    )
    max_per_minute: MaxPerMinute = 10
    max_connections: Annotated[int, Advanced] = Field(
        32,
        ge=1,
        le=32,
        title="Most connections at once",
        description="From each worker. Fewer are used when the server objects.",
    )

    @field_validator(*_NEEDED_BY)
    @classmethod
    def _is_given_if_needed(cls, value: Any, info: ValidationInfo) -> Any:
        if not value and (auth := info.data.get("auth")) in _NEEDED_BY[str(info.field_name)]:
            raise ValueError(f"it is required to sign in with {auth}")
        return value

    @model_validator(mode="after")
    def _keeps_secrets_private(self) -> Self:
        secret = "a token" if self.uses_oauth else "a password"
        signs_in = self.password or self.uses_oauth
        if signs_in and self.security == "none" and not is_loopback(self.host):
            raise ValueError(f"{secret} needs security to be starttls or tls, except on loopback")
        if self.imap_host and self.imap_security == "none" and not is_loopback(self.imap_host):
            raise ValueError("imap_security must be starttls or tls, except on loopback")
        if self.imap_host and not (signs_in or self.imap_password):
            raise ValueError("imap_host needs a password, an imap_password or OAuth")
        return self

    @property
    def uses_oauth(self) -> bool:
        return self.auth != "password"

    @property
    def reply_address(self) -> str:
        return bare(self.reply_to or self.sender)

    @property
    def imap_user(self) -> str:
        return self.imap_username or self.username or self.reply_address

    @property
    def receiver(self) -> str:
        """Whose word on a mail's sender is trusted, or nothing."""
        known = _RECEIVERS.get((self.imap_host or "").lower())
        if not (known or self.imap_password):  # with a password, the mailbox may be anywhere
            known = _RECEIVERS_BY_AUTH.get(self.auth)
        return (self.authserv_id or known or "").lower()
