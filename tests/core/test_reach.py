"""Push with nothing to configure, muted channels and quiet hours, as they decide who is told."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inbox.models import Delivery, Person, clock
from inbox.services.accounts import keys, owners, people
from inbox.services.accounts.hours import QuietHours
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.browsing import timeline
from inbox.services.delivery import sign_in_links
from inbox.services.lifecycle import changes, reading, routing
from inbox.services.lifecycle.access import Responder
from tests.support import callers
from tests.support.vendors.push import PushService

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


@pytest.fixture
def save(admin, mail, sink, tick):
    def save(*steps, teams=None, default=(), more=(), people=PEOPLE, flood=0, **route):
        admin.configure(
            channels=[mail.channel(max_per_minute=flood), sink.channel(), *more],
            default_channels=list(default),
            people=people,
            teams=teams or {},
            routes={"ops": {"steps": list(steps), **route}} if steps else {},
        )
        tick(11, work=False)  # so that what is asked next is not taken to have raced the change

    save()
    return save


@pytest.fixture
def work(tick):
    def work(seconds=0):
        """One channel's notices can call for another's, which the next tick finds."""
        for pause in (seconds, 0, 0):
            tick(pause)

    return work


@pytest.fixture
def ask(agent, work):
    def ask(recipient="ops", **fields):
        request = agent.ask(recipient=recipient, **fields)
        work()
        return request

    return ask


@pytest.fixture
def mailed(mail):
    return lambda: sorted(envelope.rcpt_tos[0] for envelope in mail.envelopes)


class Phones(dict):
    def __init__(self, service):
        self.service = service

    def give(self, *emails):
        self.update({email: self.service.add_device(person(email)) for email in emails})

    @property
    def rang(self):
        pushes = ((email, one) for email, browser in self.items() for one in browser.pushes)
        return sorted(email for email, one in pushes if not one.data.get("ended"))


@pytest.fixture
def phones(save):
    with PushService() as service:
        yield Phones(service)


class TestPush:
    def test_a_request_for_anyone_goes_to_those_who_may_answer_it(self, phones, ask, admin, work):
        phones.give(A, B, C, MEMBER, AUDITOR)
        choose(C, muted=["push"])

        request = ask(None)

        assert phones.rang == [A, B]
        admin.answer(request, answer="Yes")
        work()
        assert phones[A].pushes[-1].data["ended"]

    def test_an_expired_request_for_anyone_is_taken_off_the_phone(self, phones, ask, work):
        phones.give(A)
        ask(None, timeout_seconds=60)
        work(61)
        assert phones[A].pushes[-1].data["ended"]

    def test_steps_teams_and_stand_ins_are_pushed_to_in_their_turn(self, save, phones, ask, work):
        later = step(after=60, channels=(), teams=["night"])
        save(step(A, channels=()), later, teams={"night": {"members": [MEMBER]}})
        phones.give(A, B, C, MEMBER)
        people.set_away(person(A), clock.after(HOUR), person(B), actor=A)

        ask()
        assert phones.rang == [B]
        work(60)
        assert phones.rang == [B, MEMBER]

    def test_a_personal_agent_reaches_its_owner_alone(self, phones, work):
        phones.give(A, MEMBER)
        name = owners.personal_agent(person(MEMBER), "laptop").name

        callers.Agent.in_process(keys.issue(name, actor=MEMBER), name).ask()
        work()

        assert phones.rang == [MEMBER]

    def test_it_follows_rerouting_and_hand_overs_and_repeats_none(self, save, phones, ask, work):
        save(step(A, channels=()), step(C, after=HOUR, channels=()))
        phones.give(A, B, C)
        request = ask()

        save(step(A, B, channels=()), step(C, after=HOUR, channels=()))
        work()
        assert phones.rang == [A, B]
        routing.hand_over(reading.get(request["id"]), Responder.in_browser(person(A)), person(C))
        work()
        save(step(B, channels=()), step(C, after=HOUR, channels=()))
        work()
        assert phones.rang == [A, B, C]

    def test_the_excluded_requester_gets_none(self, save, phones, ask):
        save(step(channels=()), exclude_requester=True)
        phones.give(A, B)
        ask(requested_by=A)
        assert phones.rang == [B]

    def test_reminders_follow_it(self, save, phones, ask, work):
        save(step(A, channels=()), remind_every_seconds=60)
        phones.give(A)
        ask()
        work(61)
        assert phones.rang == [A, A]

    @pytest.mark.parametrize("named", [[A], []])
    def test_it_holds_back_no_route_whose_channel_fails(
        self, save, phones, ask, sink, mailed, named
    ):
        off = {**sink.channel("off"), "enabled": False}
        save(step(*named, channels=["off"]), step(B, after=HOUR), more=[off])
        phones.give(A)

        ask()

        assert (phones.rang, mailed()) == ([A], [B])

    def test_it_makes_up_for_one_where_the_step_names_it(self, save, phones, ask, sink, mailed):
        more = [{**sink.channel("off"), "enabled": False}, phones.service.channel()]
        save(step(A, channels=["off", "push"]), step(B, after=HOUR), more=more)
        phones.give(A)

        ask()

        assert (phones.rang, mailed()) == ([A], [])

    def test_a_request_that_was_pushed_is_not_unreached(self, save, phones, ask, agent, sink):
        save(step(A, channels=["off"]), more=[{**sink.channel("off"), "enabled": False}])
        phones.give(A)

        assert not agent.read(ask())["unreached"]
        phones[A].reply = GONE
        assert agent.read(ask())["unreached"]

    def test_its_failure_leaves_a_route_with_no_channel_as_it_was(self, save, phones, ask, agent):
        save(step(channels=["web"]), step(B, after=HOUR), more=[{"id": "web", "type": "web"}])
        phones.give(A)
        phones[A].reply = GONE

        request = agent.read(ask())

        assert [one["status"] for one in request["deliveries"]] == ["failed"]
        assert (request["unreached"], reading.get(request["id"]).step) == (False, 0)

    def test_a_step_that_names_the_channel_sends_it_once(self, save, phones, ask, agent, work):
        again = step(after=60, channels=["push"])
        save(step(A, channels=["push"]), again, default=["push"], more=[phones.service.channel()])
        assert agent.read(ask(None))["unreached"]
        phones.give(A, B)

        ask()
        assert phones.rang == [A]
        work(60)
        assert phones.rang == [A, A]
        assert len(ask(None)["deliveries"]) == 2

    def test_asking_looks_for_no_device_while_there_is_none(self, save, agent):
        save(step(A))
        agent.ask()
        with CaptureQueriesContext(connection) as queries:
            agent.ask(), agent.ask(recipient="ops")
        assert not [one for one in queries if "inbox_device" in str(one)]


class TestQuietHours:
    def test_the_route_moves_on_and_they_are_told_afterwards(self, save, ask, work, mailed):
        save(step(A), step(B, after=5 * HOUR))
        choose(A, quiet_hours=quiet())

        request = ask()

        assert mailed() == [B]
        assert f"to step 2, since {A} has quiet hours until" in story(request)
        assert f"Notice to {A} on mail is waiting. Held until" in story(request)
        work(2 * HOUR)
        assert mailed() == [A, B]

    def test_an_urgent_request_passes_also_in_a_batch(self, save, agent, work, mailed):
        save(step(A), step(B, after=HOUR))
        choose(A, quiet_hours=quiet())
        items = [{"question": "?", "recipient": "ops", "urgency": one} for one in ("high", "low")]

        agent.post("/v1/requests/batch", json={"items": items})
        work()

        assert mailed() == [A, B]

    def test_a_colleague_who_is_awake_keeps_the_route_where_it_is(self, save, ask, mailed):
        save(step(A, B), step(C, after=HOUR))
        choose(A, quiet_hours=quiet())
        ask(timeout_seconds=HOUR * 1.5)
        assert mailed() == [B]

    @pytest.mark.parametrize("timeout", [None, 3 * HOUR])
    def test_the_only_person_is_told_when_they_end(self, save, ask, agent, work, mailed, timeout):
        save(step(A), step(A, after=60))
        choose(A, quiet_hours=quiet())

        request = ask(timeout_seconds=timeout)
        work(HOUR)

        assert (mailed(), agent.read(request)["unreached"]) == ([], False)
        work(HOUR)
        assert mailed() == [A]

    @pytest.mark.parametrize("timeout", [HOUR, 2 * HOUR + 60])
    def test_they_are_told_once_if_it_would_be_too_late(self, save, phones, ask, mailed, timeout):
        save(step(A))
        phones.give(A)
        choose(A, quiet_hours=quiet())

        request = ask(timeout_seconds=timeout)

        assert (phones.rang, mailed()) == ([A], [])
        assert "in spite of their choices" in story(request)

    def test_if_that_notice_fails_another_goes(self, save, phones, ask, mailed):
        save(step(A))
        phones.give(A)
        phones[A].reply = GONE
        choose(A, quiet_hours=quiet())
        ask(timeout_seconds=HOUR)
        assert mailed() == [A]

    def test_that_notice_is_retried_on_a_device_that_missed_it(self, save, phones, ask, work):
        save(step(A))
        laptop = phones.service.add_device(person(A))
        phones.give(A)
        phones[A].reply = (503, {}, b"")
        choose(A, quiet_hours=quiet())

        request = ask(timeout_seconds=HOUR)
        phones[A].reply = None
        work(20)

        assert (len(laptop.pushes), phones.rang) == (1, [A])
        assert "Reminder" not in story(request)

    def test_a_quorum_goes_on_and_wakes_people_only_if_it_must(self, save, ask, mailed, mail):
        save(step(A, B), step(C, after=HOUR), quorum=2)
        choose(A, quiet_hours=quiet())

        assert f"since {A} has quiet hours" in story(ask(kind="approval", timeout_seconds=HOUR))
        assert mailed() == [B, C]
        mail.envelopes.clear()
        choose(C, quiet_hours=quiet(-1, 5))
        ask(kind="approval", timeout_seconds=3 * HOUR)
        assert mailed() == [B]
        ask(kind="approval", timeout_seconds=HOUR)
        assert mailed() == [A, B, B, C]

    def test_they_are_woken_when_the_one_who_was_told_leaves(self, save, ask, work, mailed):
        save(step(A, B))
        choose(A, quiet_hours=quiet())
        ask(timeout_seconds=HOUR)

        save(step(A))
        work()

        assert mailed() == [A, B]

    def test_a_shared_message_does_not_stand_for_a_sleeper(self, save, ask, sink, mailed):
        save(step(A, channels=["mail", "hook"]))
        choose(A, quiet_hours=quiet())
        ask(timeout_seconds=HOUR)
        assert (len(sink.calls), mailed()) == (1, [A])

    def test_a_held_push_hurries_no_route_that_is_for_anyone(self, save, phones, ask, work, mailed):
        save(step(channels=()), step(B, after=600))
        phones.give(A)
        choose(A, quiet_hours=quiet())

        ask(timeout_seconds=HOUR)
        assert mailed() == []
        work(600)
        assert (mailed(), phones.rang) == ([B], [])

    def test_an_answer_meanwhile_ends_the_wait(self, save, ask, answer_as, work, mailed):
        save(step(A))
        choose(A, quiet_hours=quiet())

        answered = answer_as(A, ask(), signed_in=True, answer="Yes")
        work(2 * HOUR)

        assert (answered.unreached, mailed()) == (False, [])

    def test_a_notification_waits_and_its_sender_does_not(self, save, ask, work, mailed):
        save(step(A))
        choose(A, quiet_hours=quiet())

        request = ask(kind="notification")

        assert (reading.was_attempted(reading.get(request["id"])), mailed()) == (True, [])
        work(2 * HOUR)
        assert mailed() == [A]

    def test_a_night_of_reminders_goes_as_one(self, save, ask, work, mailed):
        save(step(A), remind_every_seconds=HOUR / 2)
        ask()
        choose(A, quiet_hours=quiet())

        for _ in range(3):
            work(HOUR / 2 + 1)
        assert mailed() == [A]
        work(HOUR / 2)
        assert mailed() == [A, A]

    def test_a_retry_that_runs_into_them_moves_the_route_on(self, save, phones, ask, work, mailed):
        save(step(A, channels=["push"]), step(B, after=9 * HOUR), more=[phones.service.channel()])
        phones.give(A)
        choose(A, quiet_hours=quiet(1, 3))
        phones[A].reply = (500, {}, b"")
        ask()
        phones[A].reply = None

        work(HOUR)
        assert (phones.rang, mailed()) == ([], [B])
        work(2 * HOUR)
        assert phones.rang == [A]

    def test_a_digest_that_runs_into_them_is_held_too(self, save, ask, work, mail, mailed):
        save(step(A), flood=1)
        for _ in range(3):
            ask()
        choose(A, quiet_hours=quiet())

        work(70)
        assert mailed() == [A]
        work(2 * HOUR)
        work(70)
        assert (len(mailed()), "1 more request" in mail.messages[-1]["Subject"]) == (3, True)

    def test_a_change_holds_for_what_is_waiting(self, save, ask, work, mailed):
        save(step(A))
        choose(A, quiet_hours=quiet())
        ask(), ask(kind="notification")

        choose(A, quiet_hours=quiet(-1, 4))
        work(3 * HOUR)
        assert mailed() == []
        choose(A, quiet_hours=None)
        work()
        assert mailed() == [A, A]

    def test_links_that_they_ask_for_are_never_held(self, save, ask, work, mailed):
        save(step(A), step(B, after=HOUR))
        choose(A, quiet_hours=quiet(), muted=["email"])
        request = ask()

        sign_in_links.send_reply_link(reading.get(request["id"]), A)
        sign_in_links.invite(person(A), actor="test")
        work()

        assert mailed() == [A, A, B]

    @pytest.mark.parametrize(
        ("more", "moment", "end"),
        [
            ({}, "2030-03-30T22:00", "2030-03-31T05:00"),  # the clocks go forward
            ({}, "2030-10-26T22:00", "2030-10-27T06:00"),  # and back
            ({"to": "02:30"}, "2030-03-30T22:00", "2030-03-31T01:30"),  # a time that is left out
            ({}, "2030-01-08T06:00", "2030-01-08T06:00"),
            ({"days": ["mon"]}, "2030-01-08T05:59", "2030-01-08T06:00"),
            ({"days": ["tue"]}, "2030-01-08T05:59", "2030-01-08T05:59"),
            ({"whole_days": ["sat", "sun"]}, "2030-01-11T21:00", "2030-01-14T06:00"),
        ],
    )
    def test_they_keep_to_the_wall_clock(self, more, moment, end):
        hours = {"timezone": "Europe/Berlin", "from": "22:00", "to": "07:00", **more}
        moment, end = (datetime.fromisoformat(one).replace(tzinfo=UTC) for one in (moment, end))
        assert QuietHours.model_validate(hours).end_after(moment) == end


class TestMuting:
    def test_the_route_moves_on_and_says_why(self, save, ask, mailed, work):
        save(step(A), step(B, after=HOUR))
        choose(A, muted=["email"])

        assert f"since {A} has turned off mail" in story(ask())
        assert mailed() == [B]
        choose(A, muted=[])
        work()
        assert mailed() == [A, B]

    def test_another_way_to_them_is_enough(self, save, phones, ask, mailed):
        save(step(A), step(B, after=HOUR))
        choose(A, muted=["email"])
        phones.give(A)

        ask(urgency="high")
        assert (phones.rang, mailed()) == ([A], [])
        phones[A].reply = GONE
        ask()
        assert mailed() == [B]

    def test_so_is_a_shared_channel(self, save, ask, mailed):
        save(step(A, channels=["mail", "hook"]), step(B, after=HOUR))
        choose(A, muted=["email"])
        ask()
        assert mailed() == []

    def test_a_hand_over_to_them_is_said_on_the_shared_channel(self, save, ask, work, sink):
        save(step(A, B, channels=["mail", "hook"]))
        choose(B, muted=["email"])
        request = reading.get(ask()["id"])

        routing.hand_over(request, Responder.in_browser(person(A)), person(B))
        work()

        assert len(sink.calls) == 2

    def test_a_notification_is_not_forced_on_them_and_says_so(self, save, ask, agent, mailed):
        save(step(A))
        choose(A, muted=["email"])
        assert (agent.read(ask(kind="notification"))["unreached"], mailed()) == (True, [])

    def test_the_only_person_is_told_anyway_but_not_reminded(self, save, ask, agent, work, mailed):
        save(step(A), remind_every_seconds=60)
        choose(A, muted=["email"], quiet_hours=quiet())

        request = ask()
        assert (mailed(), agent.read(request)["unreached"]) == ([], False)
        work(2 * HOUR)
        work(61)
        assert mailed() == [A]
        assert not Delivery.objects.filter(kind="reminder").exists()

    def test_the_last_step_is_not_forced_on_them_once_someone_was_told(
        self, save, ask, work, mailed
    ):
        save(step(B), step(A, after=60))
        choose(A, muted=["email"])
        ask()
        work(60)
        assert mailed() == [B]


class TestInTheConfiguration:
    def entry(self, admin):
        return next(
            one for one in admin.get("/api/admin/config").json()["people"] if one["email"] == A
        )

    def test_a_file_that_leaves_them_out_keeps_them(self, save, admin):
        hours = {"timezone": "Asia/Tokyo", "from": "22:00", "to": "7:00", "days": ["fri", "mon"]}
        save(people=[{"email": A, "muted": ["sms", "email"], "quiet_hours": hours}])
        save()

        shown = self.entry(admin)
        assert shown["muted"] == ["email", "sms"]
        tidied = {"to": "07:00", "days": ["mon", "fri"], "whole_days": []}
        assert shown["quiet_hours"] == {**hours, **tidied}
        save(people=[{"email": A, "muted": [], "quiet_hours": None}])
        assert self.entry(admin).keys() == {"email", "role", "enabled"}

    @pytest.mark.parametrize(
        ("given", "words"),
        [
            ({"muted": ["webhook"]}, "'webhook' is not a way to reach a person; use email"),
            ({"quiet_hours": {"timezone": "Mars", "from": "1:00", "to": "2:00"}}, "time zone"),
            ({"quiet_hours": {"timezone": "UTC", "from": "0:00", "to": "24:00"}}, "never end"),
        ],
    )
    def test_bad_choices_are_refused(self, admin, given, words):
        reply = admin.try_configure(people=[{"email": A, **given}])
        assert (reply.status_code, words in reply.json()["detail"]) == (422, True)
