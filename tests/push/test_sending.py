"""What reaches a person's devices, through a push service that checks and decrypts it."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from adapters.devices import Subscription
from inbox.models import Delivery, Device
from inbox.services.configuration import config
from inbox.services.delivery import channels, sign_in_links
from tests.support.vendors.push import PushService, decrypt, from_base64

EMAIL = "a@example.com"


@pytest.fixture
def person(new_person):
    return new_person(EMAIL)


@pytest.fixture
def phone(pushes, person):
    return pushes.add_device(person)


def test_the_stand_in_decrypts_the_example_in_rfc_8291():
    body = from_base64(
        "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWA"
        "mS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxs"
        "j_Qulcy4a-fN"
    )
    number = int.from_bytes(from_base64("q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94"))
    key, secret = ec.derive_private_key(number, ec.SECP256R1()), "BTBZMqHH6r4Tts7J_aSIgg"

    assert decrypt(body, key, from_base64(secret)) == b"When I grow up, I want to be a watermelon"


@pytest.mark.parametrize("urgency", ["low", "normal", "high"])
def test_a_request_is_pushed_with_nothing_configured(phone, agent, tick, urgency):
    request = agent.ask("Deploy?", urgency=urgency, timeout_seconds=5000)
    tick()

    [push] = phone.pushes
    assert push.data["title"] == "default has a question"
    assert push.data["body"].startswith("Deploy?\n")
    assert push.data["path"] == f"requests/{request['id']}"
    assert "/r/" not in json.dumps(push.data)
    assert push.headers["urgency"] == urgency
    assert 4000 < int(push.headers["ttl"]) < 5000
    assert agent.read(request)["deliveries"][0]["status"] == "delivered"


def test_a_private_route_reaches_only_its_people(pushes, phone, new_person, admin, agent, tick):
    other = pushes.add_device(new_person("b@example.com", role="admin"))
    admin.configure(routes={"theirs": {"steps": [{"people": [EMAIL]}], "link_only": True}})
    agent.ask("Layoffs?", recipient="theirs")
    tick()

    assert other.pushes == []
    assert "Layoffs" not in json.dumps(phone.pushes[0].data)


def test_each_push_service_gets_a_token_of_its_own(phone, person, agent, tick, settings):
    settings.PUBLIC_URL = "https://ask.example.com:8443/inbox"
    with PushService() as second:
        laptop = second.add_device(person)
        agent.ask()
        tick()

    assert phone.pushes[0].claims["aud"] != laptop.pushes[0].claims["aud"]
    assert phone.pushes[0].claims["sub"] == "https://ask.example.com"


@pytest.mark.parametrize(("status", "is_kept"), [(404, False), (410, False), (503, True)])
def test_a_failing_device_does_not_fail_the_others(pushes, person, agent, tick, status, is_kept):
    dead, phone = pushes.add_device(person), pushes.add_device(person)
    dead.reply = (status, {}, b"")
    request = agent.ask()
    tick()

    assert len(phone.pushes) == 1
    assert agent.read(request)["deliveries"][0]["status"] == "delivered"
    assert Device.objects.filter(endpoint=dead.endpoint).exists() == is_kept


def test_a_device_that_missed_a_notice_is_tried_again_alone(pushes, phone, person, agent, tick):
    laptop = pushes.add_device(person)
    phone.reply = (503, {}, b"")
    request = agent.ask()
    tick()
    tick(5)
    phone.reply = None
    tick(20)

    assert [push.data for push in phone.pushes] == [push.data for push in laptop.pushes]
    assert [one["status"] for one in agent.read(request)["deliveries"]] == ["delivered"]
    agent.cancel(request)
    tick()
    assert (len(phone.pushes), len(laptop.pushes)) == (2, 2)


def test_a_pause_holds_for_its_device_alone(pushes, phone, new_person, agent, tick):
    other = pushes.add_device(new_person("b@example.com"))
    phone.reply = (429, {"Retry-After": "120"}, b"")
    agent.ask()
    tick()
    phone.reply = None
    agent.ask()
    tick(60)
    assert (len(phone.pushes), len(other.pushes)) == (0, 2)

    tick(61)
    assert len(phone.pushes) == 2


def test_a_route_moves_on_when_the_last_device_is_gone(pushes, phone, sink, admin, agent, tick):
    first = {"channels": ["push"], "people": [EMAIL]}
    steps = [first, {"after_seconds": 900, "channels": ["hook"]}]
    admin.configure(channels=[pushes.channel(), sink.channel()], routes={"r": {"steps": steps}})
    phone.reply = (410, {}, b"")
    agent.ask(recipient="r")
    tick()
    tick()

    assert (len(pushes.calls), len(sink.calls)) == (1, 1)


def test_a_flood_folds_into_a_digest(phone, agent, tick):
    for _ in range(13):
        agent.ask()
    tick()
    tick(63)

    assert len(phone.pushes) == 11
    assert phone.pushes[-1].data["title"] == "3 more requests from default"


def test_an_ending_replaces_the_notice_once_after_reminders(phone, admin, agent, tick):
    admin.configure(routes={"theirs": {"remind_every_seconds": 60}})
    request = agent.ask(kind="approval", recipient="theirs")
    tick()
    tick(61)
    tick()
    admin.answer(request, approved=True, respondent="oncall")
    tick()

    first, reminder, ending = phone.pushes
    assert "Reject" not in first.data["body"]
    assert reminder.data["title"].startswith("Reminder")
    assert ending.data["ended"]
    assert ending.data["body"].startswith("Approved by oncall")
    assert (ending.data["tag"], ending.headers["topic"]) == (request["id"], first.headers["topic"])


def test_safari_is_sent_nothing_when_a_request_ends(phone, agent, tick, monkeypatch):
    assert not Subscription("https://web.push.apple.com/a", "", "").can_replace
    monkeypatch.setattr(Subscription, "can_replace", False)
    request = agent.ask()
    tick()
    agent.cancel(request)
    tick()

    assert len(phone.pushes) == 1
    assert not Delivery.objects.filter(status="pending").exists()


def test_a_device_whose_session_ran_out_is_told_without_details(phone, agent, tick):
    tick(15 * 86400, work=False)
    request = agent.ask("Layoffs?")
    tick()

    [push] = phone.pushes
    assert push.data["path"].endswith(request["id"])
    assert "Layoffs" not in json.dumps(push.data)


def test_an_admin_can_switch_push_off(pushes, phone, admin, agent, tick):
    admin.configure(channels=[{**pushes.channel(), "enabled": False}])
    request = agent.ask()
    tick()

    assert (phone.pushes, agent.read(request)["unreached"]) == ([], False)


def test_a_channel_that_was_named_push_keeps_its_name(phone, sink, admin, agent, tick):
    admin.configure(channels=[sink.channel("push")], default_channels=["push"])
    agent.ask()
    tick()

    assert (len(sink.calls), len(phone.pushes)) == (1, 1)


def test_a_channels_test_goes_to_the_admins_devices(pushes, phone, person, admin):
    admin.configure(channels=[pushes.channel()])
    channels.send_test(config.current().channel("push"), person)

    assert phone.pushes[0].data["title"] == "A test from AskHuman"
    assert not sign_in_links.can_send()


def test_an_error_does_not_keep_the_subscriptions_address(phone, agent, tick):
    phone.reply = (400, {}, f"Bad request for {phone.endpoint}".encode())
    agent.ask()
    tick()

    detail = Delivery.objects.get().error_detail
    assert "Bad request" in detail
    assert "a-secret" not in detail
