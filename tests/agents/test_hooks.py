"""What the hook command does for every host. `tests/hosts` runs the hosts themselves."""

import json
import subprocess
import sys
from uuid import uuid4

import pytest

from askhuman import wire
from inbox.services.lifecycle import reading, sending_back
from inbox.services.lifecycle.access import Responder
from tests.support.callers import body_of
from tests.support.programs import eventually
from tests.support.server import clean_environment

EVENTS = {"claude-code": "PreToolUse", "codex": "PreToolUse", "gemini": "BeforeTool"}
ALLOW = [{"name": "shell", "action": "shell", "effect": "allow"}]


def call_of(host, **tool_input):
    call = {"hook_event_name": EVENTS[host], "session_id": str(uuid4()), "tool_name": "shell"}
    return {**call, "tool_input": tool_input}


def hook(host, call, *options, python=(), **variables):
    command = [sys.executable, *python, "-m", "askhuman", *map(str, options), "hook", host]
    settings = {"env": clean_environment(**variables), "capture_output": True, "text": True}
    return subprocess.run(command, input=json.dumps(call), check=True, timeout=60, **settings)


def test_an_allowed_call_uses_the_stored_login_and_loads_no_library(
    service, asker, person, tmp_path
):
    service.admin.configure(rules=ALLOW)
    (tmp_path / "askhuman").mkdir()
    (tmp_path / "askhuman/login.json").write_text(
        json.dumps({"url": service.url, "key": asker.key})
    )
    done = hook("gemini", call_of("gemini"), python=["-Ximporttime"], XDG_STATE_HOME=str(tmp_path))
    assert json.loads(done.stdout) == {"decision": "allow"}
    assert person.asked()[0]["redeemed_at"]
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "askhuman.hooks.forwarder" in loaded
    assert not loaded & {"asyncio", "httpx", "pydantic", "typer"}


def test_it_reaches_the_service_on_a_data_directory(service):
    service.admin.configure(rules=ALLOW)
    assert hook("codex", call_of("codex"), "--data-dir", service.data_dir).stdout == "{}\n"


def test_a_call_that_is_too_large_is_denied_with_the_cause(variables):
    output = json.loads(hook("gemini", call_of("gemini", text="x" * 2**22), **variables).stdout)
    assert output["decision"] == "deny"
    assert f"over the limit of {wire.MAX_BODY_BYTES >> 20} MB" in output["reason"]


def test_what_is_not_the_service_allows_nothing(sink):
    output = json.loads(hook("gemini", call_of("gemini"), ASKHUMAN_BASE_URL=sink.url).stdout)
    assert output["decision"] == "deny"


def poster(agent, host, call):
    options = {"json": call, "params": {"timeout": 60}, "headers": {"Idempotency-Key": "key"}}
    return lambda: body_of(agent.post(f"/v1/hooks/{host}", **options))["output"]


@pytest.mark.parametrize("host", EVENTS)
def test_a_persons_question_reaches_the_model(host, agent, admin, new_person):
    responder = Responder.in_browser(new_person("ana@example.com"))
    post = poster(agent, host, call_of(host, command="deploy"))
    assert post() is None
    [request] = admin.requests()
    sending_back.send_back(reading.get(request["id"]), responder, "Why now?")
    output = json.dumps(post())
    assert '"deny"' in output
    assert "Why now?" in output


def test_gemini_cannot_run_an_argument_that_the_person_removed(agent, admin):
    post = poster(agent, "gemini", call_of("gemini", path="a", recursive=True))
    post()
    admin.answer(admin.requests()[0], approved=True, arguments={"path": "a"})
    assert post()["decision"] == "deny"
    assert not admin.requests()[0]["redeemed_at"]


def test_an_approval_that_the_rules_now_deny_is_not_given(agent, admin):
    post = poster(agent, "gemini", call_of("gemini"))
    post()
    admin.answer(admin.requests()[0], approved=True)
    admin.configure(rules=[{**ALLOW[0], "effect": "deny"}])
    assert "now denies" in post()["reason"]


@pytest.mark.slow
def test_a_waiting_hook_outlasts_a_restart_of_the_service(new_service, start):
    service = new_service()
    server = service.serve()
    variables = {"ASKHUMAN_BASE_URL": service.url, "ASKHUMAN_API_KEY": service.agent.key}
    done = start(hook, "gemini", call_of("gemini"), **variables)
    [request] = eventually(service.admin.requests)
    server.terminate()
    server.wait(30)
    service.serve()
    service.admin.answer(request, approved=True)
    assert json.loads(done().stdout) == {"decision": "allow"}
    assert len(service.admin.requests()) == 1


@pytest.mark.slow
def test_it_starts_an_embedded_engine_when_told_to(tmp_path):
    (config := tmp_path / "config.json").write_text(json.dumps({"rules": ALLOW}))
    options = ["--mode", "embedded", "--data-dir", tmp_path / "data"]
    assert hook("codex", call_of("codex"), *options, ASKHUMAN_CONFIG=str(config)).stdout == "{}\n"
