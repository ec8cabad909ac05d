"""The threads that may use the database. There are few, so connections stay few and open."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

from django.db import DEFAULT_DB_ALIAS, connections
from django.db import Error as DatabaseFailure

from inbox.models.sql import driver

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

MAX_BACKLOG = 800  # about a second's work
_TRUST_CONNECTION_SECONDS = 1.0
_thread = threading.local()


def with_connection(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Call a function on a long-lived thread, replacing a connection that has died meanwhile."""
    connection = connections[DEFAULT_DB_ALIAS]
    if (opened := driver.postgres_connection(connection)) is not None:
        idle = time.monotonic() - getattr(_thread, "last_used", 0.0)
        if idle > _TRUST_CONNECTION_SECONDS and not opened.closed:
            with suppress(DatabaseFailure), connection.cursor() as cursor:
                cursor.execute("SELECT 1")  # psycopg marks it closed if this fails
        if opened.closed:
            connection.close()
    try:
        return function(*arguments)
    finally:
        _thread.last_used = time.monotonic()


class Pool:
    def __init__(self, name: str, size: int) -> None:
        self._executor = ThreadPoolExecutor(size, name)
        self._backlog = 0

    @property
    def overloaded(self) -> bool:
        """New callers should be turned away; work already admitted still runs."""
        return self._backlog >= MAX_BACKLOG

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        loop = asyncio.get_running_loop()
        self._backlog += 1
        try:
            return await loop.run_in_executor(self._executor, with_connection, function, *arguments)
        finally:
            self._backlog -= 1

    def call(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """The blocking form of `run`, for threads that should hold no connection themselves."""
        return self._executor.submit(lambda: with_connection(function, *arguments)).result()


quick = Pool("quick", 4)  # agents' calls; nothing slow may run here
pages = Pool("pages", 6)  # pages, uploads and whatever else may take a while
background = Pool("background", 3)  # the database steps of senders and sweeps
