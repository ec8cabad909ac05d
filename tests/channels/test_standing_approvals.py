import pytest

from tests.support.vendors.slack import SlackApp

BUTTON = "Approve, and allow this exact call for 1 hour"
ACTION = {"name": "shell", "arguments": {"command": "npm test"}}
CHATS = [("slack_socket", {"slack_id": "U1"}), ("telegram_polling", {"telegram_id": "1"})]


def press(chat, message):
    sent_back = message.buttons[BUTTON]
    if isinstance(chat, SlackApp):
        return chat._told("U1", lambda: chat.click(message, sent_back))
    return chat.press(message, sent_back)


@pytest.mark.parametrize(("name", "address"), CHATS)
def test_a_button_approves_and_allows_the_same_call(
    connect, send, agent, new_person, name, address
):
    chat = connect(name)
    request, message = send(chat, kind="approval", action=ACTION)

    assert "Only a known person" in press(chat, message)
    assert agent.read(request)["status"] == "pending"

    new_person("ana@example.com", **address)
    assert "allowed for 1 hour" in press(chat, message)
    assert agent.ask(kind="approval", action=ACTION)["response"]["source"] == "policy"
    assert agent.ask_to_run("shell", {"command": "rm"})["status"] == "pending"


@pytest.mark.parametrize("name", dict(CHATS))
def test_no_button_where_it_could_not_be_given(connect, send, name):
    chat = connect(name, routes={"ops": [name]})
    masked = {"name": "shell", "arguments": {"password": "hunter2hunter2"}}

    for fields in ({}, {"action": masked}, {"action": ACTION, "recipient": "ops"}):
        assert BUTTON not in send(chat, kind="approval", **fields)[1].buttons
