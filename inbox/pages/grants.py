"""Standing approvals: the list, and each one with what it has passed."""

from uuid import UUID

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from inbox.models import Grant, Person
from inbox.pages.admin import listing
from inbox.pages.card import values
from inbox.pages.guards import SignedInRequest, not_auditors, signed_in
from inbox.services.browsing import rows
from inbox.services.common.errors import Forbidden
from inbox.services.lifecycle import access, grants


def _visible(person: Person) -> QuerySet[Grant]:
    return grants.listed().filter(access.grants_visible_to(person))


@require_safe
@signed_in
def index(http: SignedInRequest) -> HttpResponse:
    visible, shows_ended = _visible(http.user), "ended" in http.GET
    active = grants.active(Grant.objects.all()).values("pk")
    wanted = visible.exclude(pk__in=active) if shows_ended else visible.filter(pk__in=active)
    page = listing.page_of(http, wanted.defer("request__action").order_by("-created_at"))
    calls = rows.calls_in_short([grant.request_id for grant in page if grant.scope == "call"])
    listed = [
        (
            grant,
            calls.get(grant.request_id, ""),
            not shows_ended and access.may_revoke_grant(grant, http.user),
        )
        for grant in page
    ]
    context = {"page": page, "listed": listed, "shows_ended": shows_ended}
    return render(http, "grants/index.html", context)


@require_safe
@signed_in
def detail(http: SignedInRequest, grant_id: UUID) -> HttpResponse:
    grant = grants.get(grant_id, _visible(http.user))
    passed = access.visible_to(http.user).filter(response__grant_id=grant.pk)
    page = listing.page_of(http, passed.order_by("-settled_at").values_list("pk", flat=True))
    assert grant.request.action
    arguments = grant.request.action["arguments"] if grant.scope == "call" else None
    context = {
        "grant": grant,
        "arguments": values.show(arguments) if arguments else "",
        "page": page,
        "uses": rows.rows(list(page)),
        "may_revoke": grant.state == "active" and access.may_revoke_grant(grant, http.user),
    }
    return render(http, "grants/detail.html", context)


@require_POST
@not_auditors
def revoke(http: SignedInRequest, grant_id: UUID) -> HttpResponse:
    grant = grants.get(grant_id, _visible(http.user))
    if not access.may_revoke_grant(grant, http.user):
        raise Forbidden("Only whoever gave it, the agent's owner or an admin can revoke it.")
    grants.revoke(grant, actor=http.user.email)
    messages.success(http, f"Revoked. {grant.agent.name} must ask again.")
    return redirect("grants")
