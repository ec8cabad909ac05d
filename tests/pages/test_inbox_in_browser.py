"""The inbox and reply links, when a request changes under a person or the network fails them."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages.steps import HeldPosts, answer, expect_open, row
from tests.support.browser import PHONE, check_accessible
from tests.support.server import Service

TRIP = {"properties": {"city": {"type": "string"}, "plan": {"enum": ["free", "team"]}}}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Of its own, since these tests need to know all that is in the inbox."""
    with Service(tmp_path_factory.mktemp("inbox"), ASKHUMAN_RATE_LIMIT="100000") as service:
        service.serve()
        yield service


@pytest.fixture
def ask(service):
    for left_open in service.admin.requests(status="pending", limit=200):
        service.agent.cancel(left_open)
    return service.agent.ask


@pytest.fixture
def open_as(service, signed_in_page):
    def open_as(name, request, **options):
        page = signed_in_page(service, f"{name}@example.com", "responder", **options)
        page.expected_errors.append("404.*/(pane|card)")  # how it learns that a request has gone
        page.goto(f"/requests/{request['id']}")
        return page

    return open_as


def take(page):
    page.locator("summary", has_text="Hand over").click()
    page.get_by_role("button", name="Take it myself").click()


@pytest.mark.parametrize("change", [lambda page: answer(page, "No"), take], ids=["ends", "takes"])
def test_typing_on_after_someone_else_acts_sends_nothing(service, ask, open_as, change):
    asked, risky = ask("How long?"), ask("Delete the production bucket?", kind="approval")
    other, page = open_as("finance", asked), open_as("oncall", asked)
    page.locator("#answer").press_sequentially("Keep it ")
    change(other)
    expect(page.locator("#card .unsent")).to_contain_text("Your draft was not sent: Keep it")
    page.keyboard.type("just 1 week")
    page.keyboard.press("Control+Enter")
    # As if going on to a form's next field, which here is the Discard button.
    page.keyboard.press("Tab")
    page.keyboard.type("j 1\n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text("keys are paused")
    expect(page.get_by_role("textbox", name="Your draft")).to_have_text("Keep it just 1 week")
    expect_open(page, asked)
    check_accessible(page)
    assert service.agent.read(risky)["status"] == "pending"

    page.keyboard.press("Escape")
    page.keyboard.press("j")
    expect_open(page, risky)
    expect(page.locator("#unsent")).to_contain_text(re.compile("How long.*Keep it just 1 week"))
    page.get_by_role("button", name="Discard").click()
    expect(page.locator("#unsent")).to_be_hidden()


def test_keys_pause_even_if_nothing_had_been_typed(service, ask, open_as):
    asked, risky = ask("How long?"), ask("Delete the production bucket?", kind="approval")
    page = open_as("oncall", asked)
    service.agent.cancel(asked)
    page.get_by_role("heading", name="Withdrawn").click()
    page.keyboard.type("rjust 1 week", delay=20)
    page.keyboard.press("Control+Enter")
    expect_open(page, asked)
    row(page, risky).click()
    expect_open(page, risky)
    page.keyboard.press("1")
    expect(page.get_by_label("Approve")).to_be_checked()


def test_typing_on_after_sending_stays_with_that_request(service, ask, open_as):
    asked, _ = ask("How long?"), ask("Delete the production bucket?", kind="approval")
    page = open_as("oncall", asked)
    posts = HeldPosts(page, "**/card")
    page.locator("#answer").fill("A month")
    page.keyboard.press("Control+Enter")
    page.keyboard.type(", no, ")
    posts.next().continue_()
    expect(page.locator(".receipt")).to_contain_text("A month")
    page.keyboard.type("just 1 week")
    expect(page.get_by_role("textbox", name="Your draft")).to_have_text(", no, just 1 week")
    expect_open(page, asked)


def test_a_half_filled_form_is_kept_when_someone_takes_it_and_returns_with_it(ask, open_as):
    asked = ask("Where to?", form=TRIP)
    other, page = open_as("finance", asked), open_as("oncall", asked, viewport=PHONE)
    page.get_by_label("City").fill("Lisbon")
    page.get_by_role("radio", name="team").check()
    take(other)
    expect(page.locator("#card .kept")).to_have_text("City: Lisbon Plan: team")

    expect(other.locator("#activity")).to_contain_text("For finance@example.com")
    other.locator("summary", has_text="Hand over").click()
    other.get_by_role("combobox", name="To").select_option("oncall@example.com")
    other.get_by_role("button", name="Hand over").click()
    expect(page.get_by_label("City")).to_have_value("Lisbon")
    expect(page.get_by_role("radio", name="team")).to_be_checked()
    expect(page.locator(".unsent")).to_have_count(0)


def test_a_reply_link_keeps_a_draft_when_someone_takes_its_request(
    service, ask, open_as, new_page, sink
):
    service.admin.configure(channels=[sink.channel(trust_links=True)], default_channels=["hook"])
    asked, page = ask("Where to?"), new_page(viewport=PHONE)
    page.expected_errors.append("403")
    page.goto(sink.reply_url(asked))
    service.admin.configure(channels=[sink.channel(trust_links=True)], default_channels=[])
    other = open_as("finance", asked)
    take(other)
    expect(other.locator("#activity")).to_contain_text("For finance@example.com")
    answer(page, "Lisbon")
    expect(page.get_by_role("alert")).to_contain_text("Your draft was not sent: Lisbon")
    page.reload()
    expect(page.locator("#unsent .kept")).to_have_text("Lisbon")


def test_a_draft_whose_request_ends_out_of_sight_is_kept(ask, open_as):
    asked, later = ask("Where to?"), ask("When?")
    other, page = open_as("finance", asked), open_as("oncall", asked)
    page.locator("#answer").fill("Half a thought")
    row(page, later).click()
    answer(other, "Porto")
    expect(page.locator("#unsent")).to_contain_text(re.compile("Where to.*not sent: Half a th"))
    page.goto("/account")
    page.locator("#unsent").get_by_role("link", name="Where to?").click()
    expect(page.locator("#card .kept")).to_have_text("Half a thought")
    expect(page.locator("#unsent")).to_be_hidden()


def test_an_answer_that_loses_the_race_is_kept_whole(service, ask, open_as):
    asked = ask("Where to?", form=TRIP)
    page = open_as("oncall", asked)
    page.expected_errors.append("409")
    posts = HeldPosts(page, "**/card")
    page.get_by_label("City").fill("Lisbon")
    answer(page, "By train")
    service.admin.answer(asked, data={}, respondent="finance")
    posts.next().continue_()
    expect(page.get_by_role("alert")).to_contain_text("City: Lisbon Note: By train")
    expect(page.get_by_role("alert")).to_contain_text("already answered by finance")


@pytest.mark.parametrize("place", ["inbox", "link"])
def test_an_answer_whose_reply_is_lost_is_shown_as_sent(
    service, ask, open_as, new_page, sink, place
):
    service.admin.configure(channels=[sink.channel(trust_links=True)], default_channels=["hook"])
    asked = ask("Where to?")
    link = sink.reply_url(asked)
    service.admin.configure(channels=[sink.channel(trust_links=True)], default_channels=[])
    page = open_as("oncall", asked) if place == "inbox" else new_page(viewport=PHONE)
    if place == "link":
        page.goto(link)
    posts, asking = HeldPosts(page, re.compile("/card$|/r/")), HeldPosts(page, "**/outcome")
    answer(page, "Lisbon")
    posts.lose_reply()
    asking.next().abort()
    expect(page.get_by_role("alert")).to_contain_text("Not confirmed")
    asking.next().continue_()
    expect(page.locator(".receipt")).to_contain_text("Lisbon")
    expect(page.locator(".unsent")).to_have_count(0)


def test_a_send_that_fails_after_moving_on_names_its_request(service, ask, open_as):
    asked, later = ask("Where to?"), ask("When?")
    page = open_as("oncall", asked)
    posts = HeldPosts(page, "**/card")
    answer(page, "Lisbon")
    row(page, later).click()
    expect_open(page, later)
    posts.next().abort()
    expect(page.locator("#unsent")).to_contain_text(re.compile("Where to.*not sent: Lisbon"))
    check_accessible(page)
    assert service.agent.read(asked)["status"] == "pending"

    row(page, asked).click()
    expect(page.locator("#card .unsent")).to_contain_text("Nothing was sent")
    page.get_by_role("button", name="Send answer").click()
    row(page, later).click()
    expect_open(page, later)
    posts.lose_reply()
    expect(page.locator("#toast")).to_have_text("Answered: Where to?")
    expect(page.locator(".unsent")).to_have_count(0)


@pytest.mark.parametrize("arrives", [True, False])
def test_the_next_page_says_what_became_of_a_send(service, ask, open_as, arrives):
    asked = ask("Deploy?", kind="approval")
    page = open_as("oncall", asked)
    posts = HeldPosts(page, "**/card")
    page.get_by_label("Approve").check()
    page.get_by_role("button", name="Approve").click()
    post = posts.next()
    if arrives:
        post.fetch()
    page.goto("/account")
    if arrives:
        expect(page.locator("#toast")).to_have_text("Approved: Deploy?")
    else:
        expect(page.locator("#unsent")).to_contain_text("Deploy? Nothing was sent")
    assert service.agent.read(asked)["status"] == ("answered" if arrives else "pending")


def test_a_hand_over_that_fails_keeps_its_note(ask, open_as):
    asked = ask("Refund?")
    open_as("finance", asked)
    page = open_as("oncall", asked)
    posts = HeldPosts(page, "**/hand-over")
    page.locator("summary", has_text="Hand over").click()
    page.get_by_role("combobox", name="To").select_option("finance@example.com")
    page.get_by_role("textbox", name="Note (optional)").fill("Yours, I think")
    page.get_by_role("button", name="Hand over").click()
    posts.next().abort()
    expect(page.locator("#unsent")).to_contain_text(re.compile("Refund.*not sent: Yours, I think"))


def test_a_double_click_does_not_reach_the_next_request(ask, open_as):
    first, second = (ask(text, kind="notification") for text in ("First", "Second"))
    page = open_as("reader", first)
    page.get_by_role("button", name="Mark as read", exact=True).click()
    expect_open(page, second)
    posts = []
    page.on("request", lambda call: call.method == "POST" and posts.append(call.url))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("button", name="Mark as read", exact=True).focus()
    assert (page.locator("[aria-busy]").count(), posts) == (0, [])
    page.keyboard.press("Enter")
    expect(row(page, second)).to_have_count(0)


def test_escape_leaves_the_search_box_agreeing_with_the_list(ask, open_as):
    other, match = ask("Other?"), ask("Refund O'Brien $1,250 for A-1042?")
    page = open_as("oncall", other)
    page.keyboard.type("/1250 obrien A1042")
    expect(page).to_have_url(re.compile("A1042$"))
    page.keyboard.press("Escape")
    expect(page.get_by_role("searchbox")).to_have_value("1250 obrien A1042")
    expect(page.locator(".row")).to_have_count(1)
    page.keyboard.press("j")
    expect_open(page, match)


def test_j_goes_past_the_first_page_of_the_inbox_and_the_history(service, ask, open_as):
    asked = [ask(f"Number {number}?", urgency="high") for number in range(52)]
    page = open_as("oncall", asked[49])
    page.keyboard.press("j")
    expect_open(page, asked[50])

    for one in reversed(asked):
        service.agent.cancel(one)
    page.goto(f"/history/{asked[49]['id']}")
    page.keyboard.press("j")
    expect_open(page, asked[50])
    page.keyboard.press("k")
    expect_open(page, asked[49])


def test_the_history_is_live_and_tells_dismissed_from_withdrawn(service, ask, open_as):
    dismissed, withdrawn = ask("Dismiss me?"), ask("Withdraw me?")
    other, page = open_as("finance", dismissed), open_as("oncall", dismissed)
    page.goto("/history")
    other.get_by_text("Dismiss without answering").click()
    other.get_by_label("Reason, for the agent").fill("Not ours")
    other.get_by_role("button", name="Dismiss request").click()
    expect(row(page, dismissed).locator(".row-tag")).to_have_text("dismissed")
    service.agent.cancel(withdrawn)
    expect(row(page, withdrawn).locator(".row-tag")).to_have_text("withdrawn")
    service.admin.configure(rules=[{"name": "no", "action": "drop", "effect": "deny"}])
    denied = service.agent.ask_to_run("drop", {})
    expect(row(page, denied).locator(".row-tag")).to_have_text("rejected")

    page.get_by_text("Filter", exact=True).click()
    page.get_by_label("Outcome").select_option("dismissed")
    expect(page.locator(".row-title")).to_have_text(["Dismiss me?"])


def test_a_responder_finds_a_colleagues_answers_and_an_older_agent(service, ask, open_as):
    older = service.new_agent("older").ask("Long ago?")
    page = open_as("finance", older)
    answer(page, "Yes")
    expect(page.locator("#toast")).to_contain_text("Answered")
    service.admin.configure(people=[{"email": "finance@example.com", "name": "Accounts Payable"}])
    page.goto("/history?q=payable+ago")
    expect(page.locator(".row-title")).to_have_text(["Long ago?"])
    page.goto("/history?kind=exception")
    page.get_by_text("Filter", exact=True).click()
    page.get_by_label("Agent").select_option("older")


def test_among_many_people_one_is_picked_by_typing(service, ask, open_as):
    people = [{"email": f"team{n}@example.com", "name": f"Team {n}"} for n in range(60)]
    service.admin.configure(people=people)
    page = open_as("oncall", ask("Refund?"))
    page.keyboard.type("aTeam 59")
    expect(page.locator("#people option")).to_have_text(["Team 59"])
    page.locator("input[name=to]").fill("team59@example.com")
    page.get_by_role("button", name="Hand over").click()
    expect(page.locator("#toast")).to_have_text("Handed over to team59@example.com: Refund?")
