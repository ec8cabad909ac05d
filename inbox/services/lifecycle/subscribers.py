"""Who gets a push notice without any step naming the channel. No query while nobody has push."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef

from inbox.models import Device, Person, Role
from inbox.services.configuration import devices
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import access, silence


def among(people: Sequence[Person], configuration: Config) -> list[Person]:
    if not people or not _is_in_use(configuration):
        return []
    ids = set(Device.objects.filter(person__in=people).values_list("person", flat=True))
    return [one for one in people if one.pk in ids and _wants_it(one, configuration)]


def asked_by_default(excluded: str | None, configuration: Config, moment: datetime) -> list[Person]:
    """For a request that is for anyone."""
    if not _is_in_use(configuration):
        return []
    subscribed = Person.objects.real().filter(Exists(Device.objects.filter(person=OuterRef("pk"))))
    return [
        one
        for one in subscribed.exclude(away_until__gt=moment).order_by("pk")
        if is_asked_by_default(one, excluded) and _wants_it(one, configuration)
    ]


def is_asked_by_default(person: Person, excluded: str | None) -> bool:
    return access.can_answer(person) and person.role != Role.MEMBER and person.email != excluded


def _is_in_use(configuration: Config) -> bool:
    return devices.any_exist(configuration) and configuration.push_channel.enabled


def _wants_it(person: Person, configuration: Config) -> bool:
    return access.can_answer(person) and not silence.has_muted(person, configuration.push_channel)
