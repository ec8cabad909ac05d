from django.apps import apps

from inbox.models import Agent, Event, Message, Request, Seal
from inbox.services.delivery import callbacks
from inbox.services.intake import attachments
from inbox.services.operations import retention

DAY = 86400


def kept():
    return set(Request.objects.values_list("question", flat=True))


def test_by_default_nothing_is_deleted(agent, tick):
    agent.cancel(agent.ask("Old"))
    tick(3000 * DAY)
    assert kept() == {"Old"}


def test_old_ended_requests_go_with_all_that_hangs_off_them(agent, admin, save, sink, tick):
    route = {"steps": [{"channels": ["hook"], "people": ["a@example.com"]}]}
    people = [{"email": "a@example.com"}]
    save(channels=[sink.channel()], people=people, routes={"ops": route}, retention_days=7)
    upload = agent.post("/v1/attachments", files={"file": ("private.txt", b"private")}).json()
    assigned = agent.ask("A private question", recipient="ops", attachments=[upload["id"]])
    tick()
    agent.cancel(assigned)
    admin.answer(agent.ask("Another private question"), answer="A private answer")
    still_open, recent = (agent.ask(name, timeout_seconds=None) for name in ("Open", "Recent"))
    tick(6 * DAY)
    admin.answer(recent, answer="Yes")
    assert len(kept()) == 4

    tick(2 * DAY)
    attachments.drop_unattached()
    assert kept() == {"Open", "Recent"}
    assert agent.read(still_open)["status"] == "pending"
    everything = repr(
        [list(one.objects.values()) for one in apps.get_app_config("inbox").get_models()]
    )
    assert "private" not in everything
    assert assigned["id"] not in everything
    assert Event.objects.get(type="retention.pruned").detail == {
        "requests": 2,
        "older_than_days": 7,
        "events": Seal.objects.exclude(pruned_at=None).count(),
    }
    assert Event.objects.filter(type="config.changed").exists()


def test_a_request_stays_while_its_callback_is_owed(agent, save, sink, tick):
    save(retention_days=1)
    callbacks.allow("default", [sink.url], actor="test")
    agent.cancel(agent.ask("Owed", callback_url=sink.url))
    sink.replies.append(500)
    tick(2 * DAY)
    assert (kept(), len(sink.calls)) == ({"Owed"}, 1)
    tick(3600)
    assert (kept(), len(sink.calls)) == (set(), 2)


def test_an_approval_stays_while_it_can_be_used(agent, admin, save, tick):
    save(retention_days=1, approval_valid_seconds=5 * DAY)
    good, rejected, _ = (
        admin.answer(agent.ask_to_run(name, {}), approved=name != "no") for name in ("a", "no", "b")
    )
    tick(2 * DAY)
    assert agent.redeem(rejected, "no", {}).status_code == 404
    assert agent.redeem(good, "a", {}).status_code == 200
    tick()
    assert kept() == {"Run b?"}
    tick(4 * DAY)
    assert kept() == set()


def test_a_backlog_goes_a_batch_at_a_time(agent, save, tick, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    save(retention_days=1)
    for _ in range(5):
        agent.ask(kind="notification")
    assert [tick(2 * DAY) or Request.objects.count() for _ in range(3)] == [3, 1, 0]


def test_old_messages_go_unless_the_agent_has_yet_to_get_them(agent, save, tick):
    save(retention_days=1)
    for sequence, author in enumerate(["person", "agent"]):
        Message.objects.create(agent=Agent.objects.get(), author=author, sequence=sequence)
    tick(2 * DAY)
    assert [message.author for message in Message.objects.all()] == ["person"]
