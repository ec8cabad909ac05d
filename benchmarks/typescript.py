"""The TypeScript client: what it adds to a bare `fetch`, and many questions open at once."""

import json
import subprocess
from pathlib import Path

from benchmarks.support.harness import spread
from tests.support.node import agent_environment, node_command


def run(bench):
    calls, waits = bench.size(500, 10), bench.size(1000, 10)
    with bench.service() as service:
        command = node_command(Path(__file__).with_suffix(".mts"), str(calls), str(waits))
        environment = agent_environment(service, ASKHUMAN_ADMIN_KEY=service.admin.key)
        found = json.loads(subprocess.check_output(command, env=environment, timeout=120))
    bench.report("create with a bare fetch", spread(found["bare"]))
    bench.report("create with the client", spread(found["client"]))
    bench.report(f"answer sent to `wait` returning, of {waits:,} open", spread(found["woken"]))
    bench.report(f"Node's memory with {waits:,} waits open", f"{found['megabytes']:,.0f} MB")
