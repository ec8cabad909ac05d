"""LangGraph: a person answers a graph's interrupts, those of LangChain's middleware included."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from langchain_core.runnables import RunnableConfig
from langgraph.errors import is_invalid_resume
from langgraph.types import Command, interrupt
from pydantic import ValidationError

from askhuman import tracing, wire
from askhuman.client import Client
from askhuman.errors import AskHumanError, HumanRejected
from askhuman.integrations.graphs import interrupts, replays
from askhuman.integrations.graphs.held_tools import Graph
from askhuman.integrations.graphs.resuming import Resumption, in_thread
from askhuman.operations import asking, calls, corrections, schemas
from askhuman.operations.coroutines import must_await
from askhuman.transport.session import Session
from askhuman.transport.steps import Hook, Steps
from askhuman.wire import JsonObject, Request


def ask(question: str, **fields: Unpack[calls.Fields]) -> wire.Answer:
    """In a node: pause the graph until a person has answered. A rejection is falsy.

    Raises HumanTimeout or HumanCancelled, in the node, if the request ended without an answer.
    """
    model = schemas.model_in(fields.get("form"))
    if model:
        fields["form"] = schemas.of_form(model)
    if callable(find_requester := fields.get("requested_by")):
        fields["requested_by"] = find_requester()  # the graph stores the question
    if fields.get("action"):
        fields.setdefault("kind", "approval")
    check = corrections.check_by(model) if model else None
    ended = _paused({"question": question, **fields}, check)
    return asking.answer_of(ended, model)


def _paused(question: JsonObject, check: corrections.Check | None) -> Request:
    """Pause for an answer, and again for each correction that it needs."""

    def pause(question: JsonObject) -> Request:
        return Request.model_validate(interrupt({"type": interrupts.QUESTION, **question}))

    first = request = pause(question)
    tries = 1
    while problems := corrections.problems_with(request, check):
        again = corrections.question_again(request, problems, tries, tracing.read(question))
        request = corrections.after(first, pause(again))
        tries += 1
    return request


def authorize(
    client: Client,
    name: str,
    arguments: JsonObject,
    *,
    editable: bool = False,
    schema: asking.ToolSchema = None,
) -> JsonObject:
    """In a node: pause until a person approves an action, and spend the approval.

    Gives the arguments to run it with. An edit must fit `schema`, a Pydantic model or a JSON
    Schema. Anything but an approval raises, as does a replay of the step.
    """
    return client.session.run(_authorized(client.session, name, arguments, editable, schema))


@must_await
async def aauthorize(
    client: Client,
    name: str,
    arguments: JsonObject,
    *,
    editable: bool = False,
    schema: asking.ToolSchema = None,
) -> JsonObject:
    """The async form of `authorize`."""
    steps = _authorized(client.session, name, arguments, editable, schema)
    return await client.session.run_async(steps)


def _authorized(
    session: Session, name: str, arguments: JsonObject, editable: bool, schema: asking.ToolSchema
) -> Steps[JsonObject]:
    question, check = asking.action_question(name, arguments, editable, schema)
    answer = asking.answer_of(_paused(question, check))
    if answer.arguments is None:
        raise HumanRejected(answer)
    # The node ran again to get here. If it now has other arguments, they were not approved.
    to_run: JsonObject = answer.arguments if answer.edited else question["action"]["arguments"]
    yield from calls.redeem(session, answer.request_id, name, to_run)
    return to_run


def invoke(
    client: Client,
    graph: Graph,
    input: Any,
    config: RunnableConfig,
    **fields: Unpack[calls.CommonFields],
) -> Any:
    """`graph.invoke`, with a person answering each interrupt. After a crash, give None as input."""
    session = client.session
    return session.run(_to_the_end(session, graph, graph.invoke, input, config, fields))


@must_await
async def ainvoke(
    client: Client,
    graph: Graph,
    input: Any,
    config: RunnableConfig,
    **fields: Unpack[calls.CommonFields],
) -> Any:
    """The async form of `invoke`."""
    session = client.session
    steps = _to_the_end(session, graph, graph.ainvoke, input, config, fields)
    return await session.run_async(steps)


def resume_command(
    client: Client, graph: Graph, config: RunnableConfig, **fields: Unpack[calls.CommonFields]
) -> Command[Any] | None:
    """Ask about a paused thread's interrupts. Gives what resumes it, or None if there are none."""
    state = graph.get_state(config)
    steps = Resumption(client.session, graph, config, fields).command(
        state.interrupts, state.values
    )
    return client.session.run(steps)


@must_await
async def aresume_command(
    client: Client, graph: Graph, config: RunnableConfig, **fields: Unpack[calls.CommonFields]
) -> Command[Any] | None:
    """The async form of `resume_command`."""
    state = await graph.aget_state(config)
    steps = Resumption(client.session, graph, config, fields).command(
        state.interrupts, state.values
    )
    return await client.session.run_async(steps)


def _to_the_end(
    session: Session,
    graph: Graph,
    run: Callable[..., Any],
    input: Any,
    config: RunnableConfig,
    fields: calls.CommonFields,
) -> Steps[Any]:
    if not graph.checkpointer:
        raise AskHumanError("The graph needs a checkpointer, or it cannot resume after a pause.")
    conversation = in_thread(config, fields).get("conversation")
    run_config = config
    if input is None:
        run_config = yield from replays.guarded(session, graph, config, conversation)
    resumption = Resumption(session, graph, config, fields)
    while True:
        try:
            output = yield Hook(partial(run, input, run_config, version="v2"))
        except ValidationError as error:
            if not is_invalid_resume(error):
                raise
            input = yield from resumption.corrected(error)
            # The step starts again, and the other tools in it may have run.
            latest = _at_latest_checkpoint(config)
            run_config = yield from replays.guarded(session, graph, latest, conversation)
            continue
        input = yield from resumption.command(output.interrupts, output.value)
        if input is None:
            return output.value
        run_config = _at_latest_checkpoint(config)


def _at_latest_checkpoint(config: RunnableConfig) -> RunnableConfig:
    """Resuming at the checkpoint that a run was replayed from would only pause it again."""
    latest = {**config["configurable"]}
    latest.pop("checkpoint_id", None)
    return {**config, "configurable": latest}
