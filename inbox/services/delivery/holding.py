"""Keeps back the messages that a person has chosen not to get, or not to get now.

It is decided as each is about to be sent, so it also holds for retries and after a backlog.
"""

from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from inbox.models import Delivery, Person, Request, clock
from inbox.runtime import events
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Channel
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
    leased = Delivery.objects.filter(pk=delivery.pk, status="sending", attempts=delivery.attempts)
    untried = {"error_detail": "", "attempts": delivery.attempts - 1}
    if locked.status != request.status:  # it has just ended
        reason = outbox.EXPIRED_UNSENT if locked.status == "expired" else ""
        leased.update(**_Fate(reason).fields(request), **untried)
    else:
        alike = request.deliveries.filter(
            kind=delivery.kind, channel=delivery.channel, superseded=False, status="pending"
        )
        held = set(alike.filter(error=silence.HELD).values_list("person", flat=True))
        leased.update(**_fate(reason, person, held, clock.now()).fields(request), **untried)
        _put_aside_together(alike.filter(error="", due_at__lte=clock.now()), request, channel, held)
    events.announce("changed", request.pk)
    routing.keep_heard(request.pk)
    return True


def _put_aside_together(
    due: QuerySet[Delivery], request: Request, channel: Channel | None, held: set[int]
) -> None:
    """The rest of a team's notices, each of which would otherwise queue for the request's lock."""
    by_fate, now = defaultdict(list), clock.now()
    for one in due.select_related("person").order_by("created_at"):
        if one.person and (reason := silence.reason_for(one, one.person, channel, request.urgency)):
            by_fate[_fate(reason, one.person, held, now)].append(one.pk)
    for fate, ids in by_fate.items():
        due.filter(pk__in=ids).update(**fate.fields(request))


class _Fate(NamedTuple):
    reason: str
    held_until: datetime | None = None
    superseded: bool = False

    def fields(self, request: Request) -> dict[str, Any]:
        fields: dict[str, Any] = {"error": self.reason, "due_at": self.held_until}
        if self.held_until:
            give_up_at = self.held_until + outbox.NOTICE_PATIENCE
            give_up_at = min(give_up_at, request.expires_at or give_up_at)
            return fields | {"status": "pending", "give_up_at": give_up_at}
        if self.superseded:
            fields["superseded"] = True
        return fields | {"status": "skipped", "finished_at": clock.now()}


def _fate(reason: str, person: Person, held: set[int], now: datetime) -> _Fate:
    """`held` has the people for whom such a message is held already, and gains this one."""
    if reason != silence.HELD:
        return _Fate(reason)
    if person.pk in held:  # several steps may ask them in one night, and once is enough
        return _Fate(reason, superseded=True)
    held.add(person.pk)
    return _Fate(reason, held_until=silence.quiet_until(person, now) or now)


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
