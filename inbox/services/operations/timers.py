"""The tick: finds what is due by indexed columns. Any number of processes may run it at once.

It needs only the database, so deadlines, escalations and retries go on while Redis is away.
"""

import logging
import threading
from collections.abc import Callable
from functools import partial

from django.db.models import Count, Q

from inbox.models import Delivery, clock
from inbox.runtime import threads
from inbox.services.audit_chain import pushing, sealing
from inbox.services.browsing import search
from inbox.services.changing import changes
from inbox.services.common.errors import DATABASE_FAILURES
from inbox.services.delivery import calls, listeners, sending
from inbox.services.intake import attachments
from inbox.services.operations import deadlines, expired_rows, retention, rota_feeds
from inbox.services.reports import daily_counts

logger = logging.getLogger(__name__)

_TICK_SECONDS = 1


def _send_due() -> None:
    """Picks up retries, lapsed leases, and deliveries whose task was lost."""
    due = Delivery.objects.filter(due_at__lte=clock.now()).values_list("channel")
    for channel, count in due.annotate(count=Count("pk", filter=Q(position=None))):
        sending.start_senders(channel, count or 1)


JOBS: list[Callable[[], None]] = [
    changes.catch_up,
    rota_feeds.start_due,
    changes.follow_the_clock,
    deadlines.fire_due,
    _send_due,
    calls.end_unreported,
    attachments.sweep_now_and_then,
    sealing.keep_up,
    pushing.start_due,
    retention.prune,
    daily_counts.catch_up,
    search.catch_up,
    expired_rows.delete,
]


def tick(jobs: list[Callable[[], None]] = JOBS) -> None:
    for job in jobs:
        try:
            job()
        except DATABASE_FAILURES as error:
            logger.warning("The database is away: %s", str(error).partition("\n")[0])
            return
        except Exception:
            logger.exception("A timer job failed.")


def _repeat(work: Callable[[], None]) -> None:
    while not sending.stopping.is_set():
        threads.with_connection(work)
        sending.stopping.wait(_TICK_SECONDS)


def _keep_listeners() -> None:
    supervisor = listeners.Supervisor()
    _repeat(partial(tick, [supervisor.update]))
    threads.with_connection(tick, [supervisor.end])


# On a thread of its own, so that a slow tick cannot make a lease lapse.
_listening = threading.Thread(target=_keep_listeners, name="listeners", daemon=True)


def start() -> None:
    """Do a worker's own background work in this process, until `stop`."""
    threads.switch_often()
    # Deadlines have a thread of their own, so that no other job can make one late.
    others = [job for job in JOBS if job is not deadlines.fire_due]
    for name, jobs in {"deadlines": [deadlines.fire_due], "tick": others}.items():
        threading.Thread(target=_repeat, args=[partial(tick, jobs)], name=name, daemon=True).start()
    _listening.start()


def stop() -> None:
    sending.stopping.set()
    _listening.join(_TICK_SECONDS)
