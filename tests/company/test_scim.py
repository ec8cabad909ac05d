"""Provisioning over SCIM, with the bodies that Entra and Okta send."""

import pytest
from django.test import Client

from inbox.models import Event, Key, Person, Request, clock
from inbox.services.accounts import keys, owners
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config
from inbox.services.lifecycle import access, links
from inbox.services.lifecycle.access import Responder
from tests.company.directory import CORE, Provider, members
from tests.support.callers import Agent, body_of

ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
ANN, BOB, NEW = "ann@example.com", "bob@example.com", "ann.new@example.com"
WORK_ADDRESS = 'emails[type eq "work"].value'


def replace(path, value):
    return {"op": "Replace", "path": path, "value": value}


def person(email):
    return Person.objects.get(email=email)


def team(name):
    return config.current().teams[name].members


def asked(request):
    return sorted(Request.objects.get(pk=request["id"]).assignments.values_list("person__email"))


def may_answer(email, request):
    try:
        row = Request.objects.get(pk=request["id"])
        access.check_may_answer(row, Responder.in_browser(person(email)))
    except Forbidden:
        return False
    return True


@pytest.fixture
def scim(installation):
    return Provider.in_process(keys.issue(None, actor="test", scope=Key.Scope.SCIM))


def test_the_conformance_checks_pass(scim):
    # These take seconds to load, which every test process would pay as it collects.
    from scim2_client.engines.wsgi import WSGISCIMClient
    from scim2_tester import Status, check_server

    def application(environ, start_response):
        response = Client().handler(environ | {"HTTP_AUTHORIZATION": f"Bearer {scim.key}"})
        start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
        return [response.content]

    client = WSGISCIMClient(application, base_url="http://testserver/scim/v2")
    results = check_server(client, seed=1)
    assert [one.reason for one in results if one.status in (Status.ERROR, Status.CRITICAL)] == []
    assert sum(one.status == Status.SUCCESS for one in results) > 50


def test_a_scim_token_is_good_for_nothing_else_and_no_other_for_scim(scim, admin, agent):
    for path in ("/api/admin/requests", "/api/admin/config", "/v1/requests", "/metrics"):
        assert scim.get(path).status_code == 403
    for caller in (admin, agent):
        assert "SCIM token" in body_of(caller.get("/scim/v2/Users"), 403)["detail"]
    assert scim.get("/scim/v2/Users").status_code == 200
    Key.objects.filter(scope="scim").update(revoked_at=clock.now())
    assert body_of(scim.get("/scim/v2/Users"), 401)["status"] == "401"


def test_what_entra_sends(scim):
    assert scim.find("Users", 'userName eq "ann@corp.test"') == []
    ann = scim.add(
        "Ann@Example.com",
        schemas=[f"{CORE}:User", ENTERPRISE],
        userName="Ann@corp.test",
        externalId="ann",
        active=True,
        meta={"resourceType": "User"},
        roles=[{"primary": "True", "value": "admin"}],
        **{ENTERPRISE: {"department": "Finance", "manager": "bob"}},
    )
    assert person(ANN).role == "member"
    for text in (
        'userName eq "ANN@corp.test"',
        'externalId eq "ann"',
        f'{WORK_ADDRESS} eq "{ANN}"',
    ):
        assert scim.find("Users", text) == [ann]
    scim.change(
        ann,
        {"op": "Add", "path": f"{ENTERPRISE}:manager", "value": "bob"},
        {"op": "Add", "path": 'phoneNumbers[type eq "mobile"].value', "value": "555"},
        {"op": "replace", "value": {"name.givenName": "Ann", "name.familyName": "Lee"}},
    )
    assert person(ANN).name == "Ann Lee"
    group = scim.group("Finance Approvers")
    entry = [{"$ref": None, **members(ann)[0]}]
    scim.change(group, {"op": "Add", "path": "members", "value": entry})
    scim.change(group, {"op": "Add", "path": "members", "value": entry})
    scim.change(group, replace("displayName", "Treasury"))
    assert team("finance-approvers") == [ANN]
    assert scim.find("Groups", f'id eq "{group[7:]}" and members eq "{ann[6:]}"') == [group]
    assert "members" not in body_of(scim.get(f"/scim/v2/{group}?excludedAttributes=members"))
    scim.change(group, {"op": "Remove", "path": "members", "value": entry})
    assert team("finance-approvers") == []
    scim.change(ann, replace("active", "False"))
    assert not person(ANN).is_active


def test_what_okta_sends(scim):
    ann = scim.add(ANN, password="hunter2-hunter2", groups=[], locale="en-US", externalId="00u1")
    bob = scim.add(BOB)
    assert not person(ANN).has_usable_password()
    page = body_of(scim.get("/scim/v2/Users?startIndex=2&count=1"))
    assert (page["totalResults"], page["Resources"][0]["userName"]) == (2, BOB)
    group = scim.group("Ops", ann)
    scim.change(group, {"op": "replace", "value": {"id": group[7:], "displayName": "SRE"}})
    scim.change(
        group,
        {"op": "remove", "path": f'members[value eq "{ann[6:]}"]'},
        {"op": "add", "path": "members", "value": [{"value": bob[6:], "display": BOB}]},
    )
    assert team("ops") == [BOB]
    user = body_of(scim.get(f"/scim/v2/{ann}")) | {"name": {"givenName": "Ann"}}
    body_of(scim.put(f"/scim/v2/{ann}", json=user))
    assert person(ANN).name == "Ann"
    for active in (False, True):
        scim.change(ann, {"op": "replace", "value": {"active": active}})
        assert person(ANN).is_active is active


def test_bad_input_is_named_and_changes_nothing(scim):
    ann = scim.add(ANN)
    scim.add(BOB)
    events = Event.objects.count()
    for response, status, cause in [
        (scim.try_add(ANN.upper()), 409, "userName"),
        (scim.try_add(ANN, userName="other"), 409, ANN),
        (scim.try_add("not an address"), 400, "not an email address"),
        (scim.try_add(NEW, userName="a\0"), 400, "userName"),
        (scim.try_change(ann, replace(WORK_ADDRESS, BOB)), 409, BOB),
        (scim.try_group("Ops", ann, "Users/" + "0" * 32), 400, "no user has the id"),
        (scim.get("/scim/v2/Users/nobody"), 404, "nobody"),
    ]:
        assert cause in body_of(response, status)["detail"]
    assert (Event.objects.count(), config.current().teams) == (events, {})


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_leaver_can_do_nothing_at_once(
    scim, admin, agent, mail, tick, client, monkeypatch, is_deleted
):
    ann = scim.add(ANN)
    scim.add(BOB)
    scim.group("Ops", ann)
    steps = [{"teams": ["ops"], "channels": ["mail"]}, {"after_seconds": 900, "people": [BOB]}]
    admin.configure(channels=[mail.channel()], routes={"ops": {"steps": steps}})
    request = agent.ask(recipient="ops", timeout_seconds=None)
    tick()
    link = "/r/" + links.reply_url(Request.objects.get().deliveries.get()).rpartition("/")[2]
    assert client.get(link).status_code == 200
    client.force_login(person(ANN))
    assert client.get("/").status_code == 200
    own = Agent.in_process(keys.issue(owners.personal_agent(person(ANN), "cli").name, actor=ANN))
    orphan = own.ask(recipient="ops")

    monkeypatch.setattr(keys, "forget_checked", lambda: None)  # as in any other process
    scim.remove(ann) if is_deleted else scim.change(ann, replace("active", False))

    assert own.try_ask().status_code == 401
    assert Request.objects.get(pk=orphan["id"]).cancellation["by"] == "system"
    assert client.get("/").status_code == 302
    assert client.get(link).status_code == 403
    tick()
    assert may_answer(BOB, request)


@pytest.mark.parametrize("is_deleted", [False, True])
def test_an_old_file_undoes_nothing_that_the_provider_did(scim, admin, new_person, is_deleted):
    ann, bob = scim.add(ANN), scim.add(BOB)
    group = scim.group("Ops", bob)
    old_file = body_of(admin.get("/api/admin/config"))
    scim.remove(ann) if is_deleted else scim.change(ann, replace("active", False))
    scim.change(group, {"op": "remove", "path": "members", "value": members(bob)})

    admin.configure(**old_file)
    assert (person(ANN).is_active, team("ops")) == (False, [])

    for enabled in (True, False):  # once an admin has let them back, a file decides again
        new_person(ANN, enabled=enabled)
    admin.configure(**old_file)
    assert person(ANN).is_active


def test_the_trail_names_only_who_joined_and_left_a_team(scim):
    ann, bob, new = map(scim.add, (ANN, BOB, NEW))
    scim.change(scim.group("Ops", ann, bob), replace("members", members(bob, new)))

    detail = Event.objects.filter(type="config.changed").latest("pk").detail
    assert detail["before"]["teams"] == {"ops": {}}
    assert detail["after"]["teams"] == {"ops": {"members_added": [NEW], "members_removed": [ANN]}}


def test_even_the_last_admin_leaves(scim, new_person):
    new_person(ANN, role="admin")
    ann = scim.add(ANN)
    assert person(ANN).is_admin
    scim.remove(ann)
    assert not person(ANN).is_active


def test_a_routine_update_does_not_enable_someone_whom_an_admin_disabled(scim, new_person):
    ann = scim.add(ANN, active=True)
    new_person(ANN, enabled=False)
    scim.change(ann, replace("displayName", "Ann"), replace("active", True))
    assert not person(ANN).is_active


def test_a_user_joins_their_teams_once_they_have_an_address(scim):
    ann = scim.add("ann", emails=[])
    scim.group("Ops", ann)
    assert not Person.objects.exists()
    scim.change(ann, {"op": "Add", "path": WORK_ADDRESS, "value": ANN})
    assert team("ops") == [ANN]


def test_deleting_a_group_that_a_route_uses_loosens_nothing(scim, admin, agent, new_person):
    new_person(BOB)
    used, unused = scim.group("Ops", scim.add(ANN)), scim.group("ops!")
    assert list(config.current().teams) == ["ops", "ops-2"]
    admin.configure(routes={"ops": {"steps": [{"teams": ["ops"]}]}})
    earlier = agent.ask(recipient="ops")
    scim.remove(used)
    scim.remove(unused)
    assert list(config.current().teams) == ["ops"]
    for request in (earlier, agent.ask(recipient="ops")):
        assert not may_answer(ANN, request)
        assert not may_answer(BOB, request)
    assert not access.visible_to(person(BOB)).exists()


def test_a_new_address_keeps_the_person_and_the_old_one_gives_nothing(scim, admin, agent):
    ann, bob = scim.add(ANN), scim.add(BOB)
    scim.group("Ops", ann, bob)
    rota = {"timezone": "UTC", "people": [ANN], "starts": "2020-01-01T00:00"}
    admin.configure(
        teams={"ops": {"members": [ANN, BOB], "rota": rota}},
        routes={
            "hers": {"steps": [{"people": [ANN]}]},
            "peers": {"steps": [{"teams": ["ops"]}], "exclude_requester": True},
        },
    )
    hers = agent.ask(recipient="hers")
    for_her = agent.ask_to_run("pay", {}, recipient="peers", requested_by=ANN)
    was = person(ANN).pk

    scim.change(ann, replace(WORK_ADDRESS, NEW), replace("userName", NEW))
    scim.add(ANN)

    assert person(NEW).pk == was
    assert config.current().teams["ops"].on_call(clock.now()) == [NEW]
    assert asked(hers) == asked(agent.ask(recipient="hers")) == [(NEW,)]
    assert not may_answer(ANN, hers)
    assert not may_answer(NEW, for_her)
    assert {"email": NEW, "previous_email": ANN} in [one.detail for one in Event.objects.all()]


def test_moving_the_mail_of_an_account_in_use_does_not_give_it_away(scim, client):
    ann = scim.add(ANN)
    client.force_login(person(ANN))
    scim.change(ann, replace(WORK_ADDRESS, NEW))
    assert not person(NEW).is_proved_by("email")


@pytest.mark.parametrize("way", ["deleted", "renamed", "entry reused"])
def test_whoever_gets_a_leavers_address_inherits_nothing(scim, admin, agent, new_person, way):
    leaver = new_person(ANN, role="admin")
    ann = scim.add(ANN, externalId="first")
    scim.group("Ops", ann)
    admin.configure(routes={"hers": {"steps": [{"people": [ANN]}]}})
    request = agent.ask(recipient="hers")
    scim.change(ann, replace("active", False))
    if way == "entry reused":
        scim.change(ann, replace("externalId", "second"), replace("active", True))
    else:
        scim.remove(ann) if way == "deleted" else scim.change(ann, replace("userName", "gone"))
        scim.add(ANN)
    newcomer = person(ANN)
    assert (newcomer.pk != leaver.pk, newcomer.role, newcomer.is_active) == (True, "member", True)
    assert ANN not in team("ops")
    assert not may_answer(ANN, request)
    assert not Person.objects.get(pk=leaver.pk).is_active
