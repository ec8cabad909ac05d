import datetime
import html
import ipaddress
import json
import queue
import re
import threading
from concurrent.futures import Future
from contextlib import ExitStack

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from adapters import registry
from inbox.runtime import threads
from inbox.services.delivery import listeners
from tests.support.callers import Caller
from tests.support.programs import eventually
from tests.support.sinks import HttpSink, MailSink
from tests.support.vendors.base import Message
from tests.support.vendors.cards import Discord, Teams
from tests.support.vendors.ntfy import Ntfy
from tests.support.vendors.push import PushService
from tests.support.vendors.slack import SlackApp, SlackWebhook
from tests.support.vendors.telegram import Telegram
from tests.support.vendors.twilio import Twilio
from tests.support.vendors.voice import Voice


class _Mailbox:
    """Reads the HTML of each mail, which is what most people see."""

    def __enter__(self):
        self._sink = MailSink().__enter__()
        self.channel = self._sink.channel
        return self

    def __exit__(self, *_):
        self._sink.__exit__()

    @property
    def messages(self):
        return list(map(self._read, self._sink.messages))

    def _read(self, mail):
        page = mail.get_body("html").get_content()
        text = html.unescape(re.sub(r"<[^>]*>", "", page.replace("<br>", "\n")))
        text += mail["Subject"] + mail.get_body("plain").get_content()
        return Message(mail["To"], text, links=re.findall(r'href="(.*?)"', page))


class _Receiver(HttpSink):
    @property
    def messages(self):
        bodies = [call.json["data"] for call in self.calls]
        return [Message("", _flat(data), links=[data.get("reply_url") or ""]) for data in bodies]


def _flat(value):
    if isinstance(value, dict):
        return " ".join(f"{name} {_flat(child)}" for name, child in value.items())
    return value if isinstance(value, str) else json.dumps(value)


STAND_INS = {
    "email": _Mailbox,
    "push": PushService,
    "slack": SlackWebhook,
    "slack_socket": SlackApp,
    "teams": Teams,
    "discord": Discord,
    "telegram": lambda: Telegram("telegram"),
    "telegram_polling": Telegram,
    "sms": Twilio,
    "whatsapp": lambda: Twilio("whatsapp"),
    "whatsapp_template": lambda: Twilio("whatsapp", content_sid="HX1"),
    "voice": Voice,
    "apprise": Ntfy,
    "webhook": _Receiver,
}


@pytest.fixture
def stand_in():
    with ExitStack() as stack:
        yield lambda name, prepare=lambda server: server: stack.enter_context(
            prepare(STAND_INS[name]())
        )


@pytest.fixture
def use(admin):
    """Makes these the default channels."""

    def use(*channels, **more):
        ids = [channel["id"] for channel in channels]
        admin.configure(channels=list(channels), default_channels=ids, **more)

    return use


@pytest.fixture(params=[*registry.installed(), "whatsapp_template"])
def vendor(request, stand_in, use, new_person):
    """Each registered adapter in turn, as the default channel. A new one needs a stand-in."""
    server = stand_in(request.param)
    server.name = request.param
    server.person = None
    if server.name == "push":  # it has no destination of its own
        server.person = new_person("oncall@example.com")
        server.add_device(server.person)
    use(server.channel("it"))
    return server


class Listening:
    """Real listeners, whose database work runs on the test's thread while it waits."""

    def __init__(self):
        self.supervisor = listeners.Supervisor()
        self._work = queue.SimpleQueue()
        self.done = set()

    def call(self, function, *arguments):
        if threading.current_thread() is threading.main_thread():
            return function(*arguments)
        self._work.put((result := Future(), function, arguments))
        return result.result()

    def until(self, check):
        def after_work():
            while not (found := check()):
                try:
                    result, function, arguments = self._work.get(timeout=0.003)
                except queue.Empty:
                    return check()
                try:
                    result.set_result(function(*arguments))
                except Exception as error:
                    result.set_exception(error)
                self.done.add(function)
            return found

        return eventually(after_work)


@pytest.fixture
def listening(installation, monkeypatch):
    running = Listening()
    monkeypatch.setattr(listeners, "LEASE_SECONDS", 3600)  # nothing renews it while a test waits
    monkeypatch.setattr(threads.background, "call", running.call)
    yield running
    running.supervisor.end()


@pytest.fixture
def connect(stand_in, use, listening):
    """A stand-in that takes direct replies, as the default channel, with its listener running."""

    def connect(name, **more):
        server = stand_in(name)
        server.until, server.web = listening.until, Caller.in_process("none")
        use(server.channel(), **more)
        listening.supervisor.update()
        if name == "slack_socket":  # its first catching up would race with the test
            listening.until(lambda: listeners._open_messages in listening.done)
        return server

    return connect


@pytest.fixture
def send(agent, tick):
    """Asks, and gives the request and the message that a stand-in got for it."""

    def send(server, *question, **fields):
        before = len(server.messages)
        request = agent.ask(*question, **fields)
        tick()
        assert server.messages[before:], agent.read(request)["deliveries"]
        return request, server.messages[-1]

    return send


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=mail"), datetime.timedelta(days=1)
    loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    hosts = x509.SubjectAlternativeName([loopback, x509.DNSName("provider.test")])
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = unsigned.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem, path = serialization.Encoding.PEM, tmp_path_factory.mktemp("tls") / "mail.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(signed.public_bytes(pem) + private)
    return path
