"""Conversations and messages: the agent's side, and the side of whoever holds an admin token."""

from typing import Annotated

from django.http import HttpResponse
from django.urls import register_converter
from ninja import Router
from pydantic import Field

from askhuman import wire
from inbox.api.auth import AdminCall, AdminToken, AgentCall, AgentKey, IdempotencyKey
from inbox.api.parameters import (
    OPTIONAL_WITHDRAWAL,
    Limit,
    QueryText,
    Seconds,
    replies,
    withdrawal_reason,
)
from inbox.models import Key
from inbox.runtime import events
from inbox.runtime.waiting import Pending
from inbox.services.accounts import people
from inbox.services.conversations import conversations, messages, writing
from inbox.services.lifecycle import presence, reading
from inbox.services.lifecycle.access import Responder
from inbox.web import JsonResponse

agent_router = Router(auth=AgentKey(), tags=["Agents"], by_alias=True)
admin_router = Router(auth=AdminToken(), tags=["Admins"], by_alias=True)

Sequence = Annotated[int, Field(ge=0, lt=2**53)]


class _AnyText:
    """A conversation's name may hold slashes and line breaks."""

    regex = r"[\s\S]+"

    def to_python(self, value: str) -> str:
        return value

    def to_url(self, value: str) -> str:
        return value


register_converter(_AnyText, "any_text")


@agent_router.post(
    "/conversations/{any_text:name}/cancel",
    response=replies(wire.WithdrawnRequests),
    openapi_extra=OPTIONAL_WITHDRAWAL,
)
def cancel_conversation(request: AgentCall, name: QueryText) -> HttpResponse:
    """Withdraw all of a conversation's open requests, and give those that this call withdrew.

    `ids` names them all, while `items` has only the latest 2 MB. `next_cursor` then leads to the
    earlier ones, in the list of this conversation's cancelled requests.
    """
    reason = withdrawal_reason(request)
    ids, latest = writing.withdraw(conversations.named(request.auth, name), reason)
    for asked in latest.items:
        presence.note_read(asked)
    items = list(map(reading.to_wire, latest.items))
    return JsonResponse(
        wire.WithdrawnRequests(ids=ids, items=items, next_cursor=latest.next_cursor)
    )


@agent_router.get("/conversations/{any_text:name}/cancel", include_in_schema=False)
def get_conversation_named_like_cancel(
    request: AgentCall, name: QueryText, limit: Limit = 200, cursor: str = ""
) -> HttpResponse:
    return get_conversation(request, f"{name}/cancel", limit, cursor)


@agent_router.get("/conversations/{any_text:name}", response=replies(wire.Transcript))
def get_conversation(
    request: AgentCall, name: QueryText, limit: Limit = 200, cursor: str = ""
) -> HttpResponse:
    """The latest requests and messages, oldest first. `next_cursor` leads to earlier ones."""
    conversation = conversations.get(request.auth, name)
    return JsonResponse(conversations.transcript(conversation, limit=limit, cursor=cursor))


@agent_router.get("/messages", response=replies(wire.MessageBatch))
def wait_for_messages(
    request: AgentCall,
    seconds: Seconds = 25,
    after: Sequence | None = None,
    conversation: QueryText = "",
    limit: Limit = 50,
) -> HttpResponse:
    """What people wrote to this agent, in order, as soon as there is any.

    A message comes again until it is acknowledged: by replying to it, or by a poll whose `after`
    is its `sequence` or a later one.
    """
    found = messages.poll(request.auth, conversation=conversation, after=after, limit=limit)
    change = events.message_change(request.auth.pk, conversation)
    pending = None if found else Pending(change, seconds)
    return JsonResponse(messages.wire_batch(found, after), pending=pending)


@agent_router.post("/messages", response=replies(wire.Message, 200, 201))
def send_message(
    request: AgentCall, message: wire.AgentMessage, key: IdempotencyKey = None
) -> HttpResponse:
    """Say something in a conversation. It shows in the inbox, and pages nobody."""
    stored, is_new = messages.reply(request.auth, message, key)
    return JsonResponse(messages.to_wire(stored), 201 if is_new else 200)


@admin_router.post("/messages", response=replies(wire.Message, 200, 201))
def send_to_agent(
    request: AdminCall, message: wire.PersonMessage, key: IdempotencyKey = None
) -> HttpResponse:
    """Write to an agent as a person, or end a conversation."""
    source: wire.Source = "admin" if isinstance(request.auth, Key) else "terminal"
    token = people.token_actor(request.auth) if isinstance(request.auth, Key) else ""
    agent = conversations.existing_agent(message.agent)
    # A retry must land in the conversation that its first try began.
    earlier = agent.messages.filter(author="person", idempotency_key=key).first() if key else None
    name = message.conversation or (earlier.conversation if earlier else conversations.new_name())
    stored, is_new = writing.write(
        conversations.named(agent, name),
        Responder(source, message.sender or source, token=token),
        message.text,
        ends=message.ends,
        key=key,
    )
    return JsonResponse(messages.to_wire(stored), 201 if is_new else 200)


@admin_router.get("/messages", response=replies(wire.MessageBatch))
def follow_conversation(
    request: AdminCall,
    agent: QueryText,
    conversation: QueryText,
    after: Sequence = 0,
    seconds: Seconds = 25,
    limit: Limit = 50,
) -> HttpResponse:
    """Both sides' messages after a sequence number, as soon as there is one."""
    followed = conversations.named(conversations.existing_agent(agent), conversation)
    found = messages.first_of(followed.messages.filter(sequence__gt=after), limit)
    change = events.message_change(followed.agent.pk, conversation)
    pending = None if found else Pending(change, seconds)
    return JsonResponse(messages.wire_batch(found, after), pending=pending)
