"""Waits and races, against real processes."""

import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import quote

import httpx
import psutil
import pytest

from tests.support.callers import Agent, body_of
from tests.support.programs import eventually
from tests.support.server import ROOT

pytestmark = pytest.mark.both_stores


def at_once(calls):
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def raw_call(service, head, stack):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
    connection.settimeout(60)
    connection.sendall(
        f"{head}\r\nHost: x\r\nAuthorization: Bearer {service.agent.key}\r\n\r\n".encode()
    )
    return connection


def test_a_wait_gives_up_with_the_request_still_pending(service):
    assert service.agent.wait(service.agent.ask(), 0.1)["status"] == "pending"


def test_an_answer_wakes_the_wait_whenever_it_lands(service):
    for _ in range(20):
        request = service.agent.ask()
        woken, _ = at_once(
            [
                lambda request=request: service.agent.wait(request),
                lambda request=request: service.admin.answer(request, answer="Yes"),
            ]
        )
        assert woken["response"]["answer"] == "Yes"


def test_the_deadline_wakes_the_wait(service):
    assert service.agent.wait(service.agent.ask(timeout_seconds=0.3))["status"] == "expired"


def test_a_wait_can_end_at_the_first_attempt(service, sink):
    service.admin.configure(channels=[sink.channel()], default_channels=["hook"])

    told = service.agent.wait(service.agent.ask(kind="notification"), until="attempted")

    assert told["deliveries"] == [
        {"channel": "hook", "status": "delivered", "attempts": 1, "error": None}
    ]


@pytest.mark.parametrize("timeout", [0.01, 0.06, 0.15, 60])
def test_fifty_answers_a_cancel_and_the_deadline_give_one_outcome(service, timeout):
    agent, admin = service.agent, service.admin
    request = agent.ask(timeout_seconds=timeout)
    answers = [lambda n=n: admin.try_answer(request, answer=str(n)) for n in range(50)]

    replies = at_once([*answers, lambda: agent.cancel(request)])

    outcome = agent.read(request)
    winners = [reply.json() for reply in replies if reply.status_code == 200]
    assert winners == ([] if outcome["status"] == "expired" else [outcome])
    assert {reply.status_code for reply in replies} <= {200, 409}
    story = [event["type"] for event in admin.events(request)]
    assert story == ["request.created", f"request.{outcome['status']}"]


def test_ten_creates_with_one_key_make_one_request_and_one_notice(service, sink):
    service.admin.configure(channels=[sink.channel()], default_channels=["hook"])
    agent = service.agent

    replies = at_once([lambda: agent.try_ask(key="ten", metadata={"amount": 1})] * 10)

    assert sorted(reply.status_code for reply in replies) == [200] * 9 + [201]
    assert len({reply.json()["id"] for reply in replies}) == 1
    assert len(agent.wait(replies[0].json(), until="attempted")["deliveries"]) == 1
    service.admin.answer(replies[0].json(), answer="Yes")
    assert agent.ask(key="ten", metadata={"amount": 1})["response"]["answer"] == "Yes"
    assert agent.try_ask(key="ten", metadata={"amount": 2}).status_code == 409
    assert len(sink.calls) == 1


def test_fifty_redemptions_give_one_success(service):
    request = service.agent.ask_to_run("transfer", {"amount": 100})
    service.admin.answer(request, approved=True)

    replies = at_once(
        [
            lambda n=n: service.agent.redeem(request, "transfer", {"amount": 100}, f"k{n}")
            for n in range(50)
        ]
    )

    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 49


def test_parked_waits_and_stalled_uploads_hold_no_thread(service):
    request = service.agent.ask()
    server = psutil.Process(service.processes[0].pid)
    web = next((one for one in server.children() if "web" in one.cmdline()), server)
    threads_before = web.num_threads()
    with ExitStack() as stack:
        wait = f"GET /v1/requests/{request['id']}/wait?seconds=60 HTTP/1.1"
        waits = [raw_call(service, wait, stack) for _ in range(200)]
        for _ in range(50):
            raw_call(service, "POST /v1/requests HTTP/1.1\r\nContent-Length: 100", stack)

        assert service.agent.ask()["status"] == "pending"
        assert web.num_threads() < threads_before + 20
        service.admin.answer(request, answer="Yes")
        assert all(one.recv(100).startswith(b"HTTP/1.1 200") for one in waits)


def test_bodies_may_be_chunked_but_not_oversize(service):
    agent = service.agent
    chunked = agent.post("/v1/requests", content=iter([b'{"question":', b' "In parts?"}']))
    assert body_of(chunked, 201)["question"] == "In parts?"

    for content in (b" " * (2**20 + 1), iter([b" " * 2**19] * 3)):
        assert "1 MB" in body_of(agent.post("/v1/requests", content=content), 413)["detail"]


def test_paths_queries_and_headers_reach_the_view_whole(service):
    agent, name = service.new_agent(), "Zoë/100% 客"
    request = agent.ask(conversation=name)
    keyed = [agent.try_ask(key="k"), agent.try_ask(key="k")]
    # A proxy that strips a header would let this spelling of it through.
    lookalike = agent.post("/v1/requests", json={"question": "?"}, headers={"Idempotency_Key": "k"})

    listed = body_of(agent.get("/v1/requests", params={"conversation": name}))
    withdrawn = body_of(agent.post(f"/v1/conversations/{quote(name)}/cancel"))

    assert [one["id"] for one in listed["items"] + withdrawn["items"]] == [request["id"]] * 2
    assert [one.status_code for one in (*keyed, lookalike)] == [201, 200, 201]
    refused = agent.delete("/v1/requests")
    assert body_of(refused, 405)["code"] == "method_not_allowed"
    assert refused.headers["Allow"] == "GET, POST"


def test_a_revoked_key_stops_working(service):
    doomed = service.new_agent("doomed")
    doomed.ask()
    listed = service.token("list")
    assert doomed.key not in listed
    key_id = next(line.split()[0] for line in listed.splitlines() if line.endswith("doomed"))

    service.token("revoke", key_id)

    time.sleep(2.1)  # the longest that a process trusts a key
    assert doomed.try_ask().status_code == 401


def test_the_socket_asks_without_a_key_but_cannot_answer(new_service):
    service = new_service(production=False)
    service.serve()
    transport = httpx.HTTPTransport(uds=str(next(service.data_dir.glob("*.sock"))))
    local = Agent(base_url="http://askhuman", transport=transport)

    request = local.ask()

    assert service.agent.read(request)["agent"] == "default"
    answer = local.post(f"/api/admin/requests/{request['id']}/answer", json={"answer": "Yes"})
    assert answer.status_code == 401
    assert httpx.post(f"{service.url}/v1/requests").status_code == 401
    assert local.get("/v1/requests", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 401


def test_any_other_socket_needs_a_key(service, tmp_path_factory):
    path = tmp_path_factory.mktemp("proxy") / "web.sock"
    uvicorn = [sys.executable, "-m", "uvicorn", "--app-dir", ROOT, "--uds", path]
    with subprocess.Popen(
        [*uvicorn, "askhuman_site.asgi:application"],
        cwd=service.folder,
        env={**service.environment, "DJANGO_SETTINGS_MODULE": "askhuman_site.settings"},
    ) as server:
        try:
            eventually(path.exists)
            transport = httpx.HTTPTransport(uds=str(path), retries=5)
            stranger = Agent(base_url="http://askhuman", transport=transport)
            known = Agent.over_http("http://askhuman", service.agent.key, transport=transport)

            assert stranger.try_ask().status_code == 401
            assert stranger.get("/api/admin/requests").status_code == 401
            assert known.ask()["agent"] == "default"
        finally:
            server.terminate()
