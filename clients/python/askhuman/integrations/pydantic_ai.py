"""Pydantic AI: a person behind its deferred tools."""

import json
from typing import Any, Unpack

from pydantic import ValidationError
from pydantic_ai import (
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    ModelResponse,
    ModelRetry,
    RunContext,
    ToolApproved,
    ToolCallPart,
    ToolDefinition,
    ToolDenied,
    ToolReturn,
)
from pydantic_ai.capabilities import (
    AbstractCapability,
    WrapToolExecuteHandler,
    WrapToolValidateHandler,
)
from pydantic_core import to_jsonable_python

from askhuman import tracing, wire
from askhuman.client import Client
from askhuman.errors import AskHumanError
from askhuman.integrations import approving
from askhuman.operations import calls, corrections, schemas
from askhuman.operations.asker import Asker, approval_of
from askhuman.operations.coroutines import must_await
from askhuman.operations.corrections import Problem
from askhuman.text import mask_secrets
from askhuman.tools.definitions import tool_definitions
from askhuman.tools.handling import call_key
from askhuman.tools.intents import json_object, question_of
from askhuman.tools.results import error_result, message_for, result_for
from askhuman.transport.steps import Steps
from askhuman.wire import JsonObject, Request

_OURS = "askhuman"  # our entry in a deferred call's metadata
_MAX_REASON_CHARACTERS = 20_000
_AGAIN = "askhuman_again"  # beside it, for an edit that went back to the person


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
        results.calls.update(refused.calls)
        results.approvals.update(refused.approvals)
        return results

    @must_await
    async def results(self, requests: DeferredToolRequests) -> DeferredToolResults:
        """Wait for the people who were asked. Gives the `deferred_tool_results` of the next run."""
        approvals: dict[str, ToolApproved | ToolDenied] = {}
        answers: dict[str, Any] = {}
        metadata = {}
        held = {call.tool_call_id: call for call in requests.approvals}
        for call_id, data in requests.metadata.items():
            if _OURS not in data:
                continue
            request = await self._session.run_async(calls.outcome(self._session, data[_OURS]))
            arguments = approving.approved_arguments(request)
            if call_id not in held:
                answers[call_id] = result_for(request)
            elif arguments is None:
                approvals[call_id] = ToolDenied(message_for(request))
            else:
                again = data.get(_AGAIN, {"called": held[call_id].args_as_dict(), "tries": 1})
                approval = {**again, **_approval(request, is_corrected=_AGAIN in data)}
                override = arguments if approval["notice"] else None
                approvals[call_id] = ToolApproved(override_args=override)
                metadata[call_id] = {_OURS: approval}
        return requests.build_results(approvals=approvals, calls=answers, metadata=metadata)

    async def wrap_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: str | dict[str, Any],
        handler: WrapToolValidateHandler,
    ) -> dict[str, Any]:
        """An edit that the tool's own validators refuse goes back to the person."""
        approval = _approval_in(ctx)
        if not approval:
            return await handler(args)
        if not approval["notice"]:
            made = _made_defaults(call, tool_def, approval)
            return await handler(
                json.dumps({**json_object(args or {}, "args"), **made}) if made else args
            )
        while approval["notice"]:
            try:
                return await handler(json.dumps(approval["arguments"]))
            except ValidationError as error:
                problems = corrections.problems_in(error)
            except ModelRetry as error:
                problems = [Problem((), error.message)]
            await self._session.run_async(self._ask_again(approval, problems))
        # Pydantic AI lets a call be deferred or answered only once it has valid arguments.
        return await handler(json.dumps(approval["called"]))

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        approval = _approval_in(ctx)
        if not approval:
            return await handler(args)
        if "refusal" in approval:
            return approval["refusal"]
        if "pending" in approval:
            again = {"called": approval["called"], "tries": approval["tries"]}
            raise ApprovalRequired({_OURS: approval["pending"], _AGAIN: again})
        to_run = _to_redeem(call, tool_def, approval)
        steps = approving.spend(self._session, approval["request_id"], call.tool_name, to_run)
        if refusal := await self._session.run_async(steps):
            return refusal
        result = await handler(args)
        return _with_notice(result, approval["notice"]) if approval["notice"] else result

    def _ask_again(self, approval: JsonObject, problems: list[Problem]) -> Steps[None]:
        """Puts in `approval` the corrected edit, the request that is `pending`, or a `refusal`."""
        asker = Asker(self._session)
        refused = yield from calls.get(self._session, approval["request_id"])
        approval["notice"] = None
        try:
            trace = tracing.read(self._fields)
            question = corrections.question_again(refused, problems, approval["tries"], trace)
            request = yield from asker.ask(question)
        except AskHumanError as error:
            if not approving.is_about_the_call(error):
                raise
            approval["refusal"] = approving.message_of(error)
            return
        approval["tries"] += 1
        if self._pause:
            approval["pending"] = request.id
            return
        request = yield from asker.outcome(request)
        if approving.approved_arguments(request) is None:
            approval["refusal"] = message_for(request)
        else:
            approval |= _approval(request, is_corrected=True)

    def _ask(
        self, ctx: RunContext[Any], requests: DeferredToolRequests
    ) -> Steps[DeferredToolResults]:
        """Note each request's id in its call's metadata. Gives the results of bad calls."""
        refused = DeferredToolResults()
        for call in requests.approvals:
            if _OURS in requests.metadata.get(call.tool_call_id, {}):
                continue  # asked again already
            try:
                yield from self._create(ctx, requests, call, self._question(ctx, requests, call))
            except AskHumanError as error:
                if not approving.is_about_the_call(error):
                    raise
                refused.approvals[call.tool_call_id] = ToolDenied(approving.message_of(error))
        for call in requests.calls:
            if self._ask_tool and call.tool_name == "ask_human":
                try:
                    yield from self._create(ctx, requests, call, question_of(call.args))
                except AskHumanError as error:
                    refused.calls[call.tool_call_id] = error_result(error.detail)
        return refused

    def _question(
        self, ctx: RunContext[Any], requests: DeferredToolRequests, call: ToolCallPart
    ) -> JsonObject:
        tool = ctx.tool_manager.get_tool_def(call.tool_name) if ctx.tool_manager else None
        schema = tool.parameters_json_schema if tool else {}
        shown = schemas.with_defaults(call.args_as_dict(), schema)
        # A schema leaves out what a `default_factory` makes.
        validated = requests.validated_args.get(call.tool_call_id, {})
        properties = schema.get("properties", {})
        if len(validated) == 1 and not validated.keys() & properties.keys():
            [validated] = validated.values()  # the tool's one parameter is a model
        for name, one in properties.items():
            if name in validated and "default" not in one and not one.get("writeOnly"):
                shown.setdefault(name, validated[name])
        question = approval_of(
            call.tool_name, shown, editable=self._editable, schema=schema or None
        )
        reason = _reason_in(requests.metadata.get(call.tool_call_id, {}))
        return {**question, "context": reason} if reason else question

    def _create(
        self,
        ctx: RunContext[Any],
        requests: DeferredToolRequests,
        call: ToolCallPart,
        question: JsonObject,
    ) -> Steps[None]:
        # A replay has the same model response. A new run has another, whatever its call ids.
        responses = [one for one in ctx.messages if isinstance(one, ModelResponse)]
        place = [responses[-1].timestamp.isoformat(), call.tool_call_id]
        key = call_key(ctx.conversation_id or "", place, call.tool_name, question)
        fields = {**question, "conversation": ctx.conversation_id, **self._fields}
        fields["context"] = approving.with_fields(question, self._fields).get("context", "")
        request = yield from Asker(self._session).ask({**fields, "idempotency_key": key})
        tools_own = requests.metadata.get(call.tool_call_id, {})  # calls may share this object
        requests.metadata[call.tool_call_id] = {**tools_own, _OURS: request.id}


def _reason_in(metadata: JsonObject) -> str:
    """What a tool said when it raised ApprovalRequired, as Markdown."""
    told = {name: metadata[name] for name in metadata if not name.startswith("pydantic_ai.")}
    reason = told.pop("reason") if isinstance(told.get("reason"), str) else ""
    plain = to_jsonable_python(told, serialize_unknown=True, bytes_mode="base64")
    details = json.dumps(mask_secrets(plain), indent=2, ensure_ascii=False) if told else ""
    return "\n\n".join(filter(None, [reason, approving.as_code(details)]))[:_MAX_REASON_CHARACTERS]


def _approval(request: Request, *, is_corrected: bool) -> JsonObject:
    """What an approved call carries to the hooks. It has a `notice` if it was edited."""
    assert request.response is not None
    request.response.edited |= is_corrected
    return {
        "request_id": request.id,
        "arguments": request.response.arguments,
        "notice": message_for(request) if request.response.edited else None,
    }


def _approval_in(ctx: RunContext[Any]) -> JsonObject | None:
    return (ctx.tool_call_metadata or {}).get(_OURS) if ctx.tool_call_approved else None


def _made_defaults(call: ToolCallPart, tool: ToolDefinition, approval: JsonObject) -> JsonObject:
    """What a `default_factory` made for the person to see. It might make another now."""
    known = schemas.with_defaults(call.args_as_dict(), tool.parameters_json_schema)
    return {name: value for name, value in approval["arguments"].items() if name not in known}


def _to_redeem(call: ToolCallPart, tool: ToolDefinition, approval: JsonObject) -> JsonObject:
    """The approved arguments if the call is the same but for defaults, and otherwise its own."""
    approved: JsonObject = approval["arguments"]
    if approval["notice"]:
        return approved
    called = {**call.args_as_dict(), **_made_defaults(call, tool, approval)}
    both = {
        wire.canonical(schemas.with_defaults(one, tool.parameters_json_schema))
        for one in (called, approved)
    }
    return approved if len(both) == 1 else called


def _with_notice(result: Any, notice: str) -> Any:
    if isinstance(result, ToolReturn):
        result.return_value = _with_notice(result.return_value, notice)
        return result
    return {"notice": notice, "result": result}
