"""What a call says, and what its keys decide."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from adapters.twilio.voice.dialogue import AGENTS_VOICE, OUR_VOICE
from askhuman import AskHuman
from inbox.models import Delivery
from inbox.services.configuration import config
from inbox.services.delivery import channels
from tests.channels.voice.cast import A, action, statuses
from tests.support.callers import Caller
from tests.support.programs import eventually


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
