"""A program on the 0.1.0 client, while a person uses what was added since."""

import subprocess
import sys
import tarfile
from io import BytesIO

import pytest

from tests.support.programs import eventually
from tests.support.server import ROOT, clean_environment

RELEASE = "34402dd"
PROGRAM = """
import sys
import askhuman
from askhuman import AskHumanError, SyncAskHuman

assert askhuman.__file__.startswith(sys.argv[1])
human = SyncAskHuman()

@human.require_approval(conversation="old")
def run(command):
    return "ran"

for line in sys.stdin:
    try:
        outcome = eval(line)
    except AskHumanError as error:
        outcome = f"{type(error).__name__} {error.code} {error}"
    print(outcome, flush=True)
"""
AS_A_PERSON = """
from askhuman import wire
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.browsing import comments
from inbox.services.lifecycle import answers, reading, sending_back
from inbox.services.lifecycle.access import Responder
person = people.save(PersonEntry(email="ana@example.com", enabled=True), actor="test")
ana = Responder.in_browser(person)
request = reading.get({id!r})
comments.add(request, ana, "Between us")
{step}
"""


@pytest.fixture
def released_client(tmp_path):
    command = ["git", "archive", f"{RELEASE}:clients/python", "askhuman"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip("This checkout does not have the history that holds release 0.1.0.")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path, filter="data")
    return tmp_path


def test_it_goes_on_working(service, released_client):
    agent, admin = service.new_agent(), service.admin
    variables = {"ASKHUMAN_BASE_URL": service.url, "ASKHUMAN_API_KEY": agent.key}
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM, str(released_client)],
        cwd=released_client,
        env=clean_environment(**variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as program:

        def outcome(call, person_does=None):
            print(call, file=program.stdin, flush=True)
            if person_does:
                waiting = {"status": "pending"}
                [asked] = eventually(
                    lambda: agent.get("/v1/requests", params=waiting).json()["items"]
                )
                service.shell(AS_A_PERSON.format(id=asked["id"], step=person_does))
            return program.stdout.readline().strip()

        sent_back = outcome("run('test')", "sending_back.send_back(request, ana, 'Which tests?')")
        assert sent_back.startswith("HumanCancelled")
        assert sent_back.endswith("Which tests?")

        allow = "wire.Reply(approved=True, allow={'scope': 'call', 'seconds': 60})"
        assert outcome("run('test')", f"answers.answer(request, {allow}, ana)") == "ran"
        assert outcome("run('test')") == "ran"

        unspent = agent.ask_to_run("run", {"command": "test"})["id"]
        admin.post(f"/api/admin/requests/{unspent}/revoke")
        refusal = outcome(f"human.redeem({unspent!r}, 'run', {{'command': 'test'}})")
        assert refusal.startswith("AskHumanError approval_revoked")
        assert outcome("len(human.list_requests().items)") == "4"

        admin.post(f"/api/admin/agents/{agent.name}/pause")
        assert outcome("run('test')").startswith("AskHumanError agent_paused")
