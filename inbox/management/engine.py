"""The one-process size: web server, sender and timers together, alone on a data directory."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection

from askhuman import engine_state
from askhuman.engine_state import EngineState
from inbox.management import processes, webserver
from inbox.services.configuration import config

# Clients and embedded engines take the lock for an instant, to see whether it is free.
_PROBE_SECONDS = 0.5
_TIMERS_AFTER_SECONDS = 0.2


@contextmanager
def taken_over() -> Iterator[None]:
    """Become the data directory's one engine. An embedded one makes way when it sees the claim."""
    data_dir = settings.DATA_DIR
    if connection.vendor != "sqlite" and not engine_state.is_free(data_dir.clients_lock):
        raise CommandError(
            f"Scripts are asking through {data_dir.database}, which PostgreSQL cannot take over. "
            "Let them finish, or set another ASKHUMAN_DATA_DIR."
        )
    claim = engine_state.hold(data_dir.serve_lock, seconds=_PROBE_SECONDS)
    held = claim and engine_state.hold(data_dir.engine_lock, seconds=30)
    if not claim or not held:
        raise CommandError(f"AskHuman is already running on {data_dir.path}.")
    with closing(claim), closing(held):
        yield


def run(
    sockets: list[socket.socket], state: EngineState, on_ready: Callable[[], None] | None = None
) -> None:
    """Serve on these sockets and on the data directory's. The caller holds its engine lock."""
    processes.prepare(supervised=False)
    state.write(settings.DATA_DIR)
    with _data_dir_socket() as local, _timers() as start_timers:

        def ready() -> None:
            start_timers()
            if on_ready:
                on_ready()

        webserver.run([*sockets, local], ready)


@contextmanager
def _timers() -> Iterator[Callable[[], None]]:
    """Gives what starts them. They load on a thread, after a caller that is already waiting."""
    stopping = threading.Event()

    def keep_timers() -> None:
        if not stopping.wait(_TIMERS_AFTER_SECONDS):
            from inbox.services.operations import timers

            timers.start()
            stopping.wait()
            timers.stop()

    keeper = threading.Thread(target=keep_timers, name="timers", daemon=True)
    try:
        yield keeper.start
    finally:
        stopping.set()
        if keeper.is_alive():
            keeper.join()


def new_state(inbox_url: str | None = None) -> EngineState:
    """Remembers the routing file that was last applied, unless the configuration has changed."""
    last = EngineState.read(settings.DATA_DIR)
    is_unchanged = last.config_digest and last.config_version == config.version()
    return (last if is_unchanged else EngineState()).model_copy(update={"inbox_url": inbox_url})


@contextmanager
def _data_dir_socket() -> Iterator[socket.socket]:
    path = settings.DATA_DIR.socket
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen(webserver.BACKLOG)
    settings.TRUSTED_SOCKET = str(path)
    try:
        yield listener
    finally:
        path.unlink(missing_ok=True)
