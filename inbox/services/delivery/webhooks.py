"""What providers post to us: replies, and word of messages that did not arrive."""

from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction

from adapters.base import Adapter
from adapters.replies import Feedback, Incoming, TakesWebhooks, WebhookCall, WebhookResponse
from inbox.models import Delivery
from inbox.services.common import throttles
from inbox.services.common.errors import Forbidden, Invalid
from inbox.services.delivery import replies, sending

_MOST_WRONG_CODES = 10
_LOCKED_SECONDS = 3600
_WRONG_CODE = Feedback(
    "Nothing was recorded. Start your reply with the code in the question's message."
)
_LOCKED = Feedback("Too many wrong codes: your texts are ignored for up to an hour. Use the link.")


def authenticated(path: str, channel_id: str, call: WebhookCall) -> TakesWebhooks:
    for adapters in replies.accounts().values():
        adapter = adapters.get(channel_id)
        if isinstance(adapter, TakesWebhooks) and adapter.webhook_path == path:
            try:
                if adapter.is_authentic(call):
                    return adapter
            except ValueError:
                raise Invalid("The call could not be read.") from None
    raise Forbidden("The signature does not match this URL and the secret of an enabled channel.")


def receive(path: str, channel_id: str, call: WebhookCall) -> WebhookResponse:
    adapter = authenticated(path, channel_id, call)
    assert isinstance(adapter, Adapter)
    return adapter.handle(call, partial(_receive, adapter))


def _receive(adapter: Adapter[Any], incoming: Incoming) -> Feedback | None:
    assert isinstance(adapter, TakesWebhooks)
    if adapter.uses_codes and not _is_heard(adapter, incoming):
        return None
    try:
        return replies.patiently(partial(replies.receive, adapter.account, incoming))
    except replies.UnknownMessage:
        if adapter.uses_codes:
            return _wrong_code(adapter.account, incoming)
        return replies.to_unknown_message(incoming)


def _is_heard(adapter: Adapter[Any], incoming: Incoming) -> bool:
    """Each text costs money, so a stranger gets none, not even a refusal."""
    assert isinstance(adapter, TakesWebhooks)
    is_known = any(
        form.sender in adapter.allowed_senders or replies.person_behind(adapter, form.sender)
        for form in (incoming, *incoming.other_forms)
    )
    return is_known and throttles.count(_guesses(incoming)) < _MOST_WRONG_CODES


def _guesses(incoming: Incoming) -> str:
    return f"codes:{incoming.sender}"


def _wrong_code(account: str, incoming: Incoming) -> Feedback | None:
    if replies.is_repeat(account, incoming):
        return None
    guesses = throttles.add(_guesses(incoming), _LOCKED_SECONDS).count
    return _LOCKED if guesses >= _MOST_WRONG_CODES else _WRONG_CODE


def report(path: str, channel_id: str, delivery_id: UUID, call: WebhookCall) -> None:
    """Take a status callback. It may come before the reply to the call that sent the message."""
    if error := authenticated(path, channel_id, call).failure(call):
        sent = Delivery.objects.filter(channel=channel_id, status__in=("sending", "delivered"))
        with transaction.atomic():
            if delivery := sent.select_for_update().filter(pk=delivery_id).first():
                sending.record_failure(delivery, error)
