"""The page's SQL and the live sockets' copy in memory must list the same rows, at a fixed cost."""

import random
from itertools import islice
from typing import get_args

import pytest

from inbox.live import copy
from inbox.models import Assignment, Mark, Request, Vote, clock
from inbox.services.accounts import keys
from inbox.services.browsing import entries, folding, listing, triage
from inbox.services.configuration import config

ROLES = ("admin", "responder", "member", "auditor")


def fill(chance, people, count):
    agents = [keys.agent_named(name) for name in ("one", "other")]
    for _ in range(count):
        is_open = chance.random() < 0.9
        request = Request.objects.create(
            agent=chance.choice(agents),
            question="?",
            kind="approval" if is_open else "notification",
            status="pending" if is_open else "notified",
            settled_at=None if is_open else clock.now(),
            action_name=chance.choice([None, "pay", "pay", "pay", "post"]) if is_open else None,
            route_name=chance.choice(["", "", "", "closed"]),
            urgency=chance.choice(["normal", "normal", "normal", "high", "low"]),
            expires_at=clock.after(chance.uniform(1e3, 1e4))
            if is_open and chance.random() < 0.5
            else None,
            assigned=chance.random() < 0.3,
            unanswerable=is_open and chance.random() < 0.05,
        )
        for person in people:
            pair = {"request": request, "person": person}
            if chance.random() < 0.5:
                Assignment.objects.create(**pair, reason=chance.choice(["step", "guest"]))
            if chance.random() < 0.15:
                until = clock.after(chance.choice([-60, 600])) if is_open else None
                Mark.objects.create(**pair, until=until)
            if is_open and chance.random() < 0.1:
                Vote.objects.create(**pair)


@pytest.mark.both_stores
@pytest.mark.parametrize("few", [0, 200], ids=["row by row", "by ids"])
def test_the_page_and_the_sockets_list_the_same_rows(admin, new_person, monkeypatch, few):
    monkeypatch.setattr(listing, "_FEW", few)
    people = [new_person(f"{role}@example.com", role=role) for role in ROLES]
    admin.configure(routes={"closed": {"steps": [{"people": ["admin@example.com"]}]}})
    chance, folded = random.Random(1), 0
    fill(chance, people, 200)
    ordered = sorted(entries.read([one.pk for one in people]))
    for person in people:
        viewer = triage.Viewer.of(person, config.current())
        inbox = listing.Inbox(viewer)
        for tab in get_args(triage.Tab):
            theirs = [one for one in ordered if entries.tab_of(viewer, one) == tab]
            sizes = folding.Sizes()
            for entry in theirs:
                sizes.add(entry.likeness, 1)
            assert inbox.count_rows(tab) == sizes.rows
            for limit in (1, 3, 500):
                opened = chance.choice([one for one in ordered if one.takes_answer]).id
                expected = list(islice(folding.fold(theirs, sizes, tab, opened), limit))
                assert inbox.folded(tab, limit, opened=opened) == expected
                folded += sum(one.size > 1 for one in expected)
    assert folded > 20


@pytest.mark.parametrize("name", ["pay", "tool{}", None])
def test_a_page_reads_one_page_of_rows(oncall, monkeypatch, name):
    asker = keys.agent_named("default")
    Request.objects.bulk_create(
        Request(agent=asker, question="?", action_name=name and name.format(n)) for n in range(300)
    )
    placed, real = [], listing._placed
    monkeypatch.setattr(listing, "_placed", lambda *row: placed.append(row) or real(*row))
    assert len(oncall.listed()) == (1 if name == "pay" else 50)
    assert len(placed) <= 51


def test_a_sweep_finds_what_no_announcement_told_of_and_reads_little_else(
    agent, oncall, tick, monkeypatch
):
    monkeypatch.setattr(copy, "_CHECKED_IN_TURN", 1)
    first, *_, snoozed, last = (agent.ask() for _ in range(12))
    known, people = copy.Copy(), {oncall.person.pk}

    def sweep():
        known.sweep(people, set())
        assert known.ordered == sorted(entries.read(people))

    sweep()
    agent.cancel(last)
    agent.ask()
    told = agent.ask(kind="notification")
    oncall.act(snoozed, "snooze", seconds=60)
    sweep()
    oncall.act(told, "read")
    tick(61, work=False)
    sweep()
    sweep()

    read, real = [], entries.read
    monkeypatch.setattr(entries, "read", lambda *given: read.extend(found := real(*given)) or found)
    known.sweep(people, set())
    assert len(read) == 1
    Request.objects.filter(pk=first["id"]).update(unanswerable=True)
    for _ in known.ordered:
        known.sweep(people, set())
    assert known.get(first["id"]).is_unanswerable


def test_deleting_a_private_route_shows_its_notifications_to_no_leavers_live_inbox(
    agent, admin, new_person, monkeypatch
):
    monkeypatch.setattr(copy, "_CHECKED_IN_TURN", 0)
    leaver = new_person("leaver@example.com", role="member")
    admin.configure(routes={"pay": {"steps": [{"people": [leaver.email]}]}})
    told, known = agent.ask(kind="notification", recipient="pay"), copy.Copy()

    def tab_after_sweep():
        known.sweep({leaver.pk}, set())
        return entries.tab_of(triage.Viewer.of(leaver, config.current()), known.get(told["id"]))

    assert tab_after_sweep() == "mine"
    admin.configure(routes={"pay": {"steps": [{"people": [new_person("ana@example.com").email]}]}})
    assert tab_after_sweep() is None
    admin.configure(routes={})
    assert tab_after_sweep() is None
