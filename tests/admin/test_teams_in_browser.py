import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, check_accessible, session_for
from tests.support.programs import eventually

A, B = "early-shift@example.com", "late-shift@example.com"
LOOKS = [
    pytest.param({"viewport": DESKTOP, "color_scheme": "light"}, id="desktop-light"),
    pytest.param({"viewport": PHONE, "color_scheme": "dark"}, id="phone-dark"),
]


def check(page):
    check_accessible(page)
    assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def pick(page, label, typed, value):
    page.get_by_label(label, exact=True).fill(typed)
    page.get_by_role("option", name=value).click()


@pytest.mark.slow
@pytest.mark.parametrize("look", LOOKS)
def test_from_a_new_team_to_a_stand_in(service, signed_in_page, sink, look):
    for email in (A, B):
        session_for(service, email, "member")
    page = signed_in_page(service, timezone_id="Europe/Berlin", **look)
    team = f"ops-{look['color_scheme']}"
    add_team(page, team, sink)
    add_route(page, team)
    member = signed_in_page(service, B, "member", **look)
    request = service.agent.ask("Restart the queue?", recipient="pages", requested_by=A)
    member.goto(f"/requests/{request['id']}")
    expect(member.get_by_text(f"Requested by {A}")).to_be_visible()
    check(member)
    go_away(member)
    add_personal_agent(member, team)
    page.goto("/settings/agents")
    page.get_by_role("link", name=service.agent.name, exact=True).click()
    pick(page, "Or a team", "ops", team)
    check(page)


def add_team(page, team, sink):
    page.goto("/settings/teams/edit")
    page.get_by_label("Name", exact=True).fill(team)
    pick(page, "Members", "early", A)
    pick(page, "Members", "late", B)
    expect(page.get_by_label("From", exact=True)).to_be_hidden()
    page.get_by_label("It has working hours").check()
    page.get_by_label("From", exact=True).fill("9:00")
    page.get_by_label("To", exact=True).fill("17:00")
    expect(page.get_by_label("Time zone", exact=True)).to_have_value("Europe/Berlin")
    page.get_by_label("It has an on-call rota").check()
    page.get_by_label("Calendar feed").fill(sink.url)
    pick(page, "People who take turns", "early", A)
    page.get_by_label("The first shift starts").fill("2020-01-06T09:00")
    pick(page, "Who covers", "early", A)
    pick(page, "Who covers", "late", B)
    page.get_by_label("Covers from").fill("2021-01-01T00:00")
    page.get_by_label("Covers until").fill("2999-01-01T00:00")
    press(page, "Save")
    expect(page.get_by_role("listitem").filter(has_text=f"On call now: {B}").last).to_be_visible()
    eventually(lambda: page.reload() and f"{team} could not be read" in page.content())
    check(page)
    page.get_by_role("link", name=team).click()
    expect(page.get_by_text("The feed could not be read")).to_be_visible()
    check(page)


def add_route(page, team):
    page.goto("/settings/routes/edit")
    pick(page, "On call in", "ops", team)
    page.get_by_label("At", exact=True).fill("2020-06-01T12:00")
    page.get_by_label("Time zone").press("Enter")
    expect(page.locator("#preview li").first).to_contain_text(A)
    expect(page.locator("#preview li").first).to_be_in_viewport()
    check(page)
    page.get_by_label("Name", exact=True).fill("pages")
    press(page, "Save")
    expect(page.get_by_text(f"whoever is on call in {team}")).to_be_visible()


def go_away(page):
    page.goto("/account")
    check(page)
    page.get_by_role("link", name="Time away").click()
    page.get_by_label("Away until").fill("2999-01-01T09:00")
    pick(page, "Ask this person instead", "early", A)
    press(page, "Save")
    expect(page.get_by_text(f"{A} is asked instead")).to_be_visible()
    check(page)
    press(page, "I am back")
    expect(page.get_by_text("Welcome back")).to_be_visible()


def add_personal_agent(page, name):
    page.goto("/account/agents")
    page.get_by_label("Name of the agent").fill(name)
    press(page, "Add")
    expect(page.locator("[data-once] code")).to_contain_text("ahk_")
    check(page)
    page.goto(f"/account/agents/login?challenge={'0' * 64}&name={name}")
    check(page)
    press(page, "Show the code")
    expect(page.get_by_text("Paste this code")).to_be_visible()
    check(page)
