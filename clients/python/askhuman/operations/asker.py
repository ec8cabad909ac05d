"""Sees requests through to answers that the agent can use."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from askhuman.errors import AskHumanError
from askhuman.operations import calls, corrections, schemas, shutdown
from askhuman.operations.corrections import Check
from askhuman.tracing import Trace
from askhuman.transport.exchange import deadline_in, send
from askhuman.transport.session import Session
from askhuman.transport.steps import Call, Steps, T
from askhuman.wire import JsonObject, Request

logger = logging.getLogger("askhuman")

_REVISING_SECONDS = 600


def approval_of(
    name: str,
    arguments: Mapping[str, Any],
    *,
    editable: bool = False,
    schema: Mapping[str, Any] | None = None,
) -> JsonObject:
    """The question whether a tool may run."""
    action = {"name": name, "arguments": arguments, "editable": editable}
    if editable:
        action["schema"] = schema and schemas.for_editing(schema, arguments)
        action["editable"] = not schema or action["schema"] is not None
    return {"question": f"Run {name}?", "kind": "approval", "action": action}


class Asker:
    """Asks on behalf of one caller, who waits for `wait_timeout` in all."""

    def __init__(self, session: Session, wait_timeout: float | None = None) -> None:
        deadline_in(wait_timeout)  # refused before anyone is asked
        self._session = session
        self._time_left = wait_timeout
        self._open: set[str] = set()
        self._unconfirmed: Call | None = None

    def ask(self, question: JsonObject) -> Steps[Request]:
        """A tool whose schema the service refuses is asked about without editing."""
        question = self._threaded(question)
        try:
            return (yield from self._create(question))
        except AskHumanError as error:
            if error.status_code != 422 or not error.detail.startswith("action.schema"):
                raise
            name = question["action"]["name"]
            logger.warning("The arguments of %s cannot be edited. %s", name, error.detail)
        key = question.get("idempotency_key")
        fixed = {
            "action": {**question["action"], "editable": False, "schema": None},
            # A replay tries the first key again, with the input that was refused.
            "idempotency_key": key and calls.derived_key(key, "not editable"),
        }
        return (yield from self._create({**question, **fixed}))

    def _threaded(self, question: JsonObject) -> JsonObject:
        """The next call of a tool that was sent back is its revision.

        One with a key is left to the service, since a replay must send the same input.
        """
        action = question.get("action")
        if not isinstance(action, Mapping) or question.get("idempotency_key"):
            return question
        place = (question.get("conversation"), action["name"])
        earlier, at = self._session.sent_back.pop(place, ("", 0.0))
        if earlier and time.monotonic() - at < _REVISING_SECONDS:
            return {**question, "follows": question.get("follows") or earlier}
        return question

    def _create(self, question: JsonObject) -> Steps[Request]:
        self._unconfirmed = yield from calls.creation(self._session, **question)
        request = yield from send(self._session, self._unconfirmed, Request)
        self._unconfirmed = None
        self._open.add(request.id)
        return request

    def outcome(
        self, asked: str | Request, check: Check | None = None, trace: Trace | None = None
    ) -> Steps[Request]:
        """As `calls.outcome`, but the person is asked again about what `check` finds wrong."""
        first = request = yield from self._outcome(asked)
        tries = 1
        while problems := corrections.problems_with(request, check):
            again = yield from self.ask(corrections.question_again(request, problems, tries, trace))
            request = corrections.after(first, (yield from self._outcome(again)))
            tries += 1
        return request

    def _outcome(self, asked: str | Request) -> Steps[Request]:
        started = time.monotonic()
        request = yield from calls.outcome(self._session, asked, wait_timeout=self._time_left)
        if self._time_left is not None:
            self._time_left = max(0, self._time_left - (time.monotonic() - started))
        if request.status in ("answered", "expired", "cancelled"):
            self._open.discard(request.id)
        if request.action and request.cancellation and request.cancellation.question:
            place = (request.conversation, request.action.name)
            self._session.sent_back[place] = (request.id, time.monotonic())
        return request

    def withdrawing_on_failure(self, steps: Steps[T]) -> Steps[T]:
        """For requests that no later call could take up, so that nobody answers in vain."""
        with shutdown.on_stopping(self._withdraw_now):
            try:
                return (yield from steps)
            except GeneratorExit:
                raise
            except BaseException as cause:
                yield from self._withdraw(was_interrupted=not isinstance(cause, Exception))
                raise

    def _withdraw_now(self) -> None:
        with suppress(Exception):  # the process is stopping, and the request will expire
            self._session.run(self._withdraw(was_interrupted=True))

    def _withdraw(self, *, was_interrupted: bool) -> Steps[None]:
        # An interrupted call may have been stored, and repeating it gives the id.
        unconfirmed = self._unconfirmed
        if unconfirmed and was_interrupted and not self._session.endpoint.needs_start:
            with suppress(AskHumanError):
                repeat = send(self._session, unconfirmed, Request, deadline_in(0))
                self._open.add((yield from repeat).id)
        for request_id in self._open.copy():
            with suppress(AskHumanError):
                call = calls.withdrawal(request_id, "The agent stopped waiting.")
                yield from send(self._session, call, Request, deadline_in(0))
