"""Serves one SCIM call."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from scim2_models import InvalidValueException, SCIMException, UniquenessException
from scim2_server.requests import ScimRequest
from scim2_server.responses import ScimResponse
from scim2_server.service import ScimService

from inbox.api.scim.handler import Handler
from inbox.api.scim.schema import provider
from inbox.api.scim.storage import Directory
from inbox.models import Key
from inbox.services.accounts import keys
from inbox.services.changing import changes
from inbox.services.common.errors import (
    DATABASE_FAILURES,
    Conflict,
    DatabaseAway,
    Invalid,
    Refusal,
    Unauthorized,
)
from inbox.services.configuration import config

_service = ScimService(provider)


def serve(http: HttpRequest, path: str) -> HttpResponse:
    try:
        reply = _handle(http, path)
    except SCIMException as error:
        reply = _service.error_response(error)
    except Refusal as refusal:
        reply = _service.error_response(_as_scim(refusal))
    except DATABASE_FAILURES:
        reply = _service.error_response(_as_scim(DatabaseAway()))
    if reply.body is None:
        return HttpResponse(status=reply.status, headers=reply.headers)
    content_type = reply.headers.pop("Content-Type")
    return JsonResponse(
        reply.body, status=reply.status, headers=reply.headers, content_type=content_type
    )


def _handle(http: HttpRequest, path: str) -> ScimResponse:
    scheme, _, secret = http.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthorized("Send a SCIM token as `Authorization: Bearer <token>`.")
    actor = f"scim:{keys.authenticate_for(Key.Scope.SCIM, secret.strip()).id}"
    request = ScimRequest(
        method=http.method or "",
        base_url=f"{config.public_url()}/scim/v2",
        path=path,
        query={name: values[-1] for name, values in http.GET.lists()},
        headers=dict(http.headers),
        body=http.body,
    )
    # A PATCH is answered with a body only if the caller says which attributes it wants.
    echoes_patch = "attributes" in http.GET or "excludedAttributes" in http.GET
    handler = Handler(_service, Directory(actor, echoes_patch=echoes_patch))
    if http.method == "GET" or path.endswith("/.search"):
        return handler.handle(request)
    with changes.applying(actor, confirmed=True):
        return handler.handle(request)


def _as_scim(refusal: Refusal) -> SCIMException:
    if isinstance(refusal, Conflict):
        return UniquenessException(detail=refusal.detail)
    if isinstance(refusal, Invalid):
        return InvalidValueException(detail=refusal.detail)
    error = SCIMException(detail=refusal.detail)
    error.status = refusal.status
    return error
