import csv
import html
import io
import json
import re
from datetime import UTC, datetime

import pytest

from askhuman import wire
from askhuman.text import MASK
from inbox.models import Event
from inbox.pages.admin import audit as audit_page
from inbox.services.lifecycle import answers, reading
from inbox.services.lifecycle.access import Responder
from inbox.services.reports import audit_trail

A, B = "a@example.com", "b@example.com"


@pytest.fixture
def auditor(visitor):
    return visitor("audit@example.com", "auditor")


def export(client, extension="jsonl", **query):
    text = client.get(f"/audit/export.{extension}", query).getvalue().decode("utf-8-sig")
    if extension == "csv":
        return list(csv.DictReader(io.StringIO(text, newline="")))
    return [json.loads(line) for line in text.splitlines()]


def test_is_for_admins_and_auditors(visitor, boss, auditor, client):
    responder = visitor(A, "responder")
    for path in ("/audit", "/audit/export.csv", "/audit/export.jsonl"):
        statuses = [one.get(path).status_code for one in (boss, auditor, responder, client)]
        assert statuses == [200, 200, 403, 302]


def test_tells_the_story_of_an_approval(auditor, agent, save, new_person):
    approvers = [new_person(A), new_person(B)]
    save(routes={"pay": {"steps": [{"people": [A, B]}], "quorum": 2}})
    arguments = {"amount": 2**70, "api_key": "the-api-key"}
    request = agent.ask_to_run("refund", arguments, recipient="pay")
    for person in approvers:
        reply = wire.Reply(approved=True)
        answers.answer(reading.get(request["id"]), reply, Responder.in_browser(person))
    agent.redeem(request, "refund", arguments)
    new_person(A, name="Renamed", enabled=False)

    lines = export(auditor, request=request["id"])
    assert [(line["type"].removeprefix("request."), line["actor"]) for line in lines] == [
        *[("created", "agent:default"), ("voted", A), ("voted", B), ("answered", B)],
        ("redeemed", "agent:default"),
    ]
    assert {(line["agent"], line["question"]) for line in lines} == {("default", "Run refund?")}
    assert lines[0]["action"]["arguments"] == {"amount": 2**70, "api_key": MASK}
    changes = {line["type"] for line in export(auditor, type="settings")}
    assert changes >= {"key.created", "person.added", "person.changed", "config.changed"}
    assert "audit.exported" in changes
    page = auditor.open("/audit").text
    for words in ("Run refund?", "Approved", "Request redeemed", "Route pay added"):
        assert words in page
    assert "the-api-key" not in page + repr([export(auditor), export(auditor, "csv")])


def test_puts_deliveries_and_withdrawals_into_words(auditor, agent, save, sink, tick):
    save(channels=[sink.channel()], default_channels=["hook"])
    sink.replies.append(410)
    agent.ask()
    tick()
    delivered = agent.ask()
    tick()
    agent.cancel(delivered)
    page = auditor.open("/audit").text
    for words in ("Notice on hook<", "Notice on hook · The provider", ">Withdrawn<"):
        assert words in page


def test_says_what_changed_in_the_settings(auditor, save, sink):
    one, two = ({"name": name, "action": "*", "effect": "ask"} for name in ("one", "two"))
    save(channels=[sink.channel()], rules=[one, two], routes={"secrets": []})
    save(channels=[sink.channel()], rules=[two, {**one, "effect": "deny"}])
    save(
        channels=[sink.channel(secret="whsec_" + "a" * 32)], rules=[two, {**one, "effect": "deny"}]
    )
    page = html.unescape(auditor.open("/audit").text)
    assert "Route secrets deleted; rule one changed; rules reordered" in page
    assert "A channel's secret changed" in page
    assert "whsec_" not in page


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\uff1d"])
def test_a_cell_that_starts_like_a_formula_stays_text(auditor, agent, admin, start):
    text = f'{start}SUM(1,2)\r\n"é"\u2028;'
    request = agent.ask(text)
    admin.answer(request, answer=text, respondent=f"{start}1")
    row = export(auditor, "csv", type="request.answered")[0]
    assert (row["question"], row["actor"]) == (f"'{text}", f"'{start}1")
    assert json.loads(row["detail"])["answer"] == text
    assert export(auditor, type="request.answered")[0]["question"] == text


def test_an_agents_text_stays_text_on_the_page(auditor, agent):
    agent.ask("<script>alert(1)</script> \u202e")
    page = auditor.open("/audit").text
    assert ("<script>alert" in page, "\u202e" in page, "U+202E" in page) == (False, False, True)


@pytest.fixture
def five_a_day(installation):
    """Events that share their time, so that only their ids order them."""
    Event.objects.bulk_create(
        Event(at=datetime(2020, 1, day, 23, 59, 59, tzinfo=UTC), type="x.y", actor=f"a{day}{n}")
        for day in (1, 2, 3)
        for n in range(5)
    )
    return [f"a{day}{n}" for day in (1, 2, 3) for n in range(5)]


def test_pages_miss_and_repeat_nothing(auditor, five_a_day, monkeypatch):
    monkeypatch.setattr(audit_page, "PAGE_SIZE", 4)
    seen, query = [], "?type=x.y"
    while query:
        page = auditor.open(f"/audit{query}").text
        Event.objects.create(type="x.y", actor="newer")
        seen += re.findall(r'truncate actor">(\w+)<', page)
        older = re.search(r'href="([^"]*)">Older', page)
        query = older and html.unescape(older[1])
    assert seen == five_a_day[::-1]


def test_an_export_is_read_in_batches(auditor, five_a_day, monkeypatch, django_assert_num_queries):
    monkeypatch.setattr(audit_trail, "EXPORT_BATCH", 4)
    chunks = auditor.get("/audit/export.jsonl?type=x.y").streaming_content
    with django_assert_num_queries(1):
        assert next(chunks).count(b"\n") == 4
    assert [line["actor"] for line in export(auditor, type="x.y")] == five_a_day


def test_filters(auditor, five_a_day):
    one_day = export(auditor, since="2020-01-02", until="2020-01-02")
    assert [line["actor"] for line in one_day] == five_a_day[5:10]
    assert [line["actor"] for line in export(auditor, actor="a31")] == ["a31"]
    assert "No events match" in auditor.open("/audit?actor=nobody").text


@pytest.mark.parametrize(
    "query", ["since=1/2/2020", "request=7", "actor=%00", "since=2020-01-02&until=2020-01-01"]
)
def test_a_bad_filter_is_refused_not_ignored(auditor, query):
    assert auditor.open(f"/audit?{query}").errors
    assert auditor.get(f"/audit/export.csv?{query}").status_code == 422


@pytest.mark.parametrize("cursor", ["x", "00010101T000000.0-1", "20200101T000000.0-" + "9" * 30])
def test_a_bad_cursor_is_no_server_error(auditor, cursor):
    assert auditor.get("/audit", {"cursor": cursor}).status_code in (200, 422)


def test_a_full_page_takes_few_queries(auditor, agent, django_assert_max_num_queries):
    for _ in range(20):
        agent.ask()
    with django_assert_max_num_queries(10):
        auditor.get("/audit")
