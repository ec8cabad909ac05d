"""Agents, their keys, and admin tokens."""

import hashlib
import re
import secrets
import time
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from inbox.models import Agent, EventType, Key, Person, clock
from inbox.models.sql import prepared
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Forbidden, Invalid, NotFound, Unauthorized

DEFAULT_AGENT = "default"
A2A_PREFIX = "ahu_"
AGENT_NAME = re.compile(r"\w[\w .@-]{0,63}")
# How long a process may go on trusting a key that has been revoked.
_CACHE_SECONDS = 2
_checked: dict[str, tuple[Key, float]] = {}
# By hash: until when a key's agent is waiting, and when such a key was last found live.
_waiting_until: dict[str, float] = {}
_live_at: dict[str, float] = {}
_owner = prepared.Lookup(Person.objects.all)


def agent_named(name: str) -> Agent:
    """The agent with this name, created if it is new."""
    if not AGENT_NAME.fullmatch(name) or name != name.strip():
        raise Invalid("An agent's name is 1 to 64 letters, digits, spaces or any of _ . @ -.")
    return Agent.objects.get_or_create(name=name)[0]


@transaction.atomic
def issue(
    agent_name: str | None,
    *,
    actor: str,
    a2a_recipient: str | None = None,
    scope: Key.Scope | None = None,
) -> str:
    """Make a key for an agent or, given None, an admin token. It cannot be read again.

    With `a2a_recipient` it is the secret of an A2A URL, and no bearer key. With `scope` it is
    a token for that alone.
    """
    agent = None if agent_name is None else agent_named(agent_name)
    # Whoever holds such a key asks in its owner's name.
    if agent and agent.personal and agent.owner and actor != agent.owner.email:
        raise Forbidden(f"Only {agent.owner.email} can make a key for their personal agent.")
    key_id = secrets.token_hex(5)
    prefix = A2A_PREFIX if a2a_recipient else "ahk_" if agent else "aht_" if scope else "aha_"
    secret = f"{prefix}{key_id}_{secrets.token_hex(24)}"
    Key.objects.create(
        id=key_id, hash=hash_of(secret), agent=agent, a2a_recipient=a2a_recipient, scope=scope
    )
    limits = {"a2a_recipient": a2a_recipient, "scope": scope}
    detail: dict[str, Any] = {name: one for name, one in limits.items() if one}
    audit.record(EventType.KEY_CREATED, actor, key=key_id, agent=agent_name, **detail)
    return secret


def with_id(key_id: str) -> QuerySet[Key]:
    if (found := Key.objects.filter(id=key_id)).exists():
        return found
    raise NotFound(f"No key has the id {key_id!r}.")


def suspended() -> QuerySet[Key]:
    return Key.objects.filter(suspended_at__isnull=False, revoked_at=None)


@transaction.atomic
def confirm(chosen: QuerySet[Key], *, actor: str) -> int:
    """Let these keys work again after a restore. Gives how many had been suspended."""
    key_ids = list((chosen & suspended()).values_list("pk", flat=True))
    for key_id in key_ids:
        Key.objects.filter(id=key_id).update(suspended_at=None)
        audit.record(EventType.KEY_CONFIRMED, actor, key=key_id)
    return len(key_ids)


@transaction.atomic
def revoke(key_id: str, *, actor: str) -> None:
    if with_id(key_id).filter(revoked_at=None).update(revoked_at=clock.now()):
        Person.objects.filter(admin_token=key_id).update(is_active=False)
        audit.record(EventType.KEY_REVOKED, actor, key=key_id)
        events.announce("access")
        _checked.clear()


def authenticate(secret: str) -> Key:
    key = _live_key(secret)
    if key.a2a_recipient is not None:
        raise Unauthorized("This is the secret of an A2A URL, which works only in that URL.")
    if key.scope:
        raise Forbidden(f"This is {Key.Scope(key.scope).label}, which is good for nothing else.")
    return key


def authenticate_for(scope: Key.Scope, secret: str) -> Key:
    key = _live_key(secret)
    if key.scope != scope and not (scope == Key.Scope.AUDIT and key.is_admin_token):
        raise Forbidden(f"This call takes {scope.label}; `askhuman token --{scope}` makes one.")
    return key


def authenticate_a2a_url(secret: str, recipient: str) -> Key:
    key = _live_key(secret)
    if key.a2a_recipient != recipient:
        raise Unauthorized("The secret in this URL is not for this recipient.")
    return key


def _live_key(secret: str) -> Key:
    digest = hash_of(secret)
    key, checked_at = _checked.get(digest, (None, 0.0))
    if key is None or time.monotonic() - checked_at > _CACHE_SECONDS:
        checked_at = time.monotonic()
        key = (
            Key.objects.select_related("agent__owner").filter(hash=digest, revoked_at=None).first()
        )
        if key is None:
            raise Unauthorized("The key is unknown or has been revoked.")
        if key.suspended_at:
            raise Unauthorized(
                "The key is suspended, since the service was restored from a backup. Its "
                f"operator can confirm it with `askhuman token confirm {key.id}`.",
                code="key_suspended",
            )
        _check_owner(key)
        if not key.scope:
            _checked[digest] = (key, checked_at)
    elif key.agent and key.agent.personal:
        key.agent.owner = _owner(key.agent.owner_id)  # another process may have disabled them
        _check_owner(key)
    return key


def _check_owner(key: Key) -> None:
    """A personal agent stops with its owner, and its keys stay dead if they come back."""
    if key.agent and key.agent.personal and (owner := key.agent.owner):
        was_disabled = owner.disabled_at and key.created_at <= owner.disabled_at
        if was_disabled or not owner.is_active:
            raise Unauthorized("This is a personal agent's key, and its owner was disabled.")


def note_waiting(secret: str, seconds: float) -> None:
    digest = hash_of(secret)
    _waiting_until[digest] = max(_waiting_until.get(digest, 0), time.monotonic() + seconds)


def has_waiting() -> bool:
    return bool(_waiting_until)


def check_waiting() -> None:
    """One query for the keys of all waiting agents, so that a wake needs none."""
    global _live_at
    now, waiting = time.monotonic(), _waiting_until.copy()
    for digest, until in waiting.items():
        if until < now:
            _waiting_until.pop(digest, None)
    live = Key.objects.filter(hash__in=list(waiting), revoked_at=None, suspended_at=None)
    _live_at = dict.fromkeys(live.values_list("hash", flat=True), now)


def is_known_live(secret: str) -> bool:
    """Whether a key that was taken would still be. False where only a query could tell."""
    digest = hash_of(secret)
    key, checked_at = _checked.get(digest, (None, 0.0))
    if key is None or key.agent is None or key.agent.personal:
        return False
    return time.monotonic() - max(checked_at, _live_at.get(digest, 0.0)) <= _CACHE_SECONDS


def forget_checked() -> None:
    """Have this process look at every key afresh, once the transaction commits."""
    _checked.clear()
    transaction.on_commit(_checked.clear)


def authenticate_agent(secret: str) -> Agent:
    agent = authenticate(secret).agent
    if agent is None:
        raise Forbidden("This call takes an agent key, not an admin token.")
    return agent


def authenticate_admin(secret: str) -> Key:
    key = authenticate(secret)
    if key.agent_id is not None:
        raise Forbidden("This call takes an admin token, not an agent key.")
    return key


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
