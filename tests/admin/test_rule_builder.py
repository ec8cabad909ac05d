import pytest
from playwright.sync_api import expect

from inbox.pages.admin import condition_words
from inbox.services.configuration import config
from tests.admin.test_browser import LOOKS, check, expect_saved, follow, press
from tests.support.callers import body_of


def lines(*sentences):
    values = {"lines": len(sentences)}
    for number, sentence in enumerate(sentences):
        names = (f"{part}-{number}" for part in ("argument", "test", "value"))
        values |= dict(zip(names, sentence, strict=True))
    return values


@pytest.fixture
def new_rule(boss):
    def new_rule(*sentences, **fields):
        named = {"name": "r", "action": "refund", "effect": "allow", **fields}
        return boss.open("/settings/rules/edit").submit(lines(*sentences), **named)

    return new_rule


def test_words_become_a_rule_and_read_back_the_same(boss, new_rule):
    listed = new_rule(
        ("amount", "maximum", "50"),
        ("amount", "exclusiveMinimum", "0"),
        ("to", "enum", 'card, "a, b", "007", 7, true'),
        ("", "const", ""),
        ignore="note",
        sum="amount: 500",
        per_seconds="1 day",
    )

    [rule] = config.current().rules
    assert rule.when == {
        "amount": {"type": "number", "maximum": 50, "exclusiveMinimum": 0},
        "to": {"enum": ["card", "a, b", "007", 7, True]},
    }
    assert (rule.ignore, rule.limit.sum, rule.limit.per_seconds) == (
        ["note"],
        {"amount": 500},
        86400,
    )
    assert "amount is at most 50 and amount is more than 0" in listed.text
    revision = config.revision()
    assert not boss.open("/settings/rules/edit?name=r").submit().errors
    assert config.revision() == revision


@pytest.mark.parametrize("change", [{}, {"action": "ref*"}])
def test_a_rule_keeps_its_budget_through_a_rename_and_an_edit(boss, new_rule, agent, change):
    new_rule(("amount", "maximum", "50"), count="1", per_seconds="1 day")
    assert agent.ask_to_run("refund", {"amount": 1})["status"] == "answered"

    boss.open("/settings/rules/edit?name=r").submit(name="small", **change)

    assert list(config.current().rules_by_name) == ["small"]
    assert agent.ask_to_run("refund", {"amount": 1})["status"] == "pending"


@pytest.mark.parametrize(
    ("sentence", "field", "advice"),
    [
        (("amount", "maximum", "1,000"), "value-0", "no separators"),
        (("amount", "enum", "1,000"), "value-0", "without commas"),
        (("amount", "const", ""), "value-0", "Give a value"),
        (("", "const", "5"), "argument-0", "Name the argument"),
    ],
)
def test_a_slip_is_shown_at_its_line(new_rule, sentence, field, advice):
    assert advice in new_rule(sentence).errors[field]
    assert config.current().rules == []


@pytest.mark.parametrize(
    "when",
    [
        {},
        {"n": {}},
        {"n": {"type": "integer", "maximum": 5}},
        {"n": {"const": {"a": 1}}},
        {"n": {"pattern": " x"}},
        {"n": {"not": {"const": 1, "maximum": 5}}},
    ],
)
def test_what_words_cannot_say_exactly_stays_json(when):
    assert condition_words.sentences(when) is None


def test_switching_notation_keeps_the_condition(new_rule):
    as_json = new_rule(("env", "not const", "prod"), condition="switch", name="")
    assert '"env": {"not": {"const": "prod"}}' in as_json.values["when"]

    assert as_json.submit(condition="switch").values["value-0"] == ["prod"]
    stuck = as_json.submit(condition="switch", when='{"n": {"items": {}}}')
    assert "Only JSON" in stuck.errors["when"]


@pytest.mark.parametrize("look", LOOKS[1:])
def test_a_draft_is_reviewed_tried_and_saved(service, signed_in_page, look):
    agent = service.new_agent()
    for amount in range(1, 11):
        service.admin.answer(agent.ask_to_run("tip", {"amount": amount}), approved=True)
    page = signed_in_page(service, **look)
    page.goto("/insights")
    follow(page, "See those that people always approve")
    check(page)
    page.get_by_role("link", name=f"draft for tip by {agent.name}").click()
    service.admin.answer(agent.ask_to_run("tip", {"amount": 7}), approved=False)

    press(page, "Try on the last 30 days")
    expect(page.locator("#trial")).to_contain_text("People decided otherwise 1 time")
    expect(page.locator("#trial")).to_contain_text("would have decided 11")
    check(page)
    press(page, "Add a condition")
    expect(page.get_by_label("Argument", exact=True).nth(2)).to_be_focused()
    page.keyboard.type("amount")
    page.get_by_label("Test").last.select_option(label="is not")
    page.get_by_label("Value").last.fill("7")
    press(page, "Try on the last 30 days")
    expect(page.locator("#trial")).to_contain_text("Nobody decided otherwise")
    assert body_of(service.admin.get("/api/admin/config"))["rules"] == []
    press(page, "Save")

    expect_saved(page)
    statuses = [agent.ask_to_run("tip", {"amount": one})["status"] for one in (6, 7, 11)]
    assert statuses == ["answered", "pending", "pending"]
