"""The inbox in real Chromium."""

import re
import secrets
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PASSWORD, PHONE, check_accessible
from tests.support.programs import find_program
from tests.support.server import Service

both_widths = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Of its own, since these tests need to know all that is in the inbox."""
    with Service(tmp_path_factory.mktemp("inbox")) as service:
        service.serve()
        yield service


@pytest.fixture
def ask(service):
    for left_open in service.admin.requests(status="pending"):
        service.agent.cancel(left_open)
    return service.agent.ask


def row(page, request):
    return page.locator(f"#rows [data-id='{request['id']}']")


def expect_open(page, request):
    expect(page.locator("#pane:not([inert]) #card")).to_have_attribute(
        "data-request", request["id"]
    )


def approve(page):
    page.get_by_label("Approve").check()
    page.get_by_role("button", name="Approve").click()


@pytest.mark.parametrize("sub_path", ["", "/tools/ask"])
def test_from_a_fresh_start_a_click_answers_the_waiting_curl(new_service, new_page, sub_path):
    curl, service = find_program("curl"), new_service()
    home = service.url + sub_path
    if sub_path:
        service.environment["ASKHUMAN_PUBLIC_URL"] = home
    service.serve()
    page = new_page()
    page.expected_errors.append("422.*/setup/")
    page.goto(service.setup_url)
    check_accessible(page)
    page.get_by_label("Email").fill("admin@example.com")
    page.get_by_label("New password").fill("short")
    page.get_by_label("The same again").fill("short")
    page.get_by_role("button", name="Create admin").click()
    expect(page.get_by_label("New password")).to_be_focused()
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    page.get_by_role("button", name="Create admin").click()
    expect(page.get_by_text("Ask your first question")).to_be_visible()

    key, first_request = page.locator("#first-run code").all_inner_texts()
    wait = f'{curl} -H "Authorization: Bearer $ASKHUMAN_API_KEY" {home}/v1/requests/$ID/wait'
    script = (
        f"{key}\nID=$({first_request} | grep -Eo '[0-9a-f-]{{36}}' | head -1)\n{wait}?seconds=100"
    )
    options = {"cwd": service.folder, "env": service.environment, "text": True}
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE, **options) as shell:
        page.get_by_role("link", name="Deploy to production?").click()
        expect(page).to_have_title("(1) Inbox · AskHuman")
        expect(page.get_by_text("Agent is waiting")).to_be_visible()
        approve(page)
        assert '"approved":true' in shell.communicate()[0]
    expect(page.get_by_text("Agent has received the answer")).to_be_visible()
    expect(page).to_have_title("Inbox · AskHuman")
    expect(page.locator("#offline")).to_be_hidden()
    assert page.url.startswith(f"{home}/requests/")

    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(f"{home}/sign-in")
    page.goto(f"{home}/docs")
    page.get_by_role("button", name=re.compile("get .*health", re.IGNORECASE)).first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"status": "ok"')
    assert "Traceback" not in service.output


@both_widths
def test_what_was_missed_while_the_socket_was_down_appears(service, signed_in_page, ask, viewport):
    page, sockets, is_cut = signed_in_page(service, viewport=viewport), [], False

    def relay(socket):
        sockets.append(socket)
        socket.close() if is_cut else socket.connect_to_server()

    page.route_web_socket("**/live", relay)
    page.goto("/")
    earlier = ask("Before the drop?")
    expect(row(page, earlier)).to_be_visible()

    is_cut = True
    page.route("**/", lambda _: None)  # stalls the fallback, so that only the socket can tell
    sockets[-1].close()
    expect(page.get_by_text("Offline, reconnecting")).to_be_visible()
    check_accessible(page)
    missed = ask("During the drop?")
    service.agent.cancel(earlier)
    is_cut = False
    expect(row(page, missed)).to_be_visible()
    expect(row(page, earlier)).to_have_count(0)
    expect(page.get_by_text("Offline, reconnecting")).to_be_hidden()


@both_widths
def test_approving_while_offline_says_so_and_keeps_the_draft(
    service, signed_in_page, ask, viewport
):
    asked, _ = ask("Deploy?", kind="approval"), ask("Next?")
    page = signed_in_page(service, viewport=viewport)
    page.expected_errors.append("ERR_INTERNET_DISCONNECTED")
    page.goto(f"/requests/{asked['id']}")
    page.locator("#answer").fill("After the backup")
    page.context.set_offline(True)
    approve(page)
    expect(page.get_by_role("alert")).to_contain_text("Nothing was sent")
    expect(page.locator("#answer")).to_have_value("After the backup")
    expect(page.locator("#toast")).to_be_empty()
    expect_open(page, asked)
    assert service.agent.read(asked)["status"] == "pending"

    page.context.set_offline(False)
    approve(page)
    assert service.agent.wait(asked)["response"]["answer"] == "After the backup"


@both_widths
def test_an_arrival_disturbs_nothing(service, signed_in_page, ask, viewport):
    asked = ask("Deploy?", kind="approval")
    page = signed_in_page(service, viewport=viewport, color_scheme="dark")
    page.goto(f"/requests/{asked['id']}")
    page.get_by_label("Reject").check()
    page.locator("#answer").fill("Not ")
    button = page.get_by_role("button", name="Reject")
    place = button.bounding_box()

    newcomer = ask("Drop the table?", kind="approval", urgency="high")
    expect(row(page, newcomer)).to_be_attached()
    page.keyboard.type("j1 yet")
    expect(page.locator("#answer")).to_be_focused()
    assert button.bounding_box() == place
    check_accessible(page)
    page.keyboard.press("Control+Enter")
    assert service.agent.wait(asked)["response"]["answer"] == "Not j1 yet"
    expect_open(page, newcomer)
    page.keyboard.press("Control+Enter")
    assert service.agent.read(newcomer)["status"] == "pending"


def test_triage_by_keyboard(service, signed_in_page, ask):
    first = ask("Which region?", kind="decision", options=["EU", "US"])
    second, third = ask("Deploy?", kind="approval"), ask("Why?")
    page = signed_in_page(service)
    page.goto("/")
    expect_open(page, first)
    page.keyboard.press("j")
    expect_open(page, second)
    page.keyboard.press("1")
    expect(page.get_by_label("Approve")).to_be_checked()
    page.keyboard.press("h")
    page.keyboard.press("Enter")
    expect_open(page, third)
    expect(page.get_by_role("link", name="Snoozed 1")).to_be_visible()
    page.keyboard.type("rBecause")
    page.keyboard.press("Control+Enter")
    expect_open(page, first)
    assert service.agent.read(third)["response"]["answer"] == "Because"
    assert service.agent.read(second)["status"] == "pending"

    page.keyboard.press("?")
    check_accessible(page)
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.keyboard.press("Escape")
    page.keyboard.press("2")
    expect(page.get_by_role("radio", name="US")).not_to_be_checked()


@both_widths
def test_a_person_takes_a_request_and_then_hands_it_over(service, signed_in_page, ask, viewport):
    other = signed_in_page(service, "oncall@example.com", "responder")
    asked = ask("Refund?")
    other.expected_errors.append("404.*/pane")  # how it learns that the request has left it
    other.goto("/")
    expect(row(other, asked)).to_be_visible()
    page = signed_in_page(service, viewport=viewport)
    page.goto(f"/requests/{asked['id']}")
    menu = page.locator("summary", has_text="Hand over")
    menu.click()
    check_accessible(page)
    page.get_by_role("button", name="Take it myself").click()
    expect(page.locator("#activity")).to_contain_text("For admin@example.com")
    expect(row(other, asked)).to_have_count(0)

    menu.click()
    expect(page.get_by_role("button", name="Take it myself")).to_have_count(0)
    page.get_by_role("combobox", name="To").select_option("oncall@example.com")
    page.get_by_role("button", name="Hand over").click()
    expect(row(other, asked)).to_be_visible()


def test_a_phones_navigation_gives_way_to_a_request(service, signed_in_page, ask):
    asked = ask()
    page = signed_in_page(service, viewport=PHONE)
    page.goto("/")
    history = page.get_by_role("link", name="History")
    expect(history).to_be_in_viewport(ratio=1)
    row(page, asked).click()
    expect(history).to_be_hidden()
    page.get_by_role("link", name="Back to the list").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_hidden()
    page.get_by_role("button", name="More").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_in_viewport(ratio=1)


def test_a_search_lives_in_the_url_and_stays_live(service, signed_in_page, ask):
    word = f"w{secrets.token_hex(3)}"
    other, match = ask("Other?"), ask(f"About {word}?")
    page = signed_in_page(service)
    page.goto("/")
    expect_open(page, other)
    page.keyboard.type(f"/{word}")
    expect(row(page, other)).to_have_count(0)
    expect(page).to_have_url(re.compile(rf"\?q={word}$"))
    expect(row(page, ask(f"More on {word}?"))).to_be_visible()
    page.reload()
    expect(page.locator(".row")).to_have_count(2)

    row(page, match).click()
    expect_open(page, match)
    service.admin.answer(match, answer="Elsewhere", respondent="finance@example.com")
    expect(page.locator("#activity")).to_contain_text("As finance@example.com")
    expect(page.locator("#card")).to_contain_text("Elsewhere")
    page.go_back()
    expect_open(page, other)


def test_alerts_come_only_when_asked_for(service, signed_in_page, ask):
    page = signed_in_page(service)
    page.add_init_script(
        """window.alerts = [];
        document.hasFocus = () => false;
        window.Notification = class {
          static permission = "granted";
          static requestPermission = async () => "granted";
          constructor(title, { body }) { alerts.push(body); }
        };"""
    )
    page.goto("/")
    expect(row(page, ask("Quietly?"))).to_be_visible()
    page.get_by_role("button", name="Desktop alerts").click()
    expect(page.locator("#toast")).to_contain_text("alerts are on")
    ask("Loudly?")
    expect(page.locator("#announcer")).to_contain_text("Loudly?")
    assert page.evaluate("alerts") == ["Loudly?"]


def test_a_disabled_person_is_sent_to_sign_in(service, signed_in_page):
    email = f"{secrets.token_hex(3)}@example.com"
    page = signed_in_page(service, email, "responder")
    page.expected_errors.append("WebSocket")
    page.goto("/history")
    service.admin.configure(people=[{"email": email, "enabled": False}])
    expect(page).to_have_url(re.compile(r"/sign-in\?next="))
    check_accessible(page)


def test_the_inbox_works_without_javascript(service, signed_in_page, ask):
    asked = ask("Deploy?", kind="approval")
    page = signed_in_page(service, java_script_enabled=False)
    page.goto("/")
    row(page, asked).click()
    approve(page)
    assert service.agent.wait(asked)["response"]["approved"]
