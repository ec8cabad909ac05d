"""Where a client's calls go."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from askhuman.datadir import DataDir
from askhuman.errors import AskHumanError
from askhuman.server_tree import manage_command
from askhuman.transport.stored_login import login_in_use as login_in_use
from askhuman.transport.stored_login import variable as variable
from askhuman.wire import Reply, Request

if TYPE_CHECKING:
    import httpx

Mode = Literal["embedded", "remote"]
PathLike = str | os.PathLike[str]
Answerer = Callable[[str, Reply], Request]


class Endpoint:
    """A service that is already running, at a URL or on a data directory's socket."""

    mode: Mode = "remote"
    needs_start = False

    def __init__(self, place: "httpx.URL | Path", key: str | None = None) -> None:
        self.place = place
        self.socket = str(place) if isinstance(place, Path) else None
        self.url = "http://askhuman" if self.socket else str(place).rstrip("/")
        self.key = key

    def __str__(self) -> str:
        place = self.place
        return str(place if isinstance(place, Path) else place.copy_with(userinfo=b""))

    @property
    def has_inbox(self) -> bool:
        """Whether a person can find a request in the browser when no notice reaches them."""
        return True

    def start(self) -> None:
        """Called, off the event loop, before any call made while `needs_start` is set."""

    def note_unreachable(self) -> None:
        pass

    def showing(self, request: Request, answerer: Answerer) -> AbstractContextManager[object]:
        """Held for as long as this process waits for the request."""
        return nullcontext()

    def close(self) -> None:
        pass


def choose(
    base_url: str | None,
    api_key: str | None,
    mode: str | None,
    data_dir: PathLike | None,
    config: PathLike | None,
    interactive: bool,
) -> Endpoint:
    if login := login_in_use(base_url, api_key, mode, data_dir, config):
        base_url, api_key = login.url, login.key
    url, key = base_url or variable("BASE_URL"), api_key or variable("API_KEY")
    # An empty argument is a secret that failed to load, not a wish for embedded mode.
    names_service = bool(url or key) or base_url is not None or api_key is not None
    mode = mode or variable("MODE") or ("remote" if names_service else None)
    if mode not in (None, "embedded", "remote"):
        raise AskHumanError(f"The mode must be embedded or remote, not {mode!r}.")
    if mode == "remote":
        if config:
            raise AskHumanError("config is for embedded mode; a service has its own configuration.")
        return Endpoint(checked_url(url) if url else _served_socket(DataDir(data_dir)), key)
    _check_can_embed(is_asked_for=mode is not None)
    from askhuman.transport.embedded import Embedded  # POSIX only

    routing = config or variable("CONFIG")
    routing_file = Path(routing).expanduser().resolve() if routing else None
    return Embedded(DataDir(data_dir), api_key, routing_file, interactive)


def _served_socket(data_dir: DataDir) -> Path:
    if os.name != "posix" or not data_dir.path.is_dir():
        raise AskHumanError(
            f"Set ASKHUMAN_BASE_URL to the service's address; none runs on {data_dir.path}."
        )
    return data_dir.socket


def _check_can_embed(*, is_asked_for: bool) -> None:
    advice = "Set ASKHUMAN_BASE_URL and ASKHUMAN_API_KEY, or run `askhuman login URL`"
    if manage_command() is None:
        raise AskHumanError(
            f"{advice}. Embedded mode needs askhuman, not askhuman-client: to ask with no "
            "service, uninstall askhuman-client and install askhuman."
        )
    if os.name != "posix":
        raise AskHumanError(f"{advice}. Embedded mode needs Linux, macOS or WSL.")
    if not is_asked_for and os.environ.get("CI", "").lower() not in ("", "0", "false"):
        raise AskHumanError(
            f"{advice}. CI is set, where nobody would see a prompt; to ask here all the same, "
            "set ASKHUMAN_MODE=embedded."
        )


def checked_url(url: str) -> "httpx.URL":
    import httpx

    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query or parsed.fragment:
        raise AskHumanError(f"The base URL must look like https://ask.example.com, not {url!r}.")
    return parsed
