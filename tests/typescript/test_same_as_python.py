"""A model is told the same, whichever client carries out its tool call."""

import json
import subprocess

from askhuman import SyncAskHuman
from askhuman.tools import handle_tool
from tests.support.node import DRIVER, agent_environment, node_command


def requests_of_every_outcome(agent, admin):
    def to_run(amount, **fields):
        return agent.ask_to_run("refund", {"amount": amount, "to": "é"}, editable=True, **fields)

    expired, cancelled = agent.ask(timeout_seconds=0.01), agent.ask()
    agent.post(f"/v1/requests/{cancelled['id']}/cancel", json={"reason": "{id} is moot"})
    form = {"type": "object", "properties": {"count": {"type": "integer"}}}
    return [
        agent.ask(),
        agent.ask(kind="notification"),
        cancelled,
        admin.answer(agent.ask(), answer="Blue", respondent="{arguments} $&"),
        admin.answer(agent.ask(options=["a", "b"]), selected_option="b"),
        admin.answer(agent.ask(form=form), data={"count": 2}),
        admin.answer(to_run(1), approved=True),
        admin.answer(to_run(2), approved=True, answer="ok", arguments={"amount": 1, "to": "é"}),
        admin.answer(to_run(3), approved=False),
        admin.answer(to_run(4, conversation="same words"), approved=False, answer="use staging"),
        to_run(4, conversation="same words"),
        agent.wait(expired),
    ]


def test_tool_results_are_the_same(service):
    requests = requests_of_every_outcome(service.agent, service.admin)
    calls = [
        *(("get_human_response", {"request_id": one["id"]}) for one in requests),
        ("wait_for_human", {"request_id": requests[0]["id"], "seconds": 0.01}),
        ("cancel_human_request", {"request_id": requests[-1]["id"]}),
        ("get_human_response", {"request_id": "unknown"}),
        ("wait_for_human", {"request_id": "unknown", "seconds": "5"}),
        ("ask_human", {"question": "Well?", "callback_url": "https://example.com"}),
        ("ask_human", {"question": "Which?", "kind": "decision"}),
        ("ask_human", {"question": ""}),
        ("ask_human", {"question": "Which?", "options": "eu, us"}),
        ("ask_human", {"question": "Which?", "options": [{"label": "eu"}, {"label": "eu"}]}),
        ("ask_human", {"question": "When?", "timeout_seconds": "10m"}),
        ("ask_human", "[]"),
        ("constructor", {}),
    ]
    lines = [{"n": n, "method": "handleTool", "args": call} for n, call in enumerate(calls)]
    output = subprocess.check_output(
        node_command(DRIVER),
        input="".join(f"{json.dumps(line)}\n" for line in lines),
        env=agent_environment(service),
        text=True,
    )
    results = {line["n"]: line["result"] for line in map(json.loads, output.splitlines())}
    with SyncAskHuman(service.url, service.agent.key) as human:
        assert results == {n: handle_tool(human, *call) for n, call in enumerate(calls)}
