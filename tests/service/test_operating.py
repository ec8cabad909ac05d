"""What an operator watches, and what happens when a store goes away."""

import errno
import json
import secrets
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import pytest
from django.core.management import CommandError
from prometheus_client.parser import text_string_to_metric_families

from inbox.management import backups, base
from inbox.runtime import capacity
from inbox.services.operations import archive
from tests.support.callers import body_of
from tests.support.programs import Postgres, eventually
from tests.support.server import ROOT, Service, clean_environment


def test_metrics_take_a_token_and_tell_of_the_backlog(agent, admin, client, sink, tick, settings):
    settings.METRICS_TOKEN = "for-prometheus"
    admin.configure(channels=[sink.channel()], default_channels=["hook"])
    agent.cancel(agent.ask())
    agent.ask()
    tick(60, work=False)

    assert (client.get("/metrics").status_code, agent.get("/metrics").status_code) == (401, 403)
    page = client.get("/metrics", headers={"Authorization": "Bearer for-prometheus"})

    families = text_string_to_metric_families(page.content.decode())
    values = {(one.name, *one.labels.values()): one.value for f in families for one in f.samples}
    assert values["askhuman_open_requests", "default"] == 1
    assert values["askhuman_recently_ended_requests", "cancelled"] == 1
    assert values["askhuman_owed_deliveries", "hook"] == 1
    assert values["askhuman_delivery_delay_seconds", "hook"] >= 60


def test_the_deployment_checks_are_clean_under_https(tmp_path):
    variables = {
        "ASKHUMAN_PUBLIC_URL": "https://ask.example.com",
        "ASKHUMAN_SECRET_KEY": secrets.token_urlsafe(48),
    }
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]

    checked = subprocess.run(
        command, cwd=tmp_path, env=clean_environment(**variables), capture_output=True, text=True
    )

    assert (checked.returncode, checked.stderr) == (0, "")


def test_overload_is_refused_and_passes(new_service):
    service = new_service(production=False)
    service.serve()
    head = f"POST /v1/requests HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {service.agent.key}"
    call = f'{head}\r\nContent-Length: 16\r\n\r\n{{"question":"?"}}'.encode()
    with ExitStack() as stack:
        # Every write now waits for this lock, so calls pile up.
        database = sqlite3.connect(service.data_dir / "askhuman.sqlite3", isolation_level=None)
        stack.enter_context(closing(database)).execute("BEGIN IMMEDIATE")
        for _ in range(capacity.MAX_QUEUED + 10):
            stack.enter_context(socket.create_connection(("127.0.0.1", service.port))).sendall(call)

        assert body_of(service.agent.try_ask(), 503)["code"] == "unavailable"

    assert eventually(lambda: service.agent.try_ask().is_success, 60)


def test_everything_works_while_redis_is_frozen_or_gone(new_service, redis, sink):
    service = new_service(production=True, redis_url=redis.url, ASKHUMAN_LOG_LEVEL="info")
    service.serve()
    agent = service.agent
    service.admin.configure(channels=[sink.channel()], default_channels=["hook"])

    def ask_notify_and_wake():
        request = agent.ask(context="for your eyes only")
        with ThreadPoolExecutor() as pool:
            woken = pool.submit(agent.wait, request)
            link = sink.reply_url(request)
            assert httpx.post(link, json={"answer": "Yes"}).status_code == 200
            assert woken.result()["status"] == "answered"
        return link.rpartition("/")[2]

    tokens = [ask_notify_and_wake()]
    for fault in (lambda: redis.process.send_signal(signal.SIGSTOP), redis.stop, redis.start):
        fault()
        tokens.append(ask_notify_and_wake())

    logged = [json.loads(line) for line in service.output.splitlines() if line.startswith("{")]
    assert sum(line["message"] == "request.answered" for line in logged) == 4
    assert not any(secret in service.output for secret in (*tokens, agent.key, "your eyes"))


def test_a_database_outage_gives_503_and_passes(tmp_path):
    with Postgres() as postgres, Service(tmp_path, database_url=postgres.url()) as service:
        service.serve()
        request = service.agent.ask()

        postgres.stop()

        refused = service.agent.try_ask()
        assert (body_of(refused, 503)["code"], refused.headers["Retry-After"]) == (
            "unavailable",
            "1",
        )
        assert [service.agent.get(path).status_code for path in ("/health", "/ready")] == [200, 503]
        postgres.start()
        eventually(lambda: service.agent.get("/ready").is_success)
        assert eventually(lambda: service.agent.cancel(request).is_success)


@pytest.mark.both_stores
@pytest.mark.parametrize("command", [["export", "backup.gz"], ["restore"]])
def test_backups_refuse_a_place_with_no_installation(new_service, command):
    service = new_service()
    done = service.run(*command, check=False)

    assert (done.returncode, "There is no installation in" in done.stderr) == (1, True)
    assert not [*service.folder.glob("*.gz"), *service.data_dir.glob("*.sqlite3")]


def test_an_export_that_fails_leaves_no_file(installation, monkeypatch, tmp_path):
    def fill_the_disk(file):
        file.write("{}")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(archive, "write", fill_the_disk)
    with pytest.raises(CommandError, match="No space left"):
        backups.write_export(tmp_path / "backup.gz", actor="test")

    assert not list(tmp_path.iterdir())


def test_a_user_with_no_name_is_known_by_id(monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("os.getuid", lambda: 1_000_650_000)

    assert base.os_actor() == "host:1000650000"
