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

from askhuman import wire
from inbox.models import Person
from inbox.services.common.errors import Invalid
from inbox.services.configuration import config_checks, config_files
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


class _PeoplePicker(forms.Widget):
    """The chosen people, and a box to find more in. static/js/admin-picker.js suggests them.

    What is left typed in the box is sent too, so whole addresses can be pasted.
    """

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[str]:
        assert isinstance(data, QueryDict)
        typed = wire.storable(" ".join(data.getlist(name))).lower()
        return list(dict.fromkeys(re.findall(r'(?:"[^"]*"|[^\s,;])+', typed)))

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen: list[str] = list(value or ())
        context = {
            "name": name,
            "id": attrs["id"],
            "attributes": _attributes({**self.attrs, **attrs}),
        }
        if len(chosen) > _MOST_CHECKBOXES:
            context["lines"] = "\n".join(chosen)
        else:
            able = config_checks.able_to_answer().filter(email__in=chosen)
            emails = set(able.values_list("email", flat=True))
            choices = [(one, one if one in emails else f"{one} (cannot answer)") for one in chosen]
            context["checkboxes"] = _checkboxes(name, choices, chosen)
        return render_to_string("admin/picker.html", context)


class PeopleField(forms.Field):
    """A list of known people's email addresses."""

    widget = _PeoplePicker

    def validate(self, value: list[str]) -> None:
        known = set(Person.objects.real().filter(email__in=value).values_list("email", flat=True))
        if unknown := [email for email in value if email not in known]:
            raise forms.ValidationError(
                f"Nobody has the address {unknown[0][:80]}. Untick it, and pick from the "
                "suggestions or add them under People."
            )
