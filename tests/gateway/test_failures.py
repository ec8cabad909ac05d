"""Restarts, outages and bad input. Nothing runs unless it was let through, and nothing twice."""

import subprocess

import httpx
import pytest

from tests.gateway.rig import (
    SHOP_HEADERS,
    Shop,
    asked,
    connected,
    gateway_command,
    http_client,
    open_requests,
    rule,
    status_of,
    stdio_client,
    text_of,
    variables_of,
)
from tests.gateway.test_both_gateways import AS_A_PERSON, GRANT
from tests.support.programs import eventually, free_port
from tests.support.server import clean_environment

ALLOW = [rule("shop.*", "allow")]
ACCEPT = {"Accept": "application/json, text/event-stream"}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}}
HELLO["clientInfo"] = {"name": "test", "version": "1"}


def message(method, request_id=1, **params):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


@pytest.fixture
def hosted(service, shop, shop_url, tidy):
    def configure(rules=ALLOW, **settings):
        upstream = {"url": shop_url, "headers": SHOP_HEADERS, **settings}
        service.admin.configure(upstreams={"shop": upstream}, rules=rules)

    shop.ran()
    configure()
    return configure


@pytest.fixture
def session(hosted, caller):
    """The headers of a session that the caller has begun."""
    begun = caller.post("/mcp/shop", json=message("initialize", **HELLO), headers=ACCEPT)
    headers = {**ACCEPT, "Mcp-Session-Id": begun.headers["Mcp-Session-Id"]}
    ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert caller.post("/mcp/shop", json=ready, headers=headers).status_code == 202
    return headers


def test_a_pending_call_rejoins_from_another_connection(hosted, service, caller, shop):
    hosted(rules=[], hold_seconds=0.05)
    for _ in range(2):
        with connected(http_client(f"{service.url}/mcp/shop", caller.key)) as host:
            result = host.call("refund", amount=900)
        assert "Call it again with exactly the same arguments" in text_of(result)
        assert result.meta["askhuman/request"] == asked(caller)["id"]
    assert shop.ran() == []


@pytest.mark.both_stores
def test_identical_calls_at_once_ask_once_and_run_once(hosted, service, caller, shop):
    hosted(rules=[])
    with connected(http_client(f"{service.url}/mcp/shop", caller.key)) as host:
        held = set()

        def begin(number):
            async def note(*_):
                held.add(number)

            return host.begin("call_tool", "refund", {"amount": 901}, progress_callback=note)

        calls = [begin(number) for number in range(5)]
        eventually(lambda: len(held) == 5)
        service.admin.answer(asked(caller), approved=True)
        told = sorted(text_of(call.result(60))[:17] for call in calls)
        assert told == ["An identical call"] * 4 + ["refund is done."]
        assert shop.ran() == [("refund", {"amount": 901})]

        hosted()
        calls = [begin(number) for number in range(5)]
        assert not any(call.result(60).is_error for call in calls)
        assert len(shop.ran()) == 5


def test_a_cancellation_ends_a_call_whose_connection_stays_open(
    session, hosted, service, caller, shop
):
    hosted(rules=[])
    call = message("tools/call", 7, name="refund", arguments={"amount": 902})
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
    with caller.stream("POST", "/mcp/shop", json=call, headers=session) as held:
        caller.post("/mcp/shop", json=cancel, headers=session)
        service.admin.answer(asked(caller), approved=True)
        assert b"The host cancelled this call" in held.read()
    assert shop.ran() == []


@pytest.mark.parametrize(
    "body",
    [
        [message("tools/call", name="refund")],
        {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "refund"}},
        message("Tools/Call", name="refund"),
        message("tools/call", name="look", Name="refund"),
        message("tools/call", name="look", Arguments={"amount": 1}),
        message("tools/call", name="refund", arguments="{}"),
        message("tools/call", name=["refund"]),
    ],
)
def test_what_an_upstream_might_misread_is_refused(session, caller, shop, body):
    reply = caller.post("/mcp/shop", json=body, headers=session)
    assert (reply.status_code, "error" in reply.json(), shop.ran()) == (400, True, [])


def test_a_host_cannot_choose_how_the_upstream_decodes_a_message(session, caller):
    """Express reads `tools/+AGM-all` as `tools/call`, if it is told that the body is UTF-7."""
    headers = {**session, "Content-Type": "application/json; charset=utf-7"}
    assert "refund" in caller.post("/mcp/shop", json=message("tools/list"), headers=headers).text


def test_a_paused_agent_can_connect_but_neither_read_nor_run(session, service, caller, shop):
    def reply_to(method, **params):
        return caller.post("/mcp/shop", json=message(method, **params), headers=session).text

    service.admin.post(f"/api/admin/agents/{caller.name}/pause")
    try:
        assert "refund" in reply_to("tools/list")
        assert "has been paused" in reply_to("resources/read", uri="shop://orders")
        assert "has been paused" in reply_to("tools/call", name="look")
    finally:
        service.admin.post(f"/api/admin/agents/{caller.name}/resume")
    assert "has been paused" not in reply_to("resources/read", uri="shop://orders")
    assert shop.ran() == []


def test_a_session_and_a_server_are_only_for_their_own_agents(session, hosted, service, caller):
    listing, other = message("tools/list"), service.agent
    assert other.post("/mcp/shop", json=listing, headers=session).status_code == 404
    assert caller.post("/mcp/shop", json=listing, headers=session).status_code == 200
    foreign = {**session, "Origin": "https://other.example.com"}
    assert caller.post("/mcp/shop", json=listing, headers=foreign).status_code == 403
    with caller.stream("GET", "/mcp/shop", headers=session) as stream:
        assert stream.status_code == 200
        hosted(agents=[other.name])
        stream.read()  # it ends
    assert caller.post("/mcp/shop", json=listing, headers=session).status_code == 404
    assert httpx.post(f"{service.url}/mcp/shop", json=listing, verify=False).status_code == 401


def test_a_failing_upstream_is_named_and_its_credentials_are_not(hosted, caller):
    call = message("tools/call", name="refund")
    hosted(headers={"Authorization": "Bearer wrong-4711"})
    for body in (call, message("initialize", **HELLO)):
        reply = caller.post("/mcp/shop", json=body, headers=ACCEPT)
        assert "shop did not accept the gateway's credentials" in reply.text
        assert reply.status_code != 401
        assert "4711" not in reply.text
    hosted(rules=[], url=f"http://127.0.0.1:{free_port()}/4711")
    reply = caller.post("/mcp/shop", json=call, headers=ACCEPT)
    assert "shop cannot be reached. The tool was not run." in reply.text
    assert open_requests(caller) == []


def test_a_tool_that_quotes_its_credentials_does_not_give_them_away(hosted, service, caller):
    with connected(http_client(f"{service.url}/mcp/shop", caller.key)) as host:
        assert text_of(host.call("whoami")) == "You are Bearer ********."


def test_approvals_do_not_follow_a_server_to_another_address(
    hosted, service, caller, shop, shop_url
):
    hosted(rules=[], hold_seconds=0)
    with connected(http_client(f"{service.url}/mcp/shop", caller.key)) as host:
        host.call("refund", amount=1)
        service.shell(AS_A_PERSON + GRANT.format(request=asked(caller)["id"]))
        assert status_of(host.call("refund", amount=2)) is None
        hosted(rules=[], hold_seconds=0, url=f"{shop_url}?env=production")
        assert [status_of(host.call("refund", amount=one)) for one in (1, 2)] == ["pending"] * 2
    assert shop.ran() == [("refund", {"amount": 2})]


def test_a_server_on_the_old_transport_does_not_give_away_its_address(hosted, caller, shop_url):
    hosted(url=f"{shop_url}/secret-4711/sse")
    stream = caller.get("/mcp/shop", headers=ACCEPT)
    assert (stream.status_code, stream.text) == (200, "")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--name", "a.b", "--", "true"], "letters, digits"),
        (["--name", "a"], "Give either"),
        (["--name", "a", "--", "no-such-program"], "there is no program no-such-program"),
    ],
)
def test_the_command_says_what_is_wrong(options, advice):
    command = [gateway_command("")[0], "gateway", *options]
    done = subprocess.run(
        command, capture_output=True, text=True, env=clean_environment(COLUMNS="200")
    )
    assert done.returncode
    assert advice in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_crashed_command_is_started_again_but_its_call_is_not_repeated(
    service, caller, tmp_path, mode
):
    service.admin.configure(rules=ALLOW)
    shop, variables = Shop(tmp_path), {**variables_of(service, caller), "OWN_TOKEN": "1"}
    command = gateway_command("shop", *shop.command)
    with connected(stdio_client(command, variables, mode=mode)) as host:
        assert "stopped before it replied. The tool may have run" in text_of(host.call("crash"))
        seen = text_of(host.call("variables")).split()
    assert ("OWN_TOKEN" in seen, "ASKHUMAN_API_KEY" in seen) == (True, False)
    assert [name for name, _ in shop.ran()] == ["crash", "variables"]


@pytest.mark.slow
@pytest.mark.parametrize("gateway", ["hosted", "url"])
def test_an_http_upstream_that_dies_in_a_call_gives_a_tool_error(
    service, caller, tmp_path, gateway
):
    shop = Shop(tmp_path)
    with shop.over_http() as url:
        upstreams = {"shop": {"url": url, "headers": SHOP_HEADERS}}
        service.admin.configure(upstreams=upstreams, rules=ALLOW)
        header = f"Authorization: {SHOP_HEADERS['Authorization']}"
        command = gateway_command("shop", "--url", url, "--header", header)
        client = (
            http_client(f"{service.url}/mcp/shop", caller.key, mode="legacy")
            if gateway == "hosted"
            else stdio_client(command, variables_of(service, caller), mode="legacy")
        )
        with connected(client) as host:
            assert "The tool may have run" in text_of(host.call("crash"))
            assert "The tool was not run" in text_of(host.call("look"))
    assert shop.ran() == [("crash", {})]


@pytest.mark.slow
def test_with_the_service_away_nothing_runs_and_after_restarts_the_call_rejoins(
    new_service, tmp_path
):
    service, shop = new_service(), Shop(tmp_path)
    server = service.serve()
    agent = service.agent
    service.admin.configure(rules=[rule("shop.look", "allow")])
    command = gateway_command("shop", "--hold", 0, "--", *shop.command)
    with connected(stdio_client(command, variables_of(service, agent))) as host:
        assert status_of(host.call("refund", amount=1)) == "pending"
        assert status_of(host.call("look")) is None
        server.kill()
        assert "Cannot reach AskHuman" in text_of(host.call("look"))
    assert shop.ran() == [("look", {})]
    service.serve()
    service.admin.answer(asked(agent), approved=True)
    with connected(stdio_client(command, variables_of(service, agent))) as host:
        assert text_of(host.call("refund", amount=1)) == "refund is done."
        assert status_of(host.call("refund", amount=1)) == "pending"
    assert shop.ran() == [("refund", {"amount": 1})]


@pytest.mark.slow
@pytest.mark.both_stores
def test_a_hosted_session_and_its_pending_call_outlive_the_web_process(new_service, shop, shop_url):
    service = new_service()
    server = service.serve()
    agent, upstream = service.agent, {"url": shop_url, "headers": SHOP_HEADERS}
    service.admin.configure(upstreams={"shop": upstream})
    begun = agent.post("/mcp/shop", json=message("initialize", **HELLO), headers=ACCEPT)
    session = {**ACCEPT, "Mcp-Session-Id": begun.headers["Mcp-Session-Id"]}
    call = message("tools/call", name="refund", arguments={"amount": 1})
    shop.ran()
    with (
        agent.stream("GET", "/mcp/shop", headers=session) as stream,
        agent.stream("POST", "/mcp/shop", json=call, headers=session) as held,
    ):
        server.terminate()
        assert b"Call it again" in held.read()
        stream.read()
    server.wait(30)
    service.serve()
    service.admin.answer(asked(agent), approved=True)
    assert "refund is done." in agent.post("/mcp/shop", json=call, headers=session).text
    assert shop.ran() == [("refund", {"amount": 1})]
    assert "Traceback" not in service.output
    assert "Unclosed" not in service.output
