import pytest

from inbox.services.delivery import sending

pytestmark = pytest.mark.both_stores


@pytest.fixture
def sent(admin, sink):
    """The questions that the channel then sends, in order."""
    admin.configure(channels=[sink.channel()], default_channels=["hook"])

    def sent():
        sending.drain("hook")
        return [call.json["data"]["request"]["question"] for call in sink.calls]

    return sent


def test_urgency_comes_first_and_then_the_deadline(agent, sent):
    agent.ask("low", urgency="low", timeout_seconds=3600)
    agent.ask("whenever", timeout_seconds=None)
    agent.ask("this hour", timeout_seconds=3600)
    agent.ask("in a minute", urgency="low", timeout_seconds=60)
    agent.ask("urgent", urgency="high")

    assert sent() == ["urgent", "in a minute", "this hour", "whenever", "low"]


def test_an_urgent_request_passes_other_agents_backlogs(agent, new_agent, sent):
    for noisy in map(new_agent, "abc"):
        for _ in range(5):
            noisy.ask("noise", kind="notification", urgency="low")
    new_agent("quiet").ask("urgent", kind="approval", urgency="high")

    assert "urgent" in sent()[:2]


def test_calling_everything_urgent_does_not_hold_other_agents_up(agent, new_agent, sent):
    for _ in range(15):
        agent.ask("noise", urgency="high")
    new_agent("quiet").ask("low", urgency="low")

    assert "low" in sent()[:4]
