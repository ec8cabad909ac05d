"""Real Chromium on a real service. A page that logs an error, or breaks the CSP, fails its test.

Playwright keeps an event loop running while it is open, so a module that uses these fixtures
cannot also use Django's ORM or `asyncio.run`.
"""

import re
from functools import cache

import pytest

from tests.support.programs import find_program, locate

DESKTOP = {"width": 1360, "height": 860}
PHONE = {"width": 375, "height": 720}
PASSWORD = "correct horse battery"
FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_PATIENCE_MS = 30_000
_QUIET = ["--disable-background-networking", "--disable-component-update", "--no-pings"]

_SIGN_IN = """
from django.test import Client
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
person = people.save(PersonEntry(email={email!r}, role={role!r}, enabled=True), actor="test")
client = Client()
client.force_login(person)
print(client.session.session_key)
"""


@cache
def session_for(service, email, role):
    """Adds the person to the service, and gives the value of a signed-in session's cookie."""
    return service.shell(_SIGN_IN.format(email=email, role=role)).strip()


@pytest.fixture(scope="module")
def chromium_program():
    """The headless shell draws no window, so a new page costs a fifth as much."""
    return locate("chromium-headless-shell") or find_program(*FULL_BROWSERS)


@pytest.fixture(scope="module")
def chromium(chromium_program):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_program, args=_QUIET)


def _note_error(page, line):
    if line.type == "error":
        page.errors.append(f"{line.text} at {line.location['url']}")


@pytest.fixture
def new_page(chromium):
    """Makes signed-out pages. Options go to `new_context`: `viewport=PHONE`, `color_scheme`...

    A test that provokes an error lists a pattern for it: `page.expected_errors.append("422")`.
    """
    pages = []

    def new_page(**options):
        context = chromium.new_context(**{"viewport": DESKTOP, **options})
        context.set_default_timeout(_PATIENCE_MS)
        page = context.new_page()
        page.errors, page.expected_errors = [], []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda line: _note_error(page, line))
        pages.append(page)
        return page

    yield new_page
    unexpected = [
        error
        for page in pages
        for error in page.errors
        if not any(re.search(pattern, error) for pattern in page.expected_errors)
    ]
    for page in pages:
        page.context.close()
    assert not unexpected


@pytest.fixture
def signed_in_page(new_page):
    """Makes pages that are signed in to a service, and take paths: `page.goto("/history")`."""

    def signed_in_page(service, email="admin@example.com", role="admin", **options):
        page = new_page(base_url=service.url, **options)
        session = session_for(service, email, role)
        page.context.add_cookies(
            [{"name": "askhuman_session", "value": session, "url": service.url}]
        )
        return page

    return signed_in_page


def check_accessible(page):
    """Fails on any serious or critical finding of axe."""
    from axe_playwright_python.sync_playwright import Axe

    findings = [
        (finding["id"], node["html"], node["failureSummary"])
        for finding in Axe().run(page).response["violations"]
        if finding["impact"] in ("serious", "critical")
        for node in finding["nodes"]
    ]
    assert not findings, findings
