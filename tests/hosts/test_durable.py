"""The workflow examples: the person answers while no worker is running."""

import subprocess
from uuid import uuid4

import pytest

from tests.hosts.environments import conda_program, environment, first_request, python_with, run
from tests.support.programs import eventually, free_port, is_listening
from tests.support.server import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def temporal(tmp_path):
    port = free_port()
    command = [conda_program("temporal", "temporalio-cli=1.7.0"), "server", "start-dev"]
    options = ["--headless", "--ip", "127.0.0.1", "--port", str(port), "--log-level", "never"]
    with subprocess.Popen([*command, *options], env=environment(tmp_path)) as server:
        try:
            eventually(lambda: is_listening(port))
            yield {"TEMPORAL_ADDRESS": f"127.0.0.1:{port}"}
        finally:
            server.terminate()


@pytest.mark.parametrize("engine", ["temporal", "dbos"])
def test_a_workflow_outlives_its_worker(engine, request, person, variables, tmp_path):
    if engine == "temporal":
        variables = {**variables, **request.getfixturevalue("temporal")}
    python, order = python_with("temporalio==1.38.0", "dbos==3.9.0"), uuid4().hex
    command = [python, ROOT / f"examples/durable/{engine}_refund.py", order, "40"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(tmp_path, **variables)) as worker:
        try:
            asked = first_request(person)
        finally:
            worker.kill()
    person.approves(asked)
    assert f"Refunded 40 on {order}." in run(command, tmp_path, **variables)
    assert [bool(one["redeemed_at"]) for one in person.asked()] == [True]
