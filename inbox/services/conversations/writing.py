"""People write in a conversation or end it, and agents withdraw from one."""

from collections.abc import Iterator
from contextlib import suppress

from django.db import transaction

from inbox.models import EventType, Message, Request
from inbox.models.sql import sizes
from inbox.services.common import audit
from inbox.services.common.errors import Forbidden
from inbox.services.conversations import conversations, messages
from inbox.services.conversations.conversations import Conversation
from inbox.services.lifecycle import access, reading, settling
from inbox.services.lifecycle.access import Responder

_ENVELOPE_BYTES = 500  # the other fields of a request, as an agent is sent it
_TEXTS = ("question", "context", "options", "metadata", "action", "form")


def withdraw(conversation: Conversation, reason: str) -> tuple[list[str], reading.Page[Request]]:
    """The agent cancels all of its open requests. Gives their ids and the latest, oldest first.

    If they are more than a batch, the cursor leads on through the agent's list of requests.
    """
    actor = audit.agent_actor(conversation.agent)
    cancelled = [
        (one.pk, vars(one)["stored_bytes"] + len(reason) + _ENVELOPE_BYTES)
        for one in _open(conversation)
        if settling.try_cancel(one, by="agent", actor=actor, reason=reason)
    ]
    ids = [str(pk) for pk, _ in cancelled]
    cancelled.reverse()
    count = sizes.count_fitting(size for _, size in cancelled)
    whole = Request.objects.whole().filter(pk__in=[pk for pk, _ in cancelled[:count]])
    latest = list(whole.order_by("created_at", "pk"))
    is_cut = count < len(cancelled)
    cursor = reading.cursor_at(latest[0].created_at, latest[0].pk) if is_cut else None
    return ids, reading.Page(latest, cursor)


def _open(conversation: Conversation) -> Iterator[Request]:
    """Oldest first, with the `stored_bytes` of their texts in place of the texts."""
    light = conversation.requests.open().select_related("agent").defer(*_TEXTS)
    measured = light.annotate(stored_bytes=sizes.of(*_TEXTS))
    return sizes.scan(measured, sizes.of("route"), by="created_at")


def write(
    conversation: Conversation,
    writer: Responder,
    text: str,
    *,
    ends: bool = False,
    key: str | None = None,
) -> tuple[Message, bool]:
    """A person speaks, or ends the conversation. Writing in one that has ended opens it again."""
    _check_may_write(conversation, writer)
    message = Message(
        agent=conversation.agent,
        conversation=conversation.name,
        author="person",
        sender=writer.name,
        verified=writer.verified,
        person=writer.person,
        text=text,
        ends=ends,
        idempotency_key=key,
    )
    _address(message, conversation)
    with transaction.atomic():
        message, is_new = messages.store(message)
        if is_new:
            messages.queue_callback(message)
            audit.record(
                EventType.CONVERSATION_ENDED if ends else EventType.MESSAGE_SENT,
                writer.actor,
                agent=conversation.agent.name,
                conversation=conversation.name,
                message=str(message.pk),
                source=writer.source,
            )
        if is_new and ends:
            _dismiss(conversation, writer, _reason(message))
    return message, is_new


def _check_may_write(conversation: Conversation, writer: Responder) -> None:
    person, agent, name = writer.person, conversation.agent, conversation.name
    if person is None or access.may_write(person, agent, name):
        return
    if not access.can_answer(person):
        raise Forbidden("You can read conversations but not write in them.")
    raise Forbidden(
        "Only admins, and people whom the agent has asked in this conversation, can write to it.",
        code="not_asked",
    )


def _address(message: Message, conversation: Conversation) -> None:
    """A chat that a person began stays theirs. Elsewhere it has the readers of its subject."""
    before = conversation.messages.order_by("sequence").last()
    if before and before.is_in_private_chat:
        return
    message.about_id = messages.subject_among(conversation.requests)
    message.public = bool(before and before.public and message.about_id is None)


def _dismiss(conversation: Conversation, writer: Responder, reason: str) -> None:
    """Ending is no way round a route: it dismisses only what its writer could have answered."""
    for request in _open(conversation):
        with suppress(Forbidden):
            access.check_may_answer(request, writer)
            settling.try_cancel(request, by="person", actor=writer.actor, reason=reason)


def _reason(ending: Message) -> str:
    note = f": {ending.text}" if ending.text else "."
    return f"{ending.sender} ended this conversation{note}"


def refusal_of(request: Request) -> str | None:
    """Why a new request must reach nobody: the people whom it is for ended its conversation."""
    if request.conversation is None or not request.is_open:
        return None
    ending = conversations.named(request.agent, request.conversation).ending()
    return _reason(ending) if ending and access.may_turn_away(ending.person, request) else None
