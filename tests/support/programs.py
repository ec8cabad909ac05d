"""Throwaway PostgreSQL and Redis servers, from the machine's own programs."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
import redis

_DEBIAN_PACKAGES = {"initdb": "postgresql", "node": "nodejs npm", "npm": "nodejs npm"}
_HOMEBREW_PACKAGES = {"initdb": "postgresql", "redis-server": "redis", "npm": "node"}


def locate(*names):
    """The path of the first of these programs that is installed, or None."""
    # Debian keeps PostgreSQL's programs, and nginx, off an ordinary user's PATH.
    folders = [
        os.environ["PATH"],
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
        "/usr/sbin",
    ]
    for candidate in names:
        if found := shutil.which(candidate, path=os.pathsep.join(folders)):
            return Path(found)
    return None


def find_program(name, *other_names):
    """The program's path. Without it the test is skipped or, in CI, fails."""
    if found := locate(name, *other_names):
        return found
    advice = (
        f"{name} is missing: `apt-get install {_DEBIAN_PACKAGES.get(name, name)}` "
        f"or `brew install {_HOMEBREW_PACKAGES.get(name, name)}`"
    )
    if os.environ.get("CI") == "true":
        pytest.fail(advice, pytrace=False)
    pytest.skip(advice)


def free_port():
    """A port below the ephemeral range, so that no client socket takes it during a restart."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def eventually(check, seconds=30):
    """The first truthy result of `check`. The limit is for hangs; it is no speed test."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.02)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def self_signed(folder):
    """The files of a new certificate for `localhost`, and of its key."""
    certificate, key = folder / "localhost.crt", folder / "localhost.key"
    subprocess.run(
        [
            *(find_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"),
            *("-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"),
            *("-keyout", key, "-out", certificate),
        ],
        check=True,
        capture_output=True,
    )
    return certificate, key


class Postgres:
    def __init__(self, *, durable=False):
        self.programs = find_program("initdb").resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="askhuman-postgres-"))
        self.port = free_port()
        self._options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync={durable}"
        # PostgreSQL refuses to run as root.
        self._owner = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            shutil.chown(self.folder, **self._owner)

    def __enter__(self):
        self._create()
        self.start()
        return self

    def _create(self):
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        subprocess.run(
            [self.programs / program, "-D", self.folder / "data", *arguments],
            check=True,
            cwd=self.folder,
            env={"LC_ALL": "C.UTF-8"},
            stdout=subprocess.DEVNULL,
            **self._owner,
        )

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", self._options)

    def stop(self):
        """As abruptly as a crash."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def sql(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"db_{secrets.token_hex(4)}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis:
    def __init__(self):
        self._program = find_program("redis-server", "valkey-server")
        self.port = free_port()
        self._options = ["--port", str(self.port)]
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        # Replication writes a dump, which any Redis that starts in the same folder would load.
        self._folder = tempfile.TemporaryDirectory()
        self.process = subprocess.Popen(
            [self._program, "--bind", "127.0.0.1", "--save", "", *self._options],
            cwd=self._folder.name,
            stdout=subprocess.DEVNULL,
        )
        eventually(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    def command(self, *words):
        with redis.Redis.from_url(self.url) as connection:
            return connection.execute_command(*words)


class TlsRedis(Redis):
    """Takes a password, and only TLS, with a certificate for `localhost` that it signed itself."""

    def __init__(self, folder):
        super().__init__()
        self.certificate, key = self_signed(folder)
        self.url = f"rediss://:password@localhost:{self.port}/0"
        self._options = [
            *("--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"),
            *("--tls-cert-file", self.certificate, "--tls-key-file", key),
            *("--requirepass", "password"),
        ]
