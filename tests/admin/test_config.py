import copy
import json
import threading

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from askhuman.text import MASK
from inbox.models import Event, Installation, Person
from inbox.models import configuration as tables
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common.errors import Conflict, Invalid, Refusal
from inbox.services.configuration import config, config_files

PASSWORD = "the-mail-password"
A, B, C = "a@example.com", "b@example.com", "c@example.com"


def mail(**changes):
    usual = {"host": "smtp.example.com", "from": "ask@example.com", "username": "ask"}
    return {"id": "mail", "type": "email", "settings": {**usual, "password": PASSWORD, **changes}}


def stored(name):
    return config.current().channel("mail").settings[name]


WHOLE = {
    "channels": [mail()],
    "default_channels": ["mail"],
    "people": [{"email": A}, {"email": B, "phone": "+12025550101", "slack_id": "U1"}],
    "routes": {
        "plain": ["mail"],
        "payments": {
            "steps": [{"people": [A, B]}, {"after_seconds": 900, "channels": ["mail"]}],
            "quorum": 2,
        },
    },
    "rules": [
        {"name": "small", "action": "refund", "effect": "allow", "when": {"n": {"maximum": 20}}},
        {"name": "rest", "action": "refund", "effect": "ask", "route": "payments"},
    ],
    "retention_days": 30,
}


class TestSecrets:
    def test_are_masked_when_read_and_nowhere_in_the_database(self, save):
        save(**WHOLE)
        assert config.view()["channels"][0]["settings"]["password"] == MASK
        rows = [
            *Installation.objects.values(),
            *tables.Channel.objects.values(),
            *Event.objects.values(),
        ]
        assert PASSWORD not in repr(rows)
        assert stored("password") == PASSWORD

    def test_saving_the_view_changes_nothing(self, save):
        save(**WHOLE)
        before = config.version(), Event.objects.count()
        save(**config.view())
        assert (config.version(), Event.objects.count()) == before

    @pytest.mark.parametrize("change", [{"to": A}, {"security": "starttls"}])
    def test_are_kept_while_they_go_to_the_same_place(self, save, change):
        save(channels=[mail()])
        save(channels=[mail(password=MASK, **change)])
        assert stored("password") == PASSWORD

    @pytest.mark.parametrize(
        "change", [{"host": "a.example.com"}, {"port": 2525}, {"security": "tls"}]
    )
    def test_must_be_given_again_for_a_new_destination(self, save, change):
        save(channels=[mail()])
        with pytest.raises(
            Invalid, match=r"channels\[0\].settings.password: This must be given again"
        ):
            save(channels=[mail(password=MASK, **change)], on_host=True)

    def test_cannot_be_borrowed_by_another_channel(self, save):
        save(channels=[mail()])
        with pytest.raises(Invalid, match="given again"):
            save(channels=[{**mail(password=MASK), "id": "other"}])

    def test_only_the_host_introduces_or_moves_a_variable(self, save):
        with pytest.raises(Invalid, match="on the host"):
            save(channels=[mail(password="env:MAIL")])
        save(channels=[mail(password="env:MAIL")], on_host=True)
        save(channels=[mail(password="env:MAIL", to=A)])
        assert config.view()["channels"][0]["settings"]["password"] == "env:MAIL"
        for change in (
            {"password": "env:ASKHUMAN_SECRET_KEY"},
            {"password": "env:MAIL", "host": "a.example.com"},
            {"password": MASK, "host": "a.example.com"},
            {"password": "env:MAIL", "username": "env:MAIL"},
        ):
            with pytest.raises(Invalid):
                save(channels=[mail(**change)])


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"channels": [mail(port="soon")]}, "channels[0].settings.port"),
        ({"channels": [mail(), mail()]}, "channels lists 'mail' more than once"),
        ({"default_channels": ["post"]}, "default_channels"),
        ({"routes": {"payments": {"steps": [{"people": ["x@example.com"]}]}}}, "steps[0].people"),
        ({"rules": [{"name": "r", "action": "*", "effect": "permit"}]}, "rules[0].effect"),
        ({"routes": {"ops": "mail"}}, "routes.ops: a route is a list of channel ids"),
        ({"people": [{"email": A, "slack_id": "oncall"}]}, "slack_id: 'oncall' is not a Slack"),
        ({"people": [{"email": A, "telegram_id": -100}]}, "telegram_id: '-100' is not a Telegram"),
        ({"chanels": []}, "chanels is not a known field"),
    ],
)
def test_a_bad_configuration_is_refused_whole_with_its_place(save, change, place):
    save(**WHOLE)
    before = config.view(), Event.objects.count()
    with pytest.raises(Invalid) as refusal:
        save(**{**WHOLE, "people": [*WHOLE["people"], {"email": C}], **change})
    assert place in refusal.value.detail
    assert (config.view(), Event.objects.count()) == before


def test_the_api_refuses_a_repeated_key(admin):
    response = admin.put("/api/admin/config", content='{"routes": {"ops": [], "ops": []}}')
    assert response.status_code == 422
    assert "routes.ops is given more than once" in response.json()["detail"]


class TestVersions:
    @pytest.mark.parametrize(
        "change", [{"channels": [mail(password="a-new-one")]}, {"people": [{"email": C}]}]
    )
    def test_a_stale_edit_is_refused(self, save, change):
        save(channels=[mail()])
        version, view = config.version(), config.view()
        save(**{"channels": [mail()], **change})
        with pytest.raises(Conflict):
            save(**view, based_on=version)

    def test_a_restart_is_no_change(self, save):
        version = config.version()
        config.set_listening_url("http://127.0.0.1:9")
        assert config.version() == version


class TestPeople:
    def enabled(self):
        return set(Person.objects.filter(is_active=True).values_list("email", flat=True))

    def test_a_file_speaks_only_for_those_whom_it_added(self, save, new_person):
        new_person(C, phone="+12025550102")
        save(people=[{"email": A, "slack_id": "U1"}, {"email": B}, {"email": C}])
        assert people.find(C).address("phone") == "+12025550102"
        save()
        assert self.enabled() == {A, B, C}
        save(people=[{"email": A.upper()}])
        assert self.enabled() == {A, C}
        assert people.find(A).address("slack_id") == ""

    def test_an_editor_who_saw_everyone_speaks_for_everyone(self, save, new_person):
        new_person(A, slack_id="U1")
        new_person(B)
        save(people=[{"email": A}], based_on=config.version())
        assert self.enabled() == {A}
        assert people.find(A).address("slack_id") == ""

    def test_a_file_does_not_let_a_disabled_person_back_in(self, save, new_person):
        save(people=[{"email": A}])
        new_person(A, enabled=False)
        save(people=[{"email": A}])
        assert self.enabled() == set()

    def test_contact_details_can_be_swapped_but_not_shared(self, save):
        save(people=[{"email": A, "slack_id": "U1"}, {"email": B, "slack_id": "U2"}])
        save(people=[{"email": A, "slack_id": "U2"}, {"email": B, "slack_id": "U1"}])
        with pytest.raises(Invalid, match=f"slack_id: one cannot be shared by {A} and {B}"):
            save(people=[{"email": A, "slack_id": "U1"}, {"email": B, "slack_id": "U1"}])

    @pytest.mark.parametrize("change", [{"role": "auditor"}, {"enabled": False}])
    def test_the_last_admin_stays(self, admin, new_person, change):
        new_person(A, role="admin")
        assert admin.try_configure(people=[{"email": A, **change}]).status_code == 409
        admin.configure(people=[])
        assert people.find(A).is_admin
        assert self.enabled() == {A}
        admin.configure(people=[{"email": A, **change}, {"email": B, "role": "admin"}])

    @pytest.mark.django_db(transaction=True)
    def test_admins_who_disable_each_other_at_once_leave_one(self, new_person):
        emails = [new_person(f"{n}@example.com", role="admin").email for n in range(4)]
        start, refused = threading.Barrier(len(emails)), []

        def disable(email):
            start.wait()
            try:
                people.save(PersonEntry(email=email, enabled=False), actor="test")
            except Conflict:
                refused.append(email)
            finally:
                connection.close()

        threads = [threading.Thread(target=disable, args=[email]) for email in emails]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
        assert len(refused) == 1
        assert self.enabled() == set(refused)


def _places(value, path=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield (*path, key)
        yield from _places(value[key], (*path, key))


_WORDS = st.text(max_size=8) | st.sampled_from(
    [
        "",
        "\0",
        "\ud800",
        MASK,
        "env:",
        "env:\0",
        "mail",
        "web",
        "webhook",
        "type",
        "$ref",
        A,
        "x" * 300,
    ]
)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.sampled_from(list(_places(WHOLE))), _JSON, st.booleans())
def test_any_configuration_is_refused_or_saved_so_that_it_reads_back(save, path, value, on_host):
    changed = parent = copy.deepcopy(WHOLE)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    try:
        save(on_host, **config_files.parse(json.dumps(changed).encode(), "The file"))
    except Refusal:
        return
    view = config.view()
    save(**json.loads(json.dumps(view)))
    assert config.view() == view


@settings(max_examples=200)
@given(st.integers(0, 600), st.integers(0, 5), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(start, length, damage):
    text = json.dumps(WHOLE).encode()
    try:
        found = config_files.parse(text[:start] + damage + text[start + length :], "The file")
    except Invalid as error:
        found = error.detail
    assert isinstance(found, dict) or found.startswith("The file")
