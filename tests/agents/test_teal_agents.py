"""Against a stand-in for the resume endpoint, since Teal Agents cannot be a dependency."""

import json

import httpx
import pytest

from askhuman import AskHumanError
from askhuman.integrations.teal_agents import resume
from askhuman.testing import ScriptedHuman


def pause(*amounts):
    tool = {"plugin_name": "bank", "function_name": "pay"}
    calls = [{**tool, "id": f"c{one}", "arguments": json.dumps({"amount": one})} for one in amounts]
    return {"session_id": "s", "task_id": "t", "request_id": "r", "tool_calls": calls}


def teal(*replies):
    actions, replies = [], list(replies)

    def handle(call):
        assert call.url.path == "/Shop/0.1/tealagents/v1alpha1/resume/r"
        actions.append(json.loads(call.content)["action"])
        reply = replies.pop(0)
        return httpx.Response(200, json=reply) if reply else httpx.Response(500)

    transport = httpx.MockTransport(handle)
    return httpx.Client(base_url="http://testserver/Shop/0.1", transport=transport), actions


def test_each_pause_is_decided_and_one_rejection_rejects_all_of_its_calls():
    person = ScriptedHuman(True, True, False)
    agent, actions = teal(pause(2, 3), {"message": "Rejected."})
    assert resume(person.sync_client(), agent, {"content": pause(1)}) == {"message": "Rejected."}
    assert actions == ["approve", "reject"]
    assert [bool(one.redeemed_at) for one in person.requests] == [True, False, False]
    assert person.requests[0].action.name == "bank-pay"


def test_a_resume_that_may_have_arrived_is_never_sent_again():
    human, (agent, actions) = ScriptedHuman(True).sync_client(), teal(None)
    with pytest.raises(httpx.HTTPStatusError):
        resume(human, agent, {"content": pause(1)})
    with pytest.raises(AskHumanError, match="already been used"):
        resume(human, agent, {"content": pause(1)})
    assert actions == ["approve"]
