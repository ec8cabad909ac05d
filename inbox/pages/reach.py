"""The page on which a person chooses how they are reached, and sets their quiet hours."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.text import capfirst
from pydantic import ValidationError

from inbox.models import Person, clock
from inbox.pages.admin import editing, fields
from inbox.pages.guards import SignedInRequest
from inbox.services.accounts import people, ways
from inbox.services.accounts.hours import DAYS, QuietHours
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.changing import changes
from inbox.services.common.errors import describe
from inbox.services.configuration import config
from inbox.services.delivery import channels
from inbox.services.lifecycle import silence

_FIRST_OFFERED = {"days": DAYS, "from": "22:00", "to": "07:00"}
_DAY_CHOICES = [(str(day), day.capitalize()) for day in DAYS]
_HOURS_FIELDS = ("timezone", "days", "from", "to", "whole_days")


def _checkboxes(label: str, choices: list[tuple[str, str]]) -> forms.Field:
    widget = forms.CheckboxSelectMultiple(attrs={"class": "options"})
    return forms.MultipleChoiceField(label=label, choices=choices, required=False, widget=widget)


def _offered_ways(person: Person) -> dict[str, str]:
    """The labels of those that this installation uses."""
    configuration = config.current()
    offered = {}
    for channel in (configuration.push_channel, *configuration.channels):
        if channel.enabled and (way := ways.of_type(channel.type)):
            remark = " (not set up)" if channels.lacking(channel, person) else ""
            offered[way] = ways.labels()[way] + remark
    return offered


class ReachForm(forms.Form):
    has_quiet_hours = forms.BooleanField(
        label="I have quiet hours",
        required=False,
        help_text="Notices wait until they end. Urgent requests do not wait.",
    )
    timezone = fields.TimeZoneField(required=False)
    days = _checkboxes("Beginning on", _DAY_CHOICES)
    whole_days = _checkboxes("Also quiet all day on", _DAY_CHOICES)

    def __init__(self, data: QueryDict | None, person: Person) -> None:
        self._person, offered = person, _offered_ways(person)
        initial = {
            **(person.quiet_hours or _FIRST_OFFERED),
            "has_quiet_hours": bool(person.quiet_hours),
            "wanted": [way for way in offered if way not in (person.muted or ())],
        }
        super().__init__(data, initial=initial)
        # A way that an admin adds while this page is open was not there to be unticked.
        self.shown = data.getlist("shown") if data is not None else list(offered)
        labels = ways.labels() | offered
        choices = [(way, labels[way]) for way in self.shown if way in labels]
        self.fields["wanted"] = _checkboxes("Send me notices by", choices)
        self.fields["from"] = forms.CharField(label="From", required=False)
        self.fields["to"] = forms.CharField(label="To", required=False)

    def clean(self) -> None:
        given = self.cleaned_data
        given["quiet_hours"] = None
        if not given["has_quiet_hours"]:
            for name in _HOURS_FIELDS:  # they are hidden, so an error there could not be seen
                self.errors.pop(name, None)
            return
        for name in ("from", "to", "timezone"):
            if given.get(name) == "":
                self.add_error(name, "This field is required.")
        if self.errors:
            return
        try:
            given["quiet_hours"] = QuietHours.model_validate({n: given[n] for n in _HOURS_FIELDS})
        except ValidationError as error:
            for problem in error.errors():
                words = capfirst(describe({**problem, "loc": ()}).rstrip("."))
                self.add_error(str(problem["loc"][0]) if problem["loc"] else None, f"{words}.")

    def entry(self) -> PersonEntry:
        given: dict[str, Any] = self.cleaned_data
        off = {*(self._person.muted or ()), *self.shown} - set(given["wanted"])
        muted = [way for way in ways.labels() if way in off]
        return PersonEntry(email=self._person.email, muted=muted, quiet_hours=given["quiet_hours"])


def page(http: SignedInRequest) -> HttpResponse:
    person = http.user
    form = ReachForm(editing.posted(http), person)
    if form.is_valid():
        with changes.applying(person.email, confirmed=True):
            people.save(form.entry(), actor=person.email)
        messages.success(http, "Saved. It also holds for the requests that are open now.")
        return redirect("reach")
    context = {"form": form, "quiet_until": silence.quiet_until(person, clock.now())}
    return render(http, "personal/reach.html", context, status=422 if form.errors else 200)
