import json
import shlex
import signal
import subprocess
from uuid import uuid4

import pytest

from tests.support.programs import free_port
from tests.support.server import ASKHUMAN, clean_environment

EVENTS = ["PermissionRequest", "PreToolUse"]
DEPLOY = {"command": "./deploy production", "description": "Deploy"}


def prompt(event, tool="Bash", tool_input=DEPLOY):
    return json.dumps(
        {
            "hook_event_name": event,
            "session_id": str(uuid4()),
            "cwd": "/home/dev/shop",
            "permission_mode": "default",
            "tool_name": tool,
            "tool_input": tool_input,
        }
    )


@pytest.fixture
def hook(variables, tmp_path):
    """Starts the hook as Claude Code does."""
    started = []

    def hook(text, *options, command=(ASKHUMAN, "hook", "claude-code"), **changed):
        (path := tmp_path / f"input-{len(started)}").write_text(text)
        with path.open() as stdin:
            process = subprocess.Popen(
                [*command, *options],
                stdin=stdin,
                stdout=subprocess.PIPE,
                cwd=tmp_path,
                env=clean_environment(**{**variables, **changed}),
            )
        started.append(process)
        return process

    yield hook
    for process in started:
        process.kill()
        process.wait()


def output_of(process):
    text, _ = process.communicate(timeout=60)
    assert process.returncode == 0
    return json.loads(text)["hookSpecificOutput"]


SEND_BACK = """
from inbox.services.lifecycle import access, reading, sending_back
sending_back.send_back(reading.get({id!r}), access.Responder("admin", "oncall"), "Which version?")
"""


def test_a_question_reaches_the_model_and_its_next_try_is_threaded(hook, person, service):
    text = prompt("PreToolUse")
    process = hook(text)
    [first] = person.sees()
    service.shell(SEND_BACK.format(id=first["id"]))

    reason = denial_of(process, "PreToolUse")

    assert "Answer their question before you ask again" in reason
    assert reason.endswith("Which version?")
    hook(text)
    assert person.sees()[0]["follows"] == first["id"]


def denial_of(process, event):
    """The reason, in the shape that Claude Code reads for this event."""
    output = output_of(process)
    assert output["hookEventName"] == event
    if event == "PermissionRequest":
        assert output["decision"]["behavior"] == "deny"
        return output["decision"]["message"]
    assert output["permissionDecision"] == "deny"
    return output["permissionDecisionReason"]


def run(*arguments):
    return subprocess.run([ASKHUMAN, *map(str, arguments)], capture_output=True, text=True)


def test_the_printed_settings_fail_closed_and_their_command_works(hook, person):
    settings = json.loads(run("hook", "claude-code", "--settings", "--timeout", 3600).stdout)
    [[entry]] = [one["hooks"] for one in settings["hooks"]["PermissionRequest"]]
    assert (entry["timeout"], entry["onFailure"]) == (3600, "block")
    process = hook(prompt("PermissionRequest"), command=shlex.split(entry["command"]))
    asked = person.approves()
    assert output_of(process)["decision"] == {"behavior": "allow", "updatedInput": DEPLOY}
    assert asked["question"] == "Let Claude Code use Bash in shop?"
    assert (asked["action"]["arguments"], asked["timeout_seconds"]) == (DEPLOY, 3600)
    assert person.asked()[0]["redeemed_at"]


def test_an_edit_replaces_the_input_and_the_model_is_told(hook, person):
    process = hook(prompt("PreToolUse"))
    person.approves(arguments=(edit := {**DEPLOY, "command": "./deploy staging"}))
    output = output_of(process)
    assert (output["permissionDecision"], output["updatedInput"]) == ("allow", edit)
    assert "on purpose" in output["additionalContext"]


def test_claudes_own_questions_are_answered_rather_than_approved(hook, person):
    options = [{"label": "eu", "description": "Near our users"}, {"label": "us"}]
    asked = {"questions": [{"question": text, "options": options} for text in ("Web?", "Data?")]}
    process = hook(prompt("PermissionRequest", "AskUserQuestion", asked))
    web, data = person.sees(2)
    person.answers(data, answer="ap-south")
    person.answers(web, selected_option="eu")
    answers = {"Web?": "eu", "Data?": "ap-south"}
    assert output_of(process)["decision"]["updatedInput"] == {**asked, "answers": answers}


@pytest.mark.parametrize("event", EVENTS)
def test_an_approved_plan_is_shown_as_prose_and_its_input_comes_back(hook, person, event):
    process = hook(prompt(event, "ExitPlanMode", plan := {"plan": "# Steps\n\n1. Back up"}))
    assert person.approves()["context"].endswith(plan["plan"])
    output = output_of(process)
    assert output.get("decision", output)["updatedInput"] == plan


def test_an_edit_is_shown_as_a_diff_and_an_options_preview_as_it_is(hook, person):
    old = "\n".join(f"line {n}" for n in range(40))
    edit = {"file_path": "a.md", "old_string": old, "new_string": old.replace("line 20", "```")}
    hook(prompt("PreToolUse", "Edit", edit))
    diff = person.approves()["context"]
    assert "````diff\n--- a.md\n+++ a.md\n" in diff
    assert " line 19\n-line 20\n+```\n line 21\n" in diff
    assert "line 5" not in diff
    options = [{"label": "Grid", "preview": "[*] [*]"}, {"label": "List"}]
    questions = {"questions": [{"question": "Layout?", "options": options}]}
    hook(prompt("PreToolUse", "AskUserQuestion", questions))
    assert "Preview of Grid:\n\n```\n[*] [*]\n```" in person.sees()[0]["context"]


def test_a_rejection_gives_its_reason_and_its_repeat_reaches_nobody(hook, person):
    text = prompt(event := "PermissionRequest")
    process = hook(text)
    person.rejects(reason="use staging")
    assert denial_of(process, event).endswith("Reason: use staging")
    assert "stop asking" in denial_of(hook(text), event)


@pytest.mark.parametrize("event", EVENTS)
def test_it_denies_on_a_bad_key(hook, event):
    assert "key is unknown" in denial_of(hook(prompt(event), ASKHUMAN_API_KEY="wrong"), event)


def test_it_denies_when_no_service_answers(hook, tmp_path):
    text = prompt(event := "PreToolUse")
    down = hook(text, ASKHUMAN_BASE_URL=f"http://127.0.0.1:{free_port()}")
    unset = hook(text, ASKHUMAN_BASE_URL="", ASKHUMAN_API_KEY="")
    assert "Cannot reach AskHuman" in denial_of(down, event)
    assert "AskHuman got no decision" in denial_of(unset, event)
    assert not list(tmp_path.glob("**/*.sqlite3"))


def test_it_denies_and_withdraws_before_its_time_out(hook, person):
    process = hook(prompt("PreToolUse"), "--timeout", "6")
    assert "No answer came in time" in denial_of(process, "PreToolUse")
    assert [one["status"] for one in person.asked()] == ["cancelled"]


@pytest.mark.parametrize("event", EVENTS)
def test_it_denies_and_withdraws_when_stopped(hook, person, event):
    process = hook(prompt(event))
    person.sees()
    process.send_signal(signal.SIGTERM)
    assert "The hook was stopped" in denial_of(process, event)
    assert [one["status"] for one in person.asked()] == ["cancelled"]


@pytest.mark.parametrize(
    ("text", "event", "cause"),
    [
        ("", "PreToolUse", "JSON"),
        ('{"hook_event_name": "PermissionRequest"}', "PermissionRequest", "session_id"),
    ],
)
def test_it_denies_input_that_it_cannot_read(hook, text, event, cause):
    assert cause in denial_of(hook(text), event)


def test_the_skill_is_installed_and_never_overwritten(tmp_path):
    path = tmp_path / "skills/askhuman/SKILL.md"
    assert run("install-skill", tmp_path / "skills").stdout.strip() == str(path)
    assert path.read_text().startswith("---\nname: askhuman\n")
    path.write_text("My own.")
    again = run("install-skill", path.parent)
    assert (again.returncode, path.read_text()) == (1, "My own.")
    assert "already exists" in again.stderr
