"""What a room is shown of a request that only certain people may open."""

import pytest

from inbox.models import Delivery
from inbox.services.delivery import notices
from tests.support.vendors.twilio import SHARED_NUMBER

A = "a@example.com"


@pytest.mark.parametrize(
    ("name", "is_shown"), [("teams", False), ("webhook", True), ("email", True)]
)
def test_only_its_people_and_programs_are_sent_the_question(name, is_shown, stand_in, use, send):
    server = stand_in(name)
    route = {"steps": [{"channels": ["it"], "people": [A]}]}
    use(server.channel("it"), people=[{"email": A}], routes={"pay": route})

    _, private = send(server, "Raise the salary?", recipient="pay")
    _, public = send(server, "Raise the flag?")

    assert ("salary" in private.text, "flag" in public.text) == (is_shown, True)
    assert private.links


def test_a_reply_to_a_message_without_the_question_is_no_answer(connect, agent, tick):
    steps = [{"people": [A]}, {"after_seconds": 1, "channels": ["sms"]}]
    people = [{"email": A, "phone": SHARED_NUMBER}]
    sms = connect("sms", people=people, routes={"pay": {"steps": steps}})
    request = agent.ask("Raise the salary?", recipient="pay")
    tick(2)
    [message] = sms.messages
    code = notices._code(Delivery.objects.get())

    assert "salary" not in message.text
    assert "open its link" in sms.text(f"{code} Yes")
    assert agent.read(request)["status"] == "pending"
