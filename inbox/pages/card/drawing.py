"""Draws the card, and handles its form, for the inbox and for reply links alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from askhuman import forms
from inbox.models import Grant, Request
from inbox.pages.card import standing, threads, values
from inbox.pages.card.answer_form import AnswerForm
from inbox.pages.card.endings import ending_of
from inbox.services.accounts import passkeys
from inbox.services.browsing import comments
from inbox.services.common.errors import Forbidden, Refusal
from inbox.services.intake import attachments
from inbox.services.lifecycle import access, answers, approvals, reading, revoking
from inbox.services.lifecycle.access import Responder


@dataclass(frozen=True)
class Visit:
    """Who is looking at a card, and by which entry point."""

    http: HttpRequest
    responder: Responder
    url: str  # gives the card, and takes its form; its files are below it
    page_url: str  # where a browser without JavaScript goes once it has answered
    by_link: bool = False
    offer: dict[str, Any] | None = None  # the ways to become known, where a link is not enough


def html(visit: Visit, form: AnswerForm) -> SafeString:
    return render_to_string("card/card.html", _context(visit, form), visit.http)


def blank_form(visit: Visit, request: Request) -> AnswerForm:
    return AnswerForm(request, QueryDict(), guarded=visit.by_link)


def respond(visit: Visit, request: Request) -> HttpResponse:
    """The card, after doing what a posted form asks. card.js is sent it without a page around."""
    http, recorded, status = visit.http, False, 200
    form = blank_form(visit, request)
    if http.method == "POST":
        try:
            form = AnswerForm(request, http.POST, guarded=visit.by_link)
            recorded = form.submit(visit.responder, http.get_host())
            status = 422 if form.errors else 200
        except Refusal as refusal:
            form.request, status = reading.get(request.pk), refusal.status
            form.refuse(refusal)
    if not is_scripted(http):
        if recorded:
            return HttpResponseRedirect(visit.page_url, status=303)
        context = {"card": html(visit, form), "visit": visit, "asked": form.request}
        return render(http, "card/page.html", context, status=status)
    response = HttpResponse(
        html(visit, blank_form(visit, form.request) if recorded else form), status=status
    )
    if recorded:
        response["Card-Done"] = _summary(form)
    return response


def _summary(form: AnswerForm) -> str:
    if form.button == "end-grant":
        return "The standing approval is revoked"
    ending = ending_of(form.request)
    return ending.title if ending else "Your approval was counted"


def is_scripted(http: HttpRequest) -> bool:
    return http.headers.get("X-Requested-With") == "card"


def _refusal(
    check: Callable[[Request, Responder], object], request: Request, responder: Responder
) -> str:
    try:
        check(request, responder)
    except Forbidden as refusal:
        return refusal.detail
    return ""


def _context(visit: Visit, form: AnswerForm) -> dict[str, Any]:
    request, action = form.request, form.request.action
    context = {
        "visit": visit,
        "form": form,
        "asked": request,
        "files": attachments.listed(request),
        "arguments": values.show(action["arguments"]) if action and action["arguments"] else "",
        "earlier": threads.earlier(request, visit.responder),
        # The agent may have read a shared link. The inbox shows comments among the activity.
        "has_comments": visit.by_link and visit.responder.person is not None,
        "comments_by_people": comments.on(request),
    }
    state = _open_context if request.is_open else _ended_context
    return context | state(visit, request)


def _open_context(visit: Visit, request: Request) -> dict[str, Any]:
    limits = access.limits_of(request)
    votes = answers.votes_of(request) if limits.quorum > 1 else []
    approvers = [vote.name for vote in votes]
    has_voted = visit.responder.name in approvers
    cannot_approve = _refusal(access.check_may_approve, request, visit.responder)
    person = visit.responder.person
    lacks_passkey = limits.require_passkey and person and not passkeys.of(person).exists()
    can_approve = not (cannot_approve or has_voted)
    return {
        "cannot_answer": _refusal(access.check_may_answer, request, visit.responder),
        "cannot_approve": cannot_approve,
        "needs_passkey": limits.require_passkey,
        "lacks_passkey": lacks_passkey,
        "can_approve": can_approve,
        "standing": standing.offer(request, visit.responder) if can_approve else None,
        "can_edit": can_approve and approvals.is_editable(request, limits) and _has_fields(request),
        "quorum": limits.quorum,
        "approvers": approvers,
        "comments": [vote for vote in votes if vote.comment],
        "doubts": (request.rule or {}).get("doubts", {}).items(),
        "has_voted": has_voted,
        "asks_name": visit.responder.source == "reply_link" and not visit.responder.verified,
    }


def _has_fields(request: Request) -> bool:
    action = request.action
    return bool(action and (action["arguments"] or (action["schema"] or {}).get("properties")))


def _ended_context(visit: Visit, request: Request) -> dict[str, Any]:
    context: dict[str, Any] = {"ending": ending_of(request)}
    if request.status == "cancelled":
        context["revision"] = threads.revision(request, visit.responder)
    if reading.approved_arguments(request) is not None:
        may_revoke = not _refusal(access.check_may_revoke, request, visit.responder)
        context["grant"] = grant = Grant.objects.filter(request=request).first()
        context["was_read"] = revoking.was_read_first(request)
        context["can_revoke"] = may_revoke and revoking.is_unspent(request)
        context["can_end_grant"] = may_revoke and grant is not None and grant.state == "active"
    if request.status == "answered":
        response = request.response
        if request.form is not None:
            context["data"] = values.answered(forms.read(request.form), response.data)
        if request.action and response.edited_arguments is not None:
            before = request.action["arguments"]
            context["changes"] = values.changes(before, response.edited_arguments)
    return context
