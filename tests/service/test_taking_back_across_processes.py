from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.callers import Admin, Agent
from tests.support.programs import free_port


@pytest.mark.slow
def test_two_servers_on_postgresql_agree_at_once(new_service):
    service, port = new_service(production=True), free_port()
    service.serve()
    service.serve(port=port)
    agent = service.agent
    admin = Admin.over_http(f"http://127.0.0.1:{port}", service.admin.key)
    same_agent_there = Agent.over_http(f"http://127.0.0.1:{port}", agent.key)

    with ThreadPoolExecutor(2) as pool:
        for _ in range(60):
            request = admin.answer(agent.ask_to_run("refund", {}), approved=True)
            revoking = pool.submit(admin.post, f"/api/admin/requests/{request['id']}/revoke")
            redeeming = pool.submit(agent.redeem, request, "refund", {})
            replies = (revoking.result().json().get("code"), redeeming.result().json().get("code"))
            assert replies in ((None, "approval_revoked"), ("already_redeemed", None))
            now = agent.read(request)
            assert (now["revoked_at"] is None, now["redeemed_at"] is None) == (
                replies[0] is not None,
                replies[1] is not None,
            )

    admin.configure(rules=[{"name": "all", "action": "*", "effect": "allow"}])
    for _ in range(5):
        unspent = agent.ask_to_run("ls", {})
        admin.post("/api/admin/agents/default/pause")
        for caller in (agent, same_agent_there):
            assert caller.try_ask().json()["code"] == "agent_paused"
            assert caller.redeem(unspent, "ls", {}).json()["code"] == "agent_paused"
        admin.post("/api/admin/agents/default/resume")
