"""The whole HTTP API."""

from django.http import HttpRequest, HttpResponse

from inbox.api import (
    admin,
    agent,
    attachments,
    conversations,
    hooks,
    logins,
    operators,
    providers,
    taking_back,
)
from inbox.api.base import new_api
from inbox.api.scim.router import router as scim_router
from inbox.services.common.errors import NotFound
from inbox.web import refusal_response

api = new_api(
    title="AskHuman",
    version="1",
    description="Gives an AI agent a person to ask.",
    urls_namespace="api",
)
# URLs are tried in this order, so the busiest come first.
api.add_router("/v1", agent.router)
api.add_router("/api/admin", admin.router)
api.add_router("", operators.router)
api.add_router("/api", providers.router)
api.add_router("/scim", scim_router)
api.add_router("/v1", attachments.router)
api.add_router("/v1", hooks.router)
api.add_router("/v1", logins.router)
api.add_router("/api/admin", taking_back.router)
api.add_router("/v1", conversations.agent_router)
api.add_router("/api/admin", conversations.admin_router)


def not_found(request: HttpRequest) -> HttpResponse:
    return refusal_response(NotFound(f"There is nothing at {request.path}; see /docs."))
