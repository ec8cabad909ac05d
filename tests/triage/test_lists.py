import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inbox.models import Request
from inbox.pages import lists
from inbox.services.browsing import entries, triage
from inbox.services.configuration import config
from inbox.services.lifecycle import access

FINANCE = "finance@example.com"


def private_to(*people, **route):
    return {"steps": [{"people": list(people)}], **route}


def test_the_most_urgent_comes_first(agent, admin, oncall):
    agent.ask("no deadline", timeout_seconds=None)
    agent.ask("low", urgency="low", timeout_seconds=60)
    agent.ask("tomorrow")
    agent.ask("soon", timeout_seconds=600)
    agent.ask("high", urgency="high")
    admin.answer(agent.ask("done"), answer="Yes")
    assert oncall.listed() == ["high", "soon", "tomorrow", "no deadline", "low"]
    assert "<title>(5) Inbox" in oncall.get("/").text
    assert oncall.listed("/history") == ["done"]


def test_a_row_shows_text_as_text_and_no_secret(agent, oncall):
    action = {"name": "pay", "arguments": {"to": "<b>", "api_key": "hunter2"}}
    agent.ask("<img src=x> \u202egnp.exe", kind="approval", action=action)
    page = oncall.get("/").text
    assert "&lt;img src=x&gt; \u27e8U+202E\u27e9gnp.exe" in page
    assert html.escape('pay(to: "<b>", api_key: "********")') in page


def test_words_and_filters_narrow_both_lists(agent, new_agent, admin, oncall):
    billing = new_agent("billing")
    billing.ask("Refund 1?", kind="approval", urgency="high")
    agent.ask("Refund 2?")
    admin.answer(billing.ask("Refund 3?", kind="approval"), approved=False)
    admin.answer(agent.ask("Deploy 4?", kind="approval"), approved=True)
    agent.cancel(agent.ask("Refund 5?"))
    assert oncall.listed(q="refund") == ["Refund 1?", "Refund 2?"]
    for narrowed in ({"agent": "billing"}, {"kind": "approval"}, {"urgency": "high", "q": "ref"}):
        assert oncall.listed(**narrowed) == ["Refund 1?"]
    assert oncall.listed("/history", q="refund") == ["Refund 5?", "Refund 3?"]
    assert oncall.listed("/history", outcome="rejected") == ["Refund 3?"]
    assert oncall.listed("/history", outcome="cancelled", agent="default") == ["Refund 5?"]
    assert "Nothing matches" in oncall.get("/history", {"agent": "nobody\0", "q": "\0"}).text


@pytest.mark.parametrize("query", ["kind=x", "tab=x", "show=0", "cursor=%00", "q=" + "x" * 501])
def test_a_bad_url_names_its_fault(oncall, query):
    page = oncall.get(f"/history?{query}")
    assert (page.status_code, query.partition("=")[0] in page.text) == (422, True)


def test_history_pages_do_not_shift(agent, oncall, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_ROWS", 2)
    for number in range(3):
        agent.cancel(agent.ask(f"{number}"))
    [older] = re.findall(r'href="([^"]*cursor=[^"]*)"', oncall.get("/history").text)
    agent.cancel(agent.ask("later"))
    assert oncall.listed(html.unescape(older)) == ["0"]


def test_nobody_is_shown_what_they_may_not_see(agent, admin, browser_of, oncall):
    finance, boss = browser_of(FINANCE), browser_of("admin@example.com", "admin")
    auditor = browser_of("audit@example.com", "auditor")
    admin.configure(routes={"pay": private_to(FINANCE), "later": []})
    agent.ask("open to all")
    secret = agent.ask("payment", recipient="pay")
    agent.ask("since closed", recipient="later")
    agent.cancel(agent.ask("old payment", recipient="pay"))
    admin.configure(routes={"pay": private_to(FINANCE), "later": private_to(FINANCE)})

    everything = ["open to all", "payment", "since closed"]
    assert finance.listed() == auditor.listed() == everything
    assert boss.listed(tab="others") == ["payment", "since closed"]
    assert oncall.listed() == ["open to all"]
    assert oncall.listed(tab="others") == oncall.listed("/history") == []
    assert oncall.listed(q=secret["id"]) == oncall.listed("/history", q="payment") == []
    for path in ("/requests/{}", "/history/{}", "/requests/{}/pane"):
        assert oncall.get(path.format(secret["id"])).status_code == 404
    for action in ("snooze", "unmark", "read", "hand-over", "resend"):
        assert oncall.act(secret, action, seconds=60, to=FINANCE).status_code == 404

    for browser in (oncall, finance, boss, auditor):
        viewer = triage.Viewer.of(browser.person, config.current())
        in_memory = {one.id for one in entries.read([]) if viewer.reader.may_see(one.audience)}
        assert in_memory == {str(one.pk) for one in access.visible_to(browser.person).open()}


def test_a_responder_is_offered_every_agent_that_they_have_seen_and_no_other(
    new_agent, admin, tick, browser_of, oncall, monkeypatch
):
    browser_of(FINANCE)
    admin.configure(routes={"pay": private_to(FINANCE)})
    monkeypatch.setattr(triage, "_UNCOUNTED", 2)
    for name, recipient in [
        ("old", None),
        ("old-private", "pay"),
        ("new", None),
        ("private", "pay"),
    ]:
        if name == "new":
            tick(300)
        asker = new_agent(name)
        asker.cancel(asker.ask(recipient=recipient))
    new_agent("open").ask()
    for path in ("/", "/history"):
        assert oncall.get(path).context["agents"] == ["new", "old", "open"]


def test_a_notification_stays_until_each_person_has_read_it(agent, browser_of, oncall):
    other = browser_of(FINANCE)
    first, _ = (agent.ask(text, kind="notification") for text in ("first", "second"))
    question = agent.ask("question")
    oncall.act(first, "read")
    assert oncall.listed() == ["question", "second"]
    assert oncall.act(question, "read").status_code == 422
    other.post("/notifications/read")
    assert other.listed() == ["question"]
    oncall.act(first, "unmark")
    assert oncall.listed() == ["question", "first", "second"]


@pytest.mark.parametrize("role", ["member", "responder"])
def test_other_peoples_notifications_do_not_push_out_ones_own(
    agent, admin, browser_of, oncall, monkeypatch, role
):
    monkeypatch.setattr(triage, "NEWEST_NOTIFICATIONS", 1)
    monkeypatch.setattr(triage, "_OWN_NOTIFICATIONS", 2)
    me = browser_of(FINANCE, role)
    admin.configure(routes={"me": private_to(FINANCE), "other": private_to(oncall.person.email)})
    for text in ("first", "second", "third"):
        agent.ask(text, kind="notification", recipient="me")
    for _ in range(2):
        agent.ask(kind="notification", recipient="other")

    assert me.listed() == me.listed(agent="default") == ["second", "third"]
    me.post("/notifications/read")
    assert me.listed() == []


def test_a_snooze_is_personal_and_ends_before_the_deadline(agent, tick, browser_of, oncall):
    asked = agent.ask("soon", timeout_seconds=3600)
    assert "4 hours" not in oncall.pane(asked)
    assert oncall.act(asked, "snooze", seconds=86400).json() == {"summary": "Snoozed for 54m."}
    assert (oncall.listed(), oncall.listed(tab="snoozed")) == ([], ["soon"])
    assert browser_of(FINANCE).listed() == ["soon"]
    tick(56 * 60)
    assert oncall.listed() == ["soon"]
    assert "too near its deadline" in oncall.act(asked, "snooze", seconds=60).json()["detail"]


def test_a_hand_over_moves_a_request_to_one_person(agent, browser_of, oncall):
    finance, auditor = browser_of(FINANCE), browser_of("audit@example.com", "auditor")
    asked = agent.ask("Refund?")
    assert auditor.act(asked, "hand-over", to=FINANCE).status_code == 403
    assert oncall.act(asked, "hand-over", to="audit@example.com").status_code == 403
    assert (
        oncall.post(f"/requests/{asked['id']}/hand-over", {"to": FINANCE, "note": "Yours"}).url
        == "/"
    )
    assert (oncall.listed(), finance.listed()) == ([], ["Refund?"])
    assert f"oncall@example.com handed this to {FINANCE} Yours" in finance.pane(asked)


def test_a_vote_takes_a_request_out_of_the_voters_way(agent, admin, browser_of, oncall):
    finance = browser_of(FINANCE)
    admin.configure(routes={"pay": private_to(FINANCE, "oncall@example.com", quorum=2)})
    asked = agent.ask("Pay?", kind="approval", recipient="pay")
    oncall.act(asked, "card", choice="approve")
    assert (oncall.listed(), oncall.listed(tab="others"), finance.listed()) == (
        [],
        ["Pay?"],
        ["Pay?"],
    )
    assert "oncall@example.com approved in the inbox, 1 of 2" in finance.pane(asked)
    assert "Hand over" not in finance.pane(asked)


def test_first_run_differs_from_all_clear(agent, browser_of):
    boss = browser_of("admin@example.com", "admin")
    assert "curl http://testserver/v1/requests" in boss.get("/").text
    assert "curl" not in boss.get("/", {"q": "x"}).text
    agent.cancel(agent.ask())
    page = boss.get("/").text
    assert ("All clear" in page, "curl" in page) == (True, False)


@pytest.mark.parametrize(
    ("path", "most"),
    [("/", 13), ("/history", 7), ("/history?q=refund", 11), ("/requests/{}/pane", 20)],
)
def test_pages_take_a_fixed_number_of_queries(agent, admin, oncall, path, most):
    def count():
        url = path.format(Request.objects.open().first().pk)
        oncall.get(url)
        with CaptureQueriesContext(connection) as queries:
            assert oncall.get(url).status_code == 200
        return len(queries)

    counts = []
    for _ in range(2):
        for _ in range(5):
            agent.ask_to_run("refund", {"amount": 1})
            admin.answer(agent.ask_to_run("refund", {"amount": 2}), approved=True)
        counts.append(count())
    assert counts[0] == counts[1] <= most
