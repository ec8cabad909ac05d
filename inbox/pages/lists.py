"""The inbox and the history: a list beside the request that is open."""

import shlex
from typing import Annotated, Any, Literal, get_args
from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe
from pydantic import BaseModel, Field

from askhuman import server_tree, wire
from inbox.models import Agent
from inbox.models.request import RequestQuerySet
from inbox.pages import errors, pane
from inbox.pages.guards import SignedInRequest, signed_in
from inbox.services.browsing import listing, rows, search, triage
from inbox.services.common.errors import validated
from inbox.services.configuration import config
from inbox.services.lifecycle import access, reading, sending_back

PAGE_ROWS = 50
Outcome = Literal[
    "approved",
    "rejected",
    "answered",
    "expired",
    "dismissed",
    "sent back",
    "taken back",
    "withdrawn",
]
_TAB_LABELS: dict[triage.Tab, str] = {
    "mine": "For me",
    "snoozed": "Snoozed",
    "others": "With others",
}


class _Wanted(BaseModel):
    """What the URL asks for."""

    q: Annotated[str, Field(max_length=search.MAX_QUERY_LENGTH), wire.Storable] = ""
    agent: Annotated[str, wire.Storable] = ""
    kind: wire.Kind | None = None
    urgency: wire.Urgency | None = None
    outcome: Outcome | Literal["cancelled"] | None = None
    tab: triage.Tab = "mine"
    show: int = Field(PAGE_ROWS, ge=1, le=triage.MOST_ROWS)
    cursor: str = ""

    @property
    def has_filters(self) -> bool:
        return bool(self.agent or self.kind or self.urgency or self.outcome)

    @property
    def is_narrowed(self) -> bool:
        return self.has_filters or bool(self.q)

    def filtered(self, requests: RequestQuerySet) -> RequestQuerySet:
        if self.agent:
            # By its id, from which the planner can tell a busy agent from a rare one.
            agent = Agent.objects.filter(name=self.agent).first()
            requests = requests.filter(agent=agent) if agent else requests.none()
        if self.outcome in ("approved", "rejected"):
            requests = requests.filter(
                response__approved=self.outcome == "approved", revoked_at=None
            )
        elif self.outcome == "taken back":
            requests = requests.exclude(revoked_at=None)
        elif self.outcome == "sent back":
            requests = requests.filter(sending_back.SENT_BACK, status="cancelled")
        elif self.outcome == "dismissed":
            requests = requests.filter(
                rows.DISMISSED, ~Q(sending_back.SENT_BACK), status="cancelled"
            )
        elif self.outcome == "withdrawn":
            requests = requests.filter(~rows.DISMISSED, status="cancelled")
        elif self.outcome:
            requests = requests.filter(status=self.outcome)
        chosen = {"kind": self.kind, "urgency": self.urgency}
        return requests.filter(**{name: value for name, value in chosen.items() if value})


def _wanted(http: SignedInRequest) -> _Wanted:
    given = {name: str(value).strip() for name, value in http.GET.items()}
    return validated(_Wanted, {name: value for name, value in given.items() if value})


@require_safe
@signed_in
def inbox(http: SignedInRequest, request_id: UUID | None = None) -> HttpResponse:
    wanted = _wanted(http)
    viewer = triage.Viewer.of(http.user, config.current())
    theirs, limit = listing.Inbox(viewer), wanted.show + 1
    if wanted.q:  # whoever searches is after a particular request, so nothing is folded
        matching = search.matcher(wanted.q)
        listed = theirs.unfolded(wanted.tab, limit, lambda some: matching(wanted.filtered(some)))
    else:
        listed = theirs.folded(wanted.tab, limit, wanted.filtered, request_id)
    is_first_run = not (listed or wanted.is_narrowed or viewer.reader.requests().exists())
    context = {
        "section": "inbox",
        "under": reverse("inbox") + "requests/",
        "rows": rows.folded(listed[: wanted.show]),
        "tabs": [(tab, label, theirs.count_rows(tab)) for tab, label in _TAB_LABELS.items()],
        "agents": _agent_names(http, viewer.reader),
        "waiting": theirs.count_rows("mine"),
        "has_more": len(listed) > wanted.show,
        "more": min(wanted.show + 2 * PAGE_ROWS, triage.MOST_ROWS),
        "is_first_run": is_first_run,
        "first_steps": _first_steps() if is_first_run and http.user.is_admin else None,
    }
    return _page(http, "inbox/inbox.html", wanted, request_id, context)


def _first_steps() -> dict[str, str]:
    return {
        "key": f"export ASKHUMAN_API_KEY=$({shlex.quote(server_tree.program_name())} token)",
        "ask": f"curl {config.public_url()}/v1/requests \\\n"
        '  -H "Authorization: Bearer $ASKHUMAN_API_KEY" \\\n'
        """  -d '{"question": "Deploy to production?", "kind": "approval"}'""",
    }


@require_safe
@signed_in
def history(http: SignedInRequest, request_id: UUID | None = None) -> HttpResponse:
    wanted = _wanted(http)
    reader = access.Reader.of(http.user, config.current())
    ended = wanted.filtered(reader.requests().filter(settled_at__isnull=False))
    ended = ended.only("created_at", "settled_at")
    if wanted.q:
        found = search.page(ended, wanted.q, limit=PAGE_ROWS, cursor=wanted.cursor)
    else:
        found = reading.page(ended, limit=PAGE_ROWS, cursor=wanted.cursor, by="settled_at")
    context = {
        "section": "history",
        "under": reverse("history") + "/",
        "rows": rows.rows([request.pk for request in found.items]),
        "next_cursor": found.next_cursor,
        "agents": _agent_names(http, reader),
        "outcomes": get_args(Outcome),
    }
    return _page(http, "inbox/history.html", wanted, request_id, context)


def _page(
    http: SignedInRequest,
    template: str,
    wanted: _Wanted,
    request_id: UUID | None,
    context: dict[str, Any],
) -> HttpResponse:
    query = http.GET.urlencode()
    context |= {
        "wanted": wanted,
        "query": f"?{query}" if query else "",
        "home": reverse(context["section"]),
        "selected": str(request_id),
        "kinds": get_args(wire.Kind),
        "urgencies": get_args(wire.Urgency),
    }
    if request_id:
        context |= pane.context(http, request_id)
    return render(http, template, context)


def _agent_names(http: SignedInRequest, reader: access.Reader) -> list[str]:
    # A script takes only the list from the page.
    return [] if errors.prefers_json(http) else triage.agent_names(reader)
