"""CrewAI: hooks that have a person decide tool calls.

CrewAI runs the tool when a hook raises, so each failure here becomes a refusal.
"""

from collections.abc import Callable, Collection
from contextvars import ContextVar
from typing import Any, Unpack

from crewai import hooks
from crewai.utilities.string_utils import sanitize_tool_name

from askhuman.client import Client
from askhuman.integrations import approving
from askhuman.operations import corrections, schemas
from askhuman.operations.calls import CommonFields


def require_approvals(
    client: Client,
    *,
    exempt: Collection[str] = (),
    editable: bool = False,
    **fields: Unpack[CommonFields],
) -> Callable[[], None]:
    """Ask before every tool call in this process but those in `exempt`. Gives what undoes it."""
    approving.check_fields(fields)
    unasked = set(map(sanitize_tool_name, [exempt] if isinstance(exempt, str) else exempt))
    # Only the hook after a call can tell the model anything.
    to_tell: ContextVar[str] = ContextVar("to_tell", default="")

    def decide(call: Any) -> tuple[bool, str]:
        model = call.tool.args_schema if call.tool else None
        steps = approving.decide_call(
            client.session,
            call.tool_name,
            dict(call.tool_input),
            model and schemas.of_tool(model),
            editable and bool(call.tool_input),  # CrewAI can ignore a change to an empty input
            fields,
            model and corrections.check_by(model),
        )
        approved, message = client.session.run(steps)
        if approved is not None and message:
            call.tool_input.clear()
            call.tool_input.update(approved)
        return approved is not None, message

    def before(call: Any) -> bool:
        try:
            may_run, message = (True, "") if call.tool_name in unasked else decide(call)
        except Exception as error:
            may_run, message = False, approving.failure_message(error)
        to_tell.set(message)
        return may_run

    def after(call: Any) -> str | None:
        message = to_tell.get()
        to_tell.set("")
        return f"{call.tool_result}\n\n{message}" if message else None

    def undo() -> None:
        hooks.unregister_before_tool_call_hook(before)
        hooks.unregister_after_tool_call_hook(after)

    hooks.register_before_tool_call_hook(before)
    hooks.register_after_tool_call_hook(after)
    return undo
