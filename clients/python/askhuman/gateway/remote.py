"""The service as a gateway on another machine, or in another process, reaches it."""

import asyncio
import time
import uuid
from copy import copy
from typing import Self

from askhuman import wire
from askhuman.operations import calls
from askhuman.tracing import Trace
from askhuman.transport.exchange import send
from askhuman.transport.session import Session
from askhuman.transport.steps import Call
from askhuman.wire import JsonObject

_MOST_NOTES = 1000
_NOTE_SECONDS = 3600


class RemoteApprovals:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._notes: dict[str, tuple[JsonObject, float]] = {}
        self._trace: Trace | None = None

    def traced(self, trace: Trace | None) -> Self:
        """The same, for one call whose requests belong to this trace."""
        twin = copy(self)
        twin._trace = trace
        return twin

    async def present(self, question: wire.Question) -> wire.Request:
        body = question.model_dump(exclude_defaults=True)
        call = Call("POST", "/v1/calls", body, key=str(uuid.uuid4()), trace=self._trace)
        # Every tool call pays for this one, and httpx's blocking client is much the quicker.
        return await asyncio.to_thread(self._session.run, send(self._session, call, wire.Request))

    async def wait(self, request: wire.Request, seconds: float) -> wire.Request:
        steps = calls.outcome(self._session, request, wait_timeout=seconds)
        return await self._session.run_async(steps)

    async def withdraw(self, request: wire.Request, reason: str) -> None:
        await self._session.run_async(calls.cancel(self._session, request, reason=reason))

    async def redeem(self, request_id: str, call: wire.Redemption, key: str) -> None:
        path = f"/v1/requests/{calls.segment(request_id)}/redeem"
        await self._send(Call("POST", path, call, key=key))

    async def keep(self, key: str, note: JsonObject) -> None:
        self._notes[key] = note, time.time() + _NOTE_SECONDS
        if len(self._notes) > _MOST_NOTES:
            del self._notes[next(iter(self._notes))]

    async def take(self, key: str) -> JsonObject | None:
        note, good_until = self._notes.pop(key, (None, 0.0))
        return note if time.time() < good_until else None

    async def _send(self, call: Call) -> wire.Request:
        return await self._session.run_async(send(self._session, call, wire.Request))
