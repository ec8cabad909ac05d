"""What the settings forms share: each edits one part, and overwrites nobody else's change."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.utils.text import capfirst

from askhuman import wire
from inbox.pages.guards import SignedInRequest
from inbox.services.common.errors import Invalid, Refusal
from inbox.services.configuration import config, config_files
from inbox.services.configuration.config_schema import IDENTIFIER, IDENTIFIER_ADVICE

Draft = dict[str, Any]

_TABS = ("channels", "routes", "people", "agents", "rules", "lifetimes")
_CHANGED = mark_safe(
    "Someone else changed this meanwhile, so nothing was saved. "
    '<a href="" target="_blank">See their version</a>, or save again to replace it.'
)
_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_AMOUNT = re.compile(
    r"([0-9]{1,9}(?:\.[0-9]{1,6})?) ?"
    r"(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)(?![a-z]) ?"
)


def duration_text(seconds: float) -> str:
    unit = next((unit for unit, size in _UNITS.items() if seconds % size == 0), "second")
    amount = f"{seconds / _UNITS[unit]:f}".rstrip("0").rstrip(".")
    return f"{amount} {unit}{'' if amount == '1' else 's'}"


class DurationField(forms.CharField):
    """Seconds, typed with a unit. A bare number is refused, since it could mean any."""

    def prepare_value(self, value: Any) -> Any:
        return duration_text(value) if isinstance(value, int | float) else value

    def to_python(self, value: Any) -> Any:
        text = " ".join((value or "").lower().split())
        if _AMOUNT.sub("", text):
            raise forms.ValidationError("Give a number and a unit, such as 15 minutes or 2 hours.")
        sizes = {unit[0]: size for unit, size in _UNITS.items()}
        seconds = sum(float(amount) * sizes[unit[0]] for amount, unit in _AMOUNT.findall(text))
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


def choices_field(label: str, choices: list[tuple[str, str]], help_text: str = "") -> forms.Field:
    return forms.MultipleChoiceField(
        label=label,
        choices=choices,
        help_text=help_text,
        required=False,
        widget=forms.CheckboxSelectMultiple(attrs={"class": "options"}),
    )


class PartForm(forms.Form):
    version = forms.CharField(widget=forms.HiddenInput, required=False)
    # How a refusal from the services starts when it is about one of this form's fields.
    place = ""

    def __init__(self, data: QueryDict | None, initial: dict[str, Any]) -> None:
        super().__init__(data, initial={"version": self.current_version(), **initial})

    def part(self) -> object:
        """What this form edits, as it is stored now. None if it makes something new."""
        return None

    def apply(self, draft: Draft, actor: str) -> None:
        raise NotImplementedError

    def remove(self, draft: Draft) -> None:
        raise Invalid("This cannot be deleted.")

    def current_version(self) -> str:
        return config.version_of(self.part())

    def save(self, actor: str, *, delete: bool = False) -> bool:
        if not self.is_valid() and not delete:
            return False
        try:
            with config.editing(actor=actor) as draft:
                if self.data.get("version") != self.current_version():
                    raise config.Changed
                if delete:
                    self.remove(draft)
                else:
                    self.apply(draft, actor)
        except config.Changed:
            self.resubmit_with(version=self.current_version())
            self.add_error(None, _CHANGED)
        except Refusal as refusal:
            self._blame(refusal.detail)
        else:
            return True
        return False

    def resubmit_with(self, **values: object) -> None:
        """Change what the form will send when it is shown again."""
        assert isinstance(self.data, QueryDict)
        self.data = data = self.data.copy()
        for name, value in values.items():
            data[name] = str(value)

    def field_at(self, name: str) -> str:
        """The form's name for a field of the configuration."""
        return name

    def _blame(self, detail: str) -> None:
        found = re.fullmatch(rf"{re.escape(self.place)}\.?(\w*)(\S*?):? (.*)", detail, re.DOTALL)
        name, deeper, problem = found.groups() if found else ("", "", "")
        if found and self.field_at(name) in self.fields:
            if problem.startswith(("is ", "must ")):
                problem = f"this {problem}"
            problem = f"{deeper[1:]}: {problem}" if deeper.startswith(".") else capfirst(problem)
            self.add_error(self.field_at(name), problem)
        else:
            self.add_error(None, capfirst(problem) if found and self.place and not name else detail)


def posted(http: SignedInRequest) -> QueryDict | None:
    return http.POST if http.method == "POST" else None


def page(
    http: SignedInRequest, template: str, form: forms.Form | None = None, **context: Any
) -> HttpResponse:
    failed = form is not None and bool(form.errors)
    if form and (name := next((one for one in form.fields if one in form.errors), None)):
        form.fields[name].widget.attrs["autofocus"] = True
    tabs = [(reverse(f"settings_{tab}"), tab.capitalize()) for tab in _TABS]
    context.update(form=form, tabs=tabs)
    return render(http, f"admin/{template}.html", context, status=422 if failed else 200)


def saved(http: SignedInRequest, form: PartForm, what: str, then: str) -> HttpResponse | None:
    """Save or delete, as the pressed button says. None if the form must be shown."""
    delete = http.POST.get("do") == "delete"
    if not form.is_bound or not form.save(http.user.email, delete=delete):
        return None
    messages.success(http, f"{'Deleted' if delete else 'Saved'} {what}.")
    return redirect(then)
