"""Transcripts, and the two ways in which a whole conversation stops."""

from urllib.parse import quote

import pytest

from tests.conversations.talk import poll, say, transcript, write
from tests.support.callers import body_of


def lines(page):
    return [
        turn["message"]["text"] if turn["message"] else turn["request"]["question"]
        for turn in page["items"]
    ]


def test_a_transcript_has_every_turn_in_order_across_pages(agent, admin):
    admin.answer(agent.ask("1", conversation="c"), answer="Yes")
    write(admin, agent, "2", conversation="c")
    agent.ask("elsewhere", conversation="d")
    say(agent, "3", conversation="c")
    agent.ask("4", conversation="c")
    agent.ask("5", conversation="c")
    whole = transcript(agent, "c")
    assert (lines(whole), whole["next_cursor"], whole["ended"]) == (list("12345"), None, False)
    assert whole["items"][0]["request"]["response"]["answer"] == "Yes"
    pages, cursor = [], ""
    while cursor is not None:
        page = transcript(agent, "c", limit=2, cursor=cursor)
        pages.append(lines(page))
        cursor = page["next_cursor"]
    assert pages == [["4", "5"], ["2", "3"], ["1"]]


@pytest.mark.parametrize("limit", [200, 1, 2, 3])
def test_an_answer_follows_the_messages_that_were_written_before_it(agent, admin, limit):
    asked = agent.ask("Where to?", conversation="c")
    write(admin, agent, "Which month?", conversation="c")
    say(agent, "In May", conversation="c")
    admin.answer(asked, answer="Lisbon")
    say(agent, "Booked", conversation="c")
    items, cursor = [], ""
    while cursor is not None:
        page = transcript(agent, "c", limit=limit, cursor=cursor)
        items, cursor = page["items"] + items, page["next_cursor"]
    assert lines({"items": items}) == ["Where to?", "Which month?", "In May", "Where to?", "Booked"]
    question, _, _, answered, _ = items
    assert (question["request"], question["message"]["id"]) == (None, asked["id"])
    assert answered["request"] == agent.read(asked)


def test_questions_that_overlap_stay_in_the_order_asked(agent, admin):
    for asked in reversed([agent.ask(text, conversation="c") for text in "12"]):
        admin.answer(asked, answer="Yes")
    assert [turn["request"]["question"] for turn in transcript(agent, "c")["items"]] == ["1", "2"]


@pytest.mark.parametrize("name", ["org/repo#7", "run/cancel", "ü ?&%2F", "two\nlines"])
def test_any_name_can_be_read_and_cancelled(agent, name):
    agent.ask("Q", conversation=name)
    assert lines(transcript(agent, name)) == ["Q"]
    cancelled = body_of(agent.post(f"/v1/conversations/{quote(name, safe='')}/cancel"))
    assert len(cancelled["items"]) == 1


def test_a_cancelled_run_withdraws_its_open_requests_and_no_others(agent, new_agent, admin):
    answered = agent.ask(conversation="run")
    admin.answer(answered, answer="Yes")
    run = [agent.ask(conversation="run") for _ in range(3)]
    others = [agent.ask(conversation="next"), new_agent("other").ask(conversation="run")]
    cancelled = body_of(agent.post("/v1/conversations/run/cancel", json={"reason": "Stopped"}))
    assert [one["id"] for one in cancelled["items"]] == [one["id"] for one in run]
    assert cancelled["items"][0]["cancellation"] == {
        "by": "agent",
        "reason": "Stopped",
        "question": False,
    }
    assert {one["id"] for one in admin.requests(status="pending")} == {one["id"] for one in others}
    assert agent.read(answered)["status"] == "answered"
    assert body_of(agent.post("/v1/conversations/run/cancel"))["items"] == []


def test_an_ended_conversation_pages_nobody_until_a_person_writes_again(agent, admin, sink):
    admin.configure(channels=[sink.channel()], default_channels=["hook"])
    asked = agent.ask(conversation="c")
    write(admin, agent, "Enough", conversation="c", sender="oncall", ends=True)
    ending = {"by": "person", "reason": "oncall ended this conversation: Enough", "question": False}
    assert agent.read(asked)["cancellation"] == {**ending, "question": False}
    assert poll(agent)["items"][0]["ends"] is True
    assert transcript(agent, "c")["ended"] is True
    late = agent.ask(conversation="c")
    assert (late["status"], late["cancellation"], late["deliveries"]) == ("cancelled", ending, [])
    write(admin, agent, "One more thing", conversation="c")
    assert agent.ask(conversation="c")["status"] == "pending"


def test_ending_is_no_way_round_a_route(agent, admin):
    admin.configure(routes={"payments": {"require_sign_in": True}})
    asked = agent.ask(conversation="c", recipient="payments")
    write(admin, agent, conversation="c", ends=True)
    assert agent.read(asked)["status"] == "pending"
    assert agent.ask(conversation="c", recipient="payments")["status"] == "pending"
