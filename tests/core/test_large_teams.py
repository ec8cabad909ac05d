"""The work for each member of a team does not grow with the team."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inbox.models import Delivery
from inbox.models.request import DeliveryState
from inbox.services.delivery import sending
from inbox.services.lifecycle import silence
from tests.core.test_teams import hours


@pytest.fixture
def ask_team(admin, agent, mail, tick):
    def ask_team(*choices):
        """Takes each member's choices."""
        people = [{"email": f"p{n}@example.com", **one} for n, one in enumerate(choices)]
        admin.configure(
            channels=[mail.channel()],
            people=people,
            teams={"all": {"members": [one["email"] for one in people]}},
            routes={"all": {"steps": [{"teams": ["all"], "channels": ["mail"]}]}},
        )
        return agent.ask(recipient="all", timeout_seconds=None)

    return ask_team


def test_a_notice_to_one_member_reads_none_of_the_others(ask_team, mail, monkeypatch):
    ask_team({}, {}, {})
    read, make = [], DeliveryState._make
    monkeypatch.setattr(DeliveryState, "_make", lambda row: read.append(row) or make(row))

    sending.drain("mail")

    assert (len(mail.messages), read) == (3, [])


def test_silencing_a_large_team_takes_no_more_queries_than_a_small_one(ask_team, agent):
    counts = []
    for size in (2, 2, 10):  # the first fills caches
        asleep, muted = {"quiet_hours": hours(-1, 2), "muted": []}, {"muted": ["email"]}
        request = ask_team(*[asleep, muted] * size)
        with CaptureQueriesContext(connection) as queries:
            sending.drain("mail")
        counts.append(len(queries))
        found = [(one["status"], one["error"]) for one in agent.read(request)["deliveries"]]
        assert found == [("pending", silence.HELD)] * size + [("skipped", silence.MUTED)] * size
        agent.cancel(request)

    assert counts[2] == counts[1]


def test_each_member_is_told_when_their_own_quiet_hours_end(ask_team, mail, tick):
    ask_team({}, *({"quiet_hours": hours(-1, end)} for end in (2, 2, 4, 4)))

    for seconds, told in ((0, 1), (3 * 3600, 3), (2 * 3600, 5)):
        tick(seconds)
        assert sorted(one["To"][:2] for one in mail.messages) == [f"p{n}" for n in range(told)]
    assert set(Delivery.objects.values_list("attempts", "error")) == {(1, "")}
