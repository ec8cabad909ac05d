import pytest

from askhuman import wire
from inbox.models import Person
from inbox.services.lifecycle import access, answers, reading
from inbox.services.lifecycle.access import Responder

pytest.register_assert_rewrite("tests.core.promises_checks", "tests.core.promises_history")


@pytest.fixture
def answer_as(installation):
    """Answers as a known person: by their own link or, with `signed_in`, in the inbox."""

    def answer_as(email, request, *, signed_in=False, **reply):
        person = Person.objects.get(email=email)
        source = "inbox" if signed_in else "reply_link"
        responder = Responder(source, email, verified=True, person=person, signed_in=signed_in)
        answered = answers.answer(reading.get(request["id"]), wire.Reply(**reply), responder)
        return reading.to_wire(answered)

    return answer_as


@pytest.fixture
def sees(installation):
    def sees(email, request):
        person = Person.objects.get(email=email)
        return access.visible_to(person).filter(pk=request["id"]).exists()

    return sees
