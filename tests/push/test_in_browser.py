"""The real service worker in Chromium, given what the real service sent.

Chromium can subscribe only at Google, so a script stands in for that one call, and the message
that the push service decrypted is handed to the worker through DevTools.
"""

import json
import operator

import pytest
from playwright.sync_api import expect

from tests.support.browser import FULL_BROWSERS, PHONE, check_accessible
from tests.support.programs import eventually, find_program
from tests.support.vendors.push import PushService

pytestmark = pytest.mark.slow

_SUBSCRIBING = """
const kept = () => sessionStorage.subscription ? {
  ...JSON.parse(sessionStorage.subscription),
  toJSON: () => JSON.parse(sessionStorage.subscription),
  unsubscribe: async () => sessionStorage.removeItem("subscription"),
} : null;
PushManager.prototype.getSubscription = async () => kept();
PushManager.prototype.subscribe = async (options) => {
  sessionStorage.subscription = JSON.stringify(await subscribeAtPushService(options));
  return kept();
};
"""
# Chromium drops a notice after 25 seconds, which could lose one or pass for its being cleared.
_KEEP_SHOWN = """() => {
  const show = registration.showNotification.bind(registration);
  registration.showNotification = (title, more) =>
    show(title, { ...more, requireInteraction: true });
}"""
# Through the worker's own `listed`, since reading while a notice is being shown would lose it.
_SHOWN = """async () => (await listed())
  .map(({ title, body, silent }) => ({ title, body, silent }))"""
# Only a real click lets a worker focus or open a window, so those calls are noted instead.
_CLICK = """async () => {
  const opened = [];
  clients.openWindow = async (url) => opened.push(url);
  WindowClient.prototype.focus = async () => {};
  const [notification] = await listed();
  const event = new NotificationEvent("notificationclick", { notification });
  await new Promise((resolve) => {
    event.waitUntil = resolve;
    dispatchEvent(event);
  });
  return opened;
}"""


@pytest.fixture(scope="module")
def chromium_program():
    """The headless shell refuses notifications."""
    return find_program(*FULL_BROWSERS)


class Device:
    def __init__(self, page, pushes):
        self.page, self._pushes, self._handed = page, pushes, 0
        page.context.grant_permissions(["notifications"])
        page.expose_function("subscribeAtPushService", self._subscribe)
        page.add_init_script(_SUBSCRIBING)
        self.tools = page.context.new_cdp_session(page)
        self._registrations = []
        self.tools.on(
            "ServiceWorker.workerRegistrationUpdated",
            lambda event: self._registrations.extend(event["registrations"]),
        )
        self.tools.send("ServiceWorker.enable")

    @property
    def worker(self):
        context = self.page.context
        return (context.service_workers or [context.wait_for_event("serviceworker")])[0]

    def _subscribe(self, options):
        assert options["userVisibleOnly"]
        self.browser, self._handed = self._pushes.subscribe(options["applicationServerKey"]), 0
        keys = self.browser.fields
        return {"endpoint": keys.pop("endpoint"), "keys": keys}

    def turn_on(self, url):
        self.page.goto(url)
        self.page.get_by_role("button", name="Turn on notifications").click()
        expect(self.page.locator("#toast")).to_contain_text("Notifications are on")
        self.worker.evaluate(_KEEP_SHOWN)

    def next_push(self):
        push = eventually(lambda: self.browser.pushes[self._handed :])[0]
        self._handed += 1
        return push

    def receive(self):
        registration = self._registrations[-1]
        message = {
            "origin": registration["scopeURL"],
            "registrationId": registration["registrationId"],
            "data": json.dumps(self.next_push().data),
        }
        self.tools.send("ServiceWorker.deliverPushMessage", message)

    def shows(self, *words):
        def matching():
            shown = self.worker.evaluate(_SHOWN)
            texts = [f"{one['title']}\n{one['body']}" for one in shown]
            return len(texts) == len(words) and all(map(operator.contains, texts, words))

        eventually(matching)
        return self.worker.evaluate(_SHOWN)

    def click(self):
        return self.worker.evaluate(_CLICK)


@pytest.fixture(scope="module")
def pushes():
    with PushService() as service:
        yield service


@pytest.fixture
def under_a_path(new_service, pushes):
    service = new_service(ASKHUMAN_PUSH_HOSTS=pushes.host)
    service.home = f"{service.url}/ask/"
    service.environment["ASKHUMAN_PUBLIC_URL"] = service.home
    service.serve()
    return service


def test_from_one_tap_to_signing_out(under_a_path, pushes, signed_in_page):
    service, home = under_a_path, under_a_path.home
    page = signed_in_page(service, viewport=PHONE)
    phone = Device(page, pushes)
    phone.turn_on(home)
    manifest = json.loads(phone.tools.send("Page.getAppManifest")["data"])
    problems = phone.tools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {one["errorId"] for one in problems} <= {"in-incognito"}
    assert phone.tools.send("Page.getAppManifest")["manifest"]["scope"] == home
    for icon in manifest["icons"]:
        png = page.request.get(f"{home}static/app/{icon['src']}").body()
        assert icon["sizes"] == f"{int.from_bytes(png[16:20])}x{int.from_bytes(png[20:24])}"

    request = service.agent.ask("Refund <b>$40</b>?", kind="approval")
    phone.receive()
    assert not phone.shows("default needs approval\nRefund <b>$40</b>?")[0]["silent"]
    assert phone.click() == []
    expect(page).to_have_url(f"{home}requests/{request['id']}")
    expect(page.locator("#card")).to_contain_text("$40")
    phone.shows()

    # With another page open, a tap leaves it alone.
    second = service.agent.ask("Second?")
    phone.receive()
    phone.shows("Second?")
    assert phone.click() == [f"{home}requests/{second['id']}"]

    # An ending clears the notice while the inbox is in front, and otherwise replaces it.
    for is_in_front in (True, False):
        asked = service.agent.ask("Third?")
        phone.receive()
        phone.shows("Third?")
        phone.worker.evaluate(
            "(focused) => { clients.matchAll = async () => [{ focused }]; }", is_in_front
        )
        service.agent.cancel(asked)
        phone.receive()
        shown = phone.shows() if is_in_front else phone.shows("Withdrawn")
        assert all(one["silent"] for one in shown)

    # Where no ending is sent, the next notice clears what has ended, and so does the inbox.
    asked = service.agent.ask("Fourth?")
    phone.receive()
    phone.shows("Fourth?")
    service.agent.cancel(asked)
    phone.next_push()
    page.goto(home)
    phone.shows()

    # The browser loses its subscription, and the page gets another.
    lost = phone.browser
    page.evaluate("sessionStorage.removeItem('subscription')")
    with page.expect_response("**/subscribe"):
        page.goto(f"{home}account/devices")
    page.reload()
    check_accessible(page)
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("Sent a test to Chrome on Linux.")).to_be_visible()
    assert phone.browser is not lost
    phone.receive()
    phone.shows("A test from AskHuman")
    assert page.evaluate("caches.keys()") == []

    page.get_by_role("button", name="More").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    phone.shows()
    assert service.agent.ask()["deliveries"] == []


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("delete window.PushManager; navigator.standalone = false", "Add to Home Screen"),
        ("Object.defineProperty(window, 'isSecureContext', { value: false })", "only over HTTPS"),
    ],
    ids=["iOS", "plain HTTP"],
)
def test_the_inbox_says_what_a_browser_needs_until_told_not_to(
    service, signed_in_page, script, words
):
    page = signed_in_page(service, viewport=PHONE)
    page.add_init_script(script)
    page.goto("/")
    expect(page.get_by_text(words)).to_be_visible()
    expect(page.get_by_role("button", name="Turn on notifications")).to_be_hidden()

    page.get_by_role("button", name="Hide this offer").click()
    page.reload()
    expect(page.get_by_text(words)).to_be_hidden()
    page.goto("/account/devices")
    expect(page.get_by_text(words)).to_be_visible()
