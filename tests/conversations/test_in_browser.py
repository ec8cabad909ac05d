"""The chat, in Chromium."""

import hashlib
import json
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from playwright.sync_api import expect

from tests.conversations.talk import example, poll, say, texts
from tests.support.browser import PHONE, check_accessible
from tests.support.programs import eventually
from tests.support.server import ROOT


@pytest.fixture(scope="module")
def agentenv_python():
    pins = Path(__file__).with_name("agentenv-requirements.txt")
    folder = ROOT / f".venv-agentenv-{hashlib.sha256(pins.read_bytes()).hexdigest()[:8]}"
    folder.mkdir(exist_ok=True)
    uv, python = Path(sys.executable).with_name("uv"), folder / "bin" / "python"
    with FileLock(folder / "making.lock"):
        if not (folder / "made").exists():
            subprocess.check_call([uv, "venv", "--allow-existing", "-p", sys.executable, folder])
            subprocess.check_call([uv, "pip", "sync", "-q", "-p", python, pins])
            (folder / "made").touch()
    return python


@pytest.fixture
def name():
    return secrets.token_hex(4)


@pytest.fixture
def open_chat(service, signed_in_page):
    def open_chat(request, **options):
        page = signed_in_page(service, "oncall@example.com", "responder", **options)
        page.goto(f"/requests/{request['id']}/conversation")
        return page

    return open_chat


def answer(page, question, text):
    expect(page.locator("#card h1")).to_have_text(question)
    page.locator("#answer").fill(text)
    page.get_by_role("button", name="Send answer").click()


def first_question(service, agent_name):
    def asked():
        return [one for one in service.admin.requests() if one["agent"] == agent_name]

    return eventually(asked, 120)[0]


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_agentenv_holds_three_turns_with_a_person(service, agentenv_python, open_chat, name):
    url = service.token("--agent", name, "--a2a-url")
    with example(service, "agentenv_turns.py", url, python=agentenv_python) as running:
        page = open_chat(first_question(service, name))
        answer(page, "Where would you like to fly?", "Lisbon")
        answer(page, "How many seats?", "2")
        answer(page, "Shall I book it?", "Yes, please")
        said = running.stdout.read().splitlines()
    assert said == ["completed: Lisbon", "completed: 2", "completed: Yes, please"]
    expect(page.locator(".by-person .bubble")).to_have_text(["Lisbon", "2", "Yes, please"])


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_person_ends_agentenvs_conversation(service, agentenv_python, open_chat, name):
    url = service.token("--agent", name, "--a2a-url") + "/instance/run-1"
    with example(service, "agentenv_turns.py", url, python=agentenv_python) as running:
        page = open_chat(first_question(service, name))
        answer(page, "Where would you like to fly?", "42")
        expect(page.locator("#card h1")).to_have_text("How many seats?")
        page.locator("#end summary").click()
        page.locator("#end-reason").fill("Plans changed")
        page.get_by_role("button", name="End conversation").last.click()
        first, last = running.stdout.read().splitlines()
    assert json.loads(first.removeprefix("completed: ")) == {"message": "42", "done": False}
    assert last.startswith("canceled: A person closed the request without deciding.")
    expect(page.get_by_role("log")).to_contain_text("You ended the conversation: Plans changed")
    expect(page.locator("#card")).to_have_count(0)


def test_a_person_speaks_first_and_loses_nothing_offline(service, signed_in_page):
    agent = service.new_agent()
    page = signed_in_page(service, viewport=PHONE)
    page.goto("/conversations")
    page.locator(".first-message").evaluate("details => details.open = true")
    check_accessible(page)
    page.get_by_label("Agent").select_option(label=agent.name)
    page.get_by_label("Message").fill("Status?")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("log")).to_contain_text("Not received yet")
    (sent,) = poll(agent)["items"]
    say(agent, "All **green**", reply_to=sent["id"])
    expect(page.locator(".by-agent strong")).to_have_text("green")
    expect(page.get_by_role("log")).to_contain_text("Received")

    page.expected_errors.append("ERR_INTERNET_DISCONNECTED")
    page.context.set_offline(True)
    page.locator("#message").fill("Thanks")
    page.keyboard.press("Enter")
    expect(page.locator("#composer [role=alert]")).to_contain_text("Nothing was sent")
    say(agent, "Said meanwhile", conversation=sent["conversation"])
    page.context.set_offline(False)
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_have_value("")
    expect(page.get_by_role("log")).to_contain_text("Said meanwhile")
    assert texts(poll(agent)) == ["Thanks"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    check_accessible(page)


def test_what_arrives_takes_no_draft_and_no_cards_place(service, open_chat, name):
    agent = service.agent
    first = agent.ask("First?", conversation=name)
    page = open_chat(first, color_scheme="dark")
    page.locator("#answer").fill("Half a thou")
    second = agent.ask("Second?", conversation=name)
    expect(page.get_by_role("link", name="Open this question")).to_be_visible()
    expect(page.locator("#answer")).to_be_focused()
    check_accessible(page)

    service.admin.answer(first, answer="Answered elsewhere")
    expect(page.locator("#card")).to_contain_text("Your draft was not sent: Half a thou")
    page.get_by_role("link", name="Open this question").click()
    answer(page, "Second?", "Yes")
    expect(page.locator("#card")).to_have_count(0)
    assert agent.read(second)["response"]["respondent"] == "oncall@example.com"

    page.locator("#message").fill("By the way")
    agent.ask("Third?", conversation=name)
    expect(page.locator("#card h1")).to_have_text("Third?")
    expect(page.locator("#message")).to_be_focused()
    expect(page.locator("#message")).to_have_value("By the way")


def test_a_long_question_opens_at_its_top(service, open_chat, name):
    asked = service.agent.ask("Read this?", context="A line.\n\n" * 100, conversation=name)
    expect(open_chat(asked, viewport=PHONE).locator("#card h1")).to_be_in_viewport()


def test_it_works_without_scripts(service, open_chat, name):
    asked = service.agent.ask(conversation=name)
    page = open_chat(asked, java_script_enabled=False)
    page.locator("#composer summary").click()
    page.locator("#message").fill("A remark")
    page.get_by_role("button", name="Send message").click()
    expect(page.get_by_role("log")).to_contain_text("A remark")
    assert service.agent.read(asked)["status"] == "pending"


def test_it_works_under_a_sub_path(new_service, signed_in_page):
    service = new_service()
    home = service.environment["ASKHUMAN_PUBLIC_URL"] = f"{service.url}/tools/ask"
    service.serve()
    page, asked_for = signed_in_page(service), []
    page.on("request", lambda request: asked_for.append(request.url))
    page.goto(f"{home}/conversations")
    asked = service.agent.ask("Where to?", conversation="trip")
    page.get_by_role("link", name="Where to?").click()
    answer(page, "Where to?", "Lisbon")
    assert service.agent.wait(asked)["response"]["answer"] == "Lisbon"
    page.locator("#message").fill("By train")
    page.keyboard.press("Enter")
    expect(page.locator(".by-person .bubble")).to_have_text(["Lisbon", "By train"])
    page.get_by_role("link", name="Details").click()
    page.get_by_role("link", name="Open the conversation").click()
    page.locator("#end summary").click()
    page.get_by_role("button", name="End conversation").last.click()
    expect(page.get_by_role("log")).to_contain_text("You ended the conversation")
    assert [url for url in asked_for if not url.startswith(f"{home}/")] == []
