"""What is wrong with this installation, for `/ready`, `doctor` and the log."""

import errno
import logging
import resource
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.core.cache import cache
from django.db import ProgrammingError, connection, transaction

from inbox.models import clock
from inbox.models.sql import driver
from inbox.runtime import threads
from inbox.services.common import outages
from inbox.services.common.errors import DATABASE_FAILURES, Unavailable

logger = logging.getLogger(__name__)

NO_WORKER = "No worker is running, so nothing is sent and no timer fires. Run `askhuman worker`."
_HEARTBEAT_KEY = "worker-seen-at"
_HEARTBEAT_SECONDS = 5
_WORKER_SILENCE_SECONDS = 20
_ENOUGH_OPEN_FILES = 4096
_TRIAL_BYTES = 256 * 1024
_trial = threading.Lock()


def check_ready() -> None:
    """Raises unless this process can store a request now."""
    driver.check_writable()
    # PostgreSQL's disk cannot be seen from here, and a trial costs it too much for every call.
    if connection.vendor == "sqlite" or outages.disk_was_full.is_set():
        if not has_disk_space():
            logger.warning("The database's disk is full, so nothing can be stored.")
            raise Unavailable(f"{outages.DISK_IS_FULL}; try again shortly.")
        outages.disk_was_full.clear()


def has_disk_space() -> bool:
    """Tries a write that is not kept."""
    with _trial:
        return _sqlite_can_grow() if connection.vendor == "sqlite" else _postgres_can_grow()


def _sqlite_can_grow() -> bool:
    database = settings.DATA_DIR.database
    try:
        with tempfile.TemporaryFile(dir=database.parent) as file:
            # As far in as the database would write, in case files are limited in size.
            sizes = (one.stat().st_size for one in database.parent.glob(f"{database.name}*"))
            file.seek(max(sizes, default=0))
            file.write(bytes(_TRIAL_BYTES))
    except OSError as error:
        return error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return True


def _postgres_can_grow() -> bool:
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                "CREATE UNLOGGED TABLE askhuman_disk_trial AS "
                "SELECT repeat('x', 1024) FROM generate_series(1, %s)",
                [_TRIAL_BYTES // 1024],
            )
            transaction.set_rollback(True)
    except DATABASE_FAILURES as error:
        if outages.describe(error) != outages.DISK_IS_FULL:
            raise
        return False
    except ProgrammingError:  # this role may not make tables, so the next real write must tell
        pass
    return True


def warnings() -> list[str]:
    """Faults that leave this process able to serve, so that taking it away would not help."""
    found = [NO_WORKER] if settings.REDIS_URL and not has_worker() else []
    return found + list(filter(None, [few_open_files()]))


def few_open_files() -> str | None:
    """By the hard limit, since the service raises its soft limit that far."""
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY or limit >= _ENOUGH_OPEN_FILES:
        return None
    return (
        f"A process may open only {limit:,} files, and each waiting agent takes one. "
        "Raise the hard limit (`ulimit -Hn`, or LimitNOFILE under systemd)."
    )


def has_worker() -> bool:
    """Asks the database and not Redis, since a worker goes on without Redis."""
    seen_at = cache.get(_HEARTBEAT_KEY)
    return seen_at is not None and seen_at > clock.after(-_WORKER_SILENCE_SECONDS)


def note_worker() -> None:
    cache.set(_HEARTBEAT_KEY, clock.now(), timeout=None)


def start_heartbeat() -> None:
    """In a worker."""
    _repeat("heartbeat", note_worker, every=_HEARTBEAT_SECONDS, first_after=0)


def watch_for_workers() -> None:
    """In a web process."""

    def complain() -> None:
        if not has_worker():
            logger.warning(NO_WORKER)

    _repeat("worker-watch", complain, every=60, first_after=_WORKER_SILENCE_SECONDS)


def _repeat(name: str, work: Callable[[], None], *, every: float, first_after: float) -> None:
    def forever() -> None:
        time.sleep(first_after)
        while True:
            with suppress(*DATABASE_FAILURES):  # calls and the tick report those
                threads.background.call(work)
            time.sleep(every)

    threading.Thread(target=forever, name=name, daemon=True).start()
