import email
import ssl

import pytest
from aiosmtpd.smtp import MISSING, AuthResult

from adapters.email import smtp
from inbox.services.configuration import config
from inbox.services.delivery import channels
from tests.support.sinks import MailSink

LONG_DOMAIN = "notifications.internal-tools.europe-west.a-long-company-name.example"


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
        monkeypatch.setattr(smtp, "tls", lambda: ssl.create_default_context(cafile=certificate))
    mail = MailSink(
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


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("lacks", ["PLAIN", "LOGIN"])
def test_a_user_name_and_password_may_hold_any_letters(use, agent, tick, lacks):
    account = ("j\xfcrgen", "p\xe4ss\u5bc6")

    def check(*call):
        given = (call[-1].login.decode(), call[-1].password.decode())
        return AuthResult(success=given == account, handled=False)

    options = {"auth_require_tls": False, "auth_exclude_mechanism": [lacks]}
    with MailSink(authenticator=check, **options) as mail:
        use(mail.channel(username=account[0], password=account[1]))
        agent.ask()
        tick()

    assert len(mail.messages) == 1


def test_a_way_to_sign_in_that_is_offered_but_not_taken_is_passed_over(use, agent, tick):
    class OnlyLogin(MailSink):
        async def handle_AUTH(self, server, session, envelope, arguments):  # noqa: N802
            return (
                "504 5.7.4 Unrecognized authentication type" if arguments[0] == "PLAIN" else MISSING
            )

    with OnlyLogin(auth_require_tls=False, auth_callback=lambda *_: True) as mail:
        use(mail.channel(username="ask", password="right"))
        agent.ask()
        tick()

    assert len(mail.messages) == 1


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        ("535 5.7.139 Authentication unsuccessful, basic authentication is disabled.", "its admin"),
        ("535 5.7.139 SmtpClientAuthentication is disabled for the Tenant.", "Microsoft 365"),
        ("550 5.7.30 Basic authentication is not supported for Client Submission.", "a relay"),
        ("535 5.7.139 The user credentials were incorrect.", "user name or password"),
        ("534 5.7.9 Application-specific password required.", "an app password"),
    ],
)
def test_a_server_that_has_passwords_switched_off_says_what_to_do(use, agent, tick, refusal, words):
    class HangsUp(MailSink):
        async def handle_AUTH(self, server, *_):  # noqa: N802
            await server.push(refusal)
            server.transport.close()

    with HangsUp(auth_require_tls=False) as mail:
        use(mail.channel(username="ask", password="right"))
        request = agent.ask()
        tick()

    [delivery] = agent.read(request)["deliveries"]
    assert delivery["status"] == "failed"
    assert words in delivery["error"]
    assert refusal in channels.health(config.current().channel("mail")).problem


def test_a_server_that_offers_only_oauth_says_so(use, agent, tick):
    class OnlyOAuth(MailSink):
        async def auth_XOAUTH2(self, *_):  # noqa: N802
            return AuthResult(success=False)

    with OnlyOAuth(auth_require_tls=False, auth_exclude_mechanism=["PLAIN", "LOGIN"]) as mail:
        use(mail.channel(username="ask", password="right"))
        request = agent.ask()
        tick()

    assert "only OAuth" in agent.read(request)["deliveries"][0]["error"]


@pytest.mark.parametrize(
    ("domain", "sent_as"),
    [
        ("b\xfccher.example", "xn--bcher-kva.example"),
        ("Stra\xdfe.example", "xn--strae-oqa.example"),
        (LONG_DOMAIN, LONG_DOMAIN),
    ],
)
def test_mail_is_sent_and_threaded_whatever_its_domains(admin, agent, tick, domain, sent_as):
    person = f"a@{domain.lower()}"
    steps = [
        {"channels": ["mail"]},
        {"after_seconds": 100, "channels": ["mail"], "people": [person]},
    ]
    with MailSink(enable_SMTPUTF8=False) as mail:
        admin.configure(
            channels=[mail.channel(**{"from": f"B\xfcro <ask@{domain}>", "to": f"team@{domain}"})],
            people=[{"email": person}],
            routes={"r": {"steps": steps, "remind_every_seconds": 60}},
        )
        agent.ask(recipient="r")
        for seconds in (0, 61, 40):
            tick(seconds)

    first, reminder, personal = mail.envelopes
    assert (first.mail_from, first.rcpt_tos) == (f"ask@{sent_as}", [f"team@{sent_as}"])
    assert personal.rcpt_tos == [f"a@{sent_as}"]
    assert mail.messages[0]["From"].addresses[0].display_name == "B\xfcro"
    # As they are on the wire, since mail programs do not decode these.
    original, reply = (email.message_from_bytes(one.content) for one in (first, reminder))
    assert original["Message-ID"].endswith(f"@{sent_as}>")
    for name in ("In-Reply-To", "References"):
        assert reply[name].strip() == original["Message-ID"].strip()


@pytest.mark.parametrize("takes_utf8", [True, False])
def test_other_letters_before_the_at_sign_need_a_server_that_takes_them(
    use, agent, tick, takes_utf8
):
    with MailSink(enable_SMTPUTF8=takes_utf8) as mail:
        use(mail.channel(to="j\xfcrgen@example.com"))
        request = agent.ask()
        tick()

    if takes_utf8:
        assert mail.envelopes[0].rcpt_tos == ["j\xfcrgen@example.com"]
    else:
        assert "only ASCII before the @" in agent.read(request)["deliveries"][0]["error"]
