"""How a person wants to be reached: the ways that they have muted, and their quiet hours."""

from typing import Any

from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from inbox.models import Person
from inbox.services.accounts import ways
from inbox.services.accounts.hours import DAYS, Day, QuietHours


def listed() -> dict[int, dict[str, Any]]:
    """Everyone's, as the configuration shows them. It leaves out a way whose adapter is gone."""
    found: dict[int, dict[str, Any]] = {}
    have_any = Person.objects.exclude(muted=None, quiet_hours=None)
    for pk, muted, quiet_hours in have_any.values_list("pk", "muted", "quiet_hours"):
        known = [way for way in muted or () if way in ways.labels()]
        given = {"muted": known, "quiet_hours": quiet_hours}
        found[pk] = {name: value for name, value in given.items() if value}
    return found


def in_words(person: Person) -> list[str]:
    count = person.devices.count()
    sentences = [f"Push is set up on {count or 'no'} device{pluralize(count)}."]
    if person.muted:
        labels = [ways.labels().get(way, way) for way in person.muted]
        sentences.append(f"Turned off: {', '.join(labels)}.")
    if person.quiet_hours:
        hours = QuietHours.model_validate(person.quiet_hours)
        spans = [f"{hours.start} to {hours.end} {_on(hours.days)}"] if hours.days else []
        if hours.whole_days:
            spans.append(f"all day {_on(hours.whole_days)}")
        sentences.append(f"Quiet hours: {', and '.join(spans)} ({hours.timezone}).")
    else:
        sentences.append("No quiet hours.")
    return sentences


def _on(days: list[Day]) -> str:
    if len(days) == len(DAYS):
        return "every day"
    return f"on {get_text_list([day.capitalize() for day in days], 'and')}"
