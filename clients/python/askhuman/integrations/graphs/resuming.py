"""Has people answer a graph's interrupts, and makes the command that resumes it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, Interrupt
from pydantic import ValidationError

from askhuman import tracing, wire
from askhuman.integrations import approving
from askhuman.integrations.approving import Outcome
from askhuman.integrations.graphs import interrupts
from askhuman.integrations.graphs.held_tools import Graph
from askhuman.integrations.graphs.interrupts import Inquiry, Review
from askhuman.operations import calls, corrections
from askhuman.operations.asker import Asker
from askhuman.tools.handling import call_key
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps
from askhuman.wire import JsonObject, Request

APPROVALS = "askhuman_approvals"  # the state in which ApprovalMiddleware finds what to spend


def in_thread(config: RunnableConfig, fields: calls.CommonFields) -> calls.CommonFields:
    """The fields, with the thread as the conversation unless they name one."""
    thread = config.get("configurable", {}).get("thread_id")
    return fields if thread is None else {"conversation": str(thread), **fields}


class Resumption:
    def __init__(
        self, session: Session, graph: Graph, config: RunnableConfig, fields: calls.CommonFields
    ) -> None:
        self._session, self._graph, self._config, self._fields = session, graph, config, fields
        # Of the latest pause:
        self._values: JsonObject = {}
        self._unspent: list[JsonObject] = []
        self._forms: list[tuple[Interrupt[Any], Inquiry, Request]] = []

    def command(self, paused: Sequence[Interrupt[Any]], state: Any) -> Steps[Command[Any] | None]:
        if not paused:
            return None
        asked, questions = [], []
        for pause in paused:
            for position, part in enumerate(interrupts.parts_of(pause, self._graph)):
                asked.append((pause, part))
                questions.append(self._question(pause, position, part.question))
        checks = [part.check for _, part in asked]
        outcomes = yield from approving.ask_all(self._session, questions, checks)
        # All are read first, so that one that raises leaves no approval spent.
        values = [part.value_of(one) for (_, part), one in zip(asked, outcomes, strict=True)]
        self._values, self._unspent, self._forms = {}, [], []
        for (pause, part), outcome, value in zip(asked, outcomes, values, strict=True):
            if isinstance(part, Review):
                if message := (yield from self._spend(part, outcome, state)):
                    value = part.refused(message)
            elif isinstance(outcome, Request) and outcome.form and pause.response_schema:
                self._forms.append((pause, part, outcome))
            if interrupts.is_batch(pause):
                self._values.setdefault(pause.id, {"decisions": []})["decisions"].append(value)
            else:
                self._values[pause.id] = value
        return self._command()

    def corrected(self, error: ValidationError) -> Steps[Command[Any]]:
        """Ask again about the answer that an interrupt's `response_schema` has just refused."""
        for index, (pause, part, request) in enumerate(self._forms):
            if _is_about(error, pause, self._values[pause.id]):
                request = yield from Asker(self._session).outcome(
                    request, _refusing(request, pause, error), tracing.read(self._fields)
                )
                self._forms[index] = pause, part, request
                self._values[pause.id] = part.value_of(request)
                return self._command()
        raise error

    def _command(self) -> Command[Any]:
        update = {APPROVALS: self._unspent} if APPROVALS in self._graph.channels else None
        return Command(resume=dict(self._values), update=update)

    def _question(self, pause: Interrupt[Any], position: int, question: JsonObject) -> JsonObject:
        thread = str(self._config["configurable"]["thread_id"])
        # An interrupt's id is the same in a replay, and new in any other step or run.
        key = call_key(thread, [pause.id, position], "interrupt", question)
        fields = {"idempotency_key": key, **in_thread(self._config, self._fields)}
        # A question that is put again has these fields already.
        is_again = "idempotency_key" in question
        return {**fields, **question} if is_again else approving.with_fields(question, fields)

    def _spend(self, review: Review, outcome: Outcome, state: Any) -> Steps[str | None]:
        """Spend an approval now, unless ApprovalMiddleware will. Gives the reason if it cannot."""
        to_run = review.to_run(outcome)
        if to_run is None or not isinstance(outcome, Request):
            return None
        if not self._middleware_sees(review, state):
            return (yield from approving.refusal(self._session, outcome))
        self._unspent.append(
            {
                "request_id": outcome.id,
                "call": wire.canonical([review.name, to_run]),
                "with_defaults": approving.approved_arguments(outcome),
            }
        )
        return None

    def _middleware_sees(self, review: Review, state: Any) -> bool:
        """That of a subagent cannot see this graph's state."""
        if APPROVALS not in self._graph.channels:
            return False
        replies = [one.tool_calls for one in state["messages"] if one.type == "ai"]
        held = review.name, review.arguments
        return any((call["name"], call["args"]) == held for turn in replies[-1:] for call in turn)


def _is_about(error: ValidationError, pause: Interrupt[Any], value: Any) -> bool:
    """LangGraph does not say which interrupt refused its value, but the error quotes the value."""
    schema: Any = pause.response_schema
    if "properties" in schema and schema.get("title", error.title) != error.title:
        return False
    problem = error.errors()[0]
    found = [value]
    for step in problem["loc"]:
        with suppress(LookupError, TypeError):  # a step may name a member of a union
            found.append(found[-1][step])
    return problem["input"] in found


def _refusing(request: Request, pause: Interrupt[Any], error: ValidationError) -> corrections.Check:
    """A check that refuses this request's answer."""
    assert request.response is not None
    refused, schema = request.response.data, dict(pause.response_schema or {})  # type: ignore[arg-type]
    within = () if schema.get("type") == "object" else ("answer",)
    return lambda data: corrections.problems_in(error, *within) if data == refused else ()
