"""Chromium with a virtual passkey, against npm's oidc-provider."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.company.directory import Provider as Directory
from tests.support.browser import check_accessible
from tests.support.programs import eventually, find_program, free_port, is_listening
from tests.support.server import ROOT

pytestmark = pytest.mark.slow

NEW = "new@example.com"
_PROVIDER = ROOT / "tests" / "support" / "oidc"


@pytest.fixture
def company(new_service):
    """A service at a name, since a passkey cannot belong to an IP address, and its provider."""
    if not (_PROVIDER / "node_modules").exists():
        install = [find_program("npm"), "ci", "--ignore-scripts", "--loglevel=error"]
        subprocess.run(install, cwd=_PROVIDER, check=True)
    service, port = new_service(), free_port()
    service.site = f"http://localhost:{service.port}"
    service.environment["ASKHUMAN_PUBLIC_URL"] = service.site
    command = [find_program("node"), "provider.js", str(port), f"{service.site}/sso/callback"]
    service.processes.append(subprocess.Popen(command, cwd=_PROVIDER))
    service.serve()
    eventually(lambda: is_listening(port))
    service.admin.configure(
        teams={"finance": {}},
        routes={"pay": {"steps": [{"teams": ["finance"]}], "require_passkey": True}},
        sso={
            "issuer": f"http://127.0.0.1:{port}",
            "client_id": "askhuman",
            "client_secret": "a-secret",
            "name": "Example ID",
            "scopes": ["groups"],
            "groups": {"payments": {"teams": ["finance"]}},
        },
    )
    return service


def sign_in(page):
    page.get_by_role("link", name="Sign in with Example ID").click()
    page.get_by_label("Work address").fill(NEW)
    page.get_by_role("button", name="Next").click()


def plug_in_passkey(page):
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    abilities = dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified"), True)
    options = {"protocol": "ctap2", "transport": "internal", **abilities}
    devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})


def test_a_new_person_signs_in_approves_with_a_passkey_and_leaves(company, new_page):
    agent = company.agent
    request = agent.ask_to_run("refund", {"amount": 100}, editable=True, recipient="pay")
    page, elsewhere = new_page(base_url=company.site), new_page(base_url=company.site)
    plug_in_passkey(page)
    for one in (elsewhere, page):
        one.goto(f"/requests/{request['id']}")
        sign_in(one)
        expect(one.get_by_text("takes a passkey, and you have none")).to_be_visible()
    assert company.admin.get("/api/admin/config").json()["teams"]["finance"]["members"] == [NEW]

    page.get_by_role("link", name="Add a passkey").click()
    expect(page.get_by_role("heading", name="Show that it is you")).to_be_visible()
    sign_in(page)
    page.get_by_role("button", name="Create the passkey").click()
    expect(page.get_by_role("heading", name="Save your recovery codes")).to_be_visible()
    page.get_by_role("link", name="Back to sign-in and security").click()
    check_accessible(page)
    elsewhere.expected_errors.append("WebSocket|40[13]")
    page.get_by_role("button", name="End all other sessions").click()
    expect(elsewhere).to_have_url(re.compile("/sign-in"))

    page.context.clear_cookies()
    page.goto(f"/requests/{request['id']}")
    page.get_by_role("button", name="Use a passkey").click()
    page.get_by_role("button", name="Edit arguments").click()
    page.get_by_label("amount").fill("40")
    page.get_by_role("radio", name="Approve").check()
    page.get_by_role("button", name="Review and approve").click()
    page.get_by_role("button", name="Approve with changes").click()
    response = agent.wait(request)["response"]
    assert (response["approvers"], response["arguments"]) == ([NEW], {"amount": 40})
    assert "passkey.used" in str(company.admin.events(request))

    waiting = agent.ask_to_run("refund", {"amount": 7}, recipient="pay")
    page.goto(f"/requests/{waiting['id']}")
    expect(page.get_by_role("radio", name="Approve")).to_be_visible()
    page.expected_errors.append("WebSocket|40[13]")
    with Directory.over_http(company.url, company.token("--scim")) as directory:
        directory.remove(directory.add(NEW))
    expect(page).to_have_url(re.compile("/sign-in"))
    page.get_by_role("button", name="Use a passkey").click()
    expect(page.get_by_text("has been disabled")).to_be_visible()
    page.goto("/sign-in")
    sign_in(page)
    expect(page.get_by_text("has been disabled")).to_be_visible()
    assert agent.read(waiting)["status"] == "pending"
