import io
from typing import NamedTuple

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from inbox.services.changing import changes
from inbox.services.configuration import config
from tests.admin.pages import Controls


@pytest.fixture
def save(installation):
    def save(on_host=False, based_on=None, **given):
        with changes.applying("test", confirmed=True):
            config.save(given, actor="test", on_host=on_host, based_on=based_on)

    return save


class Ran(NamedTuple):
    status: int
    out: str
    err: str


class _Input(io.TextIOWrapper):
    is_terminal = False

    def isatty(self):
        return self.is_terminal


@pytest.fixture
def run(tick, monkeypatch, capsys):
    """Runs a command in this process. `typed` is its input, a line an item."""
    monkeypatch.setattr("inbox.services.operations.installation.prepare", lambda: None)

    def run(*arguments, typed=(), terminal=False):
        stdin = _Input(io.BytesIO("".join(f"{line}\n" for line in typed).encode()))
        stdin.is_terminal = terminal
        monkeypatch.setattr("sys.stdin", stdin)
        try:
            call_command(*map(str, arguments))
        except CommandError as error:
            out, err = capsys.readouterr()
            return Ran(error.returncode, out, f"{err}{error}")
        return Ran(0, *capsys.readouterr())

    return run


class Page:
    def __init__(self, client, path, response):
        self.client, self.status, self.text = client, response.status_code, response.text
        self.path = response.redirect_chain[-1][0] if response.redirect_chain else path
        controls = Controls(self.text)
        self.errors = controls.errors
        self.values = next((one for one in controls.forms if "version" in one), {})

    def submit(self, changes=(), **more):
        data = {**self.values, **dict(changes), **more}
        return Page(self.client, self.path, self.client.post(self.path, data, follow=True))


class Visitor(Client):
    def open(self, path):
        return Page(self, path, self.get(path, follow=True))


@pytest.fixture
def visitor(new_person):
    def visitor(email, role):
        client = Visitor()
        client.person = new_person(email, role=role)
        client.force_login(client.person, "django.contrib.auth.backends.ModelBackend")
        return client

    return visitor


@pytest.fixture
def boss(visitor):
    return visitor("admin@example.com", "admin")
