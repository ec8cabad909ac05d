"""Settings: teams, with their hours and rotas."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict

from inbox.models import Agent, RotaFeed, clock
from inbox.pages.admin import editing, fields, listing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts.hours import DAYS, Hours
from inbox.services.common.errors import Conflict, NotFound
from inbox.services.configuration import config, config_checks, config_json
from inbox.services.configuration.team_schema import Rota, Team
from inbox.services.delivery import advice
from inbox.services.schemas.errors import InvalidField

_NEW_OVERRIDE = ("override_person", "override_from", "override_to")
_MOST_NAMES = 8


def _time_field(label: str, help_text: str = "") -> forms.Field:
    # Not type=time, which cannot hold 24:00.
    widget = forms.TextInput({"placeholder": "09:00" if label == "From" else "17:00"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


class TeamForm(PartForm):
    """The fields of the hours and the rota are named as in the configuration, after a prefix."""

    name = fields.identifier_field("Routes ask the team by this name.")
    members = fields.PeopleField(required=False)

    has_hours = forms.BooleanField(
        label="It has working hours",
        required=False,
        help_text="Outside them, a route goes on to its next step.",
    )
    hours_days = fields.choices_field("Days", [(day, day.capitalize()) for day in DAYS])
    hours_from = _time_field("From")
    hours_to = _time_field("To", "If it is earlier, on the next day.")
    hours_timezone = fields.TimeZoneField(required=False)

    has_rota = forms.BooleanField(
        label="It has an on-call rota",
        required=False,
        help_text="A step can then ask whoever is on call.",
    )
    rota_timezone = fields.TimeZoneField(label="Time zone of the rota", required=False)
    rota_feed = forms.CharField(
        label="Calendar feed",
        required=False,
        widget=forms.TextInput({"autocomplete": "off", "placeholder": "webcal://…"}),
        help_text="The iCal URL of a schedule in PagerDuty, Opsgenie, GoAlert or a calendar. "
        "It is kept secret.",
    )
    rota_people = fields.PeopleField(
        label="People who take turns",
        required=False,
        repeats=True,
        help_text="In this order. With a feed, they cover its gaps.",
    )
    rota_starts = fields.LocalMomentField(label="The first shift starts", required=False)
    rota_shift_hours = fields.DurationField(
        label="A shift lasts", required=False, help_text="Such as 12 hours or 1 week."
    )
    override_person = fields.PersonField(label="Who covers", required=False)
    override_from = fields.LocalMomentField(label="Covers from", required=False)
    override_to = fields.LocalMomentField(label="Covers until", required=False)

    def __init__(self, data: QueryDict | None, name: str, team: Team) -> None:
        self.team_name = name
        super().__init__(data, _initial(name, team))
        self.fields["name"].disabled = bool(name)
        shown = self.initial["rota_overrides"] if data is None else data.getlist("rota_overrides")
        self.fields["rota_overrides"] = fields.choices_field(
            "Overrides",
            [(one, _override_in_words(one)) for one in shown if len(one.rsplit(" ", 2)) == 3],
            "Untick one to take it out.",
        )

    def part(self) -> object:
        team = config.current().teams.get(self.team_name)
        return team and team.model_dump()

    def clean(self) -> None:
        given = self.cleaned_data
        needed = []
        if given["has_hours"]:
            needed += ["hours_days", "hours_from", "hours_to", "hours_timezone"]
        if given["has_rota"]:
            needed += ["rota_timezone", "rota_shift_hours"]
            needed += ["rota_starts"] if given.get("rota_people") else []
            needed += _NEW_OVERRIDE if any(map(given.get, _NEW_OVERRIDE)) else []
        for name in needed:
            if name not in self.errors and not given[name]:
                self.add_error(name, "This field is required.")
        if (given.get("rota_shift_hours") or 0) % 3600:
            self.add_error("rota_shift_hours", "Give a whole number of hours.")
        start, end = given.get("override_from"), given.get("override_to")
        if start and end and end <= start:
            self.add_error("override_to", "Give a time after the start.")

    def field_at(self, name: str) -> str:
        return f"{self.path[-1]}_{name}" if self.path[-1] in ("hours", "rota") else name

    def apply(self, draft: Draft, actor: str) -> None:
        given = self.cleaned_data
        name = given["name"]
        hours = self._hours().model_dump() if given["has_hours"] else None
        rota = self._rota().model_dump() if given["has_rota"] else None
        self.path = ("teams", name)
        if not self.team_name and name in draft["teams"]:
            raise InvalidField((*self.path, "name"), "Another team has this name.")
        draft["teams"][name] = {"members": given["members"], "hours": hours, "rota": rota}

    def _hours(self) -> Hours:
        names = ("days", "from", "to", "timezone")
        hours = {one: self.cleaned_data[f"hours_{one}"] for one in names}
        hours["days"] = sorted(hours["days"], key=DAYS.index)
        self.path = ("hours",)
        return config_checks.parsed(Hours, hours, within=self.path)

    def _rota(self) -> Rota:
        given = self.cleaned_data
        overrides = [one.rsplit(" ", 2) for one in given["rota_overrides"]]
        if given["override_person"]:
            overrides.append([given[one] for one in _NEW_OVERRIDE])
        rota = {
            "timezone": given["rota_timezone"],
            "feed": given["rota_feed"] or None,
            "people": given["rota_people"],
            "starts": given["rota_starts"] or None,
            "shift_hours": int(given["rota_shift_hours"] // 3600),
            "overrides": [
                {"person": person, "from": start, "to": end} for person, start, end in overrides
            ],
        }
        self.path = ("rota",)
        return config_checks.parsed(Rota, rota, within=self.path)

    def remove(self, draft: Draft) -> None:
        if asking := _routes_that_ask(self.team_name):
            raise Conflict(f"The route {asking[0]} asks this team; change it first.")
        draft["teams"].pop(self.team_name, None)


def _routes_that_ask(team_name: str) -> list[str]:
    return [name for name, route in config.current().routes.items() if team_name in route.teams]


def _override_in_words(override: str) -> str:
    person, start, end = override.rsplit(" ", 2)
    return f"{person}, {start.replace('T', ' ')} to {end.replace('T', ' ')}"


def _initial(name: str, team: Team) -> dict[str, Any]:
    hours = team.hours.model_dump() if team.hours else {"days": list(DAYS[:5])}
    rota = team.rota or Rota(timezone="UTC")
    return {
        "name": name,
        "members": team.members,
        "has_hours": bool(team.hours),
        **{f"hours_{field}": value for field, value in hours.items()},
        "has_rota": bool(team.rota),
        "rota_timezone": team.rota and rota.timezone,
        "rota_feed": rota.feed and config_json.masked_feed(rota.feed),
        "rota_people": rota.people,
        "rota_starts": rota.starts,
        "rota_shift_hours": rota.shift_hours * 3600,
        "rota_overrides": [f"{one.person} {one.start} {one.end}" for one in rota.overrides],
    }


def _standing(team: Team) -> dict[str, Any]:
    now = clock.now()
    return {"is_working": team.is_working(now), "on_call": advice.few_of(team.on_call(now))}


def team_list(http: SignedInRequest) -> HttpResponse:
    configuration, words = config.current(), listing.search_words(http)
    found = [
        (name, team)
        for name, team in sorted(configuration.teams.items())
        if listing.matches(words, name, *team.members)
    ]
    page = listing.page_of(http, found)
    teams = [
        {"name": name, "team": team, "members": advice.few_of(team.members), **_standing(team)}
        for name, team in page
    ]
    warnings = advice.on_teams(configuration)
    return editing.page(http, "accounts/teams", page=page, teams=teams, warnings=warnings)


def team(http: SignedInRequest) -> HttpResponse:
    name = http.GET.get("name", "")
    saved = config.current().teams.get(name)
    if name and saved is None and not editing.was_opened(http):
        raise NotFound("No team has this name. It may have been deleted.")
    form = TeamForm(editing.posted(http), name, saved or Team())
    what = f"the team {name or http.POST.get('name')}"
    if done := editing.saved(http, form, what, "settings_teams"):
        return done
    if saved is None:
        return editing.page(http, "accounts/team", form)
    agents = Agent.objects.filter(team=name).order_by("name").values_list("name", flat=True)
    return editing.page(
        http,
        "accounts/team",
        form,
        team=saved,
        routes=advice.few_of(_routes_that_ask(name), _MOST_NAMES),
        agents=advice.few_of(list(agents), _MOST_NAMES),
        feed=RotaFeed.objects.defer("shifts").filter(pk=name).first(),
        **_standing(saved),
    )
