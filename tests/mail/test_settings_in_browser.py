import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessible

pytestmark = pytest.mark.slow


def test_the_form_asks_only_for_what_the_provider_needs(service, signed_in_page):
    page = signed_in_page(service)
    page.expected_errors.append("422")
    page.goto(f"{service.url}/settings/channels/new?type=email")
    tenant, password = page.get_by_label("Tenant"), page.locator("[name=settings-password]")
    expect(tenant).to_be_hidden()
    expect(page.get_by_label("Who may answer")).to_be_hidden()

    page.get_by_label("Mail server").fill("127.0.0.1")
    page.get_by_label("From", exact=True).fill("ask@example.com")
    page.get_by_label("Switched on").uncheck()  # so that nothing is called
    page.get_by_label("Sign in with").select_option("microsoft")
    expect(password).to_be_hidden()
    page.get_by_label("IMAP server").fill("127.0.0.1")
    expect(page.get_by_label("Who may answer")).to_be_visible()
    page.get_by_label("Client ID").fill("app")
    page.get_by_label("Client secret").fill("app-secret")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("required to sign in with microsoft").first).to_be_visible()
    check_accessible(page)
    tenant.fill("contoso.example")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.get_by_role("status").first).to_contain_text("Saved")
    [channel] = service.admin.get("/api/admin/config").json()["channels"]
    assert channel["settings"]["tenant"] == "contoso.example"
    assert "app-secret" not in str(channel)
