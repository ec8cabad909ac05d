"""The questions that each shape of LangGraph interrupt puts, and the values that resume it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.pregel import Pregel
from langgraph.types import Interrupt

from askhuman.errors import AskHumanError
from askhuman.integrations import approving
from askhuman.operations import calls
from askhuman.tools.results import message_for
from askhuman.wire import JsonObject, Request

Graph = Pregel[Any, Any, Any, Any]

QUESTION = "askhuman"  # the type of an interrupt raised by our `ask`


@dataclass(frozen=True)
class Inquiry:
    """A question that holds back no tool call."""

    question: JsonObject
    value_of: Callable[[Request], Any]


@dataclass(frozen=True)
class Review:
    """A tool call that LangChain's middleware holds back."""

    question: JsonObject
    allowed: Sequence[str]

    def value_of(self, request: Request) -> JsonObject:
        answer = request.response
        if answer is not None and request.action is None:
            return {"type": "respond", "message": answer.answer}
        if answer is None or answer.arguments is None or request.action is None:
            return self.refused(message_for(request))
        if "approve" in self.allowed and not answer.edited:
            return {"type": "approve"}
        edit = {"name": request.action.name, "args": answer.arguments}
        return {"type": "edit", "edited_action": edit}

    def refused(self, message: str) -> JsonObject:
        # `reject` makes an error of it, and tells the model that a user said no even if none did.
        for decision in ("respond", "reject"):
            if decision in self.allowed:
                return {"type": decision, "message": message}
        raise AskHumanError(f"The tool's allowed_decisions have no way to say this: {message}")


def is_batch(pause: Interrupt[Any]) -> bool:
    return isinstance(pause.value, Mapping) and "action_requests" in pause.value


def parts_of(pause: Interrupt[Any], graph: Graph) -> list[Inquiry | Review]:
    value = pause.value
    schema = pause.response_schema if isinstance(pause.response_schema, dict) else None
    if is_batch(pause):
        pairs = zip(value["action_requests"], value["review_configs"], strict=True)
        return [_review(call, review["allowed_decisions"], graph) for call, review in pairs]
    shape = value.get("type") if isinstance(value, Mapping) else None
    if shape == QUESTION:
        question = {name: value[name] for name in value if name != "type"}
        return [Inquiry(question, lambda request: request.model_dump(mode="json"))]
    if schema is None:
        # Resumed with prose, `if interrupt("Deploy?"):` would take "no" for a yes.
        raise AskHumanError(
            "This interrupt does not say what answer it takes. Give it a response_schema, such "
            "as bool or str, or raise it with askhuman.integrations.langgraph.ask."
        )
    if shape == "tool_approval":
        several = schema.get("discriminator", {}).get("mapping")
        return [_review(value, list(several or [schema["properties"]["type"]["const"]]), graph)]
    return [_typed(value, schema)]


def _review(call: Mapping[str, Any], allowed: Sequence[str], graph: Graph) -> Review:
    name, arguments = call["name"], call["args"]
    if "approve" not in allowed and "edit" not in allowed:
        return Review(_put(arguments, f"What should {name} answer?"), allowed)
    schema = _schema_of(name, graph)
    question = approving.approval_of(name, arguments, editable="edit" in allowed, schema=schema)
    # The stock description repeats the arguments, and would show secrets that we mask.
    description = call.get("description", "").removesuffix(f"\n\nTool: {name}\nArgs: {arguments}")
    return Review({**question, "context": description}, allowed)


def _schema_of(name: str, graph: Graph) -> JsonObject | None:
    """The middleware's interrupts leave it out, so it is read from the graph's tool node."""
    for one in (graph, *(subgraph for _, subgraph in graph.get_subgraphs(recurse=True))):
        for node in getattr(one, "nodes", {}).values():
            if tool := getattr(node.bound, "tools_by_name", {}).get(name):
                schema: JsonObject = convert_to_openai_function(tool)["parameters"]
                return schema
    return None


def _typed(value: Any, schema: JsonObject) -> Inquiry:
    """Nothing in these types can say that nobody answered, so that raises."""
    question = _put(value, "The agent needs your input.")
    if schema.get("type") == "boolean":
        return Inquiry({**question, "kind": "approval"}, lambda one: calls.answer_of(one).approved)
    if schema == {"type": "string"}:
        return Inquiry(question, lambda one: calls.answer_of(one).answer)
    if schema.get("type") == "object":
        return Inquiry({**question, "form": schema}, lambda one: calls.answer_of(one).data)
    inner = {name: schema[name] for name in schema if name != "$defs"}
    form = {"type": "object", "properties": {"answer": inner}, "required": ["answer"]}
    form |= {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return Inquiry({**question, "form": form}, lambda one: calls.answer_of(one).data["answer"])


def _put(value: Any, otherwise: str) -> JsonObject:
    """A value as a question: its text, with any other details as context."""
    if isinstance(value, str):
        return {"question": value}
    if isinstance(value, Mapping) and isinstance(value.get("question"), str):
        otherwise = value["question"]
        value = {name: value[name] for name in value if name != "question"}
    details = json.dumps(value, indent=2, ensure_ascii=False, default=str)
    return {"question": otherwise, "context": approving.as_code(details) if value else ""}
