from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from inbox.services.accounts.hours import DAYS
from inbox.services.configuration.team_schema import Team

A, B = "a@example.com", "b@example.com"
# Berlin's clocks go from 02:00 to 03:00 on 28 March 2027, and from 03:00 to 02:00 on 31 October.
ZONE = {"timezone": "Europe/Berlin"}


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def changes_in(state, start, hours):
    """The moments, in UTC, at which the state changes, each with its new value."""
    moments = [utc(start) + timedelta(minutes=15 * count) for count in range(hours * 4)]
    return [
        (f"{moment:%m-%d %H:%M}", state(moment))
        for moment in moments
        if state(moment) != state(moment - timedelta(seconds=1))
    ]


@pytest.mark.parametrize(
    ("hours", "start", "expected"),
    [
        (
            ("09:00", "17:00"),
            "2027-03-27",
            ["03-27 08:00", "03-27 16:00", "03-28 07:00", "03-28 15:00"],
        ),
        (
            ("09:00", "17:00"),
            "2027-10-30",
            ["10-30 07:00", "10-30 15:00", "10-31 08:00", "10-31 16:00"],
        ),
        (
            ("22:00", "06:00"),
            "2027-03-27",
            ["03-27 05:00", "03-27 21:00", "03-28 04:00", "03-28 20:00"],
        ),
        (
            ("22:00", "06:00"),
            "2027-10-30",
            ["10-30 04:00", "10-30 20:00", "10-31 05:00", "10-31 21:00"],
        ),
        (
            ("02:30", "12:00"),
            "2027-03-27",
            ["03-27 01:30", "03-27 11:00", "03-28 01:30", "03-28 10:00"],
        ),
        (
            ("02:30", "12:00"),
            "2027-10-30",
            ["10-30 00:30", "10-30 10:00", "10-31 00:30", "10-31 11:00"],
        ),
    ],
)
def test_hours_keep_to_the_wall_clock(hours, start, expected):
    team = Team(hours={**ZONE, "days": list(DAYS), "from": hours[0], "to": hours[1]})

    assert [moment for moment, _ in changes_in(team.is_working, start, 48)] == expected


def test_a_night_belongs_to_the_day_on_which_it_starts():
    team = Team(hours={**ZONE, "days": ["fri"], "from": "22:00", "to": "06:00"})

    assert changes_in(team.is_working, "2027-01-04", 168) == [
        ("01-08 21:00", True),
        ("01-09 05:00", False),
    ]


@pytest.mark.parametrize(
    ("starts", "start", "expected"),
    [
        ("09:00", "2027-03-27", [("03-27 08:00", [B]), ("03-28 07:00", [A])]),
        ("09:00", "2027-10-30", [("10-30 07:00", [A]), ("10-31 08:00", [B])]),
        ("02:30", "2027-03-27", [("03-27 01:30", [B]), ("03-28 01:30", [A])]),
        ("02:30", "2027-10-30", [("10-30 00:30", [A]), ("10-31 00:30", [B])]),
        ("00:00", "2027-03-27", [("03-27 23:00", [A]), ("03-28 22:00", [B])]),
    ],
)
def test_a_shift_changes_hands_once_at_its_local_hour(starts, start, expected):
    rota = {**ZONE, "people": [A, B], "starts": f"2027-01-01T{starts}", "shift_hours": 24}

    assert changes_in(Team(members=[A, B], rota=rota).on_call, start, 48) == expected


def test_an_override_and_a_leaver():
    override = {"person": B, "from": "2027-01-05T23:00", "to": "2027-01-06T01:00"}
    rota = {**ZONE, "people": [A], "starts": "2027-01-05T09:00", "overrides": [override]}

    assert changes_in(Team(members=[A, B], rota=rota).on_call, "2027-01-05", 48) == [
        ("01-05 08:00", [A]),
        ("01-05 22:00", [B]),
        ("01-06 00:00", [A]),
    ]
    assert Team(members=[B], rota=rota).on_call(utc("2027-01-07")) == []


@pytest.mark.parametrize(
    ("team", "cause"),
    [
        ({"hours": {"timezone": "Berlin", "from": "9:00", "to": "17:00"}}, "not a time zone"),
        ({"hours": {**ZONE, "from": "9am", "to": "17:00"}}, "24-hour clock"),
        ({"hours": {**ZONE, "from": "9:00", "to": "09:00"}}, "leave no time"),
        ({"rota": {**ZONE, "people": [A]}}, "starts is required"),
        ({"rota": {**ZONE, "starts": "2027-01-01T09:00Z"}}, "leave out the offset"),
    ],
)
def test_bad_times_name_their_cause(team, cause):
    with pytest.raises(ValidationError, match=cause):
        Team.model_validate(team)
