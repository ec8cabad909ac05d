"""Sends an answer back for correction when the agent's own types refuse it.

The service checks a JSON Schema, but cannot run the validators that come with it.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.text import is_secret_name
from askhuman.tracing import Trace
from askhuman.wire import JsonObject, Request

MAX_TRIES = 5
LEAD = "**The agent could not use the last answer.** Please correct it:"
END = "\n\n---\n\n"
ENTER_AGAIN = "A secret is not kept, so enter it again"
NOTE_AGAIN = "The note was not passed on, so write it again if it still applies:"
MAX_NOTE_CHARACTERS = 4000
LEAST_SECONDS = 300
MAX_LISTED = 20
MAX_MESSAGE_CHARACTERS = 500
_MARKUP = re.compile(r"[\\`*\[\]<>~&]|\b_|_\b")


@dataclass(frozen=True)
class Problem:
    place: tuple[str | int, ...]
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.place))}: {self.message}" if self.place else self.message


Check = Callable[[JsonObject], Sequence[Problem]]  # given a form's data, or edited arguments


def problems_in(error: ValidationError, *within: str) -> list[Problem]:
    return [
        Problem(
            (*within, *one["loc"]), re.sub(r"^(Value error|Assertion failed), ", "", one["msg"])
        )
        for one in error.errors()
    ]


def check_by(model: type[BaseModel]) -> Check:
    def check(value: JsonObject) -> list[Problem]:
        try:
            model.model_validate_json(wire.canonical(value))
        except ValidationError as error:
            return problems_in(error)
        return []

    return check


def problems_with(request: Request, check: Check | None) -> Sequence[Problem]:
    answer = request.response
    if check is None or answer is None:
        return ()
    if answer.data is not None:
        return check(answer.data)
    return check(answer.arguments) if answer.edited and answer.arguments is not None else ()


def after(first: Request, latest: Request) -> Request:
    """A corrected request, whose arguments count as edited if they are not the first one's."""
    answer = latest.response
    if first.action is None or answer is None or answer.arguments is None:
        return latest
    edited = wire.canonical(answer.arguments) != wire.canonical(first.action.arguments)
    return latest.model_copy(update={"response": answer.model_copy(update={"edited": edited})})


def question_again(
    request: Request, problems: Sequence[Problem], tries: int, trace: Trace | None
) -> JsonObject:
    """The same question, with what the person entered and what is wrong with it.

    Its key depends only on the request and the problems, so a restarted agent asks nobody twice.
    `trace` is the first question's, which the service does not give back.
    Raises AskHumanError once asking again is no use.
    """
    answer = request.response
    assert answer is not None
    if tries >= MAX_TRIES or answer.source == "policy":
        raise mismatch(request, problems)
    question = request.model_dump(include={*wire.QuestionFields.model_fields, "action"})
    note = answer.answer if answer.answer != answer.selected_option else ""
    lines = [_short(str(one)) for one in problems[:MAX_LISTED]]
    if note:
        lines.append(f"{NOTE_AGAIN} {' '.join(note.split())[:MAX_NOTE_CHARACTERS]}")
    question["context"] = _context(request.context, lines)
    if request.form is not None:
        kept = _without_secrets(answer.data)
        dropped = [
            Problem((name,), ENTER_AGAIN)
            for name in answer.data
            if kept.get(name) != answer.data[name]
        ]
        question["form"] = _marked(request.form, [*problems, *dropped], kept)
    elif action := question["action"]:
        action["arguments"] = answer.arguments
        action["schema"] = action["schema"] and _marked(action["schema"], problems, {})
    if request.expires_at and request.timeout_seconds:
        left = (request.expires_at - answer.timestamp).total_seconds()
        question["timeout_seconds"] = min(max(round(left), LEAST_SECONDS), request.timeout_seconds)
    digest = hashlib.sha256(wire.canonical([request.id, question]).encode()).hexdigest()
    return {**question, **(trace or {}), "idempotency_key": digest}


def mismatch(request: Request, problems: Sequence[Problem]) -> AskHumanError:
    what, code = ("edit", "edit_mismatch") if request.action else ("answer", "form_mismatch")
    detail = f"The person's {what} cannot be used: {'; '.join(map(str, problems)).rstrip('.')}."
    return AskHumanError(detail, code=code, request_id=request.id)


def _context(earlier: str, lines: Sequence[str]) -> str:
    own = earlier.partition(END)[2] if earlier.startswith(LEAD) else earlier
    items = ["- " + _MARKUP.sub(r"\\\g<0>", line) for line in lines]
    return "\n".join([LEAD, "", *items]) + (own and END + own)


def _short(text: str) -> str:
    return " ".join(text.split())[:MAX_MESSAGE_CHARACTERS]


def _marked(schema: JsonObject, problems: Sequence[Problem], entered: JsonObject) -> JsonObject:
    """The schema with each field's error, and with what was entered as its default."""
    if "properties" not in schema:
        return {**schema, "default": entered} if entered else schema
    properties = {}
    for name, one in schema["properties"].items():
        if isinstance(one, dict):
            one = {keyword: one[keyword] for keyword in one if keyword != "x-error"}
            here = [Problem(p.place[1:], p.message) for p in problems if p.place[:1] == (name,)]
            if name in entered and one.get("writeOnly"):
                here.append(Problem((), ENTER_AGAIN))
            elif name in entered:
                one["default"] = entered[name]
            if here:
                one["x-error"] = _short("; ".join(map(str, here)))
        properties[name] = one
    return {**schema, "properties": properties}


def _without_secrets(value: Any) -> Any:
    """A form, unlike its answer, is shown to everyone who is asked."""
    if isinstance(value, dict):
        return {key: _without_secrets(value[key]) for key in value if not is_secret_name(key)}
    return [_without_secrets(item) for item in value] if isinstance(value, list) else value
