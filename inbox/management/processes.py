"""Starts, watches and ends the service's processes."""

import logging
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from askhuman import server_tree
from inbox.services.operations import health

logger = logging.getLogger(__name__)

_STOP_SECONDS = 8
_OPEN_FILES = 65_536


def needs_redis(what: str) -> str:
    return (
        f"{what} needs ASKHUMAN_DATABASE_URL and ASKHUMAN_REDIS_URL. "
        "Without Redis, `askhuman serve` does everything in one process."
    )


def program_name() -> str:
    """How the operator can run `askhuman` from where they started us."""
    program = Path(server_tree.program_name())
    with suppress(ValueError):
        program = program.relative_to(Path.cwd())
    return str(program)


def worker_name() -> str:
    return f"askhuman-{os.getpid()}@{socket.gethostname()}"


def add_supervised_option(parser: ArgumentParser) -> None:
    parser.add_argument("--supervised", action="store_true", help=SUPPRESS)


def prepare(*, supervised: bool) -> None:
    """Set up a long-running process."""
    # Each waiting agent holds a socket, and a soft limit of 1,024 is common.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    if warning := health.few_open_files():
        logger.warning(warning)
    if supervised:
        threading.Thread(target=_end_with_parent, name="parent-watch", daemon=True).start()


def _end_with_parent() -> None:
    # The parent holds the other end of standard input, so this returns however it dies.
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_STOP_SECONDS)
    os._exit(1)


class Child:
    def __init__(self, *arguments: str, inherits: Sequence[int] = ()) -> None:
        self.name = arguments[0]
        self._command = [sys.executable, str(settings.BASE_DIR / "manage.py"), *arguments]
        self._inherits = inherits
        self.process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        # In its own session, so that Ctrl-C reaches it once, through us.
        return subprocess.Popen(
            [*self._command, "--supervised"],
            stdin=subprocess.PIPE,
            pass_fds=self._inherits,
            start_new_session=True,
        )

    def restart_if_dead(self) -> None:
        if (code := self.process.poll()) is not None:
            logger.warning("A %s process ended with code %s; starting another.", self.name, code)
            self.process.communicate()
            self.process = self._start()


def supervise(children: list[Child]) -> None:
    """Keep the children running until SIGTERM or SIGINT, then end them all."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    while not stopping.wait(1):
        for child in children:
            child.restart_if_dead()
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for child in children:
        try:
            child.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.process.kill()  # safe: an unfinished send is repeated when its lease lapses
            child.process.wait()
