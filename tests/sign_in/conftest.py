import pytest

from inbox.services.accounts import people
from tests.sign_in.steps import EMAIL
from tests.support.browser import PASSWORD


@pytest.fixture
def person(new_person):
    person = new_person(EMAIL)
    people.set_password(person, PASSWORD)
    return person
