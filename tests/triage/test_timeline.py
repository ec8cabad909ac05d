from uuid import UUID

from inbox.services.browsing import timeline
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
