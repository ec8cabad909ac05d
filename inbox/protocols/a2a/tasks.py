"""Shows a request as an A2A task."""

import json

from a2a.helpers import new_data_part
from a2a.types import Artifact, Message, Part, Role, Task, TaskState, TaskStatus

from askhuman import wire
from askhuman.tools import results
from inbox.models import Request
from inbox.protocols.a2a.caller import Address
from inbox.services.lifecycle import presence, reading

# `input-required` would ask the caller for more, so a person who is thinking is `working`.
STATES = {
    "pending": TaskState.TASK_STATE_WORKING,
    "answered": TaskState.TASK_STATE_COMPLETED,
    "notified": TaskState.TASK_STATE_COMPLETED,
    "expired": TaskState.TASK_STATE_FAILED,
    "cancelled": TaskState.TASK_STATE_CANCELED,
}


def told(asked: Request, address: Address) -> Task:
    """The task, on its way to the caller."""
    presence.note_read(asked)
    request = reading.to_wire(asked)
    task = Task(id=request.id, context_id=request.conversation or request.id)
    task.history.append(_message(task, "question", Role.ROLE_USER, request.question))
    task.status.CopyFrom(TaskStatus(state=STATES[request.status]))
    task.status.timestamp.FromDatetime(asked.settled_at or asked.created_at)
    if request.status == "pending":
        return task
    text = _outcome_text(request)
    shown = _for_user_simulator(text) if address.instance else text
    task.status.message.CopyFrom(_message(task, "outcome", Role.ROLE_AGENT, shown))
    if request.revoked_at:
        task.status.state = TaskState.TASK_STATE_REJECTED
    elif (answer := request.response) is not None:
        details = new_data_part(results.result_for(request)["response"])
        artifact = Artifact(artifact_id="answer", name="answer", parts=[Part(text=text), details])
        task.artifacts.append(artifact)
        # A caller that looks only at the state must not take a rejection for success.
        if answer.approved is False:
            task.status.state = TaskState.TASK_STATE_REJECTED
    return task


def _message(task: Task, name: str, role: Role, text: str) -> Message:
    return Message(
        message_id=f"{task.id}-{name}",
        task_id=task.id,
        context_id=task.context_id,
        role=role,
        parts=[Part(text=text)],
    )


def _outcome_text(request: wire.Request) -> str:
    answer = request.response
    if answer is None or answer.approved is not None:
        return results.message_for(request)
    form = None if answer.data is None else json.dumps(answer.data, ensure_ascii=False)
    said = (form, answer.selected_option, answer.answer)
    return "\n\n".join(dict.fromkeys(filter(None, said)))


def _for_user_simulator(text: str) -> str:
    """On /instance/ paths AgentEnv tries a reply as its own JSON, and crashes on a bare `42`."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return json.dumps({"message": text, "done": False})
