"""Conversations as chats. A page stays current by asking for itself again, as a long poll."""

import hashlib
from collections.abc import Iterable
from datetime import timedelta
from itertools import pairwise
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods

from askhuman import wire
from inbox.models import Agent, Message, Request
from inbox.pages import card, errors
from inbox.pages.card.endings import ending_of
from inbox.pages.guards import SignedInRequest, signed_in
from inbox.runtime import events
from inbox.runtime.waiting import Pending
from inbox.services.common.errors import Invalid, NotFound
from inbox.services.conversations import conversations, writing
from inbox.services.conversations.conversations import Conversation, Turn
from inbox.services.lifecycle import access, reading
from inbox.services.lifecycle.access import Responder

_PAGE_SIZE = 50
# Also how late a page can be for a change that has no event, or whose event was lost.
_POLL_SECONDS = 5
# In characters of plain text. A line or a table's cell takes as long to set as several of them.
_MARKDOWN_ROOM, _ALWAYS_SET, _CELL_COST = 100_000, 1000, 20
_INSTANT = timedelta(microseconds=1)


class _Unchanged(HttpResponse):
    """Parks the page's poll. The view runs again after `change`."""

    def __init__(self, change: events.Change) -> None:
        super().__init__(status=204)
        self.pending = Pending(change, _POLL_SECONDS)


class _Text(forms.CharField):
    def to_python(self, value: Any) -> str:
        return wire.storable(super().to_python(value) or "").replace("\r\n", "\n")


class MessageForm(forms.Form):
    text = _Text(max_length=wire.MAX_MESSAGE_CHARACTERS, required=False)
    ends = forms.BooleanField(required=False)
    # New each time that the form is drawn, so that a double press sends once.
    key = forms.SlugField(max_length=32)

    def clean(self) -> None:
        if self.cleaned_data.get("text") == "" and not self.cleaned_data["ends"]:
            self.add_error("text", "Write a message first.")


class FirstMessageForm(MessageForm):
    agent = forms.ModelChoiceField(Agent.objects.all())


def _url(agent: Agent, name: str | None, **query: object) -> str:
    return f"{reverse('conversation', args=[agent.pk])}?{urlencode({'name': name, **query})}"


def _write(http: SignedInRequest, conversation: Conversation, form: MessageForm) -> HttpResponse:
    text, ends, key = (form.cleaned_data[name] for name in ("text", "ends", "key"))
    key = _digest([http.user.pk, key, text, ends])
    writing.write(conversation, Responder.in_browser(http.user), text, ends=ends, key=key)
    if errors.prefers_json(http):
        return JsonResponse({"summary": "Sent."})
    return HttpResponseRedirect(_url(conversation.agent, conversation.name), status=303)


def _digest(values: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(values)).encode()).hexdigest()[:16]


def _page(http: SignedInRequest, template: str, form: MessageForm, **context: Any) -> HttpResponse:
    context |= {"form": form, "key": conversations.new_name()}
    return render(http, f"conversations/{template}", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@signed_in
def index(http: SignedInRequest) -> HttpResponse:
    form = FirstMessageForm(http.POST or None)
    if form.is_valid():
        agent, key = form.cleaned_data["agent"], form.cleaned_data["key"]
        name = f"chat-{_digest([http.user.pk, key, form.cleaned_data['text'], agent.pk])[:12]}"
        return _write(http, conversations.named(agent, name, http.user), form)
    found, earlier = conversations.latest_turns(
        http.user, limit=_PAGE_SIZE, cursor=http.GET.get("cursor")
    )
    version = _digest((turn.pk, vars(turn)["is_waiting"]) for turn in found)
    if http.GET.get("seen") == version:
        return _Unchanged(events.Change("conversation"))  # never announced: the list is not urgent
    rows = [{"turn": turn, "url": _url(turn.agent, turn.conversation)} for turn in found]
    agents = access.agents_run_by(http.user).order_by("name")
    return _page(
        http, "index.html", form, rows=rows, earlier=earlier, version=version, agents=agents
    )


@require_http_methods(["GET", "HEAD", "POST"])
@signed_in
def chat(http: SignedInRequest, agent_id: int) -> HttpResponse:
    name = wire.storable(http.GET.get("name", ""))
    conversation = conversations.get(get_object_or_404(Agent, pk=agent_id), name, http.user)
    form = MessageForm(http.POST or None)
    if form.is_valid():
        return _write(http, conversation, form)
    if form.errors and errors.prefers_json(http):
        raise Invalid(" ".join(str(problems[0]) for problems in form.errors.values()))
    cursor = http.GET.get("cursor")
    found, earlier = conversations.turns(conversation, limit=_PAGE_SIZE, cursor=cursor)
    asked = None if cursor else _open_request(conversation, http.GET.get("request", ""))
    votes = asked and asked.kind == "approval" and asked.votes.count()
    version = _digest(
        [asked and asked.pk, votes, *((one.subject.pk, _state(one)) for one in found)]
    )
    if http.GET.get("seen") == version:
        return _Unchanged(events.conversation_change(agent_id, name))
    return _page(
        http,
        "chat.html",
        form,
        conversation=conversation,
        url=_url(conversation.agent, name),
        turns=_all_shown(found),
        asked=asked,
        card=asked and card.html(http, asked),
        may_write=access.may_write(http.user, conversation.agent, name),
        ending=conversation.ending(),
        earlier=earlier,
        is_latest=not cursor,
        version=version,
    )


def _open_request(conversation: Conversation, preferred_id: str) -> Request | None:
    """The one that is shown in full: the one that was picked, or else the oldest."""
    ids = list(conversation.requests.open().order_by("created_at").values_list("pk", flat=True))
    chosen = next((one for one in ids if str(one) == preferred_id), ids[0] if ids else None)
    return reading.get(chosen) if chosen else None


def _state(turn: Turn) -> str:
    """All that can change about a turn."""
    if isinstance(turn.subject, Request):
        return f"{turn.part} {turn.subject.status}"
    return str(turn.subject.received_at is not None)


def _all_shown(found: list[Turn]) -> list[dict[str, Any]]:
    """Setting Markdown is slow. So once a page has enough, earlier long messages are only begun."""
    shown = [_shown(turn, before) for before, turn in pairwise([None, *found]) if turn]
    room = _MARKDOWN_ROOM
    for one in reversed(shown):
        message = one.get("message")
        if message is None or message.author != "agent":
            continue
        cost = len(message.text) + _CELL_COST * sum(map(message.text.count, "|\n"))
        if cost <= _ALWAYS_SET:
            continue
        if cost > room and room < _MARKDOWN_ROOM:
            # The page that ends with it.
            one["whole_at"] = reading.cursor_at(message.created_at + _INSTANT, message.pk)
        else:
            room -= cost
    return shown


def _shown(turn: Turn, before: Turn | None) -> dict[str, Any]:
    subject = turn.subject
    if isinstance(subject, Message):
        return {"id": subject.pk, "state": _state(turn), "message": subject}
    return {
        "id": f"{subject.pk}-ending" if turn.part == "ending" else subject.pk,
        "state": _state(turn),
        "asked": subject,
        "shows_question": turn.part != "ending",
        "ending": None if turn.part == "question" else ending_of(subject),
        "is_apart": turn.part == "ending" and (before is None or before.subject != subject),
    }


@signed_in
def conversation_of(http: SignedInRequest, request_id: str) -> HttpResponse:
    asked = reading.get(request_id, access.visible_to(http.user))
    if asked.conversation is None:
        raise NotFound("This request is part of no conversation.")
    return HttpResponseRedirect(_url(asked.agent, asked.conversation, request=asked.pk))


urlpatterns = [
    path("conversations", index, name="conversations"),
    path("conversations/<int:agent_id>", chat, name="conversation"),
    path("requests/<str:request_id>/conversation", conversation_of, name="conversation_of"),
]
