"""Embedded mode: the data directory's engine, started on demand and shared between processes."""

import os
import shlex
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import IO

from askhuman import engine_state
from askhuman.datadir import DataDir
from askhuman.engine_state import EngineState
from askhuman.errors import AskHumanError
from askhuman.server_tree import manage_command, program_name
from askhuman.terminal import display, prompts
from askhuman.transport.endpoints import Answerer, Endpoint
from askhuman.wire import Request

_SERVER_SETTINGS = ("DATABASE_URL", "REDIS_URL", "PUBLIC_URL", "SECRET_KEY", "OLD_SECRET_KEY")
_NOT_INHERITED = {"PYTHONSAFEPATH", *(f"ASKHUMAN_{name}" for name in _SERVER_SETTINGS)}
_NEEDED_NEXT = ("httpx", "httpcore")  # loaded while the engine starts
_START_SECONDS = 90
_LEAVE_SECONDS = 10
# Calls that queued behind a start that failed share its error.
_FAILURE_SECONDS = 1


class Embedded(Endpoint):
    mode = "embedded"

    def __init__(
        self, data_dir: DataDir, key: str | None, config: Path | None, interactive: bool
    ) -> None:
        super().__init__(data_dir.socket, key)
        self.needs_start = True
        self._data_dir, self._config, self._interactive = data_dir, config, interactive
        self._starting = threading.Lock()
        self._presence: IO[bytes] | None = None  # the engine stays while any client holds one
        self._state: EngineState | None = None
        self._failure: tuple[AskHumanError, float] | None = None
        self._showing = threading.RLock()
        self._shown: set[prompts.Prompt] = set()
        self._announced: set[str] = set()

    @property
    def has_inbox(self) -> bool:
        return bool(self._state and self._state.inbox_url)

    def note_unreachable(self) -> None:
        self.needs_start = True

    def close(self) -> None:
        self.needs_start = True
        self._release()

    def _release(self) -> None:
        presence, self._presence = self._presence, None
        if presence:
            presence.close()

    def start(self) -> None:
        with self._starting:
            if self.needs_start and self._may_try():
                try:
                    self._note(self._join())
                except AskHumanError as error:
                    self._release()
                    self._failure = error, time.monotonic()
                    if not self.has_inbox:
                        raise

    def _may_try(self) -> bool:
        if self._failure is None:
            return True
        if self.has_inbox:
            # `serve` stopped, and no embedded engine can stand in for it: wait for its return.
            return _is_listening(self._data_dir)
        error, failed_at = self._failure
        if time.monotonic() - failed_at < _FAILURE_SECONDS:
            raise error
        return True

    def _note(self, state: EngineState) -> None:
        with self._showing:
            has_moved = self._state is not None and self._state.inbox_url != state.inbox_url
            self._state, self._failure, self.needs_start = state, None, False
            if has_moved:
                self._announced.clear()
                prompts.withdraw(*self._shown, why="The service has taken over.")
                for prompt in self._shown:
                    self._present(prompt)

    def _join(self) -> EngineState:
        try:
            # Once joined, a client stays with the data directory, whoever runs it.
            if self._state or not self._config:
                return self._connect(None)
            digest = engine_state.file_digest(self._config)
            if (state := self._connect(self._config)).config_digest == digest:
                return state
            self._release()
            if not state.inbox_url and self._engine_leaves():
                state = self._connect(self._config)
            if state.config_digest == digest:
                return state
        except OSError as error:
            raise AskHumanError(f"Cannot use {error.filename}: {error.strerror}.") from None
        raise AskHumanError(
            f"AskHuman is already running on {self._data_dir.path} with another configuration "
            f"than {self._config}. Stop it, leave out config, or use another data directory.",
            code="other_config",
        )

    def _engine_leaves(self) -> bool:
        """An engine lingers for a moment after its last client, such as this script's last run."""
        lock, deadline = self._data_dir.clients_lock, time.monotonic() + _LEAVE_SECONDS
        while _is_listening(self._data_dir):
            has_clients = not engine_state.is_free(lock) and engine_state.is_free(lock, shared=True)
            if has_clients or time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def _connect(self, config: Path | None) -> EngineState:
        data_dir = self._data_dir
        data_dir.create()
        # An engine that is leaving holds this lock until it has gone.
        self._presence = self._presence or engine_state.hold(
            data_dir.clients_lock, shared=True, seconds=_START_SECONDS
        )
        if not _is_listening(data_dir):
            with engine_state.hold(data_dir.start_lock, seconds=_START_SECONDS) or nullcontext():
                _bring_up(data_dir, config)
        return EngineState.read(data_dir)

    @contextmanager
    def showing(self, request: Request, answerer: Answerer) -> Iterator[None]:
        prompt = prompts.Prompt(request, answerer, self._how_to_answer(request))
        with self._showing:
            self._shown.add(prompt)
            self._present(prompt)
        try:
            yield
        finally:
            with self._showing:
                self._shown.discard(prompt)
            prompts.withdraw(prompt)

    def _present(self, prompt: prompts.Prompt) -> None:
        request, inbox_url = prompt.request, self._state and self._state.inbox_url
        if request.status != "pending":
            if not inbox_url:
                print(display.described(request), file=sys.stderr, flush=True)
        elif inbox_url:
            self._announce(request, f"Answer at {inbox_url}/requests/{request.id}")
        elif not (self._interactive and prompts.offer(prompt)):
            self._announce(request, prompt.advice)

    def _announce(self, request: Request, advice: str) -> None:
        if request.id not in self._announced:
            self._announced.add(request.id)
            summary = display.one_line(request.question, 200)
            print(f"Waiting for a person: {summary}\n{advice}", file=sys.stderr, flush=True)

    def _how_to_answer(self, request: Request) -> str:
        place = shlex.quote(str(self._data_dir.path))
        program = shlex.quote(program_name())
        command = f"{program} --mode embedded --data-dir {place} answer {request.id[:8]}"
        return f"To answer from another terminal:\n  {command}"


def _is_listening(data_dir: DataDir) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(data_dir.socket)) == 0


def _bring_up(data_dir: DataDir, config: Path | None) -> None:
    deadline = time.monotonic() + _START_SECONDS
    engine = None
    while not _is_listening(data_dir):
        if engine is None or engine.poll() == engine_state.NOT_NEEDED:
            engine = None if engine_state.is_served(data_dir) else _spawn(data_dir, config)
            for name in _NEEDED_NEXT:
                import_module(name)
        elif engine.poll() not in (None, engine_state.NOT_NEEDED) or time.monotonic() > deadline:
            raise AskHumanError(_why_not_started(data_dir), code="engine_failed")
        if engine is None and time.monotonic() > deadline:
            raise AskHumanError(f"The service on {data_dir.path} does not answer.")
        time.sleep(engine_state.CHECK_SECONDS)


def _spawn(data_dir: DataDir, config: Path | None) -> subprocess.Popen[bytes]:
    command = manage_command("engine", *(["--config", str(config)] if config else []))
    assert command
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    with data_dir.engine_log.open("wb") as log:
        # In its own session: it may outlive this process, and Ctrl-C here is not for it.
        engine = subprocess.Popen(
            command,
            cwd=data_dir.path,
            env={**inherited, "ASKHUMAN_DATA_DIR": str(data_dir.path)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    threading.Thread(target=engine.wait, name="askhuman-engine", daemon=True).start()
    return engine


def _why_not_started(data_dir: DataDir) -> str:
    cause = f"see {data_dir.engine_log}."
    with suppress(OSError, IndexError):
        last_line = data_dir.engine_log.read_text(errors="replace").strip().splitlines()[-1]
        cause = last_line.removeprefix("CommandError: ").removeprefix("askhuman: ")
    return f"The embedded engine did not start: {cause}"
