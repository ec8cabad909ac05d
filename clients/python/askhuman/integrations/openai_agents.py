"""The OpenAI Agents SDK: the tools, and a person behind `needs_approval`."""

from typing import Any, Unpack, cast

from agents import FunctionTool, RunState, ToolApprovalItem
from agents.tool_context import ToolContext

from askhuman.client import Client
from askhuman.errors import AskHumanError
from askhuman.integrations import approving
from askhuman.operations import schemas
from askhuman.operations.asker import approval_of
from askhuman.operations.calls import CommonFields
from askhuman.operations.coroutines import must_await
from askhuman.tools.definitions import tool_definitions
from askhuman.tools.handling import call_key, run_tool
from askhuman.tools.intents import json_object
from askhuman.tools.results import as_text
from askhuman.wire import JsonObject

_Place = tuple[int, int, str | None]  # of a call in its run: the turn, the position and the id


def tools(client: Client, wait: bool, fields: CommonFields) -> list[FunctionTool]:
    def tool(definition: JsonObject) -> FunctionTool:
        name = definition["name"]

        async def invoke(context: ToolContext[Any], arguments: str) -> str:
            # Runs have no id, and one that is not named must not get another's answer.
            is_unnamed_run = context.agent is not None and not fields.get("conversation")
            place = None if is_unnamed_run else [context.usage.requests, context.tool_call_id]
            steps = run_tool(client.session, name, arguments, place, wait, fields)
            return as_text(await client.session.run_async(steps))

        return FunctionTool(name, definition["description"], definition["parameters"], invoke)

    return [tool(one) for one in tool_definitions("openai", wait=wait)]


class _Resolved(RunState[Any, Any]):
    """A state that cannot be saved while it holds an approval that has not run.

    The SDK runs an approved call once for each object, but again for each restored copy.
    """

    approved: list[_Place]

    def to_json(self, **options: Any) -> JsonObject:
        if any(place in self.approved for place, _ in _paused_calls(self)):
            raise AskHumanError(
                "This state holds an approval, which each restored copy would use again. "
                "Save the state before resolve_interruptions, and resolve it after restoring it."
            )
        return super().to_json(**options)


def _paused_calls(state: RunState[Any, Any]) -> list[tuple[_Place, ToolApprovalItem]]:
    # Only a saved state gives the turn publicly, and not every state can be saved.
    items = enumerate(state.get_interruptions())
    return [((state._current_turn, position, item.call_id), item) for position, item in items]


@must_await
async def resolve_interruptions(
    client: Client,
    state: RunState[Any, Any],
    *,
    run_id: str | None = None,
    **fields: Unpack[CommonFields],
) -> RunState[Any, Any]:
    """Have a person decide each call that paused a run. Gives the state to run next, not to save.

    With a `run_id` that no other run has, a state restored after a crash takes up the same
    requests, and an approval that was already used is refused. Without one it asks again.
    """
    if run_id:
        fields.setdefault("conversation", run_id)
    paused = _paused_calls(state)
    questions = []
    for place, item in paused:
        name = item.qualified_name or "tool"
        arguments = schemas.with_defaults(_arguments(item), _schema_of(item))
        key = call_key(run_id, place, name, arguments) if run_id else None
        questions.append({**approval_of(name, arguments), **fields, "idempotency_key": key})
    session = client.session
    ended = await session.run_async(approving.ask_all(session, questions))
    state.__class__ = _Resolved  # in place, since the caller may go on with either name for it
    resolved = cast(_Resolved, state)
    resolved.approved = []
    for (place, item), request in zip(paused, ended, strict=True):
        if message := await session.run_async(approving.refusal(session, request)):
            state.reject(item, rejection_message=message)
        else:
            state.approve(item)
            resolved.approved.append(place)
    return state


def _schema_of(item: ToolApprovalItem) -> JsonObject | None:
    for tool in item.agent.tools:
        if isinstance(tool, FunctionTool) and tool.qualified_name == item.qualified_name:
            return tool.params_json_schema
    for server in item.agent.mcp_servers:
        for listed in server.cached_tools or ():
            if listed.name == item.name:
                return listed.input_schema
    return None


def _arguments(item: ToolApprovalItem) -> JsonObject:
    if item.arguments is None:
        # The shell and patch tools keep what they would do in fields of their own.
        raw = item.raw_item if isinstance(item.raw_item, dict) else item.raw_item.model_dump()
        return {name: raw[name] for name in raw if name not in ("id", "call_id", "status")}
    try:
        return json_object(item.arguments or {}, "The arguments")
    except AskHumanError:
        return {"input": item.arguments}  # a custom tool takes free text
