"""Choosing how one is reached, and what admins see of it."""

import pytest

from inbox.models import Person

A, B = "a@example.com", "b@example.com"
NIGHTS = {
    "has_quiet_hours": "on",
    "from": "22:00",
    "to": "7:00",
    "timezone": "Europe/Berlin",
    "days": ["mon", "tue"],
    "whole_days": ["sun"],
}


@pytest.fixture
def page(save, visitor, mail):
    own = visitor(A, "member")
    steps = [{"channels": ["mail"], "people": [A]}, {"after_seconds": 60, "people": [B]}]
    save(channels=[mail.channel()], people=[{"email": B}], routes={"ops": {"steps": steps}})
    return own.open("/account/reach")


def test_a_person_chooses_and_admins_see_it(page, boss):
    assert 'value="sms"' not in page.text
    saved = page.submit(NIGHTS, shown=["push", "email"], wanted=["push"])

    person = Person.objects.get(email=A)
    assert (saved.status, person.muted) == (200, ["email"])
    theirs = boss.open(f"/settings/people/{person.pk}")
    assert "Turned off: Email." in theirs.text
    assert "22:00 to 07:00 on Mon and Tue, and all day on Sun (Europe/Berlin)." in theirs.text
    theirs.submit(name="A")
    person.refresh_from_db()
    assert (person.name, person.muted, person.quiet_hours["to"]) == ("A", ["email"], "07:00")


def test_a_way_that_the_page_did_not_show_stays_as_it_was(page, new_person):
    new_person(A, muted=["sms"])
    page.submit(shown=["push"], wanted=["push"], timezone="hidden, and so not checked")
    assert Person.objects.get(email=A).muted == ["sms"]


def test_the_route_preview_says_whom_they_silence(page, boss):
    page.submit(NIGHTS)
    route = boss.open("/settings/routes/edit?name=ops")
    night = {"preview": "", "preview-at": "2030-01-07T23:00", "preview-timezone": "UTC"}

    shown = route.submit(night).text
    assert "Passed over" in shown
    assert f"{A} has quiet hours until Tue 07:00 (Europe/Berlin)." in shown
    assert "Passed over" not in route.submit({**night, "preview-urgent": "on"}).text


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"to": "7pm"}, "is not a time on the 24-hour clock"),
        ({"to": "22:00"}, "leave no time"),
        ({"timezone": ""}, "This field is required."),
        ({"days": [], "whole_days": []}, "Give at least one day."),
        ({"wanted": ["pigeon"], "shown": ["push", "pigeon"]}, "not one of the available choices"),
    ],
)
def test_bad_input_is_named_and_saves_nothing(page, typed, words):
    refused = page.submit({**NIGHTS, **typed})
    assert (refused.status, words in refused.text) == (422, True)
    assert Person.objects.get(email=A).quiet_hours is None
