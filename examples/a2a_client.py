"""Asks a person over A2A: `python examples/a2a_client.py "$(askhuman token --a2a-url)"`."""

import asyncio
import sys
import uuid

from a2a.client import create_client
from a2a.types import Message, Part, Role, SendMessageRequest, TaskState


async def main(url: str) -> None:
    question = Message(
        message_id=uuid.uuid4().hex,
        role=Role.ROLE_USER,
        parts=[Part(text="Which region should the new cluster go in?")],
        metadata={"askhuman": {"options": ["eu-west-1", "us-east-1"]}},
    )
    async with await create_client(url) as person:
        async for event in person.send_message(SendMessageRequest(message=question)):
            status = event.status_update.status
            if status.HasField("message"):
                print(TaskState.Name(status.state), status.message.parts[0].text)


asyncio.run(main(sys.argv[1]))
