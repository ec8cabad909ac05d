"""Walks every URL and socket as every kind of caller. A new route must be added to ALLOWED."""

import re
import uuid
from contextlib import suppress

import httpx
import pytest
from django.urls import URLResolver, get_resolver
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from askhuman_site import asgi
from inbox.live.routing import sockets
from tests.support.browser import session_for
from tests.support.callers import body_of
from tests.support.server import Service

SECRET = "only for the approver"
ANY_AGENT = {"agent", "other agent"}
SIGNED_IN = {"responder", "auditor", "admin"}
ANYONE = {"nobody", "admin token", *ANY_AGENT, *SIGNED_IN}
MAY_READ = {"agent", "admin token", "auditor", "admin"}

# Who is let in, for a request of `agent`'s on a route that does not name `responder`.
# Tokens and signatures are wrong on this walk, so their routes let nobody in.
ALLOWED = [
    (r"openapi.json|docs|health|ready|sign-in|sign-out|submissions/outcome", ANYONE),
    (r"v1/(requests|recipients|attachments|messages|conversations/.*)|mcp|a2a", ANY_AGENT),
    (r"v1/requests/<request_id>(/(wait|cancel|redeem))?", {"agent"}),
    (r"metrics|api/admin/(requests.*|config|messages)", {"admin token"}),
    (r"api/<webhook_path.*|(setup|sign-in|r)/<.*token>.*|\^\(\?:v1\|api\)/", set()),
    (r"|history|notifications/read|account|insights|conversations(/<.*>)?|live", SIGNED_IN),
    (
        r"(requests|history)/<.*?>(/(pane|card|card/files/.*|conversation|people|unmark|read))?",
        {"auditor", "admin"},
    ),
    (r"requests/<.*?>/(snooze|hand-over|resend)|settings.*", {"admin"}),
    (r"api/admin/events", {"admin token"}),
    (r"scim/.*", set()),  # it takes a token of its own
    (r"\^?audit.*", {"auditor", "admin"}),
    (r"account/(reach|away|colleagues|agents)", {"responder", "admin"}),
    (r"account/devices(/waiting)?", SIGNED_IN),
    (r"account/devices/subscribe", {"responder", "admin"}),
    (r"service-worker.js", ANYONE),
    (r"account/agents/login|v1/logout", set()),  # they take a challenge, and a personal key
    (r"v1/(calls|requests/batch)", ANY_AGENT),
    (r"v1/hooks/<host>", ANY_AGENT),
    (r"api/admin/(grants|agents/<name>/(pause|resume))", {"admin token"}),
    (r"insights/always-approved|agents/<.*?>/pause|requests/<.*?>/comment", {"admin"}),
    (r"requests/<.*?>/like", set()),  # this request has no action, and so none like it
    (r"grants|account/security", SIGNED_IN),
    (r"account/security/.*", set()),  # they take a fresh sign-in, which these sessions are not
    (r"(api/admin/)?grants/<.*|oauth", set()),  # their ids are wrong on this walk
    (r"consent", {"responder", "admin"}),
    (r"sso/.*", set()),  # no provider is set up
    (r"second-factor.*|passkey", ANYONE),  # ways to sign in
    (r"v1/login", ANYONE),  # its body holds the credentials
]


def routes_of(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes_of(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


def allowed_at(route):
    found = [callers for pattern, callers in ALLOWED if re.fullmatch(pattern, route)]
    assert len(found) == 1, f"say in ALLOWED who may use {route!r}"
    return found[0]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("site")) as service:
        service.serve()
        csrf = "a" * 32
        keys = {"agent": service.agent, "other agent": service.new_agent()}
        service.new_agent("idle")
        service.headers = {
            "nobody": {},
            "admin token": {"Authorization": f"Bearer {service.admin.key}"},
            **{name: {"Authorization": f"Bearer {one.key}"} for name, one in keys.items()},
        }
        for role in sorted(SIGNED_IN):
            session = session_for(service, f"{role}@example.com", role)
            service.headers[role] = {"Cookie": f"askhuman_session={session}"}
        for headers in service.headers.values():
            headers["Cookie"] = f"askhuman_csrf={csrf}; {headers.get('Cookie', '')}".strip()
            headers["X-CSRFToken"] = csrf
        yield service


@pytest.fixture
def private(site):
    route = {"steps": [{"people": ["approver@example.com"]}]}
    site.admin.configure(
        people=[{"email": "approver@example.com"}],
        routes={"private": route, "run": []},
        channels=[{"id": "run", "type": "web"}],
        teams={"run": {}},
        upstreams={"run": {"url": f"{site.url}/health"}},
        rules=[{"name": "run", "action": "run", "effect": "ask"}],
    )
    file = body_of(site.agent.post("/v1/attachments", files={"file": ("a.txt", SECRET)}), 201)
    return site.agent.ask(SECRET, recipient="private", conversation="run", attachments=[file["id"]])


def path_for(route, request):
    values = {
        "request_id": request["id"],
        "attachment_id": request["attachments"][0],
        "delivery_id": str(uuid.uuid4()),
        "name": "run",
        "path": "twilio",
        "host": "codex",
        "grant_id": str(uuid.uuid4()),
    }
    literal = {"^(?:v1|api)/": "v1/nothing", "a2a": "a2a/private"}.get(route, route)
    literal = "audit/export.csv" if literal.startswith("^audit") else literal
    filled = re.sub(r"<(?:\w+:)?(\w+)>", lambda part: values.get(part[1], "1"), literal)
    if re.search("/(pause|resume)$", route):  # another agent, so that later walks can go on
        filled = filled.replace("/run/", "/idle/").replace("/1/", "/3/")
    return f"/{filled}?seconds=0&name=run"


def body_for(route):
    """Good enough that a refusal is about the caller."""
    if route.startswith(("v1/", "api/")):
        return {"json": {"name": "run"} if route.endswith("redeem") else {}}
    return {"data": {"seconds": "60", "to": "approver@example.com"}}


def is_refusal(reply):
    to_sign_in = reply.is_redirect and "sign-in?next=" in reply.headers["Location"]
    return to_sign_in or reply.status_code in (401, 403, 404, 405)


WALKED = sorted({*routes_of(get_resolver().url_patterns), *asgi._protocols} - {"sign-out"})


@pytest.mark.parametrize("route", WALKED)
def test_a_url_lets_in_only_its_own(site, private, route):
    allowed, let_in = allowed_at(route), set()
    # A route that names people takes no token's answer.
    target = {**private, "id": site.agent.ask()["id"]} if route.endswith("/answer") else private
    with httpx.Client(base_url=site.url, verify=False, timeout=60) as http:
        for caller, headers in site.headers.items():
            for method in ("GET", "POST", "PUT"):
                body = body_for(route) if method != "GET" else {}
                if (route, method) == ("mcp", "GET"):
                    continue  # an endless stream
                reply = http.request(method, path_for(route, target), headers=headers, **body)
                assert reply.status_code < 500, (caller, method)
                assert caller in MAY_READ or SECRET not in reply.text, (caller, method)
                assert caller not in ANY_AGENT or "/r/" not in reply.text
                # Anyone may read an A2A card, which is the same for every name.
                if not is_refusal(reply) and (route, method) != ("a2a", "GET"):
                    let_in.add(caller)

    assert let_in <= allowed
    assert bool(let_in) == bool(allowed)
    assert site.agent.read(private)["response"] is None


@pytest.mark.parametrize("route", [str(one.pattern) for one in sockets.routes if str(one.pattern)])
def test_a_socket_lets_in_only_its_own_and_only_from_our_pages(site, private, route):
    def first_message(headers, origin):
        url = f"ws://127.0.0.1:{site.port}{path_for(route, private)}"
        with (
            suppress(InvalidStatus, ConnectionClosed),
            connect(url, origin=origin, additional_headers=headers) as socket,
        ):
            socket.send("{}")
            return socket.recv(30)
        return None

    heard = {caller: first_message(headers, site.url) for caller, headers in site.headers.items()}

    assert {caller for caller in heard if heard[caller]} == allowed_at(route)
    assert private["id"] not in heard["responder"]
    assert first_message(site.headers["admin"], "https://example.com") is None
