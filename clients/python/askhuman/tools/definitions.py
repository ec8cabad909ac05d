"""The four tools that let a model ask a person, and each vendor's way of declaring them."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Literal, get_args

from askhuman import wire
from askhuman.wire import JsonObject

Format = Literal["openai", "openai-chat", "anthropic", "gemini"]

# Hosts cut a tool call off after anything from 5 s up. These leave time for the round trip.
ASK_SECONDS = 3.5
WAIT_SECONDS = 21


def _object(properties: JsonObject, *required: str) -> JsonObject:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def _text(description: str, choices: Iterable[str] = ()) -> JsonObject:
    enum = {"enum": list(choices)} if choices else {}
    return {"type": "string", **enum, "description": description}


_REQUEST_ID = _text("The id that ask_human returned.")
_ACTION = {
    "name": _text("The tool or command that you would run."),
    "arguments": {"type": "object", "description": "Its exact arguments."},
}
_QUESTION = {
    "question": _text("One clear question. The person cannot see your conversation."),
    "kind": _text(
        "approval gives a strict yes or no, decision needs options, and notification takes no "
        "answer. The others take free text. The default is ask, or approval with an action.",
        get_args(wire.Kind),
    ),
    "context": _text("Markdown: what they need in order to answer, and what you recommend."),
    "options": {
        "type": "array",
        "items": {"type": "string"},
        "description": "Up to 20 choices; they may also write their own. Not for approvals.",
    },
    "action": {
        **_object(_ACTION, *_ACTION),
        "description": "For an approval: exactly what would run. They may edit the arguments.",
    },
    "recipient": _text("A configured alias, not an address. Leave it out for the usual person."),
    "urgency": _text("The default is normal.", get_args(wire.Urgency)),
    "timeout_seconds": {
        "type": "number",
        "description": "How long the question stays open. The default is a day.",
    },
    "conversation": _text("A name for your task, the same in all of your questions about it."),
    "follows": _text("The id of your earlier request that this one revises, if it was sent back."),
}

_ASK = "Ask a person for information, a decision or an approval that you should not guess."
_WAITING_TOOLS: dict[str, JsonObject] = {
    "ask_human": {
        "description": f"{_ASK} Returns when they have answered, or the question has expired.",
        "schema": _object(_QUESTION, "question"),
    }
}
TOOLS: dict[str, JsonObject] = {
    "ask_human": {
        "description": (
            f"{_ASK} Returns at once, usually with status pending and an id: then call "
            "wait_for_human. Ask each question only once."
        ),
        "schema": _object(_QUESTION, "question"),
    },
    "get_human_response": {
        "description": "See whether a question from ask_human has been answered, without waiting.",
        "schema": _object({"request_id": _REQUEST_ID}, "request_id"),
    },
    "wait_for_human": {
        "description": (
            "Wait for the answer to a question from ask_human. Returns as soon as there is one, "
            "or within 25 seconds with status pending: then call it again. People may take hours."
        ),
        "schema": _object(
            {
                "request_id": _REQUEST_ID,
                "seconds": {"type": "number", "description": "Set it only to wait less long."},
            },
            "request_id",
        ),
    },
    "cancel_human_request": {
        "description": "Withdraw a question from ask_human whose answer you no longer need.",
        "schema": _object(
            {"request_id": _REQUEST_ID, "reason": _text("Why, for the person.")}, "request_id"
        ),
    },
}


def tool_definitions(
    format: Format = "openai", *, wait: bool = False, recipients: Iterable[wire.Recipient] = ()
) -> list[JsonObject]:
    """The tools as a vendor's API takes them. `openai` is for its Responses API.

    With `wait` there is only ask_human, to be handled with `wait`. With `recipients`, from the
    client's method of that name, the model knows whom it may ask.
    """
    if format not in get_args(Format):
        raise ValueError(f"format must be one of: {', '.join(get_args(Format))}.")
    tools = deepcopy(_WAITING_TOOLS if wait else TOOLS)
    if known := "".join(f"\n- {one.name}: {one.description}".rstrip(": ") for one in recipients):
        tools["ask_human"]["schema"]["properties"]["recipient"]["description"] += known
    return [
        _declared(format, {"name": name, "description": tool["description"]}, tool["schema"])
        for name, tool in tools.items()
    ]


def _declared(format: Format, head: JsonObject, schema: JsonObject) -> JsonObject:
    if format == "anthropic":
        return {**head, "input_schema": schema}
    if format == "gemini":
        return {**head, "parameters": _closed(schema, strict=False)}
    function = {**head, "parameters": _closed(schema, strict=True), "strict": True}
    return {"type": "function", **(function if format == "openai" else {"function": function})}


def _closed(schema: JsonObject, *, strict: bool) -> JsonObject:
    """Neither OpenAI's strict mode nor Gemini takes an object whose keys are not listed."""
    if schema["type"] != "object":
        return schema
    if "properties" not in schema:
        return _text(f"{schema['description']} A JSON object, written as a string.")
    properties = {name: _closed(one, strict=strict) for name, one in schema["properties"].items()}
    if not strict:
        del schema["additionalProperties"]
        return {**schema, "properties": properties}
    # In strict mode every property is required, and null stands for one that is left out.
    for name in properties.keys() - schema["required"]:
        description = properties[name].pop("description")
        properties[name] = {
            "anyOf": [properties[name], {"type": "null"}],
            "description": description,
        }
    return {**schema, "properties": properties, "required": list(properties)}
