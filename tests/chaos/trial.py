"""One run: the service, the workload, the faults and the check."""

import asyncio
import shutil
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.chaos import checker
from tests.chaos.faults import Faults, MoodySink
from tests.chaos.workload import Workload, plan_jobs
from tests.support.programs import Postgres, Redis
from tests.support.server import ASKHUMAN, ROOT, Service

# To show that the check can fail: the file, a guard in it, and what replaces the guard.
GUARDS = {
    "one-outcome": ("inbox/services/lifecycle/settling.py", '{"settled_at": None}', "{}"),
    "sweep": ("inbox/runtime/waiting.py", "self._wake(missed)", "pass"),
    "retries": ("inbox/services/operations/timers.py", "    _send_due,\n", ""),
}
# A killed worker's leases must lapse, and pauses between retries run out.
_RECOVERY_SECONDS = 90
# The work is spread over at least this long, so that it meets every kind of fault.
_SECONDS_A_FAULT = 2.5
_OWED = {"an open request was not notified", "a callback was not delivered"}


def _program_without(guard, folder):
    tree = folder / "tree"
    for part in ("adapters", "askhuman_site", "inbox", "static", "templates"):
        shutil.copytree(ROOT / part, tree / part)
    file, text, replacement = GUARDS[guard]
    source = (tree / file).read_text()
    assert source.count(text) == 1, f"the guard {guard} has moved"
    (tree / file).write_text(source.replace(text, replacement))
    program = tree / "manage.py"
    program.write_text(f"#!{sys.executable}\n{(ROOT / 'manage.py').read_text()}")
    program.chmod(0o755)
    return program


def run(folder, *, requests, seed=1, production=True, without=None, calm=False):
    """Gives the problems that the checker found, and how often each fault struck."""
    with ExitStack() as stack:
        stores, urls = (), {}
        if production:
            stores = stack.enter_context(Postgres(durable=True)), stack.enter_context(Redis())
            urls = {"database_url": stores[0].url(), "redis_url": stores[1].url}
        program = _program_without(without, folder) if without else ASKHUMAN
        sink = stack.enter_context(MoodySink())
        service = Service(folder, program=program, ASKHUMAN_RATE_LIMIT="1000000", **urls)
        faults = Faults(seed, stack.enter_context(service), sink, *stores)
        service.admin.configure(channels=[sink.channel()], default_channels=["hook"])
        service.run("agent", "set", "default", "--callback-url", sink.url)
        jobs = plan_jobs(seed, requests)

        _work(Workload(service, sink.url), jobs, faults, calm)

        deadline = time.monotonic() + _RECOVERY_SECONDS
        while (problems := checker.check(service, jobs, sink.accepted)).keys() & _OWED:
            if problems.keys() - _OWED or time.monotonic() > deadline:
                break
            time.sleep(2)
        return problems, Counter(faults.done)


def _work(workload, jobs, faults, calm):
    finished = threading.Event()
    with ThreadPoolExecutor() as pool:
        havoc = pool.submit(finished.wait if calm else lambda: faults.run_until(finished))
        try:
            asyncio.run(workload.run(jobs, 0 if calm else _SECONDS_A_FAULT * len(faults.kinds)))
        finally:
            finished.set()
        havoc.result()
