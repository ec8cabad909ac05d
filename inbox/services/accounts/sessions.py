"""People's sessions in browsers, and the credentials that allauth keeps for them."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from allauth.usersessions.models import UserSession
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import QuerySet

from inbox.models import Device, EventType, Person, SignInLink
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Forbidden

# Keys in a session: how it was made and, for single sign-on, by which issuer.
METHOD = "sign_in_method"
ISSUER = "sign_in_issuer"
_BATCH = 500


class Method(StrEnum):
    PASSWORD = "password"
    LINK = "sign-in link"
    HOST_LINK = "link from the server"
    TOKEN = "admin token"
    PASSKEY = "passkey"
    SSO = "single sign-on"


class Listed(NamedTuple):
    id: int
    key: str
    user_agent: str
    method: str
    started_at: datetime


def of(person: Person) -> list[Listed]:
    """Those that still work, newest first."""
    live = sorted(UserSession.objects.purge_and_list(person), key=lambda one: -one.pk)
    return [
        Listed(
            one.pk,
            one.session_key,
            one.user_agent,
            SessionStore(one.session_key).get(METHOD, ""),
            one.created_at,
        )
        for one in live
    ]


def fingerprint(key: str | None) -> str:
    """Names a session in a table that is exported, where its key would be a way in."""
    return hashlib.sha256((key or "").encode()).hexdigest()


def runs_out_at(key: str) -> datetime:
    """A session's own `get_expiry_date` counts from now, and not from when it was stored."""
    stored = Session.objects.filter(pk=key).first()
    if stored is None:
        raise Forbidden("You have been signed out.")
    return stored.expire_date


def devices_of(keys: Iterable[str | None]) -> QuerySet[Device]:
    """Those that get push notices under these sessions."""
    return Device.objects.filter(session__in=[fingerprint(key) for key in keys])


@transaction.atomic
def end(person: Person, session_ids: list[int], *, actor: str) -> int:
    """Their sockets close too, since those check that the session is still stored."""
    chosen = list(UserSession.objects.filter(user=person, pk__in=session_ids))
    devices_of(one.session_key for one in chosen).delete()
    for session in chosen:
        session.end()
    if chosen:
        audit.record(EventType.PERSON_SESSIONS_ENDED, actor, email=person.email, count=len(chosen))
        events.announce("access")
    return len(chosen)


def note_new_key(old: str | None, new: str | None) -> None:
    UserSession.objects.filter(session_key=old).update(session_key=new)
    devices_of([old]).update(session=fingerprint(new))


def end_all_but_those_of(issuer: str) -> None:
    """Leave only what this provider signed in, and no link that would sign anyone in."""
    keys = [
        session.pk
        for session in Session.objects.iterator(_BATCH)
        if session.get_decoded().get(ISSUER) != issuer
    ]
    for start in range(0, len(keys), _BATCH):
        Session.objects.filter(pk__in=keys[start : start + _BATCH]).delete()
    SignInLink.objects.all().delete()
    kept = set(map(fingerprint, Session.objects.values_list("pk", flat=True)))
    for device in Device.objects.only("session"):
        if device.session not in kept:
            device.delete()


@transaction.atomic
def reset(person: Person, *, actor: str) -> None:
    """For someone who has lost their second factors, or has a new account at the provider."""
    Authenticator.objects.filter(user=person).delete()
    SocialAccount.objects.filter(user=person).delete()
    person.devices.all().delete()
    end(person, [one.id for one in of(person)], actor=actor)
    audit.record(EventType.PERSON_SIGN_IN_RESET, actor, email=person.email)
