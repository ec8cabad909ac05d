"""Each framework's real package, on a scripted model."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.hosts.environments import CLIENT, UV, first_request, npm_folder, python_with, run
from tests.support.node import PACKAGE, node_command

pytestmark = pytest.mark.slow
PROGRAMS = Path(__file__).with_name("programs")
PYTHON = {
    "adk.py": ("google-adk==2.17.1", "refund"),
    "crew.py": ("crewai==1.15.56", "refund"),
    "claude_sdk.py": ("claude-agent-sdk==0.2.205", "mcp__shop__refund"),
}


def refunds(printed):
    return [line[9:] for line in printed.splitlines() if line.startswith("REFUNDED")]


def in_node(program, folder):
    packages = ("@langchain/langgraph@1.8.2", "@openai/agents@0.20.0", "zod@4.7.2")
    (folder / "node_modules").symlink_to(npm_folder(*packages) / "node_modules")
    (folder / "askhuman").symlink_to(PACKAGE / "src")
    return node_command(shutil.copy(PROGRAMS / program, folder))


@pytest.mark.parametrize("program", PYTHON)
def test_only_what_was_approved_runs(program, model, person, variables, start, tmp_path):
    package, tool = PYTHON[program]
    model.script = [(tool, {"order": order}) for order in "ABC"]
    command = [python_with(package), PROGRAMS / program]
    done = start(run, command, tmp_path, MODEL_URL=model.url, **variables)
    shown = person.approves(first_request(person))["action"]["arguments"]
    person.rejects(reason="Not on a Friday")
    person.approves(arguments={"order": "C", "amount": 2})
    assert refunds(done()) == ["A 5", "C 2"]
    assert shown == ({"order": "A"} if "claude" in program else {"order": "A", "amount": 5})
    assert "Not on a Friday" in model.heard
    assert "on purpose" in model.heard


@pytest.mark.parametrize("program", PYTHON)
def test_nothing_runs_when_nobody_can_be_asked(program, model, variables, tmp_path):
    package, tool = PYTHON[program]
    model.script = [(tool, {"order": "A"})]
    wrong = {**variables, "ASKHUMAN_API_KEY": "wrong", "MODEL_URL": model.url}
    printed = run([python_with(package), PROGRAMS / program], tmp_path, **wrong)
    assert refunds(printed) == []
    assert "key is unknown" in printed + model.heard


def test_a_javascript_graph_pauses_until_a_person_decides(person, variables, start, tmp_path):
    done = start(run, in_node("graph.mjs", tmp_path), tmp_path, **variables)
    person.approves(first_request(person))
    person.rejects(reason="Not on a Friday")
    person.approves(arguments={"order": "C", "amount": 2})
    assert done() == "REFUNDED A 5\nNot on a Friday\nREFUNDED C 2\n"
    assert len(person.asked()) == 3


def test_a_javascript_agent_runs_each_approved_call_once(model, person, variables, start, tmp_path):
    model.script = [("refund", {"order": order, "amount": 5}) for order in "AB"]
    done = start(run, in_node("agents.mjs", tmp_path), tmp_path, MODEL_URL=model.url, **variables)
    person.approves(first_request(person))
    person.rejects()
    assert refunds(done()) == ["A 5"]
    assert "already been used" in model.heard
    assert len(person.asked()) == 2


@pytest.mark.parametrize(
    "other",
    [
        "crewai>=1.15.56",
        "google-adk>=2.17.1",
        "strands-agents>=1.72",
        "llama-index-core>=0.14.26",
        "django>=4.2,<4.3",
    ],
)
def test_the_light_client_resolves_beside(other):
    command = [UV, "pip", "compile", "-q", "--no-header", CLIENT / "pyproject.toml", "-"]
    pins = subprocess.run(
        command, input=other, text=True, check=True, stdout=subprocess.PIPE
    ).stdout
    assert other.partition(">")[0] + "==" in pins
    assert "standardwebhooks==" in pins
