"""What the browser tests of several pages share."""

from playwright.sync_api import expect

from tests.support.programs import eventually

NETWORK_ERRORS = "ERR_FAILED|ERR_INTERNET_DISCONNECTED|WebSocket"


def expect_open(page, request):
    card = page.locator("#pane:not([inert]) #card")
    expect(card).to_have_attribute("data-request", request["id"])


def row(page, request):
    return page.locator(f"#rows [data-id='{request['id']}']")


def answer(page, text):
    page.locator("#answer").fill(text)
    page.get_by_role("button", name="Send answer").click()


class HeldPosts:
    """Holds a page's posts to an address, until the test says what the network does with each."""

    def __init__(self, page, pattern):
        self._page, self._held = page, []
        page.expected_errors.append(NETWORK_ERRORS)
        page.route(pattern, self._hold)

    def _hold(self, route):
        if route.request.method == "POST":
            self._held.append(route)
        else:
            route.fallback()

    def next(self):
        eventually(lambda: self._page.evaluate("0") or self._held)
        return self._held.pop(0)

    def lose_reply(self):
        route = self.next()
        route.fetch()
        route.abort()
