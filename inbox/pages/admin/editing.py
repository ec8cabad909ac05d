"""What the settings forms share: each edits one part, and overwrites nobody else's change."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.utils.text import capfirst

from inbox.pages.guards import SignedInRequest
from inbox.services.changing import changes
from inbox.services.common.errors import Invalid, Refusal, place
from inbox.services.configuration import config
from inbox.services.schemas.errors import InvalidField

Draft = dict[str, Any]

_TABS = (
    "channels",
    "routes",
    "people",
    "teams",
    "agents",
    "rules",
    "gateway",
    "lifetimes",
    "sso",
    "provisioning",
    "audit_feed",
)
_TAB_LABELS = {"sso": "Single sign-on", "audit_feed": "Audit feed"}
_MOST_WARNINGS = 8
_CHANGED = mark_safe(
    "Someone else changed this meanwhile, so nothing was saved. "
    '<a href="" target="_blank">See their version</a>, or save again to replace it.'
)
_DELETED = (
    "Someone else deleted or renamed this meanwhile, so nothing was saved. "
    "Save again to add it anew."
)


class PartForm(forms.Form):
    """Edits one part of the settings. Whatever stops a save, what was typed stays in the form."""

    version = forms.CharField(widget=forms.HiddenInput, required=False)
    confirmed = forms.CharField(widget=forms.HiddenInput, required=False)
    # Where the part is in the configuration, so that a refusal can be shown at its field.
    path: tuple[str | int, ...] = ()

    def __init__(self, data: QueryDict | None, initial: dict[str, Any]) -> None:
        super().__init__(data, initial={"version": self.current_version(), **initial})
        self.effects: list[str] = []  # of a save that waits to be confirmed

    def part(self) -> object:
        """What this form edits, as it is stored now. None if it is new, or has been deleted."""
        return None

    def apply(self, draft: Draft, actor: str) -> None:
        raise NotImplementedError

    def remove(self, draft: Draft) -> None:
        raise Invalid("This cannot be deleted.")

    def current_version(self) -> str:
        return config.version_of(self.part())

    def save(self, actor: str, *, delete: bool = False) -> bool:
        if delete:
            self.keep_typing()
        elif not self.is_valid():
            return False
        # A confirmation holds only for the very values whose effects were shown.
        values = [field.value() for field in self if field.name != "confirmed"]
        asked_for = config.version_of([delete, values])
        try:
            with changes.applying(actor, confirmed=self["confirmed"].data == asked_for):
                self._write(actor, delete=delete)
        except changes.NeedsConfirmation as unconfirmed:
            self.effects = unconfirmed.effects
            self.resubmit_with(confirmed=asked_for)
        except config.Changed:
            self.resubmit_with(version=self.current_version())
            self.add_error(None, _DELETED if self.part() is None else _CHANGED)
        except Refusal as refusal:
            self._blame(refusal)
        else:
            return True
        return False

    def _write(self, actor: str, *, delete: bool) -> None:
        with config.editing(actor=actor) as draft:
            version, revision = self.current_version(), config.revision()
            if delete:
                self.remove(draft)
            else:
                self.apply(draft, actor)
        # A stale form that asks for what is stored already, as when sent twice, undoes nothing.
        is_stale = self.data.get("version") != version
        if is_stale and (self.current_version(), config.revision()) != (version, revision):
            raise config.Changed

    def keep_typing(self) -> None:
        """For a button that does not save: show the form again as it was sent, with no errors."""
        self.errors.clear()

    def resubmit_with(self, **values: object) -> None:
        """Change what the form will send when it is shown again."""
        assert isinstance(self.data, QueryDict)
        self.data = data = self.data.copy()
        for name, value in values.items():
            data[name] = str(value)

    def field_at(self, name: str) -> str:
        """The form's name for a field of the part."""
        return name

    def _blame(self, refusal: Refusal) -> None:
        depth = len(self.path)
        if not isinstance(refusal, InvalidField) or refusal.path[:depth] != self.path:
            return self.add_error(None, refusal.detail)
        name, *deeper = refusal.path[depth:] or ("",)
        field = self.field_at(str(name))
        if field not in self.fields:
            return self.add_error(None, refusal.detail if name else capfirst(refusal.problem))
        if any(isinstance(one, str) for one in deeper):
            return self.add_error(field, f"{place(deeper)}: {refusal.problem}")
        return self.add_error(field, capfirst(refusal.problem))


def posted(http: SignedInRequest) -> QueryDict | None:
    return http.POST if http.method == "POST" else None


def was_opened(http: SignedInRequest) -> bool:
    """Whether this is a form coming back. If its part has gone, show it again, and not a 404."""
    return "version" in http.POST


def page(
    http: SignedInRequest, template: str, form: forms.Form | None = None, **context: Any
) -> HttpResponse:
    failed = form is not None and bool(form.errors)
    if form and (name := next((one for one in form.fields if one in form.errors), None)):
        form.fields[name].widget.attrs["autofocus"] = True
    tabs = [(reverse(f"settings_{tab}"), _TAB_LABELS.get(tab, tab.capitalize())) for tab in _TABS]
    warnings = context.get("warnings", [])
    context.update(
        form=form,
        tabs=tabs,
        warnings=warnings[:_MOST_WARNINGS],
        more_warnings=len(warnings[_MOST_WARNINGS:]),
    )
    return render(http, f"admin/{template}.html", context, status=422 if failed else 200)


def saved(http: SignedInRequest, form: PartForm, what: str, then: str) -> HttpResponse | None:
    """Save or delete, as the pressed button says. None if the form must be shown."""
    delete = http.POST.get("do") == "delete"
    if not form.is_bound or not form.save(http.user.email, delete=delete):
        return None
    messages.success(http, f"{'Deleted' if delete else 'Saved'} {what}.")
    return redirect(then)
