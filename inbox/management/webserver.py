"""Runs uvicorn on sockets that are already listening."""

import asyncio
import signal
import socket
from collections.abc import Callable
from types import FrameType
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection

from inbox.management import acceptor, one_packet
from inbox.runtime import capacity, memory, threads, waiting

BACKLOG = 4096
_SHUTDOWN_SECONDS = 5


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


class _Server(uvicorn.Server):
    on_ready: Callable[[], None] | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        capacity.files.connections = self.server_state.connections
        self._acceptor = acceptor.Acceptor(sockets or [], self._new_protocol)
        self._acceptor.start()
        threads.switch_often()
        memory.collect_between_floods(self._load)
        if self.on_ready:
            self.on_ready()

    def _load(self) -> int:
        return len(self._acceptor) + len(self.server_state.connections) + len(waiting.room)

    def _new_protocol(self) -> Any:
        # As uvicorn does it, which is not documented. tests/fairness notices if that changes.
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
            http=one_packet.Protocol,
            lifespan="on",
            log_config=None,
            access_log=False,  # paths hold reply tokens
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=acceptor.IDLE_SECONDS,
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
