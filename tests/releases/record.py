"""Stores small installations as a release writes them: `python -m tests.releases.record`.

Run this in the checkout of each release that adds a migration, once, and never change what it
wrote. The keys in it open only this data.
"""

import gzip
import json
import re
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import httpx
import psycopg

from tests.conversations.talk import say, write
from tests.support.callers import body_of
from tests.support.programs import Postgres, Redis, eventually
from tests.support.server import Service
from tests.support.sinks import HttpSink, MailSink
from tests.support.vendors.push import Browser
from tests.support.voting import approve_signed_in

ADMIN, PASSWORD = "admin@example.com", "correct horse battery"
APPROVERS = ["oncall@example.com", "finance@example.com"]
PAYMENT = {"z": 10**30, "a": 1.0, "note": "naïve \0 🙂"}
SMALL = {"n": {"type": "integer", "maximum": 20}, "dry": {"const": True}}
TRAIL = "SELECT id, type, actor, detail FROM inbox_event ORDER BY id"
# Switched off, so that nothing is ever sent to these.
_UNUSED_CHANNELS = {
    "email": {"host": "localhost", "from": ADMIN, "username": "ask", "password": "mail-secret-é"},
    "slack": {"url": "https://localhost/services/slack-secret"},
    "slack_socket": {"bot_token": "xoxb-bot-secret", "app_token": "xapp-app-secret"},
    "teams": {"url": "https://localhost/teams-secret"},
    "discord": {"url": "https://localhost/discord-secret"},
    "telegram": {"bot_token": "123456:telegram-secret", "chat_id": 42},
    "sms": {"account_sid": "AC" + "0" * 32, "auth_token": "sms-secret", "from": "+12025550100"},
    "webhook": {"url": "https://localhost/hook", "secret": "env:HOOK_SECRET"},
    "web": {},
    "voice": {"account_sid": "AC" + "0" * 32, "auth_token": "call-secret", "from": "+12025550100"},
    "apprise": {"url": "ntfys://ntfy-secret@localhost/topic"},
}
_MEMBER = "member@example.com"
_BY_THE_MEMBER = """
from askhuman import wire
from adapters.devices import Subscription
from inbox.models import Person, clock
from inbox.services.configuration import devices
from inbox.services.lifecycle import answers, reading
from inbox.services.lifecycle.access import Responder
person = Person.objects.get(email={email!r})
reply = wire.Reply(approved=True, allow={{"scope": "tool", "seconds": 600}})
answers.answer(reading.get({request!r}), reply, Responder.in_browser(person))
devices.add(person, Subscription(*{browser!r}), label="Phone", session_key="a", until=clock.now())
"""
# What no call shows.
UNSEEN = """
import json
from inbox.models import Budget, Device, Request
from inbox.services.configuration import config, devices, upstreams
print(json.dumps({
    "push key": devices.public_key(),
    "devices": [devices.subscription_of(one).secret for one in Device.objects.all()],
    "budgets": [one.uses for one in Budget.objects.all()],
    "traces": [one.trace for one in Request.objects.all() if one.trace],
    "upstreams": [upstreams.destination(one) for one in config.current().upstreams.values()],
}))
"""


def _configuration(sink, mail):
    unused = [
        {"id": f"unused-{name}", "type": name, "enabled": False, "settings": settings}
        for name, settings in _UNUSED_CHANNELS.items()
    ]
    later = {"after_seconds": 90.5, "channels": ["mail", "hook"], "people": APPROVERS}
    hours = {"timezone": "Europe/Berlin", "from": "09:00", "to": "17:00"}
    rota = {"timezone": "Europe/Berlin", "people": [_MEMBER], "starts": "2020-01-06T09:00"}
    budget = {"per_seconds": 3600, "count": 2}
    return {
        "channels": [mail.channel(), sink.channel(), *unused],
        "default_channels": ["unused-web", "hook"],
        "people": [
            {"email": APPROVERS[0], "name": "On call", "phone": "+12025550101", "slack_id": "U1"},
            {"email": APPROVERS[1], "telegram_id": "7"},
            {"email": "left@example.com", "enabled": False},
            {"email": "audit@example.com", "role": "auditor"},
            {"email": _MEMBER, "role": "member", "muted": ["voice"], "quiet_hours": hours},
        ],
        "teams": {"support": {"members": [_MEMBER], "hours": hours, "rota": rota}},
        "upstreams": {"shop": {"url": "https://localhost/mcp", "headers": {"Key": "shop-secret"}}},
        "routes": {
            "payments": {"steps": [{"channels": ["mail"], "people": APPROVERS}], "quorum": 2},
            "plain": ["hook"],
            "support": {"steps": [{"on_call": ["support"]}], "standing_approvals": True},
            "checked": {"steps": [{"teams": ["support"]}], "exclude_requester": True},
            "everything": {
                "description": "Naïve",
                "steps": [{"people": ["left@example.com"] * 2}, later],
                "remind_every_seconds": 3600,
                "require_sign_in": True,
                "link_only": True,
                "agents": ["default", "unborn"],
            },
        },
        "rules": [
            {"name": "z-small", "action": "drop_*", "effect": "allow", "when": SMALL},
            {"name": "no-drops", "action": "drop_*", "effect": "deny", "agent": "default"},
            {"name": "a-rest", "action": "drop_*", "effect": "ask", "route": "payments"},
            {"name": "shop", "action": "x", "effect": "ask", "agent": "shop", "when": {}},
            {"name": "labels", "action": "y", "effect": "ask", "cost": "high"},
            {"name": "twice", "action": "z", "effect": "allow", "ignore": ["n"], "limit": budget},
        ],
        "approval_valid_seconds": 7200,
        "retention_days": 36500,
    }


def _ended_requests(agent, admin):
    form = {"type": "object", "properties": {"z": {"type": "integer"}, "a": {"type": "boolean"}}}
    upload = body_of(agent.post("/v1/attachments", files={"file": ("a.bin", b"\0\xff")}), 201)
    spent = admin.answer(
        agent.ask_to_run("pay", {"n": 1}, editable=True), approved=True, arguments={"n": 2}
    )
    withdrawn = agent.ask(context="# Long\n\n" + "text " * 1000, attachments=[upload["id"]])
    choice = agent.ask("Which?", kind="decision", options=["A", "B"], conversation="chat")
    return {
        "spent": body_of(agent.redeem(spent, "pay", {"n": 2})),
        "unspent": admin.answer(agent.ask_to_run("pay", {"n": 3}), approved=True),
        "allowed": agent.ask_to_run("drop_rows", {"n": 1, "dry": True}),
        "withdrawn": body_of(agent.cancel(withdrawn)),
        "choice": admin.answer(choice, selected_option="B", answer="Cheaper"),
        "form": admin.answer(agent.ask(form=form), data={"z": 3, "a": False}),
        "expired": agent.wait(agent.ask(timeout_seconds=0.1)),
        "denied": agent.ask_to_run("drop_table", {"n": 500, "dry": False}),
        "notice": agent.ask("Done.", kind="notification"),
    }


def _taken_back_requests(service):
    agent, admin = service.agent, service.admin
    granting = agent.ask_to_run("restart", {"n": 1}, recipient="support")
    browser = list(Browser("https://push.invalid/secret", "").fields.values())
    service.shell(_BY_THE_MEMBER.format(email=_MEMBER, request=granting["id"], browser=browser))
    granted = agent.ask_to_run("restart", {"n": 2}, recipient="support")
    [grant] = body_of(admin.get("/api/admin/grants"))["items"]
    body_of(admin.delete(f"/api/admin/grants/{grant['id']}"))
    revoked = admin.answer(agent.ask_to_run("pay", {"n": 4}), approved=True)
    body_of(admin.post(f"/api/admin/requests/{revoked['id']}/revoke", json={}))
    trace = {"traceparent": f"00-{'1' * 32}-{'2' * 16}-01"}
    counted = {"question": "Run?", "kind": "approval", "action": {"name": "z", "arguments": {}}}
    return {
        "granting": granting,
        "granted": granted,
        "revoked": revoked,
        "counted": body_of(agent.post("/v1/requests", json=counted, headers=trace), 201),
    }


def post_form(browser, url, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(url).text)[1]
    return browser.post(url, data={"csrfmiddlewaretoken": token, **fields})


def _fill(service, sink, mail):
    agent, admin = service.agent, service.admin
    with httpx.Client() as browser:
        account = {"email": ADMIN, "password": PASSWORD, "repeated": PASSWORD}
        assert post_form(browser, service.setup_url, **account).is_redirect
    configuration = _configuration(sink, mail)
    service.run("configure", "--from-file", "-", input=json.dumps(configuration))
    revoked = service.token("--agent", "default")
    service.run("token", "revoke", revoked.split("_")[1])

    requests = _ended_requests(agent, admin) | _taken_back_requests(service)
    requests["open"] = agent.ask(key="once", timeout_seconds=None, metadata=PAYMENT)
    requests["voting"] = agent.ask_to_run(
        "pay", PAYMENT, recipient="payments", timeout_seconds=None
    )
    assert approve_signed_in(service, APPROVERS[0], mail.reply_url(APPROVERS[0])).is_success
    write(admin, agent, "Status?", conversation="chat")
    say(agent, "All green.", conversation="chat")
    links = {"open": sink.reply_url(requests["open"]), "voting": mail.reply_url(APPROVERS[1])}
    eventually(lambda: not any(_is_sending(agent.read(one)) for one in requests.values()))

    paths = ["/api/admin/config", "/v1/conversations/chat"]
    for request in requests.values():
        paths += [f"/api/admin/requests/{request['id']}{part}" for part in ("", "/events")]
    return {
        "at": datetime.now(UTC).isoformat(),
        "agent_key": agent.key,
        "admin_key": admin.key,
        "revoked_key": revoked,
        "settings": {one["id"]: one["settings"] for one in configuration["channels"]},
        "requests": {name: {"id": request["id"]} for name, request in requests.items()},
        "links": {name: httpx.URL(url).path for name, url in links.items()},
        "unseen": json.loads(service.shell(UNSEEN)),
        "replies": {path: read(path, agent, admin) for path in paths},
    }


def read(path, agent, admin):
    return body_of((admin if path.startswith("/api/admin/") else agent).get(path))


def _is_sending(request):
    return any(one["status"] in ("pending", "sending") for one in request["deliveries"])


def _run(scratch, **stores):
    """A stopped installation, and what it said while it ran."""
    with HttpSink() as sink, MailSink() as mail:
        names = {"USER": "operator", "LOGNAME": "operator"}
        with Service(scratch, **names, **stores) as service:
            service.serve()
            return service, _fill(service, sink, mail)


def _record_sqlite(folder, scratch):
    service, told = _run(scratch)
    service.run("export", folder / "export.gz")
    (folder / "export.gz").chmod(0o644)
    with closing(sqlite3.connect(service.data_dir / "askhuman.sqlite3")) as database:
        told["trail"] = database.execute(TRAIL).fetchall()
    with tarfile.open(folder / "data-dir.tar.gz", "w:gz") as archive:
        archive.add(service.data_dir, ".")
    return {**told, "secret_key": (service.data_dir / "secret-key").read_text().strip()}


def _record_postgresql(folder, scratch):
    with Postgres() as postgres, Redis() as redis:
        url = postgres.new_database()
        service, told = _run(scratch, database_url=url, redis_url=redis.url)
        with psycopg.connect(url) as database:
            told["trail"] = database.execute(TRAIL).fetchall()
        dump = subprocess.check_output([postgres.programs / "pg_dump", "--no-owner", url])
    (folder / "postgresql.sql.gz").write_bytes(gzip.compress(dump))
    return {**told, "secret_key": service.environment["ASKHUMAN_SECRET_KEY"]}


def main():
    folder = Path(__file__).resolve().with_name(version("askhuman"))
    folder.mkdir()
    for store, record in (("sqlite", _record_sqlite), ("postgresql", _record_postgresql)):
        with tempfile.TemporaryDirectory() as scratch:
            told = record(folder, scratch)
        (folder / f"told-{store}.json.gz").write_bytes(gzip.compress(json.dumps(told).encode()))


if __name__ == "__main__":
    main()
