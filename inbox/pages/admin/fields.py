"""Form fields and widgets for the settings pages.

Long lists are drawn without Django's widget templates, which take a millisecond for every few
options.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from askhuman import wire
from inbox.models import Person
from inbox.services.accounts import hours
from inbox.services.common.errors import Invalid
from inbox.services.configuration import config, config_checks, config_files, team_schema
from inbox.services.configuration.config_schema import IDENTIFIER, IDENTIFIER_ADVICE

_DAY = 86400
_SHOWN_UNITS = {"day": _DAY, "hour": 3600, "minute": 60, "second": 1}
_TYPED_UNITS = {
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), 365 * _DAY),
    **dict.fromkeys(("month", "months"), 30 * _DAY),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 7 * _DAY),
    **dict.fromkeys(("d", "day", "days"), _DAY),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
}
_AMOUNT = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,6})?) ?([a-z]+),? ?(?:and )?")
# Past this, people are listed as text: a form may send only so many fields.
_MOST_CHECKBOXES = 30


def duration_text(seconds: float) -> str:
    unit = next((unit for unit, size in _SHOWN_UNITS.items() if seconds % size == 0), "second")
    amount = f"{seconds / _SHOWN_UNITS[unit]:f}".rstrip("0").rstrip(".")
    return f"{amount} {unit}" if amount == "1" else f"{amount} {unit}s"


class DurationField(forms.CharField):
    """Seconds, typed with a unit. A bare number is refused, since it could mean any."""

    def prepare_value(self, value: Any) -> Any:
        return duration_text(value) if isinstance(value, int | float) else value

    def to_python(self, value: Any) -> Any:
        text = re.sub(r"^(an?|one) ", "1 ", " ".join((value or "").lower().split()))
        amounts = _AMOUNT.findall(text)
        if _AMOUNT.sub("", text) or any(unit not in _TYPED_UNITS for _, unit in amounts):
            raise forms.ValidationError("Give a number and a unit, such as 15 minutes or 2 hours.")
        seconds = sum(float(amount) * _TYPED_UNITS[unit] for amount, unit in amounts)
        if text and not 0 < seconds <= wire.YEAR_SECONDS:
            raise forms.ValidationError("Give a time above zero, and at most a year.")
        return seconds or None


class JsonObjectField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 5, "class": "code", "spellcheck": "false"})

    def to_python(self, value: Any) -> Any:
        try:
            return config_files.parse(value.encode(), "This") if (value or "").strip() else None
        except Invalid as error:
            raise forms.ValidationError(error.detail) from None


def identifier_field(help_text: str) -> forms.Field:
    return forms.RegexField(
        IDENTIFIER,
        strip=True,
        label="Name",
        help_text=help_text,
        error_messages={"invalid": IDENTIFIER_ADVICE},
    )


def _attributes(attrs: dict[str, Any]) -> SafeString:
    return format_html_join("", ' {}="{}"', attrs.items())


def _checkboxes(name: str, choices: Iterable[tuple[str, Any]], chosen: list[str]) -> SafeString:
    return format_html_join(
        "",
        '<label><input type="checkbox" name="{}" value="{}"{}> {}</label>',
        ((name, value, " checked" if value in chosen else "", label) for value, label in choices),
    )


class _Checkboxes(forms.CheckboxSelectMultiple):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen: list[str] = list(value or ())
        labels: dict[str, Any] = dict(self.choices)
        # The chosen come first, in their order, so that saving again does not reorder them.
        choices = {**{one: labels[one] for one in chosen if one in labels}, **labels}
        boxes = _checkboxes(name, choices.items(), chosen)
        return format_html('<div class="options" id="{}">{}</div>', attrs["id"], boxes)


class LongSelect(forms.Select):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        labels: dict[str, Any] = dict(self.choices)
        if value and value not in labels:
            # Otherwise the browser would pick the first option, and the next save would send it.
            labels[value] = f"{value} (deleted)"
        options = format_html_join(
            "",
            '<option value="{}"{}>{}</option>',
            ((one, " selected" if one == value else "", label) for one, label in labels.items()),
        )
        return format_html('<select name="{}"{}>{}</select>', name, _attributes(attrs), options)


GONE = {"invalid_choice": "%(value)s is no longer there. Someone may have just deleted it."}


def choices_field(label: str, choices: list[tuple[str, str]], help_text: str = "") -> forms.Field:
    return forms.MultipleChoiceField(
        label=label,
        choices=choices,
        help_text=help_text,
        required=False,
        widget=_Checkboxes,
        error_messages=GONE,
    )


class LocalMomentField(forms.CharField):
    """A date and a time on the wall clock, as 2030-01-31T09:00."""

    widget = forms.TextInput(attrs={"type": "datetime-local"})

    def to_python(self, value: Any) -> Any:
        try:
            return team_schema.local_moment(value.strip()) if value else ""
        except ValueError as error:
            raise forms.ValidationError(f"{capfirst(str(error))}.") from None


class TimeZoneField(forms.CharField):
    """static/js/admin/time-zones.js suggests them, and starts with the device's."""

    widget = forms.TextInput(attrs={"list": "time-zones", "spellcheck": "false"})

    def __init__(self, label: str = "Time zone", **options: Any) -> None:
        super().__init__(label=label, **options)

    def to_python(self, value: Any) -> Any:
        try:
            return hours.known_zone(value.strip()) if value else ""
        except ValueError as error:
            raise forms.ValidationError(f"{error}.") from None


class _Picker(forms.Widget):
    """What is chosen, and a box to find more in. static/js/admin/picker.js suggests them.

    What is left typed in the box is sent too, so whole names can be pasted.
    """

    placeholder = "Type a team's name"
    no_match = "No team matches."

    def __init__(self, suggestions: str, *, single: bool = False, repeats: bool = False) -> None:
        super().__init__()
        self.suggestions, self.single, self.repeats = suggestions, single, repeats

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[str]:
        assert isinstance(data, QueryDict)
        typed = self.spelled(wire.storable(" ".join(data.getlist(name))))
        chosen = re.findall(r'(?:"[^"]*"|[^\s,;])+', typed)
        return chosen if self.repeats else list(dict.fromkeys(chosen))

    def spelled(self, typed: str) -> str:
        return typed

    def choices_of(self, chosen: list[str]) -> list[tuple[str, str]]:
        return [(one, one) for one in chosen]

    def use_required_attribute(self, initial: Any) -> bool:
        return False

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen: list[str] = [value] if value and isinstance(value, str) else list(value or ())
        context = {
            "name": name,
            "id": attrs["id"],
            "attributes": _attributes({**self.attrs, **attrs}),
            "picker": self,
        }
        if len(chosen) > _MOST_CHECKBOXES:
            context["lines"] = "\n".join(chosen)
        else:
            context["checkboxes"] = _checkboxes(name, self.choices_of(chosen), chosen)
        return render_to_string("admin/parts/picker.html", context)


class _PeoplePicker(_Picker):
    placeholder = "Type a name or an address"
    no_match = "Nobody who can answer matches."

    def spelled(self, typed: str) -> str:
        return typed.lower()

    def choices_of(self, chosen: list[str]) -> list[tuple[str, str]]:
        able = config_checks.able_to_answer().filter(email__in=chosen)
        emails = set(able.values_list("email", flat=True))
        return [(one, one if one in emails else f"{one} (cannot answer)") for one in chosen]


class PeopleField(forms.Field):
    """A list of known people's email addresses. `suggestions` names a URL."""

    single = False

    def __init__(
        self, *, suggestions: str = "settings_suggest_people", repeats: bool = False, **options: Any
    ) -> None:
        picker = _PeoplePicker(suggestions, single=self.single, repeats=repeats)
        super().__init__(widget=picker, **options)

    def validate(self, value: list[str]) -> None:
        known = set(Person.objects.real().filter(email__in=value).values_list("email", flat=True))
        if unknown := [email for email in value if email not in known]:
            raise forms.ValidationError(
                f"Nobody has the address {unknown[0][:80]}. Untick it, and pick from the "
                "suggestions or add them under People."
            )


class PersonField(PeopleField):
    """One known person's address, or None."""

    single = True

    def clean(self, value: Any) -> str | None:
        return _only_one(super().clean(value))


class TeamsField(forms.Field):
    """A list of teams' names."""

    single = False

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=_Picker("settings_suggest_teams", single=self.single), **options)

    def validate(self, value: list[str]) -> None:
        teams = config.current().teams if value else {}
        if unknown := [name for name in value if name not in teams]:
            raise forms.ValidationError(
                f"No team is named {unknown[0][:80]}. Untick it, and pick from the suggestions."
            )


class TeamField(TeamsField):
    """One team's name, or None."""

    single = True

    def clean(self, value: Any) -> str | None:
        return _only_one(super().clean(value))


def _only_one(chosen: list[str]) -> str | None:
    if len(chosen) > 1:
        raise forms.ValidationError("Pick only one.")
    return chosen[0] if chosen else None
