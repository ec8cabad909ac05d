"""Settings: how long an approval can be used, and how long ended requests are kept."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.template.defaultfilters import pluralize

from inbox.pages.admin import editing
from inbox.pages.admin.editing import Draft, PartForm
from inbox.pages.admin.fields import DurationField
from inbox.pages.guards import SignedInRequest
from inbox.services.configuration import config
from inbox.services.operations import retention


class LifetimesForm(PartForm):
    approval_valid_seconds = DurationField(
        label="An approval can be used for",
        help_text="After this, the agent must ask again. It is only ever used once.",
    )
    retention_days = forms.IntegerField(
        label="Days to keep ended requests",
        min_value=1,
        max_value=36500,
        required=False,
        help_text="Empty keeps everything. Older requests are deleted with their answers, files "
        "and audit events. Changes to keys, people and settings are always kept.",
    )
    confirmed_days = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data, self.part())

    def part(self) -> dict[str, Any]:
        return config.current().model_dump(include={"approval_valid_seconds", "retention_days"})

    def clean(self) -> None:
        days = self.cleaned_data.get("retention_days")
        if days in (None, self.initial["retention_days"], self.cleaned_data.get("confirmed_days")):
            return
        if count := retention.older_than(days).count():
            self.resubmit_with(confirmed_days=days)
            self.add_error(
                "retention_days",
                f"This deletes {count:,} ended request{pluralize(count)} now, for good. "
                "Save again to go ahead.",
            )

    def apply(self, draft: Draft, actor: str) -> None:
        draft.update({name: self.cleaned_data[name] for name in self.part()})


def lifetimes(http: SignedInRequest) -> HttpResponse:
    form = LifetimesForm(editing.posted(http))
    done = editing.saved(http, form, "the lifetimes", "settings_lifetimes")
    return done or editing.page(http, "lifetimes", form)
