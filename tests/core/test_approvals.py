import pytest

from tests.support.callers import body_of

SMALL_REFUNDS = {
    "name": "small-refunds",
    "action": "refund",
    "effect": "allow",
    "when": {
        "order": {"type": "string"},
        "currency": {"const": "USD"},
        "amount": {"type": "number", "exclusiveMinimum": 0, "maximum": 20},
    },
}
OTHER_REFUNDS = {"name": "other-refunds", "action": "refund", "effect": "ask", "route": "payments"}
REFUND = {"order": "A-1", "currency": "USD", "amount": 10}


@pytest.fixture
def rules(admin, sink):
    def rules(*rules):
        routes = {"payments": ["hook"], "easy": []}
        admin.configure(channels=[sink.channel()], routes=routes, rules=list(rules))

    return rules


def approved(agent, admin, arguments, **fields):
    return admin.answer(agent.ask_to_run("transfer", arguments, **fields), approved=True)


def code_of(response):
    return body_of(response, 409)["code"]


class TestRedeeming:
    def test_only_the_approved_action_and_only_once(self, agent, admin):
        request = approved(agent, admin, {"amount": 100, "to": "x"})
        exact = {"to": "x", "amount": 100}

        assert code_of(agent.redeem(request, "delete", exact)) == "action_mismatch"
        assert body_of(agent.redeem(request, "transfer", exact, key="first"))["redeemed_at"]
        assert agent.redeem(request, "transfer", exact, key="first").status_code == 200
        for key in ("second", None):
            assert code_of(agent.redeem(request, "transfer", exact, key)) == "already_redeemed"

    @pytest.mark.parametrize(
        ("shown", "run"),
        [(100, 50), (100, "100"), (100, 100.0), (1, True), (2**63 + 1, 2**63), ([1, 2], [2, 1])],
    )
    def test_values_and_types_matter(self, agent, admin, shown, run):
        request = approved(agent, admin, {"amount": shown})

        assert code_of(agent.redeem(request, "transfer", {"amount": run})) == "action_mismatch"
        assert agent.redeem(request, "transfer", {"amount": shown}).status_code == 200

    def test_parallel_actions_are_decided_apart(self, agent, admin):
        small, large, unanswered = (agent.ask_to_run("refund", {"n": n}) for n in (10, 900, 5))
        admin.answer(large, approved=False)
        admin.answer(small, approved=True)

        assert code_of(agent.redeem(large, "refund", {"n": 900})) == "not_approved"
        assert code_of(agent.redeem(unanswered, "refund", {"n": 5})) == "not_approved"
        assert code_of(agent.redeem(small, "refund", {"n": 900})) == "action_mismatch"
        assert agent.redeem(small, "refund", {"n": 10}).status_code == 200

    def test_an_approval_lapses(self, agent, admin, tick):
        request = approved(agent, admin, {})
        tick(86401)

        assert code_of(agent.redeem(request, "transfer", {})) == "approval_lapsed"

    def test_a_new_denial_stops_a_retry_too(self, agent, admin, rules):
        request = approved(agent, admin, {})
        path, key = f"/v1/requests/{request['id']}/redeem", {"Idempotency-Key": "same"}
        call = {"name": "transfer", "arguments": {}}
        assert [agent.post(path, json=call, headers=key).status_code for _ in "12"] == [200, 200]
        rules({"name": "frozen", "action": "transfer", "effect": "deny"})
        assert "frozen now denies" in agent.post(path, json=call, headers=key).text

    def test_a_new_rule_can_stop_it(self, agent, admin, rules):
        request = approved(agent, admin, {})
        rules({"name": "freeze", "action": "*", "effect": "deny"})

        assert code_of(agent.redeem(request, "transfer", {})) == "denied"

    @pytest.mark.parametrize("lifetimes", [(60, 86400), (86400, 60, 86400)])
    def test_a_longer_lifetime_revives_nothing(self, agent, admin, tick, lifetimes):
        admin.configure(approval_valid_seconds=lifetimes[0])
        request = approved(agent, admin, {})
        tick(61)
        for seconds in lifetimes[1:]:
            admin.configure(approval_valid_seconds=seconds)

        assert code_of(agent.redeem(request, "transfer", {})) == "approval_lapsed"

    @pytest.mark.parametrize("now", [[{**SMALL_REFUNDS, "effect": "ask"}], []])
    def test_what_a_rule_allowed_ends_with_that_rule(self, agent, rules, now):
        rules(SMALL_REFUNDS)
        request = agent.ask_to_run("refund", REFUND)
        rules(*now)

        assert code_of(agent.redeem(request, "refund", REFUND)) == "approval_void"

    def test_an_approval_does_not_hold_on_a_route_that_never_saw_it(self, agent, admin, rules):
        request = approved(agent, admin, {})
        rules({**OTHER_REFUNDS, "action": "transfer"})

        assert code_of(agent.redeem(request, "transfer", {})) == "approval_void"

    def test_another_agent_cannot(self, agent, admin, new_agent):
        request = approved(agent, admin, {})

        assert new_agent("other").redeem(request, "transfer", {}).status_code == 404


class TestEditing:
    SENT = {"to": "a@example.com", "count": 3}
    SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}}

    def test_the_edit_is_what_may_run_and_the_trail_keeps_both(self, agent, admin):
        request = agent.ask_to_run("mail", self.SENT, editable=True, schema=self.SCHEMA)
        edit = {**self.SENT, "to": "b@example.com"}

        response = admin.answer(request, approved=True, arguments=edit)["response"]

        assert (response["arguments"], response["edited"]) == (edit, True)
        detail = admin.events(request)[-1]["detail"]
        assert (detail["action"]["arguments"], detail["edited_arguments"]) == (self.SENT, edit)
        assert code_of(agent.redeem(request, "mail", self.SENT)) == "action_mismatch"
        assert agent.redeem(request, "mail", edit).status_code == 200

    @pytest.mark.parametrize(("editable", "named"), [(True, "arguments.count"), (False, "allow")])
    def test_a_refused_edit_leaves_the_request_open(self, agent, admin, editable, named):
        request = agent.ask_to_run("mail", self.SENT, editable=editable, schema=self.SCHEMA)

        refusal = admin.try_answer(request, approved=True, arguments={**self.SENT, "count": "3"})

        assert named in body_of(refusal, 422)["detail"]
        assert agent.read(request)["status"] == "pending"

    @pytest.mark.parametrize("amount", [5000, "5000.00", "5,000"])
    @pytest.mark.parametrize(
        "stricter", [{"effect": "deny"}, {"effect": "ask", "route": "payments"}]
    )
    def test_an_edit_cannot_slip_under_a_stricter_rule(self, agent, admin, rules, stricter, amount):
        rules({"name": "large", "action": "pay", "when": {"amount": {"minimum": 1000}}, **stricter})
        request = agent.ask_to_run("pay", {"amount": 50}, editable=True)

        refusal = admin.try_answer(request, approved=True, arguments={"amount": amount})

        assert "large" in body_of(refusal, 403)["detail"]
        assert admin.answer(request, approved=True, arguments={"amount": 60})["response"]["edited"]


class TestRules:
    def test_a_decision_by_rule_notifies_nobody(self, agent, rules, sink, tick):
        rules(SMALL_REFUNDS, {"name": "no-drops", "action": "db.drop_*", "effect": "deny"})

        allowed = agent.ask_to_run("refund", REFUND, recipient="payments")
        denied = agent.ask_to_run("db.drop_table", {}, recipient="payments")
        tick()

        expected = {"source": "policy", "respondent": "small-refunds", "arguments": REFUND}
        assert expected.items() <= allowed["response"].items()
        assert (denied["response"]["approved"], sink.calls) == (False, [])
        assert agent.redeem(allowed, "refund", REFUND).status_code == 200

    @pytest.mark.parametrize(
        "arguments",
        [
            {**REFUND, "amount": -5000},
            {**REFUND, "amount": "9000"},
            {**REFUND, "amount": True},
            {**REFUND, "amount": None},
            {**REFUND, "amount": 10**400},
            {"order": "A-1", "currency": "USD"},
            {**REFUND, "currency": "EUR"},
            {**REFUND, "to": "someone else"},
        ],
        ids=lambda arguments: repr(arguments)[-30:],
    )
    def test_anything_else_goes_to_the_rules_route(self, agent, rules, arguments):
        rules(SMALL_REFUNDS, OTHER_REFUNDS)

        request = agent.ask_to_run("refund", arguments, recipient="easy")

        assert (request["status"], request["deliveries"][0]["channel"]) == ("pending", "hook")

    @pytest.mark.parametrize(
        ("condition", "passes", "asks"),
        [
            ({"maximum": 20}, 20, "9000"),
            ({"pattern": "ls .*"}, "ls -l", ["rm", "-rf"]),
            ({"items": {"maximum": 20}}, [1, 2], [1, "9000"]),
            ({"not": {"const": "prod"}}, "staging", ["prod"]),
            ({"anyOf": [{"maximum": 20}, {"const": "all"}]}, 5, "9000"),
            ({"properties": {"n": {"maximum": 20}}}, {"n": 1}, {}),
            ({"properties": {"n": {"maximum": 20}}}, {"n": 1}, {"n": 1, "force": True}),
        ],
    )
    def test_no_condition_passes_a_value_that_it_did_not_test(
        self, agent, rules, condition, passes, asks
    ):
        rules({"name": "safe", "action": "run", "effect": "allow", "when": {"x": condition}})

        assert agent.ask_to_run("run", {"x": passes})["status"] == "answered"
        assert agent.ask_to_run("run", {"x": asks})["status"] == "pending"

    def test_doubt_about_a_denial_does_not_fall_through_to_an_allowance(self, agent, rules):
        large = {"name": "large", "action": "pay", "effect": "deny", "when": {"n": {"minimum": 9}}}
        rules(large, {"name": "rest", "action": "*", "effect": "allow"})

        assert agent.ask_to_run("pay", {"n": "9,000"})["status"] == "pending"

    def test_a_rule_can_be_for_one_agent(self, agent, new_agent, rules):
        rules({**SMALL_REFUNDS, "agent": "support"})

        assert new_agent("support").ask_to_run("refund", REFUND)["status"] == "answered"
        assert agent.ask_to_run("refund", REFUND)["status"] == "pending"

    def test_a_misspelt_keyword_is_refused(self, admin):
        rule = {**SMALL_REFUNDS, "when": {"amount": {"max": 20}}}

        detail = body_of(admin.try_configure(rules=[rule]), 422)["detail"]

        assert detail.startswith("rules[0].when.amount: 'max'")

    def test_sensitive_data_stays_out_of_notices(self, agent, rules, sink, tick):
        rules({**OTHER_REFUNDS, "data_sensitivity": "sensitive"})

        agent.ask_to_run("refund", {"card": "4111-1111"})
        tick()

        assert b"4111-1111" not in sink.calls[0].body


def test_repeats_of_a_rejected_action_page_nobody(agent, admin, rules, sink, tick):
    rules()
    fields = {"conversation": "run-1", "recipient": "payments"}
    first = agent.ask_to_run("deploy", {"to": "prod"}, **fields)
    tick()
    admin.answer(first, approved=False, answer="use staging")

    for _ in range(5):
        tick(100)
        response = agent.ask_to_run("deploy", {"to": "prod"}, **fields)["response"]
        assert (response["approved"], response["answer"]) == (False, "use staging")
        assert response["repeat_of"] == first["id"]

    event = admin.events({"id": response["request_id"]})[-1]
    assert (event["actor"], event["detail"]["repeat_of"]) == ("system", first["id"])
    assert len(sink.calls) == 1
    assert agent.ask_to_run("deploy", {"to": "staging"}, **fields)["status"] == "pending"
    assert agent.ask_to_run("deploy", {"to": "prod"}, conversation="run-2")["status"] == "pending"
    tick(101)
    assert agent.ask_to_run("deploy", {"to": "prod"}, **fields)["status"] == "pending"


def test_the_trail_names_the_token_behind_a_typed_name(agent, admin):
    request = admin.answer(agent.ask(), answer="Yes", respondent="finance@example.com")

    event = admin.events(request)[-1]

    assert event["actor"] == f"admin-token:{admin.key.split('_')[1]}"
    assert event["detail"]["as"] == "finance@example.com"
