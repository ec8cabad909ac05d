"""Settings: who follows the audit trail, by webhook or with a token."""

from django.http import HttpResponse
from django.shortcuts import redirect

from inbox.models import Key
from inbox.pages.admin import editing, tokens
from inbox.pages.guards import SignedInRequest
from inbox.services.audit_chain import feed, pushing
from inbox.services.configuration import config
from inbox.services.delivery import channels


def audit_feed(http: SignedInRequest) -> HttpResponse:
    if tokens.revoked(http):
        return redirect(http.path)
    acknowledged = pushing.acknowledged()
    return editing.page(
        http,
        "reports/audit_feed",
        new_token=tokens.issued(http, Key.Scope.AUDIT),
        keys=tokens.listed(Key.Scope.AUDIT),
        url=f"{config.public_url()}/api/admin/events?after=0",
        newest=feed.newest_number(),
        receivers=[
            (one.id, acknowledged.get(one.id, 0), channels.health(one).problem)
            for one in pushing.receivers()
        ],
    )
