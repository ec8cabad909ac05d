"""LangChain: the tools, and its human-in-the-loop middleware with approvals that hold."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Any, NotRequired

from langchain.agents.middleware import HumanInTheLoopMiddleware, InterruptOnConfig, ToolCallRequest
from langchain.agents.middleware.types import OmitFromInput, OmitFromOutput
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.types import Command

from askhuman import wire
from askhuman.client import Client
from askhuman.integrations import approving
from askhuman.integrations.graphs.resuming import APPROVALS, in_thread
from askhuman.operations.calls import CommonFields
from askhuman.tools.definitions import tool_definitions
from askhuman.tools.handling import run_tool
from askhuman.tools.results import as_text
from askhuman.transport.steps import Steps
from askhuman.wire import JsonObject

_Result = ToolMessage | Command[Any]
_CALL_ID = "askhuman_call_id"


class _Tool(BaseTool):
    client: Client
    wait: bool
    host_fields: Any

    def run(self, tool_input: str | JsonObject, *args: Any, **options: Any) -> Any:
        return super().run(tool_input, *args, **_with_call_id(options))

    async def arun(self, tool_input: str | JsonObject, *args: Any, **options: Any) -> Any:
        return await super().arun(tool_input, *args, **_with_call_id(options))

    def _run(self, /, run_config: RunnableConfig, **arguments: Any) -> str:
        return as_text(self.client.session.run(self._steps(arguments, run_config)))

    async def _arun(self, /, run_config: RunnableConfig, **arguments: Any) -> str:
        return as_text(await self.client.session.run_async(self._steps(arguments, run_config)))

    def _steps(self, arguments: JsonObject, config: RunnableConfig) -> Steps[JsonObject]:
        call_id = config["configurable"][_CALL_ID]
        # In a graph this names the task: the same in a replay, and new in any other step or run.
        task = config["configurable"].get("checkpoint_ns")
        place = None if call_id is None else [task, call_id]
        fields = in_thread(config, self.host_fields)
        return run_tool(self.client.session, self.name, arguments, place, self.wait, fields)


def _with_call_id(options: JsonObject) -> JsonObject:
    """LangChain injects the call's id only into tools whose schema is a Pydantic model."""
    config = options.get("config") or {}
    configurable = {**config.get("configurable", {}), _CALL_ID: options.get("tool_call_id")}
    return {**options, "config": {**config, "configurable": configurable}}


def tools(client: Client, wait: bool, fields: CommonFields) -> list[BaseTool]:
    return [
        _Tool(
            name=one["name"],
            description=one["description"],
            args_schema=one["parameters"],
            client=client,
            wait=wait,
            host_fields=fields,
        )
        # Every chat model takes this plainest form.
        for one in tool_definitions("gemini", wait=wait)
    ]


def _latest(_: list[JsonObject], new: list[JsonObject]) -> list[JsonObject]:
    """A replayed resume writes a second time in one step, which needs a reducer."""
    return new


if TYPE_CHECKING:
    from langchain.agents import AgentState

    _StockState = AgentState[Any]
else:
    _StockState = HumanInTheLoopMiddleware.state_schema


class _State(_StockState):
    askhuman_approvals: NotRequired[
        Annotated[list[JsonObject], OmitFromInput, OmitFromOutput, _latest]
    ]


class ApprovalMiddleware(HumanInTheLoopMiddleware[Any, Any, Any]):
    """HumanInTheLoopMiddleware that spends each approval just before its tool runs.

    So a tool whose step is replayed after a crash does not run a second time.
    """

    state_schema: Any = _State

    def __init__(
        self, client: Client, interrupt_on: dict[str, bool | InterruptOnConfig], **options: Any
    ) -> None:
        super().__init__(interrupt_on, **options)
        self._session = client.session

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        def run(call: ToolCallRequest) -> _Result:
            return self._session.run(self._refusal(call)) or handler(call)

        return super().wrap_tool_call(request, run)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        async def run(call: ToolCallRequest) -> _Result:
            return await self._session.run_async(self._refusal(call)) or await handler(call)

        return await super().awrap_tool_call(request, run)

    def _refusal(self, request: ToolCallRequest) -> Steps[ToolMessage | None]:
        call = request.tool_call
        message = None
        # A batch's interrupt has no call ids, so identical calls each take any unspent approval.
        for approval in request.state.get(APPROVALS, ()):
            if approval["call"] == wire.canonical([call["name"], call["args"]]):
                approved = approval.get("with_defaults", call["args"])
                message = yield from approving.spend(
                    self._session, approval["request_id"], call["name"], approved
                )
                if message is None:
                    break
        return ToolMessage(message, name=call["name"], tool_call_id=call["id"]) if message else None
