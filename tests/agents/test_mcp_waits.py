"""A wait over HTTP, which is parked outside the MCP SDK."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.programs import eventually

ACCEPT = "application/json, text/event-stream"


def wait_call(request):
    call = {"name": "wait_for_human", "arguments": {"request_id": request["id"]}}
    return {"jsonrpc": "2.0", "id": "mine", "method": "tools/call", "params": call}


def is_waited_for(service, request):
    script = f"""
from inbox.models import Presence, clock
print(Presence.objects.filter(pk={request["id"]!r}, waiting_until__gt=clock.now()).exists())
"""
    return service.shell(script).strip() == "True"


def test_one_that_the_protocol_refuses_does_not_wait(asker, person):
    reply = asker.post("/mcp", json=wait_call(asker.ask()), headers={"Accept": "a/b"}, timeout=20)
    assert reply.status_code == 406


@pytest.mark.slow
def test_it_ends_when_the_host_hangs_up(service, asker, person):
    request = asker.ask()
    body = json.dumps(wait_call(request))
    with socket.create_connection(("127.0.0.1", service.port)) as host:
        host.sendall(
            f"POST /mcp HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {asker.key}\r\n"
            f"Accept: {ACCEPT}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        eventually(lambda: is_waited_for(service, request))

    eventually(lambda: not is_waited_for(service, request), 15)


@pytest.mark.slow
def test_a_key_that_is_revoked_meanwhile_gets_no_answer(service):
    doomed = service.new_agent("mcp-doomed")
    request = doomed.ask()
    listed = service.token("list").splitlines()
    key_id = next(line.split()[0] for line in listed if line.endswith("mcp-doomed"))
    with ThreadPoolExecutor(1) as pool:
        wait = pool.submit(doomed.post, "/mcp", json=wait_call(request), headers={"Accept": ACCEPT})
        eventually(lambda: is_waited_for(service, request))
        service.token("revoke", key_id)
        eventually(lambda: doomed.get("/v1/requests").status_code == 401)
        service.admin.answer(request, answer="Secret")

    reply = wait.result().json()
    assert (reply["id"], reply["result"]["isError"]) == ("mine", True)
    assert "Secret" not in wait.result().text


@pytest.mark.slow
def test_a_fault_in_the_service_is_an_error_of_the_protocol(new_service):
    service = new_service(production=False)
    service.serve()
    request = service.agent.ask()
    service.shell("from inbox.models import Request; Request.objects.update(kind='broken')")

    reply = service.agent.post("/mcp", json=wait_call(request), headers={"Accept": ACCEPT}).json()

    assert (reply["id"], "error" in reply) == ("mine", True)
