"""In every framework, people see a tool's defaults, and its own types hold their edits."""

import asyncio
from itertools import count
from typing import Annotated, TypedDict

import agents
import httpx
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import InjectedToolCallId, StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field, model_validator
from pydantic_ai.models.function import FunctionModel

from askhuman import AskHuman
from askhuman.integrations import langgraph
from askhuman.integrations.langchain import ApprovalMiddleware
from askhuman.integrations.pydantic_ai import HumanInTheLoop
from askhuman.testing import ScriptedHuman, approve, reject
from tests.agents import test_langchain as on_langchain
from tests.agents import test_openai_agents as on_openai
from tests.agents import test_pydantic_ai as on_pydantic_ai

GO = on_langchain.GO


class Backup(BaseModel):
    keep_days: int = 7


class Drop(BaseModel):
    table: str
    backup: Backup
    cascade: bool = True
    regions: list[str] = Field(default_factory=lambda: ["eu"])

    @model_validator(mode="after")
    def _spares_users(self):
        if self.table == "users":
            raise ValueError("users must stay")
        return self


class Plant(BaseModel):
    depth: int
    children: list["Plant"] = []


CALLED = {"table": "logs", "backup": {}}
SHOWN = {"table": "logs", "backup": {"keep_days": 7}, "cascade": True, "regions": ["eu"]}


def with_langchain(shape, stock):
    def run(human, kind, arguments, ran, limits=None):
        def act(**given):
            ran.append(kind(**given).model_dump() if isinstance(kind, type) else given)

        held = StructuredTool.from_function(act, description="Act.", args_schema=kind)
        config = {"allowed_decisions": ["approve", "edit", "respond"], "args_schema": limits}
        options = {"interrupt_on": {"act": config}, "interrupt_mode": shape}
        gate = (
            HumanInTheLoopMiddleware(**options) if stock else ApprovalMiddleware(human, **options)
        )
        model = on_langchain.model([{"name": "act", "args": arguments}])
        agent = create_agent(model, [held], middleware=[gate], checkpointer=InMemorySaver())
        output = langgraph.invoke(human, agent, GO, on_langchain.new_thread())
        return on_langchain.told(output)[0].content

    return run


def pydantic_agent(people, held, arguments):
    def reply(messages, _):
        call = pydantic_ai.ToolCallPart("act", arguments)
        return pydantic_ai.ModelResponse([pydantic_ai.TextPart("Done.") if messages[1:] else call])

    return pydantic_ai.Agent(
        FunctionModel(reply),
        tools=[held],
        capabilities=[people],
        output_type=[str, pydantic_ai.DeferredToolRequests],
    )


def with_pydantic_ai(pause):
    async def until_done(people, agent):
        result = await agent.run("Go.")
        while isinstance(result.output, pydantic_ai.DeferredToolRequests):
            assert pause
            results = await people.results(result.output)
            history = result.all_messages()
            result = await agent.run(message_history=history, deferred_tool_results=results)
        return str(on_pydantic_ai.told(result)[0].content)

    def run(human, kind, arguments, ran):
        def act(given: kind):
            ran.append(given.model_dump())

        people, held = (
            HumanInTheLoop(human, pause=pause),
            pydantic_ai.Tool(act, requires_approval=True),
        )
        return asyncio.run(until_done(people, pydantic_agent(people, held, arguments)))

    return run


def with_openai(human, kind, arguments, ran):
    async def act(_, text):
        ran.append(kind.model_validate_json(text).model_dump())

    schema = kind.model_json_schema()
    held = agents.FunctionTool(
        "act", "", schema, act, strict_json_schema=False, needs_approval=True
    )
    agent = on_openai.agent_with([held], [("call_0", "act", arguments)])
    return asyncio.run(on_openai.run(human, agent))["call_0"]


LANGCHAIN = {
    f"langchain-{shape}-{'stock' if stock else 'ours'}": with_langchain(shape, stock)
    for shape in ("batched", "per_call")
    for stock in (False, True)
}
EDITING = {**LANGCHAIN, "pydantic": with_pydantic_ai(False), "paused": with_pydantic_ai(True)}


def each_of(frameworks):
    return pytest.mark.parametrize("run", frameworks.values(), ids=frameworks)


@each_of(EDITING)
def test_defaults_are_shown_and_approved(run):
    person, ran = ScriptedHuman(True), []
    run(person.client(), Drop, CALLED, ran)
    [request] = person.requests
    assert (request.action.arguments, ran, bool(request.redeemed_at)) == (SHOWN, [SHOWN], True)


def test_the_openai_sdks_defaults_are_shown():
    person, ran = ScriptedHuman(True), []

    @agents.function_tool(needs_approval=True)
    def drop(table: str, cascade: bool = True):
        ran.append(cascade)

    agent = on_openai.agent_with([drop], [("call_0", "drop", {"table": "logs"})])
    asyncio.run(on_openai.run(person.client(), agent))
    assert (person.requests[0].action.arguments, ran) == (
        {"table": "logs", "cascade": True},
        [True],
    )


def test_pydantic_ai_runs_the_made_default_and_shows_its_reason():
    person, ran, numbers = ScriptedHuman(True), [], count()

    def act(context: pydantic_ai.RunContext, batch: int = Field(default_factory=numbers.__next__)):
        if not context.tool_call_approved:
            raise pydantic_ai.ApprovalRequired({"reason": "Protected", "rows": 9, "password": "x"})
        ran.append({"batch": batch})

    people = HumanInTheLoop(person.client(), context="Nightly job")
    asyncio.run(pydantic_agent(people, pydantic_ai.Tool(act), {}).run("Go."))
    [request] = person.requests
    assert ran == [request.action.arguments]
    assert request.context.startswith("Nightly job\n\nProtected\n\n")
    assert ('"rows": 9' in request.context, '"x"' in request.context) == (True, False)


@each_of(EDITING)
def test_a_refused_edit_comes_back_before_anything_is_spent(run):
    bad, good = ({**SHOWN, "table": table} for table in ("users", "events"))
    person, ran = ScriptedHuman(approve(arguments=bad), approve(), approve(arguments=good)), []
    told = run(person.client(), Drop, CALLED, ran)
    assert ran == [good]
    assert [bool(one.redeemed_at) for one in person.requests] == [False, False, True]
    assert person.requests[1].action.arguments == bad
    assert "users must stay" in person.requests[1].context
    assert "events" in told


@each_of(EDITING)
@pytest.mark.parametrize(("last", "cause"), [(reject("no"), "Rejected"), (True, "users must stay")])
def test_an_edit_that_is_never_corrected_runs_nothing(run, last, cause):
    person, ran = ScriptedHuman(approve(arguments={**SHOWN, "table": "users"}), otherwise=last), []
    assert cause in run(person.client(), Drop, CALLED, ran)
    assert (ran, any(one.redeemed_at for one in person.requests)) == ([], False)


@each_of(EDITING)
def test_a_recursive_tool_is_asked_about(run, human, service, person, start):
    ran, called = [], {"depth": 1, "children": [{"depth": 2, "children": []}]}
    done = start(run, human, Plant, called, ran)
    [request] = person.sees()
    pruned = {"depth": 1, "children": []}
    assert service.admin.try_answer(request, approved=True, arguments=pruned).status_code == 422
    person.approves(arguments={**called, "depth": 5})
    done()
    assert ran == [{**called, "depth": 5}]


@each_of(LANGCHAIN)
def test_the_limits_in_interrupt_on_hold_an_edit(run, human, service, person, start):
    schema = {"type": "object", "properties": {"amount": {"type": "integer", "minimum": 1}}}
    limits = {"properties": {"amount": {"$ref": "#/$defs/Few"}}, "$defs": {"Few": {"maximum": 100}}}
    done = start(run, human, schema, {"amount": 90}, ran := [], limits)
    [request] = person.sees()
    for amount in (5000, 0):
        edit = {"approved": True, "arguments": {"amount": amount}}
        assert service.admin.try_answer(request, **edit).status_code == 422
    person.approves(arguments={"amount": 100})
    done()
    assert ran == [{"amount": 100}]


def test_a_subagents_tool_is_found_and_its_injected_argument_is_no_fault():
    ran = []

    @tool
    def pay(amount: int, call_id: Annotated[str, InjectedToolCallId], fast: bool = True):
        """Pay."""
        ran.append(amount)

    person = ScriptedHuman(approve(arguments={"amount": 5}))
    human, model = person.client(), on_langchain.model
    gate = ApprovalMiddleware(human, {"pay": True})
    payer = create_agent(model([{"name": "pay", "args": {"amount": 9}}]), [pay], middleware=[gate])

    @tool
    def delegate():
        """Delegate."""
        payer.invoke(GO)

    boss = model([{"name": "delegate", "args": {}}])
    agent = create_agent(boss, [delegate], checkpointer=InMemorySaver())
    langgraph.invoke(human, agent, GO, on_langchain.new_thread())
    assert (person.requests[0].action.arguments, ran) == ({"amount": 9, "fast": True}, [5])


class State(TypedDict, total=False):
    table: str


def graph_of(node):
    return StateGraph(State).add_node(node).add_edge(START, "node").compile(InMemorySaver())


@pytest.mark.parametrize(
    "ask",
    [
        lambda: langgraph.ask("Which?", form=Drop).data,
        lambda: interrupt("Which?", response_schema=Drop),
    ],
)
def test_a_nodes_form_comes_back_for_correction(ask):
    def node(_):
        return {"table": ask().table}

    person = ScriptedHuman(*({**CALLED, "table": table} for table in ("users", "users", "logs")))
    thread = on_langchain.new_thread()
    output = langgraph.invoke(person.client(), graph_of(node), {}, thread, context="Tidy up")
    assert output == {"table": "logs"}
    assert person.requests[2].context.count("users must stay") == 1
    assert person.requests[2].context.count("Tidy up") == 1


def test_a_nodes_edit_comes_back_for_correction():
    def node(_):
        to_run = langgraph.authorize(human, "drop", CALLED, editable=True, schema=Drop)
        return {"table": to_run["table"]}

    person = ScriptedHuman(*(approve(arguments={**SHOWN, "table": t}) for t in ("users", "events")))
    human = person.sync_client()
    output = langgraph.invoke(human, graph_of(node), {}, on_langchain.new_thread())
    assert output == {"table": "events"}
    assert [bool(one.redeemed_at) for one in person.requests] == [False, True]


@each_of({**EDITING, "openai": with_openai})
@pytest.mark.parametrize(
    ("path", "status", "code"),
    [("/requests", 422, "unclear_argument"), ("/redeem", 409, "approval_void")],
)
def test_a_call_that_the_rules_refuse_does_not_run_and_the_model_hears_why(run, path, status, code):
    person, ran = ScriptedHuman(True), []

    def serve(call):
        if call.url.path.endswith(path):
            return httpx.Response(status, json={"detail": "Because of amount.", "code": code})
        return person._handle(call)

    human = AskHuman("http://service", "key", transport=httpx.MockTransport(serve))
    assert "Because of amount." in run(human, Drop, CALLED, ran)
    assert ran == []
