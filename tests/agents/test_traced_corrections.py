"""A request that is asked again for correction carries the trace context of the first."""

import asyncio

import httpx
import pydantic_ai
import pytest
from langgraph.types import interrupt

from askhuman import SyncAskHuman
from askhuman.integrations import approving, langgraph
from askhuman.integrations.pydantic_ai import HumanInTheLoop
from askhuman.operations.corrections import check_by
from askhuman.testing import ScriptedHuman, approve
from tests.agents.test_langchain import new_thread
from tests.agents.test_tool_types import CALLED, SHOWN, Drop, graph_of, pydantic_agent
from tests.agents.test_tracing import TRACE, trace_in


def traces_sent(person, ask):
    """The trace headers of each request that `ask` makes with a client."""
    sent = []

    def serve(call):
        if (call.method, call.url.path) == ("POST", "/v1/requests"):
            sent.append(trace_in(call))
        return person._handle(call)

    ask(SyncAskHuman("http://service", "key", transport=httpx.MockTransport(serve)))
    return sent


def in_a_graph(human, ask, **fields):
    def node(_):
        return {"table": ask().table}

    return langgraph.invoke(human, graph_of(node), {}, new_thread(), **fields)


def in_pydantic_ai(human):
    def act(given: Drop):
        pass

    held = pydantic_ai.Tool(act, requires_approval=True)
    asyncio.run(pydantic_agent(HumanInTheLoop(human, **TRACE), held, CALLED).run("Go."))


FORMS = {
    "ask": lambda human: human.ask("Which?", form=Drop, **TRACE),
    "wait": lambda human: human.wait(human.create("?", form=Drop, **TRACE).id, form=Drop, **TRACE),
    "node": lambda human: in_a_graph(human, lambda: langgraph.ask("?", form=Drop, **TRACE).data),
    "graph": lambda human: in_a_graph(human, lambda: interrupt("?", response_schema=Drop), **TRACE),
}
EDITS = {
    "authorize": lambda human: human.authorize("drop", CALLED, editable=True, schema=Drop, **TRACE),
    "hook": lambda human: human.session.run(
        approving.decide_call(human.session, "drop", CALLED, None, True, TRACE, check_by(Drop))
    ),
    "pydantic": in_pydantic_ai,
}


@pytest.mark.parametrize("way", [*FORMS, *EDITS])
def test_a_correction_stays_in_the_trace(way):
    entered = [{**SHOWN, "table": table} for table in ("users", "logs")]
    steps = entered if way in FORMS else [approve(arguments=one) for one in entered]
    assert traces_sent(ScriptedHuman(*steps), (FORMS | EDITS)[way]) == [TRACE, TRACE]
