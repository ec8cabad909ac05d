"""Revoking one approval, and pausing a whole agent."""

import pytest
from django.core.management import CommandError, call_command

from askhuman import wire
from inbox.models import Agent, Person
from inbox.services.common.errors import Conflict, Forbidden
from inbox.services.lifecycle import approvals, reading, revoking
from inbox.services.lifecycle.access import Responder
from tests.support.callers import body_of

ANA, BEN = "ana@example.com", "ben@example.com"
CALL = {"amount": 90}
ALLOW_ALL = {"name": "all", "action": "*", "effect": "allow"}


@pytest.fixture(autouse=True)
def people(new_person):
    return [new_person(ANA), new_person(BEN)]


def revoke_as(email, request):
    responder = Responder.in_browser(Person.objects.get(email=email))
    return revoking.revoke(reading.get(request["id"]), responder)


def revoke_by_api(admin, request, **body):
    return admin.post(f"/api/admin/requests/{request['id']}/revoke", json=body)


def code_of(response):
    return body_of(response, 409)["code"]


class TestRevoking:
    def test_an_unspent_approval_can_no_longer_be_redeemed(self, agent, admin):
        request = admin.answer(agent.ask_to_run("refund", CALL), approved=True)

        for _ in range(2):
            assert body_of(revoke_by_api(admin, request, reason="Wrong order"))["revoked_at"]

        assert code_of(agent.redeem(request, "refund", CALL)) == "approval_revoked"
        assert agent.read(request)["status"] == "answered"
        [event] = [one for one in admin.events(request) if one["type"] == "request.revoked"]
        assert event["detail"] == {"reason": "Wrong order"}

    def test_a_spent_or_missing_approval_says_so(self, agent, admin):
        spent = admin.answer(agent.ask_to_run("refund", CALL), approved=True)
        agent.redeem(spent, "refund", CALL)

        assert code_of(revoke_by_api(admin, spent)) == "already_redeemed"
        assert code_of(revoke_by_api(admin, agent.ask_to_run("refund", {}))) == "not_approved"

    def test_a_redemption_that_read_it_a_moment_before_still_loses(self, agent, admin):
        request = admin.answer(agent.ask_to_run("refund", CALL), approved=True)
        as_read = reading.get(request["id"])
        revoke_by_api(admin, request)

        with pytest.raises(Conflict, match="took this approval back"):
            approvals.redeem(as_read, wire.Redemption(name="refund", arguments=CALL), None)

    def test_only_its_approver_or_an_admin(self, agent, admin, answer_as):
        request = agent.ask_to_run("refund", CALL)
        answer_as(ANA, request, approved=True)
        under_her_name = admin.answer(agent.ask_to_run("refund", {}), approved=True, respondent=ANA)

        for email, one in ((BEN, request), (ANA, under_her_name)):
            with pytest.raises(Forbidden):
                revoke_as(email, one)
        assert revoke_as(ANA, request).revoked_at

    def test_the_standing_approval_that_came_with_it_ends_too(self, agent, answer_as):
        request = agent.ask_to_run("refund", CALL)
        answer_as(ANA, request, approved=True, allow={"scope": "tool", "seconds": 60})

        revoke_as(ANA, request)

        assert agent.ask_to_run("refund", {"amount": 1})["status"] == "pending"

    def test_a_standing_approval_does_not_pass_that_call_again(self, agent, answer_as):
        allow = {"scope": "tool", "seconds": 60}
        answer_as(ANA, agent.ask_to_run("refund", {"amount": 1}), approved=True, allow=allow)

        revoke_as(ANA, agent.ask_to_run("refund", CALL))

        assert agent.ask_to_run("refund", CALL)["status"] == "pending"
        assert agent.ask_to_run("refund", {"amount": 2})["status"] == "answered"


class TestPausing:
    def test_it_stops_asking_approving_saying_and_redeeming(self, agent, admin, new_agent):
        unspent = admin.answer(agent.ask_to_run("refund", CALL), approved=True)
        waiting, unwanted = agent.ask_to_run("refund", {}), agent.ask_to_run("drop", {})
        admin.configure(rules=[ALLOW_ALL])

        call_command("agent", "pause", "default")

        assert code_of(agent.try_ask(kind="approval", action={"name": "ls"})) == "agent_paused"
        assert code_of(agent.redeem(unspent, "refund", CALL)) == "agent_paused"
        said = agent.post("/v1/messages", json={"text": "Hello", "conversation": "c"})
        assert code_of(said) == "agent_paused"
        assert body_of(admin.try_answer(waiting, approved=True), 403)["code"] == "agent_paused"
        assert admin.try_answer(unwanted, approved=False).is_success
        assert new_agent("other").ask_to_run("ls", {})["response"]["approved"]

        call_command("agent", "resume", "default")

        assert agent.redeem(unspent, "refund", CALL).is_success
        assert admin.try_answer(waiting, approved=True).is_success
        assert agent.ask_to_run("ls", {})["response"]["approved"]

    def test_a_retried_redemption_does_not_get_through(self, agent, admin):
        request = admin.answer(agent.ask_to_run("refund", CALL), approved=True)
        agent.redeem(request, "refund", CALL, key="k")

        assert body_of(admin.post("/api/admin/agents/default/pause"))["paused_at"]

        assert code_of(agent.redeem(request, "refund", CALL, key="k")) == "agent_paused"

    def test_its_notices_wait(self, agent, admin, sink, tick):
        admin.configure(channels=[sink.channel()], default_channels=["hook"])
        agent.ask()

        admin.post("/api/admin/agents/default/pause")
        tick()
        assert not sink.calls

        admin.post("/api/admin/agents/default/resume")
        tick()
        assert len(sink.calls) == 1

    def test_a_misspelt_name_makes_no_agent(self, agent):
        with pytest.raises(CommandError, match="No agent is named 'defualt'"):
            call_command("agent", "pause", "defualt")

        assert Agent.objects.count() == 1
