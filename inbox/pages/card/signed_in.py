"""The card for someone who is signed in."""

from django.http import HttpResponse, HttpResponseBase
from django.urls import reverse
from django.utils.safestring import SafeString
from django.views.decorators.http import require_http_methods, require_safe

from inbox.models import Request
from inbox.pages.card import drawing, files
from inbox.pages.guards import SignedInRequest, signed_in
from inbox.services.lifecycle import access, reading
from inbox.services.lifecycle.access import Responder


def _visit(http: SignedInRequest, request: Request) -> drawing.Visit:
    url, page_url = reverse("card", args=[request.pk]), reverse("request", args=[request.pk])
    return drawing.Visit(http, Responder.in_browser(http.user), url, page_url)


def html(http: SignedInRequest, request: Request) -> SafeString:
    """The card of a request from `reading.get`, which the caller has found this user may see."""
    visit = _visit(http, request)
    return drawing.html(visit, drawing.blank_form(visit, request))


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def card(http: SignedInRequest, request_id: str) -> HttpResponse:
    request = reading.get(request_id, access.visible_to(http.user))
    return drawing.respond(_visit(http, request), request)


@signed_in
@require_safe
def file(http: SignedInRequest, request_id: str, attachment_id: str) -> HttpResponseBase:
    request = reading.get(request_id, access.visible_to(http.user))
    return files.response(http, request, attachment_id)
