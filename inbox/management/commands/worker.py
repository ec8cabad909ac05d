import gc
import logging
import threading
import time
import warnings
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import OperationalError, connection

from inbox.management import base, processes
from inbox.runtime import events
from inbox.services.common import outages
from inbox.services.operations import health, installation, timers

logger = logging.getLogger(__name__)

_OUTAGE_SECONDS = 120


def _prepare_database(patience: float) -> None:
    """A worker that starts during a failover waits for its end."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return installation.prepare()
        except OperationalError as error:
            if time.monotonic() >= deadline:
                raise
            outages.report(error)
            connection.close()
            time.sleep(1)


class Command(base.Command):
    help = "Run a Celery worker, which sends notices and callbacks and keeps the timers."
    prepares_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        processes.add_supervised_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError(processes.needs_redis("A separate worker"))
        _prepare_database(0 if options["supervised"] else _OUTAGE_SECONDS)
        from celery import signals  # other commands need not load Celery

        # Celery's advice for root names an option that we do not have, and tasks are only JSON.
        warnings.filterwarnings("ignore", "You're running the worker with superuser")
        connection.close()
        processes.prepare(supervised=options["supervised"])
        events.announce_from_thread()
        # Not on `worker_ready`, which waits for Redis: timers run with or without it.
        timers.start()
        health.start_heartbeat()
        was_told_to_stop = threading.Event()

        def stop(**_: object) -> None:
            was_told_to_stop.set()
            timers.stop()

        signals.worker_shutting_down.connect(stop, weak=False)
        if not options["supervised"]:
            self.stdout.write("The worker is running.")
            self.stdout.flush()
        # Celery gives up at some of Redis's failures. Timers and sends go on in the meantime.
        while True:
            _run_celery()
            if was_told_to_stop.wait(1):
                return
            logger.warning("Celery stopped by itself; starting it again.")


def _run_celery() -> None:
    worker = events.celery_app().Worker(
        hostname=processes.worker_name(),
        pool="threads",
        concurrency=events.MAX_TASK_THREADS,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    gc.freeze()  # as in a web process
    worker.start()
