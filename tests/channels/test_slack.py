import json
import socket
from importlib.resources import files

import pytest

from inbox.services.configuration import config
from inbox.services.delivery import channels


@pytest.fixture
def slack(connect):
    return connect("slack_socket")


def health():
    return channels.health(config.current().channel("slack_socket"))


def test_a_modal_takes_a_reason_or_free_text(slack, send, agent):
    approval, message = send(slack, kind="approval")
    assert list(message.buttons) == ["Approve", "Reject", "Reject with a reason"]
    assert slack.fill_in(message, "Reject with a reason", "1\nnot today") is None
    response = agent.read(approval)["response"]
    assert (response["approved"], response["answer"]) == (False, "1\nnot today")

    choice, message = send(slack, options=["a", "b"], allow_other=True)
    slack.fill_in(message, "Something else", "2")
    response = agent.read(choice)["response"]
    assert (response["selected_option"], response["answer"]) == (None, "2")


def test_a_refused_modal_stays_open_and_says_why(slack, send, agent):
    request, message = send(slack)

    refusal = slack.fill_in(message, "Answer", "Go on", user="U9")
    assert refusal["response_action"] == "errors"
    assert "not among" in refusal["errors"]["text"]
    assert agent.read(request)["status"] == "pending"


def test_bots_edits_deletions_and_the_link_button_change_nothing(slack, send, agent):
    request, message = send(slack, kind="approval")
    said = slack.write(message, "Approve")
    slack.announce({**said, "bot_id": "B2"})
    slack.announce({**said, "subtype": "message_deleted"})
    slack.announce({"type": "message", "subtype": "message_changed", "message": said})
    slack.announce({**said, "thread_ts": said["ts"]})
    slack.click(message, "open")

    assert agent.read(request)["status"] == "pending"
    assert slack.private == []


def test_slacks_markup_is_taken_out_of_a_reply(slack, send, agent):
    request, message = send(slack)
    text = "<https://example.com/?a=1&amp;b> <mailto:a@example.com|a@example.com> &amp;lt;"
    text += " <http://example.com|example.com> <#C1|ops> <https://example.com/plan|the plan>"
    slack.announce({**slack.write(message, ""), "text": text})

    answer = agent.read(request)["response"]["answer"]
    assert answer == (
        "https://example.com/?a=1&b a@example.com &lt; "
        "example.com ops the plan (https://example.com/plan)"
    )


def test_replies_missed_while_away_are_caught_up_on_once(slack, send, agent):
    request, message = send(slack, kind="approval")
    slack.reply(message, "yes")
    slack.write(message, "Approve", edited={"ts": "1"})
    slack.write(message, "Approve", user="U9")
    slack.write(message, "Reject\nnot now")
    slack.hang_up()

    slack.until(lambda: len(slack.private) == 3)
    assert [told.text[:7] for told in slack.private] == ["Nothing", "You (U9", "Rejecte"]
    assert agent.read(request)["response"]["answer"] == "not now"


def test_presses_are_read_after_slack_asks_for_a_new_socket(slack, send):
    _, message = send(slack, kind="approval")
    [old] = slack.until(lambda: slack.sockets)
    old.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
    slack.until(lambda: slack.sockets and old not in slack.sockets)

    assert slack.press(message, 1) == "Approved."
    assert health().problem == ""


def test_a_socket_that_is_cut_without_a_word_is_replaced(slack, send):
    _, message = send(slack, kind="approval")
    [old] = slack.until(lambda: slack.sockets)
    old.socket.shutdown(socket.SHUT_RDWR)
    slack.until(lambda: slack.sockets and old not in slack.sockets)

    assert slack.press(message, 1) == "Approved."


def test_an_incoming_webhook_gets_a_text_link_and_no_button(stand_in, use, send):
    use((server := stand_in("slack")).channel())
    _, message = send(server)
    channels.send_test(config.current().channel("slack"))

    assert [link[:20] for link in message.links] == ["http://testserver/r/"]
    assert server.messages[1].links == ["http://testserver/"]
    assert not [call for call in server.calls if b'"button"' in call.body]


def test_a_listeners_error_is_reported_until_it_is_mended(slack, use, listening):
    slack.until(lambda: health().listening)
    use(slack.channel(app_token="xapp-revoked"))
    listening.supervisor.update()

    assert "did not accept the token" in slack.until(lambda: health().problem)
    use(slack.channel())
    listening.supervisor.update()
    slack.until(lambda: health().listening)
    assert health().problem == ""


def test_the_manifest_asks_for_what_the_adapter_uses():
    manifest = json.loads(files("adapters").joinpath("slack/manifest.json").read_text())

    assert manifest["settings"]["socket_mode_enabled"]
    scopes = set(manifest["oauth_config"]["scopes"]["bot"])
    events = manifest["settings"]["event_subscriptions"]["bot_events"]
    assert {"chat:write", *(f"{event.split('.')[1]}:history" for event in events)} <= scopes
