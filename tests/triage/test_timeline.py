from uuid import UUID

from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.browsing import timeline
from inbox.services.changing import changes
from inbox.services.delivery import callbacks
from inbox.services.lifecycle import presence


def test_a_failed_notice_is_told_and_only_admins_see_the_providers_words(
    agent, admin, tick, sink, oncall, browser_of
):
    sink.replies.append((410, {}, b"no such hook"))
    admin.configure(channels=[sink.channel()], default_channels=["hook"])
    asked = agent.ask()
    assert "default asked just now Notice on hook is on its way" in oncall.pane(asked)
    tick()
    assert "Nobody was reached" in oncall.pane(asked)
    assert "Notice on hook failed" in oncall.pane(asked)
    assert "no such hook" not in oncall.pane(asked)
    assert "no such hook" in browser_of("admin@example.com", "admin").pane(asked)


def test_escalation_and_expiry_are_told_in_order(agent, admin, tick, sink, oncall):
    steps = [{}, {"after_seconds": 60, "channels": ["hook"]}]
    admin.configure(channels=[sink.channel()], routes={"ops": {"steps": steps}})
    asked = agent.ask(recipient="ops", timeout_seconds=120)
    tick(61)
    tick(61)
    words = oncall.pane(asked).partition("Activity")[2]
    assert words.index("Escalated to step 2 hook") < words.index("Expired with no answer")
    assert "Notice on hook was delivered" in words


def test_the_agent_has_not_received_an_answer_until_its_callback_works(
    agent, admin, tick, sink, oncall
):
    callbacks.allow("default", [sink.url], actor="test")
    sink.replies.extend([500, 500])
    asked = agent.ask(callback_url=sink.url)
    assert "Agent will be called back" in oncall.pane(asked)
    oncall.act(asked, "card", answer="Yes")
    tick()
    tick(30)
    assert "Agent has not received the answer" in oncall.pane(asked)
    assert "Callback to the agent is being retried, after attempt 2" in oncall.pane(asked)
    assert oncall.act(asked, "resend").status_code == 200
    tick()
    assert "Agent has received the answer" in oncall.pane(asked)
    assert len(sink.calls) == 3


def test_the_pane_and_its_stamp_follow_a_waiting_agent(agent, tick, oncall):
    asked = agent.ask()
    [request_id], stamps = timeline.stamps([asked["id"]]), set()

    def check(words):
        assert words in oncall.pane(asked)
        stamps.add(timeline.stamps([request_id])[request_id].value)

    check("Agent is not waiting right now")
    presence.note_waiting(UUID(request_id), 30)
    presence.flush()
    check("Agent is waiting")
    tick(60)
    check("Agent has stopped waiting")
    agent.cancel(asked)
    check("default withdrew this")
    assert len(stamps) == 4


def test_a_notice_in_a_digest_has_not_gone_until_the_digest_has(agent, admin, tick, sink, oncall):
    admin.configure(channels=[sink.channel(max_per_minute=1)], default_channels=["hook"])
    agent.ask()
    tick()
    folded = agent.ask()
    tick()
    assert "Notice on hook is waiting for a digest" in oncall.pane(folded)
    stamp = timeline.stamps([folded["id"]])
    tick(120)
    assert "Notice on hook was counted in a digest" in oncall.pane(folded)
    assert timeline.stamps([folded["id"]]) != stamp


def test_a_change_of_route_is_told_and_admins_get_what_nobody_can_answer(
    agent, admin, oncall, browser_of
):
    boss, _ = browser_of("admin@example.com", "admin"), browser_of("finance@example.com")

    def route_to(email):
        admin.configure(routes={"pay": {"steps": [{"people": [email]}]}})

    route_to("finance@example.com")
    asked = agent.ask("Pay?", recipient="pay")
    route_to("oncall@example.com")
    told = "Now asked: oncall@example.com. No longer asked: finance@example.com."
    assert told in oncall.pane(asked)
    assert boss.listed() == []
    with changes.applying("test", confirmed=True):
        people.save(PersonEntry(email="oncall@example.com", enabled=False), actor="test")
    assert boss.listed() == ["Pay?"]
    assert "Too few of those who were asked can answer" in boss.pane(asked)


def test_on_a_quorum_an_admin_adds_an_approver(agent, admin, oncall, browser_of):
    boss, guest = browser_of("admin@example.com", "admin"), browser_of("guest@example.com")
    approvers = [oncall.person.email, browser_of("finance@example.com").person.email]
    admin.configure(routes={"pay": {"quorum": 2, "steps": [{"people": approvers}]}})
    asked = agent.ask("Pay?", kind="approval", recipient="pay")
    assert "Add an approver" in boss.pane(asked)
    assert "Take it myself" not in boss.pane(asked)
    assert "Add an approver" not in oncall.pane(asked)
    told = boss.act(asked, "hand-over", to="guest@example.com").json()["summary"]
    assert told == "Added guest@example.com as an approver."
    assert "added guest@example.com as an approver" in guest.pane(asked)
    assert oncall.listed() == guest.listed() == ["Pay?"]
