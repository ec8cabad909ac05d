import io
from html.parser import HTMLParser
from typing import NamedTuple

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from inbox.services.configuration import config
from inbox.services.lifecycle import changes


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


class _Controls(HTMLParser):
    """What a browser would send for each of a page's forms, and the errors beside the fields."""

    def __init__(self, html):
        super().__init__()
        self.forms, self.errors, self._select, self._text = [], {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, value = given.get("name"), given.get("value")
        if tag == "form":
            self.forms.append({})
        elif tag == "input" and given["type"] in ("checkbox", "radio"):
            self.forms[-1].setdefault(name, []).extend([value or "on"] * ("checked" in given))
        elif tag == "input":
            self.forms[-1].setdefault(name, []).append(value or "")
        elif tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in given or self._select not in self.forms[-1]):
            self.forms[-1][self._select] = [value]
        elif tag == "textarea":
            self._text = self.forms[-1], name
        elif given.get("id", "").endswith("_error"):
            self._text = self.errors, given["id"].removeprefix("id_").removesuffix("_error")

    def handle_data(self, data):
        if self._text:
            self._text[0][self._text[1]], self._text = data.strip(), None


class Page:
    def __init__(self, client, path, response):
        self.client, self.status, self.text = client, response.status_code, response.text
        self.path = response.redirect_chain[-1][0] if response.redirect_chain else path
        controls = _Controls(self.text)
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
