"""What the chat pages show to whom, and what their forms do."""

import html
import re
import secrets

import pytest
from django.test import Client

from inbox.models import Agent, Request
from tests.conversations.talk import poll, say, texts, write

PAYMENTS = {"payments": {"steps": [{"people": ["payments@example.com"]}]}}


class Browser(Client):
    def chat(self, name, **query):
        return self.get(f"/conversations/{Agent.objects.get().pk}", {"name": name, **query})

    def write(self, name, text="", **fields):
        url = f"/conversations/{Agent.objects.get().pk}?name={name}"
        return self.post(url, {"text": text, "key": secrets.token_hex(4), **fields})

    def begin(self, text):
        form = {"agent": Agent.objects.get().pk, "text": text, "key": "k"}
        return self.post("/conversations", form).url.partition("name=")[2]


@pytest.fixture
def browser(new_person):
    def browser(name, role="responder"):
        client = Browser()
        client.force_login(new_person(f"{name}@example.com", role=role))
        return client

    return browser


def test_a_chat_that_a_person_began_is_theirs(agent, browser):
    oncall, other = browser("oncall", "admin"), browser("other")
    auditor = browser("audit", "auditor")
    name = oncall.begin("My secret\r\nplan")
    assert oncall.begin("My secret\r\nplan") == name
    (sent,) = poll(agent)["items"]
    assert sent["text"] == "My secret\nplan"
    assert (sent["sender"], sent["verified"]) == ("oncall@example.com", True)
    say(agent, "A secret reply", conversation=name)
    assert "A secret reply" in oncall.chat(name).text
    assert "A secret reply" in auditor.chat(name).text
    assert (other.chat(name).status_code, other.write(name, "Hi").status_code) == (404, 404)
    assert name not in other.get("/conversations").text
    assert auditor.write(name, "Hi").status_code == 403

    agent.ask("A question for anyone", conversation=name)
    oncall.write(name, "Another secret")
    say(agent, "A last secret", conversation=name)
    for page in (other.chat(name).text, other.get("/conversations").text):
        assert "A question for anyone" in page
        assert "secret" not in page


def test_messages_have_the_readers_of_the_request_before_them(agent, admin, browser):
    payments, other = browser("payments"), browser("other")
    admin.configure(routes=PAYMENTS)
    agent.ask("An open question", conversation="c")
    other.write("c", "An open remark")
    private = agent.ask("A secret question", conversation="c", recipient="payments")
    say(agent, "A secret detail", conversation="c")
    payments.write("c", "A secret remark")
    assert payments.chat("c").text.count("A secret") == 3
    assert "An open remark" in payments.chat("c").text
    for page in (other.chat("c", request=private["id"]).text, other.get("/conversations").text):
        assert "An open remark" in page
        assert "secret" not in page
    assert other.get(f"/requests/{private['id']}/conversation").status_code == 404


def test_ending_leaves_alone_what_is_for_someone_else(agent, admin, browser):
    payments, other = browser("payments"), browser("other")
    admin.configure(routes=PAYMENTS)
    common = agent.ask(conversation="c")
    private = agent.ask(conversation="c", recipient="payments")
    other.write("c", ends="1")
    assert (agent.read(common)["status"], agent.read(private)["status"]) == ("cancelled", "pending")
    assert agent.ask(conversation="c", recipient="payments")["status"] == "pending"
    payments.write("c", ends="1")
    assert not Request.objects.open().exists()
    assert agent.ask(conversation="c", recipient="payments")["status"] == "cancelled"


def test_a_message_outlives_the_request_before_it_and_stays_private(agent, admin, browser):
    payments, other = browser("payments"), browser("other")
    admin.configure(routes=PAYMENTS)
    agent.ask(conversation="c", recipient="payments")
    payments.write("c", "Still owed")
    Request.objects.all().delete()
    assert texts(poll(agent)) == ["Still owed"]
    assert other.chat("c").status_code == 404


def test_text_stays_text(agent, admin, browser):
    hostile = "<script>x</script>\u202e ![](https://example.com/a.png)"
    write(admin, agent, hostile, conversation=hostile, sender=hostile)
    say(agent, hostile, conversation=hostile)
    admin.answer(agent.ask(hostile, conversation=hostile), answer=hostile)
    viewer = browser("admin", "admin")
    for page in (viewer.chat(hostile).text, viewer.get("/conversations").text):
        assert "&lt;script&gt;x" in page
        assert not any(bad in page for bad in ("<script>x", "\u202e", 'src="https://example.com'))


def test_a_refused_message_is_kept_and_a_double_press_sends_once(agent, browser):
    agent.ask(conversation="c")
    oncall = browser("oncall")
    assert oncall.write("c", " ").status_code == 422
    too_long = oncall.write("c", "x" * 32_001)
    assert (too_long.status_code, "x" * 32_001 in too_long.text) == (422, True)
    for _ in range(2):
        assert oncall.write("c", "Once", key="same").status_code == 303
    assert texts(poll(agent)) == ["Once"]


def test_the_list_pages_through_each_conversation_once(
    agent, browser, django_assert_max_num_queries
):
    for number in range(55):
        agent.ask(conversation=f"run-{number}")
    for number in range(0, 55, 5):
        say(agent, "Done", conversation=f"run-{number}")
    oncall = browser("oncall")
    with django_assert_max_num_queries(10):
        first = oncall.get("/conversations").context
    rest = oncall.get("/conversations", {"cursor": first["earlier"]}).context
    names = [row["turn"].conversation for row in first["rows"] + rest["rows"]]
    assert (names[0], len(names), len(set(names))) == ("run-50", 55, 55)


def test_bad_addresses_get_an_error_page(agent, browser):
    agent.ask(conversation="c")
    oncall = browser("oncall")
    assert oncall.get(f"/conversations/{10**30}?name=c").status_code == 404
    assert oncall.chat("\0").status_code == 404
    assert oncall.chat("c", cursor="?").status_code == 422
    assert Browser().chat("c").status_code == 302


def test_only_those_who_may_write_are_offered_to(agent, browser):
    agent.ask(conversation="c")
    people = {role: browser(role, role) for role in ("admin", "responder", "auditor")}
    begin = [role for role, one in people.items() if "New conv" in one.get("/conversations").text]
    box = [role for role, one in people.items() if 'id="message"' in one.chat("c").text]
    assert (begin, box) == (["admin"], ["admin", "responder"])


def test_a_chat_of_large_tables_sets_only_the_latest_and_links_to_the_others(agent, browser):
    for number in range(4):
        table = "|a|b|\n|-|-|\n" + f"|table{number}|x|\n" * 1000
        say(agent, table, conversation="report")
    say(agent, "That is **all**.", conversation="report")
    oncall = browser("oncall")
    page = oncall.chat("report").text
    assert (page.count("<table"), "<td>table3" in page, "<strong>all" in page) == (1, True, True)
    links = re.findall(r'href="([^"]+)">Show this message', page)
    assert len(links) == 3
    assert "<td>table1" in oncall.get(html.unescape(links[1])).text
