"""Phone calls in progress. Each turn is judged by the request and its route as they are then."""

import time
from functools import partial
from uuid import UUID

from django.db import transaction

from adapters.base import Adapter, DeliveryError
from adapters.calls import LONGEST_CALL_SECONDS, CallIdentity, Line, PlacesCalls
from adapters.replies import Feedback, Incoming, WebhookCall, WebhookResponse
from inbox.models import Delivery, Request, clock
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config
from inbox.services.delivery import call_pacing, channels, notices, replies, sending, webhooks
from inbox.services.delivery.call_pacing import ACKNOWLEDGED, ANSWERED, ENDED
from inbox.services.lifecycle import access, reading

_RECEIPT_WAIT_SECONDS = 2
_LOOK_BACK_SECONDS = 3600
_UNREPORTED = DeliveryError("The call gave no decision, and no word of its end.", permanent=True)
_REPEAT = Feedback("This call has already given its answer.")


def are_placed_by(channel_id: str) -> bool:
    return call_pacing.places_calls(config.current().channel(channel_id))


def take_turn(path: str, channel_id: str, delivery_id: UUID, call: WebhookCall) -> WebhookResponse:
    adapter = webhooks.authenticated(path, channel_id, call)
    if not isinstance(adapter, PlacesCalls):
        raise Forbidden("This channel no longer places calls.")
    identity = adapter.identify(call)
    delivery = _delivery(channel_id, delivery_id, identity)
    if ending := adapter.failure(call):
        if delivery:
            _end(delivery, ending)
        return WebhookResponse(status=204)
    is_live = delivery and call_pacing.is_in_progress(delivery)
    return adapter.speak(call, _line(adapter, delivery, identity) if delivery and is_live else None)


def end_unreported() -> None:
    """The report of a call's end is lost if the service is down just then."""
    channel_ids = [one.id for one in config.current().channels if call_pacing.places_calls(one)]
    if not channel_ids:
        return
    placed = Delivery.objects.filter(
        channel__in=channel_ids,
        status="delivered",
        superseded=False,
        finished_at__range=(clock.after(-_LOOK_BACK_SECONDS), clock.after(-LONGEST_CALL_SECONDS)),
    )
    for delivery in placed:
        if not delivery.payload.get(ENDED):
            _end(delivery, _UNREPORTED)


def _delivery(channel_id: str, delivery_id: UUID, identity: CallIdentity) -> Delivery | None:
    """The one that placed this very call. A call can fail before its receipt is stored."""
    deliveries = Delivery.objects.filter(pk=delivery_id, channel=channel_id)
    deadline = time.monotonic() + _RECEIPT_WAIT_SECONDS
    while (delivery := deliveries.first()) and delivery.status == "sending":
        if time.monotonic() > deadline:
            return delivery
        time.sleep(0.05)
    return delivery if delivery and delivery.message_key == identity.id else None


def _line(adapter: PlacesCalls, delivery: Delivery, identity: CallIdentity) -> Line | None:
    assert isinstance(adapter, Adapter)
    person = delivery.person
    if person is None and identity.number not in adapter.allowed_senders:
        return None
    if person and person != replies.person_behind(adapter, identity.number):
        return None
    if delivery.revoked or (person and (person.suspended_at or not person.is_active)):
        return None
    answer = partial(_answer, adapter, delivery, identity)
    acknowledge = partial(_mark, delivery, ACKNOWLEDGED)
    if delivery.request_id is None:
        return Line(None, answer, acknowledge)
    request = reading.get(delivery.request_id)
    if delivery.superseded or (person and not access.is_asked(request, person)):
        return None
    notice = notices.notice_of(delivery, request)
    try:
        responder = replies.responder_of(delivery, adapter, identity.number)
        limits = access.check_may_answer(request, responder)
    except Forbidden as refusal:
        return Line(notice, answer, acknowledge, why_no_answer=refusal.detail)
    try:
        if request.kind == "approval":
            access.check_may_approve(request, responder, limits)
    except Forbidden as refusal:
        # The usual words for this one point at a link.
        why = "Part of it can only be read there." if refusal.code == "not_shown" else ""
        return Line(notice, answer, acknowledge, why_no_approval=why or refusal.detail)
    return Line(notice, answer, acknowledge)


@transaction.atomic
def _answer(
    adapter: PlacesCalls, delivery: Delivery, identity: CallIdentity, choice: int
) -> Feedback:
    incoming = Incoming(identity.id, identity.id, identity.number, choice=choice)
    feedback = replies.receive(adapter.account, incoming) or _REPEAT
    if feedback.accepted:
        _mark(delivery, ANSWERED)
    return feedback


@transaction.atomic
def _mark(delivery: Delivery, fact: str) -> Delivery:
    """Gives the delivery as it is now, locked until the caller's transaction ends."""
    # Requests are locked before their deliveries everywhere, so that nothing deadlocks.
    if delivery.request_id:
        Request.objects.filter(pk=delivery.request_id).select_for_update(no_key=True).first()
    delivery = Delivery.objects.select_for_update().get(pk=delivery.pk)
    delivery.payload = {**delivery.payload, fact: True}
    delivery.save(update_fields=["payload"])
    return delivery


@transaction.atomic
def _end(delivery: Delivery, ending: DeliveryError) -> None:
    delivery = _mark(delivery, ENDED)
    was_heard = delivery.payload.get(ANSWERED) or delivery.payload.get(ACKNOWLEDGED)
    is_settled = delivery.request and delivery.request.status in ("answered", "cancelled")
    if was_heard or is_settled or delivery.status not in ("sending", "delivered"):
        return
    sending.record_failure(delivery, ending)
    if not ending.detail:  # the channel works, though the person was not there
        channels.record_success(delivery.channel)
