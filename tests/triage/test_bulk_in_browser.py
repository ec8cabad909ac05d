"""Deciding like requests together, in real Chromium."""

import pytest
from playwright.sync_api import expect

from askhuman import SyncAskHuman
from tests.support.browser import DESKTOP, PHONE, check_accessible

ODD = {40: {"amount": 4900}, 170: {"currency": "BTC"}, 260: {"amount": -20}}


def refunds(numbers):
    for number in numbers:
        usual = {"order": f"A-{number}", "amount": 10 + number % 40, "currency": "EUR"}
        action = {"name": "refund", "arguments": usual | ODD.get(number, {})}
        yield {"question": f"Refund order A-{number}?", "kind": "approval", "action": action}


@pytest.fixture
def human(service):
    with SyncAskHuman(service.url, service.agent.key) as human:
        yield human


@pytest.mark.parametrize("viewport", [DESKTOP, pytest.param(PHONE, marks=pytest.mark.slow)])
def test_300_refunds_with_3_odd_ones_take_five_clicks(service, human, signed_in_page, viewport):
    page = signed_in_page(service, viewport=viewport)
    page.goto("/")
    asked = human.create_batch(refunds(range(300)))
    page.locator(".row", has_text="300 requests to run refund").click()
    expect(page.locator("tbody tr:nth-child(-n+3) .badge")).to_have_text(["High", "Unusual", "Low"])
    assert page.locator(".table-wrap").evaluate("one => one.scrollWidth <= one.clientWidth")
    page.locator("[data-select]", has_text="297 usual").click()
    page.locator("button", has_text="Approve 297").click()
    page.locator("[data-select]", has_text="All 3").click()
    page.locator("button", has_text="Reject 3").click()
    expect(page.get_by_text("Rejected 3.")).to_be_visible()
    verdicts = [one.response.approved for one in human.outcomes(asked, wait_timeout=30)]
    assert verdicts == [number not in ODD for number in range(300)]


def test_the_row_stays_current_and_the_table_works_by_keyboard(service, human, signed_in_page):
    asked = human.create_batch(refunds(range(4)), urgency="high")
    page = signed_in_page(service)
    page.goto(f"/requests/{asked[0].id}")
    asked += human.create_batch(refunds([4]), urgency="high")
    expect(page.locator("[data-like]")).to_contain_text("5 requests")
    expect(page.locator("#rows .gone")).to_have_count(0)
    page.keyboard.press("k")
    expect(page.locator("[data-like] a")).to_be_focused()
    asked += human.create_batch(refunds([5]), urgency="high")
    expect(page.locator("[data-like] a:focus")).to_contain_text("6 requests")
    page.keyboard.press("Enter")
    expect(page.locator("[value=approve]")).to_be_disabled()
    late = human.create_batch(refunds([6]), urgency="high")
    check_accessible(page)

    page.get_by_role("link", name="amount").focus()
    for key in ["Enter", "Enter", "Tab", "Space", "Enter", "ArrowDown", "Space"]:
        page.keyboard.press(key)
    expect(page.locator("[value=approve]")).to_have_text("Approve 2")
    for key in ["Tab", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_text("Approved 2.")).to_be_visible()
    statuses = [one.status for one in human.outcomes(asked + late, wait_timeout=0)]
    assert statuses == [*["pending"] * 4, "answered", "answered", "pending"]


def test_without_scripts_only_a_button_sends(service, human, signed_in_page):
    asked = human.create_batch(refunds(range(5)))
    page = signed_in_page(service, java_script_enabled=False)
    page.goto(f"/requests/{asked[0].id}/like?select=all")
    page.locator("tbody input").first.press("Enter")
    page.get_by_role("button", name="Reject selected").click()
    expect(page.get_by_text("Rejected 5.")).to_be_visible()
