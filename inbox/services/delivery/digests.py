"""Flood control: past a channel's rate, an agent's notices fold into one message of counts."""

from collections import Counter
from datetime import timedelta
from uuid import NAMESPACE_URL, uuid5

from django.conf import settings
from django.db import transaction
from django.template.defaultfilters import pluralize

from adapters.base import Note
from inbox.models import Delivery, clock
from inbox.runtime import events
from inbox.services.common import throttles
from inbox.services.delivery import call_pacing, channels, holding
from inbox.services.delivery.delivery_kinds import NotYet, Send, Skip
from inbox.services.lifecycle import outbox, reading, routing

_WINDOW_SECONDS = 60
_MOST_KEPT_UP_WITH = 60
# Lets a notice that was counted at the very end of the window be folded in time.
_GRACE = timedelta(seconds=2)
_NOUNS = {"approval": "approval", "decision": "decision", "notification": "notification"}


def fold_if_flooding(delivery: Delivery, max_per_minute: int) -> None:
    """Raises Skip if this notice is to be counted in a digest, in place of being sent."""
    if not max_per_minute or delivery.attempts > 1:
        return
    request = delivery.its_request
    agent = request.agent
    # Urgent requests, near deadlines, and those that are both each have an allowance of their own.
    allowance = f"{request.urgency == 'high'}:{outbox.is_near_deadline(request)}"
    key = f"notices:{delivery.channel}:{delivery.person_id}:{agent.pk}:{allowance}"
    window = throttles.add(key, _WINDOW_SECONDS)
    excess = window.count - max_per_minute
    if excess <= 0 or (excess <= _MOST_KEPT_UP_WITH and excess <= _answered_lately(delivery)):
        return
    if request.is_overdue(window.ends_at + _GRACE):
        raise Skip("Too many came at once, and this one would expire before their digest.")
    if settings.EMBEDDED and request.is_open:
        raise NotYet(window.ends_at)  # a digest would have no page to point at
    digest = outbox.new_delivery(
        None,
        delivery.channel,
        outbox.NOTICE_PATIENCE,
        id=uuid5(NAMESPACE_URL, f"{key}:{window.ends_at.timestamp()}"),
        kind=Delivery.Kind.DIGEST,
        person_id=delivery.person_id,
        lane=agent.pk,
        payload={"agent": agent.name},
    )
    digest.due_at = window.ends_at + _GRACE
    with transaction.atomic():
        Delivery.objects.bulk_create([digest], ignore_conflicts=True)
        Delivery.objects.filter(pk=delivery.pk).update(digest_id=digest.pk)
    raise Skip


def _answered_lately(delivery: Delivery) -> int:
    """Someone who answers each question as it comes is not being flooded."""
    return Delivery.objects.filter(
        channel=delivery.channel,
        finished_at__gt=clock.after(-_WINDOW_SECONDS),
        status="delivered",
        kind=Delivery.Kind.NOTICE,
        person=delivery.person_id,
        request__agent=delivery.its_request.agent_id,
        request__status="answered",
    ).count()


def sender(digest: Delivery) -> Send:
    adapter = channels.adapter_of(digest)
    holding.unfold_silenced(digest)
    folded = Delivery.objects.filter(
        digest_id=digest.pk, superseded=False, request__status__in=("pending", "notified")
    )
    requests = set(folded.values_list("request", "request__kind", "request__urgency"))
    if not requests:
        raise Skip
    if digest.person and not digest.person.is_active:
        raise Skip("The person is disabled.")
    call_pacing.check(digest, adapter)
    kinds = Counter(_NOUNS.get(kind, "question") for _, kind, _ in requests)
    counts = ", ".join(_count(number, noun) for noun, number in kinds.most_common())
    urgent = sum(urgency == "high" for _, _, urgency in requests)
    url = channels.page_url("/")
    text = f"Too many came to send one by one: {counts}."
    if urgent:
        text += f" Of high urgency: {urgent}."
    if url is None:
        text += " Use `askhuman inbox` where the agent runs to see them."
    note = Note(
        id=str(digest.pk),
        type="digest",
        subject=f"{_count(len(requests), 'more request')} from {digest.payload['agent']}",
        text=text,
        url=url,
        to=channels.contact_of(digest.person),
        status_url=channels.status_url(digest.channel, digest.pk),
    )
    return channels.sender(adapter, adapter.send_note, digest, note)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{pluralize(number)}"


def pass_on_failure(digest: Delivery) -> None:
    """If a digest has not gone out, nobody has been told of the requests that it counts."""
    digest.refresh_from_db(fields=["status", "attempts", "error"])
    if not reading.has_failed(digest):
        return
    folded = Delivery.objects.filter(digest_id=digest.pk, error="")
    request_ids = list(folded.values_list("request", flat=True).order_by("request"))
    folded.update(error="The digest that counted this notice could not be sent.")
    for request_id in request_ids:
        events.announce("changed", request_id)
        routing.escalate_if_unreached(request_id)


def record_delivered(digest: Delivery) -> None:
    Delivery.objects.filter(digest_id=digest.pk).exclude(error="").update(error="")
