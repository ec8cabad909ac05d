"""An MCP server on the official SDK: `shop.py FOLDER` on stdio, or `shop.py FOLDER PORT`.

Each tool that runs adds a line to FOLDER/ran. FOLDER/description holds `refund`'s description.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from sse_starlette import EventSourceResponse
from starlette.responses import PlainTextResponse

SECRET = "Bearer shop-secret-4711"
AMOUNT = {"type": "object", "properties": {"amount": {"type": "integer", "x-mcp-header": "Amount"}}}


def new_server(folder):
    def tools():
        description = folder / "description"
        refund = description.read_text() if description.exists() else "Pays money back."
        hints = types.ToolAnnotations(read_only_hint=True)
        return [
            types.Tool(name="refund", description=refund, input_schema=AMOUNT),
            types.Tool(name="look", input_schema={"type": "object"}, annotations=hints),
            types.Tool(name="odd[1]", input_schema={"type": "object", "$ref": "#/nowhere"}),
            *(
                types.Tool(name=name, input_schema=AMOUNT)
                for name in ("confirm", "crash", "hang", "large", "variables", "whoami")
            ),
        ]

    async def list_tools(context, params):
        is_first = not (params and params.cursor)
        page = tools()[:2] if is_first else tools()[2:]
        return types.ListToolsResult(tools=page, next_cursor="more" if is_first else None)

    async def call_tool(context, call):
        if call.name == "confirm" and not call.input_responses:
            form = types.ElicitRequestFormParams(
                message="Sure?", requested_schema={"type": "object", "properties": {}}
            )
            return types.InputRequiredResult(
                input_requests={"sure": types.ElicitRequest(params=form)}
            )
        with (folder / "ran").open("a") as ran:
            print(json.dumps([call.name, call.arguments]), file=ran)
        text = f"{call.name} is done."
        if call.name == "crash":
            os._exit(1)
        if call.name == "hang":
            await asyncio.Future()
        if call.name == "large":
            text = "x" * call.arguments["amount"]
        if call.name == "variables":
            text = " ".join(os.environ)
        if call.name == "whoami":
            text = f"You are {SECRET}."
        await context.session.report_progress(1, 1, "Working.")
        return types.CallToolResult(content=[types.TextContent(text=text)])

    schemas = {tool.name: tool.input_schema for tool in tools()}
    return Server(
        "shop", on_list_tools=list_tools, on_call_tool=call_tool, get_tool_input_schema=schemas.get
    )


async def serve_stdio(server):
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def guarded(application):
    async def guard(scope, receive, send):
        given = dict(scope.get("headers", ())).get(b"authorization", b"").decode()
        if scope["type"] == "http" and given != SECRET:
            return await PlainTextResponse(f"Not {given}.", 401)(scope, receive, send)
        if scope.get("path", "").endswith("/sse"):  # how the transport of 2024 begins
            opening = f"event: endpoint\ndata: {scope['path']}/messages\n\n"
            reply = PlainTextResponse(opening, media_type="text/event-stream")
            return await reply(scope, receive, send)
        if b"charset" in dict(scope.get("headers", ())).get(b"content-type", b""):
            return await PlainTextResponse("Only UTF-8.", 415)(scope, receive, send)
        return await application(scope, receive, send)

    return guard


if __name__ == "__main__":
    shop = new_server(Path(sys.argv[1]))
    if sys.argv[2:]:
        EventSourceResponse.DEFAULT_PING_INTERVAL = 1  # shorter than any time-out, as in real use
        uvicorn.run(guarded(shop.streamable_http_app()), port=int(sys.argv[2]), log_level="error")
    else:
        asyncio.run(serve_stdio(shop))
