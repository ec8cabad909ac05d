"""Reads a model's tool call. The client and the server each carry out what it asks for."""

import json
import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.tools.definitions import TOOLS, WAIT_SECONDS
from askhuman.wire import JsonObject

Arguments = Mapping[str, Any] | str | None

_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
LABEL_KEYS = ("label", "title", "text", "name", "value")
OPTIONS_ADVICE = 'options must be a list of texts, such as ["Postgres", "BigQuery"].'


@dataclass(frozen=True)
class Ask:
    fields: JsonObject  # a wire.Question, not yet validated


@dataclass(frozen=True)
class Read:
    request_id: str
    seconds: float


@dataclass(frozen=True)
class Cancel:
    request_id: str
    reason: str


def intent_of(name: str, arguments: Arguments) -> Ask | Read | Cancel:
    if name not in TOOLS:
        raise AskHumanError(f"There is no tool {name!r}; there are: {', '.join(TOOLS)}.")
    if name == "ask_human":
        return Ask(question_of(arguments))
    given = _given(name, arguments)
    request_id = str(given["request_id"]).strip()
    if name == "cancel_human_request":
        return Cancel(request_id, str(given.get("reason", "")))
    seconds = _number(given.get("seconds", WAIT_SECONDS)) if name == "wait_for_human" else 0
    if type(seconds) not in (int, float) or not seconds >= 0:
        raise AskHumanError("seconds must be a number, 0 or more.")
    return Read(request_id, min(seconds, WAIT_SECONDS))


def json_object(value: object, what: str) -> JsonObject:
    """An object from a model, which some vendors pass on as JSON text."""
    try:
        value = from_json(value, allow_inf_nan=False) if isinstance(value, str) else value
        if not isinstance(value, Mapping):
            raise ValueError("it is something else")
        wire.check_json(value)
    except (ValueError, TypeError) as error:
        raise AskHumanError(f"{what} must be a JSON object: {error}.") from None
    return dict(value)


def _given(tool: str, arguments: Arguments) -> JsonObject:
    schema, sent = TOOLS[tool]["schema"], json_object(arguments or {}, "The arguments")
    # In strict mode a model must send every argument, and leaves unwanted ones null or empty.
    given = {name: value for name, value in sent.items() if value not in (None, "", [])}
    for name in given:
        if name not in schema["properties"]:
            known = ", ".join(schema["properties"])
            raise AskHumanError(f"{name!r} is not an argument of this tool; it takes: {known}.")
    for name in schema["required"]:
        if name not in given:
            raise AskHumanError(f"{name} is required.")
    return given


def question_of(call: Arguments) -> JsonObject:
    """The question that a call of ask_human puts."""
    given = as_meant(_given("ask_human", call))
    if "action" in given:
        action = json_object(given["action"], "action")
        arguments = json_object(action.get("arguments") or {}, "action.arguments")
        action = {"name": action.get("name"), "arguments": arguments, "editable": True}
        return {"kind": "approval", **given, "action": action}
    # A model's choices may all be wrong.
    offers_choices = given.get("options") and given.get("kind") != "approval"
    return {**given, "allow_other": True} if offers_choices else given


def as_meant(sent: JsonObject) -> JsonObject:
    """A question's fields in their own types, where what a model sent can mean only one thing."""
    fields = dict(sent)
    for name in ("kind", "urgency"):
        if isinstance(fields.get(name), str):
            fields[name] = fields[name].strip().lower()
    if type(fields.get("conversation")) is int:
        fields["conversation"] = str(fields["conversation"])
    if isinstance(fields.get("context"), dict | list):
        written = json.dumps(fields["context"], indent=2, ensure_ascii=False)
        fields["context"] = textwrap.indent(written, "    ")
    if fields.get("timeout_seconds") is not None:
        fields["timeout_seconds"] = _number(fields["timeout_seconds"])
        if type(fields["timeout_seconds"]) not in (int, float):
            raise AskHumanError("timeout_seconds must be a number of seconds, such as 600.")
    if "options" in fields:
        options = _options(fields["options"])
        fields["options"] = list(options)
        if notes := [f"- {label}: {note}" for label, note in options.items() if note]:
            fields["context"] = "\n".join([str(fields.get("context", "")), "", *notes]).lstrip("\n")
    return fields


def _number(value: Any) -> Any:
    return float(value) if isinstance(value, str) and _NUMBER.fullmatch(value.strip()) else value


def _options(sent: Any) -> dict[str, str]:
    """Each option's label, with its description if it has one."""
    if isinstance(sent, str):
        with suppress(ValueError):
            sent = from_json(sent, allow_inf_nan=False)
    if not isinstance(sent, list):
        raise AskHumanError(OPTIONS_ADVICE)
    options = {}
    for one in sent:
        described = one if isinstance(one, dict) else {"label": one}
        label = next((described[key] for key in LABEL_KEYS if key in described), None)
        if not isinstance(label, str | int | float):
            raise AskHumanError(OPTIONS_ADVICE)
        label = label.strip() if isinstance(label, str) else json.dumps(label)
        note = described.get("description")
        if label in options and isinstance(one, dict):
            raise AskHumanError(f"options has two with the label {label}; give each its own.")
        options[label] = note if isinstance(note, str) else ""
    return options
