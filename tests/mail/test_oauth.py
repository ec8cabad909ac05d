import json
import time
from types import SimpleNamespace

import pytest
from aiosmtpd.smtp import AuthResult

from adapters.email import oauth
from inbox.management import channel_dialogue
from inbox.services.configuration import config
from inbox.services.delivery import channels
from tests.channels.test_dialogue import typing  # noqa: F401
from tests.support.sinks import MailSink

pytestmark = pytest.mark.slow

APPS = {
    "microsoft": {"tenant": "contoso.example", "client_id": "app", "client_secret": "app-secret"},
    "google": {"client_id": "app", "client_secret": "app-secret", "refresh_token": "1//refresh"},
}


class OAuthSink(MailSink):
    """Takes no passwords, and refuses a token in two steps, as Gmail does."""

    async def auth_XOAUTH2(self, server, arguments):  # noqa: N802
        user, bearer, *_ = (await server.challenge_auth("")).decode().split("\1")
        if f"user={self.tokens.valid.get(bearer.removeprefix('auth=Bearer '))}" == user:
            return AuthResult(success=True)
        await server.challenge_auth('{"status":"400"}')
        return AuthResult(success=False, handled=False)


@pytest.fixture
def set_up(office, server_tls):
    options = {"auth_required": True, "auth_exclude_mechanism": ["PLAIN", "LOGIN"]}
    with OAuthSink(tls_context=server_tls, **options) as office.sink:
        tokens = office.sink.tokens = office.dovecot.tokens

        def set_up(auth, **more):
            url = f"{tokens.url}/token/{office.address}"
            office.set_up(auth=auth, token_url=url, imap_password=None, **APPS[auth], **more)
            return tokens

        yield set_up


@pytest.mark.parametrize(
    ("auth", "form"),
    [
        (
            "microsoft",
            {"grant_type": "client_credentials", "scope": "https://outlook.office365.com/.default"},
        ),
        ("google", {"grant_type": "refresh_token", "refresh_token": "1//refresh"}),
    ],
)
def test_one_token_sends_and_reads(office, set_up, auth, form):
    tokens = set_up(auth)
    _, notice = office.ask()

    assert office.reply(notice, "Approve") == "Approved."
    app = {"client_id": "app", "client_secret": "app-secret"}
    assert tokens.asked(office.address) == [{**app, **form}]


def test_a_token_is_renewed_before_it_expires_and_when_it_is_revoked(office, set_up, monkeypatch):
    tokens = set_up("google", imap_host=None)
    office.ask()
    monkeypatch.setattr(oauth, "time", SimpleNamespace(time=lambda: time.time() + 3400))
    office.ask()
    assert len(tokens.asked(office.address)) == 2

    tokens.valid.clear()
    office.ask()
    assert (len(tokens.asked(office.address)), len(office.sink.messages)) == (3, 6)


@pytest.mark.parametrize(
    ("auth", "status", "error", "description", "words"),
    [
        ("microsoft", 401, "invalid_client", "AADSTS7000222: app-secret expired", "Make a new one"),
        ("microsoft", 401, "invalid_client", "AADSTS7000215: Invalid secret", "not its ID"),
        ("google", 400, "invalid_grant", "Token has been expired or revoked.", "Get a new one"),
        ("google", 503, "internal_failure", "", "gave no token"),
    ],
)
def test_a_provider_that_gives_no_token_says_what_to_do(
    office, set_up, agent, tick, auth, status, error, description, words
):
    tokens = set_up(auth, imap_host=None, people=["a@example.com"])
    tokens.replies.append((status, json.dumps({"error": error, "error_description": description})))
    request = agent.ask(recipient="r")
    tick()

    [delivery] = agent.read(request)["deliveries"]
    assert words in delivery["error"]
    assert delivery["status"] == ("pending" if status == 503 else "failed")
    assert "app-secret" not in channels.health(config.current().channel("mail")).problem


def test_a_token_for_another_mailbox_says_what_to_grant(office, set_up, agent, tick):
    set_up("microsoft", username="other@example.com")
    request = agent.ask(recipient="r")
    tick()

    assert "SMTP.SendAsApp" in agent.read(request)["deliveries"][0]["error"]
    channel = config.current().channel("mail")
    assert "IMAP.AccessAsApp" in office.until(lambda: channels.health(channel).listener_error)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"auth": "microsoft", "client_id": "a", "client_secret": "b"}, "tenant"),
        ({"auth": "google", "client_id": "a", "client_secret": "b"}, "refresh_token"),
        ({"auth": "google", **APPS["google"], "security": "none"}, "a token needs"),
        ({"imap_host": "imap.example.com"}, "needs a password"),
        ({"imap_host": "imap.example.com", "password": "p", "imap_security": "none"}, "or tls"),
    ],
)
def test_settings_that_cannot_work_are_refused(admin, settings, words):
    settings = {"host": "smtp.example.com", "from": "ask@example.com", **settings}
    refusal = admin.try_configure(channels=[{"id": "m", "type": "email", "settings": settings}])
    assert words in refusal.json()["detail"]


def test_the_dialogue_asks_only_for_what_the_provider_needs(installation, typing, capsys):  # noqa: F811
    typing(
        Mail=["smtp.office365.com"],
        From=["ask@example.com"],
        Sign=["microsoft"],
        Tenant=["", "contoso.example"],
        Client=["app", "app-secret"],
    )
    channel = channel_dialogue.set_up("email")

    printed = capsys.readouterr().out
    assert APPS["microsoft"].items() <= channel.settings.items()
    assert "New-ServicePrincipal" in printed
    assert "required to sign in with microsoft" in printed
    assert "app password" not in printed
    assert "Authentication-Results" not in printed
