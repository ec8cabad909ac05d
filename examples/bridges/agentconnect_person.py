"""An agent on an AgentConnect 0.3 hub that stands for a person, and answers through AskHuman."""

from agentconnect.core.agent import BaseAgent
from agentconnect.core.message import Message
from agentconnect.core.types import AgentIdentity, AgentType, InteractionMode, MessageType

from askhuman import AskHuman, AskHumanError


class Person(BaseAgent):
    def __init__(self, agent_id: str, human: AskHuman, timeout_seconds: float = 55) -> None:
        """The hub's callers wait 60 seconds by default, so a request ends before that."""
        modes = [InteractionMode.HUMAN_TO_AGENT, InteractionMode.AGENT_TO_AGENT]
        super().__init__(agent_id, AgentType.HUMAN, AgentIdentity.create_key_based(), modes)
        self._human, self._timeout_seconds = human, timeout_seconds

    def _initialize_llm(self) -> None:
        pass

    def _initialize_workflow(self) -> None:
        pass

    async def process_message(self, message: Message) -> Message | None:
        reply = await super().process_message(message) or await self._ask(message)
        # The base class remembers one request for each sender, which would cross two answers.
        self.pending_requests.pop(message.sender_id, None)
        if request_id := message.metadata.get("request_id"):
            reply.metadata["response_to"] = request_id
        return reply

    async def _ask(self, message: Message) -> Message:
        try:
            answer = await self._human.ask(
                message.content,
                conversation=f"agentconnect {message.sender_id}",
                idempotency_key=message.id,
                timeout_seconds=self._timeout_seconds,
            )
            text, kind = answer.answer, MessageType.TEXT
        except AskHumanError as error:
            text, kind = f"The person did not answer. {error}", MessageType.ERROR
        if message.message_type == MessageType.REQUEST_COLLABORATION:
            kind = MessageType.COLLABORATION_RESPONSE
        return Message.create(self.agent_id, message.sender_id, text, self.identity, kind, {})
