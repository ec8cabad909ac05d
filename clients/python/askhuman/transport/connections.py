"""Keeps HTTP connections for reuse, at the same cost for a thousand waits as for one.

httpx's pool compares every request with every connection whenever either changes. So each
connection here has a client to itself, and idle ones sit on a stack.
"""

import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    import httpx

ClientT = TypeVar("ClientT", "httpx.Client", "httpx.AsyncClient")

_MAX_IDLE = 64


@cache
def tls_context(verified: bool) -> ssl.SSLContext:
    """Loading the authorities is slow. Without them, a context trusts nobody."""
    import httpx

    return httpx.create_ssl_context() if verified else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Stack(Generic[ClientT]):
    def __init__(self) -> None:
        self._idle: list[ClientT] = []
        self.all: set[ClientT] = set()

    def take(self, new: Callable[[], ClientT]) -> ClientT:
        with suppress(IndexError):
            return self._idle.pop()
        self.all.add(client := new())
        if len(self.all) >= _MAX_IDLE:
            _allow_open_files(len(self.all))
        return client

    def keeps(self, client: ClientT) -> bool:
        """Take a client back. False if enough are idle, and the caller should close it."""
        if len(self._idle) < _MAX_IDLE:
            self._idle.append(client)
            return True
        self.all.discard(client)
        return False


def _allow_open_files(sockets: int) -> None:
    """Each wait holds a socket, and a soft limit of 256 or 1,024 files is common."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 2 * sockets if hard == resource.RLIM_INFINITY else min(2 * sockets, hard)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
