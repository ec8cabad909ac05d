"""How many connections are opened to a mail server."""

import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from aiosmtpd.smtp import SMTP

from adapters.base import DeliveryError, Note
from adapters.email import connections, smtp
from adapters.email.adapter import Email
from adapters.email.settings import EmailSettings
from tests.support.sinks import MailSink


class Crowded(MailSink):
    """Holds each mail until `crowd` have come, and refuses those past `most`."""

    def __init__(self, crowd, most, refusal=""):
        super().__init__()
        self.crowd, self.most, self.refusal = crowd, most, refusal
        self.came = self.held = 0
        self.is_full = asyncio.Event()

    async def handle_DATA(self, *arguments):  # noqa: N802
        self.came += 1
        if self.came >= self.crowd:
            self.is_full.set()
        if self.held >= self.most:
            return self.refusal
        self.held += 1
        await self.is_full.wait()
        self.held -= 1
        return await super().handle_DATA(*arguments)


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(connections, "_WAIT_SECONDS", 60)
    connections._of_account.cache_clear()


def send_at_once(server, count, **settings):
    adapter = Email(EmailSettings(**server.channel(**settings)["settings"]))
    notes = [Note(str(number), "digest", "Subject", "Text") for number in range(count)]
    converse, everyone, attempts = smtp._converse, threading.Barrier(count), itertools.count()

    def converse_together(*arguments):
        # Or an early refusal would lower the limit, and the server would wait for its crowd.
        if next(attempts) < count:
            everyone.wait(60)
        converse(*arguments)

    with patch.object(smtp, "_converse", converse_together), ThreadPoolExecutor(count) as pool:
        list(pool.map(adapter.send_note, notes))
    return adapter


@pytest.mark.parametrize(("settings", "limit"), [({}, 16), ({"max_connections": 10}, 10)])
def test_more_are_opened_while_the_server_takes_them(settings, limit):
    with Crowded(crowd=8, most=100) as server:
        assert send_at_once(server, 8, **settings).max_in_flight == limit


@pytest.mark.parametrize(
    "refusal",
    [
        "432 4.3.2 Concurrent connections limit exceeded",
        "421 4.7.0 Try again later, closing connection",
        "554 Too many concurrent SMTP connections from this IP address",
    ],
)
def test_an_objection_lowers_the_limit_and_loses_no_mail(refusal):
    with Crowded(crowd=8, most=3, refusal=refusal) as server:
        adapter = send_at_once(server, 8)

    assert len({one["Message-ID"] for one in server.messages}) == len(server.messages) == 8
    assert adapter.max_in_flight < 8


@pytest.mark.parametrize("greeting", [b"421 4.7.0 Too many connections\r\n", b""])
def test_a_connection_that_is_turned_away_at_once_loses_no_mail(greeting, monkeypatch):
    connect, seen = SMTP.connection_made, []

    def connection_made(protocol, transport):
        connect(protocol, transport)
        seen.append(protocol)
        if len(seen) == 8:
            server.is_full.set()
        if 3 < len(seen) <= 8:
            transport.write(greeting)
            transport.close()

    with Crowded(crowd=100, most=100) as server:
        monkeypatch.setattr(SMTP, "connection_made", connection_made)
        adapter = send_at_once(server, 8)

    assert (len(server.messages), adapter.max_in_flight < 8) == (8, True)


def test_a_server_that_is_busy_with_others_is_left_for_a_later_attempt():
    with Crowded(1, 0, "421 Busy") as server, pytest.raises(DeliveryError) as raised:
        send_at_once(server, 1)

    assert (raised.value.permanent, server.came) == (False, 1)


def test_microsoft_is_never_sent_more_than_it_allows():
    assert (
        Email(EmailSettings(**{"host": "smtp.office365.com", "from": "a@b.test"})).max_in_flight
        == 3
    )
