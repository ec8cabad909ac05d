"""A post takes effect once, and a script can learn how it went."""

import re
import secrets

import pytest
from django.test import Client

from inbox.models import Key
from inbox.models.submission import Submission


@pytest.fixture
def browser(new_person):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(new_person("admin@example.com", role="admin"))
    return browser


def hidden_fields(browser, path):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', browser.get(path).text))


def answer(browser, asked, key, fields):
    headers = {"X-Requested-With": "card", "Submission-Key": key}
    return browser.post(f"/requests/{asked['id']}/card", fields, headers=headers)


def outcome(key):
    return Client(enforce_csrf_checks=True).post("/submissions/outcome", {"key": key})


def test_a_form_sent_twice_makes_one_key_and_shows_it_both_times(browser, tick):
    form = hidden_fields(browser, "/settings/agents") | {"name": "shop"}
    first, second = (browser.post("/settings/agents", form) for _ in range(2))
    key = re.search(r"<pre><code>(.+?)</code>", first.text)[1]
    assert (second.status_code, key in second.text) == (200, True)
    assert Key.objects.filter(agent__name="shop").count() == 1
    assert key not in repr(list(Submission.objects.values()))

    tick(3601, work=False)
    assert key not in browser.post("/settings/agents", form).text
    assert not Submission.objects.exists()


def test_the_same_button_on_a_fresh_page_is_no_repeat(browser):
    for _ in range(2):
        browser.post(
            "/settings/agents", hidden_fields(browser, "/settings/agents") | {"do": "token"}
        )
    assert Key.objects.filter(agent=None).count() == 2


def test_a_repeat_says_saved_only_while_that_is_true(browser, admin):
    path = "/settings/lifetimes"
    form = hidden_fields(browser, path) | {"approval_valid_seconds": "2 hours"}
    assert browser.post(path, form).status_code == 302
    del browser.cookies["messages"]  # as when a browser drops the first reply
    assert "Saved" in browser.post(path, form, follow=True).text
    admin.configure(approval_valid_seconds=60)
    assert "Someone else changed this" in browser.post(path, form).text


def test_a_script_is_told_what_became_of_its_post(browser, agent):
    asked, key = agent.ask(), secrets.token_hex(16)
    fields = hidden_fields(browser, f"/requests/{asked['id']}") | {"answer": "Yes"}
    sent, told = answer(browser, asked, key, fields), outcome(key)
    assert (told.text, told["Card-Done"]) == (sent.text, "Answered")


def test_a_post_that_was_said_not_to_have_arrived_never_takes_effect(browser, agent):
    asked, key = agent.ask(), secrets.token_hex(16)
    fields = hidden_fields(browser, f"/requests/{asked['id']}") | {"answer": "Yes"}
    assert outcome(key)["Submission"] == "void"
    answer(browser, asked, key, fields)
    assert agent.read(asked)["status"] == "pending"


def test_a_post_that_is_still_being_handled_is_neither_repeated_nor_called_lost(browser, agent):
    asked, key = agent.ask(), secrets.token_hex(16)
    fields = hidden_fields(browser, f"/requests/{asked['id']}") | {"answer": "Yes"}
    outcome(key)
    Submission.objects.update(reply="")
    assert answer(browser, asked, key, fields)["Submission"] == "unfinished"
    assert outcome(key)["Submission"] == "unfinished"
    assert agent.read(asked)["status"] == "pending"
