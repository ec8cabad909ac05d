"""Takes back an approval that the agent has not spent."""

from django.db import transaction

from inbox.models import EventType, Grant, Presence, Request, clock
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Conflict, NotFound
from inbox.services.configuration import revisions
from inbox.services.lifecycle import access, grants, outbox, reading, settling
from inbox.services.lifecycle.access import Responder


def is_unspent(request: Request) -> bool:
    is_approved = reading.approved_arguments(request) is not None
    return is_approved and request.redeemed_at is None and request.revoked_at is None


def was_read_first(request: Request) -> bool:
    """Whether the agent was told of its approval before that was taken back."""
    if request.revoked_at is None:
        return False
    return Presence.objects.filter(pk=request.pk, received_at__lte=request.revoked_at).exists()


def end_grant(request: Request, responder: Responder) -> None:
    """Revoke the standing approval that was given with this request."""
    grant = Grant.objects.filter(request=request).first()
    if grant is None:
        raise NotFound("No standing approval was given with this request.")
    access.check_may_revoke(request, responder)
    grants.revoke(grant, actor=responder.actor)


def revoke(request: Request, responder: Responder, reason: str = "") -> Request:
    """Repeatable. Raises Conflict if the agent spent the approval first.

    A standing approval that was given with it ends even then.
    """
    if reading.approved_arguments(request) is None:
        raise Conflict("This request has no approved action to take back.", code="not_approved")
    access.check_may_revoke(request, responder)
    with transaction.atomic():
        revisions.lock()
        if grant := Grant.objects.filter(request=request).first():
            grants.revoke(grant, actor=responder.actor)
        # Redeeming makes the same conditional update, so exactly one of the two wins.
        unspent = Request.objects.filter(pk=request.pk, redeemed_at=None, revoked_at=None)
        if unspent.update(revoked_at=clock.now()):
            grants.leave_out(request)
            outbox.rewrite_notices(request)
            audit.record(EventType.REQUEST_REVOKED, responder.actor, request, reason=reason)
            events.announce("changed", request.pk)
    request = settling.current(request.pk)
    if request.revoked_at is None:
        raise Conflict("The agent had already used this approval.", code="already_redeemed")
    return request
