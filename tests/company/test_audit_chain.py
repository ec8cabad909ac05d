"""Following the audit trail, and finding out whether it has been tampered with."""

import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from standardwebhooks import Webhook

from inbox.models import Chain, Event, EventType, Key, Seal, clock
from inbox.services.accounts import keys
from inbox.services.audit_chain import pushing, sealing, verifying
from inbox.services.common import audit, hashes
from inbox.services.configuration import config
from inbox.services.delivery import channels
from inbox.services.operations import restoring
from tests.support.callers import Caller, body_of
from tests.support.selection import ON_POSTGRES
from tests.support.sinks import WEBHOOK_SECRET

pytestmark = pytest.mark.both_stores

DAY = 86400
EVENTS = "/api/admin/events"


def record(name):
    return audit.record(EventType.AGENT_CHANGED, name)


def problems(checkpoint=None):
    sealing.seal_all()
    return " ".join(verifying.check(verifying.stored(), checkpoint).problems)


def follow(caller, after=0, limit=3):
    items = []
    while True:
        page = body_of(caller.get(EVENTS, params={"after": after, "limit": limit}))
        items, after = items + page["items"], page["next"]
        if not page["more"]:
            return items, after


@pytest.fixture
def follower(installation):
    return Caller.in_process(keys.issue(None, actor="test", scope=Key.Scope.AUDIT))


@pytest.fixture
def history(admin, agent):
    for _ in range(2):
        admin.answer(agent.ask_to_run("pay", {"api_key": "hunter2"}), approved=True)
    assert problems() == ""
    return list(Event.objects.order_by("pk"))


def test_an_audit_token_reads_the_masked_trail_and_nothing_else(follower, history, admin, agent):
    items, after = follow(follower)
    assert [one["id"] for one in items] == [one.pk for one in history]
    assert "hunter2" not in str(items)
    assert follow(follower, after) == ([], after)
    assert follow(admin)[0] == items
    assert body_of(follower.get(EVENTS, params={"after": after + 1}), 409)
    for path in ("/api/admin/requests", "/api/admin/config", "/v1/requests", "/scim/v2/Users"):
        assert follower.get(path).status_code == 403
    assert agent.get(EVENTS).status_code == 403


@pytest.mark.skipif(not ON_POSTGRES, reason="SQLite has one writer at a time")
@pytest.mark.django_db(transaction=True)
def test_a_follower_misses_nothing_when_transactions_commit_out_of_order(follower):
    def begin(name, *, commits=True):
        has_written, may_end = threading.Event(), threading.Event()

        def write():
            with transaction.atomic():
                record(name)
                has_written.set()
                may_end.wait(60)
                transaction.set_rollback(not commits)
            connection.close()

        thread = threading.Thread(target=write, daemon=True)
        thread.start()
        assert has_written.wait(60)
        return lambda: (may_end.set(), thread.join())

    def news():
        nonlocal after
        items, after = follow(follower, after)
        return [one["actor"] for one in items]

    _, after = follow(follower)
    end_first, end_second, undo = begin("first"), begin("second"), begin("undone", commits=False)
    record("third")
    assert [news(), news(), news()] == [["third"], [], []]
    end_second()
    end_fourth = begin("fourth")
    record("fifth")
    assert news() == ["second", "fifth"]
    undo()
    end_first()
    assert [news(), news()] == [["first"], []]
    end_fourth()
    assert news() == ["fourth"]
    assert problems() == ""
    assert sealing.sealed_through() == Event.objects.latest("pk").pk


def _change(event):
    Event.objects.filter(pk=event.pk).delete()  # a trigger refuses updates
    event.actor = "someone else"
    event.save(force_insert=True)


def _remove_with_seal(event):
    Seal.objects.filter(event=event).delete()
    event.delete()


def _remove_as_if_pruned(event):
    Seal.objects.filter(event=event).update(pruned_at=clock.now())
    event.delete()


def _copy(event):
    event.pk = None
    event.save()


def _cut_short():
    _remove_with_seal(Event.objects.latest("pk"))
    last = Seal.objects.latest("number")
    Chain.objects.update(number=last.number, hash=last.hash)


def _rewrite(event):
    _remove_with_seal(event)
    last = ""
    for seal in Seal.objects.order_by("number"):
        seal.hash = last = hashes.link(last, seal.number, seal.digest)
        seal.save()
    Chain.objects.update(hash=last)


TAMPERING = {
    "changed": (_change, "was changed"),
    "removed": (lambda event: event.delete(), "was removed"),
    "removed with its seal": (_remove_with_seal, "is broken"),
    "removed as if by retention": (_remove_as_if_pruned, "more than retention"),
    "inserted early": (lambda _: Event.objects.create(id=0, type="x"), "was inserted"),
    "appended": (lambda _: Event.objects.create(type="x"), "was inserted"),
    "copied": (_copy, "was inserted"),
    "tail removed": (lambda _: _remove_with_seal(Event.objects.latest("pk")), "is broken"),
    "cut short": (lambda _: _cut_short(), "cut short"),
    "rewritten": (_rewrite, "rewritten"),
    "end deleted": (lambda _: Chain.objects.all().delete(), "did not sign"),
}


@pytest.mark.parametrize(("tamper", "finding"), TAMPERING.values(), ids=TAMPERING)
def test_tampering_is_found_and_later_events_do_not_hide_it(history, tamper, finding):
    tamper(history[3])
    assert problems()
    record("later")
    assert finding in problems()


def test_a_checkpoint_finds_a_trail_that_was_put_back_whole(follower, history):
    earlier = Chain.objects.get()
    record("hidden")
    last = follow(follower)[0][-1]
    assert problems((last["number"], last["hash"])) == ""
    _remove_with_seal(Event.objects.latest("pk"))
    earlier.save()
    assert problems() == ""
    assert "does not hold checkpoint" in problems((last["number"], last["hash"]))


def test_a_long_history_from_before_the_chain_is_sealed_in_batches(installation, monkeypatch):
    monkeypatch.setattr(sealing, "BATCH", 2)
    old = [Event.objects.create(type="x", at=clock.now() - timedelta(days=9)) for _ in range(5)]
    record("new")
    assert (problems(), Seal.objects.count()) == ("", 6)
    _change(old[0])
    assert "was changed" in problems()


def test_retention_breaks_no_link(history, admin, follower, tick):
    admin.configure(retention_days=1, approval_valid_seconds=60)
    tick(3 * DAY)
    assert not Event.objects.exclude(request=None).exists()
    assert problems() == ""
    assert len(follow(follower)[0]) == Event.objects.count()


def test_a_follower_misses_nothing_after_a_restore(follower, history):
    with transaction.atomic():
        record("lost with the old database")
        record("this too")
        _, after = follow(follower)
        transaction.set_rollback(True)
    restoring.make_safe(actor="test")
    keys.confirm(Key.objects.all(), actor="test")
    assert follow(follower, after)[0][0]["type"] == "installation.restored"
    assert problems() == ""


def test_a_webhook_gets_every_event_in_order_through_an_outage(
    history, admin, sink, tick, monkeypatch
):
    monkeypatch.setattr(pushing, "BATCH", 2)
    channel = sink.channel()
    channel["settings"]["audit_trail"] = True
    admin.configure(channels=[channel], retention_days=1, approval_valid_seconds=60)
    sink.replies.extend([200, 404, 500])
    tick()
    assert "404" in channels.health(config.current().channels[0]).problem
    tick(3 * DAY)
    assert Event.objects.exclude(request=None).count() == 4  # retention waits for it
    tick(5)
    tick()

    posts = [Webhook(WEBHOOK_SECRET).verify(call.body, call.headers) for call in sink.calls]
    assert posts[1]["data"] == posts[2]["data"] == posts[3]["data"]
    numbers = [item["number"] for post in (posts[0], *posts[3:]) for item in post["data"]["items"]]
    assert numbers == list(range(1, len(numbers) + 1))
    assert len(numbers) > len(history)
    assert not channels.health(config.current().channels[0]).problem
    assert not Event.objects.exclude(request=None).exists()
