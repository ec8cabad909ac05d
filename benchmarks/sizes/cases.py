"""What a case is, how it is timed, and the inputs that cases share."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psycopg

from benchmarks.support.driver import QUESTION
from tests.support.callers import Agent
from tests.support.dovecot import write_certificate
from tests.support.programs import eventually
from tests.support.server import Service
from tests.support.vendors.push import PushService

QUESTIONS = "one line; {1} KB of context and {1} arguments"
_PARAGRAPH = "The customer was **charged twice** for [one parcel](https://example.com/1042).\n\n"
_DUE = "SELECT 1 FROM inbox_delivery WHERE status = 'pending' AND due_at <= now() LIMIT 1"


@dataclass
class Case:
    """`stage(site, size)` is a generator. It sets up, yields one turn's function, and tidies."""

    name: str
    stage: Callable
    small: int
    large: int
    inputs: str  # the two sizes in words
    times: int = 15


@dataclass
class Site:
    """A running service, and the stopwatch of the case that is using it."""

    service: Service
    pushes: PushService
    certificate: Path  # which the service trusts
    agent: Agent | None = None  # new for each case and size
    seconds: dict = field(default_factory=lambda: defaultdict(list))

    @property
    def admin(self):
        return self.service.admin

    @contextmanager
    def timing(self, step):
        started = time.perf_counter()
        yield
        self.seconds[step].append(time.perf_counter() - started)

    def finish_sending(self):
        with psycopg.connect(self.service.environment["ASKHUMAN_DATABASE_URL"]) as database:
            database.autocommit = True
            eventually(lambda: not database.execute(_DUE).rowcount, 120)


@contextmanager
def site_for(bench):
    with ExitStack() as stack:
        pushes = stack.enter_context(PushService())
        service = stack.enter_context(bench.installation(ASKHUMAN_PUSH_HOSTS=pushes.host))
        certificate = write_certificate(service.folder / "mail.pem")
        service.environment |= {
            "SSL_CERT_FILE": str(certificate),
            "ASKHUMAN_PUBLIC_URL": service.url,
        }
        service.serve("--workers", 1)
        yield Site(service, pushes, certificate)


def medians(site, case, size, times):
    """The seconds that each step takes, after one turn to warm up."""
    site.agent = site.service.new_agent()
    with contextmanager(case.stage)(site, size) as turn:
        turn()
        site.seconds.clear()
        for _ in range(times):
            turn()
    return {step: statistics.median(seconds) for step, seconds in site.seconds.items()}


def wait_for(check):
    """Like `eventually`, which looks too seldom to time anything."""
    deadline = time.monotonic() + 120
    while not check():
        assert time.monotonic() < deadline, "Nothing arrived in two minutes."
        time.sleep(0.002)


def arguments(count):
    return {f"field_{number}": f"value {number}" for number in range(count)}


def prose(kilobytes):
    return _PARAGRAPH * (kilobytes * 1000 // len(_PARAGRAPH))


def question(size):
    """An approval with that many kilobytes of context, and as many arguments."""
    fields = {"question": QUESTION, "kind": "approval"}
    if size:
        action = {"name": "refund", "arguments": arguments(size)}
        fields |= {"context": prose(size), "action": action}
    return fields


def addresses(count, prefix="person"):
    return [f"{prefix}-{number}@example.com" for number in range(count)]


def team(members, channels=(), **choices):
    """Settings in which the route `team` asks each of these people."""
    return {
        "people": [{"email": email, "role": "member", **choices} for email in members],
        "teams": {"team": {"members": members}},
        "channels": list(channels),
        "routes": {
            "team": {"steps": [{"teams": ["team"], "channels": [c["id"] for c in channels]}]}
        },
    }
