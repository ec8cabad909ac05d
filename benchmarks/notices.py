"""How soon a notice goes out, and how fast a burst drains through a slow provider."""

import time
from statistics import median

import uvloop

from benchmarks.support import driver, products
from benchmarks.support.harness import spread
from tests.support.programs import eventually
from tests.support.sinks import HttpSink

SLOW_CALL_SECONDS = 0.1


class TimingSink(HttpSink):
    def __init__(self):
        super().__init__()
        self.delay = 0
        self.arrivals = []

    def respond(self, call):
        self.arrivals.append(time.perf_counter())
        time.sleep(self.delay)
        return 200, {}, b""


def first_notice(bench, agent, sink):
    seconds = []
    for _ in range(bench.size(210, 15)):
        sink.arrivals.clear()
        started = time.perf_counter()
        agent.ask()
        seconds.append(eventually(lambda: sink.arrivals)[0] - started)
    bench.report("From the start of the create call to the sink", spread(seconds[10:]))


def _burst_rate(product, sink, count):
    """Timed from the first create call until the sink has answered the last notice."""
    sink.arrivals.clear()
    started = time.perf_counter()
    uvloop.run(driver.create_many(product, count, clients=8))
    eventually(lambda: len(sink.arrivals) >= count, 120)
    return count / (max(sink.arrivals) + SLOW_CALL_SECONDS - started)


def bursts(bench, product, sink):
    count, sink.delay = bench.size(300, 60), SLOW_CALL_SECONDS
    rates = sorted(_burst_rate(product, sink, count) for _ in range(bench.size(7, 1)))
    words = f"median {median(rates):,.0f} a second, from {rates[0]:,.0f} to {rates[-1]:,.0f}"
    bench.report(f"Bursts of {count}, at 100 ms a call", words)


def run(bench):
    for production, size in ((False, "One process, SQLite"), (True, "PostgreSQL, Redis, a worker")):
        with bench.service(production=production) as service, TimingSink() as sink:
            bench.heading(size)
            service.admin.configure(channels=[sink.channel()], default_channels=["hook"])
            first_notice(bench, service.agent, sink)
            bursts(bench, products.AskHuman(service), sink)
