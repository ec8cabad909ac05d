"""The commands that get and give up a personal agent's key."""

import hashlib
import os
import re
import secrets
import socket
import sys
import webbrowser
from contextlib import closing, suppress
from typing import Annotated
from urllib.parse import urlencode

import typer

from askhuman import wire
from askhuman.cli.shared import PEOPLE, Text
from askhuman.errors import AskHumanError
from askhuman.text import visible
from askhuman.transport import stored_login
from askhuman.transport.endpoints import Endpoint, checked_url, variable
from askhuman.transport.exchange import ModelT, send
from askhuman.transport.session import Session
from askhuman.transport.steps import Call
from askhuman.transport.stored_login import Login

_RETRY_SECONDS = 5
_TRIES = 3
_OVERRIDING = ("BASE_URL", "API_KEY", "DATA_DIR", "CONFIG")


class _Health(wire.Output):
    status: str


class _Granted(wire.Output):
    agent: str
    owner: str
    key: str


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=PEOPLE)(login)
    app.command(rich_help_panel=PEOPLE)(logout)


def login(
    url: Annotated[str, typer.Argument(metavar="URL", help="The service's address.")],
    name: Annotated[Text, typer.Option(help="The agent's name; by default this machine's.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the link, on a desktop.")] = True,
) -> None:
    """Get a personal agent's key through the browser, and store it for this user."""
    endpoint = Endpoint(checked_url(url if "://" in url else f"https://{url}"))
    _call(endpoint, Call("GET", "/health"), _Health)
    secret = secrets.token_urlsafe(32)
    query = {"challenge": hashlib.sha256(secret.encode()).hexdigest(), "name": name or _host_name()}
    link = f"{endpoint.url}/account/agents/login?{urlencode(query)}"
    print(f"Open this link in a browser, on any device:\n\n  {link}\n", flush=True)
    if browser and _has_desktop():
        webbrowser.open(link)
    granted = _exchange(endpoint, secret)
    earlier = _earlier_login()
    stored_login.write(Login(url=endpoint.url, key=granted.key))
    print(visible(f"Agents here now ask {granted.owner}, under the name {granted.agent}."))
    print(f"The key is in {stored_login.path()}.")
    if earlier:
        _revoke(earlier)
    for one in filter(variable, _OVERRIDING):
        print(f"ASKHUMAN_{one} is set, and comes before this login.", file=sys.stderr)


def logout() -> None:
    """Revoke the key that `login` stored, and forget it."""
    if earlier := _earlier_login():
        _revoke(earlier)
    stored_login.path().unlink(missing_ok=True)
    print("Logged out." if earlier else "No login was stored.")


def _exchange(endpoint: Endpoint, secret: str) -> _Granted:
    for _ in range(_TRIES):
        code = typer.prompt("Paste the code that it shows").strip()
        try:
            call = Call("POST", "/v1/login", {"code": code, "secret": secret})
            return _call(endpoint, call, _Granted)
        except AskHumanError as error:
            if error.code != "wrong_code":
                raise
            print(visible(error.detail), file=sys.stderr)
    raise AskHumanError("Nothing was stored; run `askhuman login` again.")


def _earlier_login() -> Login | None:
    with suppress(AskHumanError):
        return stored_login.read()
    return None


def _revoke(earlier: Login) -> None:
    endpoint = Endpoint(checked_url(earlier.url), earlier.key)
    try:
        _call(endpoint, Call("POST", "/v1/logout", {}), wire.Output)
    except AskHumanError as error:
        if error.status_code != 401:
            advice = f"Revoke the earlier key at {endpoint}/account/agents."
            print(visible(f"{error.detail} {advice}"), file=sys.stderr)


def _call(endpoint: Endpoint, call: Call, model: type[ModelT]) -> ModelT:
    with closing(Session(endpoint, _RETRY_SECONDS)) as session:
        return session.run(send(session, call, model))


def _host_name() -> str:
    return re.sub(r"^\W+|[^\w-]", "", socket.gethostname().partition(".")[0])[:24] or "terminal"


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    if "SSH_CONNECTION" in os.environ or not sys.stdin.isatty():
        return False
    return sys.platform != "linux" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})
