"""Whose share a call counts against, and what happens when that is used up."""

import asyncio
import socket
import sqlite3
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import httpx
import psutil
import pytest

from askhuman import SyncAskHuman
from inbox.runtime import callers, capacity, threads, waiting
from inbox.runtime.events import Change
from inbox.services.accounts import caller_names
from inbox.services.accounts.caller_names import Credential
from inbox.services.common import vault
from tests.conversations.talk import send_task
from tests.fairness.loops import run
from tests.gateway.rig import SHOP_HEADERS, Shop, connected, http_client, open_requests, text_of
from tests.support.callers import body_of
from tests.support.programs import eventually


def test_callers_are_told_apart_by_agent_and_person_and_not_by_key(new_agent, new_person, client):
    client.force_login(new_person("ada@example.com"), "django.contrib.auth.backends.ModelBackend")
    first, second, other = (Credential("key", new_agent(name).key) for name in "aab")
    session = Credential("session", client.session.session_key)
    link = Credential("reply link", vault.sign("reply", b"0" * 16))
    false = [Credential(kind, "aho_false") for kind in ("key", "session", "reply link")]

    names = caller_names.names_of([first, second, other, session, link, *false])

    assert names.keys() == {first, second, other, session, link}
    assert names[first] == names[second]
    assert len(set(names.values())) == 4


def test_a_flood_of_false_keys_costs_one_lookup(monkeypatch):
    true, lookups = Credential("key", "true"), []
    monkeypatch.setattr(caller_names, "names_of", lambda batch: lookups.append(1) or {true: "a"})

    async def scenario():
        directory = caller_names.Directory()
        flood = [*(Credential("key", str(number)) for number in range(500)), true]
        return [
            *await asyncio.gather(*map(directory.name_of, flood)),
            await directory.name_of(true),
        ]

    assert run(scenario()) == [None] * 500 + ["a", "a"]
    assert len(lookups) == 1


def test_large_bodies_wait_only_for_their_own_agents():
    async def scenario():
        bodies, half = capacity.Bodies(), capacity.MAX_BODY_BYTES_HELD // 2
        takes = [asyncio.create_task(bodies.take(name, half)) for name in "aaab"]
        await takes[3]
        assert [one.done() for one in takes] == [True, True, False, True]
        bodies.give_back("a", half)
        await takes[2]

    run(scenario())


def test_a_lone_agent_holds_ten_thousand_waits_and_leaves_some(monkeypatch):
    monkeypatch.setattr(capacity.files, "most_connections", 65_000)
    waits, held = capacity.Waits(), Counter()

    def take_all(name):
        while True:
            waits.take(name, 1)
            held[name] += 1

    for name in ("noisy", "quiet"):
        with pytest.raises(capacity.NoRoom):
            take_all(name)

    assert held["noisy"] > 10_000
    assert held["quiet"] > 1000
    assert held.total() <= capacity.MAX_WAITS


def test_a_wait_keeps_no_large_request_in_memory():
    class Result:
        pass

    room, results = waiting.Room(), weakref.WeakSet()
    pending = waiting.Pending(Change("ended", "1"), 60, size=800_000)

    def read():
        results.add(result := Result())
        return result

    async def scenario():
        wait = asyncio.create_task(room.read_when_ready(read, lambda _: pending, threads.probes))
        async with asyncio.timeout(30):
            while not len(room) or results:
                await asyncio.sleep(0.001)
        room.release()
        return await wait

    assert isinstance(run(scenario()), Result)


def send(service, stack, key, line, body=""):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", service.port), 60))
    head = f"{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}"
    connection.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    return connection


@pytest.fixture
def with_few_files(new_service, monkeypatch):
    """A service whose hard limit is 256 open files."""
    service = new_service(production=False)
    start = service.start

    def start_limited(*arguments):
        process = start(*arguments)
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_NOFILE, (256, 256))
        return process

    monkeypatch.setattr(service, "start", start_limited)
    service.serve()
    return service


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_NOFILE"), reason="sets another process's limit")
def test_surplus_waits_are_refused_cleanly_and_the_client_rides_it_out(with_few_files):
    service = with_few_files
    noisy, quiet = service.agent, service.new_agent()
    request, later = noisy.ask(), noisy.ask()
    line = f"GET /v1/requests/{request['id']}/wait?seconds=50"
    with ExitStack() as stack, ThreadPoolExecutor(1) as pool:
        connections = [send(service, stack, noisy.key, line) for _ in range(400)]
        path = f"/v1/requests/{later['id']}/wait?seconds=0.01"
        while (refused := noisy.get(path)).status_code != 429:
            connections += [send(service, stack, noisy.key, line) for _ in range(10)]
            assert len(connections) < 900
        assert (refused.json()["code"], refused.headers["Retry-After"]) == ("too_many_at_once", "2")
        assert quiet.wait(quiet.ask(), 0.01)["status"] == "pending"
        assert httpx.get(f"{service.url}/ready", verify=False, timeout=60).is_success

        client = SyncAskHuman(service.url, noisy.key, retry_seconds=60)
        answer = pool.submit(client.wait, later["id"])
        service.admin.answer(later, answer="Yes")
        assert answer.result(60).answer == "Yes"

        service.admin.answer(request, answer="Yes")
        statuses = {one.recv(12)[9:] for one in connections}

    assert {b"200"} < statuses <= {b"200", b"429", b"503"}


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_NOFILE"), reason="sets another process's limit")
def test_a_surplus_wait_over_an_agent_protocol_leaves_its_request_open(with_few_files, tmp_path):
    service, shop = with_few_files, Shop(tmp_path)
    noisy, other = service.agent, service.new_agent()
    request = noisy.ask()
    wait = f"/v1/requests/{request['id']}/wait"
    with ExitStack() as stack:
        upstream = {"url": stack.enter_context(shop.over_http()), "headers": SHOP_HEADERS}
        service.admin.configure(upstreams={"shop": upstream})
        gateway, mcp = (
            stack.enter_context(connected(http_client(service.url + path, noisy.key)))
            for path in ("/mcp/shop", "/mcp")
        )
        send_task(noisy, "/a2a/default")  # loads the SDK, which takes a while
        while noisy.get(f"{wait}?seconds=0.01").status_code != 429:
            send(service, stack, noisy.key, f"GET {wait}?seconds=55")
        # These take more files, so that a connection's closing makes no room.
        for _ in range(15):
            send(service, stack, other.key, f"GET /v1/requests/{other.ask()['id']}/wait?seconds=55")

        assert send_task(noisy, "/a2a/default", blocking=True)["status"]["state"] == "working"
        assert "still open" in text_of(mcp.call("wait_for_human", request_id=request["id"]))
        assert "too many waits" in text_of(gateway.call("refund", amount=5))

        [held] = [one for one in open_requests(noisy) if one["action"]]
        service.admin.answer(held, approved=True)
        assert text_of(gateway.call("refund", amount=5)) == "refund is done."


@pytest.mark.slow
def test_reads_and_probes_answer_while_writes_are_locked_and_writes_are_refused(new_service):
    service = new_service(production=False)
    service.serve()
    agents = [service.new_agent() for _ in range(8)]
    request = agents[0].ask()
    with ExitStack() as stack:
        database = sqlite3.connect(service.data_dir / "askhuman.sqlite3", isolation_level=None)
        stack.enter_context(closing(database)).execute("BEGIN IMMEDIATE")
        writes = [
            send(service, stack, agent.key, "POST /v1/requests", '{"question":"?"}')
            for agent in agents * 10
        ]

        assert agents[0].read(request)["status"] == "pending"
        assert [body_of(agents[0].get(path))["status"] for path in ("/health", "/ready")] == [
            "ok"
        ] * 2
        assert {one.recv(12)[9:] for one in writes} == {b"503"}

    assert agents[0].ask()


@pytest.mark.slow
def test_reads_that_must_expire_a_request_hold_up_no_other_read(new_service):
    service = new_service(production=False)
    service.serve()
    agent = service.new_agent()
    lasting, brief = agent.ask(), agent.ask(timeout_seconds=2)
    with ExitStack() as stack:
        database = sqlite3.connect(service.data_dir / "askhuman.sqlite3", isolation_level=None)
        stack.enter_context(closing(database)).execute("BEGIN IMMEDIATE")
        eventually(lambda: datetime.now(UTC) > datetime.fromisoformat(brief["expires_at"]))
        paths = [f"/v1/requests/{brief['id']}", "/v1/requests"] * 4
        overdue = [send(service, stack, agent.key, f"GET {path}") for path in paths]

        for _ in range(5):
            assert agent.read(lasting)["status"] == "pending"
        database.rollback()

        assert {one.recv(12)[9:] for one in overdue} == {b"200"}
    assert agent.read(brief)["status"] == "expired"


def test_a_flood_on_the_event_loop_lets_another_caller_in_at_once():
    order = []

    async def scenario():
        turnstile = capacity.Turnstile()

        async def call(name):
            await turnstile.enter(name)
            order.append(name)

        await asyncio.gather(*map(call, ["noisy"] * 50 + ["quiet"]))

    run(scenario())

    assert (order.index("quiet"), len(order)) == (capacity.CALLS_IN_A_ROUND, 51)


def test_calls_that_leave_the_line_hold_up_nobody_behind_them():
    async def scenario():
        turnstile = capacity.Turnstile()
        *leaving, last = (asyncio.create_task(turnstile.enter("a")) for _ in range(50))
        await asyncio.sleep(0)
        for call in leaving:
            call.cancel()
        await asyncio.wait_for(last, 30)

    run(scenario())


def test_waits_that_wake_together_do_not_hold_up_another_agents():
    room, pending, order = waiting.Room(), waiting.Pending(Change("ended", "1"), 60), []

    async def wait(name):
        with callers.acting_as(callers.Caller(name)):
            await room.read_when_ready(str, lambda _: pending, threads.probes)
        order.append(name)

    async def scenario():
        waits = asyncio.gather(*map(wait, ["noisy"] * 100 + ["quiet"] * 4))
        async with asyncio.timeout(30):
            while len(room) < 104:
                await asyncio.sleep(0.001)
        room.release()
        await waits

    run(scenario())

    assert order[: 2 * capacity.CALLS_IN_A_ROUND].count("quiet") == 4


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_NOFILE"), reason="sets another process's limit")
@pytest.mark.parametrize("sent", [b"", b"GET /health HTTP/1.1\r\n"])
def test_connections_that_make_no_call_give_way_when_files_run_out(with_few_files, sent):
    address = ("127.0.0.1", with_few_files.port)
    with ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(socket.create_connection(address, 60)).sendall(sent)

        assert httpx.get(f"{with_few_files.url}/ready", verify=False, timeout=60).is_success


@pytest.mark.slow
def test_an_agent_that_reads_no_replies_is_refused_more_and_others_are_not(service):
    noisy, quiet = service.new_agent(), service.new_agent()
    large = [one.ask_to_run("store", {"text": "x" * 900_000}) for one in (noisy, quiet)]
    path = f"/v1/requests/{large[0]['id']}"
    with ExitStack() as stack:
        for _ in range(60):
            # One after another on a connection, until the kernel's buffers are full.
            connection = send(service, stack, noisy.key, f"GET {path}")
            again = f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {noisy.key}\r\n\r\n"
            connection.sendall(again.encode() * 12)

        eventually(lambda: noisy.get(path).status_code == 429, 60)
        assert quiet.read(large[1])["id"] == large[1]["id"]

    assert eventually(lambda: noisy.get(path).is_success, 60)
