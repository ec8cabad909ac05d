"""`askhuman login`, and who then uses what it stored."""

import json
import re
import stat
import subprocess

import httpx
import pytest

from askhuman import AskHumanError, SyncAskHuman
from askhuman.transport import endpoints, stored_login
from tests.agents.test_claude_code import output_of, prompt
from tests.agents.test_mcp import connected, over_stdio
from tests.support.browser import session_for
from tests.support.callers import Agent
from tests.support.node import node_command
from tests.support.programs import eventually
from tests.support.server import ASKHUMAN, clean_environment

ME, URL = "engineer@example.com", "https://ask.example.com"
_ANSWER = """
from askhuman import wire
from inbox.services.accounts import people
from inbox.services.lifecycle import access, answers, reading
responder = access.Responder.in_browser(people.find({email!r}))
answers.answer(reading.get({id!r}), wire.Reply(**{reply!r}), responder)
"""
_ASK_IN_TYPESCRIPT = """
import { AskHuman } from "askhuman";
console.log((await new AskHuman().notify("Built.")).requested_by);
try { new AskHuman({ baseUrl: "https://other.example.com" }); }
catch (e) { console.log(e.message); }
"""


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)


def code_at(link, service):
    cookies = {"askhuman_session": session_for(service, ME, "member")}
    with httpx.Client(cookies=cookies) as browser:
        form = dict(re.findall(r'<input[^>]* name="(\w+)" value="([^"]*)"', browser.get(link).text))
        return re.search(r"<pre><code>([\w-]+)<", browser.post(link, data=form).text)[1]


def log_in(service):
    command = [ASKHUMAN, "login", service.url, "--name", "laptop"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=clean_environment(), text=True, **pipes) as process:
        link = next(line.strip() for line in process.stdout if "http" in line)
        said, _ = process.communicate(f"mistyped\n{code_at(link, service)}\n", timeout=60)
    assert process.returncode == 0, said
    return said


def run(*command):
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_after_a_login_nothing_needs_a_variable(state, service, tmp_path):
    assert f"now ask {ME}" in log_in(service)
    replaced = stored_login.read().key
    log_in(service)
    key, path = stored_login.read().key, stored_login.path()

    assert [stat.S_IMODE(one.stat().st_mode) for one in (path, path.parent)] == [0o600, 0o700]
    with SyncAskHuman() as human:
        assert human.notify("Built.").agent == f"laptop of {ME}"
    assert json.loads(run(ASKHUMAN, "ask", "Built.", "--kind=notification"))["requested_by"] == ME
    assert "--data-dir" not in run(ASKHUMAN, "hook", "claude-code", "--settings")
    (script := tmp_path / "ask.mts").write_text(_ASK_IN_TYPESCRIPT)
    assert run(*node_command(script)).splitlines() == [ME, "Give apiKey, or set ASKHUMAN_API_KEY."]
    run(ASKHUMAN, "logout")
    assert not path.exists()
    for dead in (replaced, key):
        with Agent.over_http(service.url, dead) as agent:
            assert agent.try_ask().status_code == 401


@pytest.mark.slow
def test_after_a_login_the_hook_and_mcp_ask_as_the_personal_agent(state, service, tmp_path):
    log_in(service)

    def answer(**reply):
        [request] = eventually(lambda: service.admin.requests(status="pending"))
        assert (request["agent"], request["requested_by"]) == (f"laptop of {ME}", ME)
        service.shell(_ANSWER.format(id=request["id"], email=ME, reply=reply))

    (given := tmp_path / "input").write_text(prompt("PreToolUse"))
    command = [ASKHUMAN, "hook", "claude-code", "--timeout", "60"]
    with (
        given.open() as stdin,
        subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.PIPE, env=clean_environment()
        ) as hook,
    ):
        answer(approved=True)
        assert output_of(hook)["permissionDecision"] == "allow"

    with connected(over_stdio(ASKHUMAN, "mcp", XDG_STATE_HOME=str(tmp_path / "state"))) as host:
        asked = host.call("ask_human", question="Which region?")
        answer(answer="Dublin")
        assert host.call("wait_for_human", request_id=asked["id"])["response"]["answer"] == "Dublin"


@pytest.mark.parametrize(
    ("variables", "is_used"),
    [
        ({}, True),
        ({"MODE": "remote"}, True),
        ({"BASE_URL": f"{URL}/"}, True),
        ({"BASE_URL": "https://other.example.com"}, False),
        ({"BASE_URL": URL, "API_KEY": "another"}, False),
        ({"MODE": "embedded"}, False),
        ({"DATA_DIR": "here"}, False),
    ],
)
def test_a_stored_key_is_used_only_where_nothing_else_was_chosen(
    state, monkeypatch, variables, is_used
):
    stored_login.write(stored_login.Login(url=URL, key="stored"))
    for name, value in variables.items():
        monkeypatch.setenv(f"ASKHUMAN_{name}", value)

    assert bool(endpoints.login_in_use(None, None, None, None, None)) == is_used
    if "BASE_URL" in variables or is_used:
        assert (SyncAskHuman().session.endpoint.key == "stored") == is_used


def test_a_damaged_login_is_named(state):
    stored_login.write(stored_login.Login(url=URL, key="stored"))
    stored_login.path().write_text("{")

    with pytest.raises(AskHumanError, match="run `askhuman login` again"):
        SyncAskHuman()


def test_the_requester_is_given_found_or_read_from_the_environment(service, monkeypatch):
    other = "colleague@example.com"
    for email in (ME, other):
        session_for(service, email, "member")
    monkeypatch.setenv("ASKHUMAN_REQUESTED_BY", ME)

    with SyncAskHuman(service.url, service.agent.key) as human:
        given = (None, other, lambda: other, lambda: None)
        found = [human.notify("Built.", requested_by=one).requested_by for one in given]

    assert found == [ME, other, other, None]
