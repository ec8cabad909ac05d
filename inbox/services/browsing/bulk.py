"""Finds the requests of a folded row, and decides several of them with one press."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from askhuman import text, wire
from inbox.models import Event, EventType, Person, Request, Vote
from inbox.services.browsing import comparing, triage
from inbox.services.common.errors import Forbidden, Invalid, NotFound, Refusal
from inbox.services.configuration import config
from inbox.services.lifecycle import access, answers, reading
from inbox.services.lifecycle.access import Responder

# Bounds what one page reads. Attachments count, as they do for quotas.
_MOST_BYTES = 8 * wire.MAX_BODY_BYTES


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


def like(request: Request, person: Person, tab: triage.Tab) -> list[str]:
    """The ids of the requests in this person's tab that are like this one, most urgent first."""
    likeness = triage.likeness_of(request)
    if likeness is None:
        raise NotFound("Only requests to run an action are decided together.")
    entries = triage.tabs_of(triage.Viewer.of(person, config.current()))[tab]
    return [entry.id for entry in entries if entry.likeness == likeness]


def table(ids: Sequence[str], responder: Responder) -> Table:
    requests = _first_of(ids)
    found = Table(comparing.compare(requests), len(ids), {}, {})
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


def _first_of(ids: Sequence[str]) -> list[Request]:
    wanted = Request.objects.filter(pk__in=ids[: triage.MOST_ROWS])
    sizes = {str(pk): size for pk, size in wanted.values_list("pk", "size")}
    taken = list(_within_size([one for one in ids if one in sizes], sizes))
    found = {
        str(one.pk): one for one in Request.objects.select_related("agent").filter(pk__in=taken)
    }
    return [found[one] for one in taken if one in found]


def _within_size(ids: list[str], sizes: dict[str, int]) -> Iterator[str]:
    room = _MOST_BYTES
    for one in ids:
        # No request holds more than a body; the rest of its size is files, which are not read.
        room -= min(sizes[one], wire.MAX_BODY_BYTES)
        if room >= 0:
            yield one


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
