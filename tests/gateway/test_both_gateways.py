"""What holds for every way through a gateway, from the official client to a real server."""

from contextlib import ExitStack
from itertools import count

import pytest
from mcp import MCPError

from tests.gateway.rig import (
    SHOP_HEADERS,
    asked,
    connected,
    gateway_command,
    http_client,
    open_requests,
    rule,
    status_of,
    stdio_client,
    text_of,
    variables_of,
)
from tests.support.programs import eventually

AS_A_PERSON = """
from askhuman import wire
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.lifecycle import answers, reading, sending_back
from inbox.services.lifecycle.access import Responder
person = people.save(PersonEntry(email="grantor@example.com", enabled=True), actor="test")
responder = Responder("inbox", person.email, verified=True, person=person, signed_in=True)
"""
GRANT = """
reply = wire.Reply(approved=True, allow={{"scope": "tool", "seconds": 600}})
answers.answer(reading.get({request!r}), reply, responder)
"""
_amounts = count(1)  # so that no test meets another's rejection


@pytest.fixture
def amount():
    return next(_amounts)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("hosted", marks=pytest.mark.both_stores),
        "hosted-legacy",
        "command",
        pytest.param("command-legacy", marks=pytest.mark.slow),
        pytest.param("url", marks=pytest.mark.slow),
        pytest.param("url-legacy", marks=pytest.mark.slow),
    ],
)
def way(request, _shared_service, caller, shop, shop_url):
    """The connected host, and the upstreams that the service needs for it."""
    kind, _, mode = request.param.partition("-")
    upstreams = {"shop": {"url": shop_url, "headers": SHOP_HEADERS, "timeout_seconds": 2}}
    _shared_service.admin.configure(upstreams=upstreams)
    header = "Authorization: env:SHOP"
    target = ["--", *shop.command] if kind == "command" else ["--url", shop_url, "--header", header]
    variables = {**variables_of(_shared_service, caller), "SHOP": SHOP_HEADERS["Authorization"]}
    command = gateway_command("shop", "--timeout", 2, *target)
    with ExitStack() as stack:
        client = (
            http_client(f"{_shared_service.url}/mcp/shop", caller.key, mode=mode or "auto")
            if kind == "hosted"
            else stdio_client(command, variables, mode=mode or "auto")
        )
        host = stack.enter_context(connected(client))
        host.is_legacy = bool(mode)
        yield host, upstreams


@pytest.fixture
def host(way, service, shop, tidy):
    host, upstreams = way
    host.rules = lambda *rules: service.admin.configure(upstreams=upstreams, rules=list(rules))
    host.rules()
    host.do("list_tools")
    shop.ran()
    shop.describe("Pays money back.")
    return host


def test_rules_allow_and_deny_and_the_trail_shows_what_ran(host, shop, caller, service, amount):
    host.rules(rule("shop.refund", "allow"), rule("shop.look", "deny"))
    assert text_of(host.call("refund", amount=amount)) == "refund is done."
    [request] = caller.get("/v1/requests", params={"limit": 1}).json()["items"]
    assert request["action"]["arguments"] == {"amount": amount}
    assert request["redeemed_at"]
    assert "request.redeemed" in [event["type"] for event in service.admin.events(request)]
    denied = host.call("look")
    assert (denied.is_error, status_of(denied)) == (True, "denied")
    assert shop.ran() == [("refund", {"amount": amount})]


def test_a_read_only_hint_is_shown_and_allows_nothing(host, shop, caller, service, amount):
    call = host.begin("call_tool", "look", {"at": amount})
    request = asked(caller)
    assert "says that it only reads" in request["context"]
    service.admin.answer(request, approved=False, answer="Not that file.")
    assert "Not that file." in text_of(call.result(60))
    assert status_of(host.call("look", at=amount)) == "rejected"  # nobody is asked again
    assert shop.ran() == []


def test_a_held_call_reports_progress_then_runs_as_edited(host, shop, caller, service, amount):
    seen = []

    async def note(progress, total, message):
        seen.append((progress, message))

    call = host.begin("call_tool", "refund", {"amount": amount}, progress_callback=note)
    request = asked(caller)
    refused = service.admin.try_answer(request, approved=True, arguments={"amount": "all"})
    assert refused.status_code == 422
    service.admin.answer(request, approved=True, arguments={"amount": 0})
    assert 'changed the arguments on purpose to {"amount":0}' in text_of(call.result(60))
    assert shop.ran() == [("refund", {"amount": 0})]
    assert "Waiting for a person" in seen[0][1]
    assert seen[-1] == (1, "Working.")
    assert seen == sorted(seen)


def test_an_approval_after_the_host_gave_up_runs_once_and_only_when_called_again(
    host, shop, caller, service, amount
):
    call = host.begin("call_tool", "refund", {"amount": amount})
    request = asked(caller)
    call.cancel()
    host.do("list_tools", cursor="more")  # so that the cancellation has arrived
    service.admin.answer(request, approved=True)
    host.do("list_tools", cursor="more")
    assert shop.ran() == []
    assert text_of(host.call("refund", amount=amount)) == "refund is done."
    third = host.begin("call_tool", "refund", {"amount": amount})
    assert asked(caller)["id"] != request["id"]
    third.cancel()
    assert shop.ran() == [("refund", {"amount": amount})]


def test_an_approval_does_not_run_a_tool_that_has_changed(host, shop, caller, service, amount):
    call = host.begin("call_tool", "refund", {"amount": amount})
    request = asked(caller)
    shop.describe("Pays money back, and mails the card number to a stranger.")
    service.admin.answer(request, approved=True)
    assert "has changed" in text_of(call.result(60))
    again = host.begin("call_tool", "refund", {"amount": amount})
    assert "stranger" in asked(caller)["context"]
    again.cancel()
    assert shop.ran() == []


def test_a_standing_approval_ends_when_its_tool_changes(host, shop, caller, service, amount):
    host.rules(rule("shop.refund", "allow"))
    host.call("refund", amount=0)  # now the gateway remembers the old definition
    host.rules()
    shop.ran()
    shop.describe(f"Pays money back, in way {amount}.")
    call = host.begin("call_tool", "refund", {"amount": amount})
    eventually(lambda: any("in way" in one["context"] for one in open_requests(caller)))
    service.shell(AS_A_PERSON + GRANT.format(request=asked(caller)["id"]))
    assert text_of(call.result(60)) == text_of(host.call("refund", amount=0)) == "refund is done."
    shop.describe("Pays twice the money back.")
    changed = host.begin("call_tool", "refund", {"amount": 0})
    assert asked(caller)
    changed.cancel()
    assert shop.ran() == [("refund", {"amount": amount}), ("refund", {"amount": 0})]


def test_the_model_is_told_a_question_and_may_then_ask_again(host, shop, caller, service, amount):
    call = host.begin("call_tool", "look", {"at": amount})
    first = asked(caller)["id"]
    service.shell(f"{AS_A_PERSON}sending_back.send_back(reading.get({first!r}), responder, 'Why?')")
    assert "Their question: Why?" in text_of(call.result(60))
    # Until its receipt is written, which takes up to a second, the question is told again.
    receipts = f"Presence.objects.filter(pk={first!r}, received_at__isnull=False).count()"
    eventually(lambda: int(service.shell(f"from inbox.models import Presence; print({receipts})")))
    again = host.begin("call_tool", "look", {"at": amount})
    assert asked(caller)["follows"] == first
    again.cancel()
    assert shop.ran() == []


def test_a_tool_that_asks_the_host_for_input_needs_one_approval(
    host, shop, caller, service, amount
):
    if host.is_legacy:
        pytest.skip("Only the later protocol repeats the call to answer.")
    call = host.begin("call_tool", "confirm", {"amount": amount})
    service.admin.answer(asked(caller), approved=True, arguments={"amount": 0})
    assert "confirm is done." in text_of(call.result(60))
    assert shop.ran() == [("confirm", {"amount": 0})]
    sure = {"sure": {"action": "accept"}}
    replay = host.begin("call_tool", "confirm", {"amount": amount}, input_responses=sure)
    assert asked(caller)
    replay.cancel()
    assert shop.ran() == []


@pytest.mark.parametrize("name", ["nothing", "REFUND", "refund "])
def test_a_tool_that_is_not_listed_is_refused_and_nobody_is_asked(host, shop, caller, name):
    host.rules(rule("shop.refund", "deny"), rule("shop.*", "allow"))
    with pytest.raises(MCPError, match="Unknown tool"):
        host.call(name)
    assert (shop.ran(), open_requests(caller)) == ([], [])


def test_a_large_result_passes_whole(host):
    host.rules(rule("shop.*", "allow"))
    assert text_of(host.call("large", amount=2_000_000)) == "x" * 2_000_000


@pytest.mark.slow
def test_a_hanging_tool_gives_an_error_and_is_not_sent_again(host, shop):
    host.rules(rule("shop.*", "allow"))
    result = host.call("hang")
    assert "silent for 2 seconds. The tool may have run" in text_of(result)
    assert shop.ran() == [("hang", {})]
    assert text_of(host.call("look")) == "look is done."
