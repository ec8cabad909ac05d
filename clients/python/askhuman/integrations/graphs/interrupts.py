"""The questions that each shape of LangGraph interrupt puts, and the values that resume it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.types import Interrupt

from askhuman.errors import AskHumanError
from askhuman.integrations import approving
from askhuman.integrations.approving import Outcome
from askhuman.integrations.graphs import held_tools
from askhuman.integrations.graphs.held_tools import Graph
from askhuman.operations import schemas
from askhuman.operations.asker import approval_of
from askhuman.operations.asking import answer_of
from askhuman.operations.corrections import Check
from askhuman.text import mask_secrets
from askhuman.wire import JsonObject, Request

QUESTION = "askhuman"  # the type of an interrupt raised by our `ask`


@dataclass(frozen=True)
class Inquiry:
    """A question that holds back no tool call."""

    question: JsonObject
    read: Callable[[Request], Any]
    check: None = None

    def value_of(self, outcome: Outcome) -> Any:
        if isinstance(outcome, AskHumanError):
            raise outcome
        return self.read(outcome)


@dataclass(frozen=True)
class Review:
    """A tool call that LangChain's middleware holds back."""

    question: JsonObject
    allowed: Sequence[str]
    name: str
    arguments: JsonObject  # as the model gave them; the question adds the tool's defaults
    check: Check | None = None

    def to_run(self, outcome: Outcome) -> JsonObject | None:
        """The arguments that LangChain will give the tool, or None if it must not run."""
        approved = approving.approved_arguments(outcome)
        return approved if approved is None or approving.is_edited(outcome) else self.arguments

    def value_of(self, outcome: Outcome) -> JsonObject:
        if isinstance(outcome, Request) and outcome.response is not None and not outcome.action:
            return {"type": "respond", "message": outcome.response.answer}
        if (arguments := self.to_run(outcome)) is None:
            return self.refused(approving.message_of(outcome))
        if "approve" in self.allowed and not approving.is_edited(outcome):
            return {"type": "approve"}
        return {"type": "edit", "edited_action": {"name": self.name, "args": arguments}}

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
        return [_review(call, review, graph) for call, review in pairs]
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
        allowed = list(several or [schema["properties"]["type"]["const"]])
        return [_review(value, {"allowed_decisions": allowed}, graph)]
    return [_typed(value, schema)]


def _review(call: Mapping[str, Any], config: Mapping[str, Any], graph: Graph) -> Review:
    name, arguments, allowed = call["name"], call["args"], config["allowed_decisions"]
    if "approve" not in allowed and "edit" not in allowed:
        question = _put(mask_secrets(arguments), f"What should {name} answer?")
        return Review(question, allowed, name, arguments)
    held = held_tools.find(name, graph)
    own = held.schema if held else {}
    schema = held_tools.limited(own, config.get("args_schema") or (held and held.limits))
    # With no schema, nothing would hold an edit to the tool's limits.
    editable = "edit" in allowed and bool(schema)
    shown = schemas.with_defaults(arguments, own)
    # The stock description repeats the arguments, and would show secrets that we mask.
    description = call.get("description", "").removesuffix(f"\n\nTool: {name}\nArgs: {arguments}")
    question = {
        **approval_of(name, shown, editable=editable, schema=schema),
        "context": description,
    }
    return Review(question, allowed, name, arguments, held.problems if held else None)


def _typed(value: Any, schema: JsonObject) -> Inquiry:
    """Nothing in these types can say that nobody answered, so that raises."""
    question = _put(value, "The agent needs your input.")
    if schema.get("type") == "boolean":
        return Inquiry({**question, "kind": "approval"}, lambda one: answer_of(one).approved)
    if schema == {"type": "string"}:
        return Inquiry(question, lambda one: answer_of(one).answer)
    if schema.get("type") == "object":
        return Inquiry({**question, "form": schema}, lambda one: answer_of(one).data)
    inner = {name: schema[name] for name in schema if name != "$defs"}
    form = {"type": "object", "properties": {"answer": inner}, "required": ["answer"]}
    form |= {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return Inquiry({**question, "form": form}, lambda one: answer_of(one).data["answer"])


def _put(value: Any, otherwise: str) -> JsonObject:
    """A value as a question: its text, with any other details as context."""
    if isinstance(value, str):
        return {"question": value}
    if isinstance(value, Mapping) and isinstance(value.get("question"), str):
        otherwise = value["question"]
        value = {name: value[name] for name in value if name != "question"}
    details = json.dumps(value, indent=2, ensure_ascii=False, default=str)
    return {"question": otherwise, "context": approving.as_code(details) if value else ""}
