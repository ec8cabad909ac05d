"""LangGraph: a person answers a graph's interrupts, those of LangChain's middleware included."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, Interrupt, interrupt

from askhuman import wire
from askhuman.client import Client
from askhuman.errors import AskHumanError, HumanRejected
from askhuman.integrations import approving, interrupts, replays
from askhuman.integrations.interrupts import Graph
from askhuman.operations import calls
from askhuman.tools.handling import call_key
from askhuman.transport.session import Session
from askhuman.transport.steps import Hook, Steps
from askhuman.wire import JsonObject, Request

APPROVALS = "askhuman_approvals"  # the state in which ApprovalMiddleware finds what to spend


def ask(question: str, **fields: Unpack[calls.Fields]) -> wire.Answer:
    """In a node: pause the graph until a person has answered. A rejection is falsy.

    Raises HumanTimeout or HumanCancelled, in the node, if the request ended without an answer.
    """
    form = fields.get("form")
    model = form if isinstance(form, type) else None
    if model:
        fields["form"] = model.model_json_schema()
    if fields.get("action"):
        fields.setdefault("kind", "approval")
    ended = interrupt({"type": interrupts.QUESTION, "question": question, **fields})
    return calls.answer_of(Request.model_validate(ended), model)


def authorize(
    client: Client, name: str, arguments: JsonObject, *, editable: bool = False
) -> JsonObject:
    """In a node: pause until a person approves an action, and spend the approval.

    Gives the arguments to run it with. Anything else raises, as does a replay of the step.
    """
    return client.session.run(_authorized(client.session, name, arguments, editable))


async def aauthorize(
    client: Client, name: str, arguments: JsonObject, *, editable: bool = False
) -> JsonObject:
    """The async form of `authorize`."""
    return await client.session.run_async(_authorized(client.session, name, arguments, editable))


def _authorized(
    session: Session, name: str, arguments: JsonObject, editable: bool
) -> Steps[JsonObject]:
    answer = ask(**approving.approval_of(name, arguments, editable=editable))
    if answer.arguments is None:
        raise HumanRejected(answer)
    # The node ran again to get here. If it now has other arguments, they were not approved.
    to_run = answer.arguments if answer.edited else arguments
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
    steps = _resumption(client.session, graph, state.interrupts, state.values, config, fields)
    return client.session.run(steps)


async def aresume_command(
    client: Client, graph: Graph, config: RunnableConfig, **fields: Unpack[calls.CommonFields]
) -> Command[Any] | None:
    """The async form of `resume_command`."""
    state = await graph.aget_state(config)
    steps = _resumption(client.session, graph, state.interrupts, state.values, config, fields)
    return await client.session.run_async(steps)


def in_thread(config: RunnableConfig, fields: calls.CommonFields) -> calls.CommonFields:
    """The fields, with the thread as the conversation unless they name one."""
    thread = config.get("configurable", {}).get("thread_id")
    return fields if thread is None else {"conversation": str(thread), **fields}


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
    run_config = config
    if input is None:
        conversation = in_thread(config, fields).get("conversation")
        run_config = yield from replays.guarded(session, config, conversation)
    while True:
        output = yield Hook(partial(run, input, run_config, version="v2"))
        paused = output.interrupts
        input = yield from _resumption(session, graph, paused, output.value, config, fields)
        if input is None:
            return output.value
        run_config = _at_latest_checkpoint(config)


def _at_latest_checkpoint(config: RunnableConfig) -> RunnableConfig:
    """Resuming at the checkpoint that a run was replayed from would only pause it again."""
    latest = {**config["configurable"]}
    latest.pop("checkpoint_id", None)
    return {**config, "configurable": latest}


def _resumption(
    session: Session,
    graph: Graph,
    paused: tuple[Interrupt[Any], ...],
    state: Any,
    config: RunnableConfig,
    fields: calls.CommonFields,
) -> Steps[Command[Any] | None]:
    if not paused:
        return None
    thread = str(config["configurable"]["thread_id"])
    asked, questions = [], []
    for pause in paused:
        for position, part in enumerate(interrupts.parts_of(pause, graph)):
            # An interrupt's id is the same in a replay, and new in any other step or run.
            key = call_key(thread, [pause.id, position], "interrupt", part.question)
            asked.append((pause, part))
            questions.append({"idempotency_key": key, **in_thread(config, fields), **part.question})
    ended = yield from approving.ask_all(session, questions)
    values = [part.value_of(request) for (_, part), request in zip(asked, ended, strict=True)]
    resume: JsonObject = {}
    unspent = []
    for (pause, part), request, value in zip(asked, ended, values, strict=True):
        if isinstance(part, interrupts.Review) and (call := approving.approved_call(request)):
            if _is_spent_by_middleware(request, graph, state):
                unspent.append({"request_id": request.id, "call": call})
            elif message := (yield from approving.refusal(session, request)):
                value = part.refused(message)
        if interrupts.is_batch(pause):
            resume.setdefault(pause.id, {"decisions": []})["decisions"].append(value)
        else:
            resume[pause.id] = value
    update = {APPROVALS: unspent} if APPROVALS in graph.channels else None
    return Command(resume=resume, update=update)


def _is_spent_by_middleware(request: Request, graph: Graph, state: Any) -> bool:
    """Whether ApprovalMiddleware will see the approval. That of a subagent cannot."""
    if APPROVALS not in graph.channels or request.action is None:
        return False
    replies = [one.tool_calls for one in state["messages"] if one.type == "ai"]
    asked = request.action.name, request.action.arguments
    return any((call["name"], call["args"]) == asked for turn in replies[-1:] for call in turn)
