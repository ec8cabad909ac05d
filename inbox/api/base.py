"""How the API reads a call, and the one shape that its errors take."""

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
from inbox.api.parameters import describe_errors
from inbox.services.common.errors import DatabaseAway, Invalid, Refusal, describe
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


def new_api(**options: Any) -> NinjaAPI:
    api = _Api(parser=_StrictJson(), **options)
    api.exception_handler(Refusal)(_refused)
    api.exception_handler(HttpError)(_unparsed)
    api.exception_handler(ValidationError)(_invalid)
    api.exception_handler(OperationalError)(_database_away)
    api.exception_handler(InterfaceError)(_database_away)
    api.exception_handler(Exception)(_unexpected)
    return api


def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return refusal_response(refusal)


def _unparsed(request: HttpRequest, error: HttpError) -> HttpResponse:
    # Ninja wraps whatever the parser raises.
    cause = error.__cause__
    return refusal_response(cause if isinstance(cause, Refusal) else Invalid(f"{error.message}."))


def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    problem = error.errors[0]
    source, *path = problem["loc"]
    if source != "body":
        path = path[:1]  # the rest names branches of a union
    elif not (path := path[1:]) and problem["type"] == "missing":
        return refusal_response(Invalid("The body must be a JSON object."))
    return refusal_response(Invalid(describe({**problem, "loc": path})))


def _database_away(request: HttpRequest, error: Exception) -> HttpResponse:
    return refusal_response(DatabaseAway())


def _unexpected(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("%s %s failed.", request.method, request.path, exc_info=error)
    detail = "Something went wrong on the server; its log says what."
    return JsonResponse(wire.Error(detail=detail, code="server_error"), 500)
