"""Apprise: against a real ntfy server, and against what each other service would be sent."""

import io
import json
import logging
import re
import subprocess
import threading
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import httpx
import pytest
import requests

from adapters import content, http
from adapters.apprise.adapter import Apprise, AppriseSettings
from adapters.apprise.services import SERVICES
from adapters.base import Note
from inbox.services.configuration import config
from inbox.services.delivery import channels
from inbox.services.lifecycle import links
from tests.hosts.environments import conda_program, environment
from tests.support.programs import eventually, free_port, is_listening

KEY = "abcdefghijklmnopqrstuvwxyz012345"
URLS = {
    "ntfys": f"ntfys://tk_{KEY}@ntfy.example.com/topic?priority=high",
    "pover": f"pover://{KEY[:30]}@{KEY[:30]}?priority=emergency",
    "gotifys": f"gotifys://gotify.example.com/{KEY}",
    "barks": f"barks://bark.example.com/{KEY}",
    "pbul": f"pbul://{KEY}",
    "prowl": f"prowl://{KEY}abcdefgh",
    "psafers": f"psafers://{KEY}",
    "signals": "signals://signal.example.com/+12025550100/+12025550101",
    "threema": f"threema://*ASKHUMA@{KEY}/ABCD1234",
    "line": f"line://{KEY}/user",
    "pagerduty": f"pagerduty://{KEY}@{KEY}",
    "goalerts": "goalerts://goalert.example.com/01234567-89ab-cdef-0123-456789abcdef",
    "ilert": f"ilert://{KEY}",
    "incidentio": f"incidentio://01ARZ3NDEKTSV4RRFFQ69G5FAV/{KEY}",
    "signl4": f"signl4://{KEY}",
    "matrixs": f"matrixs://{KEY}@matrix.example.com/!room:example.com",
    "mmosts": f"mmosts://chat.example.com/{KEY}",
    "rockets": f"rockets://{KEY[:17]}/{KEY}@chat.example.com/#ops",
    "zulip": f"zulip://ask@example/{KEY}/ops",
    "gchat": f"gchat://space/{KEY}/{KEY}",
}


def channel(url):
    return {"id": "it", "type": "apprise", "settings": {"url": url}}


@pytest.fixture
def posted(monkeypatch):
    """Takes the place of the network, since most of these services have one fixed address."""
    bodies = []

    def send(_, request, **options):
        assert request.url.startswith("https://")
        assert options["verify"]
        body = request.body.decode() if isinstance(request.body, bytes) else request.body or ""
        form = dict(parse_qsl(body or urlsplit(request.url).query))
        bodies.append(json.loads(body) if body.startswith("{") else form)
        reply = {"status": 1, "room_id": "!room:example.com", "user_id": "@a:example.com"}
        response = requests.Response()
        response.status_code = 404 if ".well-known" in request.url else 200
        response.raw, response.request = io.BytesIO(json.dumps(reply).encode()), request
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
    monkeypatch.setattr("apprise.URLBase.throttle", lambda *_, **__: None)
    return bodies


def texts(value):
    if isinstance(value, dict | list):
        children = value.values() if isinstance(value, dict) else value
        return [text for child in children for text in texts(child)]
    return [value] if isinstance(value, str) else []


@pytest.mark.slow
@pytest.mark.parametrize("scheme", SERVICES)
def test_each_service_gets_one_message_that_fits_and_stays_text(scheme, posted, use, agent, tick):
    use(channel(URLS[scheme]))
    request = agent.ask("Pay? ````\n@all <!channel> [a](b)", context='"\U0001f600" & ' * 3000)
    tick()

    assert agent.read(request)["deliveries"][0]["status"] == "delivered"
    [text] = [one for one in texts(posted) if "Pay?" in one]
    assert re.search(r"\n\nOpen to answer: http://testserver/r/[\w-]{36}$", text)
    assert content.CUT in text
    assert "Pay? ````\n@all <!channel> [a](b)" in text.replace("\u200b", "")
    limits = {"pover": 1024, "pagerduty": 1024, "rockets": 1000, "threema": 3500}
    assert len(text.encode()) <= limits.get(scheme, 4000)
    if scheme in ("matrixs", "mmosts", "rockets", "zulip", "gchat"):
        assert not re.search("@all|<!channel", text)
    if scheme in ("mmosts", "rockets", "zulip", "gchat", "goalerts", "ilert", "incidentio"):
        before, inside, after = text.split("```")
        assert (before, "[a](b)" in inside, after.count(":")) == ("", True, 2)


@pytest.mark.slow
@pytest.mark.parametrize("scheme", [name for name, one in SERVICES.items() if one.closing_action])
def test_each_request_is_an_incident_that_closes_when_it_ends(scheme, posted, use, agent, tick):
    use(channel(URLS[scheme]))
    first, second = agent.ask(), agent.ask()
    tick()
    agent.cancel(first)
    tick()

    assert [first["id"] in texts(body) for body in posted] == [True, False, True]
    assert second["id"] in texts(posted[1])
    closes = [bool(re.search("(?i)'(resolved?|close)'", str(body))) for body in posted]
    assert closes == [False, False, True]


@pytest.mark.parametrize("scheme", [name for name, one in SERVICES.items() if one.closing_action])
@pytest.mark.parametrize(("kind", "closes"), [("test", [False, True]), ("digest", [False])])
def test_a_test_closes_its_own_incident(scheme, posted, kind, closes):
    note = Note(str(uuid4()), kind, "Hello", "It works.", "https://ask.example.com/")
    Apprise(AppriseSettings(url=URLS[scheme])).send_note(note)

    assert [bool(re.search("(?i)'(resolved?|close)'", str(body))) for body in posted] == closes
    assert all(note.id in texts(body) for body in posted)


@pytest.mark.parametrize(
    ("url", "words"),
    [
        *[
            (f"{scheme}://127.0.0.1/{KEY}", "must start with one of")
            for scheme in "json xmls form dbus syslog gnome mailto file https apprise".split()  # noqa: SIM905
        ],
        (KEY, "must start with one of"),
        (f"pbul://{KEY},json://127.0.0.1", "one URL"),
        (f"pbul://{KEY} pbul", "one URL"),
        (f"ntfy://127.0.0.1/{KEY}?attach=%2Fetc%2Fhostname", "only options"),
        (f"ntfy://127.0.0.1/{KEY}?priority=high;%61ttach=a", "only options"),
        (f"ntfy://127.0.0.1/{KEY}?verify=no", "only options"),
        (f"ntfy://127.0.0.1/{KEY}?mode=cloud", "only options"),
        (f"mmost://127.0.0.1/{KEY}?template=a.json", "only options"),
        (f"pbul://{KEY}?+Header=a", "no options"),
        (f"ntfy://ntfy.example.com/{KEY}", "ntfys://, which uses TLS"),
        (f"ntfys://{KEY}", "the server and the topic"),
        ("ntfy://localhost:8080", "the server and the topic"),
        (f"pover://{KEY}", "Apprise cannot read it"),
    ],
)
def test_a_url_that_could_do_more_than_send_is_refused(url, words, admin, caplog):
    response = admin.try_configure(channels=[channel(url)])

    assert response.status_code == 422
    assert words in response.json()["detail"]
    assert KEY not in response.text + caplog.text


def test_a_redirect_is_not_followed(stand_in, sink, use, agent, tick):
    use((server := stand_in("apprise")).channel())
    server.replies.append((307, {"Location": sink.url}, b""))
    request = agent.ask()
    tick()

    assert (agent.read(request)["deliveries"][0]["status"], sink.calls) == ("failed", [])


def test_a_server_that_is_down_or_silent_is_named_and_retried(
    stand_in, use, agent, tick, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    use(channel(f"ntfy://127.0.0.1:{free_port()}/{KEY}"))
    request = agent.ask()
    tick()
    assert agent.read(request)["deliveries"][0]["error"] == "The provider could not be reached."
    assert KEY not in caplog.text
    agent.cancel(request)

    monkeypatch.setattr(http, "TIMEOUT_SECONDS", 0.2)
    use((server := stand_in("apprise")).channel())
    done = threading.Event()
    server.respond = lambda _: done.wait(60)
    request = agent.ask()
    tick()
    done.set()
    [delivery] = agent.read(request)["deliveries"]
    assert (delivery["status"], "in time" in delivery["error"]) == ("pending", True)


def test_a_topics_link_is_only_a_shared_link(stand_in, use, send):
    steps = [{"channels": ["apprise"], "people": ["a@example.com"]}]
    server = stand_in("apprise")
    use(server.channel(), people=[{"email": "a@example.com"}], routes={"a": {"steps": steps}})
    _, message = send(server, "Layoffs?", kind="approval", recipient="a")

    responder = links.responder_for(links.delivery_for(message.links[0].split("/")[-1]), None, "a")
    assert (responder.anonymous, responder.person, responder.verified) == (True, None, False)
    assert "Layoffs" not in message.everything


@pytest.fixture
def ntfy(tmp_path):
    """A real server, on which only the user `ask` may read and write."""
    program, address = conda_program("ntfy", "ntfy=2.21.0"), f"127.0.0.1:{(port := free_port())}"
    (empty := tmp_path / "server.yml").touch()
    variables = environment(
        tmp_path,
        NTFY_CONFIG_FILE=str(empty),
        NTFY_AUTH_FILE=str(tmp_path / "users.db"),
        NTFY_AUTH_DEFAULT_ACCESS="deny-all",
        NTFY_PASSWORD=KEY,
    )
    with subprocess.Popen([program, "serve", "--listen-http", address], env=variables) as server:
        try:
            eventually(lambda: is_listening(port))
            add_user = [program, "user", "add", "--role=admin", "ask"]
            subprocess.run(add_user, env=variables, check=True)
            yield address
        finally:
            server.terminate()


@pytest.mark.slow
def test_a_real_ntfy_server_shows_requests_and_refuses_a_stranger(ntfy, use, agent, tick):
    use(channel(f"ntfy://ask:{KEY}@{ntfy}/approvals?priority=high"))
    channels.send_test(config.current().channel("it"))
    asked = [agent.ask("Löschen **all** <b>?", kind="approval")]
    for filler in ('"\\\n', "\U0001f600", "a"):
        asked.append(agent.ask("Long?", context=filler * 9000))
    tick()

    poll = httpx.get(f"http://{ntfy}/approvals/json?poll=1", auth=("ask", KEY), trust_env=False)
    test, short, *long = map(json.loads, poll.text.splitlines())
    assert "The channel it works." in test["message"]
    assert "Löschen **all** <b>?" in short["message"]
    assert (short["priority"], short.get("content_type")) == (4, None)
    assert len(long) == 3
    for message, request in zip([short, *long], asked, strict=True):
        assert message["message"].endswith(message["click"])
        assert str(links.delivery_for(message["click"].split("/")[-1]).request_id) == request["id"]
        assert "attachment" not in message
        agent.cancel(request)

    use(channel(f"ntfy://{ntfy}/approvals"))
    request = agent.ask()
    tick()
    [delivery] = agent.read(request)["deliveries"]
    assert (delivery["status"], "refused access" in delivery["error"]) == ("failed", True)
