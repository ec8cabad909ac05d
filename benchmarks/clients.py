"""The Python clients, embedded mode and the command line."""

import asyncio
import subprocess
import sys
import time
from functools import partial

from askhuman import AskHuman, SyncAskHuman
from benchmarks.support.harness import spread
from tests.client.engines import Installation
from tests.support.node import agent_environment
from tests.support.programs import eventually
from tests.support.server import ASKHUMAN, clean_environment

TIMED = "import time; started = time.perf_counter(); {}; print(time.perf_counter() - started)"


def run(bench):
    for statement in ("import askhuman", "from askhuman import AskHuman"):
        command = [sys.executable, "-c", TIMED.format(statement)]
        subprocess.check_output(command, env=clean_environment())  # caches the bytecode
        seconds = [
            float(subprocess.check_output(command, env=clean_environment()))
            for _ in range(bench.size(10, 2))
        ]
        bench.report(statement, spread(seconds))
    first_prompt(bench)
    with bench.service(production=False) as service:
        calls(bench, service)
        for count in bench.size((250, 1000), (20,)):
            asyncio.run(concurrent_questions(bench, service, count))


def first_prompt(bench):
    with bench.installation(production=False) as place, Installation(place.folder) as local:

        def seconds_to_prompt():
            started = time.perf_counter()
            terminal = local.script('human.decide("Which?", options=["Postgres", "BigQuery"])')
            terminal.answer("1")
            seconds = time.perf_counter() - started
            assert terminal.finish() == 0
            return seconds

        def with_no_engine():
            eventually(lambda: not local.engines())
            return seconds_to_prompt()

        bench.report("embedded first prompt, new data directory", f"{with_no_engine():.2f} s")
        for state, measure in (("existing", with_no_engine), ("engine up", seconds_to_prompt)):
            seconds = [measure() for _ in range(bench.size(5, 1))]
            bench.report(f"embedded first prompt, {state}", spread(seconds))


def calls(bench, service):
    with SyncAskHuman(service.url, service.agent.key) as human:
        request = human.create("Go ahead?")
        bench.time("blocking client: create", lambda: human.create("Go ahead?"), 300)
        bench.time("blocking client: get", lambda: human.get(request.id), 300)
    with asyncio.Runner() as runner:
        client = AskHuman(service.url, service.agent.key)
        bench.time("async client: create", lambda: runner.run(client.create("Go ahead?")), 300)
        bench.time("async client: get", lambda: runner.run(client.get(request.id)), 300)
        runner.run(client.aclose())
    for words in (["create", "Go ahead?"], ["get", request.id[:8]]):
        command = partial(subprocess.check_output, [ASKHUMAN, *words])
        bench.time(f"askhuman {words[0]}", partial(command, env=agent_environment(service)), 8)


async def concurrent_questions(bench, service, count):
    async with AskHuman(service.url, service.agent.key) as human:
        name, started = f"run-{count}", time.process_time()
        creating = (human.create("Go ahead?", conversation=name) for _ in range(count))
        waits = asyncio.gather(*map(human.outcome, await asyncio.gather(*creating)))
        await asyncio.sleep(2)  # until they are all parked
        await human.cancel_conversation(name)
        assert {request.status for request in await waits} == {"cancelled"}
        each = (time.process_time() - started) / count * 1000
    bench.report(f"{count:,} questions at once on one client", f"{each:.2f} ms of CPU each")
