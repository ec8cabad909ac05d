"""Runs a program in a pseudo-terminal, and types at it."""

import fcntl
import os
import pty
import select
import signal
import subprocess
import termios
import time
from contextlib import suppress

from tests.support.server import clean_environment


def embedded_environment(**variables):
    """As on a developer's own machine, where CI is not set."""
    return clean_environment(**{"CI": "", **variables})


def _as_in_the_foreground():
    fcntl.ioctl(2, termios.TIOCSCTTY, 0)
    # A shell starts a background job with these ignored, and children inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Terminal:
    def __init__(self, *command, cwd, stdin=None, **variables):
        self._keyboard, screen = pty.openpty()
        self.process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=embedded_environment(TERM="xterm", **variables),
            stdin=screen if stdin is None else stdin,
            stdout=screen,
            stderr=screen,
            start_new_session=True,
            preexec_fn=_as_in_the_foreground,
        )
        os.close(screen)
        self._output = b""
        self._seen = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)

    @property
    def screen(self):
        return self._output.decode(errors="replace").replace("\r\n", "\n")

    def _read(self, deadline):
        """False once the program has closed the terminal."""
        assert time.monotonic() < deadline, self.screen
        if not select.select([self._keyboard], [], [], 1)[0]:
            return True
        with suppress(OSError):
            self._output += (more := os.read(self._keyboard, 1 << 16))
            return bool(more)
        return False

    def expect(self, text):
        """Wait for text that comes after what was last expected."""
        deadline = time.monotonic() + 90
        while (found := self.screen.find(text, self._seen)) < 0:
            assert self._read(deadline), f"ended without {text!r}:\n{self.screen}"
        self._seen = found + len(text)

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def answer(self, *lines):
        for line in lines:
            self.expect("> ")
            self.type(f"{line}\n")

    def finish(self):
        deadline = time.monotonic() + 90
        while self._read(deadline):
            pass
        return self.process.wait(30)
