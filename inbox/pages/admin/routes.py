"""Settings: the default channels, and routes with their steps."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict

from inbox.models import Agent
from inbox.pages.admin import editing, fields, listing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.admin.fields import DurationField, PeopleField, TeamsField, choices_field
from inbox.pages.admin.route_preview import PreviewForm
from inbox.pages.guards import SignedInRequest
from inbox.services.common.errors import Conflict, Invalid, NotFound, validated
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import MAX_STEPS, Route, Step
from inbox.services.delivery import advice
from inbox.services.schemas.errors import InvalidField

_STEP_FIELDS = ("after_seconds", "channels", "people", "teams", "on_call", "requester")


def _channel_choices() -> list[tuple[str, str]]:
    channels = config.current().channels
    return [(one.id, one.id if one.enabled else f"{one.id} (off)") for one in channels]


class DefaultsForm(PartForm):
    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data, {"default_channels": self.part()})
        self.fields["default_channels"] = choices_field("Default channels", _channel_choices())

    def part(self) -> object:
        return config.current().default_channels

    def apply(self, draft: Draft, actor: str) -> None:
        draft["default_channels"] = self.cleaned_data["default_channels"]


class RouteForm(PartForm):
    """Steps are numbered as they are added, so that taking one out moves no typed value."""

    name = fields.identifier_field("Agents give this as the recipient.")
    description = forms.CharField(
        max_length=500, required=False, help_text="Tells agents what to ask here."
    )
    remind_every_seconds = DurationField(
        label="Remind every", required=False, help_text="Such as 1 hour. Empty for no reminders."
    )
    quorum = forms.IntegerField(
        label="Approvals needed",
        min_value=1,
        max_value=100,
        help_text="From different people. One rejection ends the request.",
    )
    require_sign_in = forms.BooleanField(
        label="Require sign-in", required=False, help_text="A link or a chat reply is not enough."
    )
    require_passkey = forms.BooleanField(
        label="Require a passkey",
        required=False,
        help_text="Each approval takes a touch of the approver's passkey. Rejecting does not.",
    )
    link_only = forms.BooleanField(
        label="Send only a link", required=False, help_text="Notices show none of the request."
    )
    exclude_requester = forms.BooleanField(
        label="The requester may not approve",
        required=False,
        help_text="Agents must then say for whom they ask.",
    )
    standing_approvals = forms.BooleanField(
        label="Allow standing approvals",
        required=False,
        help_text="An approver may let the same call or tool through for up to a day. "
        "Never where several approvals or a passkey are needed.",
    )
    every_agent = forms.BooleanField(label="Every agent may name this route", required=False)

    def __init__(self, data: QueryDict | None, name: str, initial: dict[str, Any]) -> None:
        self.route_name = name
        super().__init__(data, initial)
        listed = initial["steps"] if data is None else data.getlist("steps")
        self.numbers: list[str] = list(dict.fromkeys(listed))[:MAX_STEPS] or ["0"]
        self.fields["name"].disabled = bool(name)
        saved = config.current().routes.get(name) or Route()
        agents = sorted({*Agent.objects.values_list("name", flat=True), *(saved.agents or ())})
        self.fields["agents"] = choices_field(
            "Agents that may", [(one, one) for one in agents], "Rules can send any agent here."
        )
        self.has_teams = bool(config.current().teams)
        channels = _channel_choices()
        for index, number in enumerate(self.numbers):
            self.fields[f"channels-{number}"] = choices_field("Channels", channels)
            self.fields[f"people-{number}"] = PeopleField(label="People", required=False)
            self.fields[f"teams-{number}"] = TeamsField(label="Teams", required=False)
            self.fields[f"on_call-{number}"] = TeamsField(label="On call in", required=False)
            self.fields[f"requester-{number}"] = forms.BooleanField(
                label="Ask the requester", required=False
            )
            if index:
                self.fields[f"after_seconds-{number}"] = DurationField(
                    label="Starts after", help_text="Counted from when the agent asked."
                )

    def steps(self) -> list[dict[str, Any]]:
        return [
            {"number": number}
            | {one: self[key] for one in _STEP_FIELDS if (key := f"{one}-{number}") in self.fields}
            for number in self.numbers
        ]

    def with_steps(self, numbers: list[str]) -> "RouteForm":
        """The form as it was filled in, unchecked, with a step added or taken out."""
        typed = {name: self[name].value() for name in self.fields}
        return RouteForm(None, self.route_name, {**typed, "steps": numbers})

    def part(self) -> object:
        route = config.current().routes.get(self.route_name)
        return route and route.model_dump()

    def clean(self) -> None:
        earlier = 0
        for name in (f"after_seconds-{number}" for number in self.numbers[1:]):
            if after := self.cleaned_data.get(name):
                if after <= earlier:
                    self.add_error(name, "Give a longer time than the step before has.")
                earlier = after
        asks_requester = any(self.cleaned_data[f"requester-{number}"] for number in self.numbers)
        if asks_requester and self.cleaned_data["exclude_requester"]:
            self.add_error("exclude_requester", "A step asks the requester. Untick one of the two.")

    def apply(self, draft: Draft, actor: str) -> None:
        given = self.cleaned_data
        name = given["name"]
        self.path = ("routes", name)
        if not self.route_name and name in draft["routes"]:
            raise InvalidField((*self.path, "name"), "Another route has this name.")
        draft["routes"][name] = self.typed_route()

    def typed_route(self) -> dict[str, Any]:
        given = self.cleaned_data
        steps = [
            {one: given[key] for one in _STEP_FIELDS if (key := f"{one}-{number}") in given}
            for number in self.numbers
        ]
        return {
            **{one: given[one] for one in Route.model_fields if one in given},
            "steps": steps,
            "agents": None if given["every_agent"] else given["agents"],
        }

    def remove(self, draft: Draft) -> None:
        for rule in config.current().rules:
            if rule.route == self.route_name:
                raise Conflict(f"The rule {rule.name} asks on this route; change it first.")
        draft["routes"].pop(self.route_name, None)


def _initial(name: str, route: Route) -> dict[str, Any]:
    initial = {**route.model_dump(), "name": name, "every_agent": route.agents is None}
    for number, step in enumerate(initial["steps"]):
        initial |= {f"{field}-{number}": value for field, value in step.items()}
    return {**initial, "steps": [str(number) for number in range(len(route.steps))]}


def route_list(http: SignedInRequest) -> HttpResponse:
    form = DefaultsForm(editing.posted(http))
    if done := editing.saved(http, form, "the default channels", "settings_routes"):
        return done
    configuration, words = config.current(), listing.search_words(http)
    found = [
        (name, route)
        for name, route in configuration.routes.items()
        if listing.matches(words, name, route.description, *route.people, *route.teams)
    ]
    page = listing.page_of(http, found)
    routes = [(name, route, [_step_in_words(one) for one in route.steps]) for name, route in page]
    warnings = advice.on_routes(configuration)
    return editing.page(http, "routes", form, page=page, routes=routes, warnings=warnings)


def _step_in_words(step: Step) -> str:
    when = f"After {fields.duration_text(step.after_seconds)}" if step.after_seconds else "At once"
    where = f"by {advice.few_of(step.channels)}" if step.channels else "in the inbox"
    asked = [
        *step.people,
        *(f"the team {name}" for name in step.teams),
        *(f"whoever is on call in {name}" for name in step.on_call),
        *(["the requester"] if step.requester else []),
    ]
    return f"{when}: {advice.few_of(asked)} {where}" if asked else f"{when}: {where}"


def route(http: SignedInRequest) -> HttpResponse:
    name = http.GET.get("name", "")
    saved = config.current().routes.get(name)
    if name and saved is None and not editing.was_opened(http):
        raise NotFound("No route has this name. It may have been deleted.")
    form = RouteForm(editing.posted(http), name, _initial(name, saved or Route()))
    if "add_step" in http.POST:
        unused = next(str(one) for one in range(MAX_STEPS + 1) if str(one) not in form.numbers)
        form = form.with_steps([*form.numbers, unused])
        form.fields[f"after_seconds-{form.numbers[-1]}"].widget.attrs["autofocus"] = True
    elif removed := http.POST.get("remove_step"):
        form = form.with_steps([number for number in form.numbers if number != removed])
    what = f"the route {name or http.POST.get('name')}"
    wants_preview = "preview" in http.POST
    if not wants_preview and (done := editing.saved(http, form, what, "settings_routes")):
        return done
    preview = PreviewForm(editing.posted(http))
    shown = _as_typed(form) if wants_preview else None if http.POST else saved
    asked = preview.steps_of(shown) if shown else []
    return editing.page(http, "route", form, preview=preview, asked=asked)


def _as_typed(form: RouteForm) -> Route | None:
    form.fields["name"].required = False
    try:
        return validated(Route, form.typed_route()) if form.is_valid() else None
    except Invalid as refusal:
        form.add_error(None, refusal.detail)
        return None
