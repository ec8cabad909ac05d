"""Teams, owners and requesters in the settings, and on a person's own pages."""

import re
from datetime import timedelta

import pytest

from inbox.models import Agent, Person, clock
from inbox.services.accounts import keys
from inbox.services.configuration import config
from inbox.services.delivery import advice
from tests.support import callers

A, B, C = (f"{name}@example.com" for name in "abc")
ROUTE = "/settings/routes/edit?name=ops"
HOURS = {"timezone": "Europe/Berlin", "from": "09:00", "to": "17:00"}
ROTA = {"timezone": "UTC", "people": [B, A], "starts": "2020-01-06T09:00"}
STEPS = [{"teams": ["finance"]}, {"after_seconds": 900, "on_call": ["finance"]}]


@pytest.fixture
def company(save, new_person):
    for email in (A, B, C):
        new_person(email, role="member")

    def company(team=None, **route):
        teams = {"finance": {"members": [A, B], **(team or {})}}
        save(teams=teams, routes={"ops": {"steps": STEPS, **route}})

    company()
    return company


def asked_in(page):
    return re.findall(r"<strong>Step \d:</strong> ([^<]*)", page.text)


class TestRoute:
    @pytest.mark.parametrize(
        "route", [{"exclude_requester": True}, {"steps": [{"requester": True}]}]
    )
    def test_saving_it_unchanged_keeps_whom_it_asks(self, company, boss, route):
        company(**route)
        before = config.view()

        assert "Saved the route" in boss.open(ROUTE).submit().text
        assert config.view() == before

    def test_slips_are_named_at_their_fields(self, company, boss):
        typed = {"teams-0": "legal", "requester-0": "on", "exclude_requester": "on"}

        errors = boss.open(ROUTE).submit(typed).errors

        assert errors["teams-0"].startswith("No team is named legal")
        assert errors["exclude_requester"].startswith("A step asks the requester")

    def test_it_shows_who_would_be_asked_at_a_chosen_time(self, company, boss):
        company({"hours": HOURS, "rota": ROTA})
        page, before = boss.open(ROUTE), config.view()
        assert len(asked_in(page)) == 2

        def at(moment, zone, **typed):
            chosen = {"preview": "", "preview-at": moment, "preview-timezone": zone}
            return page.submit({**chosen, **typed})

        assert asked_in(at("2020-01-07T08:30", "UTC")) == [f"{A}, {B}", B]
        early = at("2020-01-14T08:30", "Europe/Berlin")
        assert asked_in(early) == ["Passed over", A]
        assert "It is outside the hours of finance." in early.text
        unsaved = {"exclude_requester": "on", "preview-requester": A}
        assert asked_in(at("2020-01-07T08:30", "UTC", **unsaved)) == [B, B]
        assert "is not a time zone" in at("", "Mars").errors["preview-timezone"]
        assert config.view() == before

    def test_the_list_and_the_warnings_know_of_teams(self, company, boss, new_person):
        company({"rota": ROTA}, quorum=2)
        assert advice.on_routes(config.current()) == []
        assert "whoever is on call in finance" in boss.open("/settings/routes?q=finance").text

        company({"members": []}, quorum=2)

        assert advice.on_routes(config.current()) == [
            "The route ops needs 2 approvals, and only 0 can answer.",
            "The route ops asks the team finance, which has nobody who can answer.",
            "The route ops asks whoever is on call in finance, which has no rota.",
        ]


class TestOwner:
    def test_it_is_set_on_the_page_and_open_requests_follow(self, company, boss, agent, visitor):
        request, member = agent.ask("Whose is this?"), visitor(A, "member")
        assert "Whose is this?" not in member.open("/").text
        page = boss.open(f"/settings/agents/{Agent.objects.get().pk}")
        assert "not both" in page.submit(do="save", owner=C, team="finance").text

        page.submit(do="save", team="finance").submit(do="save")

        assert "Whose is this?" in member.open("/").text
        assert visitor(C, "member").open(f"/requests/{request['id']}").status in (403, 404)

    def test_it_is_set_by_a_command(self, company, run):
        def owner():
            return Agent.objects.values_list("owner__email", "team").get(name="deploy")

        assert (run("agent", "set", "deploy", "--owner", A).status, owner()) == (0, (A, None))
        assert "No team is named" in run("agent", "set", "deploy", "--team", "legal").err
        run("agent", "set", "deploy", "--team", "finance")
        assert owner() == (None, "finance")
        run("agent", "set", "deploy", "--no-owner")
        assert owner() == (None, None)


def test_a_request_shows_its_requester_and_why_it_moved_on(company, boss, agent):
    company(steps=[{"on_call": ["finance"]}, {"after_seconds": 900, "people": [C]}])

    page = boss.get(f"/requests/{agent.ask(recipient='ops', requested_by=A)['id']}")

    assert f"Requested by {A}" in page.text
    assert "to step 2, since nobody is on call in finance" in page.text


def test_a_members_inbox_holds_their_requests_and_notifications(company, visitor, agent):
    agent.ask("For finance", recipient="ops")
    agent.ask("News for finance", recipient="ops", kind="notification")
    agent.ask("For responders")
    agent.cancel(agent.ask("Withdrawn", recipient="ops"))

    rows = visitor(A, "member").get("/").context["rows"]

    assert {row.title for row in rows} == {"For finance", "News for finance"}
    assert visitor(C, "member").get("/").context["rows"] == []


class TestAway:
    def test_the_stand_in_is_asked_until_the_person_is_back(self, company, visitor, agent):
        away, stand_in = visitor(A, "member"), visitor(C, "member")
        agent.ask("Pay it?", recipient="ops")
        until = f"{clock.now() + timedelta(days=3):%Y-%m-%d}T09:00"

        page = away.open("/account/away").submit(until=until, timezone="Asia/Tokyo", stand_in=C)

        assert f"{C} is asked instead" in page.text
        assert Person.objects.get(email=A).away_until.hour == 0
        assert ["Pay it?" in one.open("/").text for one in (away, stand_in)] == [False, True]
        page.submit(do="back")
        assert ["Pay it?" in one.open("/").text for one in (away, stand_in)] == [True, False]

    @pytest.mark.parametrize(
        ("field", "value"),
        [("until", "2020-01-01T00:00"), ("until", "soon"), ("timezone", "CEST"), ("stand_in", A)],
    )
    def test_a_slip_is_named_and_changes_nothing(self, company, visitor, field, value):
        typed = {"until": "2999-01-01T00:00", "timezone": "UTC", field: value}

        page = visitor(A, "member").open("/account/away").submit(typed)

        assert (list(page.errors), Person.objects.get(email=A).away_until) == ([field], None)

    def test_a_member_is_suggested_only_teammates(self, company, visitor):
        found = visitor(A, "member").get("/account/colleagues?q=example").json()["items"]

        assert [one["value"] for one in found] == [B]


class TestPersonalAgents:
    def key_in(self, page):
        return re.search(r"ahk_\w+", page.text)[0]

    def test_only_its_owner_makes_and_revokes_its_keys(self, company, visitor):
        page = visitor(A, "member").open("/account/agents").submit(name="laptop")
        first, second = self.key_in(page), self.key_in(page.submit(new_key=f"laptop of {A}"))
        key_id, other = keys.authenticate(first).id, visitor(B, "member").open("/account/agents")
        assert other.submit(revoke=key_id).status == 404
        assert other.submit(new_key=f"laptop of {A}").status == 404

        page.submit(revoke=key_id)

        assert callers.Agent.in_process(first).try_ask().status_code == 401
        assert callers.Agent.in_process(second).ask()["requested_by"] == A

    def test_it_asks_its_owner_even_when_they_are_away(self, company, visitor):
        owner = visitor(A, "member")
        key = self.key_in(owner.open("/account/agents").submit(name="laptop"))
        owner.open("/account/away").submit(until="2999-01-01T00:00", timezone="UTC", stand_in=C)

        callers.Agent.in_process(key).ask("Run the tests?")

        assert "Run the tests?" in owner.open("/").text
        assert "Run the tests?" not in visitor(C, "member").open("/").text

    def test_an_auditor_has_none(self, visitor):
        assert visitor(A, "auditor").open("/account/agents").status == 403


class TestTeam:
    EDIT = "/settings/teams/edit?name=finance"

    def test_it_is_added_with_hours_a_rota_and_an_override(self, company, boss):
        override = {"person": C, "from": "2020-01-01T00:00", "to": "2999-01-01T00:00"}
        typed = {
            **{f"hours_{name}": value for name, value in HOURS.items()},
            **{f"rota_{name}": value for name, value in ROTA.items()},
            **{f"override_{name}": value for name, value in override.items()},
        }
        page = boss.open("/settings/teams/edit")

        page = page.submit(typed, name="ops", members=[A, f"{B}, {C}"], has_hours=1, has_rota=1)

        assert f"On call now: {C}" in page.text
        rota = {**ROTA, "overrides": [override]}
        assert config.view()["teams"]["ops"] == {"members": [A, B, C], "hours": HOURS, "rota": rota}
        boss.open("/settings/teams/edit?name=ops").submit(rota_overrides=[], has_hours=[])
        assert config.view()["teams"]["ops"] == {"members": [A, B, C], "rota": ROTA}

    def test_saving_it_unchanged_changes_nothing_and_shows_no_secret(self, company, boss):
        rota = {**ROTA, "people": [A, B, A], "feed": "https://localhost/secret-key"}
        company({"hours": {**HOURS, "to": "24:00"}, "rota": rota})
        before, page = config.version(), boss.open(self.EDIT)

        assert "secret-key" not in page.text
        assert "Saved the team" in page.submit().text
        assert config.version() == before

    @pytest.mark.parametrize(
        ("field", "value"),
        [
            ("members", "nobody@example.com"),
            ("hours_from", "9am"),
            ("hours_days", []),
            ("rota_feed", "http://example.com/feed"),
            ("rota_starts", ""),
            ("rota_shift_hours", "90 minutes"),
        ],
    )
    def test_a_slip_is_named_at_its_field(self, company, boss, field, value):
        company({"hours": HOURS, "rota": ROTA})

        assert list(boss.open(self.EDIT).submit({field: value}).errors) == [field]

    def test_a_rota_is_for_members_and_a_leaver_is_warned_of(self, company, boss):
        company({"rota": ROTA})
        assert f"{C} is not in this team" in boss.open(self.EDIT).submit(rota_people=C).text

        assert f"has gaps, since {B} left" in boss.open(self.EDIT).submit(members=A).text

    def test_one_that_a_route_asks_is_not_deleted(self, company, boss):
        assert "The route ops asks this team" in boss.open(self.EDIT).submit(do="delete").text
        company(steps=[{}])

        assert "No teams" in boss.open(self.EDIT).submit(do="delete").text
