"""Who may write to an agent, and who reads what it says back."""

import pytest

from inbox.models import Agent, Request
from inbox.services.common.errors import Forbidden
from inbox.services.conversations import conversations, writing
from inbox.services.lifecycle import access
from inbox.services.lifecycle.access import Responder
from tests.conversations.talk import poll, say


@pytest.fixture
def finance(new_person, admin):
    person = new_person("finance@example.com")
    admin.configure(
        routes={"private": {"steps": [{"people": [person.email]}]}},
        rules=[{"name": "free", "action": "read", "effect": "allow"}],
    )
    return person


@pytest.fixture
def bystander(new_person):
    return new_person("bystander@example.com")


def write(person, name, text="Hello"):
    conversation = conversations.named(Agent.objects.get(name="default"), name, person)
    return writing.write(conversation, Responder.in_browser(person), text)[0]


def read_by(person):
    return [one.text for one in access.messages_visible_to(person).order_by("sequence")]


def test_only_admins_and_those_who_were_asked_may_write(agent, finance, bystander, new_person):
    agent.ask(recipient="private", conversation="refund")
    agent.ask_to_run("read", {}, conversation="allowed by rule")

    for name in ("refund", "allowed by rule", "a new one"):
        with pytest.raises(Forbidden):
            write(bystander, name)
    write(finance, "refund", "Asked")
    write(new_person("admin@example.com", role="admin"), "a new one", "Admin")

    assert [one["text"] for one in poll(agent)["items"]] == ["Asked", "Admin"]


@pytest.mark.parametrize("has_polled", [False, True])
@pytest.mark.parametrize("opening", ["question", "message"])
def test_a_bystander_cannot_open_up_a_private_follow_up(
    agent, finance, bystander, opening, has_polled
):
    if opening == "question":
        agent.ask(conversation="run")
    else:
        say(agent, "Starting", conversation="run")
    agent.cancel(agent.ask(recipient="private", conversation="run"))
    aside = write(bystander, "run", "Any news?")
    if has_polled:
        poll(agent)

    say(agent, "Paying 9,000", conversation="run")
    say(agent, "Not yet", reply_to=str(aside.pk))

    assert "Paying 9,000" in read_by(finance)
    assert read_by(bystander)[-2:] == ["Any news?", "Not yet"]


def test_a_public_question_does_not_open_up_a_private_one_that_is_still_open(
    agent, finance, bystander
):
    private = agent.ask(recipient="private", conversation="run")
    agent.ask(conversation="run")
    agent.cancel(private)

    write(finance, "run", "Salary is 9,000")
    say(agent, "Noted", conversation="run")
    agent.ask(conversation="run")
    say(agent, "One more for everyone", conversation="run")

    assert read_by(bystander) == ["One more for everyone"]


def test_a_call_that_a_rule_decided_does_not_open_up_a_private_follow_up(agent, finance, bystander):
    agent.cancel(agent.ask(recipient="private", conversation="run"))
    agent.ask_to_run("read", {}, conversation="run")

    say(agent, "Paying 9,000", conversation="run")

    assert (read_by(finance), read_by(bystander)) == (["Paying 9,000"], [])


def test_a_follow_up_stays_private_once_its_request_is_deleted(agent, finance, bystander):
    Agent.objects.update(owner=bystander)
    agent.cancel(agent.ask(recipient="private", conversation="run"))
    say(agent, "Paying 9,000", conversation="run")

    Request.objects.all().delete()

    assert read_by(bystander) == []
