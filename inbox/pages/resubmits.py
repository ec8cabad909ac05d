"""Makes a post take effect once, however often it arrives, and tells a script how it went.

A script names each post with a random `Submission-Key`. A plain form needs nothing added: Django
masks its CSRF field anew for each page, so the same body twice is one form, sent twice.

The reply may show a new key, so it is encrypted with the post's name, which is never stored.
"""

import base64
import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from cryptography.fernet import Fernet
from django.db.models import Max
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from inbox.models import Event, Person, clock
from inbox.models.submission import Submission
from inbox.pages.errors import refusal_page
from inbox.runtime.events import Change
from inbox.runtime.waiting import Pending
from inbox.services.common import audit, throttles
from inbox.services.common.errors import DATABASE_FAILURES, Invalid, TooMany, Unavailable

_KEPT = timedelta(hours=1)  # static/js/sending.js stops asking well before this
_LEASE = timedelta(minutes=1)  # after which a plain form whose process died may be sent again
_WAIT_SECONDS, _RECHECK_SECONDS = 15, 0.1
_KEY_LENGTH = 32
_MOST_VOIDED_BY_VISITORS = 600  # a minute, all together; each is a row


class ResubmitMiddleware:
    """Stands above the messages middleware, so that a repeat also gets the first's "Saved"."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response

    def __call__(self, http: HttpRequest) -> HttpResponseBase:
        if http.method != "POST":
            return self._get_response(http)
        key = http.headers.get("Submission-Key", "")
        is_signed_in = isinstance(http.user, Person)
        if len(key) == _KEY_LENGTH and (is_signed_in or http.path_info.startswith("/r/")):
            return self._once(http, key.encode(), is_scripted=True)
        if is_signed_in and b"csrfmiddlewaretoken" in http.body:
            place = f"{http.session.session_key} {http.get_full_path()} "
            return self._once(http, place.encode() + http.body, is_scripted=False)
        return self._get_response(http)

    def _once(self, http: HttpRequest, name: bytes, *, is_scripted: bool) -> HttpResponseBase:
        Submission.objects.filter(expires_at__lt=clock.now()).delete()
        lease = {"expires_at": clock.now() + (_KEPT if is_scripted else _LEASE)}
        first, is_new = Submission.objects.get_or_create(pk=_digest(name), defaults=lease)
        this = Submission.objects.filter(pk=first.pk)
        if not is_new and not is_scripted and _is_overtaken(first):
            is_new = bool(this.filter(reply=first.reply).update(reply="", **lease))
            first.reply = ""
        if not is_new:
            return _reply_to(http, first, name)
        response = self._get_response(http)
        # A refusal did nothing, so it may be tried again. A script is also told of a server's
        # error, which may have come after the work was done.
        is_kept = response.status_code < 400 or (is_scripted and response.status_code >= 500)
        with suppress(*DATABASE_FAILURES):  # the person still gets their reply
            if is_kept and isinstance(response, HttpResponse):
                this.update(
                    reply=_encrypted(response, name),
                    last_event=Event.objects.aggregate(last=Max("pk", default=0))["last"],
                    expires_at=clock.now() + _KEPT,
                )
            else:
                this.delete()
        return response


def _is_overtaken(first: Submission) -> bool:
    """Whether anyone has changed a setting since, so that the first reply may no longer be true."""
    since = Event.objects.filter(pk__gt=first.last_event, request=None)
    return bool(first.reply) and since.exclude(actor=audit.SYSTEM).exists()


@csrf_exempt  # only the tab that made the key knows it
@require_POST
def outcome(http: HttpRequest) -> HttpResponse:
    """The reply that a script's post got. If it has not arrived, it will never take effect."""
    name = http.POST.get("key", "").encode()
    if len(name) != _KEY_LENGTH:
        raise Invalid(f"key must be {_KEY_LENGTH} characters long.")
    is_known = isinstance(http.user, Person) or Submission.objects.filter(pk=_digest(name)).exists()
    if not is_known and throttles.add("voided-submissions", 60).count > _MOST_VOIDED_BY_VISITORS:
        raise TooMany("Too many are asking at once; try again shortly.", retry_after=10)
    void = {
        "reply": _encrypted(HttpResponse(status=204, headers={"Submission": "void"}), name),
        "expires_at": clock.now() + _KEPT,
    }
    Submission.objects.filter(expires_at__lt=clock.now()).delete()
    first, _ = Submission.objects.get_or_create(pk=_digest(name), defaults=void)
    return _reply_to(http, first, name)


def _reply_to(http: HttpRequest, first: Submission, name: bytes) -> HttpResponse:
    if first.reply:
        response = _decrypted(first.reply, name)
        response.setdefault("Submission", "repeated")
        return response
    response = refusal_page(http, Unavailable("This is still being done; reload in a moment."))
    response["Submission"] = "unfinished"
    # Parks the repeat, without a thread. Nothing announces this change; the recheck finds it.
    pending = Pending(Change("changed", first.pk), _WAIT_SECONDS, _RECHECK_SECONDS)
    response.pending = pending  # type: ignore[attr-defined]
    return response


def _digest(name: bytes) -> str:
    return hashlib.sha256(b"digest:" + name).hexdigest()


def _cipher(name: bytes) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(b"cipher:" + name).digest()))


def _encrypted(response: HttpResponse, name: bytes) -> str:
    head = {
        "status": response.status_code,
        "headers": dict(response.items()),
        "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
    }
    return _cipher(name).encrypt(json.dumps(head).encode() + b"\n" + response.content).decode()


def _decrypted(reply: str, name: bytes) -> HttpResponse:
    first_line, _, content = _cipher(name).decrypt(reply).partition(b"\n")
    head = json.loads(first_line)
    status, headers = head["status"], head["headers"]
    response: HttpResponse
    if "Location" in headers:
        response = HttpResponseRedirect(headers["Location"], status=status, headers=headers)
    else:
        response = HttpResponse(content, status=status, headers=headers)
    for cookie in head["cookies"]:
        response.cookies.load(cookie)
    return response
