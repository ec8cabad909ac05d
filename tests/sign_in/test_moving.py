from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client

from tests.sign_in.steps import is_signed_in, sign_in

_ENROL = """
from allauth.mfa.adapter import get_adapter
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.configuration import config
person = people.save(PersonEntry(email="a@example.com"), actor="test")
sso = {"issuer": "https://sso.example.com", "client_id": "id", "client_secret": "hidden"}
config.save({"sso": sso}, actor="host:test", on_host=True)
Authenticator.objects.create(user=person, type="totp", data={"secret": get_adapter().encrypt("K")})
SocialAccount.objects.create(user=person, provider=sso["issuer"], uid="7", extra_data={"teams": []})
"""
_LOOK = """
from allauth.mfa.adapter import get_adapter
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from inbox.services.configuration import config, sso_settings
app, account, sso = Authenticator.objects.get(), SocialAccount.objects.get(), config.current().sso
Authenticator.objects.create(user=app.user, type="webauthn", data={})
print(get_adapter().decrypt(app.data["secret"]), account.user.email, account.uid, account.extra_data)
print(sso.client_secret, sso_settings.is_confirmed(sso))
"""  # noqa: E501


@pytest.mark.slow
def test_an_export_carries_second_factors_and_connected_accounts(new_service):
    key = {"ASKHUMAN_SECRET_KEY": "a-secret-key-that-both-installations-share"}
    old, new = new_service(production=False, **key), new_service(production=True, **key)
    old.run("init")
    old.shell(_ENROL)
    old.run("export", old.folder / "export.gz")
    new.run("import", old.folder / "export.gz")
    assert new.shell(_LOOK).splitlines() == ["K a@example.com 7 {'teams': []}", "hidden True"]


def test_a_session_from_before_the_upgrade_works_until_it_is_ended(person):
    earlier = Client()
    earlier.force_login(person, "django.contrib.auth.backends.ModelBackend")
    import_module("inbox.migrations.0005_fill_new_columns").list_sessions(apps, None)
    later = sign_in()
    assert is_signed_in(earlier)
    assert "before the last upgrade" in later.get("/account/security").text
    later.post("/account/security", {"end": "others"})
    assert not is_signed_in(earlier)
