"""What every adapter's messages must hold, and must not."""

import logging
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters import content
from adapters.base import Notice
from adapters.twilio.voice.script import speakable
from askhuman import wire
from inbox.models import Delivery
from inbox.services.configuration import config
from inbox.services.delivery import channels, sending

AWKWARD = (
    "~$5k or ~$7k, a < b, user_id, <!channel> @here [pay](https://example.com) ``` {{DATE(1)}}"
)


def action(**arguments):
    return {"kind": "approval", "action": {"name": "shell", "arguments": arguments}}


def as_shown(vendor, text):
    """A call says a few marks in words."""
    return speakable(text) if vendor.name == "voice" else text


def says_where_to_answer(vendor, message):
    if vendor.name == "voice":
        return "inbox" in message.text and "/r/" not in message.text
    if vendor.name == "push":
        return message.links[0].startswith("/requests/") and "/r/" not in message.everything
    return re.search(r"http://testserver/r/[\w-]{36}", message.everything)


def test_a_message_shows_the_agent_urgency_deadline_options_and_link(vendor, new_agent, tick):
    request = new_agent("deploy-bot").ask(
        "Which region?", options=["Frankfurt", "Dublin"], urgency="high", context="Both are up."
    )
    tick()

    [message] = vendor.messages
    facts = ["urgent"] if vendor.name == "voice" else ["high", request["expires_at"][11:16]]
    for words in ("deploy-bot", "Which region?", "Frankfurt", "Dublin", "Both are up.", *facts):
        assert words in message.text
    assert says_where_to_answer(vendor, message)
    assert Delivery.objects.get().showed_everything or vendor.name == "push"  # takes no reply


def test_markup_is_shown_literally_and_pings_nobody(vendor, new_agent, tick):
    agent = new_agent("bot @everyone")
    request = agent.ask(f"{AWKWARD}\nBcc: b@example.com", options=["<!here> @all_of_you", "*b*"])
    tick()

    [message] = vendor.messages
    assert as_shown(vendor, AWKWARD) in message.text
    assert as_shown(vendor, "<!here> @all_of_you") in message.text
    assert message.pings == []
    assert "https://example.com" not in message.links
    assert agent.read(request)["deliveries"][0]["status"] == "delivered"


@pytest.mark.parametrize("filler", ["a && b > c ", "\U0001f600{{_"], ids=["escapes", "emoji"])
def test_the_longest_request_fits_and_so_does_its_rewrite(vendor, send, admin, tick, filler):
    long = filler * 10_000
    request, message = send(vendor, long[:8000], context=long, **action(command=long[:10_000]))
    if vendor.name != "webhook":
        assert content.CUT in message.text
        assert not Delivery.objects.get().showed_everything
    assert says_where_to_answer(vendor, message)
    assert not [label for label in message.buttons if "Approve" in label]

    admin.answer(request, approved=False, respondent="<&>" * 66)
    tick()
    assert set(Delivery.objects.values_list("status", flat=True)) == {"delivered"}


def test_twenty_long_options_keep_their_numbers(vendor, send):
    options = [f"option{number} {'<&_>' * 120}" for number in range(1, 21)]
    _, message = send(vendor, options=options)

    assert all(f"{number}. " in message.text for number in range(1, 21)) or vendor.name == "webhook"


def test_options_with_no_room_are_cut_as_one_list(stand_in, use, send):
    use((server := stand_in("whatsapp_template")).channel())
    options = [f"option{number}" for number in range(1, 21)]
    _, message = send(server, "q" * 8000, context="c" * 8000, options=options)

    assert "2. option2" in message.text


def test_masks_do_not_multiply(stand_in, use, send):
    use((server := stand_in("webhook")).channel())
    send(server, "*" * 12, **action(password=["*" * 6, "*" * 7]))

    assert server.calls[0].json["data"]["request"]["question"] == "*" * 12


def test_secrets_and_metadata_stay_out(vendor, send, caplog):
    caplog.set_level(logging.DEBUG)
    arguments = {"password": "hunter22", "db": {"api_key": "sk-12345"}, "dsn": "u:hunter22@db"}
    _, message = send(
        vendor, "Log in with hunter22?", metadata={"trace": "t-98765"}, **action(**arguments)
    )

    assert as_shown(vendor, "********") in message.text
    for secret in ("hunter22", "sk-12345", "t-98765"):
        assert secret not in message.everything + caplog.text
    assert not Delivery.objects.get().showed_everything


def test_a_link_only_route_sends_no_content(vendor, admin, send, tick):
    route = {"steps": [{"channels": ["it"]}], "link_only": True}
    admin.configure(channels=[vendor.channel("it")], routes={"quiet": route})
    words = {"context": "layoffs", "conversation": "layoffs", "recipient": "quiet"}
    decision, _ = send(vendor, "Layoffs?", options=["layoffs now", "layoffs later"], **words)
    send(vendor, "Layoffs?", **words, **action(layoffs="layoffs"))
    admin.answer(decision, selected_option="layoffs now")
    tick()

    for message in vendor.messages:
        assert "layoffs" not in message.everything.lower()
        assert says_where_to_answer(vendor, message)
    assert not Delivery.objects.filter(showed_everything=True).exists()


def test_a_test_message_arrives_and_counts_as_a_success(vendor):
    channel = config.current().channel("it")
    channels.send_test(channel, vendor.person)

    assert "The channel it works." in vendor.messages[0].text
    assert channels.health(channel).last_success_at


@pytest.mark.parametrize("name", ["slack_socket", "telegram", "telegram_polling", "discord"])
def test_messages_are_rewritten_with_the_outcome(name, stand_in, use, send, agent, admin, tick):
    use((server := stand_in(name)).channel())
    approved, _ = send(server, kind="approval")
    chosen, _ = send(server, options=["Frankfurt", "Dublin"])
    withdrawn, _ = send(server)
    send(server, timeout_seconds=5)
    admin.answer(approved, approved=True, respondent="oncall")
    admin.answer(chosen, selected_option="Dublin", answer="a private note", respondent="oncall")
    agent.cancel(withdrawn)
    tick(6)

    outcomes = ["Approved by oncall", "(name not verified): Dublin", "Withdrawn", "Expired"]
    for message, outcome in zip(server.messages, outcomes, strict=True):
        assert outcome in message.text
        assert "a private note" not in message.text
        assert (message.edits, message.buttons) == (1, {})


def test_a_machines_decision_does_not_read_as_a_persons(admin, agent):
    admin.configure(rules=[{"name": "no-drops", "action": "drop", "effect": "deny"}])
    first = agent.ask_to_run("pay", {}, conversation="c")
    admin.answer(first, approved=False, respondent="oncall")

    def outcome(request):
        notice = Notice("id", wire.Request.model_validate(request), None)
        return content.compose(notice, 1000).remark

    assert outcome(agent.read(first)).startswith("Rejected by oncall")
    repeat = outcome(agent.ask_to_run("pay", {}, conversation="c"))
    assert repeat.startswith("Rejected automatically")
    assert "oncall" not in repeat
    assert outcome(agent.ask_to_run("drop", {})) == "Rejected automatically by the rule no-drops."


def test_a_message_on_its_way_when_the_request_ends_is_rewritten_too(stand_in, use, agent, tick):
    use((server := stand_in("discord")).channel())
    request = agent.ask()
    delivery, send = sending._next("discord")
    receipt = send()
    agent.cancel(request)
    tick()
    assert server.messages[0].edits == 0

    sending._record_success(delivery, receipt)
    tick(1)
    assert "Withdrawn" in server.messages[0].text


@pytest.mark.parametrize("name", ["slack_socket", "telegram_polling"])
def test_embedded_messages_point_at_no_page(name, stand_in, use, send, settings):
    settings.EMBEDDED = True
    use((server := stand_in(name)).channel())
    _, message = send(server, **action(password="hunter22"))

    assert "http" not in message.everything
    assert "askhuman inbox" in message.text


def test_hidden_characters_and_forged_lines_are_spelled_out(stand_in, use, send):
    use((server := stand_in("slack")).channel())
    _, message = send(server, "Pay\u202e?", **action(**{"a: 1\n  b": "x\n  amount: 1"}))

    assert "Pay\u27e8U+202E\u27e9?" in message.text
    assert '  "a: 1\\n  b": "x\\n  amount: 1"' in message.text


@given(st.text(), st.integers(20, 60))
def test_a_cut_fits_and_is_marked(text, limit):
    shown = content.cut(text * 5, limit)

    assert content.utf16_size(shown) <= limit
    assert shown == text * 5 or (text * 5).startswith(shown.removesuffix(content.CUT))
    assert shown == text * 5 or shown.endswith(content.CUT)
