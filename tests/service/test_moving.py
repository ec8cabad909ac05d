"""Moving, backing up and restoring an installation, and changing its secret key."""

import gzip
import subprocess

import httpx
import psycopg
import pytest

from tests.support.callers import Admin, Agent, body_of
from tests.support.server import Service
from tests.support.sinks import HttpSink
from tests.support.vendors.push import PushService

ONCE = {"name": "once", "action": "tip", "effect": "allow"}
NIGHTS = {"timezone": "Europe/Berlin", "from": "22:00", "to": "07:00"}
GRANT_AND_COMMENT = """
from askhuman import wire
from inbox.models import Person
from inbox.services.browsing import comments
from inbox.services.lifecycle import access, answers, reading
ana = access.Responder.in_browser(Person.objects.get(email="ana@example.com"))
request = reading.get({request!r})
comments.add(request, ana, "Harmless.")
answers.answer(request, wire.Reply(approved=True, allow={{"scope": "tool", "seconds": 3600}}), ana)
"""
ADD_DEVICE = """
from adapters.devices import Subscription
from inbox.models import clock
from inbox.services.configuration import devices
ben, subscription = Person.objects.get(email="ben@example.com"), Subscription(*{fields!r})
devices.add(ben, subscription, label="Phone", session_key="", until=clock.after(3600))
print(devices.public_key())
"""
TEST_DEVICE = """
from inbox.models import Device
from inbox.services.delivery import pushing
pushing.test_own(Device.objects.get())
"""


@pytest.fixture(scope="module")
def pushes():
    with PushService() as service:
        yield service


@pytest.fixture(scope="module")
def old(tmp_path_factory, pushes):
    """A stopped SQLite installation, with its export and what its callers were told."""
    with Service(tmp_path_factory.mktemp("old")) as service, HttpSink() as sink:
        service.environment["ASKHUMAN_PUSH_HOSTS"] = pushes.host
        service.serve()
        agent, admin = service.agent, service.admin
        admin.configure(
            channels=[sink.channel()],
            default_channels=["hook"],
            people=[
                {"email": "ana@example.com", "muted": ["sms"], "quiet_hours": NIGHTS},
                {"email": "ben@example.com", "role": "member"},
            ],
            rules=[{**ONCE, "limit": {"per_seconds": 3600, "count": 1}}],
        )
        service.granted = agent.ask_to_run("test", {})
        service.phone = phone = pushes.subscribe(server_key=None)
        script = GRANT_AND_COMMENT.format(request=service.granted["id"])
        script += ADD_DEVICE.format(fields=list(phone.fields.values()))
        phone.server_key = service.shell(script).strip()
        for request, name in ((service.granted, "test"), (agent.ask_to_run("tip", {}), "tip")):
            body_of(agent.redeem(request, name, {}))
        upload = body_of(agent.post("/v1/attachments", files={"file": ("a.bin", b"\0\xff")}), 201)
        service.open = agent.ask(metadata={"z": 10**30, "a": "\0"}, attachments=[upload["id"]])
        service.link = httpx.URL(sink.reply_url(service.open)).path
        service.approved = admin.answer(agent.ask_to_run("pay", {"n": 1.0}), approved=True)
        service.export = service.folder / "export.jsonl.gz"
        service.stop()
        service.run("export", service.export)
        service.secret_key = (service.data_dir / "secret-key").read_text().strip()
        yield service


def callers(old, new):
    return Agent.over_http(new.url, old.agent.key), Admin.over_http(new.url, old.admin.key)


def rows(path):
    with gzip.open(path, "rt") as file:
        return {line for line in file if line.startswith("[")}


def test_an_installation_moves_to_postgresql_under_a_new_secret_key(old, new_service, pushes):
    new = new_service(production=True, ASKHUMAN_PUSH_HOSTS=pushes.host)
    assert "does not match" in new.run("import", old.export, check=False).stderr

    new.run("import", old.export, ASKHUMAN_OLD_SECRET_KEY=old.secret_key)

    new.run("export", new.folder / "again.gz")
    chain_end, data_key = sorted(rows(old.export) - rows(new.folder / "again.gz"))
    assert chain_end.startswith('[1, "20')  # it has sealed the second export
    assert data_key.startswith('[1, "gAAAA')  # now under the new secret key
    assert "is intact" in new.run("audit", "verify").stdout
    refused = new.run("init", check=False, ASKHUMAN_SECRET_KEY=old.secret_key)
    assert "does not match" in refused.stderr
    assert "in use" in new.run("import", old.export, check=False).stderr
    new.serve("--no-worker")
    agent, admin = callers(old, new)
    assert httpx.post(new.url + old.link, json={"answer": "Yes"}).status_code == 200
    assert agent.read(old.open)["response"]["answer"] == "Yes"
    assert agent.redeem(old.approved, "pay", {"n": 1.0}).status_code == 200
    assert len(admin.events(agent.ask())) == 1
    assert agent.ask_to_run("test", {"n": 1})["response"]["grant_id"]
    assert agent.ask_to_run("tip", {})["status"] == "pending"  # its budget is still spent
    assert "Harmless." in str(admin.events(old.granted))
    new.shell(TEST_DEVICE)
    assert len(old.phone.pushes) == 1


def test_the_audit_trail_of_an_export_is_verified(old, tmp_path):
    printed = old.run("audit", "verify", old.export).stdout
    assert ("is intact" in printed, "Only the hashes" in printed) == (True, False)
    forged = tmp_path / "forged.gz"
    text = gzip.decompress(old.export.read_bytes())
    forged.write_bytes(gzip.compress(text.replace(b'"request.answered"', b'"request.expired"')))
    refused = old.run("audit", "verify", forged, check=False, ASKHUMAN_SECRET_KEY="k" * 50)
    assert (refused.returncode, "was changed" in refused.stdout) == (1, True)


def assert_made_safe(old, new, printed):
    assert "Approvals voided: 1. Open requests cancelled: 1." in printed
    assert old.agent.key.split("_")[1] in printed
    new.serve()
    agent, admin = callers(old, new)
    assert body_of(agent.try_ask(), 401)["code"] == "key_suspended"
    assert admin.get("/api/admin/config").status_code == 401
    new.token("confirm", "--all")
    assert body_of(agent.redeem(old.approved, "pay", {"n": 1.0}), 409)["code"] == "approval_void"
    assert agent.read(old.open)["cancellation"]["by"] == "system"
    assert agent.ask_to_run("test", {})["status"] == "pending"
    fresh = admin.answer(agent.ask_to_run("pay", {}), approved=True)
    assert agent.redeem(fresh, "pay", {}).status_code == 200


def test_a_restored_export_revives_no_approval(old, new_service):
    new = new_service(production=False, ASKHUMAN_SECRET_KEY=old.secret_key)

    assert_made_safe(old, new, new.run("restore", old.export).stdout)


def test_a_restored_pg_dump_revives_no_approval(old, new_service, postgres):
    source, new = (new_service(production=True, ASKHUMAN_SECRET_KEY=old.secret_key) for _ in "ab")
    source.run("import", old.export)
    urls = [one.environment["ASKHUMAN_DATABASE_URL"] for one in (source, new)]
    dump = subprocess.check_output([postgres.programs / "pg_dump", "-Fc", urls[0]])
    subprocess.run([postgres.programs / "pg_restore", "-d", urls[1]], input=dump, check=True)

    assert_made_safe(old, new, new.run("restore").stdout)


def test_a_cut_export_imports_nothing_and_none_is_overwritten(old, new_service):
    new = new_service(production=True, ASKHUMAN_SECRET_KEY=old.secret_key)
    cut = new.folder / "cut.gz"
    whole = gzip.decompress(old.export.read_bytes())
    for damaged in (old.export.read_bytes()[:-40], gzip.compress(whole.rpartition(b'{"rows')[0])):
        cut.write_bytes(damaged)
        assert "nothing was imported" in new.run("import", cut, check=False).stderr

    with psycopg.connect(new.environment["ASKHUMAN_DATABASE_URL"]) as database:
        assert database.execute("SELECT count(*) FROM inbox_request").fetchone() == (0,)
    assert "exists" in old.run("export", cut, check=False).stderr
