"""Plain forms, which the settings pages use: each is posted once, and loses nothing typed."""

import re
import secrets
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import session_for
from tests.support.callers import body_of


def double_click(page, name):
    page.get_by_role("button", name=name, exact=True).dblclick()


@pytest.mark.parametrize("has_scripts", [True, False], ids=["scripts", "no-scripts"])
def test_a_double_click_has_one_effect(service, signed_in_page, has_scripts):
    page, name = signed_in_page(service, java_script_enabled=has_scripts), secrets.token_hex(4)

    def send_twice(route):
        """Without scripts a browser does this, and shows the second reply."""
        if route.request.method == "POST":
            route.fetch(max_redirects=0)
        route.continue_()

    def press(label):
        if has_scripts:
            double_click(page, label)
        else:
            page.get_by_role("button", name=label, exact=True).click()

    if not has_scripts:
        page.route("**/settings/**", send_twice)
    page.goto("/settings/agents")
    page.get_by_label("Name of a new agent").fill(name)
    press("Add agent")
    key = page.locator("[data-once] code").inner_text()
    headers = {"Authorization": f"Bearer {key}"}
    assert httpx.get(f"{service.url}/v1/requests", headers=headers).is_success

    page.get_by_role("link", name=name).click()
    press("New key")
    expect(page.locator("[data-once]")).to_be_visible()
    expect(page.locator(".rows li")).to_have_count(2)

    page.goto("/settings/people/new")
    page.get_by_label("Email").fill(f"{name}@example.com")
    press("Save")
    expect(page.locator("[data-once]")).to_contain_text("/sign-in/")

    page.goto("/settings/lifetimes")
    page.get_by_label("An approval can be used for").fill("1 week")
    press("Save")
    expect(page.get_by_role("status").first).to_contain_text("Saved")
    assert body_of(service.admin.get("/api/admin/config"))["approval_valid_seconds"] == 7 * 86400


def test_posts_that_arrive_together_all_show_the_one_key(service):
    cookies = {"askhuman_session": session_for(service, "admin@example.com", "admin")}
    with httpx.Client(base_url=service.url, cookies=cookies, timeout=30) as browser:
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get("/account").text)[1]
        form = {"csrfmiddlewaretoken": token, "name": secrets.token_hex(4)}
        with ThreadPoolExecutor(4) as pool:
            pages = list(pool.map(lambda _: browser.post("/settings/agents", data=form), range(4)))
    assert [page.status_code for page in pages] == [200] * 4
    assert len({re.search("<pre><code>(.+?)</code>", page.text)[1] for page in pages}) == 1


def test_a_second_click_that_lands_on_the_next_page_does_nothing(service, signed_in_page):
    agent, page = service.new_agent(), signed_in_page(service)
    page.goto(f"/settings/agents?q={agent.name}")
    page.get_by_role("link", name=agent.name).click()
    page.get_by_role("button", name="New key").click()
    # Not expect_navigation, which a page's own change to the history also ends.
    expect(page.locator("[data-once]")).to_be_visible()
    page.wait_for_load_state("networkidle")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(300)  # for a post to leave, if the click made one
    page.goto(page.url)
    expect(page.locator(".rows li")).to_have_count(2)


def test_what_was_typed_outlasts_a_refusal_and_being_signed_out(service, signed_in_page):
    page = signed_in_page(service)
    page.expected_errors.append("403")
    page.goto("/settings/people/new")
    page.get_by_label("Email").fill("new@example.com")
    page.context.clear_cookies(name="askhuman_csrf")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("not sent: Email: new@example.com")

    page.goto("/settings/people/new")
    page.get_by_label("Email").fill("newer@example.com")
    cookies = page.context.cookies()
    page.context.clear_cookies(name="askhuman_session")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.wait_for_load_state()
    expect(page.locator(".unsent")).to_have_count(0)
    page.context.add_cookies(cookies)
    page.goto("/account")
    expect(page.locator("#unsent")).to_contain_text("Email: newer@example.com")
