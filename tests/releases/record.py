"""Stores small installations as a release writes them: `python -m tests.releases.record PROGRAM`.

PROGRAM is the `askhuman` command of that release. Run this once for each release that adds a
migration, and never change what it wrote. The keys in it open only this data.
"""

import gzip
import json
import re
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psycopg

from tests.conversations.talk import say, write
from tests.support.callers import body_of
from tests.support.programs import Postgres, Redis, eventually
from tests.support.server import Service
from tests.support.sinks import HttpSink, MailSink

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
}


def _configuration(sink, mail):
    unused = [
        {"id": f"unused-{name}", "type": name, "enabled": False, "settings": settings}
        for name, settings in _UNUSED_CHANNELS.items()
    ]
    later = {"after_seconds": 90.5, "channels": ["mail", "hook"], "people": APPROVERS}
    return {
        "channels": [mail.channel(), sink.channel(), *unused],
        "default_channels": ["unused-web", "hook"],
        "people": [
            {"email": APPROVERS[0], "name": "On call", "phone": "+12025550101", "slack_id": "U1"},
            {"email": APPROVERS[1], "telegram_id": "7"},
            {"email": "left@example.com", "enabled": False},
            {"email": "audit@example.com", "role": "auditor"},
        ],
        "routes": {
            "payments": {"steps": [{"channels": ["mail"], "people": APPROVERS}], "quorum": 2},
            "board": {"quorum": 20},  # more than can answer
            "plain": ["hook"],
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
            {"name": "shop", "action": "x", "effect": "ask", "agent": "shop*", "when": {}},
            {"name": "labels", "action": "y", "effect": "ask", "cost": "high"},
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

    requests = _ended_requests(agent, admin)
    requests["open"] = agent.ask(key="once", timeout_seconds=None, metadata=PAYMENT)
    requests["voting"] = agent.ask_to_run(
        "pay", PAYMENT, recipient="payments", timeout_seconds=None
    )
    body_of(httpx.post(mail.reply_url(APPROVERS[0]), json={"approved": True}), 200, 202)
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
        "replies": {path: read(path, agent, admin) for path in paths},
    }


def read(path, agent, admin):
    return body_of((admin if path.startswith("/api/admin/") else agent).get(path))


def _is_sending(request):
    return any(one["status"] in ("pending", "sending") for one in request["deliveries"])


def _run(scratch, program, **stores):
    """A stopped installation, and what it said while it ran."""
    with HttpSink() as sink, MailSink() as mail:
        names = {"USER": "operator", "LOGNAME": "operator"}
        with Service(scratch, program=program, **names, **stores) as service:
            service.serve()
            return service, _fill(service, sink, mail)


def _record_sqlite(folder, scratch, program):
    service, told = _run(scratch, program)
    service.run("export", folder / "export.gz")
    (folder / "export.gz").chmod(0o644)
    with closing(sqlite3.connect(service.data_dir / "askhuman.sqlite3")) as database:
        told["trail"] = database.execute(TRAIL).fetchall()
    with tarfile.open(folder / "data-dir.tar.gz", "w:gz") as archive:
        archive.add(service.data_dir, ".")
    return {**told, "secret_key": (service.data_dir / "secret-key").read_text().strip()}


def _record_postgresql(folder, scratch, program):
    with Postgres() as postgres, Redis() as redis:
        url = postgres.new_database()
        service, told = _run(scratch, program, database_url=url, redis_url=redis.url)
        with psycopg.connect(url) as database:
            told["trail"] = database.execute(TRAIL).fetchall()
        dump = subprocess.check_output([postgres.programs / "pg_dump", "--no-owner", url])
    (folder / "postgresql.sql.gz").write_bytes(gzip.compress(dump))
    return {**told, "secret_key": service.environment["ASKHUMAN_SECRET_KEY"]}


def main(program):
    version = subprocess.check_output([program, "--version"], text=True).split()[-1]
    folder = Path(__file__).resolve().with_name(version)
    folder.mkdir()
    for store, record in (("sqlite", _record_sqlite), ("postgresql", _record_postgresql)):
        with tempfile.TemporaryDirectory() as scratch:
            told = record(folder, scratch, program)
        (folder / f"told-{store}.json.gz").write_bytes(gzip.compress(json.dumps(told).encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
