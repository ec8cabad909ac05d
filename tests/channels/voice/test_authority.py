"""Whose keys count, as routes and people change during a call."""

import pytest

from inbox.services.lifecycle import reading
from tests.channels.voice.cast import PEOPLE, A, B, statuses


@pytest.mark.parametrize(
    ("limit", "may_reject"),
    [("require_sign_in", False), ("require_passkey", True), ("link_only", True)],
)
def test_a_routes_limits_hold_on_the_phone(route, ring, limit, may_reject):
    route(**{limit: True})
    _, call = ring("Layoffs?", kind="approval")

    assert ("Layoffs" in call.press("1")) == (limit != "link_only")
    assert "open your Ask Human inbox" in call.heard
    assert ("approve" in call.menu, "reject" in call.menu) == (False, may_reject)


def test_each_call_is_one_vote_of_a_quorum(twilio, route, ring, agent):
    route(A, B, quorum=2)
    request, _ = ring(kind="approval")
    first, second = (call.pick_up() for call in twilio.rung)

    assert "counted: 1 of 2" in first.press("1", "1", "9")
    assert "Approved." in second.press("1", "1", "9")
    assert sorted(agent.read(request)["response"]["approvers"]) == [A, B]
    assert statuses(agent, request) == ["delivered"] * 2


def test_a_request_that_ends_during_the_call_takes_no_key(ring, agent):
    request, call = ring(kind="approval")
    call.press("1", "1")
    agent.cancel(request)

    assert "has ended" in call.press("9")
    assert agent.read(request)["status"] == "cancelled"
    assert statuses(agent, request) == ["delivered"]


@pytest.mark.parametrize("limit", ["link_only", "require_passkey", "require_sign_in"])
def test_a_route_that_tightens_during_the_call_takes_no_approval(route, ring, agent, limit):
    request, call = ring(kind="approval")
    call.press("1", "1")
    route(**{limit: True})

    assert "open your Ask Human inbox" in call.press("9")
    assert agent.read(request)["status"] == "pending"


@pytest.mark.parametrize("keys", ["", "11"])
@pytest.mark.parametrize("change", ["off the route", "disabled", "new number"])
def test_a_leaver_hears_and_decides_nothing(route, ring, agent, change, keys):
    request, call = ring("Layoffs?", kind="approval")
    call.press(*keys)
    if change == "off the route":
        route(B)
    else:
        changed = {"enabled": False} if change == "disabled" else {"phone": "+12025550104"}
        route(A, B, people=[PEOPLE[0] | changed, PEOPLE[1]])

    assert call.press("9" if keys else "1").startswith("There is nothing for you")
    assert agent.read(request)["status"] == "pending"


def test_a_key_counts_only_when_signed_and_on_its_own_call(twilio, ring, agent):
    request, call = ring(kind="approval")
    call.press("1", "1")
    url = call.gather.get("action").partition("#")[0]
    form = {"CallSid": call.sid, "To": call.to, "Digits": "9"}

    assert twilio.web.post(url, data=form).status_code == 403
    assert twilio.call_back(url, form, token="another").status_code == 403
    for other in ({"CallSid": "CA1"}, {"To": PEOPLE[1]["phone"]}):
        assert "nothing for you" in twilio.call_back(url, form | other).text
    call.post(call.form["StatusCallback"], "busy", CallSid="CA1")
    assert statuses(agent, request) == ["delivered"]

    call.end()
    assert "nothing for you" in twilio.call_back(url, form).text
    assert agent.read(request)["status"] == "pending"


def test_a_replayed_key_does_not_count_again(twilio, route, ring, admin):
    route(A, B, quorum=2)
    request, call = ring(kind="approval")
    call.press("1", "1")
    url = call.gather.get("action")

    assert "counted" in call.post(url, Digits="9").text
    assert "already given its answer" in call.post(url, Digits="9").text
    assert reading.get(request["id"]).votes.count() == 1
