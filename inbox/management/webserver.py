"""Runs uvicorn on sockets that are already listening."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable
from types import FrameType
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection

from inbox.runtime import capacity, threads, waiting

BACKLOG = 4096
_SHUTDOWN_SECONDS = 5
# At Python's 700, the collector keeps walking objects that calls in flight are about to free.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000
_ACCEPTED_AT_ONCE = 16
_FULL_PAUSE_SECONDS = 0.01


def listen(host: str, port: int, count: int) -> list[socket.socket]:
    """One socket for each web process, all on one port, so that the kernel spreads the load."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Bound alone first: sharing the port with another server must fail, not succeed.
        alone = socket.create_server((host, port), family=family, backlog=BACKLOG)
        if count == 1:
            return [alone]
        with alone:
            address = alone.getsockname()
        return [
            socket.create_server(address, family=family, backlog=BACKLOG, reuse_port=True)
            for _ in range(count)
        ]
    except (OSError, OverflowError) as error:
        raise CommandError(
            f"Cannot listen on {host} port {port}; choose another with --host or --port. {error}"
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Acceptor:
    """Leaves connections in the kernel's backlog while no file is free. uvloop would drop them."""

    def __init__(self, listeners: list[socket.socket], protocol: Callable[[], Any]) -> None:
        self._listeners, self._protocol = listeners, protocol
        self._loop = asyncio.get_running_loop()
        self._opening: set[asyncio.Task[Any]] = set()
        self._resuming: asyncio.TimerHandle | None = None

    def start(self) -> None:
        for listener in self._listeners:
            listener.setblocking(False)
            self._loop.add_reader(listener.fileno(), self._accept, listener)

    def stop(self) -> None:
        if self._resuming:
            self._resuming.cancel()
        for listener in self._listeners:
            self._loop.remove_reader(listener.fileno())

    def _pause(self) -> None:
        self.stop()
        self._resuming = self._loop.call_later(_FULL_PAUSE_SECONDS, self.start)

    def _accept(self, listener: socket.socket) -> None:
        for _ in range(_ACCEPTED_AT_ONCE):
            if capacity.files.free <= len(self._opening):
                return self._pause()
            try:
                client, _ = listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return None
            except OSError:  # something else has taken the files
                return self._pause()
            task = self._loop.create_task(self._open(client))
            self._opening.add(task)
            task.add_done_callback(self._opening.discard)
        return None

    async def _open(self, client: socket.socket) -> None:
        try:
            await self._loop.connect_accepted_socket(self._protocol, client)
        except OSError:
            client.close()


class _Server(uvicorn.Server):
    on_ready: Callable[[], None] | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        capacity.files.connections = self.server_state.connections
        self._acceptor = _Acceptor(sockets or [], self._new_protocol)
        self._acceptor.start()
        threads.switch_often()
        # What start-up loaded stays for good, so the collector need not walk it again.
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        if self.on_ready:
            self.on_ready()

    def _new_protocol(self) -> Any:
        protocol: Any = self.config.http_protocol_class
        state = self.lifespan.state
        return protocol(config=self.config, server_state=self.server_state, app_state=state)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._acceptor.stop()
        waiting.room.release()  # or uvicorn would wait for every parked call
        await asyncio.sleep(0)
        await super().shutdown(sockets)


def run(sockets: list[socket.socket], on_ready: Callable[[], None] | None = None) -> None:
    """Serve until SIGTERM or SIGINT."""
    connection.close()
    server = _Server(
        uvicorn.Config(
            ":".join(settings.ASGI_APPLICATION.rsplit(".", 1)),
            lifespan="on",
            log_config=None,
            access_log=False,  # paths hold reply tokens
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            ws="none" if settings.EMBEDDED else "auto",  # only pages open one
            ws_max_size=64 * 1024,
        )
    )
    server.on_ready = on_ready

    def stop(_number: int, _frame: FrameType | None) -> None:
        server.should_exit = True

    # uvicorn raises the signal again when it is done, which would skip our own clean-up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    server.run(sockets)
