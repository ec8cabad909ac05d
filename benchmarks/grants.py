"""A call that a standing approval passes, against one that a plain rule passes.

It should cost at most 1.5 times as much, and an agent with no grants should notice nothing.
"""

import statistics
import time

_GRANT = """
from askhuman import wire
from inbox.services.accounts import keys, people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.intake import asking
from inbox.services.lifecycle import answers
from inbox.services.lifecycle.access import Responder
ana = Responder.in_browser(people.save(PersonEntry(email="ana@example.com"), actor="bench"))
for name in ["granted", *(f"tool-{{n}}" for n in range({count} - 1))]:
    question = wire.Question(question="Run?", kind="approval", action={{"name": name}})
    request, _ = asking.ask(keys.agent_named({agent!r}), question)
    reply = wire.Reply(approved=True, allow={{"scope": "tool", "seconds": 3600}})
    answers.answer(request, reply, ana)
"""


def script(agent, count):
    """Gives an agent standing approvals, of which the oldest is for the tool `granted`."""
    return _GRANT.format(agent=agent, count=count)


def _medians(calls, times):
    """Asking and redeeming. The calls take turns, so that noise falls on all alike."""
    seconds = [[] for _ in calls]
    for n in range(times):
        for (agent, name), taken in zip(calls, seconds, strict=True):
            started = time.perf_counter()
            request = agent.ask_to_run(name, {"n": n}, conversation="run")
            assert agent.redeem(request, name, {"n": n}).is_success
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken) * 1000 for taken in seconds]


def run(bench):
    times = bench.size(300, 5)
    with bench.service() as service, bench.service() as untouched:
        for one in (service, untouched):
            one.admin.configure(rules=[{"name": "plain", "action": "ruled", "effect": "allow"}])
        busy = service.new_agent("busy")
        service.shell(script("busy", 50))
        calls = [(untouched.agent, "ruled"), (service.agent, "ruled"), (busy, "granted")]
        plain, beside, granted = _medians(calls, times)
        bench.report("Ask and redeem by a rule, with no grants anywhere", f"{plain:.1f} ms")
        bench.report("The same, while another agent has 50", f"{beside / plain:.2f} times that")
        bench.report("By the oldest of those 50 grants", f"{granted / plain:.2f} times that")
