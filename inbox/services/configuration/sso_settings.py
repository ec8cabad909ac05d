"""Checks and stores the settings for single sign-on.

Whoever controls a provider can claim any address, and an admin can name any provider. So only one
that was set or confirmed on the host is believed about an account that is already in use.
"""

import json
import os

from allauth.socialaccount.models import SocialAccount
from django.db import transaction

from askhuman.text import MASK
from inbox.models import EventType, Installation, Role
from inbox.services.accounts import sessions
from inbox.services.common import audit, vault
from inbox.services.common.errors import Forbidden
from inbox.services.configuration.config_schema import Config
from inbox.services.configuration.sso_schema import ENV, Group, Sso
from inbox.services.schemas.errors import InvalidField


def read(stored: str) -> Sso | None:
    if not stored:
        return None
    fields = json.loads(stored)
    fields["client_secret"] = vault.decrypt(fields["client_secret"])
    fields["groups"] = {name: Group(**group) for name, group in fields["groups"].items()}
    return Sso.model_construct(**fields)


def with_secret(config: Config, saved: Config) -> Config:
    """The configuration with a masked secret restored. Left out, the settings stay as they are."""
    sso = config.sso if "sso" in config.model_fields_set else saved.sso
    if sso and sso.client_secret == MASK:
        if saved.sso is None or saved.sso.issuer != sso.issuer:
            problem = "give the secret again, since the saved one is not sent to another issuer."
            raise InvalidField(("sso", "client_secret"), problem)
        sso = sso.model_copy(update={"client_secret": saved.sso.client_secret})
    return config.model_copy(update={"sso": sso})


def secret_of(sso: Sso) -> str:
    if not sso.client_secret.startswith(ENV):
        return sso.client_secret
    if (variable := sso.client_secret.removeprefix(ENV)) not in os.environ:
        raise Forbidden(f"The variable {variable}, which holds the client secret, is not set.")
    return os.environ[variable]


def write(config: Config, before: Sso | None, *, actor: str, on_host: bool) -> None:
    """The caller holds the lock on the installation, and gives it a new revision."""
    sso = config.sso
    if sso is None:
        Installation.objects.update(sso="", sso_confirmed="")
        return
    _check_teams(sso, config)
    # An admin could otherwise have any variable sent to a server of their own.
    is_kept = before and (before.issuer, before.client_secret) == (sso.issuer, sso.client_secret)
    if sso.client_secret.startswith(ENV) and not (on_host or is_kept):
        problem = f"only `askhuman configure`, on the host, can set up {ENV}."
        raise InvalidField(("sso", "client_secret"), problem)
    is_new_client = before is None or before.client != sso.client
    if sso.required and (is_new_client or not (before and before.required)):
        if not on_host:
            _check_an_admin_gets_in(sso, is_new_client=is_new_client)
        sessions.end_all_but_those_of(sso.issuer)
    fields = {**sso.model_dump(), "client_secret": vault.encrypt(sso.client_secret)}
    Installation.objects.update(sso=json.dumps(fields))
    if on_host and is_new_client:
        confirm(sso, actor=actor)


def _check_teams(sso: Sso, config: Config) -> None:
    for name, group in sso.groups.items():
        if unknown := [team for team in group.teams if team not in config.teams]:
            problem = f"the group {name!r} names {unknown[0]!r}, and no team has that name."
            raise InvalidField(("sso", "groups"), problem)


def _check_an_admin_gets_in(sso: Sso, *, is_new_client: bool) -> None:
    admins = SocialAccount.objects.filter(
        provider=sso.issuer, user__role=Role.ADMIN, user__is_active=True
    )
    if is_new_client or not admins.exists():
        raise InvalidField(
            ("sso", "required"),
            "this could lock everyone out. Save without it, sign in through this provider as an "
            "admin, and then require it.",
        )


@transaction.atomic
def confirm(sso: Sso, *, actor: str) -> None:
    Installation.objects.update(sso_confirmed=sso.client)
    audit.record(EventType.SSO_CONFIRMED, actor, issuer=sso.issuer, client_id=sso.client_id)


def is_confirmed(sso: Sso) -> bool:
    return Installation.objects.filter(sso_confirmed=sso.client).exists()
