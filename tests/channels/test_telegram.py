import pytest

from inbox.models import Listener, clock
from inbox.services.delivery import listeners


@pytest.fixture
def telegram(connect):
    return connect("telegram_polling")


def test_bots_edits_and_forwards_change_nothing(telegram, send, agent):
    request, message = send(telegram, kind="approval")
    telegram.write(message, "Approve", kind="edited_message")
    telegram.write(message, "Approve", **{"from": {"id": 1, "is_bot": True}})
    telegram.write(message, "Approve", forward_origin={"type": "user"})

    assert telegram.say("/start", user=77).startswith("Your Telegram user id is 77.")
    assert agent.read(request)["status"] == "pending"
    assert len(telegram.responses) == 1


def test_a_forum_groups_notices_go_to_its_topic_and_personal_ones_do_not(telegram, use, send):
    use(
        telegram.channel(topic_id=7),
        people=[{"email": "a@example.com", "telegram_id": 2}],
        routes={"a": {"steps": [{"channels": ["telegram_polling"], "people": ["a@example.com"]}]}},
    )
    _, message = send(telegram, kind="approval")
    send(telegram, recipient="a")
    sent = [call.json for call in telegram.calls if telegram.is_a_send(call)]
    assert [one.get("message_thread_id") for one in sent] == [7, None]

    start = telegram.write(message, "/start", is_topic_message=True, message_thread_id=7)
    assert "This topic's id is 7." in telegram.until(lambda: telegram.responses.get(start))
    assert telegram.reply(message, "Approve") == "Approved."


def test_an_answer_that_begins_like_the_start_command_is_an_answer(telegram, send, agent):
    request, message = send(telegram, "Which script?")

    assert "chat's id is -100" in telegram.reply(message, "/start@ask_bot")
    telegram.reply(message, "/startup.sh")
    assert agent.read(request)["response"]["answer"] == "/startup.sh"


@pytest.mark.parametrize("data", ["3", "-1", "", "approve"])
def test_a_press_of_a_button_that_is_not_there_settles_nothing(telegram, send, data):
    _, message = send(telegram, kind="approval")

    assert "Nothing was recorded" in telegram.press(message, data)


@pytest.mark.parametrize("offset_was_stored", [True, False])
def test_a_restart_neither_loses_nor_repeats_a_reply(
    telegram, send, agent, listening, offset_was_stored
):
    telegram.forgets = False
    request, message = send(telegram, kind="approval")
    telegram.reply(message, "yes")
    telegram.until(lambda: telegram.is_polled)
    listening.supervisor.end()
    assert Listener.objects.get().cursor == str(telegram.updates[0]["update_id"] + 1)
    if not offset_was_stored:
        Listener.objects.update(cursor="")
    telegram.responses.clear()
    while_away = telegram.write(message, "Approve")
    listening.supervisor.update()

    assert telegram.until(lambda: telegram.responses) == {while_away: "Approved."}
    assert agent.read(request)["response"]["approved"] is True


def test_one_process_polls_a_bot_for_all_its_channels(telegram, use, send, listening):
    use(telegram.channel(), telegram.channel("second", chat_id=-200, allowed_user_ids=[2]))
    other_process = listeners.Supervisor()
    for supervisor in (listening.supervisor, other_process):
        supervisor.update()
    send(telegram, kind="approval")

    assert "not among" in telegram.press(telegram.message_to(-200), 1, user=1)
    assert telegram.press(telegram.message_to(-200), 1, user=2) == "Approved."
    assert telegram.conflicts == 0


def test_another_process_takes_over_a_lapsed_lease(telegram, listening, monkeypatch):
    telegram.until(lambda: telegram.is_polled)
    monkeypatch.setattr(listeners, "_RENEW_SECONDS", 0)
    first_holder = Listener.objects.get().holder
    Listener.objects.update(lease_until=clock.after(-1))
    first, listening.supervisor = listening.supervisor, listeners.Supervisor()
    listening.supervisor.update()
    second_holder = Listener.objects.get().holder
    first.update()

    assert first_holder != second_holder == Listener.objects.get().holder
    assert "user id is 1" in telegram.say("/start")
    assert len(telegram.responses) == 1


def test_a_group_that_became_a_supergroup_is_followed(telegram, send):
    telegram.moved["-100"] = -1001234567890123
    _, message = send(telegram, kind="approval")

    assert message.to == "-1001234567890123"
    assert telegram.press(message, 1) == "Approved."


def test_a_public_link_is_a_button(stand_in, use, send, settings):
    settings.PUBLIC_URL = "https://ask.example.com"
    use((server := stand_in("telegram")).channel())

    assert send(server)[1].links[0].startswith("https://ask.example.com/r/")
