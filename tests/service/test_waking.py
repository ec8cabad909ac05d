"""An agent that is parked where its answer comes in is told with no second read."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.programs import eventually

pytestmark = pytest.mark.both_stores


def has(service, request, field):
    script = f"""
from inbox.models import Presence
print(Presence.objects.filter(pk={request["id"]!r}, {field}__isnull=False).exists())
"""
    return service.shell(script).strip() == "True"


def woken(service, agent, request, meanwhile=lambda: None):
    """The reply to a wait that was parked when the answer came, and the reply to the answer."""
    with ThreadPoolExecutor(1) as pool:
        wait = pool.submit(agent.get, f"/v1/requests/{request['id']}/wait?seconds=50")
        eventually(lambda: has(service, request, "waiting_until"))
        meanwhile()
        answered = service.admin.answer(request, approved=True)
        return wait.result(), answered


def test_it_gets_the_request_as_the_answer_left_it(service, sink):
    service.admin.configure(channels=[sink.channel()], default_channels=["hook"])
    sink.replies.extend([(429, {"Retry-After": "600"}, b"")])
    request = service.agent.ask_to_run("refund", {"to": "Zoë"})
    service.agent.wait(request, until="attempted")

    reply, answered = woken(service, service.agent, request)

    assert reply.headers["Content-Type"] == "application/json"
    assert reply.json() == answered
    assert [one["status"] for one in answered["deliveries"]] == ["skipped"]
    eventually(lambda: has(service, request, "received_at"))
    assert service.agent.read(request) == answered


def test_a_key_that_was_revoked_during_the_wait_is_told_nothing(service):
    agent = service.new_agent()
    request = agent.ask(kind="approval")

    def revoke():
        service.token("revoke", agent.key.split("_")[1])
        eventually(lambda: agent.get("/v1/recipients").status_code == 401)

    reply, _ = woken(service, agent, request, revoke)

    assert reply.status_code == 401
