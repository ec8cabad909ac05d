"""Finds the requests of a folded row, and decides several of them with one press."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from askhuman import text, wire
from inbox.models import Event, EventType, Person, Request, Vote
from inbox.models.request import RequestQuerySet
from inbox.models.sql import sizes
from inbox.services.browsing import comparing, listing, triage
from inbox.services.common.errors import Forbidden, Invalid, NotFound, Refusal
from inbox.services.configuration import config
from inbox.services.lifecycle import access, answers, reading
from inbox.services.lifecycle.access import Responder

_MOST_BYTES = 2 * sizes.BATCH_BYTES  # that one page reads
_REQUEST_BYTES = sizes.of("question", "context", "metadata", "action")


class Table(NamedTuple):
    comparison: comparing.Comparison
    total: int  # like requests in the tab, of which the table has the most urgent
    cannot_decide: dict[str, str]  # why not, by id
    cannot_approve: dict[str, str]


@dataclass
class Outcome:
    ended: int = 0
    votes: int = 0  # approvals that wait for those of others
    refused: dict[str, list[str]] = field(default_factory=dict)  # the questions, by cause


def table(first: Request, person: Person, tab: triage.Tab) -> Table:
    """The requests in this person's tab that are like this one, most urgent first."""
    if first.action_name is None:
        raise NotFound("Only requests to run an action are decided together.")
    like = listing.Inbox(triage.Viewer.of(person, config.current())).like(first, tab)
    requests, responder = _first_of(like), Responder.in_browser(person)
    found = Table(comparing.compare(requests), like.count(), {}, {})
    commented = _commented([request.pk for request in requests], responder)
    for line in found.comparison.lines:
        request, pk = line.request, str(line.request.pk)
        try:
            limits = access.check_may_answer(request, responder)
            if reason := _only_on_its_card(request, commented) or line.left_out:
                raise Forbidden(f"{reason} Open it to decide.")
        except Forbidden as refusal:
            found.cannot_decide[pk] = refusal.detail
            continue
        try:
            access.check_may_approve(request, responder, limits)
            if limits.require_passkey:
                raise Forbidden("An approval takes your passkey. Open it to approve.")
        except Forbidden as refusal:
            found.cannot_approve[pk] = refusal.detail
    return found


def _first_of(like: RequestQuerySet) -> list[Request]:
    ids, _ = sizes.first_batch(like, _REQUEST_BYTES, triage.MOST_ROWS, _MOST_BYTES)
    found = Request.objects.select_related("agent").in_bulk(ids)
    return [found[one] for one in ids if one in found]


def _commented(ids: Collection[Any], responder: Responder) -> set[str]:
    votes = Vote.objects.filter(request__in=ids).exclude(comment="")
    others = votes.exclude(person__email=responder.name)
    comments = Event.objects.filter(request__in=ids, type=EventType.REQUEST_COMMENTED)
    found = others.values_list("request").union(comments.values_list("request"))
    return {str(pk) for (pk,) in found}


def _only_on_its_card(request: Request, commented: set[str]) -> str:
    """What a person must know before they decide, and no table shows."""
    assert request.action
    if (request.rule or {}).get("doubts"):
        return "A rule could not check its arguments."
    if request.follows:
        return "It revises an earlier request."
    if str(request.pk) in commented:
        return "Someone has left a comment on it."
    if text.mask_secrets(request.action["arguments"]) != request.action["arguments"]:
        return "It holds a secret, which the table masks."
    return ""


def decide(
    ids: Sequence[str], shown: Collection[str], reply: wire.Reply, person: Person
) -> Outcome:
    """Answer each request by itself. `shown` are those that this person's table showed whole."""
    if not set(shown).issuperset(ids):
        raise Invalid("Only rows that the table showed whole can be decided together.")
    responder, outcome = Responder.in_browser(person), Outcome()
    visible = set(
        map(str, access.visible_to(person).filter(pk__in=ids).values_list("pk", flat=True))
    )
    commented = _commented(ids, responder)
    for pk in dict.fromkeys(ids):
        question = ""
        try:
            if pk not in visible:
                raise NotFound("This request is no longer yours to see.")
            request = reading.get(pk)
            question = request.question
            if request.is_open and (reason := _only_on_its_card(request, commented)):
                raise Forbidden(f"{reason} Open it to decide.")
            is_vote = answers.answer(request, reply, responder).is_open
        except Refusal as refusal:
            outcome.refused.setdefault(refusal.detail, []).append(question)
        else:
            outcome.votes += is_vote
            outcome.ended += not is_vote
    return outcome
