"""Fires the timers of requests: expiries, steps and reminders. Agents take turns."""

from collections.abc import Callable
from uuid import UUID

from django.db.models import Window
from django.db.models.functions import RowNumber

from inbox.models import Request, clock
from inbox.models.request import RequestQuerySet
from inbox.services.delivery import sending
from inbox.services.lifecycle import faults, routing, settling

TURN = 25  # of one kind of timer, for one agent
_ROUND = 250  # of one kind of timer, for all agents


def fire_due() -> None:
    """Round after round. Each looks afresh, so a backlog holds nobody else up for more than one."""
    while fire_round() and not sending.stopping.is_set():
        pass


def fire_round() -> bool:
    """Says whether more may be due."""
    now, still_open = clock.now(), Request.objects.open()
    in_time = still_open.exclude(expires_at__lte=now)
    more = [
        _fire(still_open, "expires_at", settling.expire_due),
        _fire(in_time, "next_step_at", lambda due: faults.for_each(due, routing.escalate)),
        _fire(in_time, "next_reminder_at", lambda due: faults.for_each(due, routing.remind)),
    ]
    return any(more)


def _fire(among: RequestQuerySet, timer: str, action: Callable[[RequestQuerySet], None]) -> bool:
    now = clock.now()
    due = among.filter(**{f"{timer}__lte": now}).exclude(fault__retry_at__gt=now)
    ranked = due.annotate(place=Window(RowNumber(), partition_by="agent", order_by=timer))
    first = ranked.filter(place__lte=TURN).order_by("place", timer)
    places: dict[UUID, int] = dict(first.values_list("pk", "place")[:_ROUND])
    if places:
        action(Request.objects.filter(pk__in=places).order_by(timer))
    return len(places) == _ROUND or TURN in places.values()
