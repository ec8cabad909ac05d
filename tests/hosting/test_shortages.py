"""No room on the disk, few open files and no worker are each named."""

import resource
import sys

import psutil
import pytest

from inbox.management import processes
from inbox.services.operations import health
from tests.support.callers import body_of
from tests.support.programs import eventually

_DOCTOR_WITH_NO_ROOM = """
import resource
from inbox.management import checks
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
print(next(checks.everything()))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process")
def test_a_full_disk_is_named_until_there_is_room(new_service):
    service = new_service(production=False)
    server = psutil.Process(service.serve().pid)
    agent, usual = service.agent, server.rlimit(resource.RLIMIT_FSIZE)
    request = agent.ask()

    server.rlimit(resource.RLIMIT_FSIZE, (100_000, usual[1]))

    for reply in (agent.get("/ready"), agent.try_ask(context="x" * 150_000)):
        assert "disk is full" in body_of(reply, 503)["detail"]
    assert "disk is full" in service.output
    assert "disk is full" in service.shell(_DOCTOR_WITH_NO_ROOM)

    server.rlimit(resource.RLIMIT_FSIZE, usual)

    assert eventually(lambda: agent.get("/ready").is_success and agent.try_ask().is_success)
    assert agent.read(request)["status"] == "pending"


@pytest.mark.both_stores
def test_a_trial_of_the_disk_leaves_nothing_behind(db, settings, tmp_path):
    settings.DATA_DIR = type(settings.DATA_DIR)(tmp_path)

    assert health.has_disk_space()
    assert health.has_disk_space()
    assert not list(tmp_path.iterdir())


def test_few_open_files_are_named_and_leave_the_service_ready(agent, monkeypatch, caplog):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (1024, 1024))
    monkeypatch.setattr(resource, "setrlimit", lambda *_: None)

    processes.prepare(supervised=False)

    [warning] = body_of(agent.get("/ready"))["warnings"]
    assert "only 1,024 files" in warning
    assert warning in caplog.text


def test_a_worker_that_has_gone_quiet_is_named(agent, settings, tick, monkeypatch):
    monkeypatch.setattr(health, "few_open_files", lambda: None)
    settings.REDIS_URL = "redis://127.0.0.1:1"
    health.note_worker()
    assert body_of(agent.get("/ready")) == {"status": "ok"}

    tick(60, work=False)

    assert body_of(agent.get("/ready"))["warnings"] == [health.NO_WORKER]
