import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.client.engines import waiting
from tests.support.browser import session_for
from tests.support.node import agent_environment
from tests.support.programs import eventually, free_port, is_listening
from tests.support.server import ASKHUMAN, ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture
def start(service, tmp_path):
    def start(name, *arguments, **variables):
        interpreter = [sys.executable] if name.endswith(".py") else []
        path = f"{ASKHUMAN.parent}{os.pathsep}{os.environ['PATH']}"
        process = subprocess.Popen(
            [*interpreter, EXAMPLES / name, *arguments],
            cwd=tmp_path,
            env=agent_environment(service, PATH=path, **variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield start


def output(process, code=0):
    printed = process.communicate(timeout=120)[0]
    assert process.returncode == code, printed
    return printed


def test_the_python_agent(engine):
    terminal = engine.terminal(sys.executable, EXAMPLES / "python_agent.py")
    terminal.answer("1", "50", "", "yes", "approve")
    terminal.expect("Created Postgres with 50 GB, backups on.")
    assert terminal.finish() == 0


def test_the_shell_gate(service, start):
    approved, rejected = start("shell_gate.sh", "1.4.2"), start("shell_gate.sh", "2.0")
    request = waiting(service.admin, "Deploy 1.4.2 to production?")
    service.admin.answer(request, approved=True)
    service.admin.answer(waiting(service.admin, "Deploy 2.0 to production?"), approved=False)
    assert "Deploying 1.4.2." in output(approved)
    assert service.agent.read(request)["redeemed_at"]
    assert "Deploying" not in output(rejected, 3)


@pytest.mark.both_stores
def test_refunds_need_nobody_then_one_person_then_two(service, start, mail):
    configuration = json.loads((EXAMPLES / "refund_config.json").read_text())
    for route in configuration["routes"].values():
        route["steps"][0]["channels"] = ["mail"]
    service.admin.configure(**configuration, channels=[mail.channel()])

    def vote(role):
        """On a quorum, the link must be opened by its person, signed in."""
        email = f"{role}@example.com"
        cookies = {"askhuman_session": session_for(service, email, "responder")}
        with httpx.Client(cookies=cookies, verify=False) as browser:
            link = mail.reply_url(email)
            [token, *_] = re.findall(
                r'name="csrfmiddlewaretoken" value="(\w+)', browser.get(link).text
            )
            voted = browser.post(link, data={"csrfmiddlewaretoken": token, "choice": "approve"})
        assert voted.status_code == 303

    def approve(role):
        link = mail.reply_url(f"{role}@example.com")
        httpx.post(link, json={"approved": True}, verify=False).raise_for_status()

    small = start("refund_agent.py", "A-1", "12.50")
    assert output(small) == "Decided by small-refunds.\nRefunded 12.50 USD on order A-1.\n"
    assert mail.messages == []

    larger = start("refund_agent.py", "A-2", "300")
    eventually(lambda: len(mail.messages) == 2)
    approve("support")
    assert output(larger) == "Decided by support@example.com.\nRefunded 300.00 USD on order A-2.\n"

    mail.messages.clear()
    largest = start("refund_agent.py", "A-3", "9000")
    request = waiting(service.admin, "Refund 9000.0 USD on order A-3?")
    vote("finance")
    assert service.agent.read(request)["status"] == "pending"
    vote("controller")
    assert "finance@example.com, controller@example.com.\nRefunded 9000.00" in output(largest)


def test_an_agent_is_resumed_by_its_callback_and_not_without_an_answer(service, start, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    secret = service.run("agent", "set", "default", "--callback-url", url).stdout.strip()

    def agent(*words):
        return start("resumable_agent.py", *words, CALLBACK_PORT=str(port), CALLBACK_SECRET=secret)

    def messages(run):
        return json.loads((tmp_path / "runs" / f"{run}.json").read_text())

    listener, first, second = agent("listen"), agent("start", "one"), agent("start", "two")
    one, two = ({"id": output(run).split()[-1].rstrip(".")} for run in (first, second))
    assert "its request is pending" in output(agent("resume", "one"), 1)
    eventually(lambda: is_listening(port))
    forged = {**service.agent.read(one), "status": "answered"}
    assert httpx.post(url, json={"data": {"request": forged}}, verify=False).status_code == 401

    service.agent.cancel(two)
    assert any("Not resuming two: its request is cancelled" in line for line in listener.stdout)
    service.admin.answer(one, answer="eu-west")
    assert any("Resumed one" in line for line in listener.stdout)
    assert messages("one")[1:] == [{"role": "tool", "tool_call_id": "call_0", "content": "eu-west"}]
    assert len(messages("two")) == 1
