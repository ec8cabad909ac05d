"""The HTTP API, and the one shape that its errors take."""

import logging
from functools import partial
from typing import Any, cast

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils.functional import SimpleLazyObject
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation
from ninja.parser import Parser

from askhuman import wire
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
from inbox.api.parameters import describe_errors
from inbox.api.scim.router import router as scim_router
from inbox.services.common.errors import DatabaseAway, Invalid, NotFound, Refusal, describe
from inbox.services.schemas import json_input
from inbox.web import JsonResponse, refusal_response

logger = logging.getLogger(__name__)


class _StrictJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return json_input.parse(request.body)


class _Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **options: Any) -> Any:
        schema = super().get_openapi_schema(**options)
        describe_errors(schema["paths"])
        return schema

    def create_temporal_response(self, request: HttpRequest) -> HttpResponse:
        """Made only if it is used, since views here build their own."""
        return cast(
            HttpResponse, SimpleLazyObject(partial(super().create_temporal_response, request))
        )


api = _Api(
    title="AskHuman",
    version="1",
    description="Gives an AI agent a person to ask.",
    parser=_StrictJson(),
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


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return refusal_response(refusal)


@api.exception_handler(HttpError)
def _unparsed(request: HttpRequest, error: HttpError) -> HttpResponse:
    # Ninja wraps whatever the parser raises.
    cause = error.__cause__
    return refusal_response(cause if isinstance(cause, Refusal) else Invalid(f"{error.message}."))


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    problem = error.errors[0]
    source, *path = problem["loc"]
    if source != "body":
        path = path[:1]  # the rest names branches of a union
    elif not (path := path[1:]) and problem["type"] == "missing":
        return refusal_response(Invalid("The body must be a JSON object."))
    return refusal_response(Invalid(describe({**problem, "loc": path})))


@api.exception_handler(OperationalError)
@api.exception_handler(InterfaceError)
def _database_away(request: HttpRequest, error: Exception) -> HttpResponse:
    return refusal_response(DatabaseAway())


@api.exception_handler(Exception)
def _unexpected(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("%s %s failed.", request.method, request.path, exc_info=error)
    detail = "Something went wrong on the server; its log says what."
    return JsonResponse(wire.Error(detail=detail, code="server_error"), 500)
