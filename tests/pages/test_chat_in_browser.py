"""A chat, when its question changes under a person or the network fails them."""

import re
import secrets

import pytest
from playwright.sync_api import expect

from tests.conversations.talk import say, transcript
from tests.pages.steps import HeldPosts, answer
from tests.support.browser import check_accessible, session_for


@pytest.fixture
def name():
    return secrets.token_hex(4)


@pytest.fixture
def open_chat(service, signed_in_page):
    def open_chat(request, person="oncall"):
        page = signed_in_page(service, f"{person}@example.com", "responder")
        page.goto(f"/requests/{request['id']}/conversation")
        return page

    return open_chat


@pytest.fixture
def chat(service, open_chat, name):
    """One with no open question."""
    asked = service.agent.ask("Hello?", conversation=name)
    service.agent.cancel(asked)
    return open_chat(asked)


def write(page, text):
    page.locator("#message").fill(text)
    page.keyboard.press("Enter")


def written(service, name):
    said = (turn["message"] for turn in transcript(service.agent, name)["items"])
    return [one["text"] for one in said if one and one["author"] == "person"]


@pytest.mark.parametrize("typed", ["Keep it ", ""])
def test_the_next_question_waits_to_be_opened(service, open_chat, name, typed):
    first = service.agent.ask("How long?", conversation=name)
    other, page = open_chat(first, "finance"), open_chat(first)
    page.locator("#answer").fill(typed)
    answer(other, "A month")
    expect(page.get_by_role("log")).to_contain_text("A month")
    second = service.agent.ask("Delete what?", conversation=name)
    opener = page.get_by_role("link", name="Open this question")
    expect(opener).to_be_visible()
    page.keyboard.type("just 1 week")
    page.keyboard.press("Control+Enter")
    for _ in range(4):
        page.keyboard.press("Tab")
        page.keyboard.type("and more\n")
    expect(page.locator("#answer")).to_have_count(0)
    expect(page.locator(".kept")).to_have_text(["Keep it just 1 week"] if typed else [])
    check_accessible(page)

    opener.click()
    expect(page.locator("#card h1")).to_have_text("Delete what?")
    expect(page.locator("#answer")).to_have_value("")
    assert (service.agent.read(second)["status"], written(service, name)) == ("pending", [])


def test_after_ones_own_answer_the_next_question_takes_the_cursor(service, open_chat, name):
    page = open_chat(service.agent.ask("Where to?", conversation=name))
    answer(page, "Lisbon")
    expect(page.locator("#message")).to_be_focused()
    service.agent.ask("When?", conversation=name)
    expect(page.locator("#answer")).to_be_focused()


def test_an_answer_stands_after_what_was_said_before_it(service, open_chat, name):
    page = open_chat(service.agent.ask("Where to?", conversation=name))
    page.locator("#composer summary").click()
    write(page, "Which month?")
    expect(page.get_by_role("log")).to_contain_text("Which month?")
    say(service.agent, "In May", conversation=name)
    bubbles = page.get_by_role("log").locator(".bubble:visible")
    expect(bubbles).to_contain_text(["Where to?", "Which month?", "In May"])
    answer(page, "Lisbon")
    in_order = ["Where to?", "Which month?", "In May", "Where to? Lisbon"]
    expect(bubbles).to_have_text(in_order)
    page.reload()
    expect(bubbles).to_have_text(in_order)
    check_accessible(page)


def test_messages_typed_while_one_is_on_its_way_are_queued(service, chat, name):
    posts = HeldPosts(chat, "**/conversations/*")
    for text in ("One", "Two", "Two"):
        chat.locator("#message").press_sequentially(f"{text}\n")
    chat.keyboard.type("Thr")
    posts.lose_reply()
    posts.next().continue_()
    posts.next().continue_()
    expect(chat.get_by_role("log").locator(".by-person .bubble")).to_have_text(
        ["One", "Two", "Two"]
    )
    expect(chat.locator("#outbox")).to_be_hidden()
    expect(chat.locator("#message")).to_have_value("Thr")
    assert written(service, name) == ["One", "Two", "Two"]


def test_no_message_overtakes_one_that_failed(service, chat, name):
    posts = HeldPosts(chat, "**/conversations/*")
    write(chat, "One")
    write(chat, "Two")
    posts.next().abort()
    expect(chat.locator("#outbox .kept")).to_have_text(["One", "Two"])
    check_accessible(chat)
    chat.get_by_role("button", name="Send again").first.click()
    posts.next().continue_()
    expect(chat.get_by_role("log")).to_contain_text("One")
    expect(chat.locator("#outbox .kept")).to_have_text(["Two"])
    chat.goto("/conversations")
    expect(chat.locator("#unsent")).to_contain_text(re.compile(f"{name}.*not sent: Two"))
    assert written(service, name) == ["One"]


def test_unsent_text_is_not_shown_to_the_next_person(service, chat):
    chat.locator("#message").fill("Between us")
    chat.reload()
    expect(chat.locator("#message")).to_have_value("Between us")
    session = session_for(service, "finance@example.com", "responder")
    chat.context.add_cookies([{"name": "askhuman_session", "value": session, "url": service.url}])
    chat.context.new_page().goto(f"{service.url}/account")
    expect(chat.locator("#nav-account")).to_contain_text("finance@example.com")
    expect(chat.locator("#message")).to_have_value("")
    chat.wait_for_load_state()
    assert "Between us" not in chat.evaluate("JSON.stringify(sessionStorage)")
