import pytest
from standardwebhooks import Webhook

from inbox.models import Delivery, Presence
from inbox.services.delivery import callbacks
from inbox.services.lifecycle import reading
from tests.support.callers import body_of
from tests.support.sinks import WEBHOOK_SECRET


@pytest.fixture
def hook(admin, sink):
    admin.configure(channels=[sink.channel()], default_channels=["hook"])
    return sink


def delivery_of(agent, request):
    return agent.read(request)["deliveries"][-1]


def test_a_notice_is_signed_and_sent_once(agent, hook, tick):
    request = agent.ask()
    tick()
    tick(3600)

    (call,) = hook.calls
    event = Webhook(WEBHOOK_SECRET).verify(call.body, call.headers)
    assert (event["type"], event["data"]["request"]["id"]) == ("request.created", request["id"])
    assert delivery_of(agent, request)["status"] == "delivered"


def test_a_ten_minute_outage_loses_nothing(agent, hook, tick):
    hook.replies.extend([503] * 1000)
    request = agent.ask()
    for _ in range(60):
        tick(10)
    assert delivery_of(agent, request)["status"] == "pending"
    assert 10 < len(hook.calls) < 50

    hook.replies.clear()
    tick(61)

    assert delivery_of(agent, request)["status"] == "delivered"
    assert len({call.headers["webhook-id"] for call in hook.calls}) == 1


def test_retries_go_on_for_hours_and_then_end(agent, hook, tick):
    hook.replies.extend([500] * 100)
    request = agent.ask(timeout_seconds=None)
    for _ in range(12):
        tick(3600)
    assert delivery_of(agent, request)["status"] == "pending"

    tick(13 * 3600)

    assert delivery_of(agent, request)["status"] == "failed"


def test_retries_stop_when_the_request_ends(agent, admin, hook, tick):
    hook.replies.append(500)
    request = agent.ask()
    tick()

    admin.answer(request, answer="Yes")
    tick(60)

    assert (len(hook.calls), delivery_of(agent, request)["status"]) == (1, "skipped")


def test_the_agent_sees_a_failure_but_not_the_providers_words(agent, hook, tick):
    hook.replies.append((400, {}, b"internal host db-7 refused"))
    request = agent.ask()
    tick()

    told = agent.get(f"/v1/requests/{request['id']}")
    assert (told.json()["unreached"], told.json()["deliveries"][0]["status"]) == (True, "failed")
    assert not any(secret in told.text for secret in ("host db-7", hook.url, "/r/", WEBHOOK_SECRET))


class TestCallbacks:
    @pytest.fixture(autouse=True)
    def _allowed(self, agent, sink):
        self.url = f"{sink.url}/hooks"
        self.secret = callbacks.allow("default", [self.url], actor="test")

    def test_two_failures_then_success_share_one_event_id(self, agent, admin, sink, tick):
        sink.replies.extend([500, 500])
        request = agent.ask(callback_url=f"{self.url}/run-1?step=2")
        admin.answer(request, answer="Yes")
        tick()
        tick(5)
        assert not Presence.objects.filter(received_at__isnull=False).exists()

        tick(5)

        assert [call.path for call in sink.calls] == ["/hooks/run-1?step=2"] * 3
        assert len({call.headers["webhook-id"] for call in sink.calls}) == 1
        event = Webhook(self.secret).verify(sink.calls[-1].body, sink.calls[-1].headers)
        assert event["type"] == "request.answered"
        assert event["data"]["request"]["response"]["answer"] == "Yes"
        assert Presence.objects.get(pk=request["id"]).received_at

    def test_every_ending_is_posted(self, agent, admin, sink, tick):
        admin.configure(rules=[{"name": "reads", "action": "read", "effect": "allow"}])
        agent.ask(callback_url=self.url, timeout_seconds=1)
        agent.cancel(agent.ask(callback_url=self.url))
        agent.ask_to_run("read", {}, callback_url=self.url)
        tick(2)

        posted = sorted(call.json["type"] for call in sink.calls)
        assert posted == ["request.answered", "request.cancelled", "request.expired"]

    @pytest.mark.parametrize("status", [302, 404, 503])
    def test_an_agent_that_is_down_for_two_days_still_hears(self, agent, sink, tick, status):
        sink.replies.extend([(status, {"Location": f"{sink.url}/elsewhere"}, b"")] * 2)
        request = agent.ask(callback_url=self.url)
        agent.cancel(request)
        for _ in range(3):
            tick(20 * 3600)

        assert [call.path for call in sink.calls] == ["/hooks"] * 3
        assert delivery_of(agent, request)["status"] == "delivered"

    def test_it_can_be_sent_again(self, agent, sink, tick):
        request = agent.ask(callback_url=self.url)
        agent.cancel(request)
        tick()

        callbacks.resend(reading.get(request["id"]), actor="test")
        tick()

        first, second = sink.calls
        assert first.headers["webhook-id"] == second.headers["webhook-id"]

    @pytest.mark.parametrize(
        "url",
        [
            "{base}/hooks-other",
            "{base}/",
            "{base}/hooks/../admin",
            "{base}/hooks/%2e%2e/admin",
            "{base}/hooks/..%2fadmin",
            "{base}/hooks/..;/admin",
            "{base}/hooks/..\\admin",
            "{base}0/hooks",
            "{base}@example.com/hooks",
            "https://example.com/?{base}/hooks",
            "http://[/hooks",
        ],
    )
    def test_a_url_must_lie_under_an_allowed_one(self, agent, sink, url):
        refusal = body_of(agent.try_ask(callback_url=url.format(base=sink.url)), 422)

        assert refusal["code"] == "callback_not_allowed"

    def test_a_url_that_is_no_longer_allowed_gets_nothing(self, agent, sink, tick):
        agent.cancel(agent.ask(callback_url=self.url))
        callbacks.allow("default", [], actor="test")
        tick()

        assert (sink.calls, Delivery.objects.get().status) == ([], "failed")
