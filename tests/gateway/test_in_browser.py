"""An admin sets a server up, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.gateway.rig import SHOP_HEADERS, connected, http_client, status_of
from tests.support.browser import check_accessible

pytestmark = pytest.mark.slow


def test_an_admin_adds_a_server_and_decides_its_tools(service, caller, shop_url, signed_in_page):
    page = signed_in_page(service)
    page.goto("/settings/gateway")
    page.get_by_role("link", name="Add server").click()
    page.get_by_label("Name").fill("shop")
    page.get_by_label("URL").fill(shop_url)
    page.get_by_role("button", name="Save and list its tools").click()
    expect(page.get_by_role("alert")).to_contain_text("did not accept the credentials")
    page.get_by_role("link", name="Edit server").click()
    page.get_by_label("Credentials").fill(f"Authorization: {SHOP_HEADERS['Authorization']}")
    page.get_by_role("button", name="Save and list its tools").click()
    expect(page.get_by_text("Says it only reads")).to_be_visible()
    page.get_by_role("radiogroup", name="look").get_by_label("Allow").check()
    page.get_by_role("radiogroup", name="odd[1]").get_by_label("Deny").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the rules for shop")).to_be_visible()
    check_accessible(page)
    url = page.locator(".snippet code").inner_text()
    with connected(http_client(url, caller.key)) as host:
        assert [status_of(host.call(name)) for name in ("look", "odd[1]")] == [None, "denied"]
