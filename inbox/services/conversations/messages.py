"""Carries messages between people and agents: in order, and at least once.

A person's message is owed to the agent until the agent acknowledges it, so a poll whose reply
was lost, or an agent that died before acting, gets it again.
"""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F

from askhuman import wire
from inbox.models import Agent, Delivery, Mailbox, Message, clock
from inbox.models.message import MessageQuerySet
from inbox.models.request import RequestQuerySet
from inbox.models.sql import sizes
from inbox.runtime import events
from inbox.services.common.errors import Conflict, Invalid, NotFound, TooMany
from inbox.services.configuration import config
from inbox.services.lifecycle import access, outbox, pausing

# Giving up on one message would let the next overtake it.
_CALLBACK_PATIENCE = timedelta(days=3650)


@transaction.atomic
def store(message: Message) -> tuple[Message, bool]:
    """Number a message and save it. Also says whether it is new, or a retry under its key."""
    mailbox = Mailbox.objects.select_for_update().get_or_create(agent=message.agent)[0]
    if earlier := _sent_before(message):
        return earlier, False
    Mailbox.objects.filter(pk=mailbox.pk).update(last_sequence=F("last_sequence") + 1)
    message.sequence, message.created_at = mailbox.last_sequence + 1, clock.now()
    message.save(force_insert=True)
    for change in events.message_changes(message.agent_id, message.conversation, message.author):
        events.announce(*change)
    events.announce_turn(message.agent_id, message.conversation)
    return message, True


def queue_callback(message: Message) -> None:
    """Call it in the transaction that stored the message."""
    mailbox = Mailbox.objects.select_related("agent").get(agent=message.agent)
    if mailbox.callback_url:
        outbox.add([callback_delivery(mailbox, message)])


def callback_channel(mailbox: Mailbox) -> str:
    return f"messages:{mailbox.agent.name}"


def callback_delivery(mailbox: Mailbox, message: Message) -> Delivery:
    return outbox.new_delivery(
        None,
        callback_channel(mailbox),
        _CALLBACK_PATIENCE,
        Delivery.Kind.MESSAGE,
        payload={"message": str(message.pk)},
        position=message.sequence,
    )


def _sent_before(message: Message) -> Message | None:
    if message.idempotency_key is None:
        return None
    earlier = message.agent.messages.filter(
        author=message.author, idempotency_key=message.idempotency_key
    ).first()
    compared = ("conversation", "sender", "text", "ends", "reply_to")
    if earlier and any(getattr(earlier, name) != getattr(message, name) for name in compared):
        raise Conflict("This Idempotency-Key was already used with other input.", code="key_reused")
    return earlier


def poll(agent: Agent, *, conversation: str, after: int | None, limit: int) -> list[Message]:
    """Acknowledge everything up to `after`, and give what is still owed."""
    owed = agent.messages.unreceived()
    if conversation:
        owed = owed.filter(conversation=conversation)
    if after:
        if not Mailbox.objects.filter(agent=agent, last_sequence__gte=after).exists():
            raise Invalid("after is past this agent's last message; start again from 0.")
        record_received(owed.filter(sequence__lte=after))
    found = first_of(owed, limit)
    if after is None and (unoffered := [one.pk for one in found if not one.offered]):
        Message.objects.filter(pk__in=unoffered).update(offered=True)
    return found


def first_of(messages: MessageQuerySet, limit: int) -> list[Message]:
    """In order, and as many as fit in a batch."""
    ordered = messages.order_by("sequence")
    ids, _ = sizes.first_batch(ordered, sizes.of("text"), limit)
    return list(ordered.filter(pk__in=ids)) if ids else []


def record_received(messages: MessageQuerySet) -> None:
    fresh = list(messages.unreceived().values_list("pk", "agent", "conversation"))
    if not fresh:
        return
    Message.objects.filter(pk__in=[pk for pk, _, _ in fresh]).update(received_at=clock.now())
    for place in {(agent_id, conversation) for _, agent_id, conversation in fresh}:
        events.announce_turn(*place)


def reply(agent: Agent, said: wire.AgentMessage, key: str | None) -> tuple[Message, bool]:
    """Store what an agent says. It acknowledges the message that it answers."""
    pausing.check_running(agent, config.current())
    _check_rate(agent)
    answered = _replied_to(agent, said)
    message = Message(
        agent=agent,
        conversation=answered.conversation if answered else said.conversation or "",
        author="agent",
        sender=agent.name,
        verified=True,
        text=said.text,
        reply_to=answered.pk if answered else None,
        idempotency_key=key,
    )
    in_conversation = agent.messages.filter(conversation=message.conversation)
    # An agent that keeps no place acknowledges by replying: one message a reply, oldest first.
    answered = answered or in_conversation.unreceived().filter(offered=True).first()
    _address(message, answered)
    with transaction.atomic():
        message, is_new = store(message)
        if is_new and answered:
            record_received(in_conversation.filter(pk=answered.pk))
    return message, is_new


def _check_rate(agent: Agent) -> None:
    recent = agent.messages.filter(author="agent", created_at__gt=clock.after(-60))
    if recent.count() >= settings.RATE_LIMIT:
        raise TooMany(
            f"This agent is over its limit of {settings.RATE_LIMIT} messages a minute.",
            retry_after=10,
        )


def _replied_to(agent: Agent, said: wire.AgentMessage) -> Message | None:
    if said.reply_to is None:
        return None
    answered = agent.messages.filter(pk=said.reply_to).first()
    if answered is None:
        raise NotFound("reply_to: no message has this id.")
    if said.conversation not in (None, answered.conversation):
        raise Invalid("reply_to names a message of another conversation.")
    return answered


def _address(message: Message, answered: Message | None) -> None:
    """A reply has the readers of what it answers. Any other message has those of its subject.

    So what a bystander writes in between cannot open up a private request's follow-up.
    """
    agent, name = message.agent, message.conversation
    before = answered or agent.messages.filter(conversation=name).order_by("sequence").last()
    if before is None or not (message.reply_to or before.is_in_private_chat):
        message.about_id = subject_among(agent.requests.filter(conversation=name))
        if message.about_id:
            return
    if before:
        message.person_id, message.about_id = before.person_id, before.about_id
    elif agent.owner_id or agent.team_id:
        return  # read by its owners, and not by everyone
    message.public = before is None or before.public


def subject_among(requests: RequestQuerySet) -> UUID | None:
    """The latest request, unless a private one was still open when that was asked.

    One that a rule decided was put to nobody, so it does not bring in new readers.
    """
    newest_first = requests.order_by("-created_at").values_list("pk", "created_at")
    latest = newest_first.exclude(response__source="policy").first() or newest_first.first()
    if latest is None:
        return None
    latest_id, asked_at = latest
    private = access.private_among(requests).exclude(settled_at__lt=asked_at)
    return private.order_by("-created_at").values_list("pk", flat=True).first() or latest_id


def to_wire(message: Message) -> wire.Message:
    reply_to = message.reply_to and str(message.reply_to)
    return wire.Message.model_validate(
        {**vars(message), "id": str(message.pk), "reply_to": reply_to}
    )


def wire_batch(found: list[Message], after: int | None) -> wire.MessageBatch:
    last = found[-1].sequence if found else after or 0
    return wire.MessageBatch(items=list(map(to_wire, found)), next_after=last)
