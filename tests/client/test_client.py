"""The client's own behaviour, on Django in this process or at a faulty network edge."""

import asyncio
import json
import multiprocessing
import pickle
import subprocess
import sys
from datetime import date
from decimal import Decimal

import httpx
import pytest
from pydantic import BaseModel, field_validator

import askhuman
from askhuman import (
    AskHuman,
    AskHumanError,
    HumanRejected,
    HumanTimeout,
    Question,
    SyncAskHuman,
    verify_callback,
    verify_message,
)
from askhuman.testing import ScriptedHuman
from askhuman.transport import exchange
from inbox.services.delivery import message_callbacks
from tests.conversations.talk import write
from tests.support.callers import _InProcess
from tests.support.node import agent_environment
from tests.support.programs import free_port
from tests.support.sinks import WEBHOOK_SECRET


class Faulty(_InProcess):
    """Lets each call through to the server, then spoils its reply as the next fault says."""

    def __init__(self):
        self.faults, self.calls = [], []

    def handle_request(self, request):
        self.calls.append(request)
        response = super().handle_request(request)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, Exception):
            raise fault
        return fault or response


@pytest.fixture
def network(monkeypatch):
    monkeypatch.setattr(exchange, "_FIRST_PAUSE_SECONDS", 0.001)
    return Faulty()


@pytest.fixture
def shaky(agent, network):
    return SyncAskHuman("http://testserver", agent.key, transport=network)


def outage():
    return [httpx.ReadError("reset"), httpx.Response(502, text="<html>"), httpx.Response(429)]


def test_lost_replies_repeat_neither_a_question_nor_a_redemption(shaky, network, admin):
    network.faults = outage()
    request = shaky.create("Pay?", kind="approval", action={"name": "pay"})
    assert len(network.calls) == 4
    assert len(admin.requests()) == 1
    admin.answer({"id": request.id}, approved=True)
    network.faults = outage()
    assert shaky.redeem(request.id, "pay").redeemed_at
    with pytest.raises(AskHumanError) as second_use:
        shaky.redeem(request.id, "pay")
    assert (second_use.value.status_code, second_use.value.code) == (409, "already_redeemed")


def test_a_wait_rides_out_faults_for_longer_than_other_calls(shaky, network, admin):
    request = shaky.create("Still there?")
    admin.answer({"id": request.id}, answer="Yes.")
    shaky.session.retry_seconds = 0
    network.faults = outage()
    with pytest.raises(AskHumanError, match="Cannot reach AskHuman at http://testserver: reset"):
        shaky.get(request.id)
    network.faults = outage()
    assert shaky.wait(request.id).answer == "Yes."


def test_retry_after_is_obeyed(shaky, network, monkeypatch):
    pauses = []
    monkeypatch.setattr("askhuman.transport.session.time.sleep", pauses.append)
    network.faults = [httpx.Response(429, headers={"Retry-After": "7"})]
    shaky.create("Again?")
    assert [round(pause) for pause in pauses] == [7]


def test_an_outage_is_never_reported_as_an_expiry(shaky, network):
    request = shaky.create("Anyone?", timeout_seconds=0.1)
    network.faults = outage() * 100
    with pytest.raises(HumanTimeout) as timeout:
        shaky.wait(request.id, wait_timeout=0.05)
    assert (timeout.value.request_id, timeout.value.expired) == (request.id, False)
    shaky.session.retry_seconds = 0
    with pytest.raises(AskHumanError) as failure:
        shaky.wait(request)
    assert (type(failure.value), failure.value.request_id) == (exchange.Unavailable, request.id)


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (httpx.Response(200, text="<h1>Sign in</h1>"), "is not AskHuman's"),
        (httpx.Response(307, headers={"Location": "https://example.com"}), "to https://example"),
        (httpx.Response(404, text="nginx"), "gave 404 Not Found"),
    ],
)
def test_a_reply_from_something_else_is_explained_and_not_retried(shaky, network, reply, problem):
    network.faults = [reply]
    with pytest.raises(AskHumanError, match=problem):
        shaky.create("Anyone?")
    assert len(network.calls) == 1


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"option": ["a"]}, "option is not a known field"),
        ({"options": "ab"}, "options"),
        ({"metadata": {"n": float("nan")}}, "cannot be sent as JSON"),
        ({"metadata": {"n": object()}}, "cannot be sent as JSON"),
        ({"context": "\ud800"}, "."),
        ({"idempotency_key": "a\nb"}, "idempotency_key must be one line"),
        ({"idempotency_key": ""}, "idempotency_key must be one line"),
        ({"wait_timeout": -1}, "0 seconds or more"),
        ({"wait_timeout": "5"}, "0 seconds or more, not '5'"),
        ({"form": dict}, "form must be a Pydantic model or a JSON Schema"),
        ({"attachments": ["pyproject.toml"]}, "attachments"),
    ],
)
def test_bad_input_is_named_and_asks_nobody(human, admin, fields, problem):
    with pytest.raises(AskHumanError, match=problem):
        human.ask("Anyone?", **{"wait_timeout": 0, **fields})
    assert admin.requests() == []


@pytest.mark.parametrize("request_id", ["", "..", "../recipients", "a?b#c"])
def test_an_id_cannot_name_another_path(human, request_id):
    with pytest.raises(AskHumanError, match=r"empty|No request|nothing at"):
        human.get(request_id)


def test_a_request_stands_for_its_id(human):
    request = human.create("Still needed?")
    assert human.cancel(request).status == human.get(request).status == "cancelled"
    with pytest.raises(AskHumanError) as refusal:
        human.redeem(request, "deploy")
    assert refusal.value.status_code == 409


def test_a_missing_key_names_its_variable(db):
    human = SyncAskHuman("http://testserver", transport=_InProcess())
    with pytest.raises(AskHumanError, match="Set ASKHUMAN_API_KEY"):
        human.create("Anyone?")


def test_a_question_object_and_a_key_in_any_script(human):
    question = Question(question="Run?", kind="approval", action={"name": "run"})
    first, again = (human.create(question, idempotency_key="clé/鍵") for _ in range(2))
    assert (again.id, again.action.name) == (first.id, "run")


class Budget(BaseModel):
    amount: Decimal
    until: date

    @field_validator("amount")
    @classmethod
    def _is_even(cls, amount):
        assert amount % 2 == 0
        return amount


def test_a_form_comes_back_as_its_model(human, admin):
    def answered_with(amount):
        request = human.create("Budget?", form=Budget, idempotency_key=amount)
        admin.answer({"id": request.id}, data={"amount": amount, "until": "2030-01-31"})
        return human.ask("Budget?", form=Budget, idempotency_key=amount, wait_timeout=0)

    assert answered_with("10.00").data == Budget(amount=Decimal("10.00"), until=date(2030, 1, 31))
    with pytest.raises(HumanTimeout) as failure:
        answered_with("7")
    assert human.get(failure.value.request_id).form["properties"]["amount"]["default"] == "7"


def test_files_are_uploaded_and_a_replay_finds_its_request(human, tmp_path):
    log = tmp_path / "build.log"
    log.write_text("failed")
    stored = human.upload(("notes.txt", b"notes"))
    files = [log, ("shot.png", b"\x89PNG"), stored]
    first, again = (human.create("Why?", attachments=files, idempotency_key="k") for _ in range(2))
    assert (len(set(first.attachments)), first.attachments[2], again.id) == (3, stored.id, first.id)
    with pytest.raises(AskHumanError, match=r"Cannot read .*missing"):
        human.create("Why?", attachments=[tmp_path / "missing"])
    with pytest.raises(AskHumanError, match="big is over the limit of 10 MB"):
        human.upload(("big", bytes(10 * 2**20 + 1)))


def test_response_callbacks_see_each_answer_and_cannot_spoil_it(caplog):
    human, seen = ScriptedHuman(otherwise=False).client(), []

    async def log(answer):
        seen.append(answer.approved)

    def meddle(answer):
        answer.approved = True
        raise RuntimeError

    human.add_response_callback(meddle)
    human.add_response_callback(log)
    assert not asyncio.run(human.approve("One?"))
    human.remove_response_callback(log)
    asyncio.run(human.approve("Two?"))
    assert seen == [False]
    assert "A response callback failed" in caplog.text


def test_errors_survive_pickling():
    answer = ScriptedHuman(False).sync_client().approve("No?")
    for error in (HumanTimeout("id", expired=True), HumanRejected(answer)):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


@pytest.mark.parametrize(
    ("variables", "options", "expected"),
    [
        ({}, {}, "embedded"),
        ({"ASKHUMAN_BASE_URL": "https://example.com"}, {}, "remote"),
        ({"ASKHUMAN_BASE_URL": "https://example.com", "ASKHUMAN_MODE": "embedded"}, {}, "embedded"),
        ({"ASKHUMAN_MODE": "embedded"}, {"mode": "remote", "data_dir": "."}, "remote"),
        ({"CI": "true"}, {"mode": "embedded"}, "embedded"),
        ({"CI": "true"}, {}, "CI is set"),
        ({"ASKHUMAN_API_KEY": "key"}, {}, "Set ASKHUMAN_BASE_URL"),
        ({}, {"api_key": ""}, "Set ASKHUMAN_BASE_URL"),
        ({}, {"base_url": "localhost:8765"}, "must look like"),
        ({"ASKHUMAN_MODE": "local"}, {}, "embedded or remote, not 'local'"),
    ],
)
def test_the_mode(variables, options, expected, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, value in {"CI": "", **variables}.items():
        monkeypatch.setenv(name, value)
    if expected in ("embedded", "remote"):
        assert AskHuman(**options).mode == expected
    else:
        with pytest.raises(AskHumanError, match=expected):
            AskHuman(**options)
    assert list(tmp_path.iterdir()) == []


def test_a_dead_service_is_an_error_and_its_password_is_not_shown():
    human = SyncAskHuman(f"http://user:secret@127.0.0.1:{free_port()}", "key", retry_seconds=0)
    with pytest.raises(AskHumanError, match=r"Cannot reach AskHuman at http://127\.0\.0\.1"):
        human.create("Anyone?")


def test_a_key_with_no_address_and_no_local_service_says_what_to_do(tmp_path):
    human = SyncAskHuman(api_key="key", data_dir=tmp_path, retry_seconds=0)
    with pytest.raises(AskHumanError, match=r"Start `askhuman serve`.*or set ASKHUMAN_BASE_URL"):
        human.create("Anyone?")


@pytest.mark.parametrize("headers", [{}, {"webhook-id": "1", "webhook-timestamp": "x"}])
def test_an_unsigned_callback_is_refused(headers):
    with pytest.raises(AskHumanError, match="refused"):
        verify_callback(b"{}", {"webhook-signature": "v1", **headers}, WEBHOOK_SECRET)


@pytest.mark.parametrize(
    ("body", "secret", "problem"),
    [
        (b"{}", "", "secret is empty"),
        (b"{}", None, "secret is empty"),
        ({}, "whsec_", "not parsed"),
    ],
)
def test_a_callback_that_cannot_be_checked_is_refused(body, secret, problem):
    with pytest.raises(AskHumanError, match=problem):
        verify_callback(body, {}, secret)


def test_a_posted_message_is_verified(agent, admin, sink, tick):
    secret = message_callbacks.set_url("default", sink.url, actor="test")
    write(admin, agent, "Pause the migration")
    tick()
    [call] = sink.calls
    assert verify_message(call.body, call.headers, secret).text == "Pause the migration"
    with pytest.raises(AskHumanError, match="signature"):
        verify_message(call.body, call.headers, WEBHOOK_SECRET)
    with pytest.raises(AskHumanError, match=r"message\.created event carries no request"):
        verify_callback(call.body, call.headers, secret)


def test_importing_loads_only_what_is_used():
    source = """
import sys, askhuman.wire, askhuman.cli
light = set(sys.modules)
from askhuman import AskHuman
print(sorted(light & {"httpx", "typer"}), sorted(set(sys.modules) & {"django", "mcp", "langchain"}))
"""
    assert subprocess.check_output([sys.executable, "-c", source], text=True) == "[] []\n"
    assert all(getattr(askhuman, name).__name__ == name for name in askhuman.__all__)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_does_not_share_its_parents_connections(sink):
    ports, respond = [], sink.finish_request
    sink.finish_request = lambda socket, address: (ports.append(address), respond(socket, address))
    sink.respond = lambda _: (200, {}, b'{"items": []}')
    human = SyncAskHuman(sink.url, "key")
    human.recipients()
    child = multiprocessing.get_context("fork").Process(target=human.recipients)
    child.start()
    child.join()
    human.recipients()
    assert (len(sink.calls), len(ports)) == (3, 2)


def test_notify_returns_after_the_first_attempt(service, sink):
    service.admin.configure(channels=[sink.channel()], default_channels=["hook"])
    with SyncAskHuman(service.url, service.agent.key) as human:
        request = human.notify("Deployed.")
    assert (request.status, request.deliveries[0].status) == ("notified", "delivered")


MANY = """
import asyncio, json, resource
from askhuman import AskHuman, HumanCancelled

resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

async def main():
    async with AskHuman(retry_seconds=120) as human:
        fields = {"conversation": "many"}
        requests = await asyncio.gather(*(human.create(f"{n}?", **fields) for n in range(1000)))
        waits = asyncio.gather(*map(human.wait, requests), return_exceptions=True)
        await asyncio.sleep(0)
        await human.cancel_conversation("many")
        print(json.dumps([
            isinstance(error, HumanCancelled) and error.request_id == request.id
            for request, error in zip(requests, await waits)
        ]))

asyncio.run(main())
"""


def test_one_client_holds_a_thousand_waits_under_a_low_file_limit(service):
    printed = subprocess.check_output([sys.executable, "-c", MANY], env=agent_environment(service))
    assert json.loads(printed) == [True] * 1000
