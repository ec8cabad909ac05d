"""Setting up a channel in a terminal."""

import pytest
from django.core.management import CommandError

from inbox.management import channel_dialogue
from inbox.services.configuration import config


@pytest.fixture
def typing(monkeypatch):
    """Answers each question by how it starts, in turn, and otherwise presses Enter."""

    def typing(**answers):
        def answer(prompt):
            waiting = answers.get(prompt.split()[0].rstrip(":"), [])
            return waiting.pop(0) if waiting else ""

        monkeypatch.setattr("builtins.input", answer)

    return typing


def test_the_providers_steps_are_shown_and_only_a_faulty_field_is_asked_again(
    installation, typing, capsys
):
    typing(Account=["AC1"], Auth=["a-token"], From=["+12025550100"], To=["555", "+12025550101"])
    channel = channel_dialogue.set_up(channel_dialogue.type_named("whatsapp"))

    printed = capsys.readouterr().out
    assert "Utility template" in printed
    assert "/api/twilio/whatsapp#rc=3&rp=all" in printed
    assert "to: '555' is not a phone number" in printed
    assert printed.count("From the Twilio console.") == 1
    assert channel.settings["to"] == "+12025550101"


def test_a_change_that_leaves_nobody_told_is_said_before_it_is_saved(sink, use, typing, capsys):
    use(sink.channel())
    typing(A=["hook"], hook=["y"], Use=["n"])
    with pytest.raises(CommandError, match="Nothing was saved"):
        channel_dialogue.set_up("webhook")
    assert "default route" in capsys.readouterr().out
    assert config.current().default_channels == ["hook"]

    typing(A=["hook"], hook=["y"], Use=["n"], Save=["y"])
    channel_dialogue.set_up("webhook")
    assert config.current().default_channels == []
