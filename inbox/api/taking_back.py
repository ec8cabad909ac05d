"""How an admin token takes authority back: standing approvals, approvals and whole agents."""

from datetime import datetime
from typing import Any, Literal

from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from askhuman import wire
from inbox.api.admin import actor_of
from inbox.api.auth import AdminCall, AdminToken
from inbox.api.parameters import OPTIONAL_WITHDRAWAL, Limit, replies, withdrawal_reason
from inbox.models.sql import sizes
from inbox.services.lifecycle import grants, paging, pausing, reading, revoking
from inbox.services.lifecycle.access import Responder
from inbox.services.reports.masking import Masker
from inbox.web import JsonResponse

router = Router(auth=AdminToken(), tags=["Admins"], by_alias=True)


class Grant(wire.Output):
    """A standing approval."""

    id: str
    state: Literal["active", "expired", "revoked"]
    granted_by: str
    request_id: str = Field(description="The request that it was given with.")
    agent: str
    route: str | None = Field(description="Null for the default route.")
    action: str
    version: str | None
    scope: Literal["call", "tool"]
    arguments: wire.JsonObject | None = Field(description="Of a call, with secrets masked.")
    conversation: str | None = Field(description="Null if it holds in any.")
    uses: int = Field(description="How many calls it has passed.")
    created_at: datetime
    expires_at: datetime
    revoked_at: datetime | None
    revoked_by: str | None


class GrantPage(wire.Output):
    items: list[Grant]
    next_cursor: str | None


class AgentState(wire.Output):
    name: str
    paused_at: datetime | None


def _shown(grant: Any) -> Grant:
    """Takes one from `grants.listed`."""
    arguments = grant.request.action["arguments"]
    copied = ("state", "action", "version", "scope", "conversation", "uses")
    times = ("created_at", "expires_at", "revoked_at")
    return Grant(
        **{name: getattr(grant, name) for name in (*copied, *times)},
        id=str(grant.pk),
        granted_by=grant.person.email,
        request_id=str(grant.request_id),
        agent=grant.agent.name,
        route=grant.route_name or None,
        arguments=Masker(arguments).json(arguments) if grant.scope == "call" else None,
        revoked_by=grant.revoked_by or None,
    )


@router.get("/grants", response=replies(GrantPage))
def list_grants(
    request: AdminCall, ended: bool = False, limit: Limit = 50, cursor: str = ""
) -> HttpResponse:
    """The standing approvals in force, newest first. `ended` adds those that are over."""
    wanted = grants.listed() if ended else grants.active(grants.listed())
    measured = wanted.select_related(None).defer(None).only("created_at")
    measured = measured.annotate(stored_bytes=sizes.of("request__action"))
    found = paging.fitting(reading.page(measured, limit=limit, cursor=cursor))
    whole = wanted.filter(pk__in=[grant.pk for grant in found.items])
    items = [_shown(grant) for grant in whole.order_by("-created_at", "-pk")]
    return JsonResponse(GrantPage(items=items, next_cursor=found.next_cursor))


@router.delete("/grants/{grant_id}", response=replies(Grant))
def revoke_grant(request: AdminCall, grant_id: str) -> HttpResponse:
    """End a standing approval, and void what it passed that is still unspent. Repeatable."""
    grants.revoke(grants.get(grant_id, grants.listed()), actor=actor_of(request))
    return JsonResponse(_shown(grants.get(grant_id, grants.listed())))


@router.post(
    "/requests/{request_id}/revoke",
    response=replies(wire.Request),
    openapi_extra=OPTIONAL_WITHDRAWAL,
)
def revoke_approval(request: AdminCall, request_id: str) -> HttpResponse:
    """Take back an unspent approval. Repeatable; 409 `already_redeemed` if the agent was first."""
    responder, reason = Responder("admin", actor_of(request)), withdrawal_reason(request)
    return JsonResponse(
        reading.to_wire(revoking.revoke(reading.get(request_id), responder, reason))
    )


@router.post("/agents/{name}/pause", response=replies(AgentState))
def pause_agent(request: AdminCall, name: str) -> HttpResponse:
    """Until it is resumed, the agent can ask nothing and redeem nothing."""
    pausing.pause(pausing.find(wire.storable(name)), actor=actor_of(request))
    return JsonResponse(AgentState(name=name, paused_at=pausing.find(name).paused_at))


@router.post("/agents/{name}/resume", response=replies(AgentState))
def resume_agent(request: AdminCall, name: str) -> HttpResponse:
    pausing.resume(pausing.find(wire.storable(name)), actor=actor_of(request))
    return JsonResponse(AgentState(name=name, paused_at=None))
