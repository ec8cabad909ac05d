"""The part of a card that gives a standing approval."""

from typing import NamedTuple

from askhuman import wire
from inbox.models import Request
from inbox.services.common.errors import Forbidden, validated
from inbox.services.lifecycle import grants
from inbox.services.lifecycle.access import Responder

_CONVERSATION = "conversation"
_SPANS = {"900": "15 minutes", "3600": "1 hour", "28800": "8 hours", "86400": "1 day"}


class Offer(NamedTuple):
    spans: dict[str, str]
    usual_span: str
    waiting: int  # other open calls of the same tool


def offer(request: Request, responder: Responder) -> Offer | None:
    try:
        grants.check_may_give(request, responder)
    except Forbidden:
        return None
    spans = {seconds: f"For {words}" for seconds, words in _SPANS.items()}
    waiting = grants.waiting_like(request).count()
    if request.conversation is None:
        return Offer(spans, "3600", waiting)
    return Offer(
        {_CONVERSATION: "In this conversation, up to a day", **spans}, _CONVERSATION, waiting
    )


def allowance(scope: str, span: str) -> wire.Allowance:
    """What the form's two fields ask for. Raises Invalid."""
    if span == _CONVERSATION:
        limits = {"seconds": wire.MAX_GRANT_SECONDS, "conversation": True}
    else:
        limits = {"seconds": int(span) if span in _SPANS else 0}
    return validated(wire.Allowance, {"scope": scope, **limits}, ["allow"])
