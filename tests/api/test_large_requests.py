"""Lists and batches end by bytes, and their cursors still lead through everything."""

import tracemalloc
from contextlib import contextmanager

import pytest

from inbox.models import Request
from inbox.models.sql import sizes
from inbox.services.audit_chain import sealing, verifying
from tests.support.callers import body_of

LARGE = "x" * 10_000


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(sizes, "BATCH_BYTES", 35_000)


def pages(caller, path, cursor="", **query):
    while cursor is not None:
        response = caller.get(path, params={**query, "cursor": cursor})
        assert len(response.content) < 2 * sizes.BATCH_BYTES
        page = body_of(response)
        cursor = page["next_cursor"]
        yield page["items"]


def ids(requests):
    return [one["id"] for one in requests]


@contextmanager
def holding_at_most(most):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("large", ["context", "metadata", "answer"])
def test_a_list_cut_by_bytes_leads_through_every_request(agent, admin, large):
    fields = {"context": {"context": LARGE}, "metadata": {"metadata": {"a": LARGE}}}.get(large, {})
    asked = [agent.ask("Refund?", conversation="run", **fields) for _ in range(7)]
    for one in asked:
        admin.answer(one, answer=LARGE if large == "answer" else "Yes")
    newest_first = ids(asked)[::-1]
    expected = [newest_first[:3], newest_first[3:6], newest_first[6:]]
    assert list(map(ids, pages(agent, "/v1/requests"))) == expected
    assert list(map(ids, pages(admin, "/api/admin/requests", q="refund"))) == expected
    turns = [[turn["request"] for turn in page] for page in pages(agent, "/v1/conversations/run")]
    assert [ids(page)[::-1] for page in turns] == expected


def test_an_admin_lists_one_agents_conversation(agent, new_agent, admin):
    wanted = agent.ask(conversation="run")
    agent.ask(conversation="other")
    new_agent("another").ask(conversation="run")
    found = pages(admin, "/api/admin/requests", agent=agent.name, conversation="run")
    assert list(map(ids, found)) == [[wanted["id"]]]


def test_a_page_of_two_is_never_cut_since_it_tells_whether_a_short_id_is_ambiguous(agent):
    for _ in range(2):
        agent.ask(context=LARGE * 5)
    assert len(body_of(agent.get("/v1/requests", params={"limit": 2}))["items"]) == 2


def test_cancelling_a_conversation_ends_all_of_it_and_gives_the_latest(agent):
    asked = ids(agent.ask(context=LARGE, conversation="run") for _ in range(7))
    reply = body_of(agent.post("/v1/conversations/run/cancel"))
    assert (ids(reply["items"]), Request.objects.open().count()) == (asked[4:], 0)
    assert reply["ids"] == asked
    rest = pages(agent, "/v1/requests", reply["next_cursor"], conversation="run")
    assert [one for page in rest for one in ids(page)] == asked[:4][::-1]


@pytest.mark.parametrize("how", ["withdrawn", "ended", "expired", "rerouted"])
def test_work_on_many_large_requests_reads_few_of_them(agent, admin, new_person, tick, how):
    new_person("oncall@example.com")
    arguments = {"text": LARGE * 20}
    for _ in range(20):
        agent.ask_to_run("post", arguments, conversation="run", timeout_seconds=60)
    tick()
    with holding_at_most(3_000_000):
        if how == "withdrawn":
            agent.post("/v1/conversations/run/cancel")
        elif how == "ended":
            ending = {"agent": "default", "conversation": "run", "ends": True}
            admin.post("/api/admin/messages", json=ending)
        elif how == "expired":
            tick(61, work=False)
            agent.get("/v1/requests", params={"status": "pending"})
        else:
            rule = {"name": "Posts", "action": "post", "effect": "ask", "route": "press"}
            route = {"steps": [{"people": ["oncall@example.com"]}]}
            admin.configure(routes={"press": route}, rules=[rule])
    assert not Request.objects.open().filter(route_name="").exists()


def test_messages_come_in_order_a_batch_at_a_time(agent, admin):
    for number in range(5):
        said = {"agent": "default", "conversation": "run", "text": f"{number}{LARGE}"}
        admin.post("/api/admin/messages", json=said)
    after, batches = 0, []
    for _ in range(2):
        batch = body_of(agent.get("/v1/messages", params={"after": after, "seconds": 0}))
        after = batch["next_after"]
        batches.append([one["text"][0] for one in batch["items"]])
    assert batches == [["0", "1", "2"], ["3", "4"]]


def test_the_audit_feed_is_cut_by_bytes_and_misses_nothing(agent, admin):
    asked = [agent.ask_to_run("post", {"text": LARGE, "n": number}) for number in range(7)]
    sealing.seal_all()
    page, created = {"next": 0, "more": True}, []
    while page["more"]:
        response = admin.get("/api/admin/events", params={"after": page["next"]})
        assert len(response.content) < 2 * sizes.BATCH_BYTES
        page = body_of(response)
        created += [one["request_id"] for one in page["items"] if one["type"] == "request.created"]
    assert created == ids(asked)
    assert verifying.check(verifying.stored()).problems == []


@pytest.mark.parametrize("by", ["pk", "created_at", "-created_at"])
def test_a_scan_gives_each_row_once_even_among_equal_times(agent, monkeypatch, by):
    monkeypatch.setattr(sizes, "_SCAN_ROWS", 5)
    asked = ids(agent.ask(context=LARGE) for _ in range(9))
    Request.objects.filter(pk__in=asked[2:8]).update(
        created_at=Request.objects.get(pk=asked[2]).created_at
    )
    keys = Request.objects.values_list("pk", flat=True)
    expected = keys.order_by(by, "-pk" if by.startswith("-") else "pk")
    assert list(sizes.scan(keys, sizes.of("context"), by)) == list(expected)
