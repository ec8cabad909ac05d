"""How a request ended, in the words of its receipt."""

from dataclasses import dataclass

from adapters import registry
from askhuman import wire
from inbox.models import EventType, Request

_SOURCES = {
    "inbox": "in the inbox",
    "reply_link": "through a reply link",
    "admin": "with an admin token",
    "terminal": "in a terminal",
}


@dataclass(frozen=True)
class Ending:
    state: str  # also names its colour
    title: str
    detail: str
    words: str = ""  # the answer, note or reason


def ending_of(request: Request) -> Ending | None:
    if request.revoked_at:
        return _revoked(request)
    if request.status == "answered":
        return _answered(request)
    if request.status == "cancelled":
        return _cancelled(request)
    if request.status == "expired":
        nothing = "approved" if request.kind == "approval" else "decided"
        return Ending("expired", "Expired", f"Nobody answered in time, so nothing was {nothing}.")
    return None


def without_details(request: Request) -> str:
    """Completes "This request …" for someone who may not read it, and so hides the verdict."""
    if request.status == "answered":
        return "was answered"
    if request.status == "cancelled":
        return f"was {_cancelled(request).title.lower()}"
    return "has expired" if request.status == "expired" else ""


def _revoked(request: Request) -> Ending:
    event = request.events.filter(type=EventType.REQUEST_REVOKED).first()
    who, reason = (event.actor, event.detail["reason"]) if event else ("a person", "")
    approvers = ", ".join(request.response.approvers) or request.response.respondent
    given = "automatically" if request.response.source == "policy" else f"by {approvers}"
    detail = f"By {who}, before the agent redeemed it. It had been approved {given}."
    return Ending("revoked", "Approval taken back", detail, reason)


def _answered(request: Request) -> Ending:
    response = request.response
    state = wire.decision_of(response.approved)
    title = state.capitalize() + ("" if response.edited_arguments is None else " with changes")
    if response.grant_id:
        return Ending(state, title, f"Automatically, by {response.respondent}.")
    if response.source == "policy":
        return Ending(state, title, f"By the rule {response.respondent}; nobody was asked.")
    name = response.respondent + ("" if response.verified else " (not verified)")
    where = _SOURCES.get(response.source) or registry.source_in_words(response.source)
    detail = f"By {name}, {where}."
    if len(response.approvers) > 1:
        detail = f"By {', '.join(response.approvers[:-1])} and {response.approvers[-1]}."
    if response.repeat_of:
        title = "Rejected automatically"
        detail = f"Nobody saw this request. It repeats one that {name} had just rejected."
    words = "" if response.answer == response.selected_option else response.answer
    if response.repeat_of and words:
        words = f"The reason given then: {words}"
    return Ending(state, title, detail, words)


def _cancelled(request: Request) -> Ending:
    assert request.cancellation
    by, reason = request.cancellation["by"], request.cancellation["reason"]
    if by == "person":
        event = request.events.filter(type=EventType.REQUEST_CANCELLED).first()
        who = event.actor if event else "a person"
        if request.cancellation.get("question"):
            return Ending("sent-back", "Sent back", f"By {who}, with a question.", reason)
        return Ending("dismissed", "Dismissed", f"By {who}, without an answer.", reason)
    who = "The agent" if by == "agent" else "The service"
    detail = f"{who} withdrew this request, so it needs no answer."
    return Ending("withdrawn", "Withdrawn", detail, reason)
