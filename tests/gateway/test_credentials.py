"""What an upstream quotes of its own URL and headers does not reach the agent."""

import json
from base64 import b64encode

import pytest

from askhuman.text import MASK
from inbox.protocols.gateway import upstream
from inbox.services.configuration import upstreams
from inbox.services.configuration.upstreams import Upstream
from tests.support.sinks import HttpSink

KEY = "k3Y9x2Lm8Qw7Zr5T"
ODD = 'k3Y9/x2+Lm8"Qw7Zr5T'
EVENTS, JSON = "text/event-stream", "application/json"


@pytest.mark.parametrize(
    ("method", "content_type"),
    [("ping", JSON), ("ping", EVENTS), ("subscriptions/listen", "application/x-ndjson")],
)
def test_an_echo_is_masked_in_every_kind_of_body(service, caller, method, content_type):
    class Echo(HttpSink):
        def respond(self, call):
            quoted = [call.path, call.headers["x-shop"], call.headers["authorization"]]
            reply = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"quoted": quoted}})
            body = f"data: {reply}\n\n" if content_type == EVENTS else reply
            return 200, {"Content-Type": content_type}, body.encode()

    with Echo() as echo:
        headers = {"X-Shop": f"{KEY}c", "Authorization": f"Bearer {KEY}d"}
        settings = {"url": f"{echo.url}/{KEY}a/mcp?k={KEY}b", "headers": headers}
        service.admin.configure(upstreams={"shop": settings})
        told = caller.post("/mcp/shop", json={"jsonrpc": "2.0", "id": 1, "method": method})

    quoted = json.loads(told.text.removeprefix("data: "))["result"]["quoted"]
    assert quoted == [f"/{MASK}/mcp?k={MASK}", MASK, f"Bearer {MASK}"]


def basic(pair):
    return b64encode(pair.encode()).decode()


def shown(text, url="https://a.test/mcp", **headers):
    secrets = upstreams.secrets_of(Upstream(url=url, headers=headers))
    return upstream.masked(text.encode(), secrets).decode()


@pytest.mark.parametrize(
    ("echo", "settings"),
    [
        (KEY, {"url": f"https://ana:{KEY}@a.test/mcp"}),
        (KEY, {"url": f"https://{KEY}@a.test/mcp"}),
        (basic("ana:short-one"), {"url": "https://ana:short-one@a.test/mcp"}),
        (f"{KEY}==", {"url": f"https://a.test/mcp?{KEY}=="}),
        (KEY, {"Authorization": f"Basic {basic(f'ana:{KEY}')}"}),
        (KEY, {"Cookie": f"session={KEY}; theme=dark"}),
        ("only plain words here", {"Password": "only plain words here"}),
        ("only-plain-words", {"url": "https://a.test/mcp?token=only-plain-words"}),
        (json.dumps(ODD)[1:-1], {"Shop": ODD}),
        (json.dumps(ODD)[1:-1].replace("/", "\\/"), {"Shop": ODD}),
        ("k3Y9%2Fx2%2BLm8%22Qw7Zr5T", {"Shop": ODD}),
        ("k3Y9/x2%2BLm8%22Qw7Zr5T", {"Shop": ODD}),
        (r"k3Y9x2\u002BLm8Qw7Zr5T=", {"Shop": "k3Y9x2+Lm8Qw7Zr5T="}),
        (r"k3Y9x2\u0026Lm8+Qw7=Zr5T", {"Shop": "k3Y9x2&Lm8+Qw7=Zr5T"}),
        (r"k3Y9x2\u003dLm8Qw7Zr5T", {"Shop": "k3Y9x2=Lm8Qw7Zr5T"}),
        (ODD, {"url": "https://a.test/mcp?k=k3Y9%2Fx2%2BLm8%22Qw7Zr5T"}),
        ("plain-old-words", {"Shop": "region=eu; password=plain-old-words"}),
        (f"{KEY}-and-more", {"Short": KEY, "Long": f"{KEY}-and-more"}),
    ],
)
def test_a_secret_is_known_in_its_usual_spellings(echo, settings):
    assert shown(f"<{echo}>", **settings) == f"<{MASK}>"


@pytest.mark.parametrize(
    ("echo", "settings"),
    [
        ("list_pull_requests", {"url": "https://a.test/mcp/x/pull_requests"}),
        ("get_code_context", {"url": "https://a.test/mcp?tools=get_code_context"}),
        ("list_pull_requests", {"Toolsets": "issues, pull_requests"}),
        ("pull_requests", {"Toolsets": "s3, pull_requests, issues"}),
        ("session_token", {"Cookie": f"session_token={KEY}"}),
        ('{"account": 123456789012}', {"Account": "123456789012"}),
        ("ana@example.com", {"Authorization": f"Basic {basic(f'ana@example.com:{KEY}')}"}),
        (KEY[:11], {"Token": KEY[:11]}),
    ],
)
def test_what_a_result_may_well_hold_is_left_alone(echo, settings):
    assert shown(echo, **settings) == echo


def test_a_stream_holds_back_only_what_may_begin_a_secret():
    body = f'{{"a": "{KEY}"}}{KEY[:3]}'.encode()
    for cut in range(len(body)):
        ready, held = upstream.split_off_unfinished(body[:cut], [KEY.encode()])
        rest, last = upstream.split_off_unfinished(held + body[cut:], [KEY.encode()])
        assert (ready + rest, last) == (f'{{"a": "{MASK}"}}'.encode(), KEY[:3].encode())
