"""Posts people's messages to an agent that does not poll: one at a time, in order."""

from django.db import transaction

from adapters.base import DeliveryError, Receipt
from adapters.webhook import post_event
from inbox.models import Delivery, EventType, Mailbox, Message, clock
from inbox.services.accounts import keys
from inbox.services.common import audit, vault
from inbox.services.conversations import messages
from inbox.services.delivery import callbacks
from inbox.services.delivery.delivery_kinds import Send, Skip


@transaction.atomic
def set_url(agent_name: str, url: str, *, actor: str) -> str:
    """Post an agent's messages here, those owed first; "" stops it. Gives the signing secret."""
    if url:
        callbacks.check_url(url)
    agent = keys.agent_named(agent_name)
    mailbox = Mailbox.objects.select_for_update().get_or_create(agent=agent)[0]
    mailbox.callback_url = url
    mailbox.save(update_fields=["callback_url"])
    audit.record(EventType.AGENT_CHANGED, actor, agent=agent.name, message_url=url)
    queued = Delivery.objects.filter(
        channel=messages.callback_channel(mailbox), due_at__isnull=False
    )
    queued.filter(status="pending").update(due_at=clock.now())
    if url:
        # Left for the tick to find: the command that calls this exits too soon to send them.
        owed = agent.messages.unreceived().exclude(sequence__in=queued.values("position"))
        Delivery.objects.bulk_create(
            messages.callback_delivery(mailbox, message) for message in owed
        )
    return callbacks.signing_secret(agent)


def sender(delivery: Delivery) -> Send:
    owed = Message.objects.unreceived().select_related("agent__mailbox")
    message = owed.filter(pk=delivery.payload["message"]).first()
    if message is None or not (url := message.agent.mailbox.callback_url):
        raise Skip
    secret = vault.decrypt(message.agent.callback_secret)

    def send() -> Receipt:
        try:
            return post_event(
                url,
                secret,
                event_id=str(message.pk),
                event_type="message.created",
                timestamp=message.created_at,
                data={"message": messages.to_wire(message)},
            )
        except DeliveryError as error:
            error.permanent = False
            raise

    return send


def record_received(delivery: Delivery) -> None:
    messages.record_received(Message.objects.filter(pk=delivery.payload["message"]))
