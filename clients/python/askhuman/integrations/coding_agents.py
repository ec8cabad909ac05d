"""What to ask about a coding agent's tool call, and what the answers amount to.

The service does this for `askhuman hook`, and the Claude Agent SDK's hook does it in its process.
"""

from collections.abc import Sequence
from pathlib import PurePath

from pydantic import BaseModel, Field, ValidationError

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.hooks import hosts
from askhuman.hooks.hosts import Host, Output
from askhuman.integrations.coding_context import context_of, fenced
from askhuman.operations.asker import approval_of
from askhuman.tools.results import WORDING, message_for
from askhuman.wire import JsonObject, Request


class _Input(BaseModel):
    hook_event_name: str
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


class ToolCall:
    def __init__(self, host: Host, hook_input: object) -> None:
        """Raises AskHumanError if the input is not that host's."""
        self._host = host
        self._own_questions: list[_Question] = []
        try:
            self._input = call = _Input.model_validate(hook_input)
            # This tool needs answers rather than permission, and takes them in its input.
            if host is hosts.CLAUDE_CODE and call.tool_name == "AskUserQuestion":
                self._own_questions = _Questions.model_validate(call.tool_input).questions
        except ValidationError as error:
            problem = error.errors()[0]
            where = "".join(f"{part}: " for part in problem["loc"])
            detail = f"The hook cannot read its input: {where}{problem['msg']}."
            raise AskHumanError(detail) from None
        self._event = call.hook_event_name
        if self._event not in (host.before_tool, host.on_prompt):
            raise AskHumanError(f"{self._event} is not an event that this hook decides.")
        self.conversation = f"{host.name} {call.session_id}"

    def questions(self, asker: str | None = None) -> list[JsonObject]:
        if self._own_questions:
            return [one.as_fields() for one in self._own_questions]
        tool, arguments, folder = self._input.tool_name, self._input.tool_input, self._input.cwd
        project = PurePath(folder).name
        place = f" in {project}" if project else ""
        question = {
            # Only before the tool can a hook change the input, and say so to the model.
            **approval_of(tool, arguments, editable=self._event == self._host.before_tool),
            "question": f"Let {asker or self._host.title} use {tool}{place}?",
            "context": context_of(tool, arguments, folder),
        }
        return [question]

    def conclude(self, ended: Sequence[Request]) -> tuple[Output, wire.Redemption | None]:
        """The hook's output, and what must be redeemed before it is given."""
        if self._own_questions:
            return self._with_answers(ended), None
        [request] = ended
        answer = request.response
        if answer is None or not answer.approved or answer.arguments is None:
            return self.denial(message_for(request)), None
        dropped = self._input.tool_input.keys() - answer.arguments.keys()
        if dropped and self._host is hosts.GEMINI:  # it merges an edit into the model's input
            detail = f"{message_for(request)} Make the call again with exactly these."
            return self.not_run(detail), None
        notice = message_for(request) if answer.edited else ""
        output = hosts.permission(self._host, self._event, answer.arguments, notice)
        return output, wire.Redemption(name=self._input.tool_name, arguments=answer.arguments)

    def _with_answers(self, ended: Sequence[Request]) -> Output:
        answers = {}
        for question, request in zip(self._own_questions, ended, strict=True):
            if (answer := request.response) is None:
                return self.denial(message_for(request))
            said = dict.fromkeys(filter(None, (answer.selected_option, answer.answer)))
            answers[question.question] = ": ".join(said)
        answered = {**self._input.tool_input, "answers": answers}
        return hosts.permission(self._host, self._event, answered)

    def denial(self, message: str) -> Output:
        return hosts.denial(self._host, self._event, message)

    def not_run(self, detail: str) -> Output:
        return self.denial(WORDING["not_run"].format(detail=detail))
