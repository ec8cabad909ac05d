"""Withdraws requests that would be left open when the process is told to stop."""

import atexit
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_GRACE_SECONDS = 5
_withdrawals: set[Callable[[], None]] = set()


@contextmanager
def on_stopping(withdraw: Callable[[], None]) -> Iterator[None]:
    """Call `withdraw`, in a thread of its own, if SIGTERM comes or the process exits meanwhile."""
    watch_sigterm()
    _withdrawals.add(withdraw)
    try:
        yield
    finally:
        _withdrawals.discard(withdraw)


def watch_sigterm() -> None:
    """Only the main thread can do this, so a gate also does it when it is made."""
    current = signal.getsignal(signal.SIGTERM)
    if current in (signal.SIG_IGN, None) or isinstance(current, _Handler):
        return
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _Handler(current))


class _Handler:
    """Withdraws, and then does what SIGTERM would have done."""

    def __init__(self, previous: Any) -> None:
        self._previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        _withdraw_all()
        if callable(self._previous):
            self._previous(number, frame)
        elif signal.getsignal(number) is self:  # and not called by the program's own handler
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


def _withdraw_all() -> None:
    # In threads, since the signal may have interrupted this one while it held a lock.
    threads = [threading.Thread(target=one, daemon=True) for one in _withdrawals.copy()]
    _withdrawals.clear()
    deadline = time.monotonic() + _GRACE_SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


@atexit.register
def _withdraw_at_exit() -> None:
    """For gates in daemon threads. No thread can start by now."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while _withdrawals and time.monotonic() < deadline:
        _withdrawals.pop()()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_withdrawals.clear)  # they are the parent's requests
