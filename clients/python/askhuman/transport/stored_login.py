"""The service and key that `askhuman login` stored for this user."""

import os
import tempfile
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from askhuman.errors import AskHumanError


class Login(BaseModel):
    url: str
    key: str = Field(repr=False)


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
        return Login.model_validate_json(path().read_bytes())
    except (OSError, ValidationError):
        raise AskHumanError(f"{path()} cannot be read; run `askhuman login` again.") from None


def write(login: Login) -> None:
    """The file is never readable by others, nor half written."""
    try:
        path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path().parent, delete=False) as file:
            file.write(login.model_dump_json())
        Path(file.name).replace(path())
    except OSError as error:
        raise AskHumanError(f"Cannot write {path()}: {error.strerror}.") from None
