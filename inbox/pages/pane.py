"""The open request: what surrounds its card, and what can be done with it besides answering."""

from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from pydantic import BaseModel, Field

from askhuman import wire
from inbox.models import Person, Request, Role, clock
from inbox.pages import card, errors
from inbox.pages.guards import SignedInRequest, not_auditors, signed_in
from inbox.services.accounts import people
from inbox.services.browsing import comments, timeline, triage
from inbox.services.common.errors import Forbidden, validated
from inbox.services.configuration import config
from inbox.services.delivery import callbacks
from inbox.services.lifecycle import access, reading, routing
from inbox.services.lifecycle.access import Responder
from inbox.templatetags.ui import span

_SNOOZES = {15 * 60: "15 minutes", 3600: "1 hour", 4 * 3600: "4 hours", 86400: "1 day"}
_LONGEST_SNOOZE = 7 * 86400
_MOST_LISTED = 50  # people; beyond that they are picked by typing


class _Snooze(BaseModel):
    seconds: int = Field(ge=1, le=_LONGEST_SNOOZE)


class _HandOver(BaseModel):
    to: Annotated[str, wire.Storable]
    note: Annotated[str, Field(max_length=2000), wire.Storable] = ""


def _visible(http: SignedInRequest, request_id: UUID) -> Request:
    return reading.get(request_id, access.visible_to(http.user))


def context(http: SignedInRequest, request_id: UUID, *, with_card: bool = True) -> dict[str, Any]:
    # Stamped first: a change after this shows as a newer stamp, and so is never missed.
    stamp = timeline.stamps([request_id]).get(str(request_id))
    asked, person = _visible(http, request_id), http.user
    mark = asked.marks.filter(person=person).first()
    may_act = person.role != Role.AUDITOR
    emails = asked.assignments.order_by("person__email").values_list("person__email", flat=True)
    assignees = list(emails) if asked.assigned else []
    candidates = _candidates(asked, person)
    others = list(candidates.exclude(pk=person.pk)[: _MOST_LISTED + 1])
    until = mark.until if mark and asked.is_open else None
    return {
        "asked": asked,
        "stamp": stamp and stamp.value,
        "card": card.html(http, asked) if with_card else "",
        "lines": timeline.lines(asked, with_provider_errors=person.is_admin),
        "agent_state": timeline.agent_state(asked),
        "is_unreached": asked.is_open and reading.is_unreached(asked),
        "assignees": assignees,
        "is_read": mark and mark.until is None,
        "snoozed_until": until if until and until > clock.now() else None,
        "snoozes": _snoozes(asked) if asked.is_open and may_act else {},
        "others": others,
        "has_many_others": len(others) > _MOST_LISTED,
        "adds_approver": bool(others) and access.limits_of(asked).quorum > 1,
        "may_claim": assignees != [person.email] and candidates.filter(pk=person.pk).exists(),
        "comment_count": comments.on(asked).count(),
        "may_comment": may_act,
        "may_resend": may_act and asked.callback_url and not asked.is_open,
    }


def _snoozes(asked: Request) -> dict[int, str]:
    latest = triage.latest_snooze(asked)
    room = (latest - clock.now() if latest else timedelta.max).total_seconds()
    fitting = {seconds: words for seconds, words in _SNOOZES.items() if seconds < room}
    if 60 < room < _LONGEST_SNOOZE:
        fitting[_LONGEST_SNOOZE] = "Until just before the deadline"
    return fitting


def _candidates(asked: Request, person: Person) -> QuerySet[Person]:
    with suppress(Forbidden):
        if asked.is_open:
            return access.hand_over_candidates(asked, Responder.in_browser(person))
    return Person.objects.none()


@require_safe
@signed_in
def suggest_people(http: SignedInRequest, request_id: UUID) -> HttpResponse:
    typed = wire.storable(http.GET.get("q", "")).strip()
    found = _candidates(_visible(http, request_id), http.user).filter(
        Q(email__icontains=typed) | Q(name__icontains=typed)
    )
    return JsonResponse({"items": list(found.values("email", "name")[:_MOST_LISTED])})


@require_safe
@signed_in
def fragment(http: SignedInRequest, request_id: UUID) -> HttpResponse:
    found = context(http, request_id, with_card="without_card" not in http.GET)
    return render(http, "inbox/pane.html", found)


def _done(
    http: SignedInRequest, summary: str, page: str = "inbox", *arguments: UUID
) -> HttpResponse:
    if errors.prefers_json(http):
        return JsonResponse({"summary": summary})
    messages.success(http, summary)
    return redirect(page, *arguments)


@require_POST
@not_auditors
def snooze(http: SignedInRequest, request_id: UUID) -> HttpResponse:
    seconds = validated(_Snooze, http.POST.dict()).seconds
    until = triage.snooze(_visible(http, request_id), http.user, seconds)
    return _done(http, f"Snoozed for {span((until - clock.now()).total_seconds() + 1)}.")


@require_POST
@signed_in
def unmark(http: SignedInRequest, request_id: UUID) -> HttpResponse:
    triage.unmark(_visible(http, request_id), http.user)
    return _done(http, "Back in your inbox.", "request", request_id)


@require_POST
@signed_in
def mark_read(http: SignedInRequest, request_id: UUID) -> HttpResponse:
    triage.mark_read(_visible(http, request_id), http.user)
    return _done(http, "Marked as read.")


@require_POST
@signed_in
def mark_all_read(http: SignedInRequest) -> HttpResponse:
    triage.mark_all_read(triage.Viewer.of(http.user, config.current()))
    return _done(http, "Notifications marked as read.")


@require_POST
@not_auditors
def hand_over(http: SignedInRequest, request_id: UUID) -> HttpResponse:
    given = validated(_HandOver, http.POST.dict())
    asked, to = _visible(http, request_id), people.find(given.to)
    routing.hand_over(asked, Responder.in_browser(http.user), to, given.note.strip())
    if access.limits_of(asked).quorum > 1:
        return _done(http, f"Added {to.email} as an approver.", "request", request_id)
    if to == http.user:
        return _done(http, "It is yours.", "request", request_id)
    return _done(http, f"Handed over to {to.email}.")


@require_POST
@not_auditors
def comment(http: SignedInRequest, request_id: UUID) -> HttpResponse:
    text = http.POST.get("note", "")
    comments.add(_visible(http, request_id), Responder.in_browser(http.user), text)
    return _done(http, "Comment added.", "request", request_id)


@require_POST
@not_auditors
def resend(http: SignedInRequest, request_id: UUID) -> HttpResponse:
    callbacks.resend(_visible(http, request_id), actor=http.user.email)
    return _done(http, "The callback is being sent again.", "request", request_id)
