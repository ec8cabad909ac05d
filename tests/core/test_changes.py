"""Settings and people that change while a request is open."""

import re

import pytest

from askhuman import wire
from inbox.models import Person, Request
from inbox.services.changing import changes
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config
from inbox.services.lifecycle import access, answers, links, reading, routing
from tests.support.vendors.twilio import Twilio

A, B, C = (f"{name}@example.com" for name in "abc")


def people(*disabled):
    return [{"email": one, "enabled": one not in disabled} for one in (A, B, C)]


def step(*named, after=0, on=("mail",)):
    return {"after_seconds": after, "channels": list(on), "people": list(named)}


@pytest.fixture
def change(installation, mail, sink, tick):
    """Saves the route `ops`, sends what is due, and gives the effects."""

    def change(*steps, confirmed=True, quorum=1, **fields):
        configuration = {
            "channels": [mail.channel(), sink.channel()],
            "people": people(),
            "routes": {"ops": {"steps": list(steps), "quorum": quorum}} if steps else {},
        }
        with changes.applying("admin@example.com", confirmed=confirmed) as effects:
            config.save({**configuration, **fields}, actor="admin@example.com")
        tick()
        return effects

    return change


@pytest.fixture
def ask(agent, tick):
    def ask(**fields):
        request = agent.ask_to_run("pay", {"amount": 9000}, **{"recipient": "ops", **fields})
        tick()
        return request

    return ask


def test_a_newcomer_is_asked_in_place_of_a_leaver(change, ask, agent, admin, mail, sees, answer_as):
    change(step(A))
    request = ask()

    effects = change(step(B))

    assert effects == [
        f"1 open request on the route ops will be taken from {A}.",
        f"1 open request on the route ops will go to {B}.",
        "1 open request on the route ops will be sent on mail.",
    ]
    assert (sees(A, request), sees(B, request), len(mail.to(B))) == (False, True, 1)
    assert {"added": [B], "removed": [A]}.items() <= admin.events(request)[-2]["detail"].items()
    assert change(step(B)) == []
    assert answer_as(B, request, approved=True).status == "answered"


def test_an_unconfirmed_change_with_effects_saves_nothing(change, ask, mail, sees):
    change(step(A), confirmed=False)
    request = ask()

    with pytest.raises(changes.NeedsConfirmation, match=f"go to {B}"):
        change(step(B), confirmed=False)

    assert (sees(A, request), config.current().routes["ops"].people) == (True, {A})
    assert not mail.to(B)


def test_deleting_a_route_loosens_nothing(change, ask, answer_as, sees):
    change(step(A, B, C))
    request = ask()
    change(step(B, C), quorum=2)

    change()

    assert not sees(A, request)
    with pytest.raises(Forbidden):
        answer_as(A, request, approved=True)
    assert answer_as(B, request, approved=True).status == "pending"
    assert answer_as(C, request, approved=True).status == "answered"


def test_privacy_only_tightens(change, ask, admin, sees):
    change(step())
    request = ask()
    assert "closed to everyone" in change(step(A))[0]

    change(step())

    assert (sees(A, request), sees(B, request)) == (True, False)
    assert admin.try_answer(request, approved=True).status_code == 403


def test_a_later_step_goes_by_the_channel_that_it_has_now(change, ask, mail, sink, tick):
    change(step(A, on=()), step(B, after=900))
    request = ask()
    change(step(A, on=()), step(B, after=900, on=["hook"]), channels=[sink.channel()])

    tick(901)

    assert (len(sink.events_for(request)), mail.messages) == (1, [])


def test_a_step_that_is_moved_earlier_starts_and_tells_nobody_twice(change, ask, mail, tick):
    change(step(A), step(B, after=900))
    ask()
    tick(100)

    change(step(A), step(C, after=30), step(B, after=60))

    assert [len(mail.to(one)) for one in (A, B, C)] == [1, 1, 1]


def test_a_mended_channel_carries_what_it_could_not(change, ask, agent, mail, sink):
    change(step(A), channels=[{**mail.channel(), "enabled": False}])
    request = ask()
    assert agent.read(request)["unreached"]

    change(step(A))

    assert (agent.read(request)["unreached"], len(mail.to(A))) == (False, 1)


@pytest.mark.parametrize("on", [(), ["mail"]])
def test_disabling_the_only_person_is_said_to_the_agent(change, ask, agent, on):
    change(step(A, on=on))
    request = ask()

    [effect] = change(step(A, on=on), people=people(A))

    assert "too few people who can answer" in effect
    assert agent.read(request)["unreached"]
    change(step(A, on=on))
    assert not agent.read(request)["unreached"]


def test_a_link_stays_dead_after_its_person_is_enabled_again(change, ask, mail):
    change(step(A))
    ask()
    old_token = mail.reply_url(A).rpartition("/")[2]

    change(step(A), people=people(A))
    change(step(A))

    with pytest.raises(Forbidden):
        links.delivery_for(old_token)
    assert links.delivery_for(mail.reply_url(A).rpartition("/")[2]).person.email == A


def test_a_quorum_that_can_no_longer_be_met_is_said(change, ask, agent):
    change(step(A, B), quorum=2)
    request = ask()

    change(step(A, B), quorum=2, people=people(B))

    assert agent.read(request)["unreached"]


def test_a_hand_over_stands_until_its_holder_leaves(change, ask, sees):
    change(step(A, B))
    request = ask()
    a, b = (Person.objects.get(email=email) for email in (A, B))
    routing.hand_over(reading.get(request["id"]), access.Responder.in_browser(a), b)

    change(step(A, B, C))
    assert [sees(one, request) for one in (A, B, C)] == [False, True, False]
    change(step(A, B, C), people=people(B))
    assert [sees(one, request) for one in (A, B, C)] == [True, False, True]


def test_a_new_rule_takes_open_requests_to_its_route(change, ask, agent, sees):
    change(step(A, B), quorum=2)
    request = ask(recipient=None)
    large = {"name": "large", "action": "pay", "when": {"amount": {"minimum": 1000}}}

    effects = change(step(A, B), quorum=2, rules=[{**large, "effect": "ask", "route": "ops"}])

    assert effects[0] == "1 open request on the default route will move to the route ops."
    assert (agent.read(request)["quorum"], sees(A, request), sees(C, request)) == (2, True, False)


def test_a_raised_quorum_voids_an_unspent_approval(change, ask, agent, answer_as):
    change(step(A, B))
    request = ask()
    answer_as(A, request, approved=True)

    change(step(A, B), quorum=2)

    assert agent.redeem(request, "pay", {"amount": 9000}).json()["code"] == "approval_void"


def test_silencing_a_route_is_an_effect(change, mail):
    change(step(), default_channels=["mail"])

    effects = change(
        step(on=()), default_channels=["mail"], channels=[{**mail.channel(), "enabled": False}]
    )

    assert [effect.partition(",")[0] for effect in effects] == [
        "Nobody will be notified of requests on the default route",
        "Nobody will be notified of requests on the route ops",
    ]


def test_a_request_that_a_change_missed_is_found_by_the_tick(change, ask, mail, tick, sees):
    change(step(A))
    request = ask()
    config.save({"channels": [mail.channel()], "routes": {"ops": {"steps": [step(B)]}}}, actor="")
    assert not sees(A, request)

    tick()

    assert (sees(B, request), len(mail.to(B))) == (True, 1)


def test_a_damaged_request_blocks_no_change(change, ask, sees):
    change(step(A))
    damaged, healthy = ask(), ask()
    Request.objects.filter(pk=damaged["id"]).update(route="{")

    change(step(B))

    assert sees(B, healthy)


def test_a_channel_that_is_given_another_destination_tells_that_one(change, ask, mail, sink):
    change(step())
    ask()

    assert change(step(), channels=[mail.channel(max_per_minute=20)]) == []
    effects = change(step(), channels=[mail.channel(to="new@example.com")])

    assert effects == ["1 open request on the route ops will be sent on mail."]
    assert [message["To"] for message in mail.messages] == ["team@example.com", "new@example.com"]


def test_a_replaced_address_loses_its_link_and_the_new_one_gets_one(change, ask, mail):
    def with_phone(number):
        channels = [mail.channel(), sms.channel("sms")]
        change(
            step(A, on=["mail", "sms"]), channels=channels, people=[{"email": A, "phone": number}]
        )

    with Twilio() as sms:
        with_phone("+12025550111")
        ask()
        with_phone("+12025550122")

    assert [message.to for message in sms.messages] == ["+12025550111", "+12025550122"]
    old, new = (re.findall(r"/r/([\w-]+)", message.text)[0] for message in sms.messages)
    with pytest.raises(Forbidden, match="address"):
        links.delivery_for(old)
    for token in (new, mail.reply_url(A).rpartition("/")[2]):
        assert links.delivery_for(token).person.email == A
    assert len(mail.messages) == 1


def test_an_answer_that_a_change_overtakes_is_judged_again(change, ask, agent, monkeypatch):
    change(step(B))
    request = ask(recipient=None)
    responder = access.Responder.in_browser(Person.objects.get(email=A))
    to_ops = {"name": "pay", "action": "pay", "effect": "ask", "route": "ops"}
    # This is called after the answer has been checked, and before it is stored.
    monkeypatch.setattr(answers.people, "note_answer", lambda _: change(step(B), rules=[to_ops]))

    with pytest.raises(Forbidden):
        answers.answer(reading.get(request["id"]), wire.Reply(approved=True), responder)

    assert agent.read(request)["status"] == "pending"


def test_an_approvers_correction_is_kept_and_a_repeat_is_not(change, ask, answer_as):
    change(step(A, B), quorum=2)
    request = ask()
    for comment in ("At most 500", "At most 50", "At most 50", ""):
        answer_as(A, request, approved=True, answer=comment)

    answered = answer_as(B, request, approved=True)

    assert answered.response.answer == f"{A}: At most 500\nAt most 50"


@pytest.mark.parametrize("steps", [[], [step()]], ids=["deleted", "made public"])
def test_a_leaver_does_not_get_a_routes_history_back(change, ask, agent, sees, steps):
    change(step(A, B))
    agent.cancel(request := ask())
    change(step(B))

    change(*steps)

    assert (sees(A, request), sees(B, request)) == (False, True)


def test_a_request_asked_while_its_person_was_being_disabled_says_so(
    change, ask, agent, new_person, tick
):
    change(step(A, on=()))
    request = ask()
    new_person(A, enabled=False)  # with no re-routing, as if the request had not been there yet

    tick(6)

    assert agent.read(request)["unreached"]


def test_a_hand_over_is_told_on_shared_channels_when_there_is_no_other(change, ask, sink, tick):
    change(step(A, B, on=["hook"]))
    request = ask()
    a, b = (Person.objects.get(email=email) for email in (A, B))

    routing.hand_over(reading.get(request["id"]), access.Responder.in_browser(a), b)
    tick()

    assert len(sink.events_for(request)) == 2
