"""Like requests fold into one row, and are decided from a table."""

import html
import re

import pytest

from askhuman.forms import ABSENT
from inbox.services.browsing import odd_values
from tests.support.callers import body_of

FINANCE, CONTROLLER = "finance@example.com", "controller@example.com"


def refunds(agent, count=5, start=0, **fields):
    return [refund(agent, n, **fields) for n in range(start, start + count)]


def refund(agent, number, arguments=(), **fields):
    usual = {"order": f"A-{number}", "amount": 20 + number, "currency": "EUR"}
    return agent.ask_to_run("refund", usual | dict(arguments), **fields)


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


class Table:
    def __init__(self, browser, request, query=""):
        self.browser, self.url = browser, f"/requests/{request['id']}/like{query}"
        page = browser.get(self.url)
        assert page.status_code == 200
        self.html, self.words = page.text, words_of(page.text)
        self.selectable = re.findall(r'name="request" value="(.*?)"', page.text)

    def decide(self, verdict, ids=None, **fields):
        """Gives the words of the page that follows."""
        shown = re.search(r'name="shown" value="(.*?)"', self.html)[1]
        form = {"shown": shown, "verdict": verdict, **fields}
        form["request"] = self.selectable if ids is None else ids
        return words_of(self.browser.post(self.url, form, follow=True).text)


def verdicts(agent, requests):
    return [(agent.read(one)["response"] or {}).get("approved") for one in requests]


def test_like_requests_are_one_row_and_count_as_one(agent, new_agent, oncall):
    asked = refunds(agent, 4)
    assert len(oncall.listed()) == 4
    refund(agent, 4)
    refund(agent, 5, urgency="high")
    refund(new_agent("other"), 6)
    agent.ask_to_run("deploy", {})
    folded = "5 requests to run refund"
    assert oncall.listed() == ["Run refund?", folded, "Run refund?", "Run deploy?"]
    assert "<title>(4) Inbox" in oncall.get("/").text
    assert len(oncall.listed(f"/requests/{asked[2]['id']}")) == 5
    assert folded in oncall.listed(agent="default")
    assert folded not in oncall.listed(q="refund")


def test_each_decision_is_bound_to_its_own_arguments(agent, admin, oncall):
    asked = refunds(agent)
    table = Table(oncall, asked[0])
    assert table.words.count("EUR") == 1
    assert "Approved 2." in table.decide("approve", table.selectable[:2], answer="By card")
    assert "Rejected 3." in Table(oncall, asked[0]).decide("reject")
    assert verdicts(agent, asked) == [True, True, False, False, False]
    response = agent.read(asked[0])["response"]
    assert (response["answer"], response["respondent"]) == ("By card", "oncall@example.com")
    assert agent.redeem(asked[0], "refund", asked[1]["action"]["arguments"]).status_code == 409
    assert agent.redeem(asked[0], "refund", asked[0]["action"]["arguments"]).status_code == 200


def test_later_arrivals_are_left_and_what_ended_meanwhile_is_reported(agent, admin, oncall):
    asked = refunds(agent)
    table = Table(oncall, asked[0])
    late = refund(agent, 9)
    assert "showed whole" in table.decide("approve", [*table.selectable, late["id"]])
    admin.answer(asked[0], approved=False, respondent="the controller")
    agent.cancel(asked[1])
    report = table.decide("approve")
    assert "Approved 3." in report
    assert "1 request: “Run refund?”. This request was already rejected by the controller" in report
    assert "This request was withdrawn." in report
    assert verdicts(agent, [*asked, late]) == [False, None, True, True, True, None]


def test_a_note_outlasts_an_empty_selection(agent, oncall):
    page = Table(oncall, refunds(agent)[0]).decide("reject", [], answer="Wrong month")
    assert "Select at least one row." in page
    assert "Wrong month" in page


@pytest.mark.parametrize(
    "difference",
    [
        {"arguments": {"order": "x" * 400}},
        {"arguments": {"auth": {"api_key": "hunter2"}}},
        {"arguments": dict.fromkeys("abcdefghij", 1)},
        {"context": "Pay it twice. " * 40},
        "attachment",
        "revision",
    ],
)
def test_a_row_that_is_not_shown_whole_cannot_be_selected(agent, oncall, difference):
    context = "Recalled kettles. " * 40
    asked = refunds(agent, context=context)
    if difference == "attachment":
        upload = agent.post("/v1/attachments", files={"file": ("a.txt", b"terms")})
        difference = {"attachments": [body_of(upload, 201)["id"]]}
    elif difference == "revision":
        difference = {"follows": asked[0]["id"]}
    hidden = refund(agent, 5, **{"context": context, **difference})
    table = Table(oncall, hidden)
    assert sorted(table.selectable) == sorted(one["id"] for one in asked)
    assert table.words.count(context.strip()) == 1
    assert "Open it to decide." in table.words
    assert "hunter2" not in table.html
    table.decide("approve", [hidden["id"]])
    assert verdicts(agent, [hidden]) == [None]


def test_what_differs_is_shown_as_text_with_its_type(agent, oncall):
    asked = refunds(agent)
    refund(agent, 5, {"amount": "25", "<i>": "<b>\u202e"}, context="<u>Asked twice")
    table = Table(oncall, asked[0])
    assert len(table.selectable) == 6
    assert not re.search("<[biu]>|\u202e", table.html)
    assert all(part in table.words for part in ['"25" Unusual', "<u>Asked twice", "U+202E"])


def test_sorting_and_selecting_work_without_scripts(agent, oncall):
    ids = [one["id"] for one in [*refunds(agent), refund(agent, 5, {"amount": 1000})]]
    assert Table(oncall, {"id": ids[0]}, "?sort=1&descending=1").selectable == ids[::-1]
    odd = Table(oncall, {"id": ids[0]}, "?select=odd").html
    assert re.findall(r'value="([^"]*)"[^>]* checked', odd) == ids[-1:]


def test_a_rule_in_doubt_is_read_on_the_card(agent, admin, oncall):
    when = {"amount": {"type": "number", "minimum": 500}}
    admin.configure(rules=[{"name": "large", "action": "refund", "effect": "deny", "when": when}])
    asked, doubted = refunds(agent), refund(agent, 5, {"amount": "a lot"})
    table = Table(oncall, asked[0])
    assert doubted["id"] not in table.selectable
    assert "A rule could not check" in table.words


def test_a_snoozed_request_is_in_another_table(agent, oncall):
    asked = refunds(agent, 6)
    oncall.act(asked[0], "snooze", seconds=600)
    assert oncall.listed() == ["5 requests to run refund"]
    assert Table(oncall, asked[0], "?tab=snoozed").selectable == [asked[0]["id"]]
    Table(oncall, asked[0]).decide("approve")
    assert verdicts(agent, asked) == [None, *[True] * 5]


@pytest.fixture
def payments(admin, browser_of):
    """Makes a private route with these limits, and gives its people."""
    people = browser_of(FINANCE), browser_of(CONTROLLER)

    def payments(emails=(FINANCE, CONTROLLER), **limits):
        admin.configure(routes={"payments": {"steps": [{"people": emails}], **limits}})
        return people

    return payments


def test_on_a_quorum_approving_is_a_vote_and_comments_must_be_read(agent, payments):
    finance, controller = payments(quorum=2)
    asked = refunds(agent, recipient="payments")
    before = Table(controller, asked[0])
    Table(finance, asked[0]).decide("approve", [asked[0]["id"]], answer="Only by card")
    assert "counted on 4" in Table(finance, asked[0]).decide("approve")
    assert verdicts(agent, asked) == [None] * 5
    assert asked[0]["id"] not in Table(controller, asked[0]).selectable
    assert "Someone has left a comment" in before.decide("approve")
    assert verdicts(agent, asked) == [None, *[True] * 4]


def test_where_a_passkey_is_required_rows_can_only_be_rejected_together(agent, payments):
    finance, _ = payments()
    asked = refunds(agent, recipient="payments")
    before = Table(finance, asked[0])
    payments(require_passkey=True)
    assert "takes a touch of your passkey" in before.decide("approve")
    table = Table(finance, asked[0])
    assert 'value="approve"' not in table.html
    assert "Rejected 5." in table.decide("reject")


def test_authority_is_checked_when_the_button_is_pressed(agent, oncall, browser_of, payments):
    finance, _ = payments()
    asked = refunds(agent, recipient="payments")
    assert "refund" not in oncall.get(f"/requests/{asked[0]['id']}/like", follow=True).text
    auditor = Table(browser_of("audit@example.com", "auditor"), asked[0])
    assert not auditor.selectable
    table = Table(finance, asked[0])
    payments([CONTROLLER])
    assert "no longer yours to see" in table.decide("approve")
    table.browser = oncall
    assert "not drawn for you" in table.decide("approve")
    assert verdicts(agent, asked) == [None] * 5


def test_the_requester_cannot_approve_their_own(agent, admin, browser_of):
    finance = browser_of(FINANCE)
    browser_of(CONTROLLER)
    admin.configure(routes={"payments": {"steps": [{"channels": []}], "exclude_requester": True}})
    others = refunds(agent, recipient="payments", requested_by=CONTROLLER)
    own = refund(agent, 5, recipient="payments", requested_by=FINANCE)
    table = Table(finance, others[0])
    table.decide("approve", [own["id"]])
    table.decide("approve")
    assert verdicts(agent, [*others, own]) == [*[True] * 5, None]


AMOUNTS = [10 + n % 40 for n in range(100)]
ORDERS = [f"A-{n}" for n in range(100)]


@pytest.mark.parametrize(
    ("usual", "odd", "reason"),
    [
        (AMOUNTS, 4900, "High"),
        (AMOUNTS, 10**400, "High"),
        (AMOUNTS, -5, "Low"),
        (AMOUNTS, "20", "Unusual"),
        (AMOUNTS, ABSENT, "Missing"),
        ([f"{n}.50" for n in AMOUNTS], "4900.00", "High"),
        ([50] * 4, 51, "High"),
        (["EUR", "USD"] * 50, "BTC", "Unusual"),
        ([False] * 9, True, "Unusual"),
        (ORDERS, "A-7;rm", "Unusual"),
        ([f"{one}@example.com" for one in ORDERS], "A-1@example.org", "Unusual"),
    ],
)
def test_a_value_unlike_the_rest_is_pointed_out(usual, odd, reason):
    assert odd_values.find(usual) == {}
    assert odd_values.find([*usual, odd]) == {len(usual): reason}


def test_several_rows_may_be_odd_in_the_same_way():
    assert odd_values.find(["GBP"] * 3 + ["EUR"] * 37) == dict.fromkeys(range(3), "Unusual")


def test_a_repeat_among_values_that_are_all_different_is_pointed_out():
    assert odd_values.find([*ORDERS, "A-7"]) == {7: "Repeated", 100: "Repeated"}
