"""A load balancer may give each of a host's messages to another web process."""

import pytest

from tests.gateway.rig import SHOP_HEADERS, asked
from tests.gateway.test_failures import ACCEPT, HELLO, message
from tests.support.programs import free_port

pytestmark = pytest.mark.slow


def test_a_call_is_asked_about_once_and_runs_once(new_service, shop, shop_url):
    service, port = new_service(production=True), free_port()
    service.serve()
    service.serve("--no-worker", port=port)
    here, there = "/mcp/shop", service.url.rpartition(":")[0] + f":{port}/mcp/shop"
    agent, admin = service.agent, service.admin
    admin.configure(upstreams={"shop": {"url": shop_url, "headers": SHOP_HEADERS}})
    begun = agent.post(here, json=message("initialize", **HELLO), headers=ACCEPT)
    session = {**ACCEPT, "Mcp-Session-Id": begun.headers["Mcp-Session-Id"]}
    shop.ran()

    def held(url, request_id):
        call = message("tools/call", request_id, name="refund", arguments={"amount": 1})
        return agent.stream("POST", url, json=call, headers=session)

    with held(here, 1) as first, held(there, 2) as second:
        admin.answer(asked(agent), approved=True, arguments={"amount": 2})
        ran = sorted(b"refund is done." in one.read() for one in (first, second))
    assert (ran, shop.ran()) == ([False, True], [("refund", {"amount": 2})])

    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 3}}
    with held(here, 3) as cancelled:
        agent.post(there, json=cancel, headers=session)
        admin.answer(asked(agent), approved=True)
        assert b"The host cancelled this call" in cancelled.read()
    assert shop.ran() == []
    with held(there, 4) as again:
        assert b"refund is done." in again.read()
    assert shop.ran() == [("refund", {"amount": 1})]

    with held(there, 5) as shut_out:
        request = asked(agent)
        admin.configure(upstreams={"shop": {"url": shop_url, "agents": []}})
        admin.answer(request, approved=True)
        assert b"no server named" in shut_out.read()
    assert shop.ran() == []
