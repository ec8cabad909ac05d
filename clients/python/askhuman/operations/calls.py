"""What an agent can do. `client.py` makes these functions the methods of both clients."""

import logging
import os
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from askhuman import wire
from askhuman.errors import (
    AskHumanError,
    HumanCancelled,
    HumanDeliveryError,
    HumanRejected,
    HumanTimeout,
)
from askhuman.transport.exchange import (
    LEAST_POLL_SECONDS,
    Unavailable,
    deadline_in,
    poll_seconds,
    send,
)
from askhuman.transport.session import Session
from askhuman.transport.steps import Blocking, Call, Hook, Pause, Steps, T
from askhuman.wire import Answer, Question, Request

logger = logging.getLogger("askhuman")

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
    metadata: Mapping[str, Any]
    attachments: Sequence[str | wire.Attachment | File]
    callback_url: str | None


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
    if model := _model(body.get("form")):
        body["form"] = model.model_json_schema()
    elif isinstance(body.get("form"), type):
        raise AskHumanError("form must be a Pydantic model or a JSON Schema.")
    if isinstance(body.get("attachments"), list | tuple):
        body["attachments"] = yield from _attachment_ids(session, body["attachments"])
    return Call("POST", "/v1/requests", body, key=str(uuid.uuid4()) if key is None else key)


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
    return (yield from send(session, _withdrawal(request_id, reason), Request))


def _withdrawal(request_id: str | Request, reason: str) -> Call:
    return Call("POST", _path(request_id, "/cancel"), {"reason": reason})


def withdrawing_on_failure(
    session: Session, call: Call, then: Callable[[Request], Steps[T]]
) -> Steps[T]:
    """Make a `creation` call and go on with `then`. If that is cut short, withdraw the request."""
    request = None
    try:
        request = yield from send(session, call, Request)
        return (yield from then(request))
    except (GeneratorExit, HumanCancelled):
        raise
    except BaseException as cause:
        # An interrupted call may have been stored, and repeating it gives the id.
        may_exist = not isinstance(cause, Exception) and not session.endpoint.needs_start
        if request or may_exist:
            with suppress(AskHumanError):
                request = request or (yield from send(session, call, Request, deadline_in(0)))
                withdrawal = _withdrawal(request.id, "The agent stopped waiting.")
                yield from send(session, withdrawal, Request, deadline_in(0))
        raise


def redeem(
    session: Session,
    request_id: str | Request,
    name: str,
    arguments: Mapping[str, Any] | None = None,
) -> Steps[Request]:
    """Spend an approval on the action that is about to run. It succeeds once."""
    body = {"name": name, "arguments": arguments or {}}
    # New for each use, so that only this call's own retries can succeed again.
    call = Call("POST", _path(request_id, "/redeem"), body, key=str(uuid.uuid4()))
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


def wait(
    session: Session,
    request_id: str | Request,
    *,
    wait_timeout: float | None = None,
    form: type[BaseModel] | None = None,
) -> Steps[Answer]:
    """The answer. Raises HumanTimeout or HumanCancelled; giving up leaves the request open."""
    try:
        request = yield from outcome(session, request_id, wait_timeout=wait_timeout)
    except Unavailable as error:
        if error.request_id:
            raise
        raise HumanTimeout(str(request_id), expired=False) from error
    answer = answer_of(request, form)
    for callback in tuple(session.callbacks):
        try:
            yield Hook(partial(callback, answer.model_copy(deep=True)))
        except Exception:
            logger.exception("A response callback failed.")
    return answer


def answer_of(request: Request, form: type[BaseModel] | None = None) -> Answer:
    """The request's answer, or the error that says why it has none."""
    if request.status == "cancelled":
        raise HumanCancelled(request.id, request.cancellation)
    if request.status == "notified":
        raise AskHumanError("A notification takes no answer.", request_id=request.id)
    if request.response is None:
        raise HumanTimeout(request.id, expired=request.status == "expired")
    if form is None:
        return request.response
    try:
        data = form.model_validate_json(wire.canonical(request.response.data))
    except ValidationError as error:
        detail = f"The answer does not fit {form.__name__}; `get` gives it as it is. {error}"
        raise AskHumanError(detail, code="form_mismatch", request_id=request.id) from error
    return request.response.model_copy(update={"data": data})


def _model(form: object) -> type[BaseModel] | None:
    return form if isinstance(form, type) and issubclass(form, BaseModel) else None


def ask(
    session: Session,
    question: str | Question,
    *,
    wait_timeout: float | None = None,
    **fields: Unpack[Fields],
) -> Steps[Answer]:
    """Ask, and wait for the answer. With `form=MyModel`, `answer.data` is that model."""
    deadline_in(wait_timeout)  # refused before anyone is asked
    request = yield from create(session, question, **fields)
    form = _model(fields.get("form"))
    return (yield from wait(session, request, wait_timeout=wait_timeout, form=form))


def clarify(
    session: Session,
    question: str,
    *,
    wait_timeout: float | None = None,
    **fields: Unpack[OpenFields],
) -> Steps[Answer]:
    """Ask what was meant."""
    return ask(session, question, kind="clarification", wait_timeout=wait_timeout, **fields)


def decide(
    session: Session,
    question: str,
    *,
    options: Sequence[str],
    allow_other: bool = False,
    wait_timeout: float | None = None,
    **fields: Unpack[CommonFields],
) -> Steps[Answer]:
    """Have a person choose; see `answer.selected_option`."""
    return ask(
        session,
        question,
        kind="decision",
        options=options,
        allow_other=allow_other,
        wait_timeout=wait_timeout,
        **fields,
    )


def approve(
    session: Session,
    question: str,
    *,
    wait_timeout: float | None = None,
    **fields: Unpack[ApprovalFields],
) -> Steps[Answer]:
    """Ask for approval. A rejection is an Answer too, and is falsy."""
    return ask(session, question, kind="approval", wait_timeout=wait_timeout, **fields)


def authorize(
    session: Session,
    name: str,
    arguments: Mapping[str, Any],
    *,
    question: str | None = None,
    editable: bool = False,
    schema: Mapping[str, Any] | None = None,
    wait_timeout: float | None = None,
    **fields: Unpack[CommonFields],
) -> Steps[Answer]:
    """Ask to run an action, and spend the approval. Then run it with `answer.arguments`.

    Anything but an approval raises. Giving up withdraws the request, since nothing could act on
    its answer, unless an `idempotency_key` lets a later call take it up again.
    """
    deadline_in(wait_timeout)
    action = {"name": name, "arguments": arguments, "editable": editable, "schema": schema}
    question = question or f"Run {name}?"
    call = yield from creation(session, question, kind="approval", action=action, **fields)
    waiting = partial(wait, session, wait_timeout=wait_timeout)
    if fields.get("idempotency_key") is None:
        answer = yield from withdrawing_on_failure(session, call, waiting)
    else:
        answer = yield from waiting((yield from send(session, call, Request)))
    if answer.approved is not True:
        raise HumanRejected(answer)
    yield from redeem(session, answer.request_id, name, answer.arguments)
    return answer
