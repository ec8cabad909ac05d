"""What an audit token can do."""

from typing import Annotated

from django.http import HttpRequest, HttpResponse
from ninja import Router
from pydantic import Field

from inbox.api.auth import AuditToken
from inbox.api.parameters import replies
from inbox.services.audit_chain import feed, sealing
from inbox.web import JsonResponse

router = Router(auth=AuditToken(), tags=["Admins"], by_alias=True)


@router.get("/events", response=replies(feed.AuditPage))
def follow_events(
    request: HttpRequest,
    after: Annotated[int, Field(ge=0, lt=2**63)] = 0,
    limit: Annotated[int, Field(ge=1, le=1000)] = 200,
) -> HttpResponse:
    """The whole audit trail, in order. Pass each page's `next` as `after`, and miss nothing."""
    sealing.seal()
    return JsonResponse(feed.page(after, limit))
