"""A quiet agent beside a noisy one: its calls, its urgent notices, the probes, and memory."""

import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import httpx
import psutil
import psycopg

from benchmarks.support.harness import capped, percentile
from benchmarks.support.noise import Flood, noisemaker
from tests.support.callers import body_of
from tests.support.programs import eventually
from tests.support.sinks import HttpSink

_PAUSE_SECONDS = 0.02
_CALLS_BETWEEN_NOTICES = 10
_STEP_SECONDS = 2
_REMINDER_SECONDS = 60


class Sink(HttpSink):
    """Notes when each question arrives. Calls to /hang get no reply."""

    def __init__(self):
        super().__init__()
        self.arrivals = {}
        self.released = threading.Event()

    def respond(self, call):
        self.calls.clear()
        if call.path == "/hang":
            self.released.wait(60)
        elif b"quiet " in call.body:
            self.arrivals.setdefault(call.json["data"]["request"]["question"], time.monotonic())
        return 200, {}, b""


class Neighbours:
    """One service, with a quiet agent and a noisy one that has two keys."""

    def __init__(self, bench, service, sink, start_flood):
        self.bench, self.service, self.sink, self._start_flood = bench, service, sink, start_flood
        self.quiet, self.noisy = service.new_agent("quiet"), service.new_agent("noisy")
        self._keys = [self.noisy.key, service.new_agent("noisy").key]
        service.admin.configure(
            channels=[sink.channel(), sink.channel("second", url=f"{sink.url}/second")],
            routes={
                "told": {"steps": [{"channels": ["hook"]}]},
                "later": {"steps": [{}, {"after_seconds": _STEP_SECONDS, "channels": ["second"]}]},
                "nagging": {"steps": [{}], "remind_every_seconds": _REMINDER_SECONDS},
            },
        )

        self.quiet.ask("quiet at first", recipient="told")  # loads the sender
        eventually(lambda: "quiet at first" in sink.arrivals)

    def flood(self, what, flood, keys=None, seconds=5):
        seconds = self.bench.size(seconds, 2)
        noise = self._start_flood(self.service.port, flood, keys or self._keys, seconds)
        self.measure(what.format(f"{flood.count:,}"), _until_after(noise))
        self.bench.report("  how those calls ended", noise.result())
        self.settle()

    def settle(self):
        """Let the noisy agent's backlog run out, so that each case starts alike."""
        eventually(lambda: self.noisy.try_ask().is_success, 120)

    def measure(self, what, is_over, recipient="told", due_after=0):
        calls, asked_at, failures = [], {}, []
        with capped(self.service) as peaks, self._timing_new_connections() as connections:
            while not is_over() or len(calls) < 2 * _CALLS_BETWEEN_NOTICES:
                fields = {}
                if len(calls) % (2 * _CALLS_BETWEEN_NOTICES) == 0:
                    fields = {"question": f"quiet {time.monotonic()}", "urgency": "high"}
                    asked_at[fields["question"]] = time.monotonic() + due_after
                    fields["recipient"] = recipient
                with _timed(calls):
                    request = self.quiet.ask(**fields)
                with _timed(calls):
                    self.quiet.read(request)
                if fields:
                    failures += self.failed_probes()
                time.sleep(_PAUSE_SECONDS)
        eventually(lambda: asked_at.keys() <= self.sink.arrivals.keys(), 60)
        delay = max(self.sink.arrivals[question] - at for question, at in asked_at.items())
        memory = "/".join(f"{one:,.0f}" for one in peaks)
        kept, new = (percentile(seconds, 0.99) * 1000 for seconds in (calls, connections))
        self.bench.report(
            what,
            f"p99 {kept:,.0f} ms kept, {new:,.0f} ms new, notice {delay * 1000:,.0f} ms, "
            f"{len(failures)} failed probes, {memory} MB",
        )

    @contextmanager
    def _timing_new_connections(self):
        """Meanwhile the quiet agent also asks on a new connection each time, as a script would."""
        seconds, over = [], threading.Event()
        headers = {"Authorization": f"Bearer {self.quiet.key}", "Content-Type": "application/json"}

        def ask_until_over():
            while not seconds or not over.wait(_PAUSE_SECONDS):
                connection = HTTPConnection("127.0.0.1", self.service.port, timeout=60)
                with closing(connection), _timed(seconds):
                    connection.request("POST", "/v1/requests", b'{"question":"New?"}', headers)
                    assert connection.getresponse().status == 201

        with ThreadPoolExecutor(1) as pool:
            asking = pool.submit(ask_until_over)
            try:
                yield seconds
            finally:
                over.set()
            asking.result()

    def failed_probes(self):
        return [path for path in ("/health", "/ready") if not self._answers(path)]

    def _answers(self, path):
        try:
            return httpx.get(self.service.url + path, timeout=2, verify=False).is_success
        except httpx.TransportError:
            return False


@contextmanager
def _timed(seconds):
    started = time.monotonic()
    yield
    seconds.append(time.monotonic() - started)


def _for(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


def _until_after(noise):
    """A flood ends by hanging up, and the service has that to deal with too."""
    ended = []
    noise.add_done_callback(lambda _: ended.append(time.monotonic()))
    return lambda: bool(ended) and time.monotonic() > ended[0] + 0.5


def _ask_many(agent, count, **fields):
    for start in range(0, count, 500):
        items = [{"question": "Noise?", **fields}] * min(500, count - start)
        body_of(agent.post("/v1/requests/batch", json={"items": items}), 201)


def creates(agents):
    size, path = agents.bench.size, "/v1/requests"
    agents.flood("{} creates at once", Flood(size(3000, 300), path, {"question": "Noise?"}))
    batch = {"items": [{"question": "Noise?", "kind": "notification"}] * 500}
    agents.flood("{} batches of 500", Flood(size(20, 3), f"{path}/batch", batch))
    rows = [{"id": number, "note": "x" * 80} for number in range(7700)]
    action = {"name": "import", "arguments": {"rows": rows}}
    large = {"question": "Noise?", "kind": "approval", "action": action}
    agents.flood("{} actions of 800 KB", Flood(size(100, 10), path, large))
    fields = {
        f"f{i}": {"type": "string", "pattern": rf"\p{{L}}{{20}}{i}-{{n}}"} for i in range(100)
    }
    form = {"question": "Noise?", "form": {"type": "object", "properties": fields}}
    agents.flood("{} forms of 100 costly patterns", Flood(size(16, 4), path, form))
    keys = [f"ahk_false{number}" for number in range(size(3000, 300))]
    agents.flood("{} calls with false keys", Flood(len(keys), path, {"question": "?"}), keys)


def waits(agents):
    size, request_id = agents.bench.size, agents.noisy.ask()["id"]
    path = f"/v1/requests/{request_id}/wait?seconds=30"
    agents.flood("{} waits at once", Flood(size(4000, 400), path), seconds=3)
    call = {"name": "wait_for_human", "arguments": {"request_id": request_id}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    agents.noisy.post("/mcp", json={})  # loads the SDK
    agents.flood("{} waits over MCP", Flood(size(3000, 200), "/mcp", message, spacing=0.001))


def callbacks(agents):
    url = f"{agents.sink.url}/hang"
    for name in ("noisy", "noisier"):
        agents.service.shell(
            "from inbox.services.delivery import callbacks\n"
            f"callbacks.allow({name!r}, [{url!r}], actor='benchmark')"
        )
        agent = agents.service.new_agent(name)
        for _ in range(40):
            agent.cancel(agent.ask(callback_url=url))
    agents.measure("Two agents' callbacks hang", _for(2))
    agents.sink.released.set()


def reminders(agents):
    count = agents.bench.size(10_000, 500)
    _ask_many(agents.noisy, count, recipient="nagging")
    agents.service.shell(
        "from inbox.models import Request, clock\n"
        "Request.objects.exclude(next_reminder_at=None).update(next_reminder_at=clock.now())"
    )
    what = f"{count:,} reminders due; the notice is a {_STEP_SECONDS} s escalation"
    agents.measure(what, _for(agents.bench.size(4, 1)), "later", due_after=_STEP_SECONDS)


@contextmanager
def _writes_locked(service):
    if url := service.environment.get("ASKHUMAN_DATABASE_URL"):
        with psycopg.connect(url) as connection:
            connection.execute("LOCK inbox_request IN EXCLUSIVE MODE")
            yield
    else:
        path = service.data_dir / "askhuman.sqlite3"
        with closing(sqlite3.connect(path, isolation_level=None, timeout=60)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield


def locked_writes(agents):
    request, reads, writes = agents.quiet.ask(), [], []

    def write(agent):
        with _timed(writes):
            return agent.try_ask().status_code

    with ThreadPoolExecutor(40) as pool, _writes_locked(agents.service):
        statuses = [pool.submit(write, one) for one in [agents.noisy, agents.quiet] * 20]
        is_over, failures = _for(agents.bench.size(14, 1)), []
        while not is_over() and not all(status.done() for status in statuses):
            with _timed(reads):
                agents.quiet.read(request)
            failures += agents.failed_probes()
            time.sleep(0.1)
    refused = sum(status.result() == 503 for status in statuses)
    agents.bench.report(
        "Writes are locked",
        f"reads p99 {percentile(reads, 0.99) * 1000:,.0f} ms, {len(failures)} failed probes, "
        f"{refused} of 40 writes gave 503, the last after {max(writes):.1f} s",
    )


def few_files(bench, sink, start_flood):
    with bench.installation(production=False) as service:
        service.start = _with_few_files(service.start)
        service.serve()
        agents = Neighbours(bench, service, sink, start_flood)
        path = f"/v1/requests/{agents.noisy.ask()['id']}/wait?seconds=30"
        agents.flood("{} waits, with a hard limit of 1,024 files", Flood(2000, path), seconds=3)


def _with_few_files(start):
    def start_limited(*arguments):
        process = start(*arguments)
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_NOFILE, (1024, 1024))
        return process

    return start_limited


CASES = [callbacks, locked_writes, creates, waits, reminders]


def run(bench):
    with noisemaker() as start_flood:
        for production, size in (
            (True, "PostgreSQL, Redis, a worker"),
            (False, "One process, SQLite"),
        ):
            with bench.service(production=production) as service, Sink() as sink:
                bench.heading(size)
                agents = Neighbours(bench, service, sink, start_flood)
                agents.measure("No noise", _for(1))
                for case in CASES:
                    case(agents)
        with Sink() as sink:
            few_files(bench, sink, start_flood)
