"""What Twilio tells us: replies by SMS and WhatsApp, and messages that did not arrive."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import UUID

from django.db import transaction

from adapters.listening import Incoming
from inbox.models import Delivery
from inbox.services.common import throttles
from inbox.services.common.errors import Forbidden
from inbox.services.delivery import replies, sending

if TYPE_CHECKING:
    from adapters.twilio.sms import Texting

_MOST_WRONG_CODES = 10
_LOCKED_SECONDS = 3600


class Call(NamedTuple):
    url: str  # as Twilio was given it
    form: Mapping[str, Any]
    signature: str


def _signer(channel_id: str, call: Call) -> "Texting[Any]":
    from adapters.twilio.sms import Texting  # httpx is slow to load

    for adapters in replies.accounts().values():
        adapter = adapters.get(channel_id)
        if isinstance(adapter, Texting) and adapter.is_signed(*call):
            return adapter
    raise Forbidden(
        "X-Twilio-Signature does not match this URL and the auth token of an enabled channel."
    )


def receive(channel_id: str, call: Call) -> str | None:
    """Take a message that came in, and give what to text back."""
    adapter = _signer(channel_id, call)
    incoming = adapter.incoming(call.form)
    if incoming is None or not _is_heard(adapter, incoming):
        return None
    try:
        feedback = replies.patiently(partial(replies.receive, adapter.account, incoming))
    except replies.UnknownMessage:
        return _wrong_code(adapter, incoming)
    return feedback.text if feedback else None


def _is_heard(adapter: "Texting[Any]", incoming: Incoming) -> bool:
    """Each text costs money, so a stranger gets none, not even a refusal."""
    sender = incoming.sender
    is_known = sender in adapter.allowed_senders or replies.person_behind(adapter, sender)
    return bool(is_known) and throttles.count(_guesses(incoming)) < _MOST_WRONG_CODES


def _guesses(incoming: Incoming) -> str:
    return f"codes:{incoming.sender}"


def _wrong_code(adapter: "Texting[Any]", incoming: Incoming) -> str | None:
    if replies.is_repeat(adapter.account, incoming):
        return None
    if throttles.add(_guesses(incoming), _LOCKED_SECONDS).count >= _MOST_WRONG_CODES:
        return "Too many wrong codes: your texts are ignored for up to an hour. Use the link."
    return "Nothing was recorded. Start your reply with the code in the question's message."


def report(channel_id: str, delivery_id: UUID, call: Call) -> None:
    """Take a status callback. It may come before the reply to the call that sent the message."""
    if error := _signer(channel_id, call).failure(call.form):
        sent = Delivery.objects.filter(channel=channel_id, status__in=("sending", "delivered"))
        with transaction.atomic():
            if delivery := sent.select_for_update().filter(pk=delivery_id).first():
                sending.record_failure(delivery, error)
