"""The tools as an MCP server. `askhuman mcp` serves it over stdio, and the service at /mcp."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from askhuman import tracing, wire
from askhuman.client import AskHuman
from askhuman.errors import AskHumanError
from askhuman.operations import calls
from askhuman.tools.definitions import tool_definitions
from askhuman.tools.handling import handle_tool, hurried
from askhuman.tools.results import as_text
from askhuman.wire import JsonObject

Context = ServerRequestContext[Any]

_INSTRUCTIONS = (
    "These tools reach a person, who may take minutes or hours to answer. Call ask_human once, "
    "then wait_for_human until the status is no longer pending. Only response.approved being "
    "true is an approval: prose, silence, an expiry and an error are not."
)
_ONLY_READ = ("get_human_response", "wait_for_human")


def new_server(
    run_tool: Callable[[Context, str, JsonObject], Awaitable[JsonObject]],
    recipients: Callable[[Context], Awaitable[list[wire.Recipient]]],
) -> Server[Any]:
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        definitions = tool_definitions("anthropic", recipients=await recipients(context))
        return types.ListToolsResult(tools=[_tool(one) for one in definitions])

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        result = await run_tool(context, call.name, call.arguments or {})
        return types.CallToolResult(
            content=[types.TextContent(text=as_text(result))],
            structured_content=result,
            is_error=result["status"] == "error",
        )

    return Server(
        "askhuman",
        title="AskHuman",
        version="1",
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        # No argument travels in a header. Without this the SDK lists the tools for every call.
        get_tool_input_schema=lambda _: None,
    )


def _tool(definition: JsonObject) -> types.Tool:
    only_reads = definition["name"] in _ONLY_READ
    hints = types.ToolAnnotations(read_only_hint=only_reads, destructive_hint=False)
    return types.Tool(**definition, annotations=hints)


async def serve_stdio(client: AskHuman) -> None:
    """Serve until the host closes standard input."""

    async def recipients(_: Context) -> list[wire.Recipient]:
        # This also starts an embedded engine ahead of the first question.
        try:
            return await client.session.run_async(calls.recipients(hurried(client.session, 0)))
        except AskHumanError:
            return []  # a call will say what is wrong

    async def run_tool(context: Context, name: str, arguments: JsonObject) -> JsonObject:
        # JSON-RPC ids start again with each connection, so they cannot mark a repeated call.
        trace = tracing.read(context.meta) or {}
        parent, state = trace.get("traceparent"), trace.get("tracestate")
        return await handle_tool(client, name, arguments, traceparent=parent, tracestate=state)

    server = new_server(run_tool, recipients)
    async with client, stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
