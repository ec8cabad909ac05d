"""The one way to answer, whichever entry point the answer came by."""

from django.db import transaction

from askhuman import wire
from inbox.models import EventType, Request, Response, Vote, prepared
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Invalid
from inbox.services.lifecycle import access, approvals, outbox, settling
from inbox.services.lifecycle.access import Responder
from inbox.services.schemas import json_schemas


def answer(request: Request, reply: wire.Reply, responder: Responder) -> Request:
    """Authorise, validate and record a reply to a request from `reading.get`.

    The request that comes back is still pending if this was one vote of several. Raises
    Forbidden, Invalid, or `settling.Ended` if something else won.
    """
    limits = access.check_may_answer(request, responder)
    if not request.is_open:
        raise settling.Ended(request)
    response = _response(request, reply, responder)
    if response.approved:
        access.check_may_approve(request, responder)
        response.approvers = [responder.name]
        response.edited_arguments = approvals.checked_edit(request, reply.arguments, limits)
    with transaction.atomic():
        if response.approved and limits.quorum > 1:
            response.approvers = _vote(request, response, responder, limits.quorum)
            if len(response.approvers) < limits.quorum:
                return request
        won = record(request, response)
    if not won:
        raise settling.Ended(settling.current(request.pk))
    deliveries_changed = request.callback_url or outbox.may_have_notices(request)
    return settling.current(request.pk) if deliveries_changed else request


def dismiss(request: Request, responder: Responder, reason: str) -> Request:
    """End a request without answering it. The agent sees a cancellation, not a rejection."""
    access.check_may_answer(request, responder)
    return settling.cancel(request, by="person", actor=responder.name, reason=reason)


def record(request: Request, response: Response) -> bool:
    """Make this the request's answer, unless it has ended. Call it in a transaction."""
    if not settling.settle(request, "answered"):
        return False
    response.request = request
    prepared.insert(response)
    detail = {
        "source": response.source,
        "verified": response.verified,
        "answer": response.answer,
        "selected_option": response.selected_option,
        "approved": response.approved,
        "approvers": response.approvers or None,
        "data": response.data,
        "action": request.action and {key: request.action[key] for key in ("name", "arguments")},
        "edited_arguments": response.edited_arguments,
        "repeat_of": response.repeat_of and str(response.repeat_of),
    }
    given = {name: value for name, value in detail.items() if value is not None}
    audit.record(EventType.REQUEST_ANSWERED, response.respondent, request, **given)
    return True


def approvers_of(request: Request) -> list[str]:
    """Whose votes count at this moment: someone since disabled or taken off the route does not."""
    votes = request.votes.select_related("person").order_by("pk")
    return [
        vote.person.email
        for vote in votes
        if (vote.person.is_admin and vote.person.is_active) or access.is_asked(request, vote.person)
    ]


def _vote(request: Request, response: Response, responder: Responder, quorum: int) -> list[str]:
    settling.lock_open(request)
    _, is_new = Vote.objects.get_or_create(request=request, person=responder.person)
    approvers = approvers_of(request)
    if is_new:
        audit.record(
            EventType.REQUEST_VOTED,
            responder.name,
            request,
            source=responder.source,
            answer=response.answer,
            votes=len(approvers),
            quorum=quorum,
        )
        events.announce("changed", request.pk)
    return approvers


def _response(request: Request, reply: wire.Reply, responder: Responder) -> Response:
    if reply.arguments is not None and not (reply.approved and request.action):
        raise Invalid("arguments can be sent only when approving an action.")
    if reply.data is not None and request.form is None:
        raise Invalid("data answers a form, and this request has none.")
    text = reply.answer if reply.answer.strip() else ""
    option = _chosen_option(request, reply, text)
    if request.form is not None:
        if reply.data is None:
            raise Invalid("data is required, since this request has a form.")
        json_schemas.check_value(request.form, reply.data, "data")
    elif not text and option is None:
        raise Invalid("answer must not be empty.")
    return Response(
        answer=text or option or "",
        selected_option=option,
        approved=reply.approved,
        data=reply.data,
        respondent=responder.name,
        source=responder.source,
        verified=responder.verified,
    )


def _chosen_option(request: Request, reply: wire.Reply, text: str) -> str | None:
    if request.kind == "approval":
        if reply.approved is None:
            raise Invalid("approved is required on an approval, as true or false.")
        option = approvals.option_for(reply.approved)
        if reply.selected_option not in (None, option):
            raise Invalid("selected_option contradicts approved.")
        return option
    if reply.approved is not None:
        raise Invalid("approved is for approvals only.")
    if reply.selected_option is None and (not request.options or (request.allow_other and text)):
        return None
    if not request.options:
        raise Invalid("selected_option cannot be sent, since this request has no options.")
    if reply.selected_option not in request.options:
        raise Invalid(f"selected_option must be one of: {', '.join(request.options)}.")
    return reply.selected_option
