import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inbox.services.configuration.config_schema import Rule
from inbox.services.configuration.policy import rules
from tests.support.callers import body_of
from tests.support.server import ROOT

REFUND = {"order": "A-1", "currency": "USD"}


def rule(effect, when=None, action="*", **fields):
    return {"effect": effect, "when": when, "action": action, **fields}


def decide(listed, arguments, name="tool"):
    compiled = [Rule(name=f"r{index}", **one) for index, one in enumerate(listed)]
    return rules.decide(compiled, "agent", name, arguments)


class TestTheRefundExample:
    @pytest.fixture(autouse=True)
    def _configured(self, admin):
        self.configuration = json.loads((ROOT / "examples/refund_config.json").read_text())
        admin.configure(**self.configuration)

    @pytest.mark.parametrize("amount", [9000, "9000", "9000.00", "9E+3", "1000.000000000000000001"])
    def test_a_large_refund_needs_two_however_its_number_is_written(self, agent, amount):
        assert agent.ask_to_run("refund", {**REFUND, "amount": amount})["quorum"] == 2

    @pytest.mark.parametrize(
        "amount", [{}, *({"amount": one} for one in ("9,000", "NaN", " 9000", None, [9000], True))]
    )
    def test_an_unreadable_amount_is_refused_by_name(self, agent, amount):
        action = {"name": "refund", "arguments": {**REFUND, **amount}}

        refusal = body_of(agent.try_ask(kind="approval", action=action), 422)

        assert refusal["code"] == "unclear_argument"
        assert "cannot check amount" in refusal["detail"]

    def test_a_plain_failure_beats_a_missing_argument(self, agent):
        assert agent.ask_to_run("refund", {"currency": "EUR"})["quorum"] == 2

    def test_a_small_decimal_is_allowed_like_the_number(self, agent):
        assert agent.ask_to_run("refund", {**REFUND, "amount": "19.99"})["response"]["approved"]


def test_an_allow_in_doubt_hides_no_later_denial():
    dry_runs = [
        rule("allow", {"dry_run": {"const": True}}, "db.*"),
        rule("deny", None, "db.drop_*"),
    ]
    commands = [
        rule("allow", {"command": {"const": "npm test"}, "description": {"type": "string"}}),
        rule("deny", {"command": {"pattern": "dropdb"}}),
    ]

    assert decide(dry_runs, {"table": "users"}, "db.drop_table").effect == "deny"
    assert decide(commands, {"command": "dropdb demo"}).effect == "deny"


@pytest.mark.parametrize("effect", ["allow", "ask", "deny"])
def test_doubt_keeps_a_rules_sensitivity(effect):
    secret = rule(effect, {"n": {"minimum": 9}}, data_sensitivity="sensitive")
    first = rule("ask", {"n": {"maximum": 1}}, data_sensitivity="public")

    assert decide([first, secret], {}).sensitivity == "sensitive"


@pytest.mark.parametrize(
    "listed",
    [
        [rule("allow", {"command": {"pattern": "npm test|ls"}})],
        [rule("allow", {"command": {"pattern": "(?m)^(npm test|ls)$"}})],
        [rule("deny", {"command": {"not": {"pattern": "npm test|ls"}}}), rule("allow")],
    ],
)
def test_a_pattern_that_lets_a_call_through_must_cover_it(listed):
    assert decide(listed, {"command": "npm test"}).effect == "allow"
    for command in ("npm test; rm -r .", "rm -r .; ls", "npm test\nrm -r .", "npm test\n"):
        assert decide(listed, {"command": command}).effect == "ask"


def test_a_pattern_that_holds_a_call_back_matches_anywhere():
    listed = [rule("allow", {"command": {"not": {"pattern": "rm"}}})]

    assert decide(listed, {"command": "ls"}).effect == "allow"
    assert decide(listed, {"command": "ls; rm -r ."}).effect == "ask"


@pytest.mark.parametrize("spelling", ["PROD", " prod", "\uff50rod", ["prod"]])
def test_another_spelling_of_a_denied_value_is_not_allowed(spelling):
    listed = [rule("deny", {"env": {"enum": ["prod", "live"]}}), rule("allow")]

    verdict = decide(listed, {"env": spelling})

    assert (verdict.effect, verdict.doubts) == ("ask", {"r0": ["env"]})
    assert decide(listed, {"env": "staging"}).effect == "allow"


@pytest.mark.parametrize(
    ("condition", "value", "holds"),
    [
        ({"multipleOf": 0.1}, 0.3, True),
        ({"type": "integer", "maximum": 5}, "5.00", True),
        ({"type": "string", "maxLength": 2}, "100", False),
        ({"const": "7"}, "7.0", False),
        ({"const": 1}, True, False),
        ({"const": [1, {"a": 2}]}, [1.0, {"a": 2}], True),
        ({"const": {"a": 2}}, {"a": 2, "b": 3}, False),
        ({"anyOf": [{"maximum": 5}, {"type": "null"}]}, None, True),
        ({"uniqueItems": True, "minItems": 2}, [1, 1], False),
    ],
)
def test_keywords_mean_what_json_schema_says(condition, value, holds):
    assert (decide([rule("allow", {"x": condition})], {"x": value}).effect == "allow") == holds


NUMBERS = st.sampled_from([1, 50, 9000])
WORDS = st.sampled_from(["prod", "staging"])
_NUMBER_TESTS = st.one_of(
    st.fixed_dictionaries({bound: NUMBERS}) for bound in ("minimum", "maximum", "const")
)
_WORD_TESTS = st.fixed_dictionaries({"const": WORDS}) | st.just({"enum": ["prod", "live"]})


def nested(tests):
    return st.recursive(
        tests,
        lambda inner: (
            st.fixed_dictionaries({"not": inner})
            | st.fixed_dictionaries({"anyOf": st.lists(inner, min_size=1, max_size=2)})
        ),
        max_leaves=3,
    )


RULES = st.builds(
    rule,
    effect=st.sampled_from(["allow", "deny", "ask"]),
    when=st.none()
    | st.fixed_dictionaries(
        {}, optional={"amount": nested(_NUMBER_TESTS), "env": nested(_WORD_TESTS)}
    ).filter(bool),
    route=st.sampled_from([None, "support", "finance"]),
    data_sensitivity=st.sampled_from([None, "sensitive"]),
)
DISGUISES = {
    "decimal": lambda call: {**call, "amount": str(Decimal(call["amount"]) + Decimal("0.00"))},
    "with a unit": lambda call: {**call, "amount": f"{call['amount']:,} USD"},
    "in a list": lambda call: {**call, "amount": [call["amount"]]},
    "null": lambda call: {**call, "amount": None},
    "upper case": lambda call: {**call, "env": call["env"].upper()},
    "no amount": lambda call: {"env": call["env"]},
    "no env": lambda call: {"amount": call["amount"]},
    "nothing": lambda call: {},
}


@settings(max_examples=300)
@given(st.lists(RULES, max_size=4), st.fixed_dictionaries({"amount": NUMBERS, "env": WORDS}))
def test_no_disguise_gives_an_easier_outcome(listed, call):
    plain = decide(listed, call)
    assert not plain.doubts
    assert decide(listed, DISGUISES["decimal"](call)) == plain

    for disguise in DISGUISES.values():
        disguised = disguise(call)
        verdict = decide(listed, disguised)
        if verdict.effect in ("deny", "refuse") or plain.effect == "allow":
            continue
        if verdict.effect == "allow":
            # Only by a rule that was written for calls with just these arguments.
            assert verdict.rule.when.keys() == disguised.keys() != call.keys()
            continue
        assert plain.route in (None, verdict.route) or plain.effect == "deny"
        assert plain.sensitivity in (None, verdict.sensitivity)
        if plain.effect == "deny":
            assert verdict.doubts, "the person must be warned"


@pytest.mark.parametrize("spelling", ["PROD", " prod", "\uff50rod", "pr\u200bod"])
@pytest.mark.parametrize("denied", [{"const": "prod"}, {"pattern": "^prod"}])
def test_a_lookalike_slips_past_neither_a_text_nor_a_pattern(denied, spelling):
    for listed in (
        [rule("deny", {"env": denied}), rule("allow")],
        [rule("allow", {"env": {"not": denied}})],
    ):
        assert decide(listed, {"env": spelling}).effect == "ask"
        assert decide(listed, {"env": "staging"}).effect == "allow"


def test_a_pattern_can_insist_on_letter_case():
    listed = [rule("deny", {"code": {"pattern": "(?-i:[a-z])"}}), rule("allow")]

    assert [decide(listed, {"code": one}).effect for one in ("AB", "Ab")] == ["allow", "deny"]


def test_a_second_spelling_of_an_arguments_name_is_not_allowed():
    listed = [rule("deny", {"env": {"const": "prod"}}), rule("allow")]

    assert decide(listed, {"env": "staging", "Env": "prod"}).effect == "ask"
    assert decide(listed, {"env": "staging", "note": "prod"}).effect == "allow"
