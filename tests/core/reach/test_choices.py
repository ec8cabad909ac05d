"""Muted channels, and a person's choices in the configuration."""

import pytest

from inbox.models import Delivery
from inbox.services.lifecycle import reading, routing
from inbox.services.lifecycle.access import Responder
from tests.core.reach.cast import GONE, HOUR, A, B, choose, person, quiet, step, story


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
