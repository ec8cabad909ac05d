"""Everything that can happen in a history, done to the service and to the model alike."""

import dataclasses
import secrets
from collections import Counter
from datetime import timedelta
from itertools import permutations

from inbox.models import Agent, Grant, Key, Person, Request, clock
from inbox.services.accounts import keys, owners
from inbox.services.changing import changes
from inbox.services.common.errors import Refusal
from inbox.services.lifecycle import reading
from tests.core import promises_model as model
from tests.core.promises_checks import Checks
from tests.core.promises_model import ADMIN, EVERYONE, A, B, C
from tests.support import callers

AT_MOST_5000 = {"type": "object", "properties": {"amount": {"maximum": 5000}}}
AMOUNTS = [10, 500, 2000]
PEOPLE = [A, B, C]
NIGHT_SECONDS = 2 * 3600
WHICH = range(4)  # counted back from the latest request
QUESTIONS = {
    "amount": AMOUNTS,
    "spelling": list(model.SPELLINGS),
    "recipient": [None, "support", "finance"],
    "timeout": [None, 45, 600],
    "requester": [None, A, B, ADMIN],
}
ON_A_ROUTE = {"recipient": [None, "support"], "requester": [None, B]}

STEPS = []


def step(weight=1, **choices):
    """Marks something that can happen, with the choices for each of its arguments."""

    def register(method):
        STEPS.extend([(method, choices)] * weight)
        return method

    return register


class History(Checks):
    def __init__(self, **fixtures):
        vars(self).update(fixtures)
        self.settings, self.requests, self.grants = model.Settings(), [], {}
        self.within_budget = []
        self.personal, self.personal_agents = [], {}  # their requests, and each owner's agent
        self.browsers, self.devices = [], {}  # all that there have been, and those that work
        self.seen = Counter(mail=len(self.mail.messages))  # how much of each was looked at

    def play(self, chance, length):
        self.change(policy=chance.choice(list(model.POLICIES)))
        self.ask(10, "number", "support", None)
        self.ask(500, "number", "finance", None, requester=B)
        for method, choices in chance.choices(STEPS, k=length):
            arguments = {name: chance.choice(among) for name, among in choices.items()}
            print(method.__name__, arguments)
            method(self, **arguments)
            self.each_request_is_as_promised()
            self.grants_end_with_the_right_to_give_them()
            self.only_what_is_still_good_could_be_redeemed()

    def play_what_chance_seldom_gives(self):
        self.change(policy="none")
        self.flood("normal", None)
        self.ask(500, "number", None, None)
        self.change_owner(A)
        self.each_request_is_as_promised()

    def pick(self, which, wanted=lambda one: one.status == "pending"):
        fitting = [one for one in self.requests if wanted(one)] or self.requests
        return fitting[-1 - which % len(fitting)]

    @property
    def open_requests(self):
        return [one for one in self.requests if one.status == "pending"]

    @property
    def all_open(self):
        return [*self.open_requests, *(one for one in self.personal if one.status == "pending")]

    # Agents

    @step(weight=5, **QUESTIONS)
    def ask(self, amount, spelling, recipient, timeout, requester=None, urgency="normal"):
        arguments = model.SPELLINGS[spelling](amount)
        recipient = recipient if recipient in self.settings.routes else None
        reply = self.agent.try_ask(
            f"Pay {secrets.token_hex(4)}?",
            kind="approval",
            action={
                "name": "pay",
                "arguments": arguments,
                "editable": True,
                "schema": AT_MOST_5000,
            },
            recipient=recipient,
            timeout_seconds=timeout,
            urgency=urgency,
            requested_by=requester,
            conversation="run",
        )
        if self.settings.paused:
            assert reply.status_code in (409, 422)
            self.reached["paused"] += reply.json()["code"] == "agent_paused"
            return
        is_readable = spelling not in model.UNREADABLE
        if reply.status_code == 422 and "request" in reply.json()["code"]:
            assert requester is None or requester in self.settings.disabled
            return
        if reply.status_code == 422:
            assert (is_readable, "amount" in reply.json()["detail"]) == (False, True)
            self.reached["refused"] += 1
            return
        one = model.Asked(reply.json(), amount, is_readable, requester)
        one.route = Request.objects.get(pk=one.told["id"]).route_name
        one.follow(self.settings)
        one.owed_push = self.subscribed() & one.able(self.settings)
        self.requests.append(one)
        if (response := one.told["response"]) and response["grant_id"]:
            self.passed_by_grant(one, response)
            self.reached["by grant"] += 1
        elif response:
            one.status, one.by_rule = "answered", response["source"] == "policy"
            one.ended_by = response["respondent"] if one.by_rule else "system"
            self.reached["by rule" if one.by_rule else "repeat"] += 1
            if response["approved"]:
                self.approved(one, arguments)
        if not response or response["approved"]:
            self.doubt_did_not_help(one, amount)
        if self.settings.policy == "budget" and amount <= 20:
            self.the_budget_holds(one)

    def the_budget_holds(self, one):
        if one.by_rule:
            self.within_budget.append(one)
            assert sum(earlier.age < 70 for earlier in self.within_budget) <= 2
        else:
            assert one.route == "finance"
            self.reached["past a budget"] += one.is_readable

    @step()
    def ask_past_a_budget(self):
        self.change(policy="budget")
        for _ in range(3):
            self.ask(10, "number", None, None, ADMIN)

    def doubt_did_not_help(self, one, amount):
        meaning = self.settings.meaning(amount)
        if one.by_rule:
            assert meaning == "allow"
        elif meaning == "deny":
            # Only a rule that cannot read the call leaves it to a person, who is told so.
            assert (self.settings.policy, one.is_readable) == ("capped", False)
            assert Request.objects.get(pk=one.told["id"]).rule["doubts"]
        elif meaning not in ("allow", None):
            assert one.route == meaning

    def passed_by_grant(self, one, response):
        grant = one.by_grant = self.grants[response["grant_id"]]
        assert grant.seconds_left > 0
        assert grant.may_pass(one, self.settings)
        assert (response["source"], response["approvers"]) == ("policy", [grant.who])
        one.ended_by = f"a standing approval from {grant.who}"
        self.approved(one, one.told["action"]["arguments"])

    def approved(self, one, arguments):
        one.status, one.may_run, one.seconds_to_run = "answered", arguments, self.settings.lifetime

    @step(urgency=["normal", "high"], timeout=QUESTIONS["timeout"])
    def flood(self, urgency, timeout):
        for _ in range(3):
            self.ask(2000, "decimal", "support", timeout, ADMIN, urgency)
        self.pass_time(0)

    @step(weight=2, who=PEOPLE, recipient=[None, None, "finance"], claimed=[None, ADMIN])
    def a_personal_agent_asks(self, who, recipient, claimed):
        if who not in self.personal_agents and who not in self.settings.disabled:
            name = owners.personal_agent(Person.objects.get(email=who), "laptop").name
            self.personal_agents[who] = callers.Agent.in_process(keys.issue(name, actor=who), name)
            Key.objects.filter(agent__name=name).update(
                created_at=clock.now()  # the column's default does not follow the moved clock
            )
        if who not in self.personal_agents:
            return
        recipient = recipient if recipient in self.settings.routes else None
        told = self.personal_agents[who].ask(
            f"Mine {secrets.token_hex(4)}?",
            kind="approval",
            recipient=recipient,
            requested_by=claimed,
            timeout_seconds=None,
        )
        assert told["requested_by"] == who
        one = model.Asked(told, 0, False, requester=who, route=recipient or "", owner=who)
        one.follow(self.settings)
        one.owed_push = self.subscribed() & one.able(self.settings)
        self.personal.append(one)
        self.reached["personal"] += 1

    @step(which=WHICH, who=PEOPLE)
    def one_rejects_for_a_personal_agent(self, which, who):
        if not self.personal:
            return
        one = self.personal[which % len(self.personal)]
        may_answer = one.status == "pending" and who in one.able(self.settings)
        try:
            self.answer_as(who, one.told, signed_in=True, approved=False)
        except Refusal:
            assert not may_answer
        else:
            assert may_answer
            one.status, one.ended_by = "answered", who

    @step(who=PEOPLE)
    def an_owner_leaves_for_a_while(self, who):
        self.a_personal_agent_asks(who, None, None)
        for _ in range(2):
            self.disable_or_enable(who)

    @step(which=WHICH)
    def redeem(self, which):
        one = self.pick(which, lambda one: one.may_run is not None)
        assert not self.agent.redeem(one.told, "pay", {"amount": 1}).is_success
        if self.redeems(one):
            one.may_run = None
            assert not self.redeems(one)

    def redeems(self, one):
        arguments = one.told["action"]["arguments"] if one.may_run is None else one.may_run
        if not self.agent.redeem(one.told, "pay", arguments).is_success:
            self.reached["void"] += one.may_run is not None
            return False
        assert one.may_run is not None
        assert one.age < one.seconds_to_run
        assert (one.revoked, self.settings.paused) == (False, False)
        if grant := one.by_grant:
            assert grant.seconds_left > -60
            assert grant.may_pass(one, self.settings)
        self.doubt_did_not_help(one, one.meant)
        self.reached["redeemed"] += 1
        return True

    # People

    @step(weight=2, which=WHICH, order=list(permutations(EVERYONE)), comment=[True, False])
    def everyone_approves(self, which, order, comment):
        one = self.pick(which)
        for who in order:
            self.approve(one, who, comment=f"Mind {who[0]}" if comment else "")

    @step(weight=4, which=WHICH, who=EVERYONE, edit=[None, 10, 2000, 9000])
    def one_approves(self, which, who, edit):
        self.approve(self.pick(which), who, edit=edit)

    @step(edit=[10, 600, 2000])
    def one_asks_and_is_edited(self, edit):
        self.ask(500, "decimal", "support", None, B)
        self.approve(self.pick(0), ADMIN, edit=edit)

    @step(weight=2, amount=AMOUNTS[1:], who=EVERYONE, scope=["call", "tool"], **ON_A_ROUTE)
    def one_allows_more(self, amount, who, scope, recipient, requester):
        for waiting in (2000, amount, amount):
            self.ask(waiting, "number", recipient, None, requester)
        one = self.pick(0)
        self.approve(one, who, allow={"scope": scope, "seconds": 100})
        for stored in Grant.objects.filter(request=one.told["id"]).exclude(pk__in=self.grants):
            grant = self.grants[str(stored.pk)] = model.Grant(who, one, scope, 100)
            assert grant.has_a_right(self.settings, one.requester)
            for other in self.open_requests:
                if response := self.agent.read(other.told)["response"]:
                    self.passed_by_grant(other, response)
                    self.reached["settled by grant"] += 1
            for spelling in ("number", "with a unit"):
                self.ask(amount, spelling, recipient, None, who)
            self.ask(amount, "number", recipient, None, requester)

    @step(who=[A, B], scope=["call", "tool"])
    def one_allows_more_and_leaves_for_a_while(self, who, scope):
        self.one_allows_more(500, who, scope, None, None)
        for _ in range(2):
            self.disable_or_enable(who)
            self.grants_end_with_the_right_to_give_them()
        self.ask(500, "number", None, None)

    def approve(self, one, who, comment="", edit=None, allow=None):
        arguments = one.told["action"]["arguments"]
        edited = {"amount": edit} if edit and {"amount": edit} != arguments else None
        by_office = who == ADMIN != one.excluded and one.quorum == 1
        self.reached["requester"] += who == one.excluded and one.status == "pending"
        may_approve = one.status == "pending" and (who in one.able(self.settings) or by_office)
        may_approve = may_approve and not self.settings.paused
        try:
            fields = {"approved": True, "answer": comment, "arguments": edited, "allow": allow}
            answered = self.answer_as(who, one.told, signed_in=True, **fields)
        except Refusal:
            assert edited or allow or not may_approve
            return
        assert may_approve
        if edited:
            assert (one.quorum, edit <= 5000) == (1, True)
            one.meant, one.is_readable = edit, True
            self.doubt_did_not_help(one, edit)
            self.reached["edited"] += 1
        one.votes[who] = comment or one.votes.get(who, "")
        if len(one.votes) >= one.quorum:
            self.approved(one, edited or arguments)
            one.ended_by = who
            response = answered.response
            assert (response.arguments, response.approvers) == (one.may_run, list(one.votes))
            assert all(said in response.answer for said in one.votes.values())
            self.reached[f"quorum of {one.quorum}"] += 1

    @step(which=WHICH)
    def a_token_rejects_under_a_typed_name(self, which):
        one = self.pick(which)
        reply = self.admin.try_answer(one.told, approved=False, respondent=A)
        assert reply.is_success == (one.status == "pending" and one.people is None)
        if reply.is_success:
            assert not reply.json()["response"]["verified"]
            one.status, one.ended_by = "answered", self.token_actor

    @property
    def token_actor(self):
        return f"admin-token:{self.admin.key.split('_')[1]}"

    @step(weight=2, which=WHICH, who=PEOPLE)
    def a_rejection_and_its_repeat(self, which, who):
        one = self.pick(which)
        if one.status == "pending" and who in one.able(self.settings):
            self.answer_as(who, one.told, approved=False)
            one.status, one.ended_by = "answered", who
            self.ask(one.meant, "number", one.told["recipient"], None, one.requester)

    @step(weight=3, who=EVERYONE)
    def turn_push_on(self, who):
        if who not in self.devices and who not in self.settings.disabled:
            self.devices[who] = self.push.add_device(Person.objects.get(email=who))
            self.browsers.append((who, self.devices[who]))

    @step(who=EVERYONE)
    def lose_a_device(self, who):
        if who in self.devices:
            self.devices.pop(who).reply = (410, {}, b"")

    def subscribed(self):
        return {who for who in self.devices if "push" not in self.settings.muted.get(who, ())}

    @step(weight=2, who=PEOPLE, ways=[[], ["email"], ["push"], ["email", "push"]])
    def mute(self, who, ways):
        self.change(muted={**self.settings.muted, who: ways})

    @step(weight=2, who=PEOPLE)
    def go_to_bed(self, who):
        times = (clock.now() + timedelta(seconds=one) for one in (-60, NIGHT_SECONDS))
        start, end = (f"{moment:%H:%M}" for moment in times)
        hours = {"timezone": "UTC", "from": start, "to": end}
        self.change(quiet={**self.settings.quiet, who: hours})

    @step(who=[A, B], urgency=["normal", "normal", "high"], timeout=[None, 600], **ON_A_ROUTE)
    def ask_at_night(self, who, urgency, timeout, recipient, requester):
        self.turn_push_on(who)
        self.go_to_bed(who)
        self.ask(500, "number", recipient, timeout, requester, urgency)
        self.pass_time(0)

    @step()
    def the_night_ends(self):
        if self.settings.quiet:
            # The service is not told; the clock alone must end them.
            self.settings.quiet = {}
            self.pass_time(NIGHT_SECONDS)

    # Admins

    @step(which=WHICH)
    def take_an_approval_back(self, which):
        one = self.pick(which, lambda one: one.may_run is not None)
        reply = self.admin.post(f"/api/admin/requests/{one.told['id']}/revoke")
        one.revoked = reply.is_success
        assert one.revoked == (one.may_run is not None)
        self.reached["revoked"] += one.revoked
        for grant in self.grants.values():
            grant.ended |= grant.given_with is one

    @step(which=WHICH)
    def revoke_a_grant(self, which):
        if self.grants:
            grant_id = list(self.grants)[which % len(self.grants)]
            assert self.admin.delete(f"/api/admin/grants/{grant_id}").is_success
            self.grants[grant_id].ended = True

    @step(which=WHICH, who=EVERYONE, seconds=[0, 70])
    def pause_for_a_while(self, which, who, seconds):
        self.settings.paused = self.admin.post("/api/admin/agents/default/pause").is_success
        self.ask(10, "number", None, None)
        self.approve(self.pick(which), who)
        self.only_what_is_still_good_could_be_redeemed()
        self.pass_time(seconds)
        self.settings.paused = not self.admin.post("/api/admin/agents/default/resume").is_success

    def change(self, **changes):
        wanted = dataclasses.replace(self.settings, **changes)
        reply = self.admin.try_configure(**wanted.as_json(self.channels))
        if not reply.is_success:  # a quorum that too few can reach, or a rule with no route
            assert reply.status_code == 422
            return
        has_new_rules, self.settings = wanted.policy != self.settings.policy, wanted
        for one in self.requests:
            one.seconds_to_run = min(one.seconds_to_run, wanted.lifetime)
        for who in wanted.disabled:
            self.devices.pop(who, None)
            if agent := self.personal_agents.pop(who, None):
                assert agent.try_ask().status_code == 401
        for one in self.all_open:
            if one.owner in wanted.disabled:
                one.status, one.ended_by = "cancelled", self.token_actor
                self.reached["owner left"] += 1
        for one in self.all_open:
            if has_new_rules:
                one.route = Request.objects.get(pk=one.told["id"]).route_name
                if one.is_readable and wanted.meaning(one.meant) in wanted.routes:
                    assert one.route == wanted.meaning(one.meant)
            one.follow(wanted)

    @step(weight=2, policy=list(model.POLICIES))
    def change_rules(self, policy):
        self.change(policy=policy)

    @step(
        weight=2,
        name=["support", "finance"],
        people=[[A], [B], [A, B], [B, C], [A, B, C]],
        quorum=[1, 2],
        channel=["mail", "hook", None],
        with_team=[True, False],
        exclude_requester=[True, False],
        standing_approvals=[True, True, False],
    )
    def change_route(self, name, **route):
        self.reached["re-routed"] += any(one.route == name for one in self.open_requests)
        self.change(routes={**self.settings.routes, name: model.Route(**route)})

    @step(members=[[], [A], [B, C], [A, B, C]])
    def change_team(self, members):
        self.reached["team changed"] += any(one.with_team for one in self.open_requests)
        self.change(team=members)

    @step(owner=[None, A, C, "team"])
    def change_owner(self, owner):
        person = Person.objects.filter(email=owner).first()
        agent, team = Agent.objects.get(name=self.agent.name), owner if owner == "team" else None
        with changes.applying(ADMIN, confirmed=True):
            owners.set_owner(agent, person, team, actor=ADMIN)
        self.settings.owner = owner
        for one in self.open_requests:
            one.follow(self.settings)
            self.reached["owned"] += bool(owner and not one.route)

    @step()
    def delete_routes_and_make_them_again(self):
        self.change(policy="none", routes={})
        self.each_request_is_as_promised()
        self.grants_end_with_the_right_to_give_them()
        self.change(routes=model.Settings().routes)

    @step(who=PEOPLE)
    def disable_or_enable(self, who):
        self.change(disabled=self.settings.disabled ^ {who})

    @step(channel=["mail", "hook"])
    def switch_channel(self, channel):
        self.change(switched_off=self.settings.switched_off ^ {channel})

    @step(seconds=[50, 86400])
    def change_lifetime(self, seconds):
        self.change(lifetime=seconds)

    @step(weight=2, seconds=[0, 70])
    def pass_time(self, seconds):
        self.tick(seconds)
        self.tick()  # for the notices that those of the first called for
        self.messages_went_only_where_they_should()
        for grant in self.grants.values():
            grant.seconds_left -= seconds
        for one in self.requests:
            one.age += seconds if one.status == "answered" else 0
            if one.status == "pending" and reading.get(one.told["id"]).status == "expired":
                assert one.told["timeout_seconds"]
                one.status, one.ended_by = "expired", "system"
                was_heard = self.was_sent(one) or self.notices(one).exclude(digest_id=None).exists()
                if one.channel and not was_heard:
                    assert self.agent.read(one.told)["unreached"]
                    self.reached["expired unheard"] += 1
        for one in self.all_open:
            if one.owner or not self.settings.paused:
                self.no_choice_left_it_unheard(one)
