"""What holds for direct replies on every channel that takes them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inbox.models import Key
from inbox.services.accounts import keys
from tests.company.directory import Provider
from tests.support.vendors.twilio import SHARED_NUMBER

# The identity that a channel's settings allow, and those of the two people below.
IDENTITIES = {
    "slack_socket": ("U1", "U2", "U3"),
    "telegram_polling": (1, 2, 3),
    "sms": (SHARED_NUMBER, "+12025550102", "+12025550103"),
}
PEOPLE = [
    {"email": f"{name}@example.com", "slack_id": f"U{n}", "telegram_id": n, "phone": phone}
    for name, n, phone in (("a", 2, "+12025550102"), ("b", 3, "+12025550103"))
]


@pytest.fixture(params=IDENTITIES)
def chat(request, connect):
    name = request.param
    routes = {
        "a": {"steps": [{"channels": [name], "people": ["a@example.com"]}]},
        "both": {"steps": [{"channels": [name], "people": [p["email"] for p in PEOPLE]}]},
        "quiet": {"steps": [{"channels": [name]}], "link_only": True},
        "strict": {"steps": [{"channels": [name]}], "require_sign_in": True},
    }
    routes["both"]["quorum"] = 2
    server = connect(name, people=PEOPLE, routes=routes)
    server.source = name.split("_")[0]
    server.allowed, server.a, server.b = IDENTITIES[name]
    return server


def test_an_option_is_chosen_and_a_second_choice_is_told_who_won(chat, send, agent):
    request, message = send(chat, options=["Frankfurt", "Dublin"])

    assert chat.press(message, 2) == "Your answer is recorded."
    assert f"already answered by {chat.source}:{chat.allowed}" in chat.press(message, 1)
    response = agent.read(request)["response"]
    assert response["selected_option"] == "Dublin"
    assert (response["source"], response["verified"]) == (chat.source, True)


def test_a_label_in_any_case_answers_and_later_lines_are_the_reason(chat, send, agent):
    request, message = send(chat, kind="approval")

    assert chat.reply(message, "rEJECT\nuse staging\nif a < b & c") == "Rejected."
    response = agent.read(request)["response"]
    assert (response["approved"], response["answer"]) == (False, "use staging\nif a < b & c")


def test_a_reply_with_nothing_to_see_is_no_answer_and_no_reason(chat, send, agent):
    request, message = send(chat)
    for text in ("\u200b", "\u2060 \u3164\n\ufeff"):
        assert "has no text" in chat.reply(message, text)
    assert agent.read(request)["status"] == "pending"

    approval, message = send(chat, kind="approval")
    assert chat.reply(message, "Reject\n\u200b") == "Rejected."
    assert "\u200b" not in agent.read(approval)["response"]["answer"]


def test_anything_else_gets_a_hint_and_settles_nothing(chat, send, agent):
    approval, message = send(chat, kind="approval")
    for text in ("yes", " ", "Approve it", "do not approve", "3", "0", "1.5", "\u00b9"):
        assert "Nothing was recorded" in chat.reply(message, text)
    question, message = send(chat)
    assert "Nothing was recorded" in chat.reply(message, " ")

    assert agent.read(approval)["status"] == agent.read(question)["status"] == "pending"
    chat.reply(message, "-5 degrees")
    assert agent.read(question)["response"]["answer"] == "-5 degrees"


def test_no_text_decides_unless_its_first_line_is_the_choice(chat, send, agent):
    pieces = st.sampled_from(["Approve", "reject", "not", *"12#-+0.,\n\r \0\u200b\u0661"])
    asked = [send(chat, kind="approval")]

    @settings(max_examples=80)
    @given(st.lists(pieces | st.text(max_size=2), min_size=1, max_size=3).map("".join))
    def check(text):
        request, message = asked[-1]
        chat.reply(message, text)
        if response := agent.read(request)["response"]:
            asked.append(send(chat, kind="approval"))
            line = text.strip().split("\n")[0].strip().lower()
            number = re.fullmatch(r"#?(\d+)", line)  # in the digits of any keyboard
            choices = ("approve", 1) if response["approved"] else ("reject", 2)
            assert (int(number[1]) if number else line) in choices

    check()
    assert len(asked) > 1


def test_a_number_that_is_also_another_options_label_is_not_guessed_at(chat, send, agent):
    request, message = send(chat, options=["2", "4"])

    assert "more than one option" in chat.reply(message, "2")
    chat.reply(message, "#2")
    assert agent.read(request)["response"]["selected_option"] == "4"


def test_a_bare_approve_settles_neither_of_two(chat, send, agent):
    small, its_message = send(chat, "Refund 10?", kind="approval")
    large, _ = send(chat, "Refund 900?", kind="approval")

    assert "Nothing was recorded" in chat.say("Approve")
    assert agent.read(small)["status"] == "pending"
    chat.reply(its_message, "Approve")
    assert agent.read(small)["response"]["approved"] is True
    assert agent.read(large)["status"] == "pending"


@pytest.mark.parametrize("gap", ["cut", "masked", "link_only", "attachment"])
def test_a_message_that_left_something_out_takes_only_a_rejection(chat, send, agent, gap):
    arguments = {"cut": {"command": "a && b > c " * 1000}, "masked": {"password": "p"}}.get(gap, {})
    fields = {"recipient": "quiet"} if gap == "link_only" else {}
    if gap == "attachment":
        fields["attachments"] = [agent.post("/v1/attachments", files={"file": b"a"}).json()["id"]]
    action = {"name": "run", "arguments": arguments}
    request, message = send(chat, kind="approval", action=action, **fields)

    assert "did not show everything" in chat.press(message, 1)
    assert "did not show everything" in chat.reply(message, "Approve")
    assert chat.press(message, 2) == "Rejected."
    assert agent.read(request)["response"]["approved"] is False


@pytest.mark.parametrize("chat", ["slack_socket", "telegram_polling"], indirect=True)
def test_a_form_or_a_withheld_question_points_to_the_page(chat, send, agent):
    form = {"type": "object", "properties": {"name": {"type": "string"}}}
    for fields in ({"form": form}, {"recipient": "quiet", "options": ["x", "y"]}):
        request, message = send(chat, **fields)

        assert message.buttons == {}
        assert "open its link" in chat.reply(message, "1")
        assert agent.read(request)["status"] == "pending"


def test_only_the_person_named_can_answer(chat, send, agent):
    request, message = send(chat, kind="approval", recipient="a")
    assert message.to == str(chat.a)

    for other in (chat.b, chat.allowed):
        refusal = chat.press(message, 1, other)
        assert any(words in refusal for words in ("not among", "known person", "Nothing was"))
    assert agent.read(request)["status"] == "pending"
    assert chat.press(message, 1, chat.a) == "Approved."
    assert agent.read(request)["response"]["respondent"] == "a@example.com"


def test_a_known_person_who_is_not_allowed_cannot_answer_a_shared_message(chat, send, agent):
    request, message = send(chat, kind="approval")

    assert chat.press(message, 1, chat.a) != "Approved."
    assert agent.read(request)["status"] == "pending"


def test_a_disabled_persons_link_and_replies_stop_working(chat, send, agent, new_person, client):
    request, message = send(chat, kind="approval", recipient="a")
    link = "/r/" + message.everything.split("/r/")[1].split()[0]
    assert client.get(link).status_code == 200
    new_person("a@example.com", enabled=False)

    assert "disabled" in chat.press(message, 1, chat.a)
    assert "disabled" in chat.reply(message, "Approve", chat.a)
    assert client.get(link).status_code == 403
    assert client.post(link, {"approved": True}, "application/json").status_code == 403
    assert agent.read(request)["status"] == "pending"


def test_someone_whom_the_identity_provider_removed_cannot_reply(chat, send, agent):
    scim = Provider.in_process(keys.issue(None, actor="test", scope=Key.Scope.SCIM))
    user = scim.add("a@example.com")
    request, message = send(chat, kind="approval", recipient="a")
    scim.remove(user)

    assert "disabled" in chat.press(message, 1, chat.a)
    assert "disabled" in chat.reply(message, "Approve", chat.a)
    assert agent.read(request)["status"] == "pending"


def test_a_route_that_needs_signing_in_takes_no_direct_reply(chat, send):
    _, message = send(chat, kind="approval", recipient="strict")

    assert "only after signing in" in chat.press(message, 1)


def test_each_person_counts_once_towards_a_quorum(chat, send, agent):
    request, _ = send(chat, kind="approval", recipient="both")

    for _ in range(2):
        assert "1 of 2" in chat.press(chat.message_to(chat.a), 1, chat.a)
    assert chat.press(chat.message_to(chat.b), 1, chat.b) == "Approved."
    assert agent.read(request)["response"]["approvers"] == ["a@example.com", "b@example.com"]
