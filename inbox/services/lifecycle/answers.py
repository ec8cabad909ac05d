"""The one way to answer, whichever entry point the answer came by."""

from functools import partial
from typing import NamedTuple

from django.db import transaction

from askhuman import wire
from askhuman.text import is_blank
from inbox.models import EventType, Grant, Request, Response, Vote
from inbox.models.sql import joining, prepared
from inbox.runtime import events, waiting
from inbox.services.accounts import people
from inbox.services.common import audit
from inbox.services.common.errors import Forbidden, Invalid
from inbox.services.configuration import config
from inbox.services.lifecycle import access, approvals, grants, outbox, reading, settling
from inbox.services.lifecycle.access import Responder
from inbox.services.schemas import json_schemas


class CountedVote(NamedTuple):
    name: str
    comment: str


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
        access.check_may_approve(request, responder, limits)
        response.approvers = [responder.name]
        response.edited_arguments = approvals.checked_edit(request, reply.arguments, limits)
        if limits.require_passkey:
            _check_touch(request, response, responder)
        if request.action:
            response.valid_seconds = config.current().approval_valid_seconds
    people.note_answer(responder.person)
    with joining.atomic():
        transaction.on_commit(partial(_wake_agent, request))  # ahead of the announcement
        grant = grants.prepare(request, response, reply.allow, responder) if reply.allow else None
        if response.approved is False:
            grants.leave_out(request)
        if response.approved and responder.touch:
            passkey, subject = responder.touch
            audit.record(
                EventType.PASSKEY_USED, responder.actor, request, passkey=passkey, signed=subject
            )
        if response.approved and limits.quorum > 1:
            votes = _vote(request, reply, responder, limits.quorum)
            if len(votes) < limits.quorum:
                return request
            response.approvers = [vote.name for vote in votes]
            response.answer = _with_earlier_comments(response.answer, votes, responder)
        won = record(request, response, actor=responder.actor)
        if not won and responder.touch:
            transaction.set_rollback(True)
        if won and response.edited_arguments is not None:
            approvals.guard_edit(request, response.edited_arguments)
        if won and grant:
            grants.start(grant, actor=responder.actor)
        if won and (request.callback_url or outbox.may_have_notices(request)):
            request.outbox = settling.current(request.pk).outbox
    if not won:
        request = settling.current(request.pk)
        if request.is_open:  # its route changed meanwhile
            return answer(request, reply, responder)
        raise settling.Ended(request)
    if grant:
        _settle_covered(grant)
    return request


def _wake_agent(request: Request) -> None:
    if not request.is_open:
        ended = events.Change("ended", str(request.pk))
        waiting.room.wake_with(ended, lambda: reading.to_wire(request).model_dump_json().encode())


def _settle_covered(grant: Grant) -> None:
    for request, response in grants.open_covered(grant):
        with transaction.atomic():
            record(request, response, actor=response.respondent)


def _check_touch(request: Request, response: Response, responder: Responder) -> None:
    subject = approvals.touch_subject(request, response.edited_arguments)
    if responder.touch is None or responder.touch.subject != subject:
        raise Forbidden("This approval takes a touch of your passkey.", code="passkey")


def dismiss(request: Request, responder: Responder, reason: str) -> Request:
    """End a request without answering it. The agent sees a cancellation, not a rejection."""
    access.check_may_answer(request, responder)
    people.note_answer(responder.person)
    return settling.cancel(
        request, by="person", actor=responder.actor, reason=reason, verified=responder.verified
    )


def record(request: Request, response: Response, *, actor: str) -> bool:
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
        "grant": response.grant_id and str(response.grant_id),
        "as": None if response.repeat_of or actor == response.respondent else response.respondent,
    }
    given = {name: value for name, value in detail.items() if value is not None}
    audit.record(EventType.REQUEST_ANSWERED, actor, request, **given)
    return True


def votes_of(request: Request) -> list[CountedVote]:
    """The votes that count at this moment: not that of someone disabled or taken off the route."""
    votes = request.votes.select_related("person").order_by("pk")
    if access.limits_of(request).require_passkey:
        votes = votes.filter(by_passkey=True)
    return [
        CountedVote(vote.person.email, vote.comment)
        for vote in votes
        if access.is_asked(request, vote.person)
    ]


def approvers_of(request: Request) -> list[str]:
    return [vote.name for vote in votes_of(request)]


def _vote(
    request: Request, reply: wire.Reply, responder: Responder, quorum: int
) -> list[CountedVote]:
    locked = settling.lock_open(request)
    comment = _text_of(reply)
    vote, is_new = Vote.objects.get_or_create(
        request=request, person=responder.person, defaults={"comment": comment}
    )
    if responder.touch and not vote.by_passkey:
        vote.by_passkey = is_new = True
        vote.save(update_fields=["by_passkey"])
    adds_comment = bool(comment) and f"\n{comment}\n" not in f"\n{vote.comment}\n"
    if adds_comment:
        vote.comment = f"{vote.comment}\n{comment}".lstrip("\n")
        vote.save(update_fields=["comment"])
    votes = votes_of(locked)
    if is_new or adds_comment:
        audit.record(
            EventType.REQUEST_VOTED,
            responder.actor,
            request,
            source=responder.source,
            answer=comment or approvals.option_for(True),
            votes=len(votes),
            quorum=quorum,
        )
        events.announce("changed", request.pk)
    return votes


def _with_earlier_comments(text: str, votes: list[CountedVote], last: Responder) -> str:
    """An approver's comment may be a condition, so the agent is told every one."""
    comments = [vote for vote in votes if vote.comment]
    if all(vote == (last.name, text) for vote in comments):
        return text
    return "\n".join(f"{vote.name}: {vote.comment}" for vote in comments)


def _text_of(reply: wire.Reply) -> str:
    return "" if is_blank(reply.answer) else reply.answer


def _response(request: Request, reply: wire.Reply, responder: Responder) -> Response:
    if reply.arguments is not None and not (reply.approved and request.action):
        raise Invalid("arguments can be sent only when approving an action.")
    if reply.data is not None and request.form is None:
        raise Invalid("data answers a form, and this request has none.")
    text = _text_of(reply)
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
