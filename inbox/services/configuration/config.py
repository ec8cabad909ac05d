"""Reads and saves the routing configuration."""

import hmac
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction

from inbox.models import DirectoryGroup, EventType, Installation
from inbox.models.sql import prepared
from inbox.runtime import events
from inbox.services.accounts import people
from inbox.services.common import audit, vault
from inbox.services.common.errors import Conflict
from inbox.services.configuration import (
    config_checks,
    config_json,
    differences,
    renaming,
    sso_settings,
    storage,
)
from inbox.services.configuration.config_schema import Config


class Changed(Conflict):
    def __init__(self) -> None:
        super().__init__("Someone else changed the configuration meanwhile.", code="changed")


_loaded = storage.Snapshot()
_revision_row = prepared.Lookup(Installation.objects.all, only=("revision",))


def _load() -> storage.Snapshot:
    """Checks the revision on every call, since a rule must hold from the moment it is saved."""
    global _loaded
    loaded = _loaded
    if (latest := _revision_row(1)) is None or latest.revision != loaded.revision:
        _loaded = loaded = storage.read(loaded)
    return loaded


def current() -> Config:
    """The configuration in force, secrets included, without its people. Do not change it."""
    return _load().config


def revision() -> str:
    return _load().revision or ""


def channel_changed_at(channel_id: str) -> datetime | None:
    """When the channel was made, or last given a new type or settings. None if it is gone."""
    return _load().channels_changed_at.get(channel_id)


def public_url() -> str:
    return settings.PUBLIC_URL or _load().listening_url


def set_listening_url(url: str) -> None:
    """Kept in the database, so that separate workers build the same links."""
    Installation.objects.update(listening_url=url, revision=storage.new_revision())


def view() -> dict[str, Any]:
    """The configuration with its secrets masked. Saving it unchanged changes nothing."""
    return versioned_view()[0]


def version() -> str:
    """Changes with anything that `view` shows or masks."""
    return versioned_view()[1]


def versioned_view() -> tuple[dict[str, Any], str]:
    configuration = current()
    shown = {**config_json.whole(configuration), "people": people.listed()}
    hidden = [channel.settings for channel in configuration.channels]
    hidden += [upstream.model_dump() for upstream in configuration.upstreams.values()]
    feeds = [team.feed for team in configuration.teams.values()]
    return shown, version_of([shown, hidden, feeds])


def _is_everyone(entries: object) -> bool:
    """Whether these are the people just as they are, and so need no checking one by one."""
    return json.dumps(entries) == json.dumps(people.listed())


def version_of(part: object) -> str:
    """Keyed, since a plain hash would let a weak secret be guessed."""
    return hmac.new(vault.data_key(), json.dumps(part).encode(), "sha256").hexdigest()[:32]


@contextmanager
def editing(*, actor: str, on_host: bool = False) -> Iterator[dict[str, Any]]:
    """Lend out a draft, without people, and save what is made of it. Other editors wait.

    Its routes and rules are the compiled ones, which cost nothing to save again. To change one,
    put another in its place, or its JSON.
    """
    with transaction.atomic():
        Installation.objects.select_for_update().get()
        draft = config_json.draft(current())
        yield draft
        save(draft, actor=actor, on_host=on_host, is_draft=True)


@transaction.atomic
def save(
    given: object,
    *,
    actor: str,
    on_host: bool = False,
    based_on: str | None = None,
    is_draft: bool = False,
) -> None:
    """Replace the configuration, or refuse it whole. Without `people`, nobody is changed.

    `based_on` is the `version()` that an editor started from; a newer one is not overwritten.
    Only what changed is checked, so a fault in a stored part blocks no other change.
    """
    Installation.objects.select_for_update().get()
    if based_on is not None and based_on != version():
        raise Changed
    saved = _load()
    if isinstance(given, dict) and given.get("people") and _is_everyone(given["people"]):
        given = {**given, "people": None}
    config = config_checks.parsed(Config, config_json.reusing(saved.config, given))
    if based_on is None and not is_draft:
        config = _with_provisioned_members(config, saved.config)
    config = config_checks.with_accepted_channels(config, saved.config, on_host=on_host)
    config = sso_settings.with_secret(config, saved.config)
    config = config_checks.with_accepted_upstreams(config, saved.config, on_host=on_host)
    config = config_checks.with_accepted_feeds(config, saved.config, on_host=on_host)
    if config.people is not None:
        people.sync(config.people, actor=actor, saw_everyone=based_on is not None)
    if difference := differences.between(saved.config, config):
        config_checks.check(config, saved.config, difference)
        if "sso" in difference.others:
            sso_settings.write(config, saved.config.sso, actor=actor, on_host=on_host)
        storage.write(saved, config, difference)
        if difference.rules.removed:
            renaming.follow_rules(saved.config, config)
        before, after = config_json.both_sides(saved.config, config, difference)
        audit.record(EventType.CONFIG_CHANGED, actor, before=before, after=after)
        events.announce("access")


def _with_provisioned_members(config: Config, saved: Config) -> Config:
    """A file may be out of date, so it does not choose who is in a group's team."""
    differing = [
        name
        for name, team in config.teams.items()
        if name in saved.teams and team.members != saved.teams[name].members
    ]
    provisioned = DirectoryGroup.objects.filter(team__in=differing).values_list("team", flat=True)
    kept = {
        name: config.teams[name].model_copy(update={"members": saved.teams[name].members})
        for name in provisioned
    }
    return config.model_copy(update={"teams": config.teams | kept}) if kept else config
