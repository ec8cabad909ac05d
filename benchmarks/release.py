"""The main paths beside an earlier release: `make bench ARGS="release --against REF"`.

Both run at once, and take short turns, so that whatever else the machine does falls on both.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil
import uvloop

from benchmarks.support import driver, products
from tests.support.server import ASKHUMAN, ROOT, clean_environment

_STORES = {"PostgreSQL, Redis and a worker": True, "One process, SQLite": False}
_ASKING = "import askhuman; askhuman.SyncAskHuman(interactive=False).ask('Go ahead?')"
_REST_SECONDS = 1.1  # just over a tick


def _git(*arguments):
    return subprocess.check_output(["git", "-C", ROOT, *arguments])


def _program_of(release):
    """The release's `askhuman`, with the dependencies that it pinned."""
    tree = Path(release).resolve()
    if not (tree / "manage.py").exists():
        commit = _git("rev-parse", "--verify", f"{release}^{{commit}}").decode().strip()
        tree = ROOT / ".venv" / "releases" / commit
        tree.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", tree], input=_git("archive", commit), check=True)
    program = tree / ".venv" / "bin" / "askhuman"
    if not program.exists():
        uv = Path(sys.executable).with_name("uv")
        subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable], cwd=tree, check=True)
        install = [uv, "pip", "install", "-q", "-p", ".venv", "-r", "requirements.txt", "-e", "."]
        subprocess.run(install, cwd=tree, check=True)
    return program


def _cpu_seconds(product):
    root = psutil.Process(product.process.pid)
    return sum(sum(one.cpu_times()[:2]) for one in (root, *root.children(recursive=True)))


def _rest(product):
    """Until it has caught up on background work, which would slow the other's turn."""
    for _ in range(30):
        before = _cpu_seconds(product)
        time.sleep(_REST_SECONDS)
        if _cpu_seconds(product) - before < 0.1:
            return


# Each turn gives its figure, and the number of operations that it took.


async def _reads(bench, product):
    count = bench.size(3000, 100)
    return (await driver.reads(product, product.known_ids, count))[0], count


async def _creates(bench, product):
    count = bench.size(1000, 40)
    return (await driver.create_many(product, count))[0], count


async def _wakes(bench, product):
    count = bench.size(60, 5)
    return median(await driver.wakes(product, waiting=0, samples=count)) * 1000, count


_MEASURES = {"Reads a second": _reads, "Answer to wake, ms": _wakes, "Creates a second": _creates}


def _compare(bench, title, turn, pair):
    figures, costs = {one: [] for one in pair}, {one: [] for one in pair}
    for number in range(bench.size(6, 1)):
        for product in reversed(pair) if number % 2 else pair:
            before = _cpu_seconds(product)
            figure, count = uvloop.run(turn(bench, product))
            _rest(product)
            figures[product].append(figure)
            costs[product].append((_cpu_seconds(product) - before) / count * 1000)
    bench.report(title, _change(*figures.values()))
    if turn is not _wakes:  # most of that turn is spent idle
        bench.report("  the service's CPU for each, ms", _change(*costs.values()))


def _change(then, now):
    changes = sorted(new / old - 1 for old, new in zip(then, now, strict=True))
    return (
        f"{median(then):,.2f} then, {median(now):,.2f} now: {median(changes):+.1%} "
        f"(turns from {changes[0]:+.0%} to {changes[-1]:+.0%})"
    )


def _start(bench, stack, **options):
    product = products.AskHuman(stack.enter_context(bench.service(**options)))
    *_, product.known_ids = uvloop.run(driver.create_many(product, bench.size(300, 40)))
    _rest(product)
    return product


def _first_prompt(program):
    """Seconds from starting a script in a new directory until embedded mode has its question."""
    with tempfile.TemporaryDirectory(prefix="askhuman-bench-") as folder:
        started = time.perf_counter()
        with subprocess.Popen(
            [program.with_name("python"), "-c", _ASKING],
            cwd=folder,
            env=clean_environment(ASKHUMAN_MODE="embedded"),
            stderr=subprocess.PIPE,
        ) as script:
            line = script.stderr.readline()
            seconds = time.perf_counter() - started
            engines = psutil.Process(script.pid).children()
            for process in (script, *engines):
                process.kill()
        assert line.startswith(b"Waiting for a person"), line
    return seconds


def run(bench):
    if not bench.against:
        bench.report("Not run", "name a release with --against")
        return
    programs = _program_of(bench.against), ASKHUMAN
    turns = [list(map(_first_prompt, programs)) for _ in range(bench.size(11, 2))]
    # The first turn caches the bytecode.
    bench.report("Embedded first prompt, new directory, s", _change(*zip(*turns[1:], strict=True)))
    for store, production in _STORES.items():
        bench.heading(f"{store}: {bench.against} then, the working tree now")
        with ExitStack() as stack:
            pair = [_start(bench, stack, production=production, program=one) for one in programs]
            for title, turn in _MEASURES.items():
                _compare(bench, title, turn, pair)
