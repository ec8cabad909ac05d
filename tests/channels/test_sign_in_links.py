import logging
import re

import pytest

from askhuman_site.logs import Formatter
from inbox.models import Delivery, Event
from inbox.services.common.errors import NotFound
from inbox.services.delivery import sign_in_links
from inbox.services.lifecycle import reading


@pytest.fixture
def person(new_person):
    return new_person("a@example.com", phone="+12025550102")


def token_in(text):
    return re.search(r"http://testserver/sign-in/([\w-]+)", text)[1]


def test_a_link_can_be_checked_often_and_spent_once(person):
    token = token_in(sign_in_links.make(person, next_path="/history"))
    older = token_in(sign_in_links.make(person))
    assert sign_in_links.check(token) == sign_in_links.check(token)

    link = sign_in_links.spend(token)
    assert (link.person, link.next_path) == (person, "/history")
    for dead in (token, older, token[:-1], "", "\xe9"):
        with pytest.raises(NotFound):
            sign_in_links.spend(dead)


@pytest.mark.parametrize("change", [{"enabled": False}, {"phone": "+12025550103"}, {}])
def test_a_link_dies_with_its_person_their_number_or_time(person, new_person, tick, change):
    token = token_in(sign_in_links.make(person))
    new_person(person.email, **change)
    tick(0 if change else 31 * 60)

    with pytest.raises(NotFound):
        sign_in_links.check(token)


def test_a_link_goes_to_the_address_that_was_typed(person, mail, stand_in, use, tick):
    assert not sign_in_links.can_send()
    use((sms := stand_in("sms")).channel(), mail.channel())
    for address in (" A@Example.com ", "+1 202-555-0102", "b@example.com", "", "\0@", "12"):
        assert sign_in_links.send(address) is None
    tick()

    [text], [email] = sms.messages, mail.messages
    assert (text.to, email["To"]) == (person.address("phone"), person.email)
    stored = str([*Delivery.objects.values(), *Event.objects.values()])
    for body in (text.text, email.get_body("plain").get_content()):
        assert sign_in_links.check(token_in(body)).person == person
        assert token_in(body) not in stored


def test_nobody_can_be_sent_links_without_end(person, mail, use, tick):
    use(mail.channel())
    for _ in range(7):
        sign_in_links.send(person.email)
    tick()
    assert len(mail.messages) == 5

    tick(15 * 60)
    sign_in_links.send(person.email)
    tick()
    assert len(mail.messages) == 6


def test_a_personal_reply_link_goes_only_to_someone_who_is_asked(person, mail, admin, agent, tick):
    admin.configure(
        channels=[mail.channel()],
        people=[{"email": "b@example.com"}],
        routes={"a": {"steps": [{"people": [person.email]}]}},
    )
    request = agent.ask(recipient="a")
    for address in (person.email, "b@example.com", "c@example.com"):
        sign_in_links.send_reply_link(reading.get(request["id"]), address)
    tick()

    assert [message["To"] for message in mail.messages] == [person.email]
    assert mail.reply_url(person.email)
    assert agent.read(request)["deliveries"] == []


def test_logs_hide_the_token(person):
    url = sign_in_links.make(person)
    line = Formatter().format(logging.makeLogRecord({"msg": f"GET {url} failed"}))

    assert "/sign-in/[hidden] failed" in line
