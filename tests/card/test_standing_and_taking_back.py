"""The card's ways to allow more, take back, ask back and comment, and the pages beside them."""

import json

import pytest

from inbox.models import Agent, Grant, Person
from inbox.services.delivery import callbacks
from tests.support.callers import body_of

CALL = {"command": "npm test"}
ONCALL = "oncall@example.com"


@pytest.fixture
def own_link(link_to, new_person):
    return lambda request: link_to(request, new_person(ONCALL))


def allow(page, request, scope="This exact call"):
    return page.open(request).choose("Approve").choose(scope).press()


class TestAllowingMore:
    def test_the_card_starts_one_for_the_conversation(self, agent, oncall):
        request = agent.ask_to_run("shell", CALL, conversation="c")

        assert allow(oncall, request).status == 303
        assert oncall.post_again().status == 303

        assert Grant.objects.get().conversation == "c"
        assert "With a standing approval for this exact call" in oncall.open(request).text
        passed = oncall.open(agent.ask_to_run("shell", CALL, conversation="c"))
        assert f"Automatically, by a standing approval from {ONCALL}" in passed.text

    def test_it_says_how_many_waiting_calls_a_tool_covers(self, agent, oncall):
        first, *_ = (agent.ask_to_run("shell", {"n": n}) for n in range(3))
        agent.ask_to_run("shell2", {})

        assert "up to 2 other waiting calls" in oncall.open(first).text

    def test_a_rejection_starts_none(self, agent, oncall):
        request = agent.ask_to_run("shell", CALL)

        oncall.open(request).choose("Reject").choose("This exact call").press()

        assert (agent.read(request)["status"], Grant.objects.count()) == ("answered", 0)

    def test_it_is_offered_only_where_it_can_be_given(self, agent, admin, oncall):
        admin.configure(routes={"ops": []})

        for request in (agent.ask_to_run("shell", {}, recipient="ops"), agent.ask(kind="approval")):
            assert "Also allow" not in oncall.open(request).text

    def test_the_list_shows_uses_and_only_the_right_people_revoke(self, agent, oncall, sign_in):
        allow(oncall, agent.ask_to_run("shell", CALL))
        agent.ask_to_run("shell", CALL)
        grant, colleague = Grant.objects.get(), sign_in("other@example.com")

        assert "Used 1 time." in colleague.open("/grants").text
        assert 'shell(command: "npm test")' in colleague.open(f"/grants/{grant.pk}").text
        assert post(colleague, f"/grants/{grant.pk}/revoke") == 403
        assert post(oncall, f"/grants/{grant.pk}/revoke") == 302
        assert f"Revoked by {ONCALL}" in oncall.open("/grants?ended").text
        assert agent.ask_to_run("shell", CALL)["status"] == "pending"

    def test_one_on_a_private_route_is_hidden_from_others(self, agent, admin, oncall, sign_in):
        admin.configure(
            routes={"ops": {"steps": [{"people": [ONCALL]}], "standing_approvals": True}}
        )
        allow(oncall, agent.ask_to_run("shell", CALL, recipient="ops"))
        outsider = sign_in("other@example.com")

        assert "npm test" not in outsider.open("/grants").text
        assert outsider.open(f"/grants/{Grant.objects.get().pk}").status == 404


def post(visitor, path, **fields):
    token = visitor.client.cookies["askhuman_csrf"].value
    return visitor.client.post(path, {"csrfmiddlewaretoken": token, **fields}).status_code


class TestTakingBack:
    def test_a_links_receipt_takes_it_back_once_confirmed(self, agent, stranger, own_link):
        request = agent.ask_to_run("shell", CALL)
        link = own_link(request)
        stranger.open(link).choose("Approve").press()

        assert "It was not taken back" in stranger.open(link).press("revoke").text
        stranger.open(link).choose("I have changed my mind").press("revoke")

        assert "Approval taken back" in stranger.open(link).text
        assert body_of(agent.redeem(request, "shell", CALL), 409)["code"] == "approval_revoked"

    def test_the_page_says_when_the_agent_was_first(self, agent, oncall):
        request = agent.ask_to_run("shell", CALL)
        allow(oncall, request).open(request)
        agent.redeem(request, "shell", CALL)

        assert "Too late to take it back" in oncall.press("revoke").text
        assert Grant.objects.get().state == "revoked"

    def test_a_link_ends_a_standing_approval_after_the_call_ran(self, agent, stranger, own_link):
        request = agent.ask_to_run("shell", CALL)
        link = own_link(request)
        allow(stranger, link)
        agent.redeem(request, "shell", CALL)

        stranger.open(link).choose("I have changed my mind").press("end-grant")

        assert Grant.objects.get().state == "revoked"

    def test_a_shared_link_cannot(self, agent, admin, stranger, link_to):
        request = admin.answer(agent.ask_to_run("shell", CALL), approved=True)
        link = link_to(request)

        assert "revoke" not in stranger.open(link).buttons()
        assert stranger.client.post(link, {"op": "revoke", "confirmed": "on"}).status_code == 403

    def test_an_owner_pauses_but_cannot_undo_an_admins_pause(self, agent, sign_in, oncall):
        boss, other = sign_in("boss@example.com", role="admin"), sign_in("other@example.com")
        Agent.objects.update(owner=Person.objects.get(email=ONCALL))
        path = f"/agents/{Agent.objects.get().pk}/pause"
        for visitor in (boss, other, oncall):
            visitor.open("/grants")

        assert post(other, path, do="pause") == 404
        assert [post(oncall, path, do=verb) for verb in ("pause", "resume")] == [302, 302]
        post(boss, path, do="pause")

        assert post(oncall, path, do="resume") == 403
        assert "Paused" in boss.open("/settings/agents").text
        assert agent.try_ask().status_code == 409


class TestAskingBack:
    def test_the_revision_shows_the_question_and_what_changed(self, agent, oncall):
        first = agent.ask_to_run("refund", {"order": "A-1", "amount": 90})
        assert "Write your question" in oncall.open(first).press("send-back").text
        oncall.fill("What do you want to know", "Why <b>90</b>?").press("send-back")

        revised = agent.ask_to_run("refund", {"order": "A-1", "amount": 45}, follows=first["id"])

        text = oncall.open(revised).text
        assert f"By {ONCALL}, with a question. Why <b>90</b>? amount Before90 After45" in text
        assert "Open the revised request" in oncall.open(first).text
        assert "refund" in oncall.open("/history?outcome=sent+back").text
        assert "refund" not in oncall.open("/history?outcome=dismissed").text

    def test_a_private_request_does_not_show_through_its_revision(self, agent, admin, sign_in):
        other, _ = sign_in("other@example.com"), sign_in()
        admin.configure(routes={"ops": {"steps": [{"people": [ONCALL]}]}})
        private = agent.ask("Fire Sam?", recipient="ops")

        assert "Sam" not in other.open(agent.ask("Lunch?", follows=private["id"])).text


def test_comments_reach_people_and_never_the_agent(
    agent, admin, oncall, stranger, link_to, new_person, sink, tick
):
    callbacks.allow("default", [sink.url], actor="test")
    admin.configure(channels=[sink.channel()], default_channels=["hook"])
    request = agent.ask(conversation="c", callback_url=sink.url)
    personal, shared = link_to(request, new_person("ben@example.com")), link_to(request)
    oncall.open(request)

    post(oncall, f"/requests/{request['id']}/comment", note="Zebra, says legal")
    stranger.client.post(personal, {"op": "comment", "note": "Zebra too"})

    for text in (oncall.open(f"/requests/{request['id']}").text, stranger.open(personal).text):
        assert "Zebra, says legal" in text
        assert "Zebra too" in text
    assert stranger.client.post(shared, {"op": "comment", "note": "x"}).status_code == 403
    seen = [stranger.open(shared).text]
    tick()
    seen.append(stranger.client.post(shared, {"answer": "Yes"}, "application/json").text)
    tick()
    paths = ("/v1/requests", "/v1/conversations/c", "/v1/messages")
    seen += [json.dumps(body_of(agent.get(path))) for path in paths]
    seen += [call.body.decode() for call in sink.calls]
    assert len(sink.calls) == 2
    assert not [text for text in seen if "Zebra" in text]
    assert admin.requests(q="zebra") == []
