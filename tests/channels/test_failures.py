"""Providers that refuse, stall or talk too much."""

import json
import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from adapters import http, registry
from adapters.base import DeliveryError
from adapters.email import smtp
from inbox.models import Delivery
from inbox.services.common.errors import Invalid
from inbox.services.configuration import config
from inbox.services.delivery import callbacks, channels
from tests.support.vendors.base import as_json

over_http = pytest.mark.parametrize(
    "vendor", sorted({*registry.installed()} - {"email"}), indirect=True
)


def health(channel_id="it"):
    return channels.health(config.current().channel(channel_id))


@over_http
def test_an_outage_is_retried_and_a_refusal_is_not(vendor, agent, tick):
    refusal = 403 if vendor.name == "push" else 404  # which would drop the device
    vendor.replies.extend([503, refusal])
    request = agent.ask()
    tick()
    assert agent.read(request)["deliveries"][0]["status"] == "pending"
    tick(2)

    request = agent.read(request)
    assert (request["deliveries"][0]["status"], request["unreached"]) == ("failed", True)
    assert f"HTTP {refusal}" in health().problem
    agent.ask()
    tick(1)
    assert health().problem == ""


@over_http
def test_an_error_that_quotes_the_call_keeps_no_secret_or_link(vendor, agent, tick):
    given = vendor.channel()["settings"]
    secrets = [value for name, value in given.items() if "token" in name]

    def quote(call):
        link = call.body[call.body.rfind(b"testserver") :][:70].decode(errors="ignore")
        return 400, {}, f"{link} {call.path} {secrets}".encode()

    vendor.respond = quote
    request = agent.ask()
    tick()

    kept = Delivery.objects.get().error_detail + health().last_error
    # Calls and pushes carry no link, and nothing that Apprise quotes is kept.
    assert "[hidden]" in kept or vendor.name in ("voice", "push", "apprise")
    assert "HTTP 400" in kept
    assert not [secret for secret in [*secrets, "a-secret"] if secret in kept]
    assert "testserver" not in json.dumps(agent.read(request))


@pytest.mark.parametrize(
    ("vendor", "reply"),
    [
        ("webhook", (429, {"Retry-After": "120"}, b"")),
        ("slack_socket", as_json({"ok": False}, 429, {"Retry-After": "120"})),
        ("discord", as_json({"retry_after": 119.5}, 429)),
        ("telegram", as_json({"ok": False, "parameters": {"retry_after": 120}}, 429)),
    ],
    indirect=["vendor"],
)
def test_retry_after_holds_the_whole_channel(vendor, reply, agent, tick):
    vendor.replies.append(reply)
    agent.ask()
    tick()
    later = agent.ask()
    tick(60)
    assert len(vendor.calls) == 1
    assert agent.read(later)["deliveries"][0]["error"] == "The provider asked for a pause."

    tick(61)
    assert list(Delivery.objects.values_list("status", flat=True)) == ["delivered"] * 2


@pytest.mark.parametrize(
    ("vendor", "reply", "status", "words"),
    [
        ("slack_socket", as_json({"ok": False, "error": "not_in_channel"}), "failed", "invite"),
        ("slack_socket", as_json({"ok": False, "error": "internal_error"}), "pending", "refused"),
        ("slack_socket", (200, {}, b"<html>"), "pending", "could not be read"),
        ("telegram", as_json({"ok": False}, 403), "failed", "blocked"),
        ("telegram", (200, {}, b"[]"), "pending", "could not be read"),
        ("sms", as_json({"code": 21610}, 400), "failed", "opted out"),
        ("sms", as_json({"code": 572006}, 400), "failed", "upgrade the account"),
        ("sms", as_json({"code": 0, "message": "Not for trial accounts"}, 400), "failed", "trial"),
        ("sms", as_json({"code": 20003, "message": "On a Trial account"}, 401), "failed", "trial"),
        ("sms", as_json({"code": 21999}, 400), "failed", "its error 21999"),
        ("telegram", as_json({"description": "Bad Request: TOPIC_CLOSED"}, 400), "failed", "topic"),
        ("sms", (200, {}, b""), "pending", "could not be read"),
        ("voice", (200, {}, b""), "failed", "could not be read"),
        ("voice", as_json({"code": 21215}, 400), "failed", "may not call this region"),
        ("apprise", as_json({"code": 42901}, 429), "pending", "too many messages"),
    ],
    indirect=["vendor"],
)
def test_vendors_errors_are_sorted_and_put_in_words(vendor, reply, status, words, agent, tick):
    vendor.replies.append(reply)
    request = agent.ask()
    tick()

    [delivery] = agent.read(request)["deliveries"]
    assert delivery["status"] == status
    assert words in delivery["error"]


def test_a_person_whom_a_channel_cannot_reach_counts_as_unreached(stand_in, admin, agent, tick):
    admin.configure(
        channels=[(sms := stand_in("sms")).channel()],
        people=[{"email": "a@example.com"}],
        routes={"a": {"steps": [{"channels": ["sms"], "people": ["a@example.com"]}]}},
    )
    request = agent.ask(recipient="a")
    tick()

    request = agent.read(request)
    assert request["deliveries"][0]["error"] == "The person has no phone number."
    assert (request["unreached"], sms.calls) == (True, [])


def test_a_channel_that_is_pointed_elsewhere_or_made_again_is_untried(sink, use, agent, tick):
    def is_untried():
        now = health("hook")
        return (now.last_success_at, now.last_error_at, now.problem) == (None, None, "")

    use(sink.channel())
    request = agent.ask()
    tick()
    agent.cancel(request)  # or it would be sent to the new address
    use(sink.channel(), retention_days=30)
    assert health("hook").last_success_at

    use(sink.channel(url=f"{sink.url}/elsewhere"))
    assert is_untried()
    channels.send_test(config.current().channel("hook"))
    sink.replies.append(404)
    agent.ask()
    tick()
    assert "404" in health("hook").problem

    use()
    use(sink.channel(url=f"{sink.url}/elsewhere"))
    assert is_untried()


def test_a_failed_test_says_why(stand_in, use):
    use(stand_in("sms").channel("it", auth_token="wrong"))

    with pytest.raises(Invalid, match="did not accept the account SID"):
        channels.send_test(config.current().channel("it"))
    assert "did not accept" in health().problem


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("teams", {"url": "https://x.webhook.office.com/a"}, "retired"),
        ("discord", {"url": "http://example.com/a"}, "https://"),
        ("slack_socket", {"bot_token": "xapp-1"}, "starts with xoxb-"),
        ("slack_socket", {"allowed_user_ids": ["U1", "@oncall"]}, "[1]: '@oncall' is not a Slack"),
        ("telegram_polling", {"allowed_user_ids": "1, oncall"}, "'oncall' is not a Telegram"),
        ("slack", {"url": "https://example.com:99999/a"}, "its port"),
        ("slack", {"url": "env: SLACK_URL"}, "a variable's name alone"),
        ("slack", {"url": "env:$SLACK_URL"}, "a variable's name alone"),
        ("telegram", {"bot_token": "1:a/../b"}, "stray character"),
        ("voice", {"from": "Acme-Ops"}, "not a phone number"),
        ("sms", {"to": "555-0101"}, "country code"),
        ("email", {"to": "a@example.com, b@example.com"}, "one address"),
        ("email", {"from": "nobody"}, "email address"),
        ("email", {"host": "smtp.example.com", "password": "p"}, "starttls or tls"),
        ("webhook", {"secret": "whsec_short"}, "base64"),
    ],
)
def test_settings_that_cannot_work_are_refused(name, settings, words, stand_in, admin):
    response = admin.try_configure(channels=[stand_in(name).channel(**settings)])

    assert response.status_code == 422
    assert words in response.json()["detail"]


@contextmanager
def endless(start, more, pause):
    """A server whose reply does not end, until the caller hangs up or a minute has passed."""

    def serve():
        with suppress(OSError), listener.accept()[0] as caller:
            caller.sendall(start)
            deadline = time.monotonic() + 60
            while time.monotonic() < deadline:
                caller.sendall(more)
                time.sleep(pause)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_reply_that_drips_is_given_up_on(start, monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT_SECONDS", 0.3)

    with endless(start, b"a", 0.01) as port, pytest.raises(DeliveryError, match="in time"):
        http.post(f"http://127.0.0.1:{port}")


def test_a_huge_reply_is_not_read_to_its_end():
    with endless(b"HTTP/1.1 200 OK\r\n\r\n", b"a" * 65536, 0) as port:
        assert len(http.post(f"http://127.0.0.1:{port}").text) < 2 * http.MAX_REPLY_BYTES


def test_a_mail_server_that_drips_is_given_up_on(mail, use, agent, tick, monkeypatch):
    monkeypatch.setattr(smtp, "TIMEOUT_SECONDS", 0.3)
    with endless(b"", b"220-wait\r\n", 0.01) as port:
        use(mail.channel(port=port))
        request = agent.ask()
        started = time.monotonic()
        tick()

    assert time.monotonic() - started < 60, "the server gave up first"
    assert agent.read(request)["deliveries"][0]["status"] == "pending"


@pytest.mark.parametrize("status", [301, 400, 401, 403, 404, 409, 410, 422, 429, 500])
def test_a_callback_is_retried_on_any_status_but_410(agent, sink, tick, status):
    callbacks.allow(agent.name, [sink.url], actor="test")
    sink.replies.append(status)
    request = agent.ask(callback_url=sink.url)
    agent.cancel(request)
    tick()
    tick(5)

    [delivery] = agent.read(request)["deliveries"]
    wanted = ("failed", 1) if status == 410 else ("delivered", 2)
    assert (delivery["status"], len(sink.calls)) == wanted
