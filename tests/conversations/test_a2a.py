"""A person as an A2A agent, called by the official client and by plain JSON-RPC."""

import asyncio
import base64
import json
import logging
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx
import pytest
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.types import TaskState
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict

from askhuman_site.logs import Formatter
from tests.conversations.talk import pending, rpc, send_task, transcript, write
from tests.support.callers import body_of
from tests.support.node import PACKAGE, node_command
from tests.support.programs import eventually
from tests.support.server import clean_environment

both_stores = pytest.mark.both_stores
versions = pytest.mark.parametrize("version", ["1.0", "0.3"])
DEFAULT = "/a2a/default"


@asynccontextmanager
async def official(service, version, **config):
    methods = []

    async def note(request):
        methods.extend([json.loads(request.content)["method"]] if request.content else [])

    async with httpx.AsyncClient(
        headers=service.agent.headers, timeout=60, verify=False, event_hooks={"request": [note]}
    ) as http:
        card = await A2ACardResolver(http, service.url + DEFAULT).get_agent_card()
        (offered,) = [one for one in card.supported_interfaces if one.protocol_version == version]
        del card.supported_interfaces[:]
        card.supported_interfaces.append(offered)
        yield await create_client(card, ClientConfig(httpx_client=http, **config))
    assert methods
    assert all(("/" in method) == (version == "0.3") for method in methods)


def question(text, context_id=None, **fields):
    message = types.Message(
        message_id=secrets.token_hex(8),
        context_id=context_id,
        role=types.Role.ROLE_USER,
        parts=[types.Part(text=text)],
        metadata={"askhuman": fields},
    )
    return types.SendMessageRequest(message=message)


async def sent(client, request):
    return await anext(client.send_message(request))


@both_stores
@versions
def test_send_get_and_cancel(service, version):
    async def run():
        async with official(service, version, streaming=False, polling=True) as client:
            task = (await sent(client, question("Which region?"))).task
            assert task.status.state == TaskState.TASK_STATE_WORKING
            service.admin.answer({"id": task.id}, answer="eu-west-1")
            done = await client.get_task(types.GetTaskRequest(id=task.id))
            assert done.status.state == TaskState.TASK_STATE_COMPLETED
            assert [part.text for part in done.status.message.parts] == ["eu-west-1"]
            text, details = done.artifacts[0].parts
            assert (text.text, MessageToDict(details.data)["verified"]) == ("eu-west-1", False)
            with pytest.raises(errors.TaskNotCancelableError):
                await client.cancel_task(types.CancelTaskRequest(id=task.id))

            second = (await sent(client, question("And the zone?", task.context_id))).task
            cancelled = await client.cancel_task(types.CancelTaskRequest(id=second.id))
            assert cancelled.status.state == TaskState.TASK_STATE_CANCELED
            with pytest.raises(errors.TaskNotFoundError):
                await client.get_task(types.GetTaskRequest(id="nonsense"))
            return task.context_id

    turns = transcript(service.agent, asyncio.run(run()))["items"]
    assert [turn["request"]["status"] for turn in turns] == ["answered", "cancelled"]


@versions
def test_a_send_blocks_by_default(service, version):
    async def run(name):
        async with official(service, version, streaming=False) as client:
            return (await sent(client, question("Pick", name, options=["A", "B"]))).task

    name = secrets.token_hex(4)
    with ThreadPoolExecutor() as pool:
        task = pool.submit(asyncio.run, run(name))
        service.admin.answer(pending(service.agent, name), selected_option="B", answer="Cheaper")
        assert task.result().status.message.parts[0].text == "B\n\nCheaper"


@both_stores
@versions
def test_streaming_and_subscribing(service, version):
    async def run():
        async with official(service, version, streaming=True) as client:
            stream = client.send_message(question("Ship it?"))
            task = (await anext(stream)).task
            again = client.subscribe(types.SubscribeToTaskRequest(id=task.id))
            assert (await anext(again)).task.status.state == TaskState.TASK_STATE_WORKING
            service.admin.answer({"id": task.id}, answer="Yes")
            return [[event async for event in events] for events in (stream, again)]

    for artifact, status in asyncio.run(run()):
        assert artifact.artifact_update.artifact.parts[0].text == "Yes"
        assert status.status_update.status.state == TaskState.TASK_STATE_COMPLETED
        assert status.status_update.status.message.parts[0].text == "Yes"


@both_stores
def test_tasks_are_listed_by_context_and_state(service):
    async def run(name):
        async with official(service, "1.0", streaming=False, polling=True) as client:
            ids = [(await sent(client, question(text, name))).task.id for text in "abc"]
            service.admin.answer({"id": ids[0]}, answer="Yes")
            first = await client.list_tasks(types.ListTasksRequest(context_id=name, page_size=2))
            query = types.ListTasksRequest(context_id=name, page_token=first.next_page_token)
            rest = await client.list_tasks(query)
            assert [task.id for task in (*first.tasks, *rest.tasks)] == ids[::-1]
            query = types.ListTasksRequest(context_id=name, status=TaskState.TASK_STATE_COMPLETED)
            assert [task.id for task in (await client.list_tasks(query)).tasks] == ids[:1]
            assert first.total_size == 3

    asyncio.run(run(secrets.token_hex(4)))


def read(caller, task, url=DEFAULT):
    return rpc(caller, url, "tasks/get", id=task["id"])


def status_of(caller, task, url=DEFAULT):
    status = read(caller, task, url)["result"]["status"]
    return status["state"], *(part["text"] for part in status["message"]["parts"])


def test_nobody_answers(service):
    task = send_task(service.agent, DEFAULT, "Go?", blocking=True, timeout_seconds=0.2)
    assert (task["status"]["state"], task.get("artifacts")) == ("failed", None)
    assert "nobody decided" in status_of(service.agent, task)[1]


def test_only_an_approval_completes_an_approval(service):
    approved, rejected = (send_task(service.agent, DEFAULT, kind="approval") for _ in range(2))
    service.admin.answer(approved, approved=True)
    service.admin.answer(rejected, approved=False, answer="Use staging")
    assert status_of(service.agent, approved) == ("completed", "Approved by admin.")
    state, text = status_of(service.agent, rejected)
    assert (state, text.endswith("Reason: Use staging")) == ("rejected", True)


@both_stores
def test_ending_the_conversation_ends_this_task_and_the_next_without_an_answer(service):
    task = send_task(service.agent, DEFAULT)
    write(service.admin, service.agent, conversation=task["contextId"], ends=True)
    later = send_task(service.agent, DEFAULT, context_id=task["contextId"])
    for ended in (read(service.agent, task)["result"], later):
        assert (ended["status"]["state"], ended.get("artifacts")) == ("canceled", None)


def test_a_cancelled_run_cancels_its_tasks(service):
    name = secrets.token_hex(4)
    tasks = [send_task(service.agent, DEFAULT, context_id=name) for _ in range(3)]
    body_of(service.agent.post(f"/v1/conversations/{name}/cancel"))
    assert {status_of(service.agent, task)[0] for task in tasks} == {"canceled"}


@both_stores
def test_a_message_sent_twice_is_one_task(service):
    message = {"messageId": secrets.token_hex(4), "role": "user", "parts": [{"text": "Once?"}]}
    params = {"message": message, "configuration": {"blocking": False}}
    first, again = (rpc(service.agent, DEFAULT, "message/send", **params) for _ in range(2))
    assert first["result"]["id"] == again["result"]["id"]
    message["parts"] = [{"text": "Twice?"}]
    assert "messageId" in rpc(service.agent, DEFAULT, "message/send", **params)["error"]["message"]


def test_every_part_reaches_the_person(service):
    report = "A long report. " * 1000 + "\n\nShall I go on?"
    parts = [
        {"kind": "text", "text": report},
        {"kind": "data", "data": {"order": 2**60 + 1}},
        {"kind": "file", "file": {"bytes": base64.b64encode(b"a,b").decode(), "name": "a.csv"}},
        {"kind": "file", "file": {"uri": "https://example.com/b.pdf"}},
    ]
    asked = service.agent.read(send_task(service.agent, DEFAULT, parts=parts))
    assert (asked["question"], len(asked["attachments"])) == ("Shall I go on?", 1)
    for shown in (report, str(2**60 + 1), "https://example.com/b.pdf"):
        assert shown in asked["context"]


def test_a_form_comes_back_as_json(service):
    form = {"type": "object", "properties": {"count": {"type": "integer"}}}
    task = send_task(service.agent, DEFAULT, form=form)
    service.admin.answer(task, data={"count": 3})
    assert status_of(service.agent, task) == ("completed", '{"count": 3}')


def message_with(**fields):
    return {"message": {"messageId": "m", "role": "user", "parts": [{"text": "Q"}], **fields}}


@pytest.mark.parametrize(
    ("method", "params", "code", "cause"),
    [
        ("message/send", message_with(parts=[{"text": " "}]), -32602, "nothing to show"),
        ("message/send", message_with(parts=[{"text": "x" * 200_001}]), -32602, "200000"),
        ("message/send", message_with(contextId="x" * 201), -32602, "200"),
        ("message/send", message_with(metadata={"askhuman": 1}), -32602, "metadata.askhuman"),
        ("message/send", message_with(metadata={"askhuman": {"recipient": "x"}}), -32602, "kind"),
        ("message/send", message_with(metadata={"askhuman": {"kind": "x"}}), -32602, "kind"),
        ("message/send", message_with(taskId="nonsense"), -32001, "No task"),
        ("message/send", {}, -32602, "message"),
        ("tasks/get", {"id": "\0"}, -32001, "No task"),
        ("tasks/pushNotificationConfig/list", {"id": "x"}, -32003, "not supported"),
        ("tasks/answer", {}, -32601, "not found"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(service, method, params, code, cause):
    error = rpc(service.agent, DEFAULT, method, **params)["error"]
    assert (error["code"], cause in json.dumps(error)) == (code, True), error
    assert "Traceback" not in service.output


def test_bodies_meet_the_checks_of_the_api(service):
    for body in (b"{", b'{"id": NaN}', b'"\\ud800"', b"[" * 40 + b"]" * 40):
        assert service.agent.post(DEFAULT, content=body).json()["error"]["code"] == -32700
    assert service.agent.post(DEFAULT, content=b" " * (2**20 + 1)).status_code == 413


@pytest.fixture
def nobody():
    with httpx.Client(verify=False) as caller:
        yield caller


@pytest.fixture
def secret_url(service):
    service.admin.configure(routes={"legal": {"description": "Contracts"}, "ops": []})
    return service.run("token", "--a2a-url", "legal").stdout.strip().removesuffix("/")


def test_a_card_names_a_route_only_to_those_who_may_ask_it(service, nobody):
    service.admin.configure(routes={"legal": {"description": "Contracts"}})
    card = "/a2a/{}/.well-known/agent-card.json"
    assert "Contracts" in body_of(service.agent.get(card.format("legal")))["description"]
    assert "legal" in body_of(service.agent.get(card.format("lega")), 404)["detail"]
    real, made_up = (
        nobody.get(service.url + card.format(name), headers={"Host": "example.com"}).text
        for name in ("legal", "other")
    )
    assert real == made_up.replace("other", "legal")
    assert json.loads(real)["url"] == f"{service.url}/a2a/legal"
    assert nobody.post(service.url + DEFAULT, json={}).status_code == 401
    assert service.admin.post(DEFAULT, json={}).status_code == 403


def test_a_secret_url_asks_one_recipient_and_does_nothing_else(service, secret_url, nobody):
    task = send_task(nobody, secret_url)
    assert service.agent.read(task)["recipient"] == "legal"
    for path in ("/", "/a2a", "//a2a", "/instance/run-1/a2a"):
        assert read(nobody, task, secret_url + path)["result"]["id"] == task["id"]
    for path in ("/.well-known/agent-card.json", "/instance/run-1/.well-known/agent.json"):
        assert nobody.get(secret_url + path).json()["url"].startswith(secret_url)

    for other in (service.agent.ask(recipient="legal"), send_task(service.agent, "/a2a/legal")):
        for method in ("tasks/get", "tasks/cancel"):
            assert rpc(nobody, secret_url, method, id=other["id"])["error"]["code"] == -32001
    nobody.headers["A2A-Version"] = "1.0"
    listed = rpc(nobody, secret_url, "ListTasks")["result"]["tasks"]
    assert [one["id"] for one in listed] == [task["id"]]

    secret = secret_url.rpartition("/")[2]
    assert nobody.post(secret_url.replace("legal", "ops"), json={}).status_code == 401
    for path in ("/v1/requests", "/a2a/legal", "/api/admin/messages"):
        as_key = {"Authorization": f"Bearer {secret}"}
        assert nobody.post(service.url + path, json={}, headers=as_key).status_code == 401

    record = logging.makeLogRecord({"msg": f"POST {secret_url}/a2a failed"})
    assert secret[-20:] not in Formatter().format(record) + service.output
    service.run("token", "revoke", secret.split("_")[1])
    eventually(lambda: nobody.post(secret_url, json={}).status_code == 401)


def test_the_javascript_client_takes_each_address_as_printed(service):
    printed = service.run("token", "--a2a-url").stdout.strip()
    for url, key in ((printed, ""), (f"{service.url}/a2a/default/", service.agent.key)):
        earlier = {one["id"] for one in service.admin.requests()}
        command = node_command(PACKAGE / "examples" / "a2a-client.ts", url)
        environment = clean_environment(ASKHUMAN_API_KEY=key)
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as agent:
            try:
                [asked] = eventually(
                    lambda seen=earlier: [
                        one for one in service.admin.requests() if one["id"] not in seen
                    ]
                )
                service.admin.answer(asked, answer="eu-west-1")
                assert agent.communicate(timeout=30)[0] == "eu-west-1\n"
            finally:
                agent.kill()


@pytest.mark.slow
def test_the_default_python_client_outlasts_its_five_seconds_of_patience(service):
    url = service.run("token", "--a2a-url").stdout.strip()

    async def asking(config):
        async with await create_client(url, config) as client:
            *_, last = [one async for one in client.send_message(question("Which?", context))]
        task = last.task if last.HasField("task") else last.status_update
        return task.status.message.parts[0].text

    async def run():
        both = asyncio.gather(asking(ClientConfig()), asking(ClientConfig(streaming=False)))
        await asyncio.wait([both], timeout=6.5)
        for asked in body_of(service.agent.get(f"/v1/requests?conversation={context}"))["items"]:
            service.admin.answer(asked, answer="eu")
        return await both

    context = secrets.token_hex(4)
    assert asyncio.run(run()) == ["eu", "eu"]


def test_another_agent_finds_no_task_and_no_task_holds_a_link(service, sink):
    service.admin.configure(channels=[sink.channel()], default_channels=["hook"])
    task = send_task(service.agent, DEFAULT)
    link = eventually(lambda: sink.calls)[0].json["data"]["reply_url"]
    other = service.new_agent()
    for method in ("tasks/get", "tasks/cancel"):
        assert rpc(other, DEFAULT, method, id=task["id"])["error"]["code"] == -32001
    # Writing to one's own task answers nothing.
    own = rpc(service.agent, DEFAULT, "message/send", **message_with(taskId=task["id"]))
    assert own["error"]["code"] == -32004
    seen = read(service.agent, task)
    assert seen["result"]["status"]["state"] == "working"
    assert link.rpartition("/")[2] not in json.dumps(seen)


def test_under_a_sub_path_and_a_rate_limit_and_through_a_stop(new_service):
    public = "https://ask.example.com/human"
    service = new_service(ASKHUMAN_PUBLIC_URL=public, ASKHUMAN_RATE_LIMIT="2")
    server = service.serve()
    for path in (DEFAULT, f"/human{DEFAULT}"):
        assert service.agent.get(f"{path}/.well-known/agent.json").json()["url"] == public + DEFAULT
    task = send_task(service.agent, DEFAULT)
    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(send_task, service.agent, DEFAULT, context_id="c", blocking=True)
        pending(service.agent, "c")
        call = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": message_with()}
        assert service.agent.post(DEFAULT, json=call).status_code == 429
        assert all("result" in read(service.agent, task) for _ in range(10))
        server.terminate()
        assert blocked.result()["status"]["state"] == "working"
