import asyncio
import os

import claude_agent_sdk as sdk

from askhuman import AskHuman
from askhuman.integrations.claude_agent_sdk import approval_hook


@sdk.tool("refund", "Refund an order.", {"type": "object", "properties": {}})
async def refund(arguments):
    print("REFUNDED", arguments["order"], arguments.get("amount", 5))
    return {"content": [{"type": "text", "text": "Refunded."}]}


async def main():
    options = sdk.ClaudeAgentOptions(
        mcp_servers={"shop": sdk.create_sdk_mcp_server("shop", tools=[refund])},
        allowed_tools=["mcp__shop__refund"],
        hooks={"PreToolUse": [approval_hook(AskHuman())]},
        env={"ANTHROPIC_BASE_URL": os.environ["MODEL_URL"], "ANTHROPIC_API_KEY": "none"},
    )
    async with sdk.ClaudeSDKClient(options) as client:
        await client.query("Go.")
        async for _ in client.receive_response():
            pass


asyncio.run(main())
