"""Access tokens for Microsoft 365 and Gmail, kept until shortly before they expire."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from adapters import http
from adapters.base import DeliveryError
from adapters.email.settings import EmailSettings
from askhuman.text import MASK

T = TypeVar("T")

_MARGIN_SECONDS = 300
_USUAL_LIFETIME_SECONDS = 3600
_PROVIDERS = {"microsoft": "Microsoft", "google": "Google"}
_NO_TENANT = "Microsoft does not know this tenant. Copy the app's directory (tenant) ID again."
# By Microsoft's own code, or else by OAuth's.
_ADVICE = {
    "AADSTS7000222": "The client secret has expired. Make a new one in Microsoft Entra.",
    "AADSTS7000215": "Microsoft refused the client secret. Give its value, and not its ID.",
    "AADSTS700016": "Microsoft knows no such app in this tenant. Check the client ID and tenant.",
    "AADSTS90002": _NO_TENANT,
    "AADSTS900023": _NO_TENANT,
    "invalid_client": "{provider} refused the client ID or secret. Copy both again.",
    "unauthorized_client": "{provider} does not let this app sign in so. Check the client ID.",
}
_GOOGLE_REVOKED = (
    "Google's refresh token has expired or was revoked. Get a new one. It lasts only a week "
    "while the app's status is Testing."
)

_Key = tuple[str, tuple[tuple[str, str | None], ...]]
_tokens: dict[_Key, tuple[str, float]] = {}  # each with the time to renew it
_locks: defaultdict[_Key, threading.Lock] = defaultdict(threading.Lock)


class TokenRefused(DeliveryError):
    """A mail server did not take a token that its provider gave."""

    def __init__(self, settings: EmailSettings, protocol: str, detail: str) -> None:
        super().__init__(_how_to_grant(settings, protocol), detail=detail, permanent=True)


def _how_to_grant(settings: EmailSettings, protocol: str) -> str:
    if settings.auth == "google":
        return (
            "Gmail refused the token. The refresh token must be this mailbox's own, with the full "
            f"Gmail scope, and {protocol} must be allowed for the account."
        )
    permission = "SMTP.SendAsApp" if protocol == "SMTP" else "IMAP.AccessAsApp"
    return (
        f"Microsoft 365 refused the token. Have its admin grant the app {permission}, give its "
        f"service principal access to the mailbox, and switch on {protocol} for that mailbox."
    )


def sasl(user: str, token: str) -> str:
    return f"user={user}\1auth=Bearer {token}\1\1"


def with_token(settings: EmailSettings, use: Callable[[str], T]) -> T:
    """A kept token may have been revoked, or predate a permission, so a new one gets a turn."""
    key = _request(settings)
    token, is_new = _token(settings, key)
    try:
        return _using(key, token, use)
    except TokenRefused:
        if is_new:
            raise
    return _using(key, _token(settings, key)[0], use)


def _using(key: _Key, token: str, use: Callable[[str], T]) -> T:
    try:
        return use(token)
    except DeliveryError as error:
        error.detail = error.detail.replace(token, MASK)
        if isinstance(error, TokenRefused) and _tokens.get(key, ("", 0))[0] == token:
            _tokens.pop(key, None)
        raise


def _request(settings: EmailSettings) -> _Key:
    form = {"client_id": settings.client_id, "client_secret": settings.client_secret}
    if settings.auth == "google":
        url = "https://oauth2.googleapis.com/token"
        form |= {"grant_type": "refresh_token", "refresh_token": settings.refresh_token}
    else:
        url = f"https://login.microsoftonline.com/{settings.tenant}/oauth2/v2.0/token"
        cloud = "us" if settings.host.endswith(".office365.us") else "com"
        scope = f"https://outlook.office365.{cloud}/.default"
        form |= {"grant_type": "client_credentials", "scope": scope}
    return settings.token_url or url, tuple(form.items())


def _token(settings: EmailSettings, key: _Key) -> tuple[str, bool]:
    """A token, and whether it was fetched just now. Of many senders, one fetches it."""
    lock = _locks[key]
    if not lock.acquire(timeout=http.TIMEOUT_SECONDS / 3):
        raise DeliveryError(f"{_PROVIDERS[settings.auth]} is slow to give a token.")
    try:
        token, renew_at = _tokens.get(key, ("", 0))
        if time.time() < renew_at:
            return token, False
        token, seconds = _fetch(settings, key)
        _tokens[key] = token, time.time() + max(seconds - _MARGIN_SECONDS, seconds / 2)
        return token, True
    finally:
        lock.release()


def _fetch(settings: EmailSettings, key: _Key) -> tuple[str, int]:
    url, form = key
    reply = http.call("POST", url, data=dict(form))
    if not reply.is_success:
        raise _refusal(settings, reply)
    token, seconds = reply.data.get("access_token"), str(reply.data.get("expires_in"))
    if not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
        raise DeliveryError(f"{_PROVIDERS[settings.auth]}'s reply held no token.")
    return token, int(seconds) if seconds.isdecimal() else _USUAL_LIFETIME_SECONDS


def _refusal(settings: EmailSettings, reply: http.Reply) -> DeliveryError:
    code, words = str(reply.data.get("error")), str(reply.data.get("error_description", ""))
    advice = _ADVICE.get(words.partition(":")[0]) or _ADVICE.get(code)
    if settings.auth == "google" and code == "invalid_grant":
        advice = _GOOGLE_REVOKED
    summary = advice or "{provider} gave no token to sign in with."
    error = reply.error(summary.format(provider=_PROVIDERS[settings.auth]))
    error.detail = words or error.detail
    return error
