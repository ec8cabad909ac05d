"""A person's own pages: being away, personal agents, and `askhuman login`."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from askhuman import wire
from inbox.models import Agent, Key, Role
from inbox.pages import reach
from inbox.pages.admin import editing, fields, listing
from inbox.pages.guards import SignedInRequest, View, not_auditors
from inbox.services.accounts import keys, logins, owners, people
from inbox.services.changing import changes
from inbox.services.common.errors import Conflict, Forbidden, Invalid, NotFound
from inbox.services.configuration import config
from inbox.services.lifecycle import access


def _for_people(view: Callable[[SignedInRequest], HttpResponse]) -> View:
    @wraps(view)
    def guarded(http: SignedInRequest) -> HttpResponse:
        if http.user.admin_token_id:
            raise Forbidden("You signed in with an admin token. Sign in as yourself for this.")
        return view(http)

    return not_auditors(guarded)


def _page(http: SignedInRequest, name: str, form: forms.Form, **context: object) -> HttpResponse:
    status = 422 if form.errors else 200
    return render(http, f"personal/{name}.html", {"form": form, **context}, status=status)


class AwayForm(forms.Form):
    until = fields.LocalMomentField(label="Away until")
    timezone = fields.TimeZoneField()
    stand_in = fields.PersonField(
        label="Ask this person instead",
        required=False,
        suggestions="colleagues",
        help_text="They answer in their own name. With nobody, a route goes on to its next step.",
    )


def away(http: SignedInRequest) -> HttpResponse:
    person = http.user
    if http.POST.get("do") == "back":
        with changes.applying(person.email, confirmed=True):
            people.set_away(person, None, None, actor=person.email)
        messages.success(http, "Welcome back. Your requests come to you again.")
        return redirect("away")
    stand_in_email = person.stand_in and person.stand_in.email
    form = AwayForm(editing.posted(http), initial={"stand_in": stand_in_email})
    if form.is_valid():
        given = form.cleaned_data
        until = datetime.fromisoformat(given["until"]).replace(tzinfo=ZoneInfo(given["timezone"]))
        stand_in = people.find(given["stand_in"]) if given["stand_in"] else None
        try:
            with changes.applying(person.email, confirmed=True):
                people.set_away(person, until, stand_in, actor=person.email)
        except Invalid as refusal:
            form.add_error("stand_in" if refusal.code == "stand_in" else "until", refusal.detail)
        else:
            return redirect("away")
    return _page(http, "away", form)


def colleagues(http: SignedInRequest) -> HttpResponse:
    """A member is shown only their teammates, and types any other address in full."""
    among = access.answerers().exclude(pk=http.user.pk)
    if http.user.role == Role.MEMBER:
        configuration = config.current()
        among = among.filter(
            email__in=configuration.members_of(configuration.teams_of(http.user.email))
        )
    return listing.people_suggested(http, among)


class AgentForm(forms.Form):
    name = forms.CharField(
        label="Name of the agent", max_length=24, help_text="Such as laptop. Your address is added."
    )

    def agent_of(self, http: SignedInRequest) -> Agent | None:
        if not self.is_valid():
            return None
        try:
            return owners.personal_agent(http.user, self.cleaned_data["name"])
        except (Invalid, Conflict) as refusal:
            self.add_error("name", refusal.detail)
            return None


def agents(http: SignedInRequest) -> HttpResponse:
    own, actor = http.user.agents.filter(personal=True), http.user.email
    if "revoke" in http.POST:
        key_id = wire.storable(http.POST["revoke"])
        if not Key.objects.filter(pk=key_id, agent__in=own).exists():
            raise NotFound("No agent of yours has this key.")
        keys.revoke(key_id, actor=actor)
        messages.success(http, f"Revoked {key_id}.")
        return redirect("personal_agents")
    if "new_key" in http.POST:
        form, agent = AgentForm(), own.filter(name=wire.storable(http.POST["new_key"])).first()
        if agent is None:
            raise NotFound("You have no agent of this name.")
    else:
        form = AgentForm(editing.posted(http))
        agent = form.agent_of(http)
    new_key = agent and keys.issue(agent.name, actor=actor)
    working = Key.objects.filter(revoked_at=None).order_by("-created_at")
    if http.user.disabled_at:
        working = working.filter(created_at__gt=http.user.disabled_at)
    return _page(
        http,
        "agents",
        AgentForm() if agent else form,
        agents=own.order_by("name").prefetch_related(Prefetch("keys", working, "working_keys")),
        new_key=new_key,
        key_for=agent,
        command=f"askhuman login {config.public_url()}",
    )


def login(http: SignedInRequest) -> HttpResponse:
    challenge = http.GET.get("challenge", "")
    if not re.fullmatch(r"[0-9a-f]{64}", challenge):
        raise NotFound("This link is not whole. Copy all of it from your terminal.")
    form = AgentForm(editing.posted(http), initial={"name": http.GET.get("name", "")[:24]})
    agent = form.agent_of(http)
    return _page(http, "login", form, code=agent and logins.code_for(agent, challenge))


urlpatterns = [
    path("account/reach", _for_people(reach.page), name="reach"),
    path("account/away", _for_people(away), name="away"),
    path("account/colleagues", _for_people(colleagues), name="colleagues"),
    path("account/agents", _for_people(agents), name="personal_agents"),
    path("account/agents/login", _for_people(login), name="agent_login"),
]
