"""Error pages. They use neither the session nor the database, since either may be the trouble."""

import sys

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from inbox.services.common.errors import (
    DATABASE_FAILURES,
    DatabaseAway,
    Forbidden,
    Invalid,
    NotFound,
    Refusal,
    TooMany,
)
from inbox.web import refusal_response

_TITLES = {
    403: "Not allowed",
    404: "Not found",
    429: "Too many tries",
    500: "Something went wrong",
    503: "Back in a moment",
}


class _ServerError(Refusal):
    status, code = 500, "server_error"


def prefers_json(http: HttpRequest) -> bool:
    """Whether one of the pages' own scripts is calling."""
    return http.get_preferred_type(["text/html", "application/json"]) == "application/json"


def refusal_page(http: HttpRequest, refusal: Refusal) -> HttpResponse:
    """The refusal as a page or, for a script that prefers it, as the API's JSON."""
    if prefers_json(http):
        return refusal_response(refusal)
    title = _TITLES.get(refusal.status, "That did not work")
    context = {"title": title, "detail": refusal.detail, "status": refusal.status}
    response = HttpResponse(render_to_string("error.html", context), status=refusal.status)
    if refusal.retry_after:
        response["Retry-After"] = str(refusal.retry_after)
    return response


def _as_refusal(error: BaseException | None) -> Refusal | None:
    if isinstance(error, DATABASE_FAILURES):
        return DatabaseAway()
    return error if isinstance(error, Refusal) else None


class RefusalMiddleware(MiddlewareMixin):
    """Lets a view leave a service's Refusal uncaught."""

    def process_exception(self, http: HttpRequest, error: Exception) -> HttpResponse | None:
        refusal = _as_refusal(error)
        return refusal_page(http, refusal) if refusal else None


def bad_request(http: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_page(http, Invalid("The browser sent something that could not be read."))


def forbidden(http: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_page(http, Forbidden("You may not open this page."))


def not_found(http: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_page(http, NotFound("There is no page at this address."))


def csrf_failure(http: HttpRequest, reason: str = "") -> HttpResponse:
    if reason.startswith("Origin"):
        detail = (
            "The form was sent from another address than this service's own, so nothing was "
            "changed. Behind a proxy, set ASKHUMAN_PUBLIC_URL to the address that people open."
        )
    else:
        detail = (
            "The form was out of date, or cookies are blocked, so nothing was changed. "
            "Go back, reload the page and try again."
        )
    return refusal_page(http, Forbidden(detail, code="csrf"))


def locked_out(http: HttpRequest, *_: object) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    detail = (
        f"Too many wrong passwords were given for this account. Try again in {seconds // 60} "
        "minutes, or use a sign-in link."
    )
    return refusal_page(http, TooMany(detail, retry_after=seconds))


def server_error(http: HttpRequest) -> HttpResponse:
    unexpected = _ServerError("The server could not finish this; its log says why.")
    return refusal_page(http, _as_refusal(sys.exception()) or unexpected)
