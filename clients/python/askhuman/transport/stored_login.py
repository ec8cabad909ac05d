"""The service and key that `askhuman login` stored. Hooks load this, so it needs no Pydantic."""

import json
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from askhuman.errors import AskHumanError


class Login(NamedTuple):
    url: str
    key: str

    def __repr__(self) -> str:
        return f"Login(url={self.url!r})"


def path() -> Path:
    # Not under ~/.config, which people copy to other machines and into repositories.
    state = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return Path(state, "askhuman", "login.json").expanduser()


def read() -> Login | None:
    try:
        if not path().is_file():
            return None
    except (OSError, RuntimeError):  # a service's user may have no home to look in
        return None
    try:
        stored = json.loads(path().read_bytes())
        return Login(stored["url"].strip(), stored["key"].strip())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise AskHumanError(f"{path()} cannot be read; run `askhuman login` again.") from None


def write(login: Login) -> None:
    """The file is never readable by others, nor half written."""
    try:
        path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path().parent, delete=False) as file:
            file.write(json.dumps(login._asdict()))
        Path(file.name).replace(path())
    except OSError as error:
        raise AskHumanError(f"Cannot write {path()}: {error.strerror}.") from None


def variable(name: str) -> str | None:
    return os.environ.get(f"ASKHUMAN_{name}", "").strip() or None


def login_in_use(
    base_url: str | None,
    api_key: str | None,
    mode: str | None,
    data_dir: str | os.PathLike[str] | None,
    config: str | os.PathLike[str] | None,
) -> Login | None:
    """What `askhuman login` stored, unless anything else was chosen. Its key goes nowhere else."""
    names_key = api_key is not None or variable("API_KEY")
    if names_key or config or (mode or variable("MODE")) == "embedded":
        return None
    url = variable("BASE_URL") if base_url is None else base_url
    if url is None:
        is_local = data_dir or variable("DATA_DIR") or variable("CONFIG")
        return None if is_local else read()
    login = read()
    return login if login and login.url == url.strip().rstrip("/") else None
