import pytest
from django.db.models import TextField, Value

from inbox.models import Request, SearchText
from inbox.services.browsing import search


def found(admin, query, **filters):
    return [one["question"] for one in admin.requests(q=query, **filters)]


@pytest.mark.parametrize(
    "query",
    [
        *("refund", "REFUND zoe", "refu 1042", "#1042!", "straße", "STRASSE", "ЖИЛЬЁ", "退款"),
        *("charged twice", "order_id", "eur", "billing", "nightly", "'refund' & (order:*"),
    ],
)
def test_search_reads_all_that_a_person_is_shown(agent, new_agent, admin, query):
    agent.ask("Deploy the site?")
    asked = new_agent("billing").ask(
        "Refund order 1042 to Zoë?",
        kind="approval",
        context="Charged **twice** on Hauptstraße 5, Straße. Жильё. 请求退款",
        conversation="nightly-run",
        action={"name": "pay", "arguments": {"order_id": 7, "currency": "EUR"}},
    )
    assert found(admin, query) == [asked["question"]]
    assert found(admin, asked["id"]) == [asked["question"]]


@pytest.mark.parametrize("query", ["hunter2", "hidden", "fund", "refund deploy", "%", "_", "\0"])
def test_search_finds_nothing_else(agent, admin, query):
    agent.ask_to_run("refund", {"password": "hunter2"}, metadata={"note": "hidden"})
    assert found(admin, query) == []


def test_an_answer_is_found_as_soon_as_it_is_given(agent, admin):
    asked = agent.ask("Which region?")
    assert found(admin, "region", status="pending") == ["Which region?"]
    admin.answer(asked, answer="Frankfurt")
    assert found(admin, "frankfurt region") == ["Which region?"]
    assert found(admin, "region", status="pending") == []


def test_asking_leaves_the_words_to_the_tick(agent, admin, tick):
    context = " ".join(f"w{number:x}" for number in range(33_000))[:199_000] + " last"
    agent.ask("Long?", context=context)
    assert not SearchText.objects.exists()
    tick()
    assert SearchText.objects.exists()
    assert found(admin, "last") == ["Long?"]


@pytest.mark.parametrize(
    ("recent", "indexed", "share"), [(1000, 0, 0), (20, 0, 0), (3, 1000, 1), (3, 4, 1)]
)
def test_every_way_of_searching_gives_the_same_pages(agent, monkeypatch, recent, indexed, share):
    monkeypatch.setattr(search, "_COMMON_SHARE", share)
    monkeypatch.setattr(search, "_RECENT_ROWS", recent)
    monkeypatch.setattr(search, "_INDEXED_MATCHES", indexed)
    for number in range(24):
        urgency = "high" if number % 3 == 0 else "low"
        agent.ask(f"Item {number} is {'odd' if number % 2 else 'even'}", urgency=urgency)
    urgent, seen, cursor = Request.objects.filter(urgency="high"), [], None
    for _ in range(2):
        items, cursor = search.page(urgent, "it-em even", limit=2, cursor=cursor)
        seen += [int(one.question.split()[1]) for one in items]
    assert (seen, cursor) == ([18, 12, 6, 0], None)


@pytest.mark.parametrize(
    ("question", "queries", "misses"),
    [
        ("Refund $1,250.00?", ["1250", "1,250", "$1250.00", "1.250"], ["12500"]),
        ("Refund 1250.00?", ["1,250", "1 250", "$1,250.00"], ["250"]),
        ("Pay 1\u202f250\u202f000 or 12,34,567?", ["1250000", "1234567"], []),
        ("Tip 12.50?", ["12.50"], ["1250"]),
        ("Call O\u2019Brien?", ["obrien", "o'brien", "brien", "O\u02bcBri"], []),
        ("Call OBrien?", ["O'Brien"], []),
        ("Ship INV-A-1042?", ["A1042", "a-1042", "inva1042", "1042"], ["A1043"]),
        ("Ship A1042?", ["A-1042", "1042"], ["B-1042"]),
        ("Ship order 1042?", ["order-1042", "order_1042"], []),
        ("Email the U.S. office?", ["e-mail us"], []),
    ],
)
def test_punctuation_may_be_left_out_or_added(agent, admin, question, queries, misses):
    agent.ask(question)
    assert [query for query in queries + misses if found(admin, query)] == queries


def test_a_display_name_finds_what_that_person_answered(agent, admin, browser_of, new_person):
    oncall = browser_of("oncall@example.com")
    theirs, typed = agent.ask("Which region?"), agent.ask("Which zone?")
    oncall.post(f"/requests/{theirs['id']}/card", {"answer": "EU"})
    admin.answer(typed, answer="EU", respondent="oncall@example.com")
    assert found(admin, "zoe") == []
    new_person("oncall@example.com", name="Zoë O'Brien")
    new_person("other@example.com", name="Zoe Stone")
    for query in ("zoe", "Zoë O'Brien", "obrien region"):
        assert found(admin, query) == ["Which region?"]
    assert found(admin, "zoe stone") == found(admin, "zoe zone") == []


def test_words_from_an_earlier_release_are_found_and_gathered_again(
    agent, admin, tick, monkeypatch
):
    asked = Request.objects.get(pk=agent.ask("Refund O'Brien $1,250?")["id"])
    Request.objects.update(indexed_as="pending")
    SearchText.objects.create(request=asked, created_at=asked.created_at, words=" o brien 1 250")
    monkeypatch.setattr(search, "_OUTDATED_SECONDS", 0)
    assert (len(found(admin, "O'Brien 1,250")), found(admin, "obrien")) == (1, [])
    tick()
    assert len(found(admin, "obrien 1250")) == 1


def test_a_damaged_request_holds_up_no_other(agent, caplog):
    damaged, whole = agent.ask("Refund one?"), agent.ask("Refund two?")
    Request.objects.filter(pk=damaged["id"]).update(options=Value("{", TextField()))
    found_ids = search.matching(Request.objects.all(), "refund").values_list("pk", flat=True)
    assert list(map(str, found_ids)) == [whole["id"]]
    assert damaged["id"] in caplog.text
