"""Tells whose share a call counts against, before any thread is spent on it. It grants nothing."""

import asyncio
import hashlib
from collections import OrderedDict
from collections.abc import Collection
from typing import Literal, NamedTuple

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session

from inbox.models import Key
from inbox.runtime import callers, threads
from inbox.services.accounts import keys, oauth
from inbox.services.common import vault

_MOST_REMEMBERED = 20_000
_MOST_IN_A_LOOKUP = 5000
_LOOKUPS = callers.Caller("lookups")


class Credential(NamedTuple):
    kind: Literal["key", "session", "reply link"]
    secret: str

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(f"{self.kind}:{self.secret}".encode()).digest()


class Directory:
    """New credentials are looked up together, so false ones cannot queue ahead of a true one."""

    def __init__(self) -> None:
        self._known: OrderedDict[bytes, str] = OrderedDict()
        self._asked: dict[Credential, asyncio.Future[str | None]] = {}
        self._looking: asyncio.Task[None] | None = None

    async def name_of(self, credential: Credential) -> str | None:
        if name := self._known.get(credential.digest):
            return name
        if credential not in self._asked:
            self._asked[credential] = asyncio.get_running_loop().create_future()
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look_up_all())
        return await asyncio.shield(self._asked[credential])

    def forget(self, credential: Credential) -> None:
        self._known.pop(credential.digest, None)

    async def _look_up_all(self) -> None:
        callers.current.set(_LOOKUPS)
        while batch := list(self._asked)[:_MOST_IN_A_LOOKUP]:
            found = {}
            try:
                found = await threads.quick.run(names_of, batch)
            except Exception:  # their own calls will meet it too, and report it
                batch = list(self._asked)  # none should wait for a second failure
            finally:
                for credential in batch:
                    self._tell(credential, found.get(credential))

    def _tell(self, credential: Credential, name: str | None) -> None:
        self._asked.pop(credential).set_result(name)
        if name:
            self._known[credential.digest] = name
            if len(self._known) > _MOST_REMEMBERED:
                self._known.popitem(last=False)


def names_of(credentials: Collection[Credential]) -> dict[Credential, str]:
    """Leaves out those that are not valid."""
    links = (one for one in credentials if one.kind == "reply link")
    return {
        **_key_holders([one for one in credentials if one.kind == "key"]),
        **_signed_in([one.secret for one in credentials if one.kind == "session"]),
        **{one: "link holders" for one in links if vault.unsign("reply", one.secret)},
    }


def _key_holders(credentials: list[Credential]) -> dict[Credential, str]:
    hashes = {one: keys.hash_of(_key_in(one.secret)) for one in credentials}
    live = Key.objects.filter(hash__in=hashes.values(), revoked_at=None, suspended_at=None)
    names = {
        digest: f"agent {agent_id}" if agent_id else f"token {key_id}"
        for digest, key_id, agent_id in live.values_list("hash", "id", "agent")
    }
    return {one: names[digest] for one, digest in hashes.items() if digest in names}


def _key_in(secret: str) -> str:
    ticket = oauth.opened(secret, "access") if secret.startswith(oauth.PREFIX) else None
    return ticket.secret if ticket else secret


def _signed_in(session_keys: list[str]) -> dict[Credential, str]:
    return {
        Credential("session", session.pk): f"person {person_id}"
        for session in Session.objects.filter(pk__in=session_keys)
        if (person_id := session.get_decoded().get(SESSION_KEY))
    }


directory = Directory()
