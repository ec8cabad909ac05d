"""Claude Code: a person decides its permission prompts. Whatever goes wrong, the answer is no.

A hook that fails lets the tool run, so each failure here becomes an explicit denial.
"""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from askhuman.client import AskHuman
from askhuman.errors import AskHumanError
from askhuman.integrations import approving
from askhuman.integrations.claude_code_context import context_of, fenced
from askhuman.operations.asker import approval_of
from askhuman.tools.results import WORDING
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps
from askhuman.wire import JsonObject, Request

Event = Literal["PermissionRequest", "PreToolUse"]

_WITHDRAWAL_SECONDS = 15  # kept back from the hook's time-out, for starting up and withdrawing
_STOP_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP")


class _Occasion(BaseModel):
    hook_event_name: Event


class _Prompt(_Occasion):
    session_id: str
    cwd: str = ""
    tool_name: str
    tool_input: JsonObject


class _Option(BaseModel):
    label: str
    description: str = ""
    preview: str | None = None


class _Question(BaseModel):
    question: str
    options: list[_Option] = []
    several: bool = Field(False, alias="multiSelect")

    def as_fields(self) -> JsonObject:
        lines = [f"- {one.label}: {one.description}" for one in self.options if one.description]
        lines += ["\nTo choose several, write them as your own answer."] if self.several else []
        for one in self.options:
            if one.preview:
                lines.append(f"\nPreview of {one.label}:\n\n{fenced(one.preview)}")
        labels = [one.label for one in self.options]
        choice = {"options": labels, "allow_other": True}
        return {"question": self.question, "context": "\n".join(lines), **choice}


class _Questions(BaseModel):
    questions: list[_Question] = Field(min_length=1)


def settings(command: str, event: Event, matcher: str, timeout: int) -> JsonObject:
    hook = {"type": "command", "command": command, "timeout": timeout, "onFailure": "block"}
    return {"hooks": {event: [{"matcher": matcher, "hooks": [hook]}]}}


async def decide(
    hook_input: bytes, connect: Callable[[], AskHuman], timeout: float, recipient: str | None
) -> JsonObject:
    """The hook's output. It never raises, and returns before the hook's `timeout`."""
    event: Event = "PreToolUse"
    _cancel_on_signals()
    try:
        event = _Occasion.model_validate_json(hook_input).hook_event_name
        prompt = _Prompt.model_validate_json(hook_input)
        async with connect() as client, asyncio.timeout(_time_to_answer(timeout)):
            fields = {
                "conversation": f"claude-code {prompt.session_id}",
                "recipient": recipient,
                "timeout_seconds": timeout,  # ends it even if this process is killed outright
            }
            ask = _relay_questions if prompt.tool_name == "AskUserQuestion" else _ask_permission
            return await client.session.run_async(ask(client.session, prompt, fields))
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in problem["loc"])
        return _failed(event, f"The hook cannot read its input: {where}{problem['msg']}.")
    except AskHumanError as error:
        return _failed(event, error.detail)
    except TimeoutError:
        return _denial(event, f"No answer came in time. {WORDING['cancelled']}")
    except asyncio.CancelledError:
        return _denial(event, f"The hook was stopped. {WORDING['cancelled']}")
    except Exception as error:
        return _failed(event, f"The hook failed with {error!r}.")


def _time_to_answer(timeout: float) -> float:
    return max(timeout - _WITHDRAWAL_SECONDS, timeout / 2)


def _cancel_on_signals() -> None:
    task = asyncio.current_task()
    assert task

    def stop() -> None:
        if not task.cancelling():  # a second signal must not cut the withdrawal short
            task.cancel()

    for name in _STOP_SIGNALS:
        with suppress(AttributeError, NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(getattr(signal, name), stop)


def _ask_permission(session: Session, prompt: _Prompt, fields: JsonObject) -> Steps[JsonObject]:
    event, project = prompt.hook_event_name, PurePath(prompt.cwd).name
    question = {
        # Only PreToolUse can tell the model that a person changed its input.
        **approval_of(prompt.tool_name, prompt.tool_input, editable=event == "PreToolUse"),
        "question": f"Let Claude Code use {prompt.tool_name}{project and f' in {project}'}?",
        "context": context_of(prompt.tool_name, prompt.tool_input, prompt.cwd),
    }
    [outcome] = yield from approving.ask_all(session, [{**question, **fields}])
    if refusal := (yield from approving.refusal(session, outcome)):
        return _denial(event, refusal)
    if approving.is_edited(outcome):
        return _permission(
            event, approving.approved_arguments(outcome), approving.message_of(outcome)
        )
    return _permission(event, prompt.tool_input)


def _relay_questions(session: Session, prompt: _Prompt, fields: JsonObject) -> Steps[JsonObject]:
    """This tool needs answers rather than permission, and takes them as part of its input."""
    questions = _Questions.model_validate(prompt.tool_input).questions
    ended = yield from approving.ask_all(
        session, [{**one.as_fields(), **fields} for one in questions]
    )
    answers = {}
    for question, request in zip(questions, ended, strict=True):
        if not isinstance(request, Request) or (answer := request.response) is None:
            return _denial(prompt.hook_event_name, approving.message_of(request))
        said = dict.fromkeys(filter(None, (answer.selected_option, answer.answer)))
        answers[question.question] = ": ".join(said)
    answered = {**prompt.tool_input, "answers": answers}
    return _permission(prompt.hook_event_name, answered)


def _permission(event: Event, tool_input: JsonObject | None, notice: str = "") -> JsonObject:
    """A tool that needs a person, such as ExitPlanMode, goes on only if its input comes back."""
    if event == "PermissionRequest":
        return _output(event, decision={"behavior": "allow", "updatedInput": tool_input})
    told = {"additionalContext": notice} if notice else {}
    return _output(event, permissionDecision="allow", updatedInput=tool_input, **told)


def _failed(event: Event, detail: str) -> JsonObject:
    return _denial(event, WORDING["not_run"].format(detail=f"AskHuman got no decision. {detail}"))


def _denial(event: Event, message: str) -> JsonObject:
    if event == "PermissionRequest":
        return _output(event, decision={"behavior": "deny", "message": message})
    return _output(event, permissionDecision="deny", permissionDecisionReason=message)


def _output(event: Event, **fields: object) -> JsonObject:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
