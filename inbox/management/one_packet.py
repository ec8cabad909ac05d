"""Sends a reply's head together with the start of its body.

Uvicorn writes them apart. Each write is a system call that keeps the interpreter from every other
thread, and a packet that wakes the client.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_SUCCESS = b"HTTP/1.1 2"  # so never the head of a WebSocket, whose protocol writes in other ways


class Protocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, Transport(transport)))


class Transport:
    """Holds a head until the next write, or else until the event loop's next round."""

    __slots__ = ("_head", "_real")

    def __init__(self, real: asyncio.Transport) -> None:
        self._real, self._head = real, b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def write(self, data: bytes) -> None:
        if head := self._head:
            self._head = b""
            self._real.writelines((head, data))
        elif data[: len(_SUCCESS)] == _SUCCESS:
            self._head = data
            asyncio.get_running_loop().call_soon(self._flush)
        else:
            self._real.write(data)

    def close(self) -> None:
        self._flush()
        self._real.close()

    def _flush(self) -> None:
        if self._head and not self._real.is_closing():
            self.write(b"")
