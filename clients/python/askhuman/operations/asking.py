"""The calls that give a person's answer."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

from pydantic import BaseModel, ValidationError

from askhuman import tracing, wire
from askhuman.errors import AskHumanError, HumanCancelled, HumanRejected, HumanTimeout
from askhuman.operations import calls, corrections, schemas
from askhuman.operations.asker import Asker, approval_of
from askhuman.operations.calls import ApprovalFields, CommonFields, Fields, OpenFields
from askhuman.operations.corrections import Check
from askhuman.transport.exchange import Unavailable, deadline_in
from askhuman.transport.session import Session
from askhuman.transport.steps import Hook, Steps
from askhuman.wire import Answer, JsonObject, Question, Request

logger = logging.getLogger("askhuman")

ToolSchema = type[BaseModel] | Mapping[str, Any] | None


def wait(
    session: Session,
    request_id: str | Request,
    *,
    wait_timeout: float | None = None,
    form: type[BaseModel] | None = None,
    traceparent: str | None = None,
    tracestate: str | None = None,
) -> Steps[Answer]:
    """The answer. Raises HumanTimeout or HumanCancelled; giving up leaves the request open.

    An answer that `form` refuses goes back to the person, as a new request in this trace.
    """
    check = corrections.check_by(form) if form else None
    trace = tracing.read({"traceparent": traceparent, "tracestate": tracestate})
    try:
        request = yield from Asker(session, wait_timeout).outcome(request_id, check, trace)
    except Unavailable as error:
        if error.request_id:
            raise
        asked = request_id.id if isinstance(request_id, Request) else request_id
        raise HumanTimeout(str(asked), expired=False) from error
    return (yield from _reported(session, answer_of(request, form)))


def _reported(session: Session, answer: Answer) -> Steps[Answer]:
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
    if request.status in ("pending", "expired"):
        raise HumanTimeout(request.id, expired=request.status == "expired")
    if request.response is None:
        detail = f"The request has the unknown status {request.status}; upgrade the client."
        raise AskHumanError(detail, code="unknown_status", request_id=request.id)
    if request.revoked_at:
        detail = "A person took this approval back; do not do this."
        raise AskHumanError(detail, code="approval_revoked", request_id=request.id)
    if form is None:
        return request.response
    try:
        data = form.model_validate_json(wire.canonical(request.response.data))
    except ValidationError as error:
        raise corrections.mismatch(request, corrections.problems_in(error)) from error
    return request.response.model_copy(update={"data": data})


def ask(
    session: Session,
    question: str | Question,
    *,
    wait_timeout: float | None = None,
    **fields: Unpack[Fields],
) -> Steps[Answer]:
    """Ask, and wait for the answer. With `form=MyModel`, `answer.data` is that model."""
    deadline_in(wait_timeout)  # refused before anyone is asked
    request = yield from calls.create(session, question, **fields)
    form = schemas.model_in(fields.get("form"))
    trace = tracing.read(fields) or {}
    return (yield from wait(session, request, wait_timeout=wait_timeout, form=form, **trace))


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
    schema: ToolSchema = None,
    replayable: bool = False,
    wait_timeout: float | None = None,
    **fields: Unpack[CommonFields],
) -> Steps[Answer]:
    """Ask to run an action, and spend the approval. Then run it with `answer.arguments`.

    An edit must fit `schema`, a Pydantic model or a JSON Schema. Anything but an approval raises.
    Giving up withdraws the request, since nothing could act on its answer, unless an
    `idempotency_key` lets a later call take it up again. With `replayable`, that call succeeds
    even if an earlier one spent the approval, so the action must be safe to repeat.
    """
    asked, check = action_question(name, arguments, editable, schema)
    asked |= {**fields, "question": question or asked["question"]}
    return (yield from spent_approval(session, asked, check, wait_timeout, replayable))


def action_question(
    name: str, arguments: Mapping[str, Any], editable: bool, schema: ToolSchema
) -> tuple[JsonObject, Check | None]:
    """The question whether an action may run, and what checks an edit."""
    if not isinstance(schema, type):
        return approval_of(name, arguments, editable=editable, schema=schema), None
    if not issubclass(schema, BaseModel):
        raise AskHumanError("schema must be a Pydantic model or a JSON Schema.")
    described = schemas.of_tool(schema)
    whole = schemas.with_defaults(dict(arguments), described)
    return approval_of(name, whole, editable=editable, schema=described), corrections.check_by(
        schema
    )


def spent_approval(
    session: Session,
    question: JsonObject,
    check: Check | None,
    wait_timeout: float | None,
    replayable: bool = False,
) -> Steps[Answer]:
    key = question.get("idempotency_key")
    if replayable and key is None:
        raise AskHumanError("replayable needs a key that names the step.")
    asker = Asker(session, wait_timeout)

    def answered() -> Steps[Answer]:
        request = yield from asker.ask(question)
        return answer_of((yield from asker.outcome(request, check, tracing.read(question))))

    answer = yield from asker.withdrawing_on_failure(answered()) if key is None else answered()
    yield from _reported(session, answer)
    if answer.approved is not True:
        raise HumanRejected(answer)
    yield from calls.redeem(
        session,
        answer.request_id,
        question["action"]["name"],
        answer.arguments,
        idempotency_key=key if replayable else None,
    )
    return answer
