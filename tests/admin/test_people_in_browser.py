"""People, agents and the audit trail in Chromium."""

import re

from playwright.sync_api import expect

from tests.support.browser import PHONE, check_accessible


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_person(page, email):
    page.goto(f"/settings/people?q={email}")
    page.get_by_role("link", name=email, exact=True).click()


def add_person(page, email):
    page.goto("/settings/people/new")
    page.get_by_label("Email").fill(email)
    press(page, "Save")
    return page.locator("[data-once] code").inner_text()


def test_an_admin_token_is_shown_a_link_only_until_the_account_is_used(service, new_page):
    admin, person = new_page(base_url=service.url), new_page(viewport=PHONE)
    admin.goto("/sign-in?with=token")
    admin.get_by_label("Admin token").fill(service.admin.key)
    press(admin, "Sign in")
    person.goto(add_person(admin, "newcomer@example.com"))
    press(person, "Continue")
    expect(person.get_by_role("heading", name="Your account")).to_be_visible()

    open_person(admin, "newcomer@example.com")
    press(admin, "New invitation")
    expect(admin.get_by_text("an account that has been used")).to_be_visible()
    assert "/sign-in/" not in admin.content()
    admin.goto("/audit?type=sign_in_link.shown")
    shown = admin.locator(".events li", has_text="newcomer@example.com")
    expect(shown.locator(".actor")).to_have_text(f"admin-token:{service.admin.key.split('_')[1]}")


def test_a_person_confirms_the_address_that_an_admin_gave_them(service, signed_in_page):
    admin = signed_in_page(service)
    person = signed_in_page(service, "moved@example.com", "responder", viewport=PHONE)
    open_person(admin, "moved@example.com")
    admin.get_by_label("Phone number").fill("+1 202 555 0142")
    press(admin, "Save")
    expect(admin.get_by_text("must confirm the new phone number")).to_be_visible()

    person.goto("/account")
    expect(person.get_by_text("Not confirmed")).to_be_visible()
    check_accessible(person)
    press(person, "This is mine")
    expect(person.get_by_text("Confirmed +12025550142")).to_be_visible()
    press(person, "Not mine, remove it")
    expect(person.get_by_role("heading", name="Your addresses")).to_have_count(0)


def test_an_open_inbox_stays_signed_out_once_its_person_is_enabled_again(service, signed_in_page):
    person = signed_in_page(service, "back@example.com", "responder")
    person.expected_errors.append("WebSocket")
    with person.expect_websocket() as opened:
        person.goto("/")
    opened.value.wait_for_event("framereceived")
    service.shell(
        "from django.core.management import call_command\n"
        "from django.db import transaction\n"
        "with transaction.atomic():\n"
        "    for verb in ('disable', 'enable'): call_command('user', verb, 'back@example.com')"
    )
    if not opened.value.is_closed():
        opened.value.wait_for_event("close")
    person.goto("/history")
    expect(person).to_have_url(re.compile("/sign-in"))


def test_a_new_invitation_keeps_what_was_typed_and_outlasts_saving_it(service, signed_in_page):
    page = signed_in_page(service)
    add_person(page, "typing@example.com")
    open_person(page, "typing@example.com")
    page.get_by_label("Name (optional)").fill("Half typed")
    page.get_by_label("Phone number").fill("+1 202")
    press(page, "New invitation")
    link = page.locator("[data-once] code").inner_text()
    expect(page.get_by_text("not saved yet")).to_be_visible()
    expect(page.get_by_label("Name (optional)")).to_have_value("Half typed")
    expect(page.locator(".field-error")).to_have_count(0)

    page.get_by_label("Phone number").fill("+1 202 555 0143")
    press(page, "Save")
    expect(page.get_by_text("Saved typing@example.com")).to_be_visible()
    assert page.goto(link).status == 200


def test_the_buttons_for_keys_keep_what_was_typed(service, signed_in_page):
    page = signed_in_page(service)
    page.goto("/settings/agents")
    page.get_by_label("Name of a new agent").fill("typist")
    press(page, "New token")
    expect(page.locator("[data-once]")).to_contain_text("aha_")
    page.get_by_label("Name of a new agent").press("Enter")
    expect(page.locator("[data-once]")).to_contain_text("The key for typist")

    page.goto("/settings/agents?q=typist")
    page.get_by_role("link", name="typist").click()
    urls = page.get_by_label("Allowed callback URLs")
    urls.fill("https://example.com/half")
    page.locator("summary", has_text="Revoke").click()
    press(page, "Yes, revoke")
    expect(page.get_by_text("Revoked", exact=True)).to_be_visible()
    press(page, "New key")
    expect(page.locator("[data-once]")).to_contain_text("ahk_")
    expect(urls).to_have_value("https://example.com/half")
    check_accessible(page)


def test_the_audit_page_finds_approvals_and_names_who_gave_them(service, signed_in_page):
    emails = ["first@example.com", "second@example.com"]
    approvers = [signed_in_page(service, email, "responder") for email in emails]
    service.admin.configure(routes={"two": {"steps": [{"people": emails}], "quorum": 2}})
    action = {"name": "pay", "arguments": {"api_key": "sk-live-4711"}}
    request = service.agent.ask(
        "Use sk-live-4711?", kind="approval", action=action, recipient="two"
    )
    for approver in approvers:
        approver.goto(f"/requests/{request['id']}")
        approver.get_by_role("radio", name="Approve").check()
        with approver.expect_response(lambda reply: reply.request.method == "POST"):
            approver.get_by_role("button", name="Approve").click()
    by_token = service.agent.ask("Typed?", kind="approval")
    service.admin.answer(by_token, approved=True, respondent=emails[0])

    page = signed_in_page(service, "reader@example.com", "auditor")
    page.goto("/audit")
    page.get_by_label("Event").select_option("Approved")
    page.get_by_label("By", exact=True).fill("First@Example.com")
    press(page, "Filter")
    expect(page.locator(".events .actor")).to_have_text([", ".join(emails)])
    expect(page.locator(".events summary")).to_contain_text("Use ********?")
    assert "sk-live-4711" not in page.content()

    page.goto(f"/audit?type=approved&request={by_token['id']}")
    expect(page.locator(".events .actor")).to_contain_text("admin-token:")
    expect(page.locator(".events summary")).to_contain_text(f"Under the typed name {emails[0]}")
