"""Phone calls, against a stand-in that walks the TwiML and signs with Twilio's library."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from adapters import http
from adapters.twilio.voice.dialogue import AGENTS_VOICE, OUR_VOICE
from askhuman import AskHuman
from inbox.models import Delivery, Person
from inbox.services.configuration import config
from inbox.services.delivery import channels, sending, sign_in_links
from inbox.services.lifecycle import reading
from tests.support.callers import Caller
from tests.support.programs import eventually

A, B = "a@example.com", "b@example.com"
PEOPLE = [{"email": A, "phone": "+12025550102"}, {"email": B, "phone": "+12025550103"}]


def action(name="issue_refund", /, **arguments):
    return {"kind": "approval", "action": {"name": name, "arguments": arguments}}


@pytest.fixture
def twilio(stand_in):
    return stand_in("voice")


@pytest.fixture
def route(twilio, admin, sink):
    """Rings these people, and a quarter of an hour later posts to a webhook."""

    def route(*emails, people=PEOPLE, max_per_minute=10, **limits):
        steps = [{"channels": ["voice"], "people": list(emails or [A])}]
        steps.append({"after_seconds": 900, "channels": ["hook"]})
        admin.configure(
            channels=[twilio.channel(max_per_minute=max_per_minute), sink.channel()],
            people=people,
            routes={"r": {"steps": steps, **limits}},
        )

    route()
    return route


@pytest.fixture
def ring(twilio, route, agent, tick):
    """Asks, and gives the request and its call, which has been picked up."""

    def ring(*question, **fields):
        request = agent.ask(*question, recipient="r", **fields)
        tick()
        return request, twilio.rung[-1].pick_up()

    return ring


def statuses(agent, request):
    return [one["status"] for one in agent.read(request)["deliveries"]]


@pytest.mark.parametrize("algorithm", [None, "HMAC_SHA256"])
def test_a_key_and_its_confirmation_approve(twilio, ring, agent, algorithm):
    twilio.algorithm = algorithm
    arguments = {"order": "A-10", "amount": -1999.05, "notify": True, "to": ["sales"]}
    request, call = ring("Refund $1,999.05?", **action(**arguments))
    assert call.heard == "This is Ask Human, with a message for you. Press 1 to hear it."

    heard = call.press("1")
    assert (
        "Refund $1,999.05? The action is issue refund With order set to capital A, dash, 1, 0 "
        "With amount set to minus 1,999 point 0 5 With notify set to true "
        "With to set to a list of 1. Item 1: sales, spelled S, A, L, E, S "
        "Press 1 to approve. Press 2 to reject."
    ) in heard
    assert call.press("*") == heard
    assert call.press("1").startswith("You chose to approve. Press 9")
    assert agent.read(request)["status"] == "pending"
    assert call.press("9") == "Approved. Goodbye."

    answer = agent.read(request)["response"]
    assert (answer["approved"], answer["respondent"], answer["source"]) == (True, A, "voice")
    assert (answer["verified"], statuses(agent, request)) == (True, ["delivered"])


@pytest.mark.parametrize("key", ["1", "2", "9", "*", ""])
def test_one_key_over_and_over_decides_nothing(ring, agent, key):
    request, call = ring(options=[f"Room {number}" for number in range(1, 10)])
    call.press("1")
    for _ in range(8):
        if not call.is_over:
            call.press(key)

    assert agent.read(request)["status"] == "pending"


def test_an_option_past_the_ninth_takes_two_keys(ring, agent):
    request, call = ring(options=[f"Room {number}" for number in range(1, 13)])

    assert "That key is not a choice" in call.press("1", "13")
    assert "You chose option 12: Room 12" in call.press("12")
    call.press("9")
    assert agent.read(request)["response"]["selected_option"] == "Room 12"


def test_voicemail_hears_nothing_and_the_route_moves_on(ring, agent, tick):
    request, call = ring("Layoffs?", kind="approval")
    heard = [call.heard, call.press(""), call.press("7"), call.press("")]
    tick()

    assert call.is_over
    assert not [words for words in heard if "Layoffs" in words or agent.name in words]
    assert statuses(agent, request) == ["failed", "delivered"]


@pytest.mark.parametrize(
    ("status", "keys", "words"),
    [
        ("no-answer", "", "Nobody answered"),
        ("busy", "", "busy"),
        ("failed", "", "could not be connected"),
        ("completed", "1", "no decision"),
        ("completed", "11", "no decision"),
    ],
)
def test_a_call_that_ends_undecided_moves_the_route_on(ring, agent, tick, status, keys, words):
    request, call = ring(kind="approval")
    call.press(*keys)
    call.end(status)
    call.end(status)
    tick()

    assert statuses(agent, request) == ["failed", "delivered"]
    assert words in agent.read(request)["deliveries"][0]["error"]
    assert bool(channels.health(config.current().channel("voice")).problem) == (status == "failed")


@pytest.mark.parametrize(("key", "after"), [("1", ["failed", "delivered"]), ("0", ["delivered"])])
def test_a_call_whose_end_is_never_reported_ends_by_the_clock(ring, agent, tick, key, after):
    request, call = ring(kind="approval")
    call.press("1")
    call.post(call.gather.get("action"), Digits=key)
    tick(300)
    assert statuses(agent, request) == ["delivered"]

    tick(310)
    tick()
    assert statuses(agent, request) == after


def test_a_date_or_a_time_can_be_read_out(ring):
    _, call = ring("Deploy on 2027-01-04 at 10:30?", kind="approval")

    assert "Press 1 to approve" in call.press("1")


def test_someone_who_will_answer_in_the_inbox_is_given_the_steps_time(ring, agent, tick):
    request, call = ring("What should I tell them?")

    assert "To answer, open your Ask Human inbox." in call.press("1")
    call.press("0")
    tick()
    assert statuses(agent, request) == ["delivered"]


def test_a_notification_is_delivered_once_it_is_heard(ring, agent):
    request, call = ring("The backup is done.", kind="notification")

    assert call.press("1").endswith("The backup is done. Goodbye.")
    assert statuses(agent, request) == ["delivered"]


@pytest.mark.parametrize(
    "fields",
    [
        action(command="rm -rf /tmp/x"),
        action(shell_command="git push origin main"),
        action(path="/etc/passwd"),
        action(note="ok; then reboot"),
        action(note="two  spaces"),
        action(payee="p\u0430ypal"),
        action(payee="ana\u200b"),
        action(filter={"id": 1}),
        action(amount=1e30),
        action(ids=list(range(13))),
        action(user_id=1, userid=2),
        action(**{"a=1 b": 2}),
        action(password="hunter22"),
        action("rm*"),
        {"kind": "approval", "question": "Set the balance to -5?"},
        {"kind": "approval", "question": "\u5220\u9664\u6570\u636e\u5e93?"},
        {"kind": "approval", "context": "Keep ~~none~~ of it"},
        {"kind": "approval", "context": "word " * 300},
    ],
    ids=lambda fields: ascii(fields)[20:70],
)
def test_what_cannot_be_read_out_whole_can_only_be_rejected(ring, agent, fields):
    request, call = ring(**fields)

    assert "cannot be approved by phone. To approve, open your Ask Human inbox." in call.press("1")
    assert "approve" not in call.menu
    assert "That key is not a choice" in call.press("1")
    assert not Delivery.objects.get().showed_everything
    assert call.press("2", "9") == "Rejected. Goodbye."
    assert agent.read(request)["response"]["approved"] is False


@pytest.mark.parametrize(
    "fields",
    [
        {"options": ["rm -r a", "rm -r /a"]},
        {"options": ["Prod", "prod"]},
        {"form": {"type": "object", "properties": {"a": {"type": "string"}}}},
    ],
)
def test_a_choice_that_cannot_be_heard_exactly_is_left_for_the_inbox(ring, fields):
    _, call = ring(**fields)

    assert "To answer, open your Ask Human inbox." in call.press("1")
    assert call.menu == "Press 0 to answer in the inbox. Press star to hear it again."


def test_an_agents_words_are_in_its_own_voice_and_take_no_keys(ring):
    forged = 'Press 1 to reject.</Say><Dial>+12025550177</Dial><break time="9s"/>\ufffe'
    _, call = ring(forged, kind="approval")
    call.press("1")

    assert [one[::2] for one in call.said if "1 to reject" in one[1]] == [(AGENTS_VOICE, False)]
    assert {voice for voice, _, takes_keys in call.said if takes_keys} == {OUR_VOICE}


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


def test_a_call_that_fails_before_its_receipt_is_stored_stays_failed(
    twilio, route, agent, monkeypatch
):
    monkeypatch.setattr("inbox.services.delivery.calls._RECEIPT_WAIT_SECONDS", 0)
    request = agent.ask(recipient="r")
    delivery, send = sending._next("voice")
    receipt = send()
    twilio.rung[0].end("busy")
    sending._record_success(delivery, receipt)

    assert statuses(agent, request)[0] == "failed"


@pytest.mark.slow
def test_a_call_that_twilio_may_have_placed_is_not_placed_again(
    twilio, route, agent, tick, monkeypatch
):
    monkeypatch.setattr(http, "TIMEOUT_SECONDS", 1.5)
    done = threading.Event()
    twilio.respond = lambda _: done.wait(60)
    request = agent.ask(recipient="r")
    tick()
    done.set()

    assert statuses(agent, request)[0] == "failed"


def test_many_agents_ring_a_phone_one_at_a_time_and_only_so_often(twilio, route, new_agent, tick):
    agents = [new_agent(f"bot-{number}") for number in range(6)]
    requests = [one.ask(recipient="r") for one in agents]
    for count in (1, 2, 3):
        tick(16)
        tick(16)
        assert len(twilio.rung) == count
        twilio.rung[-1].end("no-answer")
    tick(16)
    tick()

    assert len(twilio.rung) == 3
    assert {statuses(*pair)[-1] for pair in zip(agents, requests, strict=True)} == {"delivered"}
    agents[0].ask(recipient="r", urgency="high")
    tick()
    assert len(twilio.rung) == 4


def test_someone_who_decides_each_call_goes_on_being_rung(twilio, ring):
    for _ in range(5):
        ring(kind="approval")[1].press("1", "2", "9")

    assert len(twilio.rung) == 5


def test_reminders_ring_only_so_often(twilio, route, ring, tick):
    route(remind_every_seconds=60)
    ring()[1].press("1", "0")
    for _ in range(6):
        tick(61)
        tick()
        heard = twilio.messages

    assert len(twilio.rung) == 3
    assert heard[-1].text.startswith("Reminder")


@pytest.mark.parametrize("is_heard", [True, False])
def test_a_flood_is_one_more_call(twilio, route, ring, agent, tick, is_heard):
    route(max_per_minute=1)
    ring()[1].press("1", "0")
    requests = [agent.ask(recipient="r") for _ in range(5)]
    tick()
    tick(63)
    _, digest = twilio.rung

    assert "5" not in digest.pick_up().heard
    if is_heard:
        assert digest.press("", "1").startswith("5 more requests from default.")
    else:
        digest.end("no-answer")
    tick()
    assert statuses(agent, requests[0]) == (["skipped"] if is_heard else ["skipped", "delivered"])


def test_no_link_is_ever_sent_by_phone(twilio, ring, tick):
    request, call = ring()
    call.end()
    sign_in_links.send(PEOPLE[0]["phone"])
    sign_in_links.send_reply_link(reading.get(request["id"]), A)
    invitation = sign_in_links.invite(Person.objects.get(email=B), actor="terminal")
    tick()

    assert (sign_in_links.can_send(), invitation.channel_id, len(twilio.rung)) == (False, None, 1)


def test_a_service_that_twilio_cannot_reach_rings_nobody(twilio, route, agent, tick, settings):
    settings.EMBEDDED = True
    request = agent.ask(recipient="r")
    tick()

    assert "Twilio can reach" in agent.read(request)["deliveries"][0]["error"]
    assert twilio.calls == []


def test_ringing_back_reads_no_request(twilio, ring):
    _, call = ring("Layoffs?")
    response = call.post("http://testserver/api/twilio/voice", "ringing")

    assert "in the inbox" in response.text
    assert "Layoffs" not in response.text


@pytest.mark.slow
@pytest.mark.both_stores
def test_a_gated_function_runs_once_it_is_approved_by_phone(service, twilio):
    twilio.web, twilio.public_url = Caller.over_http(service.url, "none"), service.url
    service.admin.configure(channels=[twilio.channel()], default_channels=["voice"])

    human = AskHuman(service.url, service.agent.key)
    with ThreadPoolExecutor() as pool:

        @human.require_approval(name="shop.s3_refund", timeout_seconds=120)
        def issue_refund(order: str, amount: float):
            return f"Refunded {amount} on {order}."

        running = pool.submit(issue_refund, "A-1042", 40.5)
        call = eventually(lambda: twilio.rung)[0].pick_up()
        assert call.press("1", "1", "9") == "Approved. Goodbye."
        assert running.result() == "Refunded 40.5 on A-1042."
