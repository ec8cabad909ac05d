"""Passkeys, authenticator apps and recovery codes: allauth's views, with our guard and wording."""

from functools import wraps
from typing import Any

from allauth.mfa import signals
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import urlencode

from inbox.models import EventType, Person
from inbox.pages.account import entering
from inbox.pages.guards import SignedInRequest, View, signed_in
from inbox.services.accounts import passkeys
from inbox.services.common import audit, vault
from inbox.services.common.errors import Forbidden

_NAMES = {"webauthn": "passkey", "totp": "authenticator app", "recovery_codes": "recovery codes"}


class MfaAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    error_messages = {
        **DefaultMFAAdapter.error_messages,
        "incorrect_code": "That code or passkey was not accepted.",
    }

    def encrypt(self, text: str) -> str:
        return vault.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return vault.decrypt(encrypted_text)

    def get_public_key_credential_rp_entity(self) -> dict[str, str]:
        return passkeys.relying_party(self.request.get_host())

    def generate_authenticator_name(self, user: Person, type: str) -> str:
        return f"Passkey {passkeys.of(user).count() + 1}"


def after_signing_in_again(view: View) -> View:
    """A session alone changes no way of signing in, since it may have been stolen."""

    @wraps(view)
    def guarded(http: SignedInRequest, **arguments: Any) -> HttpResponseBase:
        if http.user.admin_token_id:
            raise Forbidden("An admin token has no account of its own.")
        if not entering.has_signed_in_again(http):
            query = urlencode({"next": http.get_full_path()})
            return HttpResponseRedirect(f"{reverse('sign_in')}?{query}")
        return view(http, **arguments)

    return signed_in(guarded)


def _record(
    event_type: EventType, verb: str, http: HttpRequest, person: Person, factor: Authenticator
) -> None:
    detail: dict[str, Any] = {"email": person.email, "factor": _NAMES[factor.type]}
    if factor.type == Authenticator.Type.WEBAUTHN:
        detail["name"] = factor.wrap().name[:200]
    audit.record(event_type, person.email, **detail)
    if factor.type != Authenticator.Type.RECOVERY_CODES:
        messages.success(http, f"{verb} the {_NAMES[factor.type]}.")
        entering.spend_proofs(http)


@receiver([signals.authenticator_added, signals.authenticator_reset])
def _added(request: HttpRequest, user: Person, authenticator: Authenticator, **_: Any) -> None:
    _record(EventType.PERSON_FACTOR_ADDED, "Added", request, user, authenticator)
    if authenticator.type == Authenticator.Type.RECOVERY_CODES:
        entering.spend_proofs(request)


@receiver(signals.authenticator_removed)
def _removed(request: HttpRequest, user: Person, authenticator: Authenticator, **_: Any) -> None:
    _record(EventType.PERSON_FACTOR_REMOVED, "Removed", request, user, authenticator)
