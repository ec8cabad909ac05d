"""Hosts that send no key: the official client's OAuth flow, and a person who consents."""

import re
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from mcp.client.auth import OAuthClientProvider
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from inbox.services.accounts import oauth, owners
from inbox.services.common.errors import Unauthorized
from tests.gateway.rig import SHOP_HEADERS, connected, http_client, rule, text_of
from tests.support.browser import session_for

CALLBACK = "http://127.0.0.1:1/callback"
PING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
DISABLE = """
from inbox.models import Person
Person.objects.filter(email={email!r}).update(is_active=False)
"""


class Browser(httpx.Client):
    """A person's browser, and what the SDK's OAuth client needs around one."""

    def __init__(self, service, email, role="responder"):
        cookies = {"askhuman_session": session_for(service, email, role)}
        super().__init__(base_url=service.url, cookies=cookies, verify=False)
        self.tokens = self.client = None

    def consent(self, url, **fields):
        page = self.get(url, follow_redirects=True)
        token = re.search(r'name="csrfmiddlewaretoken" value="(.*?)"', page.text)[1]
        return self.post(page.url, data={"csrfmiddlewaretoken": token, "label": "Chat", **fields})

    def auth(self, url):
        async def visit(url):
            self.sent_back = dict(parse_qsl(urlsplit(self.consent(url).headers["Location"]).query))

        async def come_back():
            return AuthorizationCodeResult(**self.sent_back)

        described = OAuthClientMetadata(client_name="Chat", redirect_uris=[CALLBACK])
        return OAuthClientProvider(url, described, self, visit, come_back)

    def as_host(self, path, **fields):
        credentials = self.client.model_dump(include={"client_id", "client_secret"})
        return self.post(path, data={**credentials, **fields})

    def refresh(self):
        token = self.tokens.refresh_token
        return self.as_host("/oauth/token", grant_type="refresh_token", refresh_token=token)

    def status_at(self, path, token=None):
        headers = {"Authorization": f"Bearer {token or self.tokens.access_token}"}
        return self.post(
            path, json=PING, headers={**headers, "Accept": "application/json"}
        ).status_code

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


def signed_in_host(browser, path):
    url = f"{str(browser.base_url).rstrip('/')}{path}"
    return connected(http_client(url, auth=browser.auth(url)))


def authorization_url(browser, **changes):
    client = browser.post("/oauth/register", json={"redirect_uris": [CALLBACK]}).json()
    query = {"client_id": client["client_id"], "response_type": "code", "code_challenge": "x"}
    return httpx.URL("/oauth/authorize", params={**query, "state": "s", **changes})


@pytest.mark.both_stores
def test_consent_makes_a_personal_agent_that_stops_with_its_owner(service):
    browser = Browser(service, "leaver@example.com")
    with signed_in_host(browser, "/mcp") as host:
        asked = host.call("ask_human", question="Lunch?").structured_content
    [request] = [one for one in service.admin.requests() if one["id"] == asked["id"]]
    assert request["agent"] == "Chat of leaver@example.com"
    assert browser.status_at("/mcp") == 200
    assert browser.status_at("/mcp", browser.tokens.refresh_token) == 401
    assert browser.status_at("/v1/requests") == 401
    service.shell(DISABLE.format(email="leaver@example.com"))
    assert browser.status_at("/mcp") == 401
    assert browser.refresh().json()["error"] == "invalid_grant"


def test_a_token_is_for_one_server_and_can_be_renewed_once_and_revoked(service, shop_url):
    upstream = {"url": shop_url, "headers": SHOP_HEADERS}
    upstreams = {"shop": upstream, "other": upstream}
    service.admin.configure(upstreams=upstreams, rules=[rule("shop.look", "allow")])
    browser = Browser(service, "user@example.com")
    with signed_in_host(browser, "/mcp/shop") as host:
        assert text_of(host.call("look")) == "look is done."
    assert [browser.status_at(path) for path in ("/mcp/other", "/mcp")] == [401, 401]
    renewed = browser.refresh().json()
    assert browser.refresh().json()["error"] == "invalid_grant"
    assert browser.status_at("/mcp/shop", renewed["access_token"]) != 401
    browser.as_host("/oauth/revoke", token=renewed["refresh_token"])
    assert browser.status_at("/mcp/shop", renewed["access_token"]) == 401


def test_a_member_reaches_a_server_only_if_it_is_opened_to_members(service, shop_url):
    browser = Browser(service, "member@example.com", "member")
    url = authorization_url(browser, resource=f"{service.url}/mcp/shop")
    service.admin.configure(upstreams={"shop": {"url": shop_url}})
    assert "No server named shop is open to the agent" in browser.consent(url).text
    service.admin.configure(upstreams={"shop": {"url": shop_url, "open_to_members": True}})
    assert "code=" in browser.consent(url).headers["Location"]


def test_the_host_is_told_of_a_refusal_and_only_at_its_own_address(service):
    browser = Browser(service, "user@example.com")
    refused = browser.consent(authorization_url(browser), do="refuse")
    assert refused.headers["Location"] == f"{CALLBACK}?error=access_denied&state=s"
    elsewhere = authorization_url(browser, redirect_uri="https://other.example.com/callback")
    assert browser.get(elsewhere).status_code == 400
    other_port = authorization_url(browser, redirect_uri="http://127.0.0.1:2/callback")
    assert "/consent?" in browser.get(other_port).headers["Location"]
    foreign = authorization_url(browser, resource="https://other.example.com/mcp")
    assert "error=invalid_target" in browser.get(foreign).headers["Location"]
    assert browser.get("/consent?ticket=aho_%C3%A9").status_code == 410
    for address in ("http://other.example.com/", "javascript:alert(1)"):
        assert browser.post("/oauth/register", json={"redirect_uris": [address]}).status_code == 400


@pytest.mark.slow
def test_a_host_finds_its_way_under_a_sub_path(new_service):
    service = new_service()
    service.environment["ASKHUMAN_PUBLIC_URL"] = f"{service.url}/ask"
    service.serve()
    with signed_in_host(Browser(service, "user@example.com"), "/ask/mcp") as host:
        assert host.do("list_tools").tools


def test_a_refresh_token_that_comes_back_later_ends_the_connection(new_person, tick):
    person = new_person("user@example.com")
    oauth.register("host", "{}")
    code = oauth.consent(oauth.Ticket(client_id="host"), person, owners.personal_agent(person, "A"))
    _, first = oauth.renew(oauth.opened(code, "code"))
    access, _ = oauth.renew(oauth.opened(first, "refresh"))
    assert oauth.authenticate(access, "/mcp").owner == person
    tick(61)
    with pytest.raises(Unauthorized):
        oauth.renew(oauth.opened(first, "refresh"))
    with pytest.raises(Unauthorized):
        oauth.authenticate(access, "/mcp")
