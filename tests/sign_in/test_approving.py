"""What an approval takes on a route with `require_passkey`, or with a quorum."""

import html
import json
import re
from urllib.parse import urlsplit

import pytest
from django.test import Client

from inbox.services.accounts import people
from inbox.services.lifecycle import grants, reading
from tests.sign_in.steps import ADD_PASSKEY, EMAIL, Passkey, sign_in
from tests.support.browser import PASSWORD

COLLEAGUE = "colleague@example.com"
APPROVE = {"choice": "approve"}


@pytest.fixture
def route(admin, person, new_person, mail):
    people.set_password(new_person(COLLEAGUE), PASSWORD)

    def route(**limits):
        steps = [{"channels": ["mail"], "people": [EMAIL, COLLEAGUE]}]
        admin.configure(channels=[mail.channel()], routes={"pay": {"steps": steps, **limits}})

    return route


@pytest.fixture
def ask(agent):
    return lambda: agent.ask_to_run("refund", {"amount": 100}, editable=True, recipient="pay")


@pytest.fixture
def owner(person):
    client = sign_in(then=ADD_PASSKEY)
    client.passkey = Passkey().add(client)
    return client


def post(client, request, form):
    return client.post(f"/requests/{request['id']}/card", form)


def touch(client, request, form=APPROVE):
    challenge = re.search(r'data-challenge="(.*?)"', post(client, request, form).text)[1]
    return {"passkey": client.passkey.sign(json.loads(html.unescape(challenge)))}


def reviewed_edit(client, request, amount):
    page = post(client, request, {"op": "edit"}).text
    name = re.search(r'name="(f-[^"]*)"[^>]*value="100"', page)[1]
    shape = dict(re.findall(r'type="hidden" name="(f[^"]*)" value="([^"]*)"', page))
    form = {**APPROVE, **shape, "editing": "1", name: amount}
    review = re.search(r'name="reviewed" value="(\w+)"', post(client, request, form).text)[1]
    return {**form, "reviewed": review}


def test_a_touch_approves_only_the_request_that_it_was_for(route, ask, owner, agent, admin, tick):
    route(require_passkey=True)
    first, second = ask(), ask()
    signed = touch(owner, first)
    assert "for something else" in post(owner, second, APPROVE | signed).text
    assert "not a passkey of yours" in post(owner, second, APPROVE | {"passkey": "[]"}).text
    assert agent.read(first)["status"] == agent.read(second)["status"] == "pending"
    post(owner, first, APPROVE | signed)
    assert agent.read(first)["response"]["approved"]
    assert "passkey.used" in str(admin.events(first))
    late = touch(owner, second)
    tick(301, work=False)
    assert "too late" in post(owner, second, APPROVE | late).text


def test_a_touch_is_bound_to_the_edited_arguments(route, ask, owner, agent):
    route(require_passkey=True)
    request = ask()
    small, large = reviewed_edit(owner, request, "50"), reviewed_edit(owner, request, "5000")
    signed = touch(owner, request, small)
    for other in (large, APPROVE):
        assert "for something else" in post(owner, request, other | signed).text
    post(owner, request, small | signed)
    assert agent.read(request)["response"]["arguments"] == {"amount": 50}


def test_nothing_else_approves_but_anything_rejects(route, ask, owner, agent, admin, mail, tick):
    route(require_passkey=True)
    request = ask()
    tick()
    link = urlsplit(mail.reply_url(EMAIL)).path
    assert "takes a passkey" in mail.to(EMAIL)[0].get_body("plain").get_content()
    route()  # an open request keeps the limit
    colleague = sign_in(email=COLLEAGUE)
    assert admin.try_answer(request, approved=True).status_code == 403
    assert Client().post(link, {"approved": True}, "application/json").status_code == 403
    assert "Add a passkey" in post(colleague, request, APPROVE | touch(owner, request)).text
    assert agent.read(request)["status"] == "pending"
    Client().post(link, {"approved": False}, "application/json")
    assert agent.read(request)["response"]["approved"] is False


def test_no_standing_approval_takes_the_place_of_a_touch(route, ask, owner):
    route(standing_approvals=True)
    assert grants.is_offered(reading.get(ask()["id"]))
    route(standing_approvals=True, require_passkey=True)
    assert not grants.is_offered(reading.get(ask()["id"]))


def test_a_vote_without_a_touch_stops_counting_once_one_is_required(route, ask, owner, agent):
    route(quorum=2)
    request = ask()
    post(owner, request, APPROVE)
    route(quorum=2, require_passkey=True)
    colleague = sign_in(email=COLLEAGUE, then=ADD_PASSKEY)
    colleague.passkey = Passkey().add(colleague)
    post(colleague, request, APPROVE | touch(colleague, request))
    assert agent.read(request)["status"] == "pending"
    post(owner, request, APPROVE | touch(owner, request))
    assert agent.read(request)["response"]["approved"]


def test_a_forwarded_mail_is_no_second_vote(route, ask, agent, mail, tick):
    route(quorum=2)
    request = ask()
    tick()
    own, forwarded = (urlsplit(mail.reply_url(one)).path for one in (EMAIL, COLLEAGUE))
    signed_in = sign_in()
    for link in (own, forwarded):
        signed_in.post(link, APPROVE)
        assert Client().post(link, APPROVE).status_code == 403
        assert Client().post(link, {"approved": True}, "application/json").status_code == 403
    assert agent.read(request)["status"] == "pending"

    colleague = Client()
    assert "Send me a sign-in link" in colleague.get(forwarded).text
    colleague.post(forwarded, {"op": "send-link", "address": COLLEAGUE})
    tick()
    sent = mail.to(COLLEAGUE)[-1].get_body("plain").get_content()
    assert colleague.post(re.search(r"/sign-in/\S+", sent)[0]).url == forwarded
    colleague.post(forwarded, APPROVE)
    assert agent.read(request)["response"]["approvers"] == [EMAIL, COLLEAGUE]
