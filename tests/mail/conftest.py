import ssl
import threading
from functools import partial

import pytest

from adapters.email import listener, smtp
from inbox.models import Listener
from tests.channels.conftest import certificate, listening, use  # noqa: F401
from tests.mail.programs import ANA, BEN, reply_to
from tests.support.dovecot import Dovecot
from tests.support.sinks import MailSink


@pytest.fixture(scope="session")
def dovecot(certificate):  # noqa: F811
    with Dovecot(certificate) as server:
        yield server


@pytest.fixture
def server_tls(certificate, monkeypatch):  # noqa: F811
    """For a mail server, which the adapter then trusts."""
    monkeypatch.setattr(smtp, "tls", partial(ssl.create_default_context, cafile=certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context


class Office:
    """A channel that sends over TLS and reads a mailbox of its own, and two people."""

    def __init__(self, dovecot, sink, admin, agent, tick, running):
        self.dovecot, self.sink, self.address = dovecot, sink, dovecot.new_mailbox()
        self._admin, self._agent, self._tick, self._running = admin, agent, tick, running
        self.until = running.until
        self._landed = 0

    def channel(self, **settings):
        usual = {"security": "starttls", **self.dovecot.settings(self.address)}
        given = {name: value for name, value in (usual | settings).items() if value is not None}
        return self.sink.channel(**given)

    def set_up(self, route=None, people=(ANA, BEN), **settings):
        route = {"steps": [{"channels": ["mail"], "people": list(people)}], **(route or {})}
        self._admin.configure(
            channels=[self.channel(**settings)],
            people=[{"email": one} for one in people],
            routes={"r": route},
        )
        self.start()

    def start(self):
        self._running.supervisor.update()

    def stop(self):
        account = Listener.objects.values_list("pk", flat=True).first()
        self._running.supervisor.end()
        self.until(lambda: not any(one.name == account for one in threading.enumerate()))

    def ask(self, question="Refund order 1042?", to=ANA, **fields):
        """The request, and the mail that one person got for it."""
        request = self._agent.ask(question, **{"kind": "approval", "recipient": "r", **fields})
        self._tick()
        return request, self.notices(to)[-1]

    def notices(self, address):
        return [one for one in self.sink.to(address) if one["Auto-Submitted"] != "auto-replied"]

    def responses(self, address=ANA):
        return [one for one in self.sink.to(address) if one["Auto-Submitted"] == "auto-replied"]

    def drop(self, mail, **envelope):
        self.dovecot.deliver(self.address, mail, **envelope)
        self._landed += 1

    def land(self, mail, **envelope):
        """Deliver a mail, and wait until it has been read."""
        self.drop(mail, **envelope)
        self.wait_until_read()

    def wait_until_read(self):
        self.until(Listener.objects.filter(cursor__endswith=f":{self._landed + 1}").exists)

    def reply(self, notice, text, sender=ANA, **more):
        """What the sender is told."""
        before = len(self.responses(sender))
        self.land(reply_to(notice, text, sender, **more))
        return self.until(lambda: self.responses(sender)[before:])[0].get_content().strip()


@pytest.fixture
def office(dovecot, server_tls, admin, agent, tick, listening, monkeypatch):  # noqa: F811
    monkeypatch.setattr(listener, "POLL_SECONDS", 0.02)
    with MailSink(tls_context=server_tls, require_starttls=True) as sink:
        office = Office(dovecot, sink, admin, agent, tick, listening)
        yield office
        office.stop()
