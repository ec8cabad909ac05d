import gc
import threading
import warnings
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection

from inbox.management import base, processes
from inbox.runtime import events
from inbox.services.operations import health, timers


class Command(base.Command):
    help = "Run a Celery worker, which sends notices and callbacks and keeps the timers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        processes.add_supervised_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError(processes.needs_redis("A separate worker"))
        from celery import signals  # other commands need not load Celery

        # Celery's advice for root names an option that we do not have, and tasks are only JSON.
        warnings.filterwarnings("ignore", "You're running the worker with superuser")
        # Nor does its notice on each loss of Redis apply, since no task is acknowledged late.
        warnings.filterwarnings("ignore", r"\s*In Celery 5\.1 we introduced")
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
        if not was_told_to_stop.is_set():  # with 0, a supervisor would start no other
            timers.stop()
            raise CommandError("Celery stopped by itself; the log says why.")
