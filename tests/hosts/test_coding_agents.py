"""The real Claude Code, Codex and Gemini CLI, with the settings that `askhuman hook` prints."""

import json
import sys

import pytest

from tests.hosts.environments import npm_folder, python_with, run
from tests.support.server import ASKHUMAN

pytestmark = pytest.mark.slow


def claude_code(home, model, settings):
    libraries = python_with("claude-agent-sdk==0.2.205").parents[1]
    [program] = libraries.glob("lib/*/site-packages/claude_agent_sdk/_bundled/claude")
    command = [
        program,
        "-p",
        "Go.",
        "--settings",
        json.dumps(settings),
        "--permission-mode=default",
    ]
    allowed = ["--allowedTools", "Bash"] if "PreToolUse" in settings["hooks"] else []
    return [*command, *allowed], {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "none"}


def codex(home, model, settings):
    (home / ".codex").mkdir()
    (home / ".codex/hooks.json").write_text(json.dumps(settings))
    is_prompted = "PermissionRequest" in settings["hooks"]
    (home / ".codex/config.toml").write_text(f"""
        model = "scripted"
        model_provider = "scripted"
        sandbox_mode = "{"read-only" if is_prompted else "danger-full-access"}"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features = {{ plugins = false, apps = false, shell_snapshot = false }}
        model_providers.scripted = {{ name = "Scripted", base_url = "{model.url}/v1" }}
    """)
    program = npm_folder("@openai/codex@0.177.4") / "node_modules/.bin/codex"
    # A user trusts a new hook in Codex's own /hooks screen.
    options = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
    if is_prompted:
        options.append("--approve-for-me")  # `exec` would never prompt otherwise
    return [program, "exec", *options, "Go."], {}


def gemini(home, model, settings):
    own = {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"useRipgrep": False},
    }
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text(json.dumps({**own, **settings}))
    program = npm_folder("@google/gemini-cli@0.72.0") / "node_modules/.bin/gemini"
    variables = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": "none"}
    command = [program, "--approval-mode=yolo", "--model=gemini-2.5-flash", "--prompt=Go."]
    return command, {**variables, "GEMINI_CLI_NO_RELAUNCH": "1"}


HOSTS = {
    "claude-code": (claude_code, "Bash", "command", ["--before", "Bash"]),
    "codex": (codex, "exec_command", "cmd", ["--before", "Bash"]),
    "gemini": (gemini, "run_shell_command", "command", []),
}


def printed_settings(home, host, options, variables):
    return run([ASKHUMAN, "hook", host, "--settings", *options], home, **variables)


def made(home):
    return sorted(path.stem for path in home.glob("*.made"))


@pytest.mark.parametrize("host", HOSTS)
def test_only_what_was_approved_runs(host, model, person, variables, start, tmp_path):
    prepare, tool, argument, options = HOSTS[host]
    settings = json.loads(printed_settings(tmp_path, host, options, variables))
    command, own = prepare(tmp_path, model, settings)
    model.script = [(tool, {argument: f"touch {name}.made"}) for name in "abc"]
    done = start(run, command, tmp_path, **variables, **own)
    assert person.approves()["action"]["arguments"] == {"command": "touch a.made"}
    person.rejects(reason="Not on a Friday")
    person.approves(arguments={"command": "touch edited.made"})
    done()
    assert made(tmp_path) == ["a", "edited"]
    assert "Not on a Friday" in model.heard
    assert [bool(one["redeemed_at"]) for one in person.asked()] == [True, False, True]


@pytest.mark.parametrize("host", HOSTS)
def test_nothing_runs_when_the_hook_cannot_start(host, model, variables, tmp_path):
    prepare, tool, argument, options = HOSTS[host]
    settings = printed_settings(tmp_path, host, options, variables)
    assert sys.executable in settings
    broken = json.loads(settings.replace(sys.executable, str(tmp_path / "removed/python")))
    command, own = prepare(tmp_path, model, broken)
    model.script = [(tool, {argument: "touch a.made"})]
    run(command, tmp_path, **variables, **own)
    assert (model.script, made(tmp_path)) == ([], [])


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_the_agents_own_prompts_go_to_a_person(host, model, person, variables, start, tmp_path):
    prepare, tool, argument, _ = HOSTS[host]
    settings = json.loads(printed_settings(tmp_path, host, [], variables))
    command, own = prepare(tmp_path, model, settings)
    leave = {"sandbox_permissions": "require_escalated", "justification": "It writes a file."}
    extra = leave if host == "codex" else {}
    model.script = [(tool, {argument: f"touch {name}.made", **extra}) for name in "ab"]
    done = start(run, command, tmp_path, **variables, **own)
    assert not person.approves()["action"]["editable"]
    person.rejects(reason="Not on a Friday")
    done()
    assert made(tmp_path) == ["a"]
    assert "Not on a Friday" in model.heard
