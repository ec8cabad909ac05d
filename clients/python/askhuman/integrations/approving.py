"""What the frameworks' hooks share: ask about a batch of calls, then spend each approval."""

import logging
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from askhuman import tracing
from askhuman.errors import AskHumanError
from askhuman.operations import calls, schemas, shutdown
from askhuman.operations.asker import Asker, approval_of
from askhuman.operations.corrections import Check
from askhuman.tools.results import WORDING, message_for
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps
from askhuman.wire import JsonObject, Request

logger = logging.getLogger("askhuman")

# An ended request, or the error that stops this one call and that the model should hear of.
Outcome = Request | AskHumanError


def as_code(text: str) -> str:
    """Markdown that shows some text as it is."""
    return textwrap.indent(text, "    ")


def with_fields(question: JsonObject, fields: Mapping[str, Any]) -> JsonObject:
    """Add the fields that the agent's author gave. Neither one's context hides the other's."""
    contexts = [one["context"] for one in (fields, question) if one.get("context")]
    return {**fields, **question, **({"context": "\n\n".join(contexts)} if contexts else {})}


def check_fields(fields: Mapping[str, Any]) -> None:
    """Call this when making a hook that asks about many calls, perhaps from other threads."""
    if "idempotency_key" in fields:
        raise TypeError("Each call is a request of its own, so it takes no idempotency_key.")
    shutdown.watch_sigterm()


def failure_message(error: Exception) -> str:
    """What to tell the model, where the framework would run the tool if its hook raised."""
    logger.error("A tool call was refused, since its approval failed.", exc_info=error)
    cause = error.detail if isinstance(error, AskHumanError) else f"The hook failed with {error!r}."
    return WORDING["not_run"].format(detail=f"AskHuman got no decision. {cause}")


def decide_call(
    session: Session,
    name: str,
    arguments: JsonObject,
    schema: JsonObject | None,
    editable: bool,
    fields: Mapping[str, Any],
    check: Check | None = None,
) -> Steps[tuple[JsonObject | None, str]]:
    """Ask about one call and redeem it. Gives what may run, and what to tell the model."""
    whole = schemas.with_defaults(arguments, schema)
    question = approval_of(name, whole, editable=editable, schema=schema)
    [outcome] = yield from ask_all(session, [with_fields(question, fields)], [check])
    if refused := (yield from refusal(session, outcome)):
        return None, refused
    return approved_arguments(outcome), message_of(outcome) if is_edited(outcome) else ""


def is_about_the_call(error: AskHumanError) -> bool:
    """Whether another call could succeed. An outage or a bad key is for the agent's author."""
    return error.code in ("unclear_argument", "edit_mismatch") or error.status_code == 413


def ask_all(
    session: Session, questions: Sequence[JsonObject], checks: Sequence[Check | None] = ()
) -> Steps[list[Outcome]]:
    """Ask them all, so that people can answer in any order, and wait until each has ended.

    On giving up, those without an `idempotency_key` are withdrawn: no replay could find them.
    """
    asker = Asker(session)

    def ask_and_wait() -> Steps[list[Outcome]]:
        outcomes = []
        for question in questions:
            outcomes.append((yield from _or_error(question, asker.ask(question))))
        for index, asked in enumerate(outcomes):
            if isinstance(asked, Request):
                check = checks[index] if checks else None
                waiting = asker.outcome(asked, check, tracing.read(questions[index]))
                outcomes[index] = yield from _or_error(questions[index], waiting)
        return outcomes

    if all(question.get("idempotency_key") for question in questions):
        return ask_and_wait()
    return asker.withdrawing_on_failure(ask_and_wait())


def _or_error(question: JsonObject, steps: Steps[Request]) -> Steps[Outcome]:
    try:
        return (yield from steps)
    except AskHumanError as error:
        if not (question.get("action") and is_about_the_call(error)):
            raise
        return error


def approved_arguments(outcome: Outcome) -> JsonObject | None:
    """What may run, or None if nothing may."""
    answer = outcome.response if isinstance(outcome, Request) else None
    return answer.arguments if answer is not None and answer.approved else None


def is_edited(outcome: Outcome) -> bool:
    return isinstance(outcome, Request) and outcome.response is not None and outcome.response.edited


def message_of(outcome: Outcome) -> str:
    """What to tell the model."""
    if isinstance(outcome, Request):
        return message_for(outcome)
    return WORDING["not_run" if outcome.request_id else "not_asked"].format(detail=outcome.detail)


def refusal(session: Session, outcome: Outcome) -> Steps[str | None]:
    """Spend an ended request's approval. If the tool must not run, gives what to tell the model."""
    arguments = approved_arguments(outcome)
    if not isinstance(outcome, Request) or outcome.action is None or arguments is None:
        return message_of(outcome)
    return (yield from spend(session, outcome.id, outcome.action.name, arguments))


def spend(session: Session, request_id: str, name: str, arguments: JsonObject) -> Steps[str | None]:
    """As `refusal`, for the call that is about to run."""
    try:
        yield from calls.redeem(session, request_id, name, arguments)
    except AskHumanError as error:
        if error.status_code != 409 and not is_about_the_call(error):
            raise
        return WORDING["not_run"].format(detail=error.detail)
    return None
