"""The table that a folded row opens as, and the form that decides its rows together."""

from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.contrib import messages
from django.core import signing
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils.safestring import SafeString
from django.utils.text import Truncator
from django.views.decorators.http import require_http_methods
from pydantic import BaseModel, Field

from askhuman import text, wire
from askhuman.forms import ABSENT
from inbox.models import Request
from inbox.pages.card import markup, values
from inbox.pages.guards import SignedInRequest, signed_in
from inbox.services.browsing import bulk, comparing, triage
from inbox.services.browsing.comparing import Cell, Line, Part
from inbox.services.common.errors import Invalid, validated
from inbox.services.intake import attachments
from inbox.services.lifecycle import access, reading

_MOST_CAUSES, _MOST_NAMED = 6, 3  # in a report, which must fit in a cookie
_CUT_LENGTH = 60


class _Wanted(BaseModel):
    """What the URL asks for. bulk.js sorts and selects without it."""

    tab: triage.Tab = "mine"
    sort: int | None = Field(None, ge=0)
    descending: bool = False
    select: Literal["all", "usual", "odd", "none"] = "none"


class _Decision(BaseModel):
    verdict: Literal["approve", "reject"]
    answer: wire.Prose = ""
    shown: str


class _Row(NamedTuple):
    id: str
    question: str
    cells: list[tuple[Part, SafeString, Cell]]
    is_odd: bool
    cannot_decide: str
    cannot_approve: str
    is_selected: bool


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def like(http: SignedInRequest, request_id: UUID) -> HttpResponse:
    wanted = validated(_Wanted, http.GET.dict())
    # Whoever opened the table may have lost sight of this one request since, and not of the rest.
    first = reading.get(request_id)
    problem = ""
    if http.method == "POST":
        try:
            _decide(http)
        except Invalid as refusal:
            problem = refusal.detail
        else:
            return HttpResponseRedirect(f"{http.path}?tab={wanted.tab}", status=303)
    table = bulk.table(first, http.user, wanted.tab)
    if not table.comparison.lines:
        if problem:
            messages.error(http, problem)
        return redirect("inbox")
    context = _context(http, table, wanted) | {"problem": problem}
    return render(http, "inbox/bulk.html", context, status=422 if problem else 200)


def _signer(http: SignedInRequest) -> signing.Signer:
    return signing.Signer(salt=f"bulk:{http.user.pk}")


def _decide(http: SignedInRequest) -> None:
    given = validated(_Decision, http.POST.dict())
    try:
        shown = _signer(http).unsign_object(given.shown)
    except signing.BadSignature:
        raise Invalid("This table was not drawn for you. Select the rows again.") from None
    if not (ids := http.POST.getlist("request")):
        raise Invalid("Select at least one row.")
    reply = wire.Reply(approved=given.verdict == "approve", answer=given.answer)
    outcome = bulk.decide(ids, shown, reply, http.user)
    if outcome.ended:
        messages.success(http, f"{wire.decision_of(reply.approved).capitalize()} {outcome.ended}.")
    if outcome.votes:
        messages.success(http, f"Your approval was counted on {outcome.votes}; others must agree.")
    causes = list(outcome.refused.items())
    for cause, questions in causes[:_MOST_CAUSES]:
        messages.warning(http, f"{_not_recorded(len(questions))}{_some_of(questions)}. {cause}")
    if rest := sum(len(questions) for _, questions in causes[_MOST_CAUSES:]):
        messages.warning(http, f"{_not_recorded(rest)} besides, for other reasons.")


def _not_recorded(count: int) -> str:
    return f"Your answer was not recorded on {count} request{pluralize(count)}"


def _some_of(questions: list[str]) -> str:
    named = [f"\u201c{_cut(text.visible(one))}\u201d" for one in questions[:_MOST_NAMED] if one]
    more = " and others" if len(questions) > len(named) else ""
    return f": {', '.join(named)}{more}" if named else ""


def _cut(words: str) -> str:
    return Truncator(words).chars(_CUT_LENGTH)


def _context(http: SignedInRequest, table: bulk.Table, wanted: _Wanted) -> dict[str, Any]:
    comparison = table.comparison
    lines = sorted(comparison.lines, key=lambda line: not line.is_odd)
    if (column := wanted.sort) is not None and column < len(comparison.columns):
        lines.sort(key=lambda line: line.cells[column].rank, reverse=wanted.descending)
    kept = set(http.POST.getlist("request"))
    rows = [_row(line, table, wanted, kept) for line in lines]
    decidable = [row for row in rows if not row.cannot_decide]
    odd = sum(row.is_odd for row in decidable)
    requests = [line.request for line in comparison.lines]
    above = comparison.shared | comparison.usual
    return {
        "section": "inbox",
        "wanted": wanted,
        "first": requests[0],
        "total": table.total,
        "deadline": min(filter(None, (one.expires_at for one in requests)), default=None),
        "quorum": access.limits_of(requests[0]).quorum,
        "shared": [_above(part, value, requests) for part, value in comparison.shared.items()],
        "usual": [_above(part, above[part], requests) for part in comparison.usual],
        "columns": comparison.columns,
        "rows": rows,
        "counts": {"all": len(decidable), "odd": odd, "usual": len(decidable) - odd},
        "can_approve": any(not row.cannot_approve for row in decidable),
        "shown": _signer(http).sign_object([row.id for row in decidable]),
        "note": http.POST.get("answer", ""),
    }


def _above(part: Part, value: Any, requests: list[Request]) -> dict[str, Any]:
    if part.kind == "attachments":
        holder = next(one for one in requests if one.attachments == value)
        return {"part": part, "holder": holder, "files": attachments.listed(holder)}
    return {"part": part, "value": value, "html": _whole(part, value)}


def _row(line: Line, table: bulk.Table, wanted: _Wanted, kept: set[str]) -> _Row:
    pk, columns = str(line.request.pk), table.comparison.columns
    return _Row(
        id=pk,
        question=_cut(line.request.question),
        cells=[
            (part, _html(part, cell), cell) for part, cell in zip(columns, line.cells, strict=True)
        ],
        is_odd=line.is_odd,
        cannot_decide=table.cannot_decide.get(pk, ""),
        cannot_approve=table.cannot_approve.get(pk, ""),
        is_selected=pk in kept or wanted.select in ("all", "odd" if line.is_odd else "usual"),
    )


def _html(part: Part, cell: comparing.Cell) -> SafeString:
    if cell.shown == "here":
        return _whole(part, cell.value)
    words = "as above" if cell.shown == "above" else "not shown"
    return SafeString(f'<span class="absent">{words}</span>')


def _whole(part: Part, value: Any) -> SafeString:
    if part.kind == "argument" or value is ABSENT:
        return values.show(value)
    side = markup.direction(value)
    return SafeString(f'<span class="as-typed" dir="{side}">{markup.text(value)}</span>')
