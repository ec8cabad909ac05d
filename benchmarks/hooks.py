"""What `askhuman hook` adds to a call that a rule allows, beside loading httpx and Pydantic."""

import json
import resource
import statistics
import subprocess
import sys
import time

from tests.support.server import clean_environment

YARDSTICK = ["-c", "import httpx; from pydantic import BaseModel"]
HOOK = ["-P", "-m", "askhuman", "hook", "claude-code", "--timeout", "600"]
CALL = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Read", "tool_input": {}}


def _measured(arguments, environment):
    """CPU seconds, seconds on the clock, and what was printed."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command, text = [sys.executable, *arguments], json.dumps(CALL)
    printed = subprocess.check_output(command, input=text, text=True, env=environment)
    after, seconds = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - started
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, seconds, printed


def run(bench):
    with bench.service(production=False) as service:
        service.admin.configure(rules=[{"name": "read", "action": "Read", "effect": "allow"}])
        variables = {"ASKHUMAN_BASE_URL": service.url, "ASKHUMAN_API_KEY": service.agent.key}
        environment = clean_environment(**variables)
        pairs = [
            (_measured(HOOK, environment), _measured(YARDSTICK, environment))
            for _ in range(1 + bench.size(30, 2))
        ][1:]
    assert all('"allow"' in hook[2] for hook, _ in pairs), pairs[0]
    for index, measure in enumerate(("CPU time", "time on the clock")):
        hook = statistics.median(one[index] for one, _ in pairs) * 1000
        imports = statistics.median(one[index] for _, one in pairs) * 1000
        figure = f"{hook:.0f} ms, {hook / imports:.0%} of the imports' {imports:.0f} ms"
        bench.report(f"an allowed call, {measure}", figure)
