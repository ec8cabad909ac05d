"""The work for each member of a team does not grow with the team."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inbox.models import Assignment, Delivery
from inbox.models.request import DeliveryState
from inbox.services.delivery import sending
from inbox.services.lifecycle import silence
from tests.core.test_teams import hours


@pytest.fixture
def set_team(admin, mail, tick):
    def set_team(*choices):
        """Takes each member's choices."""
        people = [{"email": f"p{n}@example.com", **one} for n, one in enumerate(choices)]
        admin.configure(
            channels=[mail.channel()],
            people=people,
            teams={"all": {"members": [one["email"] for one in people]}},
            routes={"all": {"steps": [{"teams": ["all"], "channels": ["mail"]}]}},
        )

    return set_team


@pytest.fixture
def ask_team(set_team, agent):
    def ask_team(*choices):
        set_team(*choices)
        return agent.ask(recipient="all", timeout_seconds=None)

    return ask_team


def count_calls(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(None) or real(*given))
    return calls


def test_asking_a_large_team_takes_no_more_queries_than_a_small_one(ask_team, agent):
    counts = []
    for size in (6, 30):
        agent.cancel(ask_team(*[{}] * size))  # fills caches
        with CaptureQueriesContext(connection) as queries:
            request = agent.ask(recipient="all", key=f"key-{size}")
        counts.append(len(queries))
        assert Assignment.objects.filter(request=request["id"]).count() == size
        assert len(agent.read(request)["deliveries"]) == size

    assert counts[1] == counts[0]
    assert agent.ask(recipient="all", key="key-30")["id"] == request["id"]
    assert Delivery.objects.filter(request=request["id"]).count() == 30


def test_a_change_of_members_goes_through_each_row_once(ask_team, set_team, agent, monkeypatch):
    ask_team(*[{}] * 30)
    request = agent.ask(recipient="all")
    compared = [count_calls(monkeypatch, model, "__eq__") for model in (Assignment, Delivery)]

    set_team(*[{}] * 15)

    assert Assignment.objects.filter(request=request["id"]).count() == 15
    assert sum(map(len, compared)) <= 60


def test_a_notice_to_one_member_reads_none_of_the_others(ask_team, mail, monkeypatch):
    ask_team({}, {}, {})
    read = count_calls(monkeypatch, DeliveryState, "_make")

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
