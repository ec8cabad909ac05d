import csv
import html
import io
import json
import re
from datetime import UTC, datetime

import pytest
from django.db.models import TextField, Value

from askhuman import wire
from askhuman.text import MASK
from inbox.models import Event, Request
from inbox.pages.admin.reports import audit as audit_page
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
    assert "A secret changed" in page
    assert "whsec_" not in page


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\uff1d"])
def test_a_cell_that_starts_like_a_formula_stays_text(auditor, agent, start):
    text = f'{start}SUM(1,2)\r\n"é"\u2028;'
    request = agent.ask(text)
    responder = Responder("reply_link", f"{start}1", anonymous=True)
    answers.answer(reading.get(request["id"]), wire.Reply(answer=text), responder)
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
    with django_assert_num_queries(2):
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


def everywhere(auditor, by_api=()):
    shown = [export(auditor), export(auditor, "csv"), by_api]
    return html.unescape(auditor.open("/audit").text) + repr(shown)


@pytest.mark.parametrize(
    ("arguments", "repeated"),
    [
        ({"api_key": "sk-live-4711"}, "sk-live-4711"),
        ({"headers": [{"Authorization": "Bearer sk-live-4711"}]}, "sk-live-4711"),
        ({"password": "a/b c&d"}, "a%2Fb%20c%26d"),
        ({"credentials": {"pin": 90417733}, "again": 90417733}, "90417733"),
    ],
)
def test_a_secret_is_masked_wherever_it_is_repeated(auditor, agent, admin, arguments, repeated):
    action = {"name": "call", "arguments": {**arguments, "command": f"curl -u {repeated}"}}
    request = agent.ask(f"Call with {repeated}?", kind="approval", action=action)
    admin.answer(request, approved=False, answer=f"Rotate {repeated} first")

    shown = everywhere(auditor, admin.events(request))
    assert repeated not in shown
    assert f"Call with {MASK}?" in shown
    assert f"Rotate {MASK} first" in shown


@pytest.mark.parametrize(
    "url",
    [
        "https://bot:hunter2@example.com/hook",
        "https://bot:p@ss:hunter2@example.com/hook",
        "https://hunter2@example.com/hook",
        "https://example.com/hook?a=1&access_token=hunter2",
        "https://example.com/hook?X-Amz-Signature=hunter2",
    ],
)
def test_a_secret_in_a_url_is_masked_in_any_event(auditor, agent, admin, url):
    request = agent.ask_to_run("fetch", {"from": url})
    admin.answer(request, approved=True)
    agent.ask(f"Fetch {url} now?")
    Event.objects.create(type="agent.changed", actor=A, detail={"callback_urls": [url]})

    shown = everywhere(auditor, admin.events(request))
    assert "hunter2" not in shown
    assert "example.com/hook" in shown


def test_a_webhooks_password_is_not_in_the_trail(auditor, save, sink):
    save(channels=[sink.channel(url=sink.url.replace("://", "://bot:hunter2@"))])
    assert "hunter2" not in everywhere(auditor)


def test_an_agent_cannot_mask_who_approved_what(auditor, agent, new_person):
    request = agent.ask_to_run("drop", {"password": A, "secret": "drop", "token": "inbox"})
    responder = Responder.in_browser(new_person(A))
    answers.answer(reading.get(request["id"]), wire.Reply(approved=True), responder)

    [line] = export(auditor, type="approved")
    detail = line["detail"]
    assert (line["actor"], detail["approvers"], detail["source"]) == (A, [A], "inbox")
    assert line["action"]["name"] == detail["action"]["name"] == "drop"


def test_an_automatic_repeat_is_nobodys_decision(auditor, agent, admin, new_person):
    responder = Responder.in_browser(new_person(A))
    first = agent.ask_to_run("refund", {}, conversation="c")
    answers.answer(reading.get(first["id"]), wire.Reply(approved=False), responder)
    repeat = agent.ask_to_run("refund", {}, conversation="c")
    answered = Event.objects.get(request=repeat["id"], type="request.answered")
    # As release 0.1.0 recorded it.
    Event.objects.create(
        type=answered.type, actor=A, request=answered.request, detail=answered.detail
    )

    assert [line["request_id"] for line in export(auditor, actor=A)] == [first["id"]]
    assert len(export(auditor, actor="system", type="rejected")) == 2
    assert A not in {one["actor"] for one in admin.events(repeat)}
    page = auditor.open(f"/audit?request={repeat['id']}").text
    assert page.count("Rejected automatically") == 2
    assert A not in re.findall(r'truncate actor">([^<]*)<', page)


def test_a_damaged_request_leaves_the_trail_readable(auditor, agent):
    damaged = agent.ask_to_run("refund", {})
    agent.ask("Whole?")
    Request.objects.filter(pk=damaged["id"]).update(action=Value("{", TextField()))
    assert [one["question"] for one in export(auditor, type="request.created")] == [MASK, "Whole?"]
    assert "Whole?" in auditor.open("/audit").text


def test_a_rules_decision_is_called_one(auditor, agent, save):
    save(rules=[{"name": "boss", "action": "*", "effect": "allow"}])
    agent.ask_to_run("refund", {})
    assert ">Approved by rule<" in auditor.open("/audit").text


@pytest.mark.both_stores
def test_by_ignores_letter_case_and_finds_every_approver(auditor, new_agent, save, new_person):
    approvers = [new_person(A), new_person(B)]
    save(routes={"pay": {"steps": [{"people": [A, B]}], "quorum": 2}})
    agent = new_agent("Überweisung")
    approved, rejected = (agent.ask_to_run("pay", {"n": n}, recipient="pay") for n in (1, 2))
    for request, decisions in ((approved, [True, True]), (rejected, [True, False])):
        for person, decision in zip(approvers, decisions, strict=True):
            reply = wire.Reply(approved=decision)
            answers.answer(reading.get(request["id"]), reply, Responder.in_browser(person))

    def found(**query):
        return [line["request_id"] for line in export(auditor, **query)]

    assert found(actor="AGENT:überweisung") == [approved["id"], rejected["id"]]
    assert found(actor=A.upper(), type="approved") == found(type="approved") == [approved["id"]]
    assert found(actor=A, type="rejected") == []
    assert found(actor=B, type="rejected") == [rejected["id"]]


def test_a_long_event_is_cut_in_the_list_and_whole_on_its_own(auditor, agent):
    for _ in range(audit_page.PAGE_SIZE):
        agent.ask_to_run("write", {"lines": ["x"] * 2000, "last": "the-end"})
    page = auditor.open("/audit").text
    assert len(page.encode()) < 200_000
    assert "the-end" not in page
    link = re.search(r'href="([^"]*)">Show all of it', page)[1]
    assert "the-end" in auditor.open(f"/audit{link}").text
