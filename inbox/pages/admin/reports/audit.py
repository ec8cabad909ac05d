"""The audit page and its export."""

from typing import Any

from django import forms
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import urlencode

from inbox.models import EventType, clock
from inbox.pages.admin.reports import audit_wording
from inbox.pages.guards import SignedInRequest
from inbox.services.common import audit
from inbox.services.common.errors import Invalid
from inbox.services.reports import audit_trail

PAGE_SIZE = 50
_FORMATS = {
    "csv": (audit_trail.as_csv, "text/csv; charset=utf-8"),
    "jsonl": (audit_trail.as_json_lines, "application/jsonl; charset=utf-8"),
}


def _day_field(label: str) -> forms.Field:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput(attrs={"type": "date"}),
    )


class FilterForm(forms.Form):
    type = forms.CharField(label="Event", required=False, widget=forms.Select)
    actor = forms.CharField(
        label="By", required=False, widget=forms.TextInput({"placeholder": "Email or agent:name"})
    )
    request = forms.UUIDField(
        label="Request id", required=False, error_messages={"invalid": "This is not a whole id."}
    )
    since = _day_field("From")
    until = _day_field("To")
    id = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", "This is before the first day.")

    def offer_types(self) -> None:
        known = {*audit_trail.types(), self.data.get("type", "")} - {"", *audit_trail.GROUPS}
        self.fields["type"].widget.choices = [
            ("", "All events"),
            ("approved", "Approved"),
            ("rejected", "Rejected"),
            ("settings", "Keys, people and settings"),
            *((one, audit_wording.title(one)) for one in sorted(known)),
        ]

    def query(self) -> str:
        return urlencode({name: value for name, value in self.cleaned_data.items() if value})


def audit_page(http: SignedInRequest) -> HttpResponse:
    form = FilterForm(http.GET)
    form.offer_types()
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        wanted = audit_trail.Filter(**form.cleaned_data)
        found = audit_trail.page(wanted, limit=PAGE_SIZE, cursor=http.GET.get("cursor", ""))
        rows = [audit_wording.row(line, whole=bool(wanted.id)) for line in found.lines]
        context.update(rows=rows, next_cursor=found.next_cursor, query=form.query())
    return render(http, "admin/reports/audit.html", context, status=422 if form.errors else 200)


def export(http: SignedInRequest, extension: str) -> StreamingHttpResponse:
    form = FilterForm(http.GET)
    for name, errors in form.errors.items():
        raise Invalid(f"{name}: {errors[0]}")
    audit.record(EventType.AUDIT_EXPORTED, http.user.email, format=extension, filter=form.query())
    write, content_type = _FORMATS[extension]
    name = f"askhuman-audit-{clock.now():%Y-%m-%d}.{extension}"
    return StreamingHttpResponse(
        write(audit_trail.Filter(**form.cleaned_data)),
        content_type=content_type,
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
