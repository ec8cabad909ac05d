"""Rotas that come from a paging tool's calendar."""

from datetime import UTC, datetime, timedelta

import pytest

from adapters import calendars, http
from askhuman.text import MASK
from inbox.models import Event, RotaFeed, Team, clock
from inbox.services.configuration import config
from inbox.services.delivery import advice
from inbox.services.operations import rota_feeds
from tests.support.callers import body_of

A, B, C = (f"{name}@example.com" for name in "abc")
PEOPLE = [
    {"email": A, "name": "Day Shift", "role": "member"},
    {"email": B, "name": "Day Shift-Lead", "role": "member"},
    {"email": C, "role": "member"},
]
SECRET = "the-key-in-the-path"
NEXT_READING = rota_feeds.EVERY_SECONDS + 1


def calendar(*events):
    body = "".join(f"BEGIN:VEVENT\nUID:{n}\n{one}\nEND:VEVENT\n" for n, one in enumerate(events))
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{body}END:VCALENDAR\n".replace("\n", "\r\n")


def shift(start, end, who):
    times = (f"{clock.now() + timedelta(hours=one):%Y%m%dT%H%M%SZ}" for one in (start, end))
    return "DTSTART:{}\nDTEND:{}\n{}".format(*times, who)


def on_call(hours=0):
    return config.current().teams["ops"].on_call(clock.now() + timedelta(hours=hours))


@pytest.fixture
def serve(sink):
    def serve(body, status=200):
        sink.respond = lambda _: (status, {}, body.encode())

    return serve


@pytest.fixture
def save(admin, sink, mail, tick, monkeypatch):
    monkeypatch.setattr(rota_feeds, "_in_background", lambda work: work())

    def save(**rota):
        rota = {"timezone": "UTC", "feed": f"{sink.url}/{SECRET}", **rota}
        admin.configure(
            channels=[mail.channel()],
            people=PEOPLE,
            teams={"ops": {"members": [A, B], "rota": rota}},
            routes={"ops": {"steps": [{"channels": ["mail"], "on_call": ["ops"]}]}},
        )
        tick()

    return save


def test_each_tools_way_of_naming_people_is_understood(save, serve):
    ways = {
        f"ATTENDEE:{B}\nSUMMARY:On Call - Another Spelling - Ops": [B],  # PagerDuty
        "ATTENDEE:old@example.com\nSUMMARY:On Call - Day Shift-Lead - Ops": [B],
        "SUMMARY:Day Shift (user) is on call for schedule: Ops.": [A],  # Opsgenie
        "SUMMARY:Day Shift-Lead On-Call (GoAlert: Ops) Begins*": [B],
        f"ATTENDEE:MAILTO:{A.upper()}\nATTENDEE;CN=B:mailto:{B}": [A, B],
        f"SUMMARY:{A}": [A],
        f"ATTENDEE:{A}\nSTATUS:CANCELLED": [],
        f"ATTENDEE:{C}": [],
        "SUMMARY:On Call - Night Shift - Day Shift": [],
    }
    serve(calendar(*(shift(n, n + 1, way) for n, way in enumerate(ways))))

    save()

    assert [on_call(n + 0.5) for n in range(len(ways))] == list(ways.values())
    assert advice.on_teams(config.current()) == [
        "The feed of the team ops has shifts that name no member: "
        f"On Call - Night Shift - Day Shift, {C}."
    ]


def test_an_override_comes_first_and_the_rota_fills_gaps(save, serve):
    serve(calendar(shift(-1, 4, f"ATTENDEE:{A}")))
    start, end = (f"{clock.now() + timedelta(hours=one):%Y-%m-%dT%H:%M}" for one in (1, 2))

    save(people=[B], starts="2020-01-01T00:00", overrides=[{"person": B, "from": start, "to": end}])

    assert [on_call(hours) for hours in (0, 1.5, 3, 5)] == [[A], [B], [A], [B]]


def test_open_requests_follow_the_feed(save, serve, agent, tick, mail, sink):
    serve(calendar(shift(-1, 9, f"ATTENDEE:{A}")))
    save()
    agent.ask(recipient="ops")
    serve(calendar(shift(-1, 9, f"ATTENDEE:{B}")))
    tick()
    assert ([one["To"].addresses[0].addr_spec for one in mail.messages], len(sink.calls)) == (
        [A],
        1,
    )

    tick(NEXT_READING)

    assert [one["To"].addresses[0].addr_spec for one in mail.messages] == [A, B]


def test_a_broken_feed_keeps_the_last_good_one_and_says_why(save, serve, tick, monkeypatch):
    good = calendar(shift(-1, 9, f"ATTENDEE:{A}"))
    serve(good)
    save()
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 10_000)

    for body, status, why in [
        (f"Nothing at /{SECRET}", 404, "HTTP 404"),
        ("", 302, "redirects"),
        ("<html>Sign in</html>", 200, "not an iCalendar file"),
        (good[:-20], 200, "cut short"),
        (good + " " * 20_000, 200, "over the limit"),
        (calendar("DTSTART:never"), 200, "not valid"),
    ]:
        serve(body, status)
        tick(NEXT_READING)
        [warning] = advice.on_teams(config.current())
        assert (why in warning, SECRET in warning, on_call()) == (True, False, [A]), warning

    serve(good)
    tick(NEXT_READING)
    assert advice.on_teams(config.current()) == []


def test_its_url_is_a_secret(save, serve, admin, sink):
    serve(calendar(shift(-1, 9, f"ATTENDEE:{A}")))
    save()
    shown = body_of(admin.get("/api/admin/config"))
    rota = shown["teams"]["ops"]["rota"]
    assert rota["feed"] == MASK

    save(**rota, shift_hours=24)

    assert [call.path for call in sink.calls] == [f"/{SECRET}"] * 2
    stored = [list(model.objects.values()) for model in (Event, Team, RotaFeed)]
    assert SECRET not in str([shown, stored])
    for feed, why in [(MASK, "again"), ("env:PATH", "on the host"), ("ftp://a/b", "https://")]:
        refused = admin.try_configure(teams={"new": {"rota": {**rota, "feed": feed}}})
        assert why in body_of(refused, 422)["detail"]
    save(feed=None)
    assert (on_call(), RotaFeed.objects.exists()) == ([], False)


@pytest.mark.parametrize(("day", "hours"), [("2030-03-30", 11), ("2030-10-26", 13)])
def test_a_repeating_night_shift_keeps_its_hours_when_the_clocks_change(day, hours):
    nights = "DTSTART{0}:20300101T210000\nDTEND{0}:20300102T090000\nRRULE:FREQ=DAILY"
    text = calendar(nights.format(";TZID=Europe/Berlin"), nights.format(""))
    evening = datetime.fromisoformat(f"{day}T22:00").replace(tzinfo=UTC)

    found = calendars.events(text, "Europe/Berlin", evening, evening + timedelta(hours=1))

    assert [(one.end - one.start) / 3600 for one in found] == [hours, hours]


def test_a_rule_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(calendars, "TIMEOUT_SECONDS", 0.5)
    text, now = calendar("DTSTART:20000101T000000Z\nRRULE:FREQ=SECONDLY"), datetime.now(UTC)

    with pytest.raises(calendars.Unreadable, match="too long"):
        calendars.events(text, "UTC", now, now + timedelta(days=90))
