"""What the pages that list tokens of one scope share."""

from django.contrib import messages

from askhuman import wire
from inbox.models import Key
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts import keys


def listed(scope: Key.Scope) -> list[Key]:
    return list(Key.objects.filter(scope=scope, revoked_at=None).order_by("-created_at"))


def issued(http: SignedInRequest, scope: Key.Scope) -> str | None:
    if http.POST.get("do") != "token":
        return None
    return keys.issue(None, actor=http.user.email, scope=scope)


def revoked(http: SignedInRequest) -> bool:
    if key_id := wire.storable(http.POST.get("revoke", "")):
        keys.revoke(key_id, actor=http.user.email)
        messages.success(http, f"Revoked {key_id}.")
    return bool(key_id)
