"""Settings: the MCP servers behind the gateway, and what happens to each of their tools."""

import glob
import threading
from fnmatch import fnmatchcase
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from askhuman import wire
from inbox.pages.admin import editing, listing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.guards import SignedInRequest
from inbox.services.common.errors import Invalid, NotFound, Unavailable
from inbox.services.configuration import config, upstreams
from inbox.services.configuration.config_schema import Rule
from inbox.services.configuration.upstreams import Upstream

_EFFECTS = ("allow", "ask", "deny")
# An upstream may take its time, and every page shares the threads that wait for it.
_listings_at_once = threading.BoundedSemaphore(2)


class UpstreamForm(PartForm):
    name = forms.RegexField(
        f"^{wire.UPSTREAM_NAME}$",
        strip=True,
        help_text="Agents connect to /mcp/NAME. Rules know its tool t as the action NAME.t.",
        error_messages={"invalid": wire.UPSTREAM_NAME_ADVICE},
    )
    url = forms.CharField(
        label="URL",
        help_text="The server's Streamable HTTP endpoint.",
        widget=forms.TextInput({"placeholder": "https://mcp.example.com/mcp", "inputmode": "url"}),
    )
    headers = forms.CharField(
        label="Credentials (optional)",
        required=False,
        help_text="Headers, one a line. They are stored encrypted, and never shown again.",
        widget=forms.Textarea(
            {"rows": 2, "class": "code", "spellcheck": "false"}
            | {"placeholder": "Authorization: Bearer …"}
        ),
    )
    agents = forms.CharField(
        label="Agents that may use it (optional)",
        required=False,
        help_text="Names, with commas between them. Empty for every agent.",
    )
    open_to_members = forms.BooleanField(
        label="With no names above, also let members' personal agents in",
        required=False,
        help_text="A member then approves their own agent's calls, unless a rule names a route.",
    )
    hold_seconds = forms.FloatField(
        label="Seconds to hold a call",
        help_text="While a person decides. Keep it under the host's time-out.",
    )
    timeout_seconds = forms.FloatField(
        label="Seconds of silence to allow", help_text="While a tool runs."
    )

    def __init__(self, data: QueryDict | None, name: str) -> None:
        self.upstream_name = name
        self.saved = config.current().upstreams.get(name)
        upstream = self.saved or Upstream(url="")
        shown = upstreams.masked(upstream)
        initial = {
            "name": name,
            "url": shown["url"],
            "headers": "\n".join(map(": ".join, shown.get("headers", {}).items())),
            "agents": ", ".join(upstream.agents or ()),
            "open_to_members": upstream.open_to_members,
            "hold_seconds": f"{upstream.hold_seconds:g}",
            "timeout_seconds": f"{upstream.timeout_seconds:g}",
        }
        super().__init__(data, initial)
        self.fields["name"].disabled = bool(name)

    def part(self) -> object:
        upstream = config.current().upstreams.get(self.upstream_name)
        return upstream and upstream.model_dump()

    def clean_name(self) -> Any:
        if not self.upstream_name and self.cleaned_data["name"] in config.current().upstreams:
            raise forms.ValidationError("Another server has this name.")
        return self.cleaned_data["name"]

    def clean_headers(self) -> dict[str, str]:
        lines = [line for line in self.cleaned_data["headers"].splitlines() if line.strip()]
        if not all(":" in line for line in lines):
            raise forms.ValidationError(
                "Write each as Name: value, such as Authorization: Bearer x."
            )
        pairs = (line.partition(":") for line in lines)
        return {name.strip(): value.strip() for name, _, value in pairs}

    def clean_agents(self) -> list[str] | None:
        names = [name.strip() for name in self.cleaned_data["agents"].split(",") if name.strip()]
        is_closed = self.saved is not None and self.saved.agents == []  # a file can say "nobody"
        return names if names or is_closed else None

    def apply(self, draft: Draft, actor: str) -> None:
        name = self.cleaned_data["name"]
        self.path = ("upstreams", name)
        draft["upstreams"][name] = {one: self.cleaned_data[one] for one in Upstream.model_fields}

    def remove(self, draft: Draft) -> None:
        draft["upstreams"].pop(self.upstream_name, None)


def _covering(rules: list[Rule], action: str) -> list[Rule]:
    return [rule for rule in rules if fnmatchcase(action, rule.action)]


def _is_general(rule: Rule) -> bool:
    return rule.when is None and rule.agent is None


def _with_effect(rules: list[Any], action: str, effect: str) -> list[Any]:
    """The rules, with one that gives this action this effect."""
    covering = _covering([rule for rule in rules if isinstance(rule, Rule)], action)
    deciding = next(filter(_is_general, covering), None)
    own = deciding if deciding and deciding.action == glob.escape(action) else None
    taken = {rule.name if isinstance(rule, Rule) else rule["name"] for rule in rules}
    names = (action[:190], *(f"{action[:190]} {count}" for count in range(2, len(rules) + 3)))
    name = own.name if own else next(one for one in names if one not in taken)
    rule = {"name": name, "action": glob.escape(action), "effect": effect}
    if deciding:
        kept = {"cost", "data_sensitivity", "route"} - ({"route"} if effect != "ask" else set())
        rule |= deciding.model_dump(include=kept, exclude_none=True)
    # Narrower rules go on deciding their calls, unless the tool is denied outright.
    before = covering[0] if covering and effect == "deny" else deciding
    place = rules.index(before) if before else len(rules)
    return [one for one in (*rules[:place], rule, *rules[place:]) if one is not own]


class ToolsForm(PartForm):
    """Sends each tool's effect as it was shown and as it is wanted. Only changes become rules."""

    def __init__(self, data: QueryDict | None, name: str) -> None:
        self.upstream_name = name
        super().__init__(data, {})

    def part(self) -> object:
        return self.upstream_name

    def chosen(self) -> dict[str, str]:
        """The effects that were changed, by tool."""
        found = {}
        for field, shown in self.data.items():
            tool = field.removeprefix("was:")
            if tool != field and (wanted := self.data.get(f"tool:{tool}", shown)) != shown:
                found[tool] = wanted
        return found

    def apply(self, draft: Draft, actor: str) -> None:
        for tool, effect in self.chosen().items():
            if effect not in _EFFECTS:
                raise Invalid("Choose Allow, Ask or Deny.")
            draft["rules"] = _with_effect(draft["rules"], f"{self.upstream_name}.{tool}", effect)


def _tool_row(name: str, tool: dict[str, Any], chosen: dict[str, str]) -> dict[str, Any]:
    covering = _covering(config.current().rules, f"{name}.{tool['name']}")
    deciding = next(filter(_is_general, covering), None)
    effect = deciding.effect if deciding else "ask"
    return {
        **tool,
        "effect": effect,
        "chosen": chosen.get(tool["name"], effect),
        "rule": deciding,
        "narrower": covering[: covering.index(deciding)] if deciding else covering,
    }


def _tools_of(upstream: Upstream) -> list[dict[str, Any]]:
    from inbox.services.configuration import upstream_tools  # slow to load

    if not _listings_at_once.acquire(blocking=False):
        raise Unavailable("Other servers are still being asked. Try again in a moment.")
    try:
        return upstream_tools.listed(upstream)
    finally:
        _listings_at_once.release()


def _saved(name: str) -> Upstream:
    if upstream := config.current().upstreams.get(name):
        return upstream
    raise NotFound("No server has this name. It may have been deleted.")


def _tools_url(name: str) -> str:
    return f"{reverse('settings_upstream_tools')}?name={name}"


def upstream_list(http: SignedInRequest) -> HttpResponse:
    words = listing.search_words(http)
    rows = [
        {**upstreams.masked(upstream), "name": name, "is_limited": upstream.agents is not None}
        for name, upstream in config.current().upstreams.items()
        if listing.matches(words, name)
    ]
    return editing.page(http, "gateway", page=listing.page_of(http, rows))


def upstream(http: SignedInRequest) -> HttpResponse:
    name = http.GET.get("name", "")
    if name and not editing.was_opened(http):
        _saved(name)
    form = UpstreamForm(editing.posted(http), name)
    name = name or http.POST.get("name", "").strip()
    then = "settings_gateway" if http.POST.get("do") == "delete" else _tools_url(name)
    done = editing.saved(http, form, f"the server {name}", then)
    return done or editing.page(http, "upstream", form)


def tools(http: SignedInRequest) -> HttpResponse:
    name = http.GET.get("name", "")
    saved, form = _saved(name), ToolsForm(editing.posted(http), name)
    if form.is_bound and form.save(http.user.email):
        messages.success(http, f"Saved the rules for {name}.")
        return redirect(_tools_url(name))
    rows, problem, chosen = [], "", form.chosen()
    try:
        rows = [_tool_row(name, tool, chosen) for tool in _tools_of(saved)]
    except Unavailable as error:
        problem = error.detail
    return editing.page(
        http,
        "upstream_tools",
        form,
        name=name,
        address=f"{config.public_url()}/mcp/{name}",
        rows=rows,
        effects=_EFFECTS,
        problem=problem,
    )
