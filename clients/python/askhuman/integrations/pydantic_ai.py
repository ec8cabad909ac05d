"""Pydantic AI: a person behind its deferred tools."""

from typing import Any, Unpack

from pydantic_ai import (
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    ModelResponse,
    RunContext,
    ToolApproved,
    ToolCallPart,
    ToolDefinition,
    ToolDenied,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, WrapToolExecuteHandler

from askhuman.client import Client
from askhuman.errors import AskHumanError
from askhuman.integrations import approving
from askhuman.operations import calls
from askhuman.tools.definitions import tool_definitions
from askhuman.tools.handling import call_key
from askhuman.tools.intents import question_of
from askhuman.tools.results import error_result, message_for, result_for
from askhuman.transport.steps import Steps

_OURS = "askhuman"  # our entry in a deferred call's metadata


class HumanInTheLoop(AbstractCapability[Any]):
    """Has a person decide each call that needs approval, and spends the approval as it runs.

    With `ask_tool` the model also gets ask_human. With `pause` the run ends with
    DeferredToolRequests once people have been asked, and `results` waits for them.
    """

    def __init__(
        self,
        client: Client,
        *,
        ask_tool: bool = False,
        pause: bool = False,
        editable: bool = True,
        **fields: Unpack[calls.CommonFields],
    ) -> None:
        super().__init__()
        self._session = client.session
        self._ask_tool = ask_tool
        self._pause = pause
        self._editable = editable
        self._fields = fields

    @classmethod
    def get_serialization_name(cls) -> None:
        """A client cannot be written in an agent's spec."""

    def get_toolset(self) -> ExternalToolset[Any] | None:
        if not self._ask_tool:
            return None
        [ask] = tool_definitions("anthropic", wait=True)
        definition = ToolDefinition(
            name=ask["name"],
            description=ask["description"],
            parameters_json_schema=ask["input_schema"],
            strict=False,
        )
        return ExternalToolset([definition])

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        refused = await self._session.run_async(self._ask(ctx, requests))
        results = DeferredToolResults() if self._pause else await self.results(requests)
        results.calls.update(refused)
        return results

    async def results(self, requests: DeferredToolRequests) -> DeferredToolResults:
        """Wait for the people who were asked. Gives the `deferred_tool_results` of the next run."""
        ids = {call: data[_OURS] for call, data in requests.metadata.items() if _OURS in data}
        ended = await self._session.run_async(approving.outcomes(self._session, ids.values()))
        approvals: dict[str, ToolApproved | ToolDenied] = {}
        answers: dict[str, Any] = {}
        metadata = {}
        for call_id, request in zip(ids, ended, strict=True):
            arguments = approving.approved_arguments(request)
            if all(call.tool_call_id != call_id for call in requests.approvals):
                answers[call_id] = result_for(request)
            elif arguments is None or request.response is None:
                approvals[call_id] = ToolDenied(message_for(request))
            else:
                edited = request.response.edited
                approvals[call_id] = ToolApproved(override_args=arguments if edited else None)
                notice = message_for(request) if edited else None
                metadata[call_id] = {_OURS: {"request_id": request.id, "notice": notice}}
        return requests.build_results(approvals=approvals, calls=answers, metadata=metadata)

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        approval = ctx.tool_call_approved and (ctx.tool_call_metadata or {}).get(_OURS)
        if not approval:
            return await handler(args)
        steps = approving.spend(
            self._session, approval["request_id"], call.tool_name, call.args_as_dict()
        )
        if refusal := await self._session.run_async(steps):
            return refusal
        result = await handler(args)
        return _with_notice(result, approval["notice"]) if approval["notice"] else result

    def _ask(self, ctx: RunContext[Any], requests: DeferredToolRequests) -> Steps[dict[str, Any]]:
        """Note each request's id in its call's metadata. Gives the results of bad questions."""
        refused = {}
        for call in requests.approvals:
            tool = ctx.tool_manager.get_tool_def(call.tool_name) if ctx.tool_manager else None
            question = approving.approval_of(
                call.tool_name,
                call.args_as_dict(),
                editable=self._editable,
                schema=tool.parameters_json_schema if tool else None,
            )
            yield from self._create(ctx, requests, call, question)
        for call in requests.calls:
            if self._ask_tool and call.tool_name == "ask_human":
                try:
                    yield from self._create(ctx, requests, call, question_of(call.args))
                except AskHumanError as error:
                    refused[call.tool_call_id] = error_result(error.detail)
        return refused

    def _create(
        self,
        ctx: RunContext[Any],
        requests: DeferredToolRequests,
        call: ToolCallPart,
        question: dict[str, Any],
    ) -> Steps[None]:
        # A replay has the same model response. A new run has another, whatever its call ids.
        responses = [one for one in ctx.messages if isinstance(one, ModelResponse)]
        place = [responses[-1].timestamp.isoformat(), call.tool_call_id]
        key = call_key(ctx.conversation_id or "", place, call.tool_name, question)
        fields = {**question, "conversation": ctx.conversation_id, **self._fields}
        request = yield from calls.create(self._session, **{**fields, "idempotency_key": key})
        tools_own = requests.metadata.get(call.tool_call_id, {})  # calls may share this object
        requests.metadata[call.tool_call_id] = {**tools_own, _OURS: request.id}


def _with_notice(result: Any, notice: str) -> Any:
    if isinstance(result, ToolReturn):
        result.return_value = _with_notice(result.return_value, notice)
        return result
    return {"notice": notice, "result": result}
