"""Conversations: an agent's requests and messages that share a name."""

import secrets
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q

from askhuman import wire
from inbox.models import Agent, Message, Person, Request
from inbox.models.message import MessageQuerySet
from inbox.models.request import RequestQuerySet
from inbox.services.accounts import keys
from inbox.services.common.errors import NotFound
from inbox.services.conversations import messages
from inbox.services.lifecycle import access, reading, settling

Turn = Request | Message


@dataclass(frozen=True)
class Conversation:
    """As much of one conversation as its reader may see."""

    agent: Agent
    name: str
    requests: RequestQuerySet
    messages: MessageQuerySet

    def exists(self) -> bool:
        return self.messages.exists() or self.requests.exists()

    def ending(self) -> Message | None:
        """The message that ended it, unless a person has written since."""
        last = self.messages.filter(author="person").order_by("sequence").last()
        return last if last and last.ends else None


def named(agent: Agent, name: str, reader: Person | None = None) -> Conversation:
    """Without a reader, all of it: what its agent and admin tokens see."""
    requests = access.visible_to(reader) if reader else Request.objects.all()
    said = access.messages_visible_to(reader) if reader else Message.objects.all()
    place = Q(agent=agent, conversation=name)
    return Conversation(agent, name, requests.filter(place), said.filter(place))


def get(agent: Agent, name: str, reader: Person | None = None) -> Conversation:
    conversation = named(agent, name, reader)
    if not conversation.exists():
        raise NotFound("No conversation has this name.")
    return conversation


def existing_agent(name: str) -> Agent:
    if name == keys.DEFAULT_AGENT:  # needs no key on the socket, so it may not have run yet
        return keys.agent_named(name)
    if agent := Agent.objects.filter(name=name).first():
        return agent
    known = ", ".join(Agent.objects.order_by("name").values_list("name", flat=True)[:50])
    raise NotFound(f"No agent is named {name!r}; the known ones are: {known or 'none yet'}.")


def new_name() -> str:
    return f"chat-{secrets.token_hex(6)}"


def turns(
    conversation: Conversation, *, limit: int, cursor: str | None
) -> tuple[list[Turn], str | None]:
    """The latest turns before `cursor`, oldest first, and the cursor of those before them."""
    settling.expire_due(conversation.requests)
    found, earlier = _newest(conversation.requests.whole(), conversation.messages, limit, cursor)
    return found[::-1], earlier


def latest_turns(
    reader: Person, *, limit: int, cursor: str | None
) -> tuple[list[Turn], str | None]:
    """The last turn of each conversation, newest first. `is_waiting` marks an open request."""
    asked, said = access.visible_to(reader), access.messages_visible_to(reader)
    same = Q(agent=OuterRef("agent"), conversation=OuterRef("conversation"))
    later = same & Q(created_at__gt=OuterRef("created_at"))
    is_last = ~Exists(asked.filter(later)) & ~Exists(said.filter(later))
    is_waiting = Exists(asked.open().filter(same))
    last_asked = asked.filter(is_last, conversation__isnull=False).defer("context")
    return _newest(
        last_asked.select_related("agent").annotate(is_waiting=is_waiting),
        said.filter(is_last).select_related("agent").annotate(is_waiting=is_waiting),
        limit,
        cursor,
    )


def _newest(
    requests: RequestQuerySet, said: MessageQuerySet, limit: int, cursor: str | None
) -> tuple[list[Turn], str | None]:
    first = reading.page(requests, limit=limit, cursor=cursor)
    second = reading.page(said, limit=limit, cursor=cursor)
    found: list[Turn] = [*first.items, *second.items]
    found.sort(key=lambda turn: (turn.created_at, turn.pk), reverse=True)
    has_more = first.next_cursor or second.next_cursor or len(found) > limit
    found = found[:limit]
    return found, reading.cursor_at(found[-1].created_at, found[-1].pk) if has_more else None


def transcript(conversation: Conversation, *, limit: int, cursor: str | None) -> wire.Transcript:
    found, earlier = turns(conversation, limit=limit, cursor=cursor)
    items = [
        wire.Turn(request=reading.to_wire(turn))
        if isinstance(turn, Request)
        else wire.Turn(message=messages.to_wire(turn))
        for turn in found
    ]
    ended = conversation.ending() is not None
    return wire.Transcript(name=conversation.name, ended=ended, items=items, next_cursor=earlier)
