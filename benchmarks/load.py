"""Throughput, wake time and notices, beside the peers on the same PostgreSQL server."""

import asyncio
import time
from contextlib import contextmanager
from functools import partial
from statistics import median

import uvloop

from benchmarks.support import driver, products
from benchmarks.support.harness import megabytes, spread
from tests.support.sinks import MailSink

DBOS = "DBOS 3.9, in process"
_AWAITHUMANS = "awaithumans 0.1.12"
SERVERS = {
    _AWAITHUMANS: products.awaithumans,
    "two web processes": partial(products.askhuman, workers=2),
    "one web process": products.askhuman,
    "one process, SQLite": partial(products.askhuman, production=False),
}


class _SlowMail(MailSink):
    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        await asyncio.sleep(0.1)
        self.messages.append(envelope)
        return "250 OK"


# Each measure gives a score, in which more is better, and the words to report.


def _rate(per_second, latencies, *_):
    return per_second, f"{per_second:,.0f}/s, {spread(latencies)}"


async def _creates(bench, product, mail):
    return _rate(*await driver.create_many(product, bench.size(4000, 100)))


async def _large_creates(bench, product, mail):
    return _rate(*await driver.create_many(product, bench.size(600, 40), context=_large_context()))


def _large_context():
    return "\n".join(f"+ line {n}: {hash(str(n)):x}" for n in range(3300))


async def _reads(bench, product, mail):
    *_, ids = await driver.create_many(product, bench.size(500, 40))
    return _rate(*await driver.reads(product, ids, bench.size(8000, 200)))


async def _drive(load, product, **options):
    if isinstance(product, products.Dbos):
        return product.run(load, **options)
    return await load(product, **options)


async def _round_trips(bench, product, mail):
    return _rate(*await _drive(driver.round_trips, product, count=bench.size(3000, 64)))


async def _notices(bench, product, mail):
    await _mail_burst(product, mail, 10)  # both load their mail code on first use
    count, started = bench.size(300, 20), time.perf_counter()
    await _mail_burst(product, mail, count)
    rate = count / (time.perf_counter() - started)
    return rate, f"{rate:,.0f}/s"


async def _mail_burst(product, mail, count):
    mail.messages.clear()
    # With 32 clients the peer runs out of database connections, and fails.
    await driver.create_many(product, count, clients=4, notify=True)
    async with asyncio.timeout(60):
        while len(mail.messages) < count:
            await asyncio.sleep(0.005)


async def _wakes(waiting, bench, product, mail):
    samples = 30 if isinstance(product, products.AwaitHumans) else 200
    sizes = {"waiting": bench.size(waiting, waiting // 50), "samples": bench.size(samples, 5)}
    latencies = await _drive(driver.wakes, product, **sizes)
    return 1 / median(latencies), spread(latencies)


async def _crowd(bench, product, mail):
    memory = []
    latencies = await driver.wakes(
        product,
        waiting=bench.size(10_000, 100),
        samples=bench.size(100, 5),
        while_parked=lambda: memory.extend(megabytes(product.process)),
        wake_all=True,
    )
    used = f"{max(memory):,.0f} MB in the largest process, {sum(memory):,.0f} MB in all"
    return 1 / median(latencies), f"{spread(latencies)}; all woken; {used}"


PAUSE_MEASURES = {
    "Ask, wait, answer round trips, 32 agents": _round_trips,
    "Answer to wake": partial(_wakes, 0),
}
_MEASURES = {
    "Creates, 32 clients": _creates,
    "Creates with 100 KB of context": _large_creates,
    "Reads, 32 clients": _reads,
    "Emails, server taking 100 ms": _notices,
    "Answer to wake, 1,000 waiting": partial(_wakes, 1000),
    "Answer to wake, 10,000 waiting": _crowd,
}


def _cause(error):
    return _cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else repr(error)


@contextmanager
def _started(bench, name, mail):
    """Fresh and warmed up, so that no measure inherits another's backlog."""
    if name == DBOS:
        yield products.Dbos(bench)
        return
    with SERVERS[name](bench, mail) as product:
        time.sleep(bench.size(2, 0))  # the worker is still loading
        uvloop.run(driver.create_many(product, driver.WARM_UP))
        yield product


def _measure(bench, measure, name, mail):
    with _started(bench, name, mail) as product:
        try:
            return uvloop.run(measure(bench, product, mail))
        except (ExceptionGroup, OSError, driver.Failed) as error:
            return None, f"failed: {_cause(error)}"


def compare(bench, measures, contenders):
    """Each contender's score is also given against the first's."""
    peer, *_ = contenders
    with _SlowMail() as mail:
        for title, measure in measures.items():
            bench.heading(title)
            scores = {}
            for name in contenders:
                scores[name], words = _measure(bench, measure, name, mail)
                if name != peer and scores[name] and scores[peer]:
                    words += f" ({scores[name] / scores[peer]:.2f} times as quick as the first)"
                bench.report(name, words)


def run(bench):
    compare(bench, _MEASURES, SERVERS)
