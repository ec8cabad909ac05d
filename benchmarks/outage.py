"""How late an agent wakes when Redis is away, and so cannot carry the news between processes."""

import signal

import uvloop

from benchmarks.support import driver, products
from benchmarks.support.harness import spread
from tests.support.programs import Redis


def _wakes(bench, product, state):
    latencies = uvloop.run(driver.wakes(product, waiting=0, samples=bench.size(60, 5)))
    bench.report(f"Answer to wake, Redis {state}", spread(latencies))


def run(bench):
    with Redis() as redis, bench.service(workers=2, redis_url=redis.url) as service:
        product = products.AskHuman(service)
        redis.process.send_signal(signal.SIGSTOP)
        _wakes(bench, product, "frozen")
        redis.stop()
        _wakes(bench, product, "stopped")
