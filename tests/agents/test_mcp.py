"""The official MCP client, over both transports and in both eras of the protocol."""

import json
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from uuid import uuid4

import httpx
import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.programs import eventually, free_port
from tests.support.server import ASKHUMAN

REFUND = {"name": "refund", "arguments": {"amount": 900}}
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


class Host:
    """An MCP host, driven from blocking code."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {one.name: one for one in self._portal.call(self._client.list_tools).tools}

    def start(self, name, **arguments):
        return self._portal.start_task_soon(self._client.call_tool, name, arguments)

    def call(self, name, **arguments):
        reply = self.start(name, **arguments).result(60)
        result = reply.structured_content
        assert json.loads(reply.content[0].text) == result
        assert reply.is_error == (result["status"] == "error")
        return result


@contextmanager
def connected(client):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as entered:
        yield Host(portal, entered)


@asynccontextmanager
async def over_http(url, key, mode="auto", **headers):
    headers["Authorization"] = f"Bearer {key}"
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, verify=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(*command, mode="auto", **variables):
    program, *arguments = map(str, command)
    return Client(StdioServerParameters(command=program, args=arguments, env=variables), mode=mode)


@pytest.fixture(
    scope="module",
    params=[pytest.param("http", marks=pytest.mark.both_stores), "http-legacy", "stdio"],
)
def host(request, _shared_service, asker):
    url = _shared_service.url
    variables = {"ASKHUMAN_BASE_URL": url, "ASKHUMAN_API_KEY": asker.key}
    clients = {
        "http": partial(over_http, f"{url}/mcp", asker.key),
        "http-legacy": partial(over_http, f"{url}/mcp", asker.key, "legacy"),
        "stdio": partial(over_stdio, ASKHUMAN, "mcp", **variables),
    }
    with connected(clients[request.param]()) as host:
        yield host


def test_it_lists_four_tools_and_whom_they_reach(host, service):
    service.admin.configure(routes={"payments": {"description": "Refunds", "steps": [{}]}})
    tools = eventually(lambda: "payments" in str(found := host.tools()) and found)
    assert set(tools) == {
        *("ask_human", "get_human_response", "wait_for_human", "cancel_human_request")
    }
    recipient = tools["ask_human"].input_schema["properties"]["recipient"]
    assert recipient["description"].endswith("- payments: Refunds")


def test_an_answer_that_outlasts_many_calls_arrives_and_is_asked_once(host, person):
    asked = host.call("ask_human", question="Which region?", options=["eu", "us"])
    assert (asked["status"], asked["next_tool"]) == ("pending", "wait_for_human")
    assert host.call("wait_for_human", request_id=asked["id"], seconds=0.05) == asked
    waiting = host.start("wait_for_human", request_id=asked["id"])
    assert host.call("get_human_response", request_id=asked["id"]) == asked
    person.answers(answer="ap-south")
    assert waiting.result(60).structured_content["response"]["answer"] == "ap-south"
    assert len(person.asked()) == 1


def test_rejection_expiry_and_cancellation_are_three_outcomes(host, person):
    ask = partial(host.call, "ask_human", question="Deploy?", kind="approval")
    requests = ask(), ask(timeout_seconds=0.1), ask()
    person.rejects(requests[0], "use staging")
    host.call("cancel_human_request", request_id=requests[2]["id"], reason="Not needed.")
    rejected, expired, cancelled = (
        host.call("wait_for_human", request_id=one["id"]) for one in requests
    )
    assert (rejected["status"], rejected["response"]["approved"]) == ("answered", False)
    assert rejected["response"]["respondent"] == "oncall@example.com"
    assert rejected["message"].endswith("Reason: use staging")
    assert (expired["status"], expired["response"]) == ("expired", None)
    assert "nobody decided" in expired["message"]
    assert "Do not do anything that depended on it" in expired["message"]
    assert (cancelled["status"], cancelled["response"]) == ("cancelled", None)
    assert cancelled["cancellation"] == {"by": "agent", "reason": "Not needed.", "question": False}
    assert host.call("cancel_human_request", request_id=rejected["id"]) == rejected


def test_repeats_of_a_rejected_action_reach_nobody(host, person):
    run = str(uuid4())
    ask = partial(host.call, "ask_human", question="Refund?", action=REFUND, conversation=run)
    first = person.rejects(ask(), "use staging")
    for _ in range(5):
        repeat = ask()
        assert repeat["response"]["repeat_of"] == first["id"]
        assert "stop asking" in repeat["message"]
        assert "use staging" in repeat["message"]


def test_it_shows_no_link_and_no_other_agents_request(host, service, person, sink):
    service.admin.configure(channels=[sink.channel()], default_channels=["hook"])
    asked = host.call("ask_human", question="Deploy?", kind="approval")
    token = sink.reply_url(asked).rpartition("/")[2]
    assert token not in str(host.call("get_human_response", request_id=asked["id"]))
    others = service.agent.ask("A secret question?")
    for tool in ("get_human_response", "wait_for_human", "cancel_human_request"):
        assert "No request has this id" in host.call(tool, request_id=others["id"])["message"]
    assert service.agent.read(others)["status"] == "pending"
    service.agent.cancel(others)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "question is required"),
        ({"question": "?" * 8001}, "question: String should have at most 8000"),
        ({"question": "?", "approved": True}, "'approved' is not an argument"),
        ({"question": "?", "urgency": "now"}, "urgency"),
    ],
)
def test_a_bad_call_is_a_tool_error_that_names_its_cause(host, arguments, cause):
    assert cause in host.call("ask_human", **arguments)["message"]


def test_http_takes_only_an_agent_key(service):
    for key, status in (("", 401), ("Bearer wrong", 401), (f"Bearer {service.admin.key}", 403)):
        headers = {"Authorization": key}
        reply = httpx.post(f"{service.url}/mcp", json=LIST_TOOLS, headers=headers, verify=False)
        assert (reply.status_code, set(reply.json())) == (status, {"detail", "code"})


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b" " * (2**20 + 1), 413, "over the limit of 1 MB"),
        (b'{"params": ' + b"[" * 40 + b"]" * 40 + b"}", 422, "more than 32 levels"),
        (b'{"params": "\\ud800"}', 422, "lone surrogate"),
        (b'{"params": NaN}', 422, "not valid JSON"),
    ],
    ids=["large", "deep", "surrogate", "nan"],
)
def test_http_bodies_meet_the_apis_limits(asker, body, status, cause):
    reply = asker.post("/mcp", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_http_has_no_stream_to_open(asker):
    assert asker.get("/mcp").status_code == 405
    assert asker.get("/mcp/sse").status_code == 404


def test_http_works_under_a_sub_path_behind_any_host(new_service):
    service = new_service(ASKHUMAN_PUBLIC_URL="https://example.com/ask")
    service.serve()
    kept, stripped = (
        over_http(f"{service.url}{path}", service.agent.key, mode, Host="internal.example.com")
        for path, mode in (("/ask/mcp", "auto"), ("/mcp", "legacy"))
    )
    with connected(kept) as first, connected(stripped) as second:
        asked = first.call("ask_human", question="Deploy?")
        assert second.call("get_human_response", request_id=asked["id"]) == asked


def test_stdio_needs_no_service_and_never_prompts_on_the_protocols_stream(new_service):
    place = new_service(production=False)
    variables = {"ASKHUMAN_MODE": "embedded", "ASKHUMAN_DATA_DIR": str(place.data_dir)}
    with connected(over_stdio(ASKHUMAN, "mcp", **variables)) as host:
        asked = host.call("ask_human", question="Deploy?", kind="approval")
        waiting = host.start("wait_for_human", request_id=asked["id"])
        assert host.call("wait_for_human", request_id=asked["id"], seconds=0.1) == asked
        place.run("answer", asked["id"], "--approve", **variables)
        assert waiting.result(60).structured_content["response"]["approved"] is True


def test_stdio_outlives_a_service_that_is_down():
    url = f"http://127.0.0.1:{free_port()}"
    client = over_stdio(f"{ASKHUMAN}-mcp", mode="legacy", ASKHUMAN_BASE_URL=url)
    with connected(client) as host:
        assert len(host.tools()) == 4
        result = host.call("wait_for_human", request_id="r", seconds=0.1)
        assert "Cannot reach AskHuman" in result["message"]
