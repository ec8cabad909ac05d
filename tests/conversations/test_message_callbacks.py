"""People's messages, posted to an agent that does not poll."""

import pytest
from django.core.management import CommandError, call_command
from standardwebhooks import Webhook

from inbox.services.delivery import message_callbacks
from tests.conversations.talk import poll, say, texts, write


def posted(sink):
    return [call.json["data"]["message"]["text"] for call in sink.calls]


def set_url(url):
    return message_callbacks.set_url("default", url, actor="test")


def test_messages_are_signed_and_posted_once(agent, admin, sink, tick):
    early = write(admin, agent, "before the URL was set")
    set_url(sink.url)
    secret = set_url(sink.url)
    write(admin, agent, "after")
    say(agent, "the agent's own", conversation="c")
    tick()
    assert posted(sink) == ["before the URL was set", "after"]
    event = Webhook(secret).verify(sink.calls[0].body, sink.calls[0].headers)
    assert (event["type"], event["data"]["message"]) == ("message.created", early)
    assert texts(poll(agent)) == []


def test_no_message_overtakes_one_that_was_refused(agent, admin, sink, tick):
    set_url(sink.url)
    sink.replies.extend([500, 404, 410])
    for text in ("one", "two"):
        write(admin, agent, text)
    for _ in range(4):
        tick(7 * 86400)
    assert posted(sink) == ["one", "one", "one", "one", "two"]
    assert len({call.headers["webhook-id"] for call in sink.calls}) == 2


def test_what_a_poll_acknowledged_is_not_posted(agent, admin, sink, tick):
    set_url(sink.url)
    poll(agent, after=write(admin, agent, "one")["sequence"])
    write(admin, agent, "two")
    tick()
    assert posted(sink) == ["two"]


def test_without_its_url_a_message_waits_for_a_poll(agent, admin, sink, tick):
    set_url(sink.url)
    write(admin, agent, "one")
    set_url("")
    tick()
    assert (posted(sink), texts(poll(agent))) == ([], ["one"])


def test_the_command_sets_the_url(agent, admin, sink, tick, capsys):
    with pytest.raises(CommandError, match="refused"):
        call_command("agent", "set", "default", "--message-url", "not a url")
    call_command("agent", "set", "default", "--message-url", sink.url)
    write(admin, agent, "one")
    tick()
    Webhook(capsys.readouterr().out.strip()).verify(sink.calls[0].body, sink.calls[0].headers)
