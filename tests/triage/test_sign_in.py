from urllib.parse import urlsplit

import pytest
from django.db import OperationalError
from django.test import Client

from inbox.models import Event, Person
from inbox.services.accounts import keys, people
from inbox.services.delivery import sign_in_links
from tests.support.browser import PASSWORD

EMAIL = "oncall@example.com"
NEW_PASSWORD = {"password": "another long phrase", "repeated": "another long phrase"}


@pytest.fixture
def person(new_person):
    person = new_person(EMAIL)
    people.set_password(person, PASSWORD)
    return person


def sign_in(client, email=EMAIL, password=PASSWORD, path="/sign-in", **options):
    return client.post(path, {"email": email, "password": password}, **options)


def is_signed_in(client):
    return client.get("/account").status_code == 200


def link_for(person, **options):
    return urlsplit(sign_in_links.make(person, **options)).path


def test_the_set_up_link_makes_one_admin(installation, client):
    path = f"/setup/{people.setup_token()}"
    given = {"email": " Admin@Example.com ", "password": PASSWORD, "repeated": PASSWORD}
    assert client.get("/setup/guessed").status_code == 404
    assert client.post(path, given).url == "/"
    assert Person.objects.get(email="admin@example.com").is_admin
    assert is_signed_in(client)
    assert Client().post(path, {**given, "email": "second@example.com"}).status_code == 404


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"email": "nobody"}, "not an email address"),
        ({"password": "short", "repeated": "short"}, "too short"),
        ({"password": "password123", "repeated": "password123"}, "too common"),
        ({"repeated": "something else"}, "differ"),
        ({"name": "a\0b"}, "Null characters"),
    ],
)
def test_set_up_says_what_is_wrong(installation, client, change, words):
    given = {"email": EMAIL, "password": PASSWORD, "repeated": PASSWORD, **change}
    response = client.post(f"/setup/{people.setup_token()}", given)
    assert (response.status_code, words in response.text) == (422, True)
    assert not Person.objects.exists()


def test_a_visitor_comes_back_to_the_page_that_they_asked_for(person, client):
    path = client.get("/account?a=1").url
    assert sign_in(client, " OnCall@example.com", path=path).url == "/account?a=1"
    client.post("/sign-out")
    assert not is_signed_in(client)


@pytest.mark.parametrize("path", ["//example.com", "https://example.com", "/\\example.com", "x"])
def test_signing_in_never_leads_to_another_site(person, client, path):
    assert sign_in(client, query_params={"next": path}).url == "/"


def test_a_disabled_person_is_out(person, new_person, client):
    sign_in(client)
    new_person(EMAIL, enabled=False)
    assert not is_signed_in(client)
    assert sign_in(client).status_code == 422


def test_guesses_lock_the_account_alone_whatever_address_they_claim(person, new_person, client):
    people.set_password(new_person("other@example.com"), PASSWORD)
    for number in range(10):
        address = {"X-Forwarded-For": f"192.0.2.{number}", "User-Agent": str(number)}
        sign_in(client, EMAIL.upper() if number % 2 else EMAIL, "wrong", headers=address)
    locked = sign_in(client)
    assert (locked.status_code, "Too many wrong passwords" in locked.text) == (429, True)
    assert sign_in(Client(), "other@example.com").status_code == 302
    client.post(link_for(person))
    assert is_signed_in(client)


def test_an_admin_token_signs_in_until_it_is_revoked(admin, agent, client):
    refused = client.post("/sign-in?with=token", {"token": agent.key})
    assert "cannot sign in" in refused.text
    client.post("/sign-in?with=token", {"token": f" {admin.key}\n"})
    assert is_signed_in(client)
    assert client.post("/account", NEW_PASSWORD).status_code == 200
    assert not Person.objects.get().has_usable_password()
    keys.revoke(admin.key.split("_")[1], actor="test")
    assert not is_signed_in(client)


def test_opening_a_link_does_not_spend_it(person, client):
    path = link_for(person, next_path="/account")
    assert [client.head(path).status_code, client.get(path).status_code] == [200, 200]
    assert not is_signed_in(client)
    assert client.post(path).url == "/account"
    assert Client().post(path).status_code == 404


def test_a_forgotten_password_is_replaced_by_mail(person, admin, mail, tick, client):
    admin.configure(channels=[mail.channel()])
    pages = [
        client.post("/sign-in?with=reset", {"address": address})
        for address in (EMAIL, "stranger@example.com")
    ]
    assert all("a link is on its way" in page.text for page in pages)
    tick()
    [message] = mail.messages
    [url] = {
        word for word in message.get_body("plain").get_content().split() if "/sign-in/" in word
    }
    assert client.post(urlsplit(url).path).url == "/account"
    assert client.post("/account", NEW_PASSWORD).status_code == 302
    assert sign_in(Client(), password=NEW_PASSWORD["password"]).status_code == 302


def test_a_link_stands_in_for_the_old_password_only_briefly(person, tick, client):
    client.post(link_for(person, purpose="password"))
    tick(16 * 60)
    assert client.post("/account", NEW_PASSWORD).status_code == 422


def test_changing_a_password_takes_the_old_one_and_signs_other_browsers_out(person, client):
    other = Client()
    sign_in(other)
    sign_in(client)
    assert client.post("/account", {**NEW_PASSWORD, "current": "wrong"}).status_code == 422
    assert client.post("/account", {**NEW_PASSWORD, "current": PASSWORD}).status_code == 302
    assert (is_signed_in(client), is_signed_in(other)) == (True, False)
    assert Event.objects.latest("pk").type == "person.password_set"


def test_error_pages_say_what_happened(person, client, monkeypatch):
    assert "no page at this address" in client.get("/nowhere").text
    stale = sign_in(Client(enforce_csrf_checks=True))
    assert (stale.status_code, "nothing was changed" in stale.text) == (403, True)

    client.raise_request_exception = False
    for error, status, words in (
        (OperationalError("a secret"), 503, "database is not available"),
        (KeyError("a secret"), 500, "its log says why"),
    ):

        def fail(error=error):
            raise error

        monkeypatch.setattr(sign_in_links, "can_send", fail)
        page = client.get("/sign-in")
        assert (page.status_code, words in page.text) == (status, True)
        assert "a secret" not in page.text
