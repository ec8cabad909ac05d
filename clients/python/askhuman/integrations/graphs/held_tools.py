"""Finds a held-back tool in its graph, since LangChain's interrupts give only its name.

LangGraph has no public way to list a graph's tools or middleware, so this reads its nodes.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.pregel import Pregel
from pydantic import ValidationError, v1

from askhuman.operations import schemas
from askhuman.operations.corrections import Problem, problems_in
from askhuman.wire import JsonObject

Graph = Pregel[Any, Any, Any, Any]

_LIMITS = "#/$defs/interrupt_on"


@dataclass(frozen=True)
class HeldTool:
    tool: BaseTool
    limits: Any  # the `args_schema` in the middleware's `interrupt_on`, which LangChain ignores

    @cached_property
    def schema(self) -> JsonObject:
        declared = self.tool.tool_call_schema
        if model := schemas.model_in(declared):
            return schemas.of_tool(model)
        parameters: JsonObject = convert_to_openai_function(self.tool)["parameters"]
        return declared if isinstance(declared, dict) and "properties" in declared else parameters

    def problems(self, edit: JsonObject) -> list[Problem]:
        """What the tool's own type refuses. The arguments that LangChain injects are not there."""
        found = _refused_by(self.tool.args_schema, edit) + _refused_by(self.limits, edit)
        shown = {*self.schema.get("properties", ()), *edit}
        return [one for one in found if not one.place or one.place[0] in shown]


def _refused_by(model: Any, edit: JsonObject) -> list[Problem]:
    try:
        if schemas.model_in(model):
            model.model_validate(edit)
        elif isinstance(model, type) and issubclass(model, v1.BaseModel):
            model.parse_obj(edit)
    except ValidationError as error:
        return problems_in(error)
    except v1.ValidationError as error:
        return [
            Problem(tuple(step for step in one["loc"] if step != "__root__"), one["msg"])
            for one in error.errors()
        ]
    return []


def limited(schema: JsonObject, limits: Any) -> JsonObject:
    """A schema that holds a value to both, with each limit at its field."""
    if model := schemas.model_in(limits):
        limits = schemas.of_form(model)
    if not (schema and limits):
        return schema or limits or {}
    moved = json.loads(json.dumps(limits).replace('"$ref": "#', f'"$ref": "{_LIMITS}'))
    properties = dict(schema.get("properties", {}))
    for name, limit in moved.get("properties", {}).items():
        if isinstance(own := properties.get(name), dict):
            properties[name] = {**own, "allOf": [*own.get("allOf", ()), limit]}
    return {
        **schema,
        "properties": properties,
        "allOf": [*schema.get("allOf", ()), {"$ref": _LIMITS}],
        "$defs": {**schema.get("$defs", {}), "interrupt_on": moved},
    }


def find(name: str, graph: Graph) -> HeldTool | None:
    """Of several tools with this name, the first that a middleware holds back."""
    candidates = [
        (tools[name], _review_config(name, one))
        for one in _graphs_within(graph, set())
        if name in (tools := _tools_of(one))
    ]
    for tool, config in candidates:
        if config:
            return HeldTool(tool, config.get("args_schema"))
    return HeldTool(candidates[0][0], None) if candidates else None


def _graphs_within(graph: Graph, seen: set[int]) -> Iterator[Graph]:
    """The graph, its subgraphs, and the subagents that its tools call."""
    if id(graph) in seen:
        return
    seen.add(id(graph))
    yield graph
    inner: list[Any] = [subgraph for _, subgraph in graph.get_subgraphs()]
    for tool in _tools_of(graph).values():
        if function := getattr(tool, "func", None) or getattr(tool, "coroutine", None):
            inner += RunnableLambda(function).deps
    for one in inner:
        if isinstance(one, Pregel):
            yield from _graphs_within(one, seen)


def _tools_of(graph: Graph) -> dict[str, BaseTool]:
    tools: dict[str, BaseTool] = {}
    for node in graph.nodes.values():
        tools |= getattr(node.bound, "tools_by_name", {})
    return tools


def _review_config(name: str, graph: Graph) -> JsonObject | None:
    for node in graph.nodes.values():
        middleware = getattr(getattr(node.bound, "func", None), "__self__", None)
        config: JsonObject | None = getattr(middleware, "interrupt_on", {}).get(name)
        if config:
            return config
    return None
