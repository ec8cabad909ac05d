"""What the agent's own types refuse goes back to the person, and spends nothing."""

import asyncio
import inspect
from decimal import Decimal
from typing import Annotated
from unittest.mock import create_autospec

import httpx
import pytest
from pydantic import AfterValidator, BaseModel, Field, HttpUrl, model_validator, validate_call

from askhuman import AskHuman, AskHumanError, HumanRejected, HumanTimeout, SyncAskHuman, ask_human
from askhuman.testing import ScriptedHuman, approve, reject, silence
from askhuman.tools import handle_tool
from tests.support.callers import _InProcess


class Window(BaseModel):
    start: int
    end: int
    runbook: HttpUrl | None = None
    password: str = ""

    @model_validator(mode="after")
    def _in_order(self):
        if self.end <= self.start:
            raise ValueError("end must be *after* start")
        return self


class Tree(BaseModel):
    children: list["Tree"] = []


def not_thirteen(amount):
    assert amount != 13, "13 is unlucky"
    return amount


@pytest.fixture
def replying(agent, admin):
    """A client on the real services, whose person gives the next reply as each wait begins."""

    def replying(*replies):
        left = list(replies)

        class Person(_InProcess):
            def handle_request(self, call):
                if call.url.path.endswith("/wait"):
                    request, reply = {"id": call.url.path.split("/")[-2]}, left.pop(0)
                    admin.answer(request, **(reply(request) if callable(reply) else reply))
                return super().handle_request(call)

        return SyncAskHuman("http://testserver", agent.key, transport=Person())

    return replying


def oldest_first(admin):
    return sorted(admin.requests(status=""), key=lambda one: one["created_at"])


def test_a_form_comes_back_with_its_values_and_its_error_and_a_replay_asks_nobody(replying, admin):
    human = replying(
        {"data": {"start": 5, "end": 1, "password": "hunter2"}},
        {"data": {"start": 5, "end": 9, "runbook": "ftp://example.com"}, "answer": "Be quick"},
        {"data": {"start": 5, "end": 9}},
    )
    for _ in range(2):
        answer = human.ask("When?", form=Window, context="Ours.", idempotency_key="window")
        assert answer.data == Window(start=5, end=9)
    _, second, third = oldest_first(admin)
    assert second["context"].endswith("- end must be \\*after\\* start\n\n---\n\nOurs.")
    assert [second["form"]["properties"][name]["default"] for name in ("start", "end")] == [5, 1]
    assert "enter it again" in second["form"]["properties"]["password"]["x-error"]
    assert "hunter2" not in str(second["form"])
    assert "scheme" in third["form"]["properties"]["runbook"]["x-error"]
    assert "still applies: Be quick" in third["context"]
    assert "after" not in third["context"]
    assert third["context"].endswith("Ours.")


def test_asking_again_has_an_end():
    person = ScriptedHuman(otherwise={"start": 5, "end": 1})
    with pytest.raises(AskHumanError, match="end must be") as raised:
        person.sync_client().ask("When?", form=Window)
    assert (raised.value.code, len(person.requests)) == ("form_mismatch", 5)


@pytest.mark.parametrize("typed", ["900.00", "-5.50", "1,200.50", "12.345"])
def test_a_decimals_limits_reach_the_service(replying, admin, typed):
    class Refund(BaseModel):
        amount: Decimal = Field(gt=0, le=500, decimal_places=2)

    def fill_in(request):
        assert admin.try_answer(request, data={"amount": typed}).status_code == 422
        return {"data": {"amount": "12.30"}}

    def edit(request):
        assert admin.try_answer(request, approved=True, arguments={"amount": typed}).is_error
        return {"approved": True, "arguments": {"amount": "12.30"}}

    human = replying(fill_in, edit)

    @human.require_approval(editable=True, ignore=["db"])
    def refund(db: "Missing", amount: Decimal = Field(gt=0, le=500, decimal_places=2)):  # noqa: B008, F821
        return amount

    assert human.ask("How much?", form=Refund).data.amount == Decimal("12.30")
    assert refund(None, Decimal("90.00")) == Decimal("12.30")


def test_a_refused_edit_comes_back_and_only_the_corrected_one_is_spent(replying, admin):
    human = replying(*({"approved": True, "arguments": {"amount": n, "n": 1}} for n in (13, 14)))

    @human.require_approval(editable=True)
    @validate_call
    def refund(amount: Annotated[int, AfterValidator(not_thirteen)], n: int = Field(1)):
        return amount

    assert refund(90) == 14
    first, second = oldest_first(admin)
    assert (first["redeemed_at"], bool(second["redeemed_at"])) == (None, True)
    assert second["action"]["arguments"] == {"amount": 13, "n": 1}
    assert "amount: 13 is unlucky" in second["context"]


def test_a_rule_cannot_pass_an_edit_that_the_type_refuses(replying, admin):
    when = {"start": {"type": "integer"}, "end": {"type": "integer", "maximum": 1}}
    when |= {"runbook": {"type": "null"}, "password": {"const": ""}}
    admin.configure(rules=[{"name": "early", "action": "*", "effect": "allow", "when": when}])
    edit = {"start": 5, "end": 1, "runbook": None, "password": ""}
    human = replying({"approved": True, "arguments": edit})
    with pytest.raises(AskHumanError) as raised:
        human.authorize("pause", {"start": 5, "end": 9}, editable=True, schema=Window)
    assert raised.value.code == "edit_mismatch"
    assert [one["redeemed_at"] for one in oldest_first(admin)] == [None, None]


@pytest.mark.parametrize(("step", "error"), [(reject(), HumanRejected), (silence(), HumanTimeout)])
def test_an_edit_that_is_not_corrected_runs_nothing_and_leaves_nothing_open(step, error):
    person = ScriptedHuman(approve(arguments={"start": 5, "end": 1}), step)
    with pytest.raises(error):
        person.sync_client().authorize(
            "pause", {"start": 5, "end": 9}, editable=True, schema=Window, wait_timeout=0.05
        )
    assert [(one.status == "pending", one.redeemed_at) for one in person.requests] == [
        (False, None)
    ] * 2


def test_the_rules_refusals_reach_the_author_and_nothing_runs(replying, admin):
    routes = {"finance": [], "support": []}
    large = {"name": "large", "action": "pay", "effect": "ask", "route": "finance"}
    large["when"] = {"amount": {"type": "number", "minimum": 1000}}
    rest = {"name": "rest", "action": "pay", "effect": "ask", "route": "support"}
    admin.configure(routes=routes, rules=[large, rest])
    human = replying()

    @human.require_approval()
    def pay(amount):
        pytest.fail("It ran.")

    with pytest.raises(AskHumanError, match="amount") as raised:
        pay("a lot")
    assert (raised.value.code, admin.requests()) == ("unclear_argument", [])
    action = {"name": "pay", "arguments": {"amount": 5}}
    request = human.create("Run pay?", kind="approval", action=action, idempotency_key="k")
    admin.answer({"id": request.id}, approved=True)
    admin.configure(routes=routes, rules=[{**rest, "route": "finance"}])
    with pytest.raises(AskHumanError) as raised:
        human.authorize("pay", {"amount": 5}, idempotency_key="k")
    assert raised.value.code == "approval_void"


def test_a_recursive_argument_is_fixed_and_the_others_can_be_edited(replying, admin):
    def edit(request):
        pruned = {"tree": {"children": []}, "depth": 1}
        assert admin.try_answer(request, approved=True, arguments=pruned).status_code == 422
        return {"approved": True, "arguments": {"tree": tree.model_dump(), "depth": 2}}

    @replying(edit).require_approval(editable=True)
    def plant(tree: Tree, depth: int):
        return tree, depth

    tree = Tree(children=[Tree()])
    assert plant(tree, 1) == (tree, 2)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", "patternProperties": {"^n": {"maximum": 5}}},
        {"type": "object", "properties": {"n": {"$ref": "#"}}},
        {"type": "object", "properties": {"n": {"pattern": "(unclosed"}}},
        {"type": "object", "properties": {"n": {"maximum": float("inf")}}},
    ],
)
def test_a_schema_that_the_service_cannot_use_means_no_editing(replying, admin, schema):
    human = replying({"approved": True})
    asking = {"editable": True, "schema": schema, "idempotency_key": "once"}
    assert human.authorize("set", {"n": 1}, **asking).arguments == {"n": 1}
    with pytest.raises(AskHumanError, match="already been used"):
        human.authorize("set", {"n": 1}, **asking)
    [request] = oldest_first(admin)
    assert request["action"]["editable"] is False


def test_long_text_and_odd_file_names_arrive_as_they_are(human):
    assert human.create("Well?", context="漢" * 180_000).context == "漢" * 180_000
    for client in (human, ScriptedHuman().sync_client()):
        for name in ('12" pipe.csv', "100%22.csv", "résumé; v2.csv"):
            stored = client.upload((name, b"a,b\r\n\r\n"))
            assert (stored.name, stored.size) == (name, 7)


@pytest.mark.filterwarnings("error")
def test_a_call_that_is_not_awaited_is_never_a_yes():
    person = ScriptedHuman(True, True)
    human = person.client()
    methods = [name for name in vars(AskHuman) if inspect.iscoroutinefunction(getattr(human, name))]
    assert {"approve", "authorize", "redeem", "wait"} <= set(methods)
    calls = [
        getattr(human, name)("Deploy?")
        for name in methods
        if "close" not in name and name[0] != "_"
    ]
    for call in [*calls, ask_human("Deploy?"), handle_tool(human, "ask_human", {})]:
        with pytest.raises(TypeError, match="was not awaited"):
            bool(call)
    assert person.requests == []

    async def in_a_task():
        return await asyncio.create_task(human.approve("Deploy?"))

    assert asyncio.run(in_a_task())
    call = human.approve("Deploy?")
    assert inspect.iscoroutine(call)
    assert asyncio.run(call)


def test_a_mock_of_the_async_client_can_be_awaited():
    mock = create_autospec(AskHuman, instance=True)
    mock.approve.return_value = False
    assert asyncio.run(mock.approve("Deploy?")) is False


def from_a_later_server(**changes):
    """A client that is told of an approval, with these changes."""
    person = ScriptedHuman(True)
    person.sync_client().create("Deploy?", kind="approval", action={"name": "deploy"})
    told = person.requests[0].model_dump(mode="json")
    told["response"]["source"] = "voice"
    told["deliveries"] = [{"channel": "calls", "status": "ringing", "attempts": 1}]
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json={**told, **changes}))
    return SyncAskHuman("http://later", "key", transport=transport)


def test_words_from_a_later_server_are_taken_but_never_as_consent():
    assert from_a_later_server().approve("Deploy?").source == "voice"
    human = from_a_later_server(status="revoked")
    assert (human.get("id").status, human.get("id").response) == ("revoked", None)
    for call in (lambda: human.approve("Deploy?"), lambda: human.authorize("deploy", {})):
        with pytest.raises(AskHumanError, match="unknown status revoked"):
            call()
    told = handle_tool(human, "get_human_response", {"request_id": "id"})
    assert (told["response"], "neither an approval" in told["message"]) == (None, True)
    human = from_a_later_server(status="cancelled", response=None, cancellation={"by": "owner"})
    with pytest.raises(AskHumanError, match="was cancelled"):
        human.approve("Deploy?")


@pytest.mark.parametrize(
    "options",
    [
        '["eu", "2"]',
        [{"label": "eu", "description": "Near"}, {"value": 2}],
        '[{"label": "eu"}, {"label": "2"}]',
        ["eu", 2, "eu"],
    ],
)
def test_a_models_loose_arguments_make_a_question(human, options):
    call = {"question": "Where?", "options": options, "timeout_seconds": "600", "kind": "Decision"}
    asked = human.get(handle_tool(human, "ask_human", call)["id"])
    assert (asked.options, asked.timeout_seconds, asked.kind) == (["eu", "2"], 600, "decision")
    assert ("- eu: Near" in asked.context) == ("Near" in str(options))


def test_what_a_model_cannot_have_meant_is_refused_with_an_example(human):
    for call in ({"options": "eu, us"}, {"options": [{}]}, {"timeout_seconds": "10m"}):
        assert "such as" in handle_tool(human, "ask_human", {"question": "?", **call})["message"]
