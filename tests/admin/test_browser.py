import csv
import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, check_accessible
from tests.support.callers import Agent
from tests.support.sinks import WEBHOOK_SECRET

LOOKS = [
    pytest.param({"viewport": DESKTOP, "color_scheme": "light"}, id="desktop-light"),
    pytest.param({"viewport": PHONE, "color_scheme": "dark"}, id="phone-dark"),
]


def check(page):
    check_accessible(page)
    assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).click()


def go_to(page, name):
    if page.viewport_size == PHONE:
        press(page, "More")
        check(page)
    follow(page, name)


def expect_saved(page):
    expect(page.get_by_role("status").first).to_contain_text("Saved")


@pytest.mark.parametrize("look", LOOKS)
def test_from_a_first_channel_to_the_audit_trail(service, signed_in_page, sink, look):
    page = signed_in_page(service, **look)
    page.expected_errors.append("422")
    agent_name = f"billing-{look['color_scheme']}"
    page.goto("/settings")
    add_channel(page, sink)
    add_route(page)
    add_rule(page)

    follow(page, "Agents")
    page.get_by_label("Name of a new agent").fill(agent_name)
    press(page, "Add agent")
    key = page.locator("[data-once] code").inner_text()
    check(page)
    page.reload()
    assert key not in page.content()
    expect(page.locator(".field-error")).to_have_count(0)
    with Agent.over_http(service.url, key) as agent:
        request = agent.ask_to_run("refund", {"amount": 900})
        assert sink.reply_url(request)
        service.admin.answer(request, approved=True)

    go_to(page, "Insights")
    expect(page.get_by_role("row", name=agent_name)).to_contain_text("100%")
    check(page)
    read_the_trail(page, agent_name)


def add_channel(page, sink):
    follow(page, "Add channel", "Webhook")
    page.get_by_label("URL").fill("ftp://example.com")
    page.get_by_label("Signing secret").fill(WEBHOOK_SECRET)
    press(page, "Save")
    expect(page.get_by_label("URL")).to_be_focused()
    expect(page.get_by_label("URL")).to_have_attribute("aria-invalid", "true")
    check(page)
    page.get_by_label("URL").fill(sink.url)
    page.get_by_label("Use for requests").uncheck()
    press(page, "Save")
    press(page, "Send a test on webhook")
    expect(page.get_by_text("Working")).to_be_visible()
    check(page)


def add_route(page):
    follow(page, "Routes", "Add route")
    page.get_by_label("Name", exact=True).fill("payments")
    page.get_by_label("webhook").check()
    press(page, "Add a step")
    expect(page.get_by_label("Starts after")).to_be_focused()
    check(page)
    page.keyboard.type("15 minutes\n")
    expect_saved(page)
    expect(page.get_by_text("After 15 minutes")).to_be_visible()


def add_rule(page):
    follow(page, "Rules", "Add rule")
    page.get_by_label("Name").fill("refunds")
    page.get_by_label("Action").fill("refund")
    page.get_by_label("Route to ask on").select_option("payments")
    press(page, "Save")
    expect_saved(page)
    page.get_by_label("Action", exact=True).fill("refund")
    press(page, "Try it")
    expect(page.get_by_role("status").first).to_contain_text("on the route payments")
    check(page)


def read_the_trail(page, agent_name):
    go_to(page, "Audit")
    page.get_by_label("By", exact=True).fill(f"agent:{agent_name}")
    press(page, "Filter")
    expect(page.locator(".events > li")).to_have_count(1)
    page.locator(".events summary").click()
    expect(page.locator(".events pre")).to_contain_text("900")
    check(page)
    with page.expect_download() as download:
        follow(page, "Export as CSV")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["question"], json.loads(row["action"])["name"]) == ("Run refund?", "refund")


def test_an_invitation_signs_its_person_in(service, signed_in_page, new_page):
    page = signed_in_page(service, viewport=PHONE)
    page.goto("/settings/people/new")
    page.get_by_label("Email").fill("invited@example.com")
    check(page)
    press(page, "Save")
    link = page.locator("[data-once] code").inner_text()
    check(page)
    guest = new_page()
    guest.goto(link)
    guest.get_by_role("button").first.click()
    expect(guest.get_by_role("link", name="Insights")).to_be_visible()
    expect(guest.get_by_role("link", name="Settings")).to_have_count(0)


def test_settings_work_under_a_sub_path(new_service, signed_in_page, sink):
    service = new_service()
    home = service.environment["ASKHUMAN_PUBLIC_URL"] = f"{service.url}/tools/ask"
    service.serve()
    page, asked_for = signed_in_page(service), []
    page.expected_errors.append("422")
    page.on("request", lambda request: asked_for.append(request.url))
    page.goto(f"{home}/settings")
    add_channel(page, sink)
    add_route(page)
    add_rule(page)
    follow(page, "People", "Add person")
    page.get_by_label("Email").fill("invited@example.com")
    press(page, "Save")
    expect(page.locator("[data-once] code")).to_contain_text(f"{home}/sign-in/")
    follow(page, "Agents")
    page.get_by_label("Name of a new agent").fill("billing")
    press(page, "Add agent")
    follow(page, "Lifetimes")
    press(page, "Save")
    expect_saved(page)
    follow(page, "Insights", "7 days", "Audit")
    expect(page.locator(".events")).to_contain_text("Route payments added")
    assert [url for url in asked_for if not url.startswith(f"{home}/")] == []


A, B = "night-a@example.com", "night-b@example.com"


def stored(service):
    return service.admin.get("/api/admin/config").json()


@pytest.mark.parametrize("look", LOOKS)
def test_people_are_picked_by_typing(service, signed_in_page, look):
    people = [{"email": A, "name": "<b>Desk</b>", "enabled": True}, {"email": B, "enabled": True}]
    service.admin.configure(people=people)
    on_phone = look["viewport"] == PHONE
    page = signed_in_page(service, has_touch=on_phone, **look)
    page.goto("/settings/routes/edit")
    page.get_by_label("Name", exact=True).fill("night")
    box, options = page.get_by_role("combobox", name="People"), page.get_by_role("option")
    box.fill("night-")
    expect(options).to_have_text([f"{A} <b>Desk</b>", B])
    check(page)
    if on_phone:
        options.last.tap()
    else:
        box.press("ArrowDown")
        box.press("Enter")
    expect(box).to_be_focused()
    page.keyboard.type("desk")
    expect(options).to_have_count(1)
    box.press("Enter")
    expect(page.get_by_role("checkbox", name=A)).to_be_checked()
    press(page, "Add a step")
    page.get_by_label("Starts after").fill("1 week")
    press(page, "Save")
    expect_saved(page)
    assert stored(service)["routes"]["night"]["steps"][0] == {"people": [B, A]}


class TestTwoAdmins:
    @pytest.fixture
    def pages(self, service, signed_in_page):
        service.admin.configure(rules=[{"name": "r", "action": "refund", "effect": "ask"}])
        pages = [signed_in_page(service, email) for email in ("admin@example.com", "b@example.com")]
        for page in pages:
            page.expected_errors.append("422")
        return pages

    def save_rule(self, page, effect):
        page.goto("/settings/rules")
        follow(page, "r")
        page.get_by_label(effect, exact=True).check()
        press(page, "Save")
        expect_saved(page)

    def test_going_back_and_saving_again_shows_the_conflict(self, service, pages):
        first, second = pages
        self.save_rule(first, "Allow without asking")
        self.save_rule(second, "Deny")
        first.go_back()
        expect(first.get_by_label("Allow without asking")).to_be_checked()
        press(first, "Save")
        expect(first.get_by_role("alert")).to_contain_text("Someone else changed this")
        assert stored(service)["rules"][0]["effect"] == "deny"

    def test_going_back_over_ones_own_save_is_no_conflict(self, service, pages):
        page = pages[0]
        self.save_rule(page, "Deny")
        page.go_back()
        page.get_by_label("Action").fill("refund*")
        page.get_by_role("button", name="Save").dblclick()
        expect_saved(page)
        assert stored(service)["rules"] == [{"name": "r", "action": "refund*", "effect": "deny"}]

    def test_typing_outlasts_a_deletion(self, service, pages):
        first, second = pages
        for page in pages:
            page.goto("/settings/rules/edit?name=r")
        first.get_by_label("Action").fill("typed")
        second.get_by_text("Delete", exact=True).click()
        press(second, "Yes, delete")
        expect(second.get_by_role("status").first).to_contain_text("Deleted")
        press(first, "Save")
        expect(first.get_by_role("alert")).to_contain_text("Someone else deleted")
        press(first, "Save")
        expect_saved(first)
        assert stored(service)["rules"][0]["action"] == "typed"


def test_deleting_the_default_routes_only_channel_is_confirmed(service, signed_in_page, sink):
    service.admin.configure(channels=[sink.channel()], default_channels=["hook"])
    page = signed_in_page(service, viewport=PHONE)
    page.goto("/settings/channels/edit?name=hook")
    page.get_by_text("Delete", exact=True).click()
    press(page, "Yes, delete")
    expect(page.get_by_role("alert")).to_contain_text("Nobody will be notified")
    check(page)
    assert stored(service)["channels"]
    press(page, "Delete anyway")
    expect(page.get_by_role("status").first).to_contain_text("Deleted")
    assert not stored(service)["channels"]
