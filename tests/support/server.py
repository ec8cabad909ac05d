"""The real service, in real processes, driven as an operator would drive it."""

import os
import re
import secrets
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import httpx
import psycopg

from tests.support.callers import Admin, Agent
from tests.support.programs import eventually, free_port, is_listening
from tests.support.shell import Shell

ROOT = Path(__file__).resolve().parents[2]
ASKHUMAN = Path(sys.executable).with_name("askhuman")
TEMPLATE = "migrated"  # a database in each `MigratedPostgres`


def clean_environment(**variables):
    """This process's environment, less whatever would steer AskHuman or Django."""
    # Without cached bytecode, each program that a test starts takes twice as long.
    steering = ("ASKHUMAN_", "DJANGO_", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    return {**kept, **variables}


class Service:
    """One installation, and the processes that were started on it."""

    def __init__(self, folder, *, database_url=None, redis_url=None, program=ASKHUMAN, **variables):
        self.folder = Path(folder)
        self.program = program
        self.data_dir = self.folder / ".askhuman"
        self.environment = clean_environment(**variables)
        if database_url:
            self.environment["ASKHUMAN_DATABASE_URL"] = database_url
            self.environment.setdefault("ASKHUMAN_SECRET_KEY", secrets.token_urlsafe(32))
        if redis_url:
            self.environment["ASKHUMAN_REDIS_URL"] = redis_url
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        self._shell = None
        self._log = self.folder / f"service-{self.port}.log"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def output(self):
        return self._log.read_text()

    @property
    def setup_url(self):
        return eventually(lambda: re.findall(r"\S+/setup/\S+", self.output))[-1]

    def run(self, *arguments, check=True, input=None, **variables):
        """Run an `askhuman` command to its end."""
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**self.environment, **variables},
            input=input or "",
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def start(self, *arguments, **variables):
        """Start an `askhuman` command, and leave it running."""
        with self._log.open("a") as log:
            process = subprocess.Popen(
                [self.program, *map(str, arguments)],
                cwd=self.folder,
                env={**self.environment, **variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def serve(self, *arguments, port=None):
        """Start `askhuman serve`, and wait until it answers."""
        if self.program == ASKHUMAN:
            _copy_tables(self.environment.get("ASKHUMAN_DATABASE_URL", ""))
        port = port or self.port
        if any(earlier.returncode for earlier in self.processes):
            # A killed server's children go on answering for a moment.
            eventually(lambda: not is_listening(port))
        process = self.start("serve", "--port", port, *arguments)

        def is_up():
            assert process.poll() is None, self.output
            try:
                return httpx.get(f"http://127.0.0.1:{port}/health", verify=False).is_success
            except httpx.TransportError:
                return False

        eventually(is_up, 90)
        return process

    def shell(self, script):
        """What a Python script prints, when it runs on this installation's database."""
        self._shell = self._shell or Shell(self.folder, self.environment)
        return self._shell.run(script)

    def token(self, *arguments):
        """What `askhuman token` prints. Each after the first costs no process."""
        if self.program != ASKHUMAN:
            return self.run("token", *arguments).stdout.strip()
        script = (
            f"from django.core import management; management.call_command('token', *{arguments})"
        )
        return self.shell(script).strip()

    def stop(self):
        if self._shell:
            self._shell.close()
            self._shell = None
        for process in self.processes:
            process.terminate()
        while self.processes:
            self.processes.pop().wait(30)

    def new_agent(self, name=None):
        name = name or f"agent-{secrets.token_hex(3)}"
        return Agent.over_http(self.url, self.token("--agent", name), name)

    @cached_property
    def agent(self):
        return self.new_agent("default")

    @cached_property
    def admin(self):
        return Admin.over_http(self.url, self.token("--admin"))


def _copy_tables(url):
    """Fill an empty database from the template, which is quicker than migrating it."""
    server, _, name = url.rpartition("/")
    if not re.fullmatch(r"db_\w+", name):  # only those of `Postgres.new_database`
        return
    with psycopg.connect(url) as connection:
        if connection.execute("SELECT to_regclass('django_migrations')").fetchone()[0]:
            return
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        if connection.execute("SELECT FROM pg_database WHERE datname = %s", [TEMPLATE]).rowcount:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {TEMPLATE}")
