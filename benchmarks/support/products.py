"""AskHuman and its peers, behind the four calls that the driver makes."""

import base64
import itertools
import json
import secrets
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from benchmarks.support.driver import CONTEXT, QUESTION, Failed
from tests.support.programs import eventually, free_port, is_listening
from tests.support.server import ROOT

_DBOS = ("dbos==3.9.0", "httptools", "uvloop")
_AWAITHUMANS = ("awaithumans[server]==0.1.12", "psycopg[binary]")
# Enough that a burst of mail keeps each of them within the flood limit.
_PEOPLE = [f"person-{number}" for number in range(40)]


class AskHuman:
    def __init__(self, service):
        self.port, self.process = service.port, service.processes[0]
        self._agent, self._admin = service.agent.key, service.admin.key
        self._recipients = itertools.cycle(_PEOPLE)

    async def create(self, connection, *, notify=False, context=CONTEXT):
        body = {"question": QUESTION, "kind": "approval", "context": context}
        if notify:
            body["recipient"] = next(self._recipients)
        key = f"Idempotency-Key: {uuid.uuid4()}\r\n"
        return (await connection.call("POST", "/v1/requests", self._agent, body, key))["id"]

    async def read(self, connection, request_id):
        await connection.call("GET", f"/v1/requests/{request_id}", self._agent)

    async def wait(self, connection, request_id):
        path = f"/v1/requests/{request_id}/wait?seconds=55"
        while (await connection.call("GET", path, self._agent))["status"] != "answered":
            pass

    async def answer(self, connection, request_id):
        path = f"/api/admin/requests/{request_id}/answer"
        await connection.call("POST", path, self._admin, {"approved": True})


class AwaitHumans:
    def __init__(self, port, process, token):
        self.port, self.process, self._token = port, process, token

    async def create(self, connection, *, notify=False, context=CONTEXT):
        body = {
            "task": QUESTION,
            "payload": {"context": context},
            "payload_schema": {"type": "object"},
            "response_schema": {"type": "object", "properties": {"approved": {"type": "boolean"}}},
            "timeout_seconds": 86400,
            "idempotency_key": str(uuid.uuid4()),
            "notify": ["email:team@example.com"] if notify else None,
        }
        return (await connection.call("POST", "/api/tasks", self._token, body))["id"]

    async def read(self, connection, request_id):
        await connection.call("GET", f"/api/tasks/{request_id}", self._token)

    async def wait(self, connection, request_id):
        path = f"/api/tasks/{request_id}/poll?timeout=30"
        while (await connection.call("GET", path, self._token))["status"] != "completed":
            pass

    async def answer(self, connection, request_id):
        path = f"/api/tasks/{request_id}/complete"
        await connection.call("POST", path, self._token, {"response": {"approved": True}})


@contextmanager
def askhuman(bench, mail, **size):
    with bench.service(**size) as service:
        emails = {name: f"{name}@example.com" for name in _PEOPLE}
        service.admin.configure(
            channels=[mail.channel()],
            people=[{"email": email} for email in emails.values()],
            routes={
                name: {"steps": [{"channels": ["mail"], "people": [email]}]}
                for name, email in emails.items()
            },
        )
        yield AskHuman(service)


def _programs_of(name, packages):
    """The `bin` folder of a peer's own environment, which is made on first use."""
    environment, uv = ROOT / f".venv-{name}", Path(sys.executable).with_name("uv")
    if not (environment / "bin" / name).exists():
        subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, environment], check=True)
        subprocess.run([uv, "pip", "install", "-q", "-p", environment, *packages], check=True)
    return environment / "bin"


class Dbos:
    """A library, so each load runs in a process with it, on a database of its own."""

    def __init__(self, bench):
        self._postgres = bench.postgres

    def run(self, load, **options):
        python = _programs_of("dbos", _DBOS) / "python"
        arguments = (self._postgres.new_database(), load.__name__, json.dumps(options))
        command = [python, "-m", "benchmarks.support.dbos_agent", *arguments]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
        if done.returncode:
            raise Failed(done.stderr.strip().rpartition("\n")[2])
        return json.loads(done.stdout)


@contextmanager
def awaithumans(bench, mail):
    port, token = free_port(), secrets.token_hex(24)
    settings = {
        "DATABASE_URL": bench.postgres.new_database(),
        "ADMIN_API_TOKEN": token,
        "PAYLOAD_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
        "EMAIL_TRANSPORT": "smtp",
        "EMAIL_FROM": "ask@example.com",
        "SMTP_HOST": "127.0.0.1",
        "SMTP_PORT": str(mail.port),
        "SMTP_START_TLS": "false",
    }
    # It listens on every address unless told otherwise, and writes to HOME.
    options = ["--host", "127.0.0.1", "--port", str(port), "--log-level", "error"]
    with tempfile.TemporaryDirectory() as home:
        process = subprocess.Popen(
            [_programs_of("awaithumans", _AWAITHUMANS) / "awaithumans", "serve", *options],
            cwd=home,
            env={"HOME": home, **{f"AWAITHUMANS_{name}": one for name, one in settings.items()}},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            eventually(lambda: is_listening(port), 90)
            yield AwaitHumans(port, process, token)
        finally:
            process.kill()
            process.wait()
