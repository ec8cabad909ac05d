"""One run: the service, the workload, the faults and the check."""

import asyncio
import shutil
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from tests.chaos import authority, checker
from tests.chaos.faults import Faults, MoodySink, Stores
from tests.chaos.workload import Workload, plan_jobs
from tests.support.hosting import Cluster, PgBouncer
from tests.support.programs import Redis
from tests.support.server import ASKHUMAN, ROOT, Service

# To show that the check can fail: the file, a guard in it, and what replaces the guard.
GUARDS = {
    "one-outcome": ("inbox/services/lifecycle/settling.py", '{"status": "pending"}', "{}"),
    "sweep": ("inbox/runtime/waiting.py", "self._wake(missed)", "pass"),
    "retries": ("inbox/services/operations/timers.py", "    _send_due,\n", ""),
    "budget": ("inbox/services/intake/budgets.py", "uses=uses, ", ""),
    "grant": ("inbox/api/taking_back.py", "    grants.revoke(", "    dict(grant="),
    "revoke": ("inbox/services/lifecycle/revoking.py", "pk, redeemed_at=None,", "pk,"),
    "pause": ("inbox/services/lifecycle/approvals.py", "if request.agent.paused_at:", "if False:"),
    "send-once": (
        "inbox/protocols/gateway/relay.py",
        "await self._host.reply(self._gate.failure(call, failure))",
        "await self._forward(admitted, approvals)",
    ),
}
# A killed worker's leases must lapse, and pauses between retries run out.
_RECOVERY_SECONDS = 90
# The work is spread over at least this long, so that it meets every kind of fault.
_SECONDS_A_FAULT = 2.2
_JOBS_A_ROUND = 150
_JOBS_OF_A_LONG_RUN = 1000
_OWED = {"an open request was not notified", "a callback was not delivered"}


def _program_without(guards, folder):
    tree = folder / "tree"
    for part in ("adapters", "askhuman_site", "inbox", "static", "templates"):
        shutil.copytree(ROOT / part, tree / part)
    for guard in guards:
        file, text, replacement = GUARDS[guard]
        source = (tree / file).read_text()
        assert source.count(text) == 1, f"the guard {guard} has moved"
        (tree / file).write_text(source.replace(text, replacement))
    program = tree / "manage.py"
    program.write_text(f"#!{sys.executable}\n{(ROOT / 'manage.py').read_text()}")
    program.chmod(0o755)
    return program


def _stores(stack):
    cluster = stack.enter_context(Cluster(durable=True))
    pooler = stack.enter_context(PgBouncer(cluster.primary, size=12))
    return Stores(cluster, pooler, stack.enter_context(Redis()))


def run(folder, *, requests, seed=1, production=True, without=(), calm=False):
    """Gives the problems that were found, and how often each fault struck."""
    with ExitStack() as stack:
        stores, urls = None, {}
        if production:
            stores = _stores(stack)
            pooled = stores.pooler.in_front_of(stores.cluster.primary.url())
            urls = {"database_url": pooled, "redis_url": stores.redis.url}
        program = _program_without(without, folder) if without else ASKHUMAN
        sink, upstream = stack.enter_context(MoodySink()), stack.enter_context(authority.Upstream())
        service = Service(folder, program=program, ASKHUMAN_RATE_LIMIT="1000000", **urls)
        is_long = requests >= _JOBS_OF_A_LONG_RUN
        faults = Faults(seed, stack.enter_context(service), sink, stores, long=is_long)
        rounds = max(5, requests // _JOBS_A_ROUND)
        service.admin.configure(
            channels=[sink.channel()],
            default_channels=["hook"],
            **authority.configuration(rounds, upstream),
        )
        service.run("agent", "set", "default", "--callback-url", sink.url)
        jobs, stories = plan_jobs(seed, requests), authority.Authority(service, upstream, rounds)

        _work(Workload(service, sink.url, stories), jobs, faults, calm)

        asyncio.run(stories.look_back(service.url))
        check = partial(checker.check, service, jobs, sink.accepted, faults.outages)
        deadline = time.monotonic() + _RECOVERY_SECONDS
        while (problems := check()).keys() & _OWED:
            if problems.keys() - _OWED or time.monotonic() > deadline:
                break
            time.sleep(2)
        return problems | stories.problems, Counter(faults.done)


def _work(workload, jobs, faults, calm):
    finished = threading.Event()
    with ThreadPoolExecutor() as pool:
        havoc = pool.submit(finished.wait if calm else lambda: faults.run_until(finished))
        try:
            least_seconds = 0 if calm else _SECONDS_A_FAULT * len(faults.kinds)
            asyncio.run(workload.run(jobs, least_seconds, finished))
        finally:
            finished.set()
        havoc.result()
