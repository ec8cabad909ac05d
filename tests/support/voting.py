import httpx

from tests.support.browser import session_for

_CSRF = "a" * 32


def approve_signed_in(service, email, link):
    """Presses Approve on a reply link's page, in a browser where this person is signed in."""
    cookies = {
        "askhuman_session": session_for(service, email, "responder"),
        "askhuman_csrf": _CSRF,
    }
    form = {"choice": "approve", "csrfmiddlewaretoken": _CSRF}
    with httpx.Client(cookies=cookies, headers={"X-Requested-With": "card"}) as browser:
        return browser.post(link, data=form)
