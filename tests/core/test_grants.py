import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inbox.services.common.errors import Forbidden, Invalid
from inbox.services.lifecycle import access, reading, routing
from inbox.services.operations import restoring
from tests.support.callers import body_of

ANA, BEN, BOSS = (f"{name}@example.com" for name in ("ana", "ben", "boss"))
PEOPLE = [{"email": ANA}, {"email": BEN}, {"email": BOSS, "role": "admin"}]
OPS = {"steps": [{"people": [ANA, BEN]}], "standing_approvals": True}
TEST, BUILD = {"command": "npm test"}, {"command": "npm run build"}
LARGE = {"amount": {"type": "number", "minimum": 100}}


@pytest.fixture(autouse=True)
def configure(admin):
    def configure(ops=OPS, **more):
        return admin.configure(**{"people": PEOPLE, "routes": {"ops": ops}, **more})

    configure()
    return configure


@pytest.fixture
def grant(agent, answer_as):
    """Approves a call with a standing approval, and gives that call's request."""

    def grant(scope="call", arguments=TEST, *, by=ANA, here=False, note="", **fields):
        request = agent.ask_to_run("shell", arguments, **fields)
        allow = {"scope": scope, "seconds": 3600, "conversation": here}
        answer_as(by, request, approved=True, allow=allow, answer=note, signed_in=by == BOSS)
        return request

    return grant


@pytest.fixture
def passes(agent):
    def passes(arguments=TEST, name="shell", *, by=agent, **fields):
        answer = by.ask_to_run(name, arguments, **fields)["response"]
        return bool(answer and answer["approved"])

    return passes


def listed(admin, **query):
    return body_of(admin.get("/api/admin/grants", params=query))["items"]


class TestWhatItPasses:
    def test_the_same_call_is_a_machines_decision_that_names_its_grantor(self, agent, grant):
        grant(note="Only on the branch.")

        again = agent.ask_to_run("shell", TEST)

        assert again["response"]["source"] == "policy"
        assert again["response"]["respondent"] == f"a standing approval from {ANA}"
        assert again["response"]["answer"].endswith("who wrote: Only on the branch.")
        assert agent.redeem(again, "shell", TEST).status_code == 200

    def test_a_call_is_exact_and_a_tool_takes_any_arguments(self, grant, passes):
        grant("call", {"n": 1})
        assert [passes(one) for one in ({"n": 1}, {"n": 1.0}, {"n": 1, "x": 0})] == [1, 0, 0]

        grant("tool")
        assert passes(BUILD)
        assert not passes(BUILD, "shell2")

    def test_only_for_that_agent_route_and_time(self, grant, passes, new_agent, tick):
        grant("tool")

        assert not passes(by=new_agent("other"))
        assert not passes(recipient="ops")
        tick(3590, work=False)
        assert passes()
        tick(11, work=False)
        assert not passes()

    def test_only_in_its_conversation_if_so_limited(self, grant, passes):
        grant(here=True, conversation="a")

        assert [passes(conversation=one) for one in ("a", "b", None)] == [True, False, False]

    def test_only_for_that_version_of_the_tool(self, agent, answer_as):
        def ask(version):
            return agent.ask(kind="approval", action={"name": "t", "version": version})

        answer_as(ANA, ask("1"), approved=True, allow={"scope": "tool", "seconds": 60})

        assert [ask(one)["status"] for one in ("1", "2", None)] == ["answered", *["pending"] * 2]

    @pytest.mark.parametrize("effect", ["deny", "ask"])
    @pytest.mark.parametrize("arguments", [{"amount": 500}, {"amount": "5 USD"}, {}])
    def test_never_against_a_rule_that_applies_or_may(
        self, configure, grant, passes, effect, arguments
    ):
        configure(rules=[{"name": "large", "action": "shell", "effect": effect, "when": LARGE}])
        grant("tool", {"amount": 5})

        assert passes({"amount": 6})
        assert not passes(arguments)

    def test_under_the_rule_that_asked_until_it_is_edited(self, configure, grant, passes):
        rule = {"name": "all", "action": "shell", "effect": "ask", "route": "ops"}
        configure(rules=[rule])
        grant("tool")
        assert passes(BUILD)

        configure(rules=[{**rule, "cost": "high"}])
        assert not passes(BUILD)

    def test_not_what_a_person_has_just_rejected(self, agent, answer_as, grant, passes):
        answer_as(BEN, agent.ask_to_run("shell", BUILD), approved=False)
        grant("tool")

        assert not passes(BUILD)
        assert passes({"command": "ls"})

    def test_not_for_an_excluded_requester(self, configure, grant, passes, agent):
        configure({**OPS, "exclude_requester": True})
        grant(recipient="ops", requested_by=BEN)

        assert passes(recipient="ops", requested_by=BEN)
        assert not passes(recipient="ops", requested_by=ANA)
        nameless = agent.try_ask(
            kind="approval", action={"name": "shell", "arguments": TEST}, recipient="ops"
        )
        assert nameless.status_code == 422

    def test_a_requester_allows_only_what_is_done_for_them(self, configure, grant, passes):
        configure({**OPS, "steps": [{"requester": True}]})
        grant(recipient="ops", requested_by=ANA)

        assert passes(recipient="ops", requested_by=ANA)
        assert not passes(recipient="ops", requested_by=BEN)

    def test_it_settles_the_open_requests_that_it_covers(self, agent, grant, new_person, answer_as):
        same, handed = agent.ask_to_run("shell", TEST), agent.ask_to_run("shell", TEST)
        others = [
            agent.ask_to_run("shell", BUILD),
            agent.ask_to_run("shell", TEST, recipient="ops"),
        ]
        ben = new_person(BEN)
        routing.hand_over(reading.get(handed["id"]), access.Responder.in_browser(ben), ben)

        grant()

        assert agent.read(same)["response"]["grant_id"]
        assert {agent.read(one)["status"] for one in (handed, *others)} == {"pending"}
        answer_as(BEN, handed, approved=False)
        assert agent.ask_to_run("shell", TEST)["status"] == "pending"

    def test_it_takes_no_more_queries_than_a_rule(self, configure, grant, passes):
        configure(rules=[{"name": "r", "action": "ruled", "effect": "allow"}])
        grant()
        counts = []
        for name in ("shell", "ruled", "shell"):
            with CaptureQueriesContext(connection) as queries:
                assert passes(name=name, conversation="c")
            counts.append(len(queries))

        assert counts[2] <= counts[1]


class TestGiving:
    @pytest.mark.parametrize("ops", [{"standing_approvals": False}, {"quorum": 2}])
    def test_a_route_that_takes_none_records_nothing(self, configure, agent, grant, admin, ops):
        configure({**OPS, **ops})

        with pytest.raises(Forbidden, match="The route ops"):
            grant(recipient="ops")

        [request] = admin.requests()
        assert [event["type"] for event in admin.events(request)] == ["request.created"]

    def test_an_admin_token_is_no_person(self, agent, admin):
        request = agent.ask_to_run("shell", TEST)

        refused = admin.try_answer(request, approved=True, allow={"scope": "call", "seconds": 60})

        assert body_of(refused, 403)["code"] == "no_standing_approval"
        assert agent.read(request)["status"] == "pending"

    @pytest.mark.parametrize(
        ("reply", "limits", "error"),
        [
            ({"approved": False}, {}, "only when approving"),
            ({"approved": True, "arguments": BUILD}, {}, "edited"),
            ({"approved": True}, {"conversation": True}, "no conversation"),
        ],
    )
    def test_what_does_not_fit_is_refused(self, agent, answer_as, reply, limits, error):
        request = agent.ask_to_run("shell", TEST, editable=True)

        with pytest.raises(Invalid, match=error):
            answer_as(ANA, request, allow={"scope": "call", "seconds": 60, **limits}, **reply)

    def test_at_most_a_day(self, agent, admin):
        allow = {"scope": "call", "seconds": 86401}

        refused = admin.try_answer(agent.ask_to_run("shell", TEST), approved=True, allow=allow)

        assert "allow.seconds" in body_of(refused, 422)["detail"]


class TestEnding:
    def test_an_admin_lists_and_revokes(self, agent, admin, grant, passes):
        grant(arguments={**TEST, "api_key": "sk-12345678"})
        unspent = agent.ask_to_run("shell", {**TEST, "api_key": "sk-12345678"})
        [shown] = listed(admin)
        assert (shown["granted_by"], shown["uses"], shown["scope"]) == (ANA, 1, "call")
        assert "sk-1234" not in str(shown)

        assert body_of(admin.delete(f"/api/admin/grants/{shown['id']}"))["state"] == "revoked"

        assert not passes(unspent["action"]["arguments"])
        assert agent.redeem(unspent, "shell", unspent["action"]["arguments"]).status_code == 409
        assert (len(listed(admin)), len(listed(admin, ended=True))) == (0, 1)
        assert admin.delete("/api/admin/grants/nonsense").status_code == 404

    @pytest.mark.parametrize(
        "change",
        [
            {"ops": {**OPS, "steps": [{"people": [BEN]}]}},
            {"ops": {**OPS, "standing_approvals": False}},
            {"ops": {**OPS, "quorum": 2}},
            {"ops": {**OPS, "require_passkey": True}},
            {"ops": {**OPS, "require_sign_in": True}},
            {"people": [{"email": ANA, "enabled": False}, *PEOPLE[1:]]},
            {"routes": {}},
        ],
    )
    def test_for_good_when_it_could_not_be_given_now(self, configure, agent, grant, passes, change):
        grant(recipient="ops")
        unspent = agent.ask_to_run("shell", TEST, recipient="ops")

        assert "1 standing approval will end." in configure(**change)["effects"]
        configure(people=[{**one, "enabled": True} for one in PEOPLE])

        assert not passes(recipient="ops")
        assert body_of(agent.redeem(unspent, "shell", TEST), 409)["code"] == "approval_void"

    def test_with_the_office_of_an_admin_who_is_not_on_the_route(self, configure, grant, passes):
        grant(by=BOSS, recipient="ops")
        assert passes(recipient="ops")

        other_admin = {"email": "second@example.com", "role": "admin"}
        configure(people=[*PEOPLE[:2], {"email": BOSS, "role": "responder"}, other_admin])
        assert not passes(recipient="ops")

    def test_approvals_cannot_be_saved_up(self, agent, grant, tick):
        grant()
        late, saved = agent.ask_to_run("shell", TEST), agent.ask_to_run("shell", TEST)

        tick(3605, work=False)
        assert agent.redeem(late, "shell", TEST).status_code == 200
        tick(60, work=False)
        assert agent.redeem(saved, "shell", TEST).status_code == 409

    def test_a_new_rule_voids_what_it_passed(self, configure, agent, grant):
        grant()
        unspent = agent.ask_to_run("shell", TEST)

        configure(rules=[{"name": "careful", "action": "shell", "effect": "ask"}])

        assert body_of(agent.redeem(unspent, "shell", TEST), 409)["code"] == "approval_void"

    def test_a_restore_ends_them_all(self, grant):
        request = grant()

        restoring.make_safe(actor="test")

        assert reading.get(request["id"]).grant.state == "revoked"
