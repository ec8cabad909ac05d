"""Keeps back the messages that a person has chosen not to get, or not to get now.

It is decided as each is about to be sent, so it also holds for retries and after a backlog.
"""

from typing import Any

from django.db import transaction

from inbox.models import Delivery, Person, Request, clock
from inbox.runtime import events
from inbox.services.configuration import config
from inbox.services.delivery.delivery_kinds import PutAside
from inbox.services.lifecycle import outbox, routing, silence


def check(delivery: Delivery) -> None:
    """Raises PutAside if its person is not to be sent this notice or reminder now."""
    if delivery.kind == Delivery.Kind.PERSONAL_LINK:  # they have just asked for it
        return
    person = delivery.person
    if person and silence.has_choices(person) and _put_aside(delivery, person):
        raise PutAside
    if delivery.error in silence.REASONS:
        delivery.error = ""
        delivery.save(update_fields=["error"])


@transaction.atomic
def _put_aside(delivery: Delivery, person: Person) -> bool:
    channel, request = config.current().channel(delivery.channel), delivery.its_request
    if not silence.reason_for(delivery, person, channel, request.urgency):
        return False
    locked = Request.objects.select_for_update(no_key=True).only("status").get(pk=request.pk)
    person.refresh_from_db(fields=["muted", "quiet_hours"])
    if not (reason := silence.reason_for(delivery, person, channel, request.urgency)):
        return False
    fields: dict[str, Any] = {"status": "skipped", "due_at": None, "finished_at": clock.now()}
    if locked.status != request.status:  # it has just ended
        reason = outbox.EXPIRED_UNSENT if locked.status == "expired" else ""
    elif reason == silence.HELD and _is_held_already(delivery):
        fields["superseded"] = True
    elif reason == silence.HELD:
        end = silence.quiet_until(person, clock.now()) or clock.now()
        give_up_at = end + outbox.NOTICE_PATIENCE
        give_up_at = min(give_up_at, request.expires_at or give_up_at)
        fields = {"status": "pending", "due_at": end, "give_up_at": give_up_at}
    leased = Delivery.objects.filter(pk=delivery.pk, status="sending", attempts=delivery.attempts)
    leased.update(**fields, error=reason, error_detail="", attempts=delivery.attempts - 1)
    events.announce("changed", request.pk)
    routing.keep_heard(request.pk)
    return True


def _is_held_already(delivery: Delivery) -> bool:
    """Several steps may ask the same person in one night, who needs telling only once."""
    same = delivery.its_request.deliveries.filter(
        kind=delivery.kind, channel=delivery.channel, person=delivery.person, superseded=False
    )
    return same.filter(status="pending", error=silence.HELD).exists()


def unfold_silenced(digest: Delivery) -> None:
    """Take out of a digest what its person is not to be sent now, to be dealt with one by one."""
    person = digest.person
    if person is None or not silence.has_choices(person):
        return
    channel = config.current().channel(digest.channel)
    folded = Delivery.objects.filter(
        digest_id=digest.pk, superseded=False, request__status__in=("pending", "notified")
    )
    silenced = [
        one.pk
        for one in folded.select_related("request").only("payload", "request__urgency")
        if silence.reason_for(one, person, channel, one.its_request.urgency)
    ]
    folded.filter(pk__in=silenced).update(
        status="pending", due_at=clock.now(), finished_at=None, digest_id=None, error=""
    )
