import pytest

from inbox.models import Request


@pytest.fixture
def slack(stand_in, use):
    use((server := stand_in("slack")).channel(max_per_minute=2))
    return server


def ask_many(agent, tick, count, **fields):
    requests = [agent.ask(**fields) for _ in range(count)]
    tick()
    return requests


def test_a_flood_becomes_a_few_notices_and_a_digest(slack, use, agent, new_agent, tick):
    use(slack.channel())
    ask_many(agent, tick, 187)
    ask_many(agent, tick, 10, urgency="high")
    *_, withdrawn = ask_many(agent, tick, 3, kind="approval", urgency="high")
    assert not agent.read(withdrawn)["unreached"]
    agent.cancel(withdrawn)
    ask_many(new_agent("other"), tick, 1)
    assert len(slack.messages) == 21
    assert "other has a question" in slack.messages[-1].text

    tick(63)
    digest, urgent_digest = sorted(slack.messages[21:], key=lambda message: message.text)
    assert "177 more requests from default" in digest.text
    assert "2 approvals. Of high urgency: 2." in urgent_digest.text
    assert digest.links == ["http://testserver/"]
    assert Request.objects.open().count() == 200
    ask_many(agent, tick, 1)
    assert len(slack.messages) == 24


def test_each_destination_has_its_own_count_and_webhooks_have_none(mail, sink, admin, agent, tick):
    emails = ["a@example.com", "b@example.com"]
    admin.configure(
        channels=[mail.channel(max_per_minute=1), sink.channel()],
        people=[{"email": email} for email in emails],
        routes={
            one[0]: {"steps": [{"channels": ["mail", "hook"], "people": [one]}]} for one in emails
        },
    )
    ask_many(agent, tick, 11, recipient="a")
    ask_many(agent, tick, 1, recipient="b")
    tick(63)

    assert [message["To"] for message in mail.messages] == [*emails, emails[0]]
    assert len(sink.calls) == 12


def test_someone_who_keeps_up_gets_every_question(slack, agent, admin, tick):
    for _ in range(5):
        admin.answer(*ask_many(agent, tick, 1), answer="Yes")

    assert len(slack.messages) == 5


def test_no_digest_goes_out_for_requests_that_have_all_ended(slack, agent, tick):
    for request in ask_many(agent, tick, 4):
        agent.cancel(request)
    tick(63)

    assert len(slack.messages) == 2


def test_a_digest_that_fails_leaves_its_requests_unreached(slack, agent, tick):
    *_, folded = ask_many(agent, tick, 3)
    slack.replies.append(404)
    tick(63)

    assert agent.read(folded)["unreached"]


def test_with_no_inbox_page_questions_wait_their_turn(slack, agent, tick, settings):
    settings.EMBEDDED = True
    ask_many(agent, tick, 5)

    for sent in (2, 4, 5):
        assert ["has a question" in message.text for message in slack.messages] == [True] * sent
        tick(61)


@pytest.mark.parametrize("pressing", [{"urgency": "high"}, {"timeout_seconds": 45}])
def test_what_cannot_wait_has_an_allowance_of_its_own(slack, agent, tick, pressing):
    ask_many(agent, tick, 12)

    [request] = ask_many(agent, tick, 1, **pressing)

    assert agent.read(request)["deliveries"][0]["status"] == "delivered"


def test_a_request_that_would_expire_before_its_digest_says_so_at_once(slack, agent, tick):
    *_, last = ask_many(agent, tick, 3, urgency="high", timeout_seconds=45)

    assert agent.read(last)["unreached"]


def test_a_request_that_expires_unheard_says_so(slack, agent, tick):
    heard, _, folded = ask_many(agent, tick, 3, timeout_seconds=100)
    unsent = agent.ask(timeout_seconds=100)

    tick(101)

    assert [agent.read(one)["unreached"] for one in (heard, folded, unsent)] == [False, True, True]


@pytest.mark.parametrize("flood", [{"urgency": "high"}, {"timeout_seconds": 200}])
def test_being_both_urgent_and_near_its_deadline_is_no_worse(slack, agent, tick, flood):
    ask_many(agent, tick, 3, **flood)

    [request] = ask_many(agent, tick, 1, urgency="high", timeout_seconds=45)

    assert agent.read(request)["deliveries"][0]["status"] == "delivered"
