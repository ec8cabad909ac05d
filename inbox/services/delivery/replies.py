"""Direct replies from chats and phones, on their way to the one answer service."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import transaction

from adapters.base import Adapter, DeliveryError
from adapters.listening import Feedback, Incoming, TakesReplies, as_number
from adapters.registry import ADAPTERS, adapter_class
from askhuman import wire
from inbox.models import Delivery, Person, Request
from inbox.services.common import throttles
from inbox.services.common.errors import Forbidden, Invalid, Refusal, validated
from inbox.services.configuration import channel_settings, config
from inbox.services.lifecycle import access, answers, reading, settling
from inbox.services.lifecycle.access import Responder

_RECEIPT_WAIT_SECONDS = 2


class UnknownMessage(Exception):
    """The reply is to no message of ours, or none whose receipt has been stored yet."""

    def __init__(self, *, may_be_on_its_way: bool) -> None:
        self.may_be_on_its_way = may_be_on_its_way


def accounts() -> dict[str, dict[str, Adapter[Any]]]:
    """The adapters that take replies, by their account and then by their channel's id."""
    found: dict[str, dict[str, Adapter[Any]]] = {}
    for channel in config.current().channels:
        is_used = channel.enabled and channel.type in ADAPTERS
        if is_used and issubclass(adapter_class(channel.type), TakesReplies):
            with suppress(DeliveryError):  # a channel's health says what is wrong with it
                adapter = channel_settings.adapter_for(channel)
                assert isinstance(adapter, TakesReplies)
                found.setdefault(adapter.account, {})[channel.id] = adapter
    return found


def patiently(attempt: Callable[[], Feedback | None]) -> Feedback | None:
    """A provider may show a message, and pass on its reply, before it has told us of it."""
    deadline = time.monotonic() + _RECEIPT_WAIT_SECONDS
    while True:
        try:
            return attempt()
        except UnknownMessage as unknown:
            if not unknown.may_be_on_its_way or time.monotonic() > deadline:
                raise
        time.sleep(0.05)


def receive(account: str, incoming: Incoming) -> Feedback | None:
    """Record a reply, and say what to tell its sender. None if it has been seen before."""
    adapters = accounts().get(account, {})
    sent = Delivery.objects.filter(channel__in=adapters)
    # Asked first, so that a receipt that is stored between the two is not missed.
    is_sending = sent.filter(due_at__isnull=False, status="sending").exists()
    delivery = sent.filter(message_key=incoming.message_key).order_by("-created_at").first()
    if delivery is None:
        raise UnknownMessage(may_be_on_its_way=is_sending)
    # One transaction, so that a crash neither loses the reply nor lets it count twice.
    with transaction.atomic():
        if is_repeat(account, incoming):
            return None
        try:
            return _answer(delivery, adapters[delivery.channel], incoming)
        except Refusal as refusal:
            return Feedback(refusal.detail)


def is_repeat(account: str, incoming: Incoming) -> bool:
    return throttles.add(f"reply:{account}:{incoming.id}", wire.YEAR_SECONDS).count > 1


def person_behind(adapter: Adapter[Any], sender: str) -> Person | None:
    assert adapter.contact_field
    return Person.objects.with_address(adapter.contact_field, sender)


def _answer(delivery: Delivery, adapter: Adapter[Any], incoming: Incoming) -> Feedback:
    assert delivery.request_id
    request = reading.get(delivery.request_id)
    responder = _responder(delivery, request, adapter, incoming.sender)
    limits = access.check_may_answer(request, responder)
    if not request.is_open:
        raise settling.Ended(request)
    if request.form is not None or (limits.link_only and request.kind != "approval"):
        raise Invalid("This one cannot be answered here; open its link.")
    request = answers.answer(request, _reply(request, incoming), responder)
    if request.is_open:
        votes = len(answers.approvers_of(request))
        return Feedback(f"Your approval is counted: {votes} of {limits.quorum}.", accepted=True)
    words = {True: "Approved.", False: "Rejected.", None: "Your answer is recorded."}
    return Feedback(words[request.response.approved], accepted=True)


def _responder(
    delivery: Delivery, request: Request, adapter: Adapter[Any], sender: str
) -> Responder:
    assert isinstance(adapter, TakesReplies)
    person = person_behind(adapter, sender)
    is_named = person and (
        person.pk == delivery.person_id or request.assignments.filter(person=person).exists()
    )
    if not is_named and sender not in adapter.allowed_senders:
        raise Forbidden(f"You ({sender}) are not among those who may answer this here.")
    return Responder(
        adapter.source,
        person.email if person else f"{adapter.source}:{sender}",
        verified=True,
        person=person,
        saw_everything=delivery.showed_everything,
    )


def _reply(request: Request, incoming: Incoming) -> wire.Reply:
    text, number, options = incoming.text.strip(), incoming.choice, request.options
    if incoming.typed and options:
        first_line, _, text = text.partition("\n")
        number = _number_named(first_line.strip(), options)
    fields: dict[str, Any] = {"answer": text.strip()}
    if number is None and not fields["answer"]:
        raise Invalid("Nothing was recorded, since the reply has no text.")
    if number is not None:
        if not 1 <= number <= len(options):
            raise Invalid(_hint(options))
        fields["selected_option"] = options[number - 1]
        fields["approved"] = number == 1 if request.kind == "approval" else None
    return validated(wire.Reply, fields)


def _number_named(line: str, options: list[str]) -> int:
    """The option whose label or number this is. `#2` is for when labels are numbers too."""
    numbered = list(enumerate(options, 1))
    named = {number for number, label in numbered if label == line} or {
        number for number, label in numbered if label.casefold() == line.casefold()
    }
    named |= {number for number, _ in numbered if number == as_number(line.removeprefix("#"))}
    if len(named) > 1:
        raise Invalid(
            "Nothing was recorded, since that fits more than one option. "
            "Reply with # and the option's number, such as #1."
        )
    if not named:
        raise Invalid(_hint(options))
    return named.pop()


def _hint(options: list[str]) -> str:
    wanted = (
        "Approve (1) or Reject (2)"
        if options == wire.APPROVAL_OPTIONS
        else f"an option's exact words or its number (1 to {len(options)})"
    )
    return f"Nothing was recorded. Reply with {wanted}; a reason can follow on a new line."
