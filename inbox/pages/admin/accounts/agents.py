"""Settings: agents with their keys and callbacks, and admin tokens."""

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect

from askhuman import wire
from inbox.models import Agent, Key
from inbox.pages.admin import editing, fields, listing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts import keys, owners, people
from inbox.services.common.errors import Invalid
from inbox.services.configuration import config
from inbox.services.delivery import callbacks
from inbox.services.schemas.errors import InvalidField

_MOST_REVOKED = 10  # `askhuman token list` has the rest


class NewAgentForm(forms.Form):
    name = forms.CharField(label="Name of a new agent", max_length=64)

    def issue(self, actor: str) -> str | None:
        if not self.is_valid():
            return None
        try:
            if Agent.objects.filter(name=self.cleaned_data["name"]).exists():
                raise Invalid("This agent exists. Open it to make another key.")
            return keys.issue(self.cleaned_data["name"], actor=actor)
        except Invalid as error:
            self.add_error("name", error.detail)
            return None


class AgentForm(PartForm):
    owner = fields.PersonField(label="A person", required=False)
    team = fields.TeamField(label="Or a team", required=False)
    urls = forms.CharField(
        label="Allowed callback URLs",
        required=False,
        widget=forms.Textarea(attrs={"rows": 3, "class": "code", "spellcheck": "false"}),
        help_text="One a line. Outcomes may be posted to these, and to paths under them.",
    )

    def __init__(self, data: QueryDict | None, agent: Agent) -> None:
        self.agent, self.secret = agent, ""
        owner = {"owner": agent.owner and agent.owner.email, "team": agent.team_id}
        super().__init__(data, {"urls": "\n".join(agent.callback_urls), **owner})

    def part(self) -> object:
        stored = Agent.objects.filter(pk=self.agent.pk)
        return stored.values_list("callback_urls", "owner", "team").get()

    def apply(self, draft: Draft, actor: str) -> None:
        given, stored = self.cleaned_data, Agent.objects.get(pk=self.agent.pk)
        if not stored.personal:
            owner = people.find(given["owner"]) if given["owner"] else None
            owners.set_owner(stored, owner, given["team"], actor=actor)
        urls = given["urls"].split()
        try:
            if urls != stored.callback_urls:
                self.secret = callbacks.allow(self.agent.name, urls, actor=actor)
        except Invalid as error:
            raise InvalidField(["urls"], error.detail) from None


def _keys_of(agent: Agent | None) -> list[Key]:
    theirs = Key.objects.filter(agent=agent, scope=None)
    revoked = theirs.exclude(revoked_at=None).order_by("-revoked_at")[:_MOST_REVOKED]
    return [*theirs.filter(revoked_at=None).order_by("-created_at"), *revoked]


def _revoke(http: SignedInRequest) -> None:
    key_id = wire.storable(http.POST["revoke"])
    keys.revoke(key_id, actor=http.user.email)
    messages.success(http, f"Revoked {key_id}.")


def agent_list(http: SignedInRequest) -> HttpResponse:
    new_key = new_token = None
    # A button that adds no agent keeps the name that was being typed.
    form = NewAgentForm(initial={"name": http.POST.get("name", "")})
    if "revoke" in http.POST:
        _revoke(http)
        if not http.POST.get("name"):
            return redirect(http.get_full_path())
    elif http.POST.get("do") == "token":
        new_token = keys.issue(None, actor=http.user.email)
    elif http.method == "POST":
        form = NewAgentForm(http.POST)
        new_key = form.issue(http.user.email)
    active = Count("keys", filter=Q(keys__revoked_at=None, keys__suspended_at=None))
    agents = Agent.objects.select_related("owner").annotate(active_keys=active).order_by("name")
    for word in listing.search_words(http):
        agents = agents.filter(name__icontains=word)
    return editing.page(
        http,
        "accounts/agents",
        NewAgentForm() if new_key else form,
        new_key=new_key,
        new_name=new_key and form.cleaned_data["name"],
        new_token=new_token,
        page=listing.page_of(http, agents),
        keys=_keys_of(None),
        base_url=config.public_url(),
    )


def agent(http: SignedInRequest, agent_id: int) -> HttpResponse:
    found = get_object_or_404(Agent, pk=agent_id)
    action, actor = http.POST.get("do"), http.user.email
    form = AgentForm(editing.posted(http), found)
    secret = new_key = None
    if action != "save":
        form.keep_typing()
    if "revoke" in http.POST:
        _revoke(http)
        typed = (http.POST.get("urls", "").split(), form["owner"].data, form["team"].data)
        stored = ([one] if one else [] for one in (form.initial["owner"], found.team_id))
        if typed == (found.callback_urls, *stored):
            return redirect(http.path)
    elif action == "key":
        new_key = keys.issue(found.name, actor=actor)
    elif action == "secret":
        secret = callbacks.replace_secret(found, actor=actor)
    elif action == "save" and (done := editing.saved(http, form, "the agent", http.path)):
        if found.callback_secret or not form.secret:
            return done
        secret = form.secret
        found.refresh_from_db()
        form = AgentForm(None, found)
    return editing.page(
        http,
        "accounts/agent",
        form,
        agent=found,
        secret=secret,
        new_key=new_key,
        keys=_keys_of(found),
        base_url=config.public_url(),
    )
