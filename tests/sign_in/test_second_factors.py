import re
from urllib.parse import urlsplit

import pytest
from allauth.mfa.models import Authenticator
from django.core.management import call_command
from django.test import Client

from inbox.models import Event, Person
from inbox.services.accounts import people
from inbox.services.delivery import sign_in_links
from inbox.services.operations import installation, restoring
from tests.sign_in.steps import (
    ADD_APP,
    ADD_PASSKEY,
    EMAIL,
    App,
    Passkey,
    is_signed_in,
    options_in,
    sign_in,
)

NEW_PASSWORD = {"password": "another long phrase", "repeated": "another long phrase"}


def link_for(person, **options):
    person.refresh_from_db()
    return urlsplit(sign_in_links.make(person, **options)).path


def copy_of(client):
    copy = Client()
    copy.cookies.load({name: cookie.value for name, cookie in client.cookies.items()})
    return copy


@pytest.mark.parametrize("way", ["password", "sign_in", "invitation", "reset"])
def test_nothing_goes_round_a_second_factor(person, client, way):
    app = App().add(sign_in(then=ADD_APP))
    if way == "password":
        sign_in(client)
    else:
        client.post(link_for(person, purpose="password" if way == "reset" else way))
    assert not is_signed_in(client)
    assert "not accepted" in client.post("/second-factor", {"code": "nonsense"}).text
    client.post("/second-factor", {"code": app.code()})
    assert is_signed_in(client)


def test_a_code_works_once_and_guesses_are_counted(person):
    app = App().add(sign_in(then=ADD_APP))
    assert app.secret not in str(Authenticator.objects.get(type="totp").data)
    code, first, second = app.code(), sign_in(), sign_in()
    for client in (first, second):
        client.post("/second-factor", {"code": code})
    assert (is_signed_in(first), is_signed_in(second)) == (True, False)
    for _ in range(10):
        page = sign_in().post("/second-factor", {"code": "nonsense"})
    assert "Too many wrong tries" in page.text


def test_a_passkey_is_a_second_factor_and_signs_in_by_itself(person, client):
    passkey = Passkey().add(sign_in(then=ADD_PASSKEY))
    other = sign_in(then="/history")
    options = options_in(other.get(other.last.url))["request_options"]
    assert other.post("/second-factor", {"credential": passkey.sign(options)}).url == "/history"
    assert passkey.sign_in(client).url == "/"
    assert is_signed_in(client)
    client.post(link_for(person))
    assert not is_signed_in(client)


def test_recovery_codes_are_shown_once_and_work_once(person):
    owner = sign_in(then=ADD_PASSKEY)
    Passkey().add(owner)
    first_look, second_look = (owner.get("/account/security/codes").text for _ in range(2))
    code = re.search(r"\b(\d{8}) \d{8}\b", first_look)[1]
    assert code not in second_look
    clients = [sign_in(), sign_in()]
    for client in clients:
        client.post("/second-factor", {"code": code})
    assert list(map(is_signed_in, clients)) == [True, False]


def test_a_session_alone_changes_no_way_of_signing_in(person):
    owner = sign_in()
    copy = copy_of(owner)
    for path in (ADD_PASSKEY, ADD_APP, "/account/security/codes/new", "/account/security/connect"):
        assert copy.get(path).url.startswith("/sign-in?next=")
        assert copy.post(path).url.startswith("/sign-in?next=")
    Passkey().add(sign_in(owner))
    assert not is_signed_in(copy)
    assert copy_of(owner).get(ADD_PASSKEY).url.startswith("/sign-in?next=")
    added = Event.objects.filter(type="person.factor_added").earliest("pk")
    assert added.detail == {"email": EMAIL, "factor": "passkey", "name": "Laptop"}


def test_a_session_alone_sets_no_first_password(new_person, client):
    person = new_person(EMAIL)
    client.post(link_for(person))
    client.post("/account", NEW_PASSWORD)
    assert not Person.objects.get().has_usable_password()
    client.post(link_for(person))
    assert client.post("/account", NEW_PASSWORD).status_code == 302


def test_a_person_sees_and_ends_their_own_sessions(person, new_person):
    people.set_password(new_person("other@example.com"), "correct horse battery")
    colleague, phone, laptop = sign_in(email="other@example.com"), sign_in(), sign_in()
    tablet = sign_in(Client(headers={"User-Agent": "Mozilla/5.0 (iPad) Safari/605"}))
    page = laptop.get("/account/security").text
    assert "Safari on iPad" in page
    newest, _ = re.findall(r'name="end" value="(\d+)"', page)
    colleague.post("/account/security", {"end": newest})
    assert is_signed_in(tablet)
    laptop.post("/account/security", {"end": newest})
    assert list(map(is_signed_in, (tablet, phone))) == [False, True]
    laptop.post("/account/security", {"end": "others"})
    assert list(map(is_signed_in, (phone, laptop, colleague))) == [False, True, True]


def test_the_host_lets_in_someone_who_lost_their_factors(person, monkeypatch):
    monkeypatch.setattr(installation, "prepare", lambda: None)
    lost = sign_in(then=ADD_PASSKEY)
    Passkey().add(lost)
    call_command("user", "reset", EMAIL)
    assert (is_signed_in(lost), is_signed_in(sign_in())) == (False, True)


def test_a_restore_brings_back_no_passkey(person, client):
    passkey = Passkey().add(sign_in(then=ADD_PASSKEY))
    restoring.make_safe(actor="host:test")
    assert passkey.sign_in(client).status_code == 403
    people.confirm(Person.objects.all(), actor="host:test")
    passkey.sign_in(client)
    assert not is_signed_in(client)
