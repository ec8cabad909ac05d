"""Turning push on in a browser, and everything that turns it off again."""

import io

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from inbox.models import Device, Person, clock
from inbox.services.accounts import people, sessions
from inbox.services.common import vault
from inbox.services.configuration import devices
from inbox.services.operations import archive, restoring
from tests.support.browser import PASSWORD

EMAIL, OTHER = "a@example.com", "b@example.com"
SUBSCRIBE = "/account/devices/subscribe"


def sign_in(client, email=EMAIL):
    assert client.post("/sign-in", {"email": email, "password": PASSWORD}).status_code == 302
    return client


@pytest.fixture
def new_browser(pushes, new_person):
    """Gives a client that is signed in, with push turned on."""
    for email in (EMAIL, OTHER):
        people.set_password(new_person(email), PASSWORD)

    def new_browser(email=EMAIL):
        client = sign_in(Client(headers={"User-Agent": "(iPhone) Safari/604.1"}), email)
        client.push = pushes.subscribe(devices.public_key())
        assert client.post(SUBSCRIBE, client.push.fields).status_code == 200
        client.device = Device.objects.get(endpoint=client.push.endpoint)
        return client

    return new_browser


@pytest.fixture
def phone(new_browser):
    return new_browser()


def left():
    return set(Device.objects.all())


def test_a_person_tests_and_removes_only_their_own_devices(phone, new_browser):
    other = new_browser(OTHER)
    for do in ("test", "remove"):
        other.post("/account/devices", {"device": phone.device.pk, "do": do})
    assert (phone.push.pushes, len(left())) == ([], 2)

    page = phone.post("/account/devices", {"device": phone.device.pk, "do": "test"}, follow=True)
    assert "Sent a test to Safari on iPhone." in page.text
    assert phone.push.pushes[0].data["title"] == "A test from AskHuman"
    phone.post("/account/devices", {"device": phone.device.pk, "do": "remove"})
    assert left() == {other.device}


def test_a_failed_test_says_why(phone):
    phone.push.reply = (403, {}, b"an inner detail")
    page = phone.post("/account/devices", {"device": phone.device.pk, "do": "test"}, follow=True)

    assert "The last one failed. The provider answered with HTTP 403" in page.text
    assert "an inner detail" not in page.text


def test_signing_out_stops_that_device_alone(phone, new_browser):
    laptop = new_browser()
    phone.post("/sign-out")

    assert left() == {laptop.device}


def test_ending_a_session_stops_its_device_even_after_signing_in_again(phone, new_browser):
    sign_in(phone)
    assert Device.objects.get().is_signed_in
    laptop = new_browser()
    laptop.post("/account/security", {"end": "others"})

    assert left() == {laptop.device}


def test_a_new_password_stops_the_other_devices(phone, new_browser):
    laptop, password = new_browser(), "another long password"
    fields = {"current": PASSWORD, "password": password, "repeated": password}
    assert laptop.post("/account", fields).status_code == 302

    assert left() == set(sessions.devices_of([laptop.session.session_key])) == {laptop.device}


@pytest.mark.parametrize("has_lapsed", [False, True])
def test_another_person_signing_in_stops_the_device(phone, has_lapsed):
    if has_lapsed:
        del phone.cookies["askhuman_session"]
    sign_in(phone, OTHER)

    assert not left()


def test_a_device_is_signed_in_no_longer_than_its_session(phone):
    Session.objects.update(expire_date=(soon := clock.after(3600)))
    phone.post(SUBSCRIBE, {**phone.push.fields, "again": "yes"})

    assert Device.objects.get().signed_in_until == soon


def test_signing_in_again_brings_the_details_back(phone):
    Device.objects.update(signed_in_until=phone.device.created_at)
    del phone.cookies["askhuman_session"]
    sign_in(phone)

    assert Device.objects.get().is_signed_in


@pytest.mark.parametrize(
    "end",
    [
        lambda person: people.disable(person, actor="test"),
        lambda person: sessions.reset(person, actor="test"),
        lambda _: sessions.end_all_but_those_of("https://sso.example.com"),
        lambda _: restoring.make_safe(actor="test"),
    ],
    ids=["disabled", "sign-in reset", "single sign-on required", "restored"],
)
def test_losing_access_stops_every_device(phone, end):
    end(Person.objects.get(email=EMAIL))

    assert not left()


def test_a_browser_has_one_subscription_and_a_person_a_few(phone, pushes, monkeypatch, new_browser):
    monkeypatch.setattr(devices, "MOST_FOR_A_PERSON", 1)
    renewed = pushes.subscribe(devices.public_key())
    phone.post(SUBSCRIBE, renewed.fields)
    refused = sign_in(Client()).post(SUBSCRIBE, phone.push.fields)

    assert Device.objects.get().endpoint == renewed.endpoint
    assert "Remove one" in refused.text


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"endpoint": ""}, "not a URL"),
        ({"endpoint": "https://push.test/a\0"}, "not a URL"),
        ({"endpoint": "https://[push.test/a"}, "cannot be used"),
        ({"endpoint": "http://localhost/a"}, "https://"),
        ({"endpoint": "https://a@push.test/a"}, "https://"),
        ({"endpoint": "https://localhost/a"}, "private"),
        ({"endpoint": "https://127.0.0.1/a"}, "private"),
        ({"endpoint": "https://[::1]/a"}, "private"),
        ({"p256dh": "AAAA"}, "keys"),
        ({"auth": "é"}, "keys"),
    ],
)
def test_a_subscription_that_cannot_work_is_refused(phone, fields, words):
    response = phone.post(SUBSCRIBE, {**phone.push.fields, **fields})

    assert response.status_code == 422
    assert words in response.text
    assert left() == {phone.device}


def test_a_device_learns_only_of_its_persons_waiting_requests(phone, admin, agent):
    admin.configure(routes={"other": {"steps": [{"people": [OTHER]}]}})
    waiting, ended, hidden = agent.ask(), agent.ask(), agent.ask(recipient="other")
    agent.cancel(ended)
    ids = [waiting["id"], ended["id"], hidden["id"], "nonsense"]

    assert phone.get("/account/devices/waiting", {"id": ids}).json() == {"ids": [waiting["id"]]}


def test_the_key_is_the_installations_own(phone, monkeypatch):
    key = devices.public_key()
    vault.data_key.cache_clear()
    assert devices.public_key() == key

    monkeypatch.setattr(vault, "data_key", lambda: b"another installation's")
    assert devices.public_key() != key


def test_an_export_holds_the_device_and_no_secret_of_its_browser(phone, monkeypatch):
    monkeypatch.setattr(archive, "snapshot", io.StringIO)  # the test is in a transaction
    archive.write(file := io.StringIO())

    assert phone.push.endpoint in file.getvalue()
    assert phone.push.fields["auth"] not in file.getvalue()
    assert phone.session.session_key not in file.getvalue()
