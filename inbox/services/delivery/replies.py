"""Direct replies from chats and phones, on their way to the one answer service."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from adapters import registry
from adapters.base import Adapter, DeliveryError
from adapters.replies import (
    NOT_A_REPLY,
    Feedback,
    Incoming,
    TakesReplies,
    TurnsRepliesOn,
    as_number,
)
from askhuman import wire
from askhuman.text import is_blank
from inbox.models import Assignment, Delivery, Person, Request
from inbox.services.common import throttles
from inbox.services.common.errors import Forbidden, Invalid, Refusal, validated
from inbox.services.configuration import channel_settings, config
from inbox.services.delivery import notices
from inbox.services.lifecycle import access, answers, grants, reading, settling
from inbox.services.lifecycle.access import Responder

logger = logging.getLogger(__name__)

_RECEIPT_WAIT_SECONDS = 2
_RESPONSE_WINDOW_SECONDS = 3600
_NOT_AUTHENTICATED = (
    "Nothing was recorded, since it could not be confirmed that this reply came from you. "
    "To approve, open the link in the question's message."
)
_NO_LONGER_KNOWN = Feedback("This message is no longer known. Use a newer one, or the inbox.")


class UnknownMessage(Exception):
    """The reply is to no message of ours, or none whose receipt has been stored yet."""

    def __init__(self, *, may_be_on_its_way: bool) -> None:
        self.may_be_on_its_way = may_be_on_its_way


class _Stranger(Forbidden):
    """The sender is not someone who may reply to this message."""


def accounts() -> dict[str, dict[str, Adapter[Any]]]:
    """The adapters that take replies, by their account and then by their channel's id."""
    found: dict[str, dict[str, Adapter[Any]]] = {}
    for channel in config.current().channels:
        adapter_class = registry.find(channel.type) if channel.enabled else None
        if adapter_class and issubclass(adapter_class, TakesReplies):
            if not all(
                map(channel.settings.get, adapter_class.settings_model.marked(TurnsRepliesOn))
            ):
                continue
            try:
                adapter = channel_settings.adapter_for(channel)
                assert isinstance(adapter, TakesReplies)
                found.setdefault(adapter.account, {})[channel.id] = adapter
            except DeliveryError:
                pass  # the channel's health says what is wrong with it
            except Exception:
                logger.exception("The channel %s cannot take replies.", channel.id)
    return found


def to_unknown_message(incoming: Incoming) -> Feedback | None:
    """A typed reply may be part of any conversation, but a button can only be ours."""
    return None if incoming.typed else _NO_LONGER_KNOWN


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
    forms = (incoming, *incoming.other_forms)
    if any(isinstance(one, TakesReplies) and one.keys_are_ids for one in adapters.values()):
        delivery = _with_id(sent, incoming.message_key)
    else:
        delivery = _with_key(sent, [form.message_key for form in forms])
        forms = tuple(form for form in forms if form.message_key == delivery.message_key)
    adapter = adapters[delivery.channel]
    known = (form for form in forms[1:] if person_behind(adapter, form.sender))
    incoming = next(known, forms[0])
    # One transaction, so that a crash neither loses the reply nor lets it count twice.
    with transaction.atomic():
        if is_repeat(account, incoming):
            return None
        try:
            feedback = _answer(delivery, adapter, incoming)
        except Refusal as refusal:
            if isinstance(refusal, _Stranger) and not incoming.authenticated:
                return None  # the address may be that of someone who wrote nothing
            feedback = Feedback(refusal.detail)
        return None if _may_be_a_loop(delivery, adapter, incoming, feedback) else feedback


def _with_key(sent: QuerySet[Delivery], keys: list[str]) -> Delivery:
    # Asked first, so that a receipt that is stored between the two is not missed.
    is_sending = sent.filter(due_at__isnull=False, status="sending").exists()
    if delivery := sent.filter(message_key__in=keys).order_by("-created_at").first():
        return delivery
    raise UnknownMessage(may_be_on_its_way=is_sending)


def _with_id(sent: QuerySet[Delivery], delivery_id: str) -> Delivery:
    delivery = sent.filter(pk=delivery_id).first()
    if delivery is None or delivery.status == "sending":
        raise UnknownMessage(may_be_on_its_way=delivery is not None)
    return delivery


def _may_be_a_loop(
    delivery: Delivery, adapter: Adapter[Any], incoming: Incoming, feedback: Feedback
) -> bool:
    assert isinstance(adapter, TakesReplies)
    if not adapter.most_responses:
        return False
    key = f"responses:{delivery.pk}:{incoming.sender}:{feedback.accepted}"
    return throttles.add(key, _RESPONSE_WINDOW_SECONDS).count > adapter.most_responses


def is_repeat(account: str, incoming: Incoming) -> bool:
    return throttles.add(f"reply:{account}:{incoming.id}", wire.YEAR_SECONDS).count > 1


def person_behind(adapter: Adapter[Any], sender: str) -> Person | None:
    kind = adapter.contact_kind
    return Person.objects.with_address(kind.name, sender) if kind else None


def _answer(delivery: Delivery, adapter: Adapter[Any], incoming: Incoming) -> Feedback:
    responder = responder_of(
        delivery, adapter, incoming.sender, authenticated=incoming.authenticated
    )
    if delivery.request_id is None:
        return NOT_A_REPLY
    request = reading.get(delivery.request_id)
    limits = access.check_may_answer(request, responder)
    if not request.is_open:
        raise settling.Ended(request)
    is_withheld = request.kind != "approval" and notices.is_link_only(delivery, request)
    if request.form is not None or is_withheld:
        raise Invalid("This one cannot be answered here; open its link.")
    if incoming.problem:
        raise Invalid(incoming.problem)
    reply = _reply(request, incoming)
    if reply.approved and not incoming.authenticated:
        raise Forbidden(_NOT_AUTHENTICATED)
    request = answers.answer(request, reply, responder)
    if request.is_open:
        votes = len(answers.approvers_of(request))
        return Feedback(f"Your approval is counted: {votes} of {limits.quorum}.", accepted=True)
    if incoming.allows:
        return Feedback("Approved. This exact call is allowed for 1 hour.", accepted=True)
    decision = wire.decision_of(request.response.approved)
    words = "Your answer is recorded." if decision == "answered" else f"{decision.capitalize()}."
    return Feedback(words, accepted=True)


def responder_of(
    delivery: Delivery, adapter: Adapter[Any], sender: str, *, authenticated: bool = True
) -> Responder:
    assert isinstance(adapter, TakesReplies)
    person, kind = person_behind(adapter, sender), adapter.contact_kind
    if not _may_reply(delivery, adapter, sender, person):
        raise _Stranger(f"You ({sender}) are not among those who may answer this here.")
    # An address that an admin gave to an account in use proves nothing until it is confirmed.
    is_proved = person is None or (kind is not None and person.is_proved_by(kind.name))
    return Responder(
        adapter.source,
        person.email if person else f"{adapter.source}:{sender}",
        verified=authenticated and is_proved,
        person=person,
        saw_everything=delivery.showed_everything,
    )


def _may_reply(
    delivery: Delivery, adapter: TakesReplies, sender: str, person: Person | None
) -> bool:
    is_addressee = person is not None and person.pk == delivery.person_id
    if adapter.can_be_forwarded and delivery.person_id:
        return is_addressee and not delivery.revoked
    if is_addressee or sender in adapter.allowed_senders:
        return True
    named = Assignment.objects.filter(request=delivery.request_id, person=person)
    return person is not None and named.exists()


def _reply(request: Request, incoming: Incoming) -> wire.Reply:
    text, number, options = incoming.text.strip(), incoming.choice, request.options
    if incoming.typed and options:
        first_line, _, text = text.partition("\n")
        number = _number_named(first_line.strip(), options)
        _check_only_one(number, text.strip().partition("\n")[0].strip(), options)
    fields: dict[str, Any] = {"answer": "" if is_blank(text) else text.strip()}
    if number is None and not fields["answer"]:
        raise Invalid("Nothing was recorded, since the reply has no text.")
    if number is not None:
        if not 1 <= number <= len(options):
            raise Invalid(_how_to_choose(options))
        fields["selected_option"] = options[number - 1]
        fields["approved"] = number == 1 if request.kind == "approval" else None
    if incoming.allows:
        fields["allow"] = grants.COMMON_CHOICE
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
        raise Invalid(_how_to_choose(options))
    return named.pop()


def _check_only_one(number: int, next_line: str, options: list[str]) -> None:
    """Someone who copies the options, or strikes one out, has not chosen the first."""
    others = {label.casefold() for label in options} - {options[number - 1].casefold()}
    if next_line.casefold() in others:
        raise Invalid("Nothing was recorded, since that names two options. Reply with one.")


def _how_to_choose(options: list[str]) -> str:
    wanted = (
        "Approve (1) or Reject (2)"
        if options == wire.APPROVAL_OPTIONS
        else f"an option's exact words or its number (1 to {len(options)})"
    )
    return f"Nothing was recorded. Reply with {wanted}; a reason can follow on a new line."
