"""What every benchmark shares: real services, sizes, timing and the report."""

import statistics
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

from tests.client.engines import Installation
from tests.support.programs import Redis, eventually
from tests.support.server import Service

CAP_MB = 400


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def spread(seconds):
    median, worst = statistics.median(seconds) * 1000, percentile(seconds, 0.99) * 1000
    return f"median {median:,.1f} ms, p99 {worst:,.1f} ms"


def megabytes(process):
    """The resident memory of a process, and of each that it started."""
    root = psutil.Process(process.pid)
    return [one.memory_info().rss / 2**20 for one in (root, *root.children(recursive=True))]


@contextmanager
def capped(service):
    """Kills any of the service's processes that passes the cap, as a container would.

    Gives each one's peak in megabytes.
    """
    root = psutil.Process(service.processes[0].pid)
    peaks, is_over = dict.fromkeys([root, *root.children(recursive=True)], 0.0), threading.Event()

    def watch():
        while not is_over.wait(0.01):
            for process, peak in peaks.items():
                with suppress(psutil.NoSuchProcess):
                    peaks[process] = max(peak, process.memory_info().rss / 2**20)
                    if peaks[process] > CAP_MB:
                        process.kill()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks.values()
    finally:
        is_over.set()
        watcher.join()
        assert max(peaks.values()) <= CAP_MB, f"Killed at the cap: {peaks}"


class Bench:
    def __init__(self, postgres, *, small, against=None):
        self.postgres = postgres  # with fsync on
        self.small = small
        self.against = against  # the release to compare with

    def size(self, full, small):
        return small if self.small else full

    @contextmanager
    def installation(self, *, production=True, **variables):
        """A Service that has not been started: PostgreSQL and Redis, or else SQLite."""
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="askhuman-bench-"))
            # An embedded engine outlives its clients, and would write as the folder is removed.
            stack.callback(eventually, lambda: not Installation(folder).engines())
            if production:
                variables["database_url"] = self.postgres.new_database()
                if "redis_url" not in variables:
                    variables["redis_url"] = stack.enter_context(Redis()).url
            yield stack.enter_context(Service(folder, ASKHUMAN_RATE_LIMIT="10000000", **variables))

    @contextmanager
    def service(self, *, production=True, workers=1, **variables):
        """A running Service."""
        with self.installation(production=production, **variables) as service:
            service.serve("--workers", workers)
            yield service

    def heading(self, text):
        print(f"\n{text}", flush=True)

    def report(self, what, figure):
        print(f"  {what:<58} {figure}", flush=True)

    def time(self, what, call, times=30):
        """Report how long `call` takes, after one call to warm up."""
        call()
        seconds = []
        for _ in range(self.size(times, min(times, 3))):
            started = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - started)
        self.report(what, spread(seconds))
        return seconds
