"""Asks many questions in one call, and waits for them all."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.operations import calls
from askhuman.transport.exchange import deadline_in, send
from askhuman.transport.session import Session
from askhuman.transport.steps import Call, Steps
from askhuman.wire import Question, Request


def create_batch(
    session: Session,
    items: Iterable[str | Question | Mapping[str, Any]],
    **fields: Unpack[calls.Fields],
) -> Steps[list[Request]]:
    """Ask up to 500 questions without waiting: all of them in order or, on an error, none.

    An item is a question, or a mapping of the arguments of `create`. `fields` are for every item
    that does not set them. An `idempotency_key` among them gives each item one, by its place.
    """
    if isinstance(items, str | Mapping | Question):
        raise AskHumanError("items must be a list of questions.")
    key, bodies = fields.pop("idempotency_key", None), []
    trace = calls.take_trace(fields)
    if shared_files := fields.get("attachments"):
        uploaded = yield from calls.creation(session, "", attachments=shared_files)
        fields["attachments"] = uploaded.body["attachments"]  # once, and not for each item
    for index, item in enumerate(items):
        keyed = {} if key is None else {"idempotency_key": calls.derived_key(key, index)}
        given: dict[str, Any] = {"question": "", **fields, **keyed, **_fields_of(item)}
        call = yield from calls.creation(session, **given)
        if call.trace:
            raise AskHumanError(f"items[{index}]: a batch has one traceparent, given beside items.")
        bodies.append({**call.body, "idempotency_key": call.key})
    if not bodies:
        return []
    call = Call("POST", "/v1/requests/batch", {"items": bodies}, trace=trace)
    return (yield from send(session, call, wire.RequestBatch)).items


def _fields_of(item: str | Question | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(item, Question):
        return item.model_dump(exclude_unset=True)
    return item if isinstance(item, Mapping) else {"question": item}


def outcomes(
    session: Session, requests: Iterable[str | Request], *, wait_timeout: float | None = None
) -> Steps[list[Request]]:
    """The requests in order, once all have ended or as they stand when `wait_timeout` runs out."""
    deadline, found = deadline_in(wait_timeout), []
    for request in requests:
        left = None if wait_timeout is None else deadline - time.monotonic()
        if left is None or left > 0:
            found.append((yield from calls.outcome(session, request, wait_timeout=left)))
        else:
            found.append((yield from calls.get(session, request)))
    return found
