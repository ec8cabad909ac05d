"""The service as the gate sees it, from inside a web process."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.tracing import Trace
from inbox.models import Agent
from inbox.runtime import capacity, threads, waiting
from inbox.services.common import audit
from inbox.services.common.errors import DATABASE_FAILURES, DatabaseAway, Refusal
from inbox.services.configuration import config
from inbox.services.intake import calls
from inbox.services.lifecycle import approvals, presence, reading, settling

T = TypeVar("T")


@contextmanager
def _as_client_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise AskHumanError(refusal.detail, code=refusal.code) from None
    except capacity.NoRoom:
        raise AskHumanError(
            "This call is pending, and this agent has too many waits open. Call it again shortly "
            "with exactly the same arguments to keep waiting."
        ) from None
    except DATABASE_FAILURES:
        raise AskHumanError(DatabaseAway().detail) from None


class OwnApprovals:
    """For one call. `caller` checks its key and its upstream again, since a wait may outlast them.

    The host may cancel the call, or end its session, through another process. That leaves a note
    under one of `cancel_keys`.
    """

    def __init__(
        self, caller: Callable[[], Agent], url: str, cancel_keys: list[str], trace: Trace | None
    ) -> None:
        self._caller, self._url, self._cancel_keys = caller, url, cancel_keys
        self._trace = trace
        self._started = time.monotonic()

    async def present(self, question: wire.Question) -> wire.Request:
        def present() -> wire.Request:
            # What was approved for a staging server must not run on the one that replaces it.
            action = question.action
            assert action
            action.version = config.version_of(f"{action.version} {self._url}")
            request = calls.present(self._caller(), question, trace=self._trace)
            presence.note_read(request)
            return reading.to_wire(request)

        return await self._run(present)

    async def wait(self, request: wire.Request, seconds: float) -> wire.Request:
        def read() -> tuple[wire.Request, waiting.Pending | None]:
            found = reading.get_own(self._live_caller(), request.id)
            presence.note_read(found)
            if not found.is_open:
                return reading.to_wire(found), None
            presence.note_waiting(found.pk, seconds)
            on_leave = partial(presence.note_gone, found.pk)
            return reading.to_wire(found), waiting.until_ended(found, seconds, on_leave)

        with _as_client_errors():
            latest, _ = await waiting.room.read_when_ready(read, lambda outcome: outcome[1])
        if waiting.room.closing and latest.status == "pending":
            raise AskHumanError(
                "This call is pending, and the service is restarting. Call it again with exactly "
                "the same arguments to keep waiting."
            )
        return latest

    async def withdraw(self, request: wire.Request, reason: str) -> None:
        def cancel() -> None:
            found = reading.get_own(self._caller(), request.id)
            settling.cancel(found, by="agent", actor=audit.agent_actor(found.agent), reason=reason)

        await self._run(cancel)

    async def redeem(self, request_id: str, call: wire.Redemption, key: str) -> None:
        await self._run(
            lambda: approvals.redeem(reading.get_own(self._live_caller(), request_id), call, key)
        )

    async def keep(self, key: str, note: wire.JsonObject) -> None:
        await self._run(lambda: calls.keep_note(self._caller(), key, note))

    async def take(self, key: str) -> wire.JsonObject | None:
        return await self._run(lambda: calls.take_note(self._caller(), key))

    def _live_caller(self) -> Agent:
        agent = self._caller()
        age = time.monotonic() - self._started
        if calls.was_noted(agent, self._cancel_keys, age):
            raise AskHumanError("The host cancelled this call.")
        return agent

    async def _run(self, work: Callable[[], T]) -> T:
        with _as_client_errors():
            return await threads.quick.run(work)
