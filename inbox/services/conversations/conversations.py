"""Conversations: an agent's requests and messages that share a name."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from django.db.models import Exists, Expression, F, OuterRef, Q
from django.db.models.lookups import GreaterThan

from askhuman import wire
from inbox.models import Agent, Message, Person, Request
from inbox.models.message import MessageQuerySet
from inbox.models.request import RequestQuerySet
from inbox.models.sql import sizes
from inbox.services.accounts import keys
from inbox.services.common.errors import NotFound
from inbox.services.conversations import messages
from inbox.services.lifecycle import access, paging, reading, settling

_NOT_IN_CHATS = ("context", "options", "metadata", "action", "form")


class Turn(NamedTuple):
    """One thing that happened. A request may be two: its question and, later, its ending."""

    at: datetime
    subject: Request | Message
    part: Literal["whole", "question", "ending"] = "whole"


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
    """The latest turns before `cursor`, oldest first, and the cursor of those before them.

    Of a request, only what a chat shows is read. `has_context` stands for its context.
    """
    shown = Request.objects.select_related("agent", "response").defer(*_NOT_IN_CHATS)
    shown = shown.annotate(has_context=GreaterThan(sizes.of("context"), 0))
    size = sizes.of(*(one for one in paging.LARGE_COLUMNS if one not in _NOT_IN_CHATS))
    return _turns(conversation, Q(settled_at__gt=F("created_at")), shown, size, limit, cursor)


def _turns(
    conversation: Conversation,
    in_two_parts: Q,
    source: RequestQuerySet,
    size: Expression,
    limit: int,
    cursor: str | None,
) -> tuple[list[Turn], str | None]:
    settling.expire_due(conversation.requests)
    # Only times and sizes are read at first, since a turn may be large, and may not make the page.
    requests = conversation.requests.only("created_at", "settled_at").annotate(stored_bytes=size)
    asked = reading.page(requests, limit=limit, cursor=cursor)
    split = requests.filter(in_two_parts)
    are_split = set(
        split.filter(pk__in=[one.pk for one in asked.items]).values_list("pk", flat=True)
    )
    ended = reading.page(split, limit=limit, cursor=cursor, by="settled_at")
    measured = conversation.messages.only("created_at").annotate(stored_bytes=sizes.of("text"))
    said = reading.page(measured, limit=limit, cursor=cursor)
    found = [
        *(
            Turn(one.created_at, one, "question" if one.pk in are_split else "whole")
            for one in asked.items
        ),
        *(Turn(one.settled_at, one, "ending") for one in ended.items if one.settled_at),
        *(Turn(one.created_at, one) for one in said.items),
    ]
    has_more = bool(asked.next_cursor or ended.next_cursor or said.next_cursor)
    found, earlier = _newest(found, limit, has_more=has_more)
    fitting = sizes.count_fitting(vars(turn.subject)["stored_bytes"] for turn in found)
    found, earlier = _newest(found, fitting, has_more=earlier is not None)
    ids = {turn.subject.pk for turn in found}
    loaded = Message.objects.in_bulk(ids) | source.in_bulk(ids)
    kept = (turn for turn in reversed(found) if turn.subject.pk in loaded)
    return [turn._replace(subject=loaded[turn.subject.pk]) for turn in kept], earlier


def latest_turns(
    reader: Person, *, limit: int, cursor: str | None
) -> tuple[list[Request | Message], str | None]:
    """The last turn of each conversation, newest first. `is_waiting` marks an open request."""
    asked, said = access.visible_to(reader), access.messages_visible_to(reader)
    same = Q(agent=OuterRef("agent"), conversation=OuterRef("conversation"))
    later = same & Q(created_at__gt=OuterRef("created_at"))
    is_last = ~Exists(asked.filter(later)) & ~Exists(said.filter(later))
    is_waiting = Exists(asked.open().filter(same))
    last_asked = asked.filter(is_last, conversation__isnull=False).defer(*_NOT_IN_CHATS)
    last_asked = last_asked.select_related("agent").annotate(is_waiting=is_waiting)
    last_said = said.filter(is_last).select_related("agent").annotate(is_waiting=is_waiting)
    first = reading.page(last_asked, limit=limit, cursor=cursor)
    second = reading.page(last_said, limit=limit, cursor=cursor)
    subjects: list[Request | Message] = [*first.items, *second.items]
    found, earlier = _newest(
        [Turn(one.created_at, one) for one in subjects],
        limit,
        has_more=bool(first.next_cursor or second.next_cursor),
    )
    return [turn.subject for turn in found], earlier


def _newest(found: list[Turn], limit: int, *, has_more: bool) -> tuple[list[Turn], str | None]:
    """Merges pages that began at the same cursor."""
    newest = sorted(found, key=lambda turn: (turn.at, turn.subject.pk), reverse=True)[:limit]
    if has_more or len(found) > limit:
        return newest, reading.cursor_at(newest[-1].at, newest[-1].subject.pk)
    return newest, None


def transcript(conversation: Conversation, *, limit: int, cursor: str | None) -> wire.Transcript:
    """Each request is given once, with its answer. So one that was still open when a message was
    written stands where it ended, and its question stands as a message where it was asked.
    """
    meanwhile = conversation.messages.filter(
        created_at__gt=OuterRef("created_at"), created_at__lt=OuterRef("settled_at"), ends=False
    )
    found, earlier = _turns(
        conversation,
        Q(Exists(meanwhile)),
        Request.objects.whole(),
        paging.REQUEST_BYTES,
        limit,
        cursor,
    )
    return wire.Transcript(
        name=conversation.name,
        ended=conversation.ending() is not None,
        items=list(map(_to_wire, found)),
        next_cursor=earlier,
    )


def _to_wire(turn: Turn) -> wire.Turn:
    subject = turn.subject
    if isinstance(subject, Message):
        return wire.Turn(message=messages.to_wire(subject))
    if turn.part != "question":
        return wire.Turn(request=reading.to_wire(subject))
    question = wire.Message(
        id=str(subject.pk),
        sequence=0,
        conversation=subject.conversation or "",
        author="agent",
        sender=subject.agent.name,
        verified=True,
        text=subject.question,
        created_at=subject.created_at,
    )
    return wire.Turn(message=question)
