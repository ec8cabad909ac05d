"""What the frameworks' hooks share: ask about a batch of calls, then spend each approval."""

import textwrap
from collections.abc import Iterable, Sequence

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.operations import calls
from askhuman.tools.results import WORDING, message_for
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps
from askhuman.wire import JsonObject, Request


def approval_of(
    name: str, arguments: JsonObject, *, editable: bool = False, schema: JsonObject | None = None
) -> JsonObject:
    """The question whether a tool may run."""
    action = {"name": name, "arguments": arguments, "editable": editable}
    if editable:
        action["schema"] = schema
    return {"question": f"Run {name}?", "kind": "approval", "action": action}


def as_code(text: str) -> str:
    """Markdown that shows some text as it is."""
    return textwrap.indent(text, "    ")


def ask_all(
    session: Session, questions: Sequence[JsonObject], asked: Sequence[Request] = ()
) -> Steps[list[Request]]:
    """Ask them all, so that people can answer in any order, and wait until each has ended.

    On giving up, those without an `idempotency_key` are withdrawn: no replay could find them.
    """
    if not questions:
        return (yield from outcomes(session, asked))
    question, *rest = questions

    def ask_the_rest(request: Request) -> Steps[list[Request]]:
        return ask_all(session, rest, [*asked, request])

    if question.get("idempotency_key"):
        return (yield from ask_the_rest((yield from calls.create(session, **question))))
    call = yield from calls.creation(session, **question)
    return (yield from calls.withdrawing_on_failure(session, call, ask_the_rest))


def outcomes(session: Session, requests: Iterable[str | Request]) -> Steps[list[Request]]:
    ended = []
    for request in requests:
        ended.append((yield from calls.outcome(session, request)))
    return ended


def approved_arguments(request: Request) -> JsonObject | None:
    """What may run, or None if nothing may."""
    return request.response.arguments if request.response else None


def approved_call(request: Request) -> str | None:
    """What may run, as text that is equal for equal calls."""
    arguments = approved_arguments(request)
    if request.action is None or arguments is None:
        return None
    return wire.canonical([request.action.name, arguments])


def refusal(session: Session, request: Request) -> Steps[str | None]:
    """Spend an ended request's approval. If the tool must not run, gives what to tell the model."""
    arguments = approved_arguments(request)
    if request.action is None or arguments is None:
        return message_for(request)
    return (yield from spend(session, request.id, request.action.name, arguments))


def spend(session: Session, request_id: str, name: str, arguments: JsonObject) -> Steps[str | None]:
    """As `refusal`, for the call that is about to run."""
    try:
        yield from calls.redeem(session, request_id, name, arguments)
    except AskHumanError as error:
        if error.status_code != 409:
            raise
        return WORDING["not_run"].format(detail=error.detail)
    return None
