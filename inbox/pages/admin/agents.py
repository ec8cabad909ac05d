"""Settings: agents with their keys and callbacks, and admin tokens."""

from django import forms
from django.contrib import messages
from django.db.models import Count, F, Q, QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect

from askhuman import wire
from inbox.models import Agent, Key
from inbox.pages.admin import editing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts import keys
from inbox.services.common.errors import Invalid
from inbox.services.configuration import config
from inbox.services.delivery import callbacks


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


class CallbacksForm(PartForm):
    urls = forms.CharField(
        label="Allowed callback URLs",
        required=False,
        widget=forms.Textarea(attrs={"rows": 3, "class": "code", "spellcheck": "false"}),
        help_text="One a line. Outcomes may be posted to these, and to paths under them.",
    )

    def __init__(self, data: QueryDict | None, agent: Agent) -> None:
        self.agent, self.secret = agent, ""
        super().__init__(data, {"urls": "\n".join(agent.callback_urls)})

    def part(self) -> object:
        return Agent.objects.get(pk=self.agent.pk).callback_urls

    def apply(self, draft: Draft, actor: str) -> None:
        urls = self.cleaned_data["urls"].split()
        try:
            if urls != self.part():
                self.secret = callbacks.allow(self.agent.name, urls, actor=actor)
        except Invalid as error:
            raise Invalid(f"urls: {error.detail}") from None


def _keys_of(agent: Agent | None) -> QuerySet[Key]:
    active_first = F("revoked_at").desc(nulls_first=True)
    return Key.objects.filter(agent=agent).order_by(active_first, "-created_at")


def _revoke(http: SignedInRequest) -> HttpResponse:
    key_id = wire.storable(http.POST["revoke"])
    keys.revoke(key_id, actor=http.user.email)
    messages.success(http, f"Revoked {key_id}.")
    return redirect(http.get_full_path())


def agent_list(http: SignedInRequest) -> HttpResponse:
    if "revoke" in http.POST:
        return _revoke(http)
    wants_token = http.POST.get("do") == "token"
    form = NewAgentForm(None if wants_token else editing.posted(http))
    active = Count("keys", filter=Q(keys__revoked_at=None))
    return editing.page(
        http,
        "agents",
        form,
        new_key=form.issue(http.user.email),
        new_token=keys.issue(None, actor=http.user.email) if wants_token else None,
        agents=Agent.objects.annotate(active_keys=active).order_by("name"),
        keys=_keys_of(None),
        base_url=config.public_url(),
    )


def agent(http: SignedInRequest, agent_id: int) -> HttpResponse:
    found = get_object_or_404(Agent, pk=agent_id)
    if "revoke" in http.POST:
        return _revoke(http)
    action, actor = http.POST.get("do"), http.user.email
    form = CallbacksForm(http.POST if action == "save" else None, found)
    secret = callbacks.replace_secret(found, actor=actor) if action == "secret" else None
    if done := editing.saved(http, form, "the callback URLs", http.path):
        if found.callback_secret or not form.secret:
            return done
        secret = form.secret
        found.refresh_from_db()
        form = CallbacksForm(None, found)
    return editing.page(
        http,
        "agent",
        form,
        agent=found,
        secret=secret,
        new_key=keys.issue(found.name, actor=actor) if action == "key" else None,
        keys=_keys_of(found),
        base_url=config.public_url(),
    )
