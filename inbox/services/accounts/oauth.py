"""What OAuth stores: the hosts that have registered, and people's consent to them.

Consent issues an ordinary key to a personal agent. Codes and tokens are that key's secret, sealed
with what they are good for, so all of them end when the key is revoked or its owner is disabled.
"""

import time
from datetime import timedelta
from typing import Literal

from cryptography.fernet import InvalidToken
from django.db import transaction
from django.db.models import F
from pydantic import BaseModel, ValidationError

from inbox.models import Agent, OAuthClient, OAuthGrant, Person, clock
from inbox.services.accounts import keys
from inbox.services.common import audit, vault
from inbox.services.common.errors import Invalid, Unauthorized

PREFIX = "aho_"
Use = Literal["consent", "code", "access", "refresh"]
LIFETIMES: dict[Use, int] = {"consent": 1800, "code": 120, "access": 3600, "refresh": 90 * 86400}
_MOST_UNUSED_CLIENTS = 5000
# Within this, a token that comes again is a host's retry. Later, two parties hold it.
_RETRY_WINDOW = timedelta(seconds=60)


class Ticket(BaseModel):
    """What a host asked for and, after consent, what it was given."""

    use: Use = "consent"
    expires_at: float = 0
    client_id: str
    client_name: str = ""
    path: str | None = None  # the one endpoint that it is for, such as /mcp/crm
    scopes: list[str] = []
    redirect_uri: str = ""
    names_redirect_uri: bool = False
    code_challenge: str = ""
    state: str | None = None
    secret: str = ""
    round: int = 0

    def sealed(self, use: Use) -> str:
        ticket = self.model_copy(update={"use": use, "expires_at": time.time() + LIFETIMES[use]})
        return PREFIX + vault.encrypt(ticket.model_dump_json(exclude_defaults=True)).rstrip("=")


def opened(token: str, use: Use) -> Ticket | None:
    """None unless this service sealed it for this use, and it is still in time."""
    sealed = token.removeprefix(PREFIX)
    try:
        ticket = Ticket.model_validate_json(vault.decrypt(sealed + "=" * (-len(sealed) % 4)))
    except (InvalidToken, ValidationError, ValueError):
        return None
    return ticket if ticket.use == use and ticket.expires_at > time.time() else None


def register(client_id: str, registration: str) -> None:
    """Anyone may register, so only the newest of those that nobody consented to are kept."""
    unused = OAuthClient.objects.filter(grants=None)
    newest_first = unused.order_by("-created_at").values_list("created_at", flat=True)
    for too_old in newest_first[_MOST_UNUSED_CLIENTS : _MOST_UNUSED_CLIENTS + 1]:
        unused.filter(created_at__lte=too_old).delete()
    OAuthClient.objects.create(id=client_id, registration=vault.encrypt(registration))


def registration_of(client_id: str) -> str | None:
    client = OAuthClient.objects.filter(pk=client_id).first() if client_id.isprintable() else None
    return vault.decrypt(client.registration) if client else None


@transaction.atomic
def consent(ticket: Ticket, person: Person, agent: Agent) -> str:
    """Gives the authorization code."""
    if not OAuthClient.objects.filter(pk=ticket.client_id).exists():
        raise Invalid("This app's registration has lapsed; connect again from the app.")
    secret = keys.issue(agent.name, actor=person.email)
    OAuthGrant.objects.create(key=keys.authenticate(secret), client_id=ticket.client_id)
    return ticket.model_copy(update={"secret": secret, "state": None}).sealed("code")


def renew(ticket: Ticket) -> tuple[str, str]:
    """Spend a code or a refresh token, and give an access token and the next refresh token."""
    key = keys.authenticate(ticket.secret)
    grant = OAuthGrant.objects.filter(key=key, key__agent__owner__is_active=True)
    if not grant.filter(round=ticket.round).update(round=F("round") + 1, renewed_at=clock.now()):
        is_retry = grant.filter(round=ticket.round + 1, renewed_at__gt=clock.now() - _RETRY_WINDOW)
        if not is_retry.exists():
            revoke(ticket)
        raise Unauthorized("This has been used already.")
    kept = ticket.model_dump(include={"client_id", "path", "scopes", "secret"})
    following = Ticket(**kept, round=ticket.round + 1)
    return following.sealed("access"), following.sealed("refresh")


def revoke(ticket: Ticket) -> None:
    key = keys.authenticate(ticket.secret)
    assert key.agent
    keys.revoke(key.id, actor=audit.agent_actor(key.agent))


def authenticate(token: str, path: str) -> Agent:
    """The agent that an access token stands for at this endpoint."""
    ticket = opened(token, "access")
    if ticket is None:
        raise Unauthorized("The token is unknown or has expired.")
    if ticket.path not in (None, path):
        raise Unauthorized(f"The token is only for {ticket.path}.")
    key = keys.authenticate(ticket.secret)
    # A process trusts a key for a moment after checking it. A person's leaving cannot wait.
    grant = OAuthGrant.objects.filter(key=key, key__revoked_at=None)
    if key.agent is None or not grant.filter(key__agent__owner__is_active=True).exists():
        raise Unauthorized("The token was revoked, or its owner was disabled.")
    return key.agent
