import datetime
import ipaddress
import ssl

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from adapters.email import smtp
from tests.support.sinks import MailSink


def test_a_reminder_joins_the_thread(mail, admin, agent, tick):
    route = {"steps": [{"channels": ["mail"]}], "remind_every_seconds": 60}
    admin.configure(channels=[mail.channel()], routes={"r": route})
    agent.ask("D\xe9ployer <b>?", recipient="r")
    tick()
    tick(61)

    first, reminder = mail.messages
    assert first["Subject"] == "[default] D\xe9ployer <b>?"
    assert reminder["Subject"] == f"Re: {first['Subject']}"
    assert reminder["In-Reply-To"] == reminder["References"] == first["Message-ID"]
    assert first["Auto-Submitted"] == "auto-generated"
    assert "&lt;b&gt;" in first.get_body("html").get_content()


def test_a_question_cannot_add_a_header(mail, use, agent, tick):
    use(mail.channel())
    agent.ask("=?utf-8?q?a=0D=0ABcc:_b@example.com?=\r\nCc: c@example.com\x85\u2028")
    tick()

    [message] = mail.messages
    assert message["Bcc"] is message["Cc"] is None
    assert "Bcc:_b@example.com" in message["Subject"]


@pytest.mark.parametrize(("code", "status"), [(450, "pending"), (550, "failed")])
def test_a_refused_recipient_is_retried_only_if_it_may_pass(use, agent, tick, code, status):
    class Refusing(MailSink):
        async def handle_RCPT(self, *_):  # noqa: N802
            return f"{code} No such mailbox"

    with Refusing() as mail:
        use(mail.channel())
        request = agent.ask()
        tick()

    [delivery] = agent.read(request)["deliveries"]
    assert delivery["status"] == status
    assert delivery["error"] == "The mail server refused the recipient."


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=mail"), datetime.timedelta(days=1)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = unsigned.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem, path = serialization.Encoding.PEM, tmp_path_factory.mktemp("tls") / "mail.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(signed.public_bytes(pem) + private)
    return path


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize(
    ("security", "password", "trusted", "error"),
    [
        ("starttls", " right ", True, None),
        ("tls", " right ", True, None),
        ("starttls", "wrong", True, "The mail server refused the user name or password."),
        ("starttls", " right ", False, "The channel's settings do not suit the mail server."),
    ],
)
def test_signing_in_over_tls(
    certificate, use, agent, tick, monkeypatch, security, password, trusted, error
):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    if trusted:
        monkeypatch.setattr(smtp, "_tls", lambda: ssl.create_default_context(cafile=certificate))
    mail = MailSink()
    mail._server = Controller(
        mail,
        hostname="127.0.0.1",
        port=mail.port,
        ready_timeout=30,
        auth_require_tls=security == "starttls",
        authenticator=lambda *call: AuthResult(
            success=call[-1].password == b" right ", handled=False
        ),
        **{"ssl_context" if security == "tls" else "tls_context": context},
    )
    with mail:
        use(mail.channel(security=security, username="ask", password=password))
        request = agent.ask()
        tick()

    assert agent.read(request)["deliveries"][0]["error"] == error
    assert len(mail.messages) == (error is None)
