"""Sockets for signed-in people, which close when their session or their person ends."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import Error as DatabaseFailure
from django.http import HttpRequest
from django.utils import timezone
from starlette.requests import cookie_parser

from inbox.models import Person
from inbox.runtime import threads

SIGNED_OUT = 4401
_RECHECK_SECONDS = 2

_open: set["SignedInSocket"] = set()
_guard: asyncio.Task[None] | None = None


class SignedInSocket(AsyncWebsocketConsumer):
    """A subclass's `serve` runs until the socket closes. `person` is kept fresh."""

    # Changes come through the process's one subscription, in `waiting.room`.
    channel_layer_alias = ""

    person: Person
    session_key: str
    _serving: asyncio.Task[None] | None = None

    async def serve(self) -> None:
        raise NotImplementedError

    async def connect(self) -> None:
        headers = {name.decode(): value.decode("latin-1") for name, value in self.scope["headers"]}
        self.session_key = cookie_parser(headers.get("cookie", "")).get(
            settings.SESSION_COOKIE_NAME, ""
        )
        person = None
        if _is_own_origin(headers.get("origin", ""), headers.get("host", "")):
            with suppress(DatabaseFailure):
                person = await threads.pages.run(_person_of, self.session_key)
        if person is None:
            return await self.close()
        self.person = person
        await self.accept()
        _admit(self)
        self._serving = asyncio.create_task(self.serve())
        return None

    async def disconnect(self, code: int) -> None:
        _open.discard(self)
        if self._serving:
            self._serving.cancel()


def _is_own_origin(origin: str, host: str) -> bool:
    """As Django's CSRF check has it: the public address, or the one that was called."""
    with suppress(ValueError):
        return origin in settings.CSRF_TRUSTED_ORIGINS or urlsplit(origin).netloc == host != ""
    return False


def _person_of(session_key: str) -> Person | None:
    request = HttpRequest()
    request.session = SessionStore(session_key if session_key.isalnum() else None)
    user = auth.get_user(request)
    return user if isinstance(user, Person) else None


def _admit(socket: SignedInSocket) -> None:
    global _guard
    _open.add(socket)
    if _guard is None or _guard.done():
        _guard = asyncio.create_task(_recheck_while_open())


async def _recheck_while_open() -> None:
    while _open:
        await asyncio.sleep(_RECHECK_SECONDS)
        with suppress(DatabaseFailure):
            await recheck()


async def recheck() -> None:
    """Close the sockets of all who are no longer signed in, with two queries for them all."""
    sockets = list(_open)
    keys, people = await threads.pages.run(_still_valid, sockets)
    for socket in sockets:
        person = people.get(socket.person.pk)
        # The hash changes with the password, and each time that the person is disabled.
        is_same = person and person.get_session_auth_hash() == socket.person.get_session_auth_hash()
        if person and is_same and socket.session_key in keys:
            socket.person = person
        elif socket in _open:
            await socket.disconnect(SIGNED_OUT)
            with suppress(OSError, RuntimeError):  # the browser left first
                await socket.close(SIGNED_OUT)


def _still_valid(sockets: list[SignedInSocket]) -> tuple[set[str], dict[int, Person]]:
    sessions = Session.objects.filter(
        pk__in={one.session_key for one in sockets}, expire_date__gt=timezone.now()
    )
    people = Person.objects.filter(is_active=True).in_bulk({one.person.pk for one in sockets})
    return set(sessions.values_list("pk", flat=True)), people
