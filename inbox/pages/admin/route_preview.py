"""Shows whom a route would ask at a chosen time."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django import forms
from django.http import QueryDict
from django.utils.text import capfirst

from inbox.models import clock
from inbox.pages.admin import fields
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Route
from inbox.services.delivery import advice
from inbox.services.lifecycle import access, route_copy, staffing

_MOST_NAMES = 12


class PreviewStep(NamedTuple):
    asks: str
    remarks: list[str]


class PreviewForm(forms.Form):
    prefix = "preview"
    use_required_attribute = False

    at = fields.LocalMomentField(label="At", required=False, help_text="If empty, right now.")
    timezone = fields.TimeZoneField(required=False)
    requester = fields.PersonField(label="Requested by", required=False)
    urgent = forms.BooleanField(label="It is urgent, and so passes quiet hours", required=False)

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data or QueryDict())

    def steps_of(self, route: Route) -> list[PreviewStep]:
        if not self.is_valid():
            return []
        copy, requester = route_copy.of_route(route), self.cleaned_data["requester"]
        urgency = "high" if self.cleaned_data["urgent"] else "normal"
        staff = staffing.of(copy, requester, urgency, config.current(), self._moment())
        return [_in_words(one, is_private=copy.is_private) for one in staff]

    def _moment(self) -> datetime:
        at, zone = self.cleaned_data["at"], ZoneInfo(self.cleaned_data["timezone"] or "UTC")
        return datetime.fromisoformat(at).replace(tzinfo=zone) if at else clock.now()


def _in_words(staff: staffing.StepStaff, *, is_private: bool) -> PreviewStep:
    remarks = [f"{gap if '@' in gap else capfirst(gap)}." for gap in staff.gaps[:_MOST_NAMES]]
    told = [one.email for one in staff.told if access.can_answer(one)]
    if staff.is_passed_over:
        return PreviewStep("Passed over", remarks)
    if not staff.step.names_anyone:
        asks = "Nobody new" if is_private else "Every responder and admin"
        return PreviewStep(asks, remarks)
    return PreviewStep(advice.few_of(told, _MOST_NAMES) or "Nobody", remarks)
