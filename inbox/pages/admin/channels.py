"""Settings: channels. Each form is drawn from its adapter's settings model."""

import threading
from collections import defaultdict
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import yesno
from django.urls import reverse
from django.utils.http import urlencode

from adapters import registry
from adapters.base import Advanced
from askhuman.forms import Field, Unreadable
from inbox.pages.admin import editing, fields, listing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.guards import SignedInRequest
from inbox.services.common.errors import Conflict, Invalid, NotFound
from inbox.services.configuration import channel_settings, config
from inbox.services.configuration.config_schema import BUILT_IN_TYPES, Channel
from inbox.services.delivery import advice, channel_fields, channels

_CHANNELS_A_PAGE = 20  # each costs queries, for its health
# A provider may take its time, and every page shares the threads that wait for it.
_tests_at_once = threading.BoundedSemaphore(2)


def _form_field(field: Field, shown: str, *, secret: bool, optional: bool) -> forms.Field:
    common: dict[str, Any] = {"label": field.label, "help_text": field.description}
    hints = {"placeholder": channel_fields.example_of(field), "spellcheck": "false"}
    if channel_settings.is_reference(shown):
        common["help_text"] = "Read from this variable on the host."
    elif field.kind == "boolean":
        return forms.BooleanField(required=False, initial=shown == "Yes", **common)
    elif field.choices:
        choices = [(label, label) for _, label in field.choices]
        return forms.ChoiceField(choices=choices, initial=shown, **common)
    elif secret:
        common["widget"] = forms.PasswordInput(hints | {"autocomplete": "new-password"}, True)
    if optional and not channel_fields.text_of(field, {}):
        common["label"] += " (optional)"
    common.setdefault("widget", forms.TextInput(hints))
    return forms.CharField(required=field.required, initial=shown, **common)


class ChannelForm(PartForm):
    type = forms.CharField(widget=forms.HiddenInput, required=False)
    id = fields.identifier_field("Routes refer to the channel by this.")
    enabled = forms.BooleanField(label="Switched on", required=False)
    default = forms.BooleanField(label="Use for requests that name no recipient", required=False)

    def __init__(self, data: QueryDict | None, channel_type: str, channel_id: str = "") -> None:
        self.channel_type, self.channel_id = channel_type, channel_id
        self.saved = saved = config.current().channel(channel_id)
        self.settings = channel_settings.masked(saved) if saved else {}
        defaults = config.current().default_channels
        initial = {
            "type": channel_type,
            "id": channel_id or channel_fields.free_id(channel_type),
            "enabled": saved.enabled if saved else True,
            "default": saved.id in defaults if saved else not defaults,
        }
        super().__init__(data, initial)
        self.fields["id"].disabled = bool(channel_id)
        self.described = channel_fields.fields_of(channel_type)
        for field in self.described:
            shown = channel_fields.text_of(field, self.settings)
            secret = channel_fields.is_secret(channel_type, field)
            optional = channel_fields.is_optional(channel_type, field)
            made = _form_field(field, shown, secret=secret, optional=optional)
            self.fields[self.field_at(field.name)] = made
            condition = channel_fields.condition_of(channel_type, field)
            if condition and field.name not in self.settings:
                made.widget.attrs["data-only-with"] = self.field_at(condition.name)
                made.widget.attrs["data-values"] = " ".join(condition.values)

    def field_at(self, name: str) -> str:
        return f"settings-{name}"

    def groups(self) -> dict[str, list[forms.BoundField]]:
        advanced = channel_settings.model_of(self.channel_type).marked(Advanced)
        groups: dict[str, list[forms.BoundField]] = {"usual": [], "advanced": []}
        for field in self.described:
            group = "advanced" if field.name in advanced else "usual"
            groups[group].append(self[self.field_at(field.name)])
        return groups

    def opens_advanced(self) -> bool:
        return any(one.errors or one.name in self.initial for one in self.groups()["advanced"])

    def part(self) -> object:
        now = config.current()
        channel = now.channel(self.channel_id)
        return channel and [channel.model_dump(), channel.id in now.default_channels]

    def clean_id(self) -> Any:
        if not self.channel_id and config.current().channel(self.cleaned_data["id"]):
            raise forms.ValidationError("Another channel has this name.")
        return self.cleaned_data["id"]

    def clean(self) -> None:
        for field in self.described:
            if (typed := self.cleaned_data.get(self.field_at(field.name))) is not None:
                text = str(yesno(typed, "Yes,No") if isinstance(typed, bool) else typed)
                try:
                    channel_fields.fill(self.settings, field, text)
                except Unreadable as error:
                    self.add_error(self.field_at(field.name), str(error))

    def apply(self, draft: Draft, actor: str) -> None:
        given = self.cleaned_data
        channel = {"id": given["id"], "type": self.channel_type, "enabled": given["enabled"]}
        channel_fields.put(
            draft,
            {**channel, "settings": self.settings},
            replace=bool(self.channel_id),
            default=given["default"],
        )
        index = [one["id"] for one in draft["channels"]].index(given["id"])
        self.path = ("channels", index, "settings")

    def remove(self, draft: Draft) -> None:
        gone = self.initial["id"]
        if routes := _routes_by_channel()[gone]:
            raise Conflict(f"The route {routes[0]} uses this channel; take it off there first.")
        draft["channels"] = [one for one in draft["channels"] if one["id"] != gone]
        draft["default_channels"] = [one for one in draft["default_channels"] if one != gone]


def _routes_by_channel() -> defaultdict[str, list[str]]:
    names = defaultdict(list)
    for name, route in config.current().routes.items():
        for channel_id in {one for step in route.steps for one in step.channels}:
            names[channel_id].append(name)
    return names


def _saved_channel(channel_id: str) -> Channel:
    if channel := config.current().channel(channel_id):
        return channel
    raise NotFound("No channel has this name. It may have been deleted.")


def _send_test(http: SignedInRequest, channel_id: str) -> None:
    channel = _saved_channel(channel_id)
    if not _tests_at_once.acquire(blocking=False):
        return messages.error(http, "Other tests are still being sent. Try again in a moment.")
    try:
        channels.send_test(channel, http.user)
    except Invalid as error:
        return messages.error(http, f"The test of {channel.id} failed. {error.detail}")
    finally:
        _tests_at_once.release()
    return messages.success(http, f"A test was sent on {channel.id}. Check that it arrived.")


def _state(channel: Channel) -> dict[str, Any]:
    if broken := channel_settings.why_broken(channel):
        return {"label": channel.type, "broken": broken}
    return {"label": channel_fields.label_of(channel.type), "health": channels.health(channel)}


def channel_list(http: SignedInRequest) -> HttpResponse:
    if "test" in http.POST:
        _send_test(http, http.POST["test"])
        return redirect(http.get_full_path())
    configuration, words = config.current(), listing.search_words(http)
    found = [one for one in configuration.channels if listing.matches(words, one.id, one.type)]
    page = listing.page_of(http, found, _CHANNELS_A_PAGE)
    routes = _routes_by_channel()
    rows = [
        {
            **_state(channel),
            "channel": channel,
            "sends": channel.type not in BUILT_IN_TYPES,
            "is_default": channel.id in configuration.default_channels,
            "routes": advice.few_of(routes[channel.id]),
        }
        for channel in page
    ]
    warnings = [*advice.on_links(configuration.channels), *advice.on_routes(configuration)]
    return editing.page(http, "channels", page=page, rows=rows, warnings=warnings)


def new_channel(http: SignedInRequest) -> HttpResponse:
    if registry.find(channel_type := http.GET.get("type", "")):
        form = ChannelForm(editing.posted(http), channel_type)
        if "audit_trail" in http.GET:
            form.initial.update({"id": "audit", "default": False})
            form.initial[form.field_at("audit_trail")] = True
        return _edit(http, form)
    types = [
        {"name": name, "label": one.label, "description": one.description}
        for name, one in registry.available().items()
    ]
    return editing.page(http, "channel_types", types=sorted(types, key=lambda one: one["label"]))


def channel(http: SignedInRequest) -> HttpResponse:
    name = http.GET.get("name", "")
    if editing.was_opened(http) and name and config.current().channel(name) is None:
        channel_type = http.POST.get("type", "")
    else:
        channel_type = _saved_channel(name).type
    return _edit(http, ChannelForm(editing.posted(http), channel_type, name))


def _edit(http: SignedInRequest, form: ChannelForm) -> HttpResponse:
    channel_id = form.channel_id or http.POST.get("id", form.initial["id"]).strip()
    if done := editing.saved(http, form, f"the channel {channel_id}", "settings_channels"):
        if http.POST.get("do") != "test":
            return done
        _send_test(http, channel_id)
        return redirect(f"{reverse('settings_channel')}?{urlencode({'name': channel_id})}")
    shown = form.saved or Channel(id="new", type=form.channel_type)
    state = _state(shown)
    return editing.page(
        http,
        "channel",
        form,
        label=state["label"],
        broken=state.get("broken"),
        health=form.saved and state.get("health"),
        setup_steps=channel_fields.setup_steps(shown.type, form.channel_id or None),
        warnings=advice.on_links([shown]),
    )
