"""Who has arrived by single sign-on, and the teams and role that their groups give them."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args
from urllib.parse import urlsplit

from allauth.socialaccount.models import SocialAccount

from askhuman import wire
from inbox.models import EventType, Person, Role
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.changing import changes
from inbox.services.common import audit
from inbox.services.common.errors import Forbidden, Invalid, validated
from inbox.services.configuration import config, sso_settings
from inbox.services.configuration.sso_schema import GOOGLE, RoleName, Sso

Claims = dict[str, Any]

_ENTRA = "login.microsoftonline.com"
_SUBJECT = re.compile(r"[ -~]{1,191}")  # ASCII, and no longer than allauth's column
_TRUE = (True, "true", "True", "1")


class NeedsConnecting(Forbidden):
    """The account is in use, and this provider's word is not enough to enter it."""


@dataclass(frozen=True)
class Identity:
    subject: str
    email: str
    is_verified: bool
    name: str
    groups: frozenset[str]


def identity_of(sso: Sso, id_token: Claims, userinfo: Claims) -> Identity:
    """Reads the claims of an ID token that has been verified."""
    if userinfo and userinfo.get("sub") != id_token.get("sub"):
        raise Forbidden("The provider's ID token and its userinfo name different people.")
    subject = id_token.get("oid" if urlsplit(sso.issuer).hostname == _ENTRA else "sub")
    if not isinstance(subject, str) or not _SUBJECT.fullmatch(subject):
        raise Forbidden("The provider's ID token has no usable subject.")
    if sso.issuer.rstrip("/") == GOOGLE and id_token.get("hd") not in sso.domains:
        raise Forbidden("That Google account does not belong to this organization.")
    claims = id_token | userinfo
    email = wire.storable(str(claims.get("email") or "").strip().lower())
    return Identity(
        subject=subject,
        email=email,
        is_verified=any(_verifies(one, email) for one in (id_token, userinfo)),
        name=str(claims.get("name") or "")[:200],
        groups=_groups(sso, id_token) | _groups(sso, userinfo),
    )


def _verifies(claims: Claims, email: str) -> bool:
    is_marked = claims.get("email_verified") in _TRUE or claims.get("xms_edov") in _TRUE
    return is_marked and str(claims.get("email")).strip().lower() == email


def _groups(sso: Sso, claims: Claims) -> frozenset[str]:
    if not sso.groups:
        return frozenset()
    is_left_out = sso.groups_claim == "groups" and claims.get("hasgroups")
    if is_left_out or sso.groups_claim in (claims.get("_claim_names") or ()):
        raise Forbidden(
            "You are in too many groups for the provider to list them (a group overage), so your "
            "teams are not known. An admin can have it send app roles, or only assigned groups."
        )
    groups = claims.get(sso.groups_claim) or []
    if isinstance(groups, str):
        return frozenset([groups])
    if not isinstance(groups, list) or not all(isinstance(one, str) for one in groups):
        raise Forbidden(f"The provider's {sso.groups_claim} claim is not a list of names.")
    return frozenset(groups)


class _Grants(NamedTuple):
    """What groups give. It is remembered, so that only that is taken away again."""

    teams: list[str]
    role: str | None


def _grants(sso: Sso, identity: Identity) -> _Grants:
    groups = [group for name, group in sso.groups.items() if name in identity.groups]
    teams = {team for group in groups for team in group.teams} & config.current().teams.keys()
    roles = {group.role for group in groups}
    return _Grants(sorted(teams), next((one for one in get_args(RoleName) if one in roles), None))


def arrive(sso: Sso, identity: Identity, *, signed_in: Person | None = None) -> Person:
    """The person, added or brought up to date. `signed_in` has just proved who they are."""
    domain = identity.email.rpartition("@")[2]
    if sso.domains and domain not in sso.domains:
        raise Forbidden(f"Only addresses at {', '.join(sso.domains)} may sign in here.")
    grants, account = _grants(sso, identity), _account(sso, identity)
    if account and _is_current(account, grants):
        return _admitted(account.user)
    actor = f"sso:{sso.issuer}"
    with changes.applying(actor, confirmed=True):
        account = _account(sso, identity) or _connect(sso, identity, grants, signed_in, actor)
        person = _admitted(account.user)
        earlier = _Grants(**account.extra_data)
        _set_role(person, grants.role or _role_without_groups(sso, person, earlier), actor)
        _set_teams(person, grants.teams, earlier.teams, actor)
        account.extra_data = grants._asdict()
        account.save(update_fields=["extra_data"])
    person.refresh_from_db()
    return person


def is_connected(sso: Sso, person: Person) -> bool:
    return bool(SocialAccount.objects.filter(provider=sso.issuer, user=person).exists())


def _account(sso: Sso, identity: Identity) -> SocialAccount | None:
    accounts = SocialAccount.objects.select_related("user")
    account = accounts.filter(provider=sso.issuer, uid=identity.subject).first()
    return None if account and _has_started_afresh(account.user, identity) else account


def _has_started_afresh(earlier: Person, identity: Identity) -> bool:
    """Whether they left, and have since been provisioned again with a new account."""
    if earlier.is_active or not earlier.email.endswith(".invalid"):
        return False
    return Person.objects.real().filter(email=identity.email, is_active=True).exists()


def _is_current(account: SocialAccount, grants: _Grants) -> bool:
    person = account.user
    return (
        account.extra_data == grants._asdict()
        and grants.role in (None, person.role)
        and config.current().teams_of(person.email).issuperset(grants.teams)
    )


def _admitted(person: Person) -> Person:
    if not person.is_active:
        raise Forbidden(f"{person.email} has been disabled.", code="disabled")
    if person.suspended_at:
        raise Forbidden(people.SUSPENDED, code="disabled")
    return person


def _connect(
    sso: Sso, identity: Identity, grants: _Grants, signed_in: Person | None, actor: str
) -> SocialAccount:
    email = identity.email
    if not email:
        raise Forbidden("The provider sent no email address. It must release the email claim.")
    if not identity.is_verified:
        raise Forbidden(f"The provider has not verified the address {email[:254]}.")
    person = Person.objects.with_address("email", email)
    if person is None:
        fields = {"email": email, "name": identity.name, "role": grants.role or sso.default_role}
        try:
            entry = validated(PersonEntry, fields)
        except Invalid as refusal:
            raise Forbidden(f"The provider sent a bad claim: {refusal.detail}") from None
        person, proof = people.add(entry, actor=actor), "new account"
    else:
        proof = _proof_of_ownership(sso, _admitted(person), signed_in)
    detail: dict[str, Any] = {"email": email, "subject": identity.subject, "proof": proof}
    audit.record(EventType.SSO_CONNECTED, actor, **detail)
    SocialAccount.objects.filter(provider=sso.issuer, uid=identity.subject).delete()
    return SocialAccount.objects.create(
        user=person,
        provider=sso.issuer,
        uid=identity.subject,
        extra_data=_Grants([], None)._asdict(),
    )


def _proof_of_ownership(sso: Sso, person: Person, signed_in: Person | None) -> str:
    if is_connected(sso, person):
        raise Forbidden(
            f"{person.email} is connected to another account at this provider. If yours has "
            f"replaced that one, run on the server: askhuman user reset {person.email}"
        )
    if person == signed_in:
        return "signed in"
    if not person.is_proved_by("email"):  # an admin can rename anyone, through SCIM
        raise NeedsConnecting(
            f"{person.email} is the new address of an account in use, and is not confirmed yet. "
            "Sign in as you did before and connect it, or ask the operator to run on the server: "
            f"askhuman user add {person.email}"
        )
    if sso_settings.is_confirmed(sso):
        return "provider confirmed on the host"
    if not person.has_been_used:
        return "account never used"
    on_host = f"run on the server: askhuman sso confirm {sso.issuer}"
    how = (
        f"Ask the operator to {on_host}"
        if sso.required
        else f"Sign in as you did before and connect it, or ask the operator to {on_host}"
    )
    raise NeedsConnecting(
        f"{person.email} is already in use here, and is not connected to this provider. {how}"
    )


def _role_without_groups(sso: Sso, person: Person, earlier: _Grants) -> str:
    return sso.default_role if person.role == earlier.role else person.role


def _set_role(person: Person, role: str, actor: str) -> None:
    admins = Person.objects.real().filter(role=Role.ADMIN, is_active=True)
    if person.is_admin and role != Role.ADMIN and not admins.exclude(pk=person.pk).exists():
        raise Forbidden(
            f"Your groups would make you a {role}, and you are the last admin. Put yourself in an "
            "admin group, or make someone else an admin first.",
            code="last_admin",
        )
    people.save(validated(PersonEntry, {"email": person.email, "role": role}), actor=actor)


def _set_teams(person: Person, teams: list[str], earlier: list[str], actor: str) -> None:
    current = config.current().teams_of(person.email)
    changed = current ^ (current.difference(earlier) | set(teams))
    if not changed:
        return
    with config.editing(actor=actor) as draft:
        for name in changed:
            team = draft["teams"][name]
            members = sorted(set(team.members) ^ {person.email})
            draft["teams"][name] = team.model_copy(update={"members": members})
