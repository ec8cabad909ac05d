"""Reads and saves the routing configuration."""

import hmac
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction

from inbox.models import EventType, Installation, Person, prepared
from inbox.runtime import events
from inbox.services.accounts import people
from inbox.services.common import audit, vault
from inbox.services.common.errors import Conflict, Invalid, validated
from inbox.services.configuration import channel_settings
from inbox.services.configuration.config_schema import Config, Route, Step


@dataclass(frozen=True)
class _Loaded:
    revision: str
    config: Config
    listening_url: str


class Changed(Conflict):
    def __init__(self) -> None:
        super().__init__("Someone else changed the configuration meanwhile.", code="changed")


_loaded = _Loaded("", Config(), "")
_revision_row = prepared.Lookup(lambda: Installation.objects.only("revision"))


def _load() -> _Loaded:
    """Checks the revision on every call, since a rule must hold from the moment it is saved."""
    global _loaded
    loaded = _loaded
    if (latest := _revision_row(1)) is None or latest.revision != loaded.revision:
        row = Installation.objects.get()
        config = Config.model_validate_json(vault.decrypt(row.config) if row.config else "{}")
        _loaded = loaded = _Loaded(row.revision, config, row.listening_url)
    return loaded


def current() -> Config:
    """The configuration in force, secrets included, without its people. Do not change it."""
    return _load().config


def revision() -> str:
    return _load().revision


def public_url() -> str:
    return settings.PUBLIC_URL or _load().listening_url


def set_listening_url(url: str) -> None:
    """Kept in the database, so that separate workers build the same links."""
    Installation.objects.update(listening_url=url, revision=secrets.token_hex(8))


def view() -> dict[str, Any]:
    """The configuration with its secrets masked. Saving it unchanged changes nothing."""
    return {**_masked(current()), "people": _listed_people()}


def _listed_people() -> list[dict[str, Any]]:
    known = [people.entry_of(person) for person in Person.objects.real().order_by("email")]
    return [entry.model_dump(exclude_defaults=True) for entry in known]


def version() -> str:
    """Changes with anything that `view` shows or masks. Read it before the view."""
    return version_of([current().model_dump(), _listed_people()])


def version_of(part: object) -> str:
    """Keyed, since a plain hash would let a weak secret be guessed."""
    return hmac.new(vault.data_key(), json.dumps(part).encode(), "sha256").hexdigest()[:32]


@contextmanager
def editing(*, actor: str, on_host: bool = False) -> Iterator[dict[str, Any]]:
    """Lend out the view, without people, and save what is made of it. Other editors wait."""
    with transaction.atomic():
        Installation.objects.select_for_update().get()
        draft = _masked(current())
        yield draft
        save(draft, actor=actor, on_host=on_host)


def _masked(config: Config) -> dict[str, Any]:
    return {
        **config.model_dump(exclude={"people"}),
        "channels": [
            {**one.model_dump(exclude_defaults=True), "settings": channel_settings.masked(one)}
            for one in config.channels
        ],
        "routes": {name: _shortest_form(route) for name, route in config.routes.items()},
        "rules": [rule.model_dump(exclude_defaults=True) for rule in config.rules],
    }


def _shortest_form(route: Route) -> Any:
    channels = route.steps[0].channels
    is_plain = route.model_dump() == Route(steps=[Step(channels=channels)]).model_dump()
    return channels if is_plain else route.model_dump(exclude_defaults=True)


@transaction.atomic
def save(given: object, *, actor: str, on_host: bool = False, based_on: str | None = None) -> None:
    """Replace the configuration, or refuse it whole. Without `people`, nobody is changed.

    `based_on` is the `version()` that an editor started from; a newer one is not overwritten.
    """
    config = validated(Config, given)
    Installation.objects.select_for_update().get()
    if based_on is not None and based_on != version():
        raise Changed
    saved = current()
    for index, channel in enumerate(config.channels):
        channel.settings = channel_settings.accepted(
            channel,
            saved.channel(channel.id),
            on_host=on_host,
            within=("channels", index, "settings"),
        )
    if config.people is not None:
        people.sync(config.people, actor=actor, saw_everyone=based_on is not None)
    _check_people_are_known(config)
    stored = config.model_dump_json(exclude={"people"}, exclude_defaults=True)
    if stored != saved.model_dump_json(exclude_defaults=True):
        Installation.objects.update(config=vault.encrypt(stored), revision=secrets.token_hex(8))
        audit.record(EventType.CONFIG_CHANGED, actor, before=_masked(saved), after=_masked(config))
        events.announce("access")


def _check_people_are_known(config: Config) -> None:
    known = set(Person.objects.real().values_list("email", flat=True))
    for name, route in config.routes.items():
        for index, step in enumerate(route.steps):
            if unknown := sorted(set(step.people) - known):
                where = f"routes.{name}.steps[{index}].people"
                raise Invalid(f"{where}: {unknown[0]} is not among the people.")
