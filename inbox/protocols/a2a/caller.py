"""Who is calling which recipient, and the database work that they may ask for."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any, Self

from starlette.types import Scope

from inbox.models import Agent, Request
from inbox.models.request import RequestQuerySet
from inbox.protocols import endpoint
from inbox.runtime import threads
from inbox.services.accounts import keys
from inbox.services.common.errors import NotFound
from inbox.services.lifecycle import reading

# AgentEnv appends /a2a to any URL, after /instance/ID if it registered the person as a peer.
_PATH = re.compile(
    r"/a2a/(?P<recipient>\w[\w.-]{0,63})"
    rf"(?:/(?P<secret>{keys.A2A_PREFIX}\w+))?"
    r"(?:/+instance/(?P<instance>[^/]{1,200}))?"
    r"(?:/+a2a)?(?P<card>/+\.well-known/agent(?:-card)?\.json)?/*"
)


@dataclass(frozen=True)
class Address:
    recipient: str
    secret: str | None
    instance: str | None
    card: str | None

    @classmethod
    def of(cls, scope: Scope) -> Self:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if found := _PATH.fullmatch(path):
            return cls(**found.groupdict())
        raise NotFound(
            "An A2A address is /a2a/RECIPIENT/, with its last slash; /a2a/default/ is the default."
        )


@dataclass(frozen=True)
class Caller:
    address: Address
    agent: Agent
    url_key_id: str = ""  # empty for a bearer key

    @classmethod
    async def of(cls, scope: Scope) -> Self:
        address = Address.of(scope)
        if not address.secret:
            return cls(address, await endpoint.calling_agent(scope))
        key = await threads.quick.run(keys.authenticate_a2a_url, address.secret, address.recipient)
        assert key.agent
        return cls(address, key.agent, key.id)

    def digest(self, *values: Any) -> str:
        return hashlib.sha256(repr((self.url_key_id, *values)).encode()).hexdigest()[:32]

    @property
    def key_prefix(self) -> str:
        """Begins the idempotency key of what it asks, and so marks what a URL may read."""
        return f"a2a:{self.url_key_id}:"

    def requests(self) -> RequestQuerySet:
        own = Request.objects.filter(agent=self.agent)
        return own.filter(idempotency_key__startswith=self.key_prefix) if self.url_key_id else own

    def read(self, task_id: str) -> Request:
        asked = reading.get_own(self.agent, task_id)
        if self.url_key_id and not (asked.idempotency_key or "").startswith(self.key_prefix):
            raise NotFound("No request has this id.")
        return asked
