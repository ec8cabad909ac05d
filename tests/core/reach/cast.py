"""The people of these tests, and their choices."""

from datetime import timedelta

from inbox.models import Person, clock
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.browsing import timeline
from inbox.services.changing import changes
from inbox.services.lifecycle import reading

A, B, C, MEMBER, AUDITOR = (f"{name}@example.com" for name in ("a", "b", "c", "m", "auditor"))
PEOPLE = [
    *({"email": email} for email in (A, B, C)),
    {"email": MEMBER, "role": "member"},
    {"email": AUDITOR, "role": "auditor"},
]
HOUR = 3600
GONE = (410, {}, b"")


def step(*named, after=0, channels=("mail",), **more):
    return {"after_seconds": after, "channels": list(channels), "people": list(named), **more}


def quiet(start=-1, end=2):
    """Hours from now."""
    first, last = (f"{clock.now() + timedelta(hours=one):%H:%M}" for one in (start, end))
    return {"timezone": "UTC", "from": first, "to": last}


def person(email):
    return Person.objects.get(email=email)


def choose(email, **choices):
    with changes.applying(email):
        people.save(PersonEntry(email=email, **choices), actor=email)


def story(request):
    lines = timeline.lines(reading.get(request["id"]), with_provider_errors=False)
    return "\n".join(f"{one.subject} {one.words}. {one.note}" for one in lines)
