"""A passkey touch that signs one approval. allauth registers the passkeys, and signs in by them."""

import json
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.db.models import QuerySet

from inbox.models import Person, clock
from inbox.services.common import vault
from inbox.services.common.errors import Forbidden

if TYPE_CHECKING:
    from fido2.server import Fido2Server

_SECONDS_TO_TOUCH = 300


def of(person: Person) -> QuerySet[Authenticator]:
    found: QuerySet[Authenticator] = Authenticator.objects.filter(
        user=person, type=Authenticator.Type.WEBAUTHN
    )
    return found.order_by("pk")


def relying_party(host: str) -> dict[str, str]:
    """The site that passkeys belong to. The Host header counts only without a public URL."""
    return {"id": urlsplit(settings.PUBLIC_URL or f"//{host}").hostname or "", "name": "AskHuman"}


def challenge(person: Person, subject: str, host: str) -> str:
    """What the browser hands to their passkey, as JSON. It is good for this subject alone."""
    deadline = int(clock.after(_SECONDS_TO_TOUCH).timestamp())
    signed = vault.sign(_purpose(person, subject), deadline.to_bytes(8))
    credentials = [_credential(one) for one in of(person)]
    options, _ = _server(host).authenticate_begin(credentials, challenge=signed.encode())
    return json.dumps(dict(options))


def verify(person: Person, subject: str, host: str, assertion: str) -> str:
    """The name of their passkey that signed this subject. Raises Forbidden."""
    from fido2.webauthn import AuthenticationResponse

    server, theirs = _server(host), list(of(person))
    credentials = [_credential(one) for one in theirs]
    try:
        response = AuthenticationResponse.from_dict(json.loads(assertion))
        signed = response.response.client_data.challenge
        _, state = server.authenticate_begin(credentials, challenge=signed)
        passkey = theirs[
            credentials.index(server.authenticate_complete(state, credentials, response))
        ]
        deadline = vault.unsign(_purpose(person, subject), signed.decode())
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise Forbidden("That was not a passkey of yours.", code="passkey") from None
    if deadline is None:
        raise Forbidden("That touch was for something else; approve again.", code="passkey")
    if int.from_bytes(deadline) < clock.now().timestamp():
        raise Forbidden("That touch came too late; approve again.", code="passkey")
    passkey.record_usage()
    return str(passkey.wrap().name)


def _purpose(person: Person, subject: str) -> str:
    return f"passkey:{person.pk}:{subject}"


def _credential(passkey: Authenticator) -> Any:
    return passkey.wrap().authenticator_data.credential_data


def _server(host: str) -> "Fido2Server":
    # Imported here, so that a process which checks no passkey starts sooner.
    from fido2.server import Fido2Server
    from fido2.webauthn import PublicKeyCredentialRpEntity

    return Fido2Server(PublicKeyCredentialRpEntity(**relying_party(host)))
