"""Gives `askhuman login` a personal agent's key.

The browser shows a code, which the person pastes into the terminal. So someone who starts a login
and has another person confirm it gets nothing. The code works only with the secret that its
terminal made, so seeing it is no use either.
"""

import hashlib
import struct

from django.db import transaction

from inbox.models import Agent, Key, clock
from inbox.services.accounts import keys
from inbox.services.common import throttles, vault
from inbox.services.common.errors import Forbidden, Invalid

VALID_SECONDS = 600
_CODE = struct.Struct("!II")  # the agent's id, and when it was made


def code_for(agent: Agent, challenge: str) -> str:
    """`challenge` is the SHA-256 of the terminal's secret, in hex."""
    return vault.sign(f"login:{challenge}", _CODE.pack(agent.pk, int(clock.now().timestamp())))


@transaction.atomic
def exchange(code: str, secret: str) -> tuple[Agent, str]:
    """The agent and a new key for it, once."""
    challenge = hashlib.sha256(secret.encode()).hexdigest()
    signed = vault.unsign(f"login:{challenge}", code) if code.isascii() else None
    if signed is None:
        raise Invalid("This is not the code for this login.", code="wrong_code")
    agent_id, made_at = _CODE.unpack(signed)
    is_first_use = throttles.add(f"login:{challenge}", VALID_SECONDS).count == 1
    if not is_first_use or clock.now().timestamp() > made_at + VALID_SECONDS:
        raise Invalid("The code has expired or been used; run `askhuman login` again.")
    agent = Agent.objects.get(pk=agent_id)
    owner = agent.owner
    assert owner
    was_disabled = owner.disabled_at and owner.disabled_at.timestamp() >= made_at
    if was_disabled or owner.state != "enabled":
        raise Forbidden(f"{owner.email} has been disabled.", code="disabled")
    return agent, keys.issue(agent.name, actor=owner.email)


def end(key: Key) -> None:
    if not (key.agent and key.agent.personal and key.agent.owner):
        raise Forbidden("Only a personal agent's key can revoke itself.")
    keys.revoke(key.id, actor=key.agent.owner.email)
