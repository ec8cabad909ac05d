"""What the table of scenarios leaves out."""

import json
import subprocess
import tomllib
import uuid

import pytest
from typer.testing import CliRunner

from askhuman import SyncAskHuman
from askhuman.cli import SERVER_COMMANDS, shared
from askhuman.cli.app import app
from inbox.services.intake import asking
from tests.client.engines import waiting
from tests.support.callers import _InProcess
from tests.support.node import agent_environment
from tests.support.programs import free_port
from tests.support.server import ASKHUMAN, ROOT, clean_environment
from tests.support.terminal import Terminal


@pytest.fixture
def run(agent, admin, monkeypatch):
    """Runs a command in this process, on Django in this process."""
    monkeypatch.setattr(
        shared, "SyncAskHuman", lambda **options: SyncAskHuman(**options, transport=_InProcess())
    )
    variables = {"BASE_URL": "http://testserver", "API_KEY": agent.key, "ADMIN_KEY": admin.key}
    for name, value in variables.items():
        monkeypatch.setenv(f"ASKHUMAN_{name}", value)
    return lambda *words, input=None: CliRunner().invoke(app, list(map(str, words)), input=input)


def printed(result):
    assert result.exit_code == 0, result.exception or result.output
    return json.loads(result.stdout)


def test_every_field_can_be_given(run, tmp_path):
    (tmp_path / "a.log").write_text("text")
    words = "--option 30 --option 1 --allow-other --urgency high --conversation run --context -"
    more = ["--attach", tmp_path / "a.log", "--metadata", '{"n": 1}']
    result = run(
        "create", "Which?", *words.split(), *more, input=b"\xef\xbb\xbfdiff \xff\x1b\xc2\x9b"
    )
    request = printed(result)
    assert result.stdout.isascii()
    assert request["context"] == "diff \ufffd\x1b\x9b"
    assert (request["options"], request["metadata"]) == (["30", "1"], {"n": 1})
    assert (request["urgency"], request["conversation"]) == ("high", "run")
    assert (request["allow_other"], len(request["attachments"])) == (True, 1)


def test_a_person_lists_and_answers_by_short_ids(run, agent):
    form = {"type": "object", "properties": {"n": {"type": "integer"}}}
    cases = [
        (agent.ask(options=["a", "b"]), ["--option", "2"], {"selected_option": "b"}),
        (agent.ask(kind="approval"), ["--reject", "--text", "No."], {"approved": False}),
        (agent.ask(), ["--text", "Hi.", "--name", "oncall"], {"respondent": "oncall"}),
        (agent.ask(form=form), ["--data", '{"n": 1}'], {"data": {"n": 1}}),
    ]
    assert len(printed(run("inbox"))["items"]) == 4
    for request, words, expected in cases:
        printed(run("answer", request["id"][:8], *words))
        assert expected.items() <= printed(run("get", request["id"][:8]))["response"].items()
    assert printed(run("inbox"))["items"] == []
    assert len(printed(run("inbox", "--status", "all"))["items"]) == 4


def test_a_short_id_must_name_one_of_the_agents_own_requests(run, agent, new_agent, monkeypatch):
    ids = iter(uuid.UUID(start.ljust(32, "0")) for start in ("abcd1", "abcd2", "abcd3"))
    new_request = asking.new_request

    def with_next_id(*arguments):
        request = new_request(*arguments)
        request.pk = next(ids)
        return request

    monkeypatch.setattr(asking, "new_request", with_next_id)
    for caller in (agent, agent, new_agent("other")):
        caller.ask()
    assert printed(run("cancel", "ABCD1"))["id"].startswith("abcd1")
    assert "Several requests" in str(run("cancel", "abcd").exception)
    assert "No request" in str(run("cancel", "abcd3").exception)


@pytest.mark.parametrize(
    "words",
    [
        "ask",
        "ask Why? --kind guess",
        "ask Why? --wait -1",
        "approve Go? --arguments {}",
        "approve Go? --action a --arguments [1]",
        "approve Go? --action a --arguments {'a':1}",
        'approve Go? --action a --arguments {"a":1,"a":2}',
        "create Why? --attach missing",
        "answer abcd --approve --reject",
        "--mode local inbox",
    ],
)
def test_bad_usage_exits_with_2_and_asks_nobody(run, admin, words):
    assert run(*words.split()).exit_code == 2
    assert admin.requests() == []


def test_a_person_needs_an_admin_token_and_no_agent_key(run, agent, monkeypatch):
    monkeypatch.delenv("ASKHUMAN_API_KEY")
    assert printed(run("get", agent.ask("Mine?")["id"][:8]))["question"] == "Mine?"
    monkeypatch.delenv("ASKHUMAN_ADMIN_KEY")
    assert "Set ASKHUMAN_ADMIN_KEY" in str(run("inbox").exception)


def test_help_lists_every_server_command_and_the_shell_completes(run):
    folder = ROOT / "inbox" / "management" / "commands"
    internal = {"__init__", "engine", "web"}
    assert set(SERVER_COMMANDS) == {one.stem for one in folder.glob("*.py")} - internal
    listed = run("--help").stdout
    assert all(f" {name} " in listed for name in (*SERVER_COMMANDS, "approve", "inbox"))
    asking = {"_ASKHUMAN_COMPLETE": "complete_bash", "COMP_WORDS": "askhuman ap", "COMP_CWORD": "1"}
    assert subprocess.run([ASKHUMAN], env=asking, capture_output=True).stdout == b"approve\n"


def test_a_short_id_is_looked_up_within_the_time_to_wait():
    down = clean_environment(ASKHUMAN_BASE_URL=f"http://127.0.0.1:{free_port()}")
    command = [ASKHUMAN, "wait", "7ec9cb27", "--wait", "0"]
    done = subprocess.run(command, env=down, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Cannot reach" in done.stderr
    assert "Trying again" not in done.stderr


def test_the_version_is_the_packages(run):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert run("--version").stdout == f"askhuman {project['version']}\n"


def test_a_terminal_shows_the_time_left_and_then_the_answer(service, tmp_path):
    variables = {"ASKHUMAN_BASE_URL": service.url, "ASKHUMAN_API_KEY": service.agent.key}
    with Terminal(
        ASKHUMAN, "ask", "Spin?", "--timeout", 600, cwd=tmp_path, **variables
    ) as terminal:
        terminal.expect("s left")
        service.admin.answer(waiting(service.admin, "Spin?"), answer="Done.", respondent="oncall")
        terminal.expect("Answered by oncall.\n│ Done.")
        assert terminal.finish() == 0


def test_a_terminated_gate_withdraws_its_request(service):
    gate = subprocess.Popen([ASKHUMAN, "approve", "Stop?"], env=agent_environment(service))
    request = waiting(service.admin, "Stop?")
    gate.terminate()
    assert gate.wait() == 143
    assert service.agent.read(request)["status"] == "cancelled"
