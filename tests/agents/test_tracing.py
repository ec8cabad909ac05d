"""W3C trace context, from each way of asking to the callback and the upstream."""

import json

import pytest

from askhuman import AskHumanError, SyncAskHuman, tracing
from inbox.services.delivery import callbacks
from tests.conversations.talk import send_task
from tests.gateway.rig import (
    connected,
    gateway_command,
    http_client,
    rule,
    stdio_client,
    variables_of,
)
from tests.support.callers import Agent, body_of
from tests.support.sinks import HttpSink

IDS = "0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331"
PARENT = f"00-{IDS}-01"
TRACE = {"traceparent": PARENT, "tracestate": "rojo=00f067aa,congo=t61r"}
OTHER = {"traceparent": PARENT.replace("0af", "1af")}


@pytest.mark.parametrize(
    "parent",
    [
        *("", 7, PARENT.upper(), PARENT[:-1], f"{PARENT}-more", f"{PARENT}\n", f"ff-{IDS}-01"),
        *(f"00-{'0' * 32}-{IDS[-16:]}-01", f"00-{IDS[:32]}-{'0' * 16}-01", f"{PARENT},{PARENT}"),
    ],
)
def test_a_bad_parent_is_ignored_with_its_state(parent):
    assert tracing.read({**TRACE, "traceparent": parent}) is None


def test_a_later_version_is_read_as_far_as_this_one_goes():
    assert tracing.read({"traceparent": f"cc-{IDS}-09-more"}) == {"traceparent": PARENT}


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("a=1 , ,\tb@c=2", "a=1,b@c=2"),
        ("a=1,B=2", None),
        ("a=1\r\nb: 2", None),
        ("a=1=2", None),
        (",".join(f"k{n}=1" for n in range(33)), None),
        (f"a={'x' * 256},b={'y' * 256},c=1", f"a={'x' * 256},c=1"),
    ],
)
def test_the_state_is_tidied_or_dropped(given, kept):
    assert tracing.read({"traceparent": PARENT, "tracestate": given}).get("tracestate") == kept


def trace_in(call):
    return {name: call.headers[name] for name in tracing.NAMES if name in call.headers}


@pytest.mark.parametrize(("given", "passed_on"), [(TRACE, TRACE), ({"traceparent": "x"}, {})])
def test_a_callback_carries_the_trace_of_the_first_try(agent, sink, tick, given, passed_on):
    callbacks.allow(agent.name, [sink.url], actor="test")
    agent.headers.update(given)
    request = agent.ask(callback_url=sink.url, key="once")
    agent.headers.update(OTHER)
    assert agent.ask(callback_url=sink.url, key="once")["id"] == request["id"]
    agent.cancel(request)
    tick()

    assert list(map(trace_in, sink.calls)) == [passed_on]


def stored(service, agent):
    """The trace of each of this agent's requests, oldest first."""
    script = f"""
import json
from inbox.models import Request
own = Request.objects.filter(agent__name={agent.name!r}).order_by("created_at")
print(json.dumps([one.trace for one in own]))
"""
    return json.loads(service.shell(script))


def test_every_way_of_asking_stores_it(service):
    agent = service.new_agent()
    with SyncAskHuman(service.url, agent.key) as human:
        human.create("One?", **TRACE)
        human.create_batch(["Two?", "Three?"], **TRACE)
        with pytest.raises(AskHumanError, match="one traceparent"):
            human.create_batch([{"question": "Alone?", **TRACE}])
        human.create("Untraced?", traceparent="not\none")
    with connected(http_client(f"{service.url}/mcp", agent.key)) as host:
        host.do("call_tool", "ask_human", {"question": "By meta?"}, meta=OTHER)
    traced = Agent.over_http(service.url, agent.key)
    traced.headers.update({**TRACE, "Accept": "application/json, text/event-stream"})
    send_task(traced, "/a2a/default/")
    params = {"name": "ask_human", "arguments": {"question": "By header?"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    body_of(traced.post("/mcp", json=call))

    assert stored(service, agent) == [TRACE, TRACE, TRACE, None, OTHER, TRACE, TRACE]


class Upstream(HttpSink):
    def respond(self, call):
        if call.method != "POST" or "id" not in call.json:
            return 202 if call.method == "POST" else 405, {}, b""
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "shop", "version": "1"}}
        result = {
            "initialize": {"protocolVersion": "2025-11-25", **about},
            "tools/list": {"tools": [{"name": "look", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": []},
        }[call.json["method"]]
        reply = {"jsonrpc": "2.0", "id": call.json["id"], "result": result}
        return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()


@pytest.mark.parametrize("way", ["hosted", pytest.param("stdio", marks=pytest.mark.slow)])
def test_a_gateway_stores_it_and_passes_it_on(service, way):
    agent = service.new_agent()
    with Upstream() as upstream:
        service.admin.configure(
            upstreams={"shop": {"url": upstream.url}}, rules=[rule("shop.look", "allow")]
        )
        command = gateway_command("shop", "--url", upstream.url)
        client = (
            http_client(f"{service.url}/mcp/shop", agent.key, mode="legacy")
            if way == "hosted"
            else stdio_client(command, variables_of(service, agent), mode="legacy")
        )
        with connected(client) as host:
            assert not host.do("call_tool", "look", {}, meta=TRACE).is_error

    [call] = [one for one in upstream.calls if b"tools/call" in one.body]
    assert trace_in(call) == tracing.read(call.json["params"]["_meta"]) == TRACE
    assert stored(service, agent) == [TRACE]
