"""Stops a LangGraph checkpoint from running a tool again under an approval that was used.

A checkpoint saved after a pause holds the decision, so LangGraph runs the tool without pausing.
"""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from langchain_core.tools import ToolException
from langgraph.prebuilt.tool_node import ToolInvocationError

from askhuman import wire
from askhuman.integrations import approving
from askhuman.integrations.graphs import held_tools
from askhuman.integrations.graphs.held_tools import Graph
from askhuman.operations import calls, schemas
from askhuman.tools.results import WORDING
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps
from askhuman.wire import JsonObject


class _AlreadyUsed(ToolInvocationError):
    """The one kind of error that a tool node tells the model of, rather than ending the run."""

    def __init__(self) -> None:
        self.message = WORDING["not_run"].format(detail="This approval has already been used.")
        ToolException.__init__(self, self.message)


class _Guard(BaseCallbackHandler):
    raise_error = True

    def __init__(self, graph: Graph, spent: dict[str, list[JsonObject]]) -> None:
        self._graph, self._spent = graph, spent

    def on_tool_start(self, serialized: JsonObject, input_str: str, **details: Any) -> None:
        if not (spent := self._spent.get(serialized["name"])):
            return
        held = held_tools.find(serialized["name"], self._graph)

        def whole(arguments: Any) -> str:
            return wire.canonical(schemas.with_defaults(arguments, held.schema if held else None))

        with suppress(TypeError, ValueError):  # input that is not JSON was never approved
            if whole(details.get("inputs")) in map(whole, spent):
                raise _AlreadyUsed


def guarded(
    session: Session, graph: Graph, config: RunnableConfig, conversation: str | None
) -> Steps[RunnableConfig]:
    """The config for a run from a checkpoint as far as its next pause, when nothing is approved."""
    spent: dict[str, list[JsonObject]] = defaultdict(list)
    cursor = None
    while True:
        page = yield from calls.list_requests(
            session, status="answered", conversation=conversation, cursor=cursor
        )
        for one in page.items:
            arguments = approving.approved_arguments(one)
            if one.redeemed_at and one.action and arguments is not None:
                spent[one.action.name].append(arguments)
        if (cursor := page.next_cursor) is None:
            # Callbacks that are given replace those of an enclosing run, so carry them over.
            callbacks = ensure_config(config).get("callbacks")
            return merge_configs(
                {**config, "callbacks": callbacks}, {"callbacks": [_Guard(graph, spent)]}
            )
