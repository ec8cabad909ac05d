"""Who is calling the API."""

import hmac
from collections.abc import Callable
from functools import partial
from typing import Annotated

from django.conf import settings
from django.http import HttpRequest
from ninja import Header
from ninja.security import HttpBearer

from inbox.models import Agent, Key
from inbox.services.accounts import keys
from inbox.services.common.errors import Unauthorized
from inbox.web import UNIX_SOCKET

IdempotencyKey = Annotated[
    str | None, Header(None, alias="Idempotency-Key", min_length=1, max_length=200)
]


class AgentCall(HttpRequest):
    auth: Agent


class AdminCall(HttpRequest):
    auth: Key | str  # an admin token, or TERMINAL


TERMINAL = "terminal"
_PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP")


def _bearer(request: HttpRequest) -> str:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return str(secret).strip() if scheme.lower() == "bearer" else ""


def _is_on_socket(request: HttpRequest) -> bool:
    """Whether the call came over the data directory's socket, which only its owner can open."""
    if not settings.TRUSTED_SOCKET or request.META.get(UNIX_SOCKET) != settings.TRUSTED_SOCKET:
        return False
    # A proxy that its owner has pointed at it speaks for strangers.
    return not any(name in request.headers for name in _PROXY_HEADERS)


def watch_key(request: AgentCall, seconds: float) -> Callable[[], bool]:
    """Gives what tells, with no query, that a waiting caller's key is still good."""
    if not (secret := _bearer(request)):
        return lambda: True  # it came over the socket
    keys.note_waiting(secret, seconds)
    return partial(keys.is_known_live, secret)


class AgentKey(HttpBearer):
    def __call__(self, request: HttpRequest) -> Agent:
        if secret := _bearer(request):
            return self.authenticate(request, secret)
        if _is_on_socket(request):
            return keys.agent_named(keys.DEFAULT_AGENT)
        raise Unauthorized("Send an agent key as `Authorization: Bearer <key>`.")

    def authenticate(self, request: HttpRequest, token: str) -> Agent:
        return keys.authenticate_agent(token)


class AdminToken(HttpBearer):
    def __call__(self, request: HttpRequest) -> Key | str:
        if secret := _bearer(request):
            return self.authenticate(request, secret)
        if settings.EMBEDDED and _is_on_socket(request):
            return TERMINAL
        raise Unauthorized("Send an admin token as `Authorization: Bearer <token>`.")

    def authenticate(self, request: HttpRequest, token: str) -> Key:
        return keys.authenticate_admin(token)


class AuditToken(HttpBearer):
    """An audit token, or an admin token."""

    def __call__(self, request: HttpRequest) -> Key:
        if secret := _bearer(request):
            return self.authenticate(request, secret)
        raise Unauthorized("Send an audit token as `Authorization: Bearer <token>`.")

    def authenticate(self, request: HttpRequest, token: str) -> Key:
        return keys.authenticate_for(Key.Scope.AUDIT, token)


class MetricsToken(HttpBearer):
    """A token of its own, so that a monitoring system holds nothing that can answer."""

    def __call__(self, request: HttpRequest) -> bool:
        return self.authenticate(request, _bearer(request))

    def authenticate(self, request: HttpRequest, token: str) -> bool:
        if not token:
            raise Unauthorized("Send ASKHUMAN_METRICS_TOKEN as `Authorization: Bearer <token>`.")
        if not hmac.compare_digest(token.encode(), settings.METRICS_TOKEN.encode()):
            keys.authenticate_admin(token)
        return True
