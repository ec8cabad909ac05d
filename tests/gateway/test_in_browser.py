"""An admin sets a server up, and a person connects an app, in Chromium."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.gateway.rig import SHOP_HEADERS, connected, http_client, status_of
from tests.support.browser import check_accessible

pytestmark = pytest.mark.slow


def test_an_admin_adds_a_server_and_decides_its_tools(service, caller, shop_url, signed_in_page):
    page = signed_in_page(service)
    page.goto("/settings/gateway")
    page.get_by_role("link", name="Add server").click()
    page.get_by_label("Name", exact=True).fill("shop")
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


def test_consent_leads_back_to_the_app_on_another_origin(service, signed_in_page, sink):
    described = {"client_name": "<b>Chat</b>", "redirect_uris": [f"{sink.url}/callback"]}
    client = httpx.post(f"{service.url}/oauth/register", json=described, verify=False).json()
    page = signed_in_page(service, "user@example.com", "responder")
    query = f"client_id={client['client_id']}&response_type=code&code_challenge=x&state=s"
    page.goto(f"/oauth/authorize?{query}")
    expect(page.get_by_text("calls itself <b>Chat</b>")).to_be_visible()
    check_accessible(page)
    with page.expect_request(f"{sink.url}/callback?code=*&state=s"):
        page.get_by_role("button", name="Connect", exact=True).click()
    page.expected_errors.append("/callback|favicon")
