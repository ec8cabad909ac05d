"""What an agent can do in a conversation. Each function is a method of both clients."""

import time
import uuid

from askhuman import wire
from askhuman.operations.calls import list_requests, segment
from askhuman.transport.exchange import LEAST_POLL_SECONDS, deadline_in, poll_seconds, send
from askhuman.transport.session import Session
from askhuman.transport.steps import Call, Pause, Steps
from askhuman.wire import Message


def transcript(session: Session, conversation: str) -> Steps[wire.Transcript]:
    """Every request and message of a conversation, oldest first."""
    path = f"/v1/conversations/{segment(conversation)}"
    whole = yield from send(session, Call("GET", path), wire.Transcript)
    while cursor := whole.next_cursor:
        call = Call("GET", path, query={"cursor": cursor})
        earlier = yield from send(session, call, wire.Transcript)
        whole.items[:0], whole.next_cursor = earlier.items, earlier.next_cursor
    return whole


def cancel_conversation(
    session: Session, conversation: str, *, reason: str = ""
) -> Steps[list[wire.Request]]:
    """Withdraw all of a conversation's open requests, and give those that this call withdrew."""
    call = Call("POST", f"/v1/conversations/{segment(conversation)}/cancel", {"reason": reason})
    withdrawn = yield from send(session, call, wire.WithdrawnRequests)
    found, ids, cursor = withdrawn.items, set(withdrawn.ids), withdrawn.next_cursor
    while cursor and len(found) < len(ids):
        earlier = yield from list_requests(
            session, status="cancelled", conversation=conversation, limit=200, cursor=cursor
        )
        found[:0] = [one for one in reversed(earlier.items) if one.id in ids]
        cursor = earlier.next_cursor
    return found


def next_message(
    session: Session,
    *,
    after: Message | None = None,
    conversation: str | None = None,
    wait_timeout: float | None = None,
) -> Steps[Message | None]:
    """The oldest message that is not acknowledged, or None once `wait_timeout` has passed.

    `after` acknowledges that message, and those before it that this call could have given.
    """
    query = {"after": after.sequence if after else 0, "conversation": conversation, "limit": 1}
    found = yield from poll(session, "/v1/messages", query, wait_timeout)
    return found[0] if found else None


def poll(
    session: Session, path: str, query: wire.JsonObject, wait_timeout: float | None
) -> Steps[list[Message]]:
    deadline = deadline_in(wait_timeout)

    def long_poll() -> Call:
        seconds = poll_seconds(deadline)
        return Call("GET", path, query={**query, "seconds": seconds}, parks_for=seconds)

    while True:
        batch = yield from send(session, long_poll, wire.MessageBatch, deadline)
        if batch.items or time.monotonic() >= deadline:
            return batch.items
        yield Pause(LEAST_POLL_SECONDS)


def acknowledge(session: Session, message: Message) -> Steps[None]:
    """Say that this message, and those before it in its conversation, have been dealt with."""
    query = {"after": message.sequence, "conversation": message.conversation, "seconds": 0}
    yield from send(session, Call("GET", "/v1/messages", query=query), wire.MessageBatch)


def reply(
    session: Session, message: Message, text: str, *, idempotency_key: str | None = None
) -> Steps[Message]:
    """Answer a person's message, which also acknowledges it. The text is Markdown."""
    return post(session, "/v1/messages", {"reply_to": message.id, "text": text}, idempotency_key)


def say(
    session: Session, conversation: str, text: str, *, idempotency_key: str | None = None
) -> Steps[Message]:
    """Add a message to a conversation. Unlike `notify`, it pages nobody."""
    body = {"conversation": conversation, "text": text}
    return post(session, "/v1/messages", body, idempotency_key)


def post(session: Session, path: str, body: wire.JsonObject, key: str | None) -> Steps[Message]:
    return send(session, Call("POST", path, body, key=key or str(uuid.uuid4())), Message)
