import re

import pytest

from adapters.twilio.whatsapp import TEMPLATE
from inbox.models import Delivery
from inbox.services.delivery import channel_fields
from tests.support.server import ROOT
from tests.support.vendors.twilio import SHARED_NUMBER


@pytest.fixture
def sms(connect):
    return connect("sms", people=[{"email": "a@example.com", "phone": "+1 (202) 555-0102"}])


@pytest.mark.parametrize("name", ["whatsapp", "whatsapp_template"])
def test_whatsapp_takes_the_same_replies(name, connect, send, agent):
    request, message = send(server := connect(name), "Deploy?\n\tTo     prod", kind="approval")

    assert server.text(f" {server.code_in(message).lower()}: 1") == "Approved."
    assert agent.read(request)["response"]["respondent"] == f"whatsapp:{SHARED_NUMBER}"


def test_whatsapp_cannot_approve_what_its_formatting_would_hide(connect, send):
    action = {"name": "shell", "arguments": {"command": "rm *cache*"}}
    _, message = send(server := connect("whatsapp"), kind="approval", action=action)

    assert "did not show everything" in server.press(message, 1)


def test_a_call_needs_twilios_signature_over_the_public_url(sms, send, agent):
    request, message = send(sms, kind="approval")
    form = {"MessageSid": "SM1", "From": SHARED_NUMBER, "Body": f"{sms.code_in(message)} 1"}
    url = "http://testserver/api/twilio/sms"

    assert sms.call_back(url, form, token="another").status_code == 403
    assert sms.call_back(f"{url}x", form).status_code == 403
    assert sms.web.post(url, data=form).status_code == 403
    assert sms.web.post(url, content=b"\xff&" * 5000).status_code == 422
    assert agent.read(request)["status"] == "pending"
    assert "Approved." in sms.call_back(f"{url}?via=console", form).text


def test_a_replay_is_dropped(sms, send, agent, admin):
    admin.configure(
        channels=[sms.channel()],
        routes={"a": {"steps": [{"channels": ["sms"], "people": ["a@example.com"]}]}},
    )
    request, message = send(sms, kind="approval", recipient="a")
    text = (f"{sms.code_in(message)} 1", message.to)
    person = Delivery.objects.get().person
    for is_active, told in ((False, "a@example.com has been disabled."), (True, None)):
        person.is_active = is_active
        person.save()
        assert sms.text(*text, MessageSid="SM1") == told

    assert agent.read(request)["status"] == "pending"


def test_a_code_works_only_from_its_own_number(sms, send, agent):
    request, message = send(sms, kind="approval")

    assert "Nothing was recorded" in sms.press(message, 1, "+12025550102")
    assert sms.press(message, 1, "+12025550177") is None
    assert agent.read(request)["status"] == "pending"


def test_guesses_are_limited_for_an_hour(sms, send, tick):
    _, message = send(sms, kind="approval")
    told = [sms.text(f"AA{number}AA 1") for number in range(11)]

    assert "Too many wrong codes" in told[9]
    assert told[10] is sms.press(message, 1) is None
    tick(3601)
    assert sms.press(message, 1) == "Approved."


def test_twilios_keywords_are_no_answers(sms, send, agent):
    request, _ = send(sms, options=["Yes", "Cancel", "Stop"])

    assert [sms.text(word) for word in ("Yes", " CANCEL", "stop", "help")] == [None] * 4
    assert agent.read(request)["status"] == "pending"


def test_an_undelivered_text_fails_and_starts_the_next_step(sms, sink, admin, send, agent, tick):
    steps = [{"channels": ["sms"]}, {"after_seconds": 900, "channels": ["hook"]}]
    admin.configure(channels=[sms.channel(), sink.channel()], routes={"r": {"steps": steps}})
    request, message = send(sms, recipient="r")
    sms.report(message, "sent")
    assert agent.read(request)["deliveries"][0]["status"] == "delivered"

    for status in ("undelivered", "undelivered", "sent"):
        assert sms.report(message, status, "30006").status_code == 204
    tick()
    text, hook = agent.read(request)["deliveries"]
    assert (text["status"], text["error"]) == ("failed", "The recipient's number is a landline.")
    assert hook["status"] == "delivered"


def test_a_messaging_service_and_the_deadline_are_passed_on(sms, use, send, monkeypatch):
    monkeypatch.setenv("TWILIO_REGION", "ie1")
    use(sms.channel(**{"from": "MG" + "0" * 32}))
    form = sms.forms[send(sms, timeout_seconds=600)[1].id]

    assert form["MessagingServiceSid"] == "MG" + "0" * 32
    assert 60 <= int(form["ValidityPeriod"]) <= 600


@pytest.mark.parametrize("name", ["whatsapp", "sms"])
@pytest.mark.parametrize(
    ("known_as", "replies_from"),
    [
        ("+52 55 1234 5678", "+5215512345678"),
        ("+52 1 55 1234 5678", "+5215512345678"),
        ("+54 11 2345 6789", "+5491123456789"),
        ("+54 9 11 2345 6789", "+541123456789"),
        ("+55 31 99688 3193", "+553196883193"),
        ("+225 07 48 12 34 56", "+22548123456"),
        ("+229 01 97 12 34 56", "+22997123456"),
    ],
)
def test_a_reply_counts_from_the_numbers_other_form(
    name, known_as, replies_from, connect, send, agent
):
    server = connect(
        name,
        people=[{"email": "a@example.com", "phone": known_as}],
        routes={"a": {"steps": [{"channels": [name], "people": ["a@example.com"]}]}},
    )
    request, message = send(server, kind="approval", recipient="a")

    assert "Start your reply with the code" in server.text("1", replies_from)
    assert server.press(message, 1, replies_from[:-1] + "0") is None
    assert server.press(message, 1, replies_from) == "Approved."
    assert agent.read(request)["response"]["respondent"] == "a@example.com"


def test_the_channels_own_number_has_another_form_too_but_a_landline_has_none(connect, use, send):
    server = connect("whatsapp")
    use(server.channel(to="+525512345678"))
    assert server.press(send(server, kind="approval")[1], 1, "+5215512345678") == "Approved."

    use(server.channel(to="+551131234567"))
    assert server.press(send(server, kind="approval")[1], 1, "+5511931234567") is None


@pytest.mark.parametrize("secret", [None, "a-shared-keys-secret"])
def test_a_call_may_be_signed_with_sha_256(sms, use, send, secret):
    use(sms.channel(signing_secret=secret))
    _, message = send(sms, kind="approval")
    form = {"MessageSid": "SM1", "From": SHARED_NUMBER, "Body": f"{sms.code_in(message)} 1"}
    url = "http://testserver/api/twilio/sms"

    assert sms.call_back(url, form, "another", "HMAC_SHA256").status_code == 403
    assert "Approved." in sms.call_back(url, form, secret, "HMAC_SHA256").text


@pytest.mark.parametrize("sender", ["Acme-Ops", "Acme", "R&D 24+7", "1Password"])
def test_texts_from_a_sender_name_carry_only_a_link(sms, use, send, sender):
    use(sms.channel(**{"from": sender}))
    for fields in ({"kind": "approval"}, {"options": ["a", "b"]}, {}):
        _, message = send(sms, **fields)
        assert "Reply" not in message.text
        assert "Open to answer: http://testserver/r/" in message.text

    assert sms.forms[message.id]["From"] == sender
    assert sms.report(message, "undelivered", "21612").status_code == 204


def test_the_suggested_template_says_what_it_is_for():
    before, between, after = re.split(r"\{\{[12]\}\}", TEMPLATE)

    assert "account" in before
    assert all(len(part.split()) >= 4 for part in (before, between, after))
    assert TEMPLATE in [step.text for step in channel_fields.setup_steps("whatsapp", None)]
    assert TEMPLATE in (ROOT / "docs/admin/channels/twilio.md").read_text()


def test_a_template_holds_a_question_of_some_length_whole(connect, send):
    _, message = send(server := connect("whatsapp_template"), "Why? " * 100, kind="approval")

    assert server.press(message, 1) == "Approved."
