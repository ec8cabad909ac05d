"""Settings: the address and tokens that an identity provider needs for SCIM."""

from django.http import HttpResponse
from django.shortcuts import redirect

from inbox.models import DirectoryGroup, DirectoryUser, Key
from inbox.pages.admin import editing, tokens
from inbox.pages.guards import SignedInRequest
from inbox.services.configuration import config

_MOST_NAMED = 10


def provisioning(http: SignedInRequest) -> HttpResponse:
    if tokens.revoked(http):
        return redirect(http.path)
    without_address = DirectoryUser.objects.filter(person=None, active=True).order_by("name")
    return editing.page(
        http,
        "accounts/provisioning",
        new_token=tokens.issued(http, Key.Scope.SCIM),
        keys=tokens.listed(Key.Scope.SCIM),
        url=f"{config.public_url()}/scim/v2",
        users=DirectoryUser.objects.filter(active=True).exclude(person=None).count(),
        groups=DirectoryGroup.objects.count(),
        without_address=without_address.values_list("name", flat=True)[:_MOST_NAMED],
    )
