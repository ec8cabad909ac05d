"""The page behind a reply link, which also takes an answer as JSON."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth import REDIRECT_FIELD_NAME
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_safe

from askhuman import wire
from inbox.models import Person, Request
from inbox.pages import errors
from inbox.pages.card import drawing, endings, files
from inbox.services.common.errors import Forbidden, Refusal, validated
from inbox.services.configuration import config
from inbox.services.delivery import sign_in_links
from inbox.services.lifecycle import access, answers, links, reading
from inbox.services.lifecycle.access import Responder
from inbox.services.schemas import json_input
from inbox.web import JsonResponse, refusal_response

_MAX_NAME_LENGTH = 200


def _private(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Keeps a link's every reply, refusals too, out of caches and search engines."""

    @wraps(view)
    def private(http: HttpRequest, **arguments: str) -> HttpResponseBase:
        try:
            response = view(http, **arguments)
        except Refusal as refusal:
            is_json = _is_json(http)
            response = refusal_response(refusal) if is_json else errors.refusal_page(http, refusal)
        response["X-Robots-Tag"] = "noindex, nofollow, noarchive"
        return response

    return never_cache(private)


def _is_json(http: HttpRequest) -> bool:
    # `curl -d` labels JSON as a form, and no form's body starts with a brace.
    return http.method == "POST" and (
        "json" in (http.content_type or "") or http.body.lstrip().startswith(b"{")
    )


def _user(http: HttpRequest) -> Person | None:
    return http.user if isinstance(http.user, Person) else None


@csrf_exempt
@_private
@require_http_methods(["GET", "HEAD", "POST"])
def page(http: HttpRequest, token: str) -> HttpResponse:
    if _is_json(http):
        return _answer_by_json(http, token)
    # The token is all the authority that a visitor has, so their browser needs no cookies. A
    # session adds authority, which another site must not be able to borrow.
    return (csrf_protect(_page) if _user(http) else _page)(http, token)


def _answer_by_json(http: HttpRequest, token: str) -> HttpResponse:
    """No session counts here, since there is no CSRF check."""
    delivery = links.delivery_for(token)
    reply = validated(wire.Reply, json_input.parse(http.body))
    responder = links.responder_for(delivery, None, reply.respondent)
    request = answers.answer(reading.get(str(delivery.request_id)), reply, responder)
    agents_own: dict[str, Any] = {"metadata": {}, "callback_url": None}
    return JsonResponse(reading.to_wire(request).model_copy(update=agents_own))


def _opened(http: HttpRequest, token: str) -> tuple[Request, Responder]:
    delivery = links.delivery_for(token)
    name = wire.storable(http.POST.get("respondent", "")[:_MAX_NAME_LENGTH])
    return reading.get(str(delivery.request_id)), links.responder_for(delivery, _user(http), name)


def _page(http: HttpRequest, token: str) -> HttpResponse:
    request, responder = _opened(http, token)
    url = reverse("reply_link", args=[token])
    if http.POST.get("op") == "send-link":
        address = http.POST.get("address", "").strip()
        if _approving_takes_sign_in(request):
            sign_in_links.send(address, next_path=url)
        else:
            sign_in_links.send_reply_link(request, address)
        return HttpResponseRedirect(f"{url}?sent=1#known" if address else url, status=303)
    offer = None
    if responder.person is None or (not responder.signed_in and _approving_takes_sign_in(request)):
        offer = _offer(http, request, url)
        offer["address"] = responder.person.email if responder.person else ""
    try:
        links.check_may_read(request, responder)
    except Forbidden as refusal:
        if refusal.code in ("sign_in", "not_asked"):
            offer = {**_offer(http, request, url), "can_send": False}
        context = {"refusal": refusal, "offer": offer, "ending": endings.without_details(request)}
        # Being asked who you are is an ordinary step, and no error.
        is_a_step = refusal.code in ("sign_in", "unknown_person") and http.method != "POST"
        return render(http, "card/gate.html", context, status=200 if is_a_step else 403)
    return drawing.respond(drawing.Visit(http, responder, url, url, True, offer), request)


def _approving_takes_sign_in(request: Request) -> bool:
    limits = access.limits_of(request)
    return limits.require_passkey or limits.quorum > 1


def _offer(http: HttpRequest, request: Request, url: str) -> dict[str, Any]:
    takes_links = request.is_open and not access.limits_of(request).require_sign_in
    signs_in, sso = _approving_takes_sign_in(request), config.current().sso
    if signs_in and sso and sso.required:
        takes_links = False
    return {
        "signs_in": signs_in,
        "url": url,
        "sign_in_url": f"{reverse('sign_in')}?{urlencode({REDIRECT_FIELD_NAME: url})}",
        "can_send": takes_links and sign_in_links.can_send(),
        "sent": "sent" in http.GET,
    }


@_private
@require_safe
def file(http: HttpRequest, token: str, attachment_id: str) -> HttpResponseBase:
    request, responder = _opened(http, token)
    links.check_may_read(request, responder)
    return files.response(http, request, attachment_id)
