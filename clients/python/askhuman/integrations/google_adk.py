"""Google's Agent Development Kit: a plugin that has a person decide tool calls."""

from collections.abc import Collection
from typing import Any, Unpack

from google.adk.plugins import BasePlugin

from askhuman.client import Client
from askhuman.integrations import approving
from askhuman.operations.calls import CommonFields
from askhuman.wire import JsonObject


class ApprovalPlugin(BasePlugin):  # type: ignore[misc]
    """Asks before every tool call but those in `exempt`. If it cannot ask, the run raises."""

    def __init__(
        self,
        client: Client,
        *,
        exempt: Collection[str] = (),
        editable: bool = False,
        **fields: Unpack[CommonFields],
    ) -> None:
        super().__init__(name="askhuman")
        approving.check_fields(fields)
        self._session, self._editable, self._fields = client.session, editable, fields
        self._exempt = {exempt} if isinstance(exempt, str) else set(exempt)
        self._schemas: dict[tuple[str, str], JsonObject | None] = {}
        self._edits: dict[str, list[str]] = {}  # what to tell the model, by invocation

    async def before_model_callback(self, *, callback_context: Any, llm_request: Any) -> None:
        # Only here does the ADK show a tool's schema.
        for tool in llm_request.config.tools or ():
            for declared in getattr(tool, "function_declarations", None) or ():
                self._schemas[callback_context.agent_name, declared.name] = _schema_of(declared)
        if edits := self._edits.get(callback_context.invocation_id):
            llm_request.append_instructions(edits)

    async def before_tool_callback(
        self, *, tool: Any, tool_args: JsonObject, tool_context: Any
    ) -> JsonObject | None:
        if tool.name in self._exempt:
            return None
        schema = self._schemas.get((tool_context.agent_name, tool.name))
        fields = {"conversation": f"adk {tool_context.session.id}", **self._fields}
        approved, message = await self._session.run_async(
            approving.decide_call(
                self._session, tool.name, dict(tool_args), schema, self._editable, fields
            )
        )
        if approved is None:
            return {"error": message}
        if message:
            tool_args.clear()
            tool_args.update(approved)
            self._edits.setdefault(tool_context.invocation_id, []).append(f"{tool.name}: {message}")
        return None

    async def after_run_callback(self, *, invocation_context: Any) -> None:
        self._edits.pop(invocation_context.invocation_id, None)


def _schema_of(declared: Any) -> JsonObject | None:
    schema: JsonObject | None = declared.parameters_json_schema
    if schema is None and declared.parameters:
        schema = declared.parameters.json_schema.model_dump(
            mode="json", by_alias=True, exclude_none=True
        )
    return schema
