import io
import json
from urllib.parse import urlsplit

import pytest
from allauth.socialaccount.models import SocialAccount
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.management import call_command
from django.test import Client

from inbox.models import Event, Installation, Key, Person
from inbox.services.accounts import keys, oauth, owners
from inbox.services.common.errors import Unauthorized
from inbox.services.configuration import config
from inbox.services.delivery import sign_in_links
from inbox.services.operations import installation
from tests.company.directory import Provider as Directory
from tests.company.test_scim import WORK_ADDRESS, replace
from tests.sign_in.provider import SECRET, Provider
from tests.sign_in.steps import ADD_APP, ADD_PASSKEY, EMAIL, App, Passkey, is_signed_in, sign_in

NEW, ADMIN = "new@example.com", "admin@example.com"
GROUPS = {"pay": {"teams": ["finance"]}, "it": {"teams": ["ops"], "role": "responder"}}


@pytest.fixture
def provider(admin):
    with Provider() as provider:
        admin.configure(teams={"finance": {}, "ops": {}}, sso=provider.settings(groups=GROUPS))
        yield provider


@pytest.fixture
def on_host(monkeypatch):
    monkeypatch.setattr(installation, "prepare", lambda: None)

    def on_host(*arguments):
        call_command(*arguments, stdout=(printed := io.StringIO()))
        return printed.getvalue().strip()

    return on_host


def standing(email):
    return Person.objects.get(email=email).role, config.current().teams_of(email)


def state():
    return Event.objects.count(), config.revision(), list(SocialAccount.objects.values())


def test_groups_give_and_take_teams_and_roles(provider):
    client = provider.sign_in(NEW, then="/history", groups=["pay", "unmapped"], name="New")
    assert (client.last.url, is_signed_in(client)) == ("/history", True)
    assert standing(NEW) == ("member", {"finance"})
    provider.sign_in(NEW, groups=["it"])
    assert standing(NEW) == ("responder", {"ops"})
    provider.sign_in(NEW)
    assert standing(NEW) == ("member", set())


def test_what_an_admin_gave_by_hand_is_kept(provider, admin, new_person):
    new_person(NEW, role="auditor")
    admin.configure(teams={"finance": {}, "ops": {"members": [NEW]}})
    provider.sign_in(NEW, groups=["pay"])
    assert standing(NEW) == ("auditor", {"finance", "ops"})


def test_a_sign_in_that_changes_nothing_writes_nothing(provider):
    provider.sign_in(NEW, groups=["it"])
    before = state()
    assert is_signed_in(provider.sign_in(NEW, groups=["it"]))
    assert state() == before


def test_people_are_known_by_subject_and_not_by_address(provider):
    provider.sign_in(NEW)
    renamed = provider.sign_in("renamed@example.com", sub=f"id-of-{NEW}")
    assert NEW in renamed.get("/account").text
    assert "connected to another account" in provider.sign_in(NEW, sub="successor").last.text


def test_a_leaver_who_is_provisioned_again_signs_in_to_their_new_account(provider):
    directory = Directory.in_process(keys.issue(None, actor="test", scope=Key.Scope.SCIM))
    user = directory.add(NEW)
    provider.sign_in(NEW, groups=["it"])
    directory.remove(user)
    assert not is_signed_in(provider.sign_in(NEW))

    directory.add(NEW)

    assert not is_signed_in(provider.sign_in("elsewhere@example.com", sub=f"id-of-{NEW}"))
    assert is_signed_in(provider.sign_in(NEW))
    assert standing(NEW) == ("member", set())


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"email_verified": False}, "has not verified the address"),
        ({"email_verified": "false"}, "has not verified the address"),
        ({"iss": "https://other.example.com"}, "another issuer"),
        ({"aud": "another-client"}, "another audience"),
        ({"exp": 1}, "has expired"),
        ({"nonce": "old"}, "nonce"),
        ({"_claim_names": {"groups": "src1"}}, "group overage"),
        ({"groups": [{"id": 1}]}, "not a list of names"),
        ({"email": "not an address"}, "bad claim"),
        ({"sub": None}, "ID token"),
    ],
)
def test_a_bad_claim_is_named_and_changes_nothing(provider, claims, cause):
    before = state()
    client = provider.sign_in(NEW, **claims)
    assert (client.last.status_code, cause in client.last.text) == (403, True)
    assert (state(), Person.objects.count(), is_signed_in(client)) == (before, 0, False)


def test_a_faulty_provider_is_named(provider, admin):
    provider.signing_key = ec.generate_private_key(ec.SECP256R1())
    assert "signature does not match" in provider.sign_in(NEW).last.text
    admin.configure(sso=provider.settings(client_secret="mistyped"))
    assert "client id or client secret" in provider.sign_in(NEW).last.text
    assert "another browser" in Client().get("/sso/callback?code=a&state=b").text
    provider.discovery["issuer"] += "/tenant"
    assert "must be exactly the same" in provider.sign_in(NEW).last.text
    assert not Person.objects.exists()


def test_other_domains_and_disabled_people_stay_out(provider, admin, new_person):
    admin.configure(sso=provider.settings(domains=["Example.com"]))
    assert "Only addresses at example.com" in provider.sign_in("a@example.org").last.text
    provider.sign_in(NEW)
    new_person(NEW, enabled=False)
    assert "has been disabled" in provider.sign_in(NEW).last.text


def test_a_provider_that_an_admin_named_opens_no_account_in_use(provider, admin, person, on_host):
    session = sign_in()
    for client in (None, session):
        assert "already in use" in provider.sign_in(EMAIL, client).last.text
    on_host("sso", "confirm", provider.url)
    admin.configure(sso=provider.settings(client_id="another"))
    assert "already in use" in provider.sign_in(EMAIL, aud="another").last.text
    admin.configure(sso=provider.settings())
    assert is_signed_in(provider.sign_in(EMAIL))
    connected = Event.objects.get(type="sso.connected")
    assert connected.actor == f"sso:{provider.url}"
    assert connected.detail["proof"] == "provider confirmed on the host"


def test_a_provider_that_the_host_named_is_believed(provider, person, monkeypatch):
    sign_in()
    settings = provider.settings(client_id="hosts", client_secret="env:SSO_SECRET")
    config.save({"sso": settings}, actor="host:test", on_host=True)
    assert "SSO_SECRET, which holds" in provider.sign_in(EMAIL, aud="hosts").last.text
    monkeypatch.setenv("SSO_SECRET", SECRET)
    assert is_signed_in(provider.sign_in(EMAIL, aud="hosts"))


def test_an_account_that_was_renamed_is_not_opened_by_its_new_address(provider, person, on_host):
    owner = sign_in()
    on_host("sso", "confirm", provider.url)
    scim = Directory.in_process(keys.issue(None, actor="test", scope=Key.Scope.SCIM))
    scim.change(scim.add(EMAIL), replace(WORK_ADDRESS, NEW))
    assert "is not confirmed yet" in provider.sign_in(NEW).last.text
    owner.post("/account", {"kind": "email", "value": NEW, "do": "confirm"})
    assert is_signed_in(provider.sign_in(NEW))


def test_a_person_connects_their_own_account_and_keeps_their_second_factor(provider, person):
    provider.sign_in(EMAIL, sign_in(then="/account/security/connect"))
    assert is_signed_in(provider.sign_in(EMAIL))
    App().add(provider.sign_in(EMAIL, then=ADD_APP))
    assert provider.sign_in(EMAIL).last.url == "/second-factor"


def test_the_secret_is_never_shown_or_sent_to_another_issuer(provider, admin):
    shown = config.view()
    stored = [Installation.objects.get().sso, list(Event.objects.values_list("detail"))]
    assert SECRET not in json.dumps([shown, stored])
    admin.configure(**shown)
    admin.configure()
    assert is_signed_in(provider.sign_in(NEW))
    moved = admin.try_configure(sso={**shown["sso"], "issuer": "https://other.example.com"})
    assert "give the secret again" in moved.text
    admin.configure(sso=None)
    assert Client().get("/sso/start").status_code == 404


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"issuer": "http://sso.example.com"}, "https://"),
        ({"issuer": "https://accounts.google.com"}, "under domains"),
        ({"groups": {"pay": {"teams": ["nobody"]}}}, "no team has that name"),
        ({"client_secret": "env:ASKHUMAN_SECRET_KEY"}, "on the host"),
        ({"required": True}, "could lock everyone out"),
    ],
)
def test_bad_settings_are_refused(provider, admin, change, cause):
    refused = admin.try_configure(sso=provider.settings(**change))
    assert (refused.status_code, cause in refused.text) == (422, True)


def test_requiring_it_closes_every_other_way(provider, admin, person, new_person, on_host):
    new_person(ADMIN, role="admin")
    by_sso, by_password, by_token = provider.sign_in(ADMIN), sign_in(then=ADD_PASSKEY), Client()
    passkey = Passkey().add(by_password)
    by_token.post("/sign-in?with=token", {"token": admin.key})
    link = urlsplit(sign_in_links.make(person)).path
    admin.configure(sso=provider.settings(required=True))
    assert list(map(is_signed_in, (by_sso, by_password, by_token))) == [True, False, False]
    refusals = [
        sign_in().last,
        Client().post("/sign-in?with=token", {"token": admin.key}),
        Client().post("/sign-in?with=link", {"address": EMAIL}),
        passkey.sign_in(Client()),
    ]
    assert [one.status_code for one in refusals] == [403] * 4
    assert Client().post(link).status_code == 404

    rescued = Client()
    rescued.post(urlsplit(on_host("user", "add", ADMIN)).path)
    assert is_signed_in(rescued)
    on_host("sso", "optional")
    assert (sign_in().last.url, is_signed_in(by_password)) == ("/second-factor", False)


def test_requiring_it_leaves_keys_and_oauth_tokens_until_their_owner_is_disabled(
    provider, admin, person, new_person, on_host
):
    new_person(ADMIN, role="admin")
    provider.sign_in(ADMIN)
    agent = owners.personal_agent(person, "Laptop")
    key = keys.issue(agent.name, actor=person.email)
    oauth.register("host", "{}")
    code = oauth.consent(oauth.Ticket(client_id="host"), person, agent)
    token, _ = oauth.renew(oauth.opened(code, "code"))
    uses = (lambda: keys.authenticate_agent(key), lambda: oauth.authenticate(token, "/mcp"))

    admin.configure(sso=provider.settings(required=True))
    assert [use() for use in uses] == [agent, agent]

    on_host("user", "disable", person.email)
    for use in uses:
        with pytest.raises(Unauthorized):
            use()


def test_the_settings_page_edits_it(provider, new_person, client):
    client.force_login(new_person(ADMIN, role="admin"))
    page = client.get("/settings/sso")
    assert SECRET not in page.text
    form = {field.name: field.value() or "" for field in page.context["form"]}
    form |= {"teams-0": "finance", "teams-1": "", "group-2": "all", "teams-2": "ops, typo"}
    form |= {"scopes": "groups", "domains": ""}
    assert "No team is named typo" in client.post("/settings/sso", form).text
    assert client.post("/settings/sso", form | {"teams-2": "ops finance"}).status_code == 302
    provider.sign_in(NEW, groups=["all"])
    assert standing(NEW) == ("member", {"finance", "ops"})
