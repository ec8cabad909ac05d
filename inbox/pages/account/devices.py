"""One's own devices that get push notices, and what their service worker calls."""

from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_GET, require_POST

from adapters.devices import Subscription
from inbox.models import Device
from inbox.pages.account import browsers
from inbox.pages.guards import SignedInRequest, not_auditors, signed_in
from inbox.services.accounts import sessions
from inbox.services.common.errors import Forbidden, Invalid
from inbox.services.configuration import config, devices
from inbox.services.delivery import pushing
from inbox.services.lifecycle import access

_WORKER = Path(settings.BASE_DIR, "static", "js", "push", "service-worker.js")
_MOST_ASKED_ABOUT = 100


@require_GET
@cache_control(no_cache=True)
def service_worker(http: HttpRequest) -> HttpResponse:
    """Not under /static/, since a worker reaches only the pages below its own address."""
    return HttpResponse(_WORKER.read_bytes(), "text/javascript; charset=utf-8")


@signed_in
def page(http: SignedInRequest) -> HttpResponse:
    theirs = list(http.user.devices.order_by("-created_at"))
    if http.method != "POST":
        return render(http, "account/devices.html", {"devices": theirs})
    chosen = next((one for one in theirs if str(one.pk) == http.POST.get("device")), None)
    if chosen is None:
        messages.error(http, "That device has already been removed.")
    elif http.POST.get("do") == "test":
        _test(http, chosen)
    else:
        devices.remove(chosen, actor=http.user.email)
        messages.success(http, f"{chosen.label} gets no more notifications.")
    return redirect("devices")


def _test(http: HttpRequest, device: Device) -> None:
    try:
        pushing.test_own(device)
    except Invalid as refusal:
        messages.error(http, refusal.detail)
    else:
        messages.success(http, f"Sent a test to {device.label}.")


@require_POST
@not_auditors
def subscribe(http: SignedInRequest) -> HttpResponse:
    if http.user.admin_token_id:
        raise Forbidden("Notifications go to people, and you signed in with an admin token.")
    if not config.current().push_channel.enabled:
        raise Forbidden("An admin has switched push notifications off.")
    given, session_key = http.POST, http.session.session_key or ""
    device = devices.add(
        http.user,
        Subscription(given.get("endpoint", ""), given.get("p256dh", ""), given.get("auth", "")),
        label=browsers.name(http.headers.get("User-Agent", "")),
        session_key=session_key,
        until=sessions.runs_out_at(session_key),
    )
    response = JsonResponse({})
    browsers.remember_device(response, device)
    return response


@require_GET
@signed_in
def still_waiting(http: SignedInRequest) -> HttpResponse:
    """Which of the requests that a device shows notices for have not ended."""
    ids = []
    for text in http.GET.getlist("id")[:_MOST_ASKED_ABOUT]:
        with suppress(ValueError):
            ids.append(UUID(text))
    waiting = access.visible_to(http.user).filter(pk__in=ids, status__in=("pending", "notified"))
    return JsonResponse({"ids": list(waiting.values_list("pk", flat=True))})
