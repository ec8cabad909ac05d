"""The calls of the agent API. `client.py` makes them methods of both clients."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack
from urllib.parse import quote

from pydantic import BaseModel

from askhuman import tracing, wire
from askhuman.errors import (
    AskHumanError,
    HumanDeliveryError,
)
from askhuman.operations import schemas
from askhuman.transport.endpoints import variable
from askhuman.transport.exchange import (
    LEAST_POLL_SECONDS,
    Unavailable,
    deadline_in,
    poll_seconds,
    send,
)
from askhuman.transport.session import Session
from askhuman.transport.steps import Blocking, Call, Pause, Steps, to_json
from askhuman.wire import Question, Request

File = os.PathLike[str] | tuple[str, bytes]
_ATTEMPT_SECONDS = 30
_DELIVERY_CHECK_SECONDS = 2


class CommonFields(TypedDict, total=False):
    idempotency_key: str | None
    context: str
    recipient: str | None
    urgency: wire.Urgency
    timeout_seconds: float | None
    conversation: str | None
    follows: str | None
    metadata: Mapping[str, Any]
    attachments: Sequence[str | wire.Attachment | File]
    callback_url: str | None
    requested_by: str | Callable[[], str | None] | None  # a function is called for each request
    traceparent: str | None
    tracestate: str | None


class ApprovalFields(CommonFields, total=False):
    action: wire.Action | Mapping[str, Any] | None


class OpenFields(CommonFields, total=False):
    options: Sequence[str]
    allow_other: bool
    form: type[BaseModel] | Mapping[str, Any] | None


class Fields(ApprovalFields, OpenFields, total=False):
    kind: wire.Kind


def segment(name: object) -> str:
    """A value as one part of a path."""
    if not str(name):
        raise AskHumanError("An id or name must not be empty.")
    return quote(str(name), safe="", errors="replace").replace(".", "%2E")


def _path(request: str | Request, verb: str = "") -> str:
    request_id = request.id if isinstance(request, Request) else request
    return f"/v1/requests/{segment(request_id)}{verb}"


def create(session: Session, question: str | Question, **fields: Unpack[Fields]) -> Steps[Request]:
    """Ask, without waiting. The same `idempotency_key` and input give the same request again."""
    call = yield from creation(session, question, **fields)
    return (yield from send(session, call, Request))


def creation(session: Session, question: str | Question, **fields: Unpack[Fields]) -> Steps[Call]:
    asked = question.model_dump() if isinstance(question, Question) else {"question": question}
    body: dict[str, Any] = {**asked, **fields}
    key = body.pop("idempotency_key", None)
    trace = take_trace(body)
    requester = body.pop("requested_by", None)
    if callable(requester):
        requester = requester()
    elif requester is None:
        requester = variable("REQUESTED_BY")
    if requester is not None:
        body["requested_by"] = requester
    if model := schemas.model_in(body.get("form")):
        body["form"] = schemas.of_form(model)
    elif isinstance(body.get("form"), type):
        raise AskHumanError("form must be a Pydantic model or a JSON Schema.")
    if isinstance(body.get("attachments"), list | tuple):
        body["attachments"] = yield from _attachment_ids(session, body["attachments"])
    key = str(uuid.uuid4()) if key is None else key
    return Call("POST", "/v1/requests", body, key=key, trace=trace)


def take_trace(fields: Any) -> tracing.Trace | None:
    """Takes out of a question's fields those that travel as trace headers."""
    return tracing.read({name: fields.pop(name, None) for name in tracing.NAMES})


def derived_key(*parts: object) -> str:
    """An idempotency key that is the same for the same parts."""
    return hashlib.sha256(wire.canonical(json.loads(to_json(parts))).encode()).hexdigest()


def get(session: Session, request_id: str | Request) -> Steps[Request]:
    """The request as it stands."""
    return fetch(session, request_id, None)


def fetch(session: Session, request_id: str | Request, deadline: float | None) -> Steps[Request]:
    return send(session, Call("GET", _path(request_id)), Request, deadline)


def list_requests(
    session: Session,
    *,
    status: wire.Status | None = None,
    conversation: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
) -> Steps[wire.RequestPage]:
    """A page of this agent's requests, newest first."""
    query = {"status": status, "conversation": conversation, "limit": limit, "cursor": cursor}
    return (yield from send(session, Call("GET", "/v1/requests", query=query), wire.RequestPage))


def cancel(session: Session, request_id: str | Request, *, reason: str = "") -> Steps[Request]:
    """Withdraw a request. It can be repeated, and fails if the request ended another way."""
    return (yield from send(session, withdrawal(request_id, reason), Request))


def withdrawal(request_id: str | Request, reason: str) -> Call:
    return Call("POST", _path(request_id, "/cancel"), {"reason": reason})


def redeem(
    session: Session,
    request_id: str | Request,
    name: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    idempotency_key: str | None = None,
) -> Steps[Request]:
    """Spend an approval on the action that is about to run. It succeeds once.

    A durable step gives an `idempotency_key` of its own, under which its replays succeed again.
    """
    body = {"name": name, "arguments": arguments or {}}
    # Otherwise new for each use, so that only this call's own retries can succeed again.
    key = str(uuid.uuid4()) if idempotency_key is None else idempotency_key
    call = Call("POST", _path(request_id, "/redeem"), body, key=key)
    return (yield from send(session, call, Request))


def recipients(session: Session) -> Steps[list[wire.Recipient]]:
    """The aliases that this agent may give as `recipient`."""
    return (yield from send(session, Call("GET", "/v1/recipients"), wire.RecipientList)).items


def upload(session: Session, file: str | File) -> Steps[wire.Attachment]:
    """Store a file, given as a path or as (name, content), for use in `attachments`."""
    name, content = file if isinstance(file, tuple) else (yield Blocking(partial(_read, file)))
    if len(content) > wire.MAX_ATTACHMENT_BYTES:
        raise AskHumanError(f"{name} is over the limit of {wire.MAX_ATTACHMENT_BYTES >> 20} MB.")
    call = Call("POST", "/v1/attachments", file=(name, content))
    return (yield from send(session, call, wire.Attachment))


def _read(path: str | os.PathLike[str]) -> tuple[str, bytes]:
    try:
        with Path(path).open("rb") as file:
            return Path(path).name, file.read(wire.MAX_ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise AskHumanError(f"Cannot read {path}: {error.strerror}.") from None


def _attachment_ids(session: Session, given: Sequence[Any]) -> Steps[list[Any]]:
    # Text is always an id: a model's output must not be able to name a file to send.
    ids = []
    for one in given:
        stored = (yield from upload(session, one)) if isinstance(one, os.PathLike | tuple) else one
        ids.append(stored.id if isinstance(stored, wire.Attachment) else stored)
    return ids


def notify(session: Session, text: str, **fields: Unpack[CommonFields]) -> Steps[Request]:
    """Tell a person something that needs no answer. Returns after the first delivery attempt."""
    request = yield from create(session, text, kind="notification", **fields)
    if request.deliveries:
        query = {"until": "attempted", "seconds": _ATTEMPT_SECONDS}
        call = Call("GET", _path(request.id, "/wait"), query=query, parks_for=_ATTEMPT_SECONDS)
        request = yield from send(session, call, Request)
    _check_reached(session, request)
    with session.endpoint.showing(request, partial(_answer_here, session)):
        return request


def outcome(
    session: Session, request: str | Request, *, wait_timeout: float | None = None
) -> Steps[Request]:
    """The request once it has ended, or as it stands when `wait_timeout` runs out."""
    deadline = deadline_in(wait_timeout)
    if not isinstance(request, Request):
        request = yield from fetch(session, request, deadline)
    if request.status != "pending" or time.monotonic() >= deadline:
        return request
    with session.endpoint.showing(request, partial(_answer_here, session)):
        while request.status == "pending" and time.monotonic() < deadline:
            _check_reached(session, request)
            request = yield from _poll(session, request, deadline)
    return request


def _poll(session: Session, request: Request, deadline: float) -> Steps[Request]:
    started = time.monotonic()
    watches_notices = request.deliveries and not session.endpoint.has_inbox
    poll_until = min(deadline, started + _DELIVERY_CHECK_SECONDS) if watches_notices else deadline

    def call() -> Call:
        seconds = poll_seconds(poll_until)
        path = _path(request.id, "/wait")
        return Call("GET", path, query={"seconds": seconds}, parks_for=seconds, patience=10)

    # Past the request's own deadline, an outage is no longer worth sitting out.
    time_left = request.expires_at.timestamp() - time.time() if request.expires_at else None
    worth_trying = deadline_in(time_left and max(time_left, 0)) + session.retry_seconds
    try:
        request = yield from send(session, call, Request, min(deadline, worth_trying))
    except Unavailable as error:
        if deadline > worth_trying:
            error.request_id = request.id
            raise
    rest = min(started + LEAST_POLL_SECONDS, deadline) - time.monotonic()
    if request.status == "pending" and rest > 0:
        yield Pause(rest)
    return request


def _check_reached(session: Session, request: Request) -> None:
    notices = request.deliveries
    is_lost = request.unreached and all(one.status in ("failed", "skipped") for one in notices)
    if is_lost and not session.endpoint.has_inbox:
        causes = " ".join(f"{one.channel}: {one.error}" for one in notices)
        raise HumanDeliveryError(request.id, causes)


def answer_as_person(session: Session, request_id: str, reply: wire.Reply) -> Steps[Request]:
    """Needs an admin token, or an embedded engine."""
    call = Call("POST", f"/api/admin/requests/{segment(request_id)}/answer", reply)
    return (yield from send(session, call, Request))


def _answer_here(session: Session, request_id: str, reply: wire.Reply) -> Request:
    return session.run(answer_as_person(session, request_id, reply))
