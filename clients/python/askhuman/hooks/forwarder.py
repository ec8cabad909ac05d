"""Passes a hook's input to the service, and prints its reply. Whatever goes wrong, it denies."""

import json
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from askhuman.errors import AskHumanError
from askhuman.hooks.connection import Connection, Unreachable
from askhuman.hooks.hosts import HOSTS, Host, Output, denial
from askhuman.transport.stored_login import variable

DEFAULT_TIMEOUT = 600
MAX_TIMEOUT = 86400
MAX_BYTES = 1024 * 1024  # as wire.MAX_BODY_BYTES, which is too slow to load
_SPARE_SECONDS = 15  # kept back from the hook's time-out, for starting up and withdrawing
_RETRY_SECONDS = 5  # until a person has been asked; after that, an outage is sat out
_POLL_SECONDS = 55  # under the 60 s after which proxies commonly hang up
_PATIENCE_SECONDS = 10
_PAUSE_SECONDS = 0.25
_UNDECIDED = (
    "The request was withdrawn, and nobody decided. This is neither an approval nor a rejection. "
    "Do not do anything that depended on it."
)


def run_if_hook(arguments: list[str]) -> bool:
    """Run a command line of the form that `--settings` prints. Typer reads any other."""
    options = dict(zip(arguments[::2], arguments[1::2], strict=False))
    host, timeout = HOSTS.get(options.pop("hook", "")), options.pop("--timeout", DEFAULT_TIMEOUT)
    mode, data_dir = options.pop("--mode", None), options.pop("--data-dir", None)
    recipient = options.pop("--recipient", None)
    if host is None or options or len(arguments) % 2 or mode not in (None, "remote", "embedded"):
        return False
    if not str(timeout).isdecimal() or not 1 <= int(timeout) <= MAX_TIMEOUT or os.isatty(0):
        return False
    forward(host, int(timeout), recipient, mode, data_dir)
    return True


def forward(
    host: Host, timeout: int, recipient: str | None, mode: str | None, data_dir: str | None
) -> None:
    call = _Call(host, timeout, recipient)
    ended: queue.SimpleQueue[Output | str] = queue.SimpleQueue()
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: ended.put("The hook was stopped."))
    # In a thread, so that nothing it may hang on can keep this one from denying in time.
    _start(lambda: ended.put(call.decision(mode, data_dir)))
    spare = min(_SPARE_SECONDS, timeout / 2)
    try:
        output = ended.get(timeout=timeout - spare)
    except queue.Empty:
        output = "No answer came in time."
    if isinstance(output, str):
        _start(call.withdraw).join(spare / 2)
        output = call.denial(f"{output} {_UNDECIDED}")
    print(json.dumps(output), flush=True)


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


class _Call:
    def __init__(self, host: Host, timeout: int, recipient: str | None) -> None:
        self._host, self._key, self._input = host, os.urandom(16).hex(), b""
        requester = variable("REQUESTED_BY")
        self._query = {"timeout": timeout, "recipient": recipient, "requested_by": requester}
        self._connection: Connection | None = None

    def decision(self, mode: str | None, data_dir: str | None) -> Output:
        try:
            # Not sys.stdin, whose lock a daemon thread must not hold when the program ends.
            with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
                self._input = stdin.readall()
            if len(self._input) > MAX_BYTES:  # the service would hang up before it could say so
                raise AskHumanError(f"The call is over the limit of {MAX_BYTES >> 20} MB.")
            self._connection = Connection(mode, data_dir)
            return self._wait()
        except Exception as error:
            is_known = isinstance(error, AskHumanError)
            detail = str(error) if is_known else f"The hook failed with {error!r}."
            return self.denial(
                f"AskHuman got no decision. {detail} The tool was not run this time."
            )

    def _wait(self) -> Output:
        give_up_at, seconds = time.monotonic() + _RETRY_SECONDS, 0
        while True:
            try:
                output = self._post(seconds)["output"]
            except Unreachable:
                if not seconds and time.monotonic() > give_up_at:
                    raise
                time.sleep(_PAUSE_SECONDS)
                continue
            if isinstance(output, dict):
                return output
            if seconds:
                time.sleep(_PAUSE_SECONDS)  # a server that is stopping lets each poll go at once
            seconds = _POLL_SECONDS

    def withdraw(self) -> None:
        with suppress(Exception):  # the request then expires at the hook's time-out
            self._post(0, withdraw=True)

    def _post(self, seconds: float, withdraw: bool = False) -> Any:
        assert self._connection
        query = {**self._query, "seconds": seconds, "withdraw": withdraw}
        path, patience = f"/v1/hooks/{self._host.name}", seconds + _PATIENCE_SECONDS
        return self._connection.post(path, query, self._input, self._key, patience)

    def denial(self, message: str) -> Output:
        event = None
        with suppress(Exception):
            event = json.loads(self._input)["hook_event_name"]
        return denial(self._host, event, message)
