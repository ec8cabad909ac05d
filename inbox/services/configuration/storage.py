"""Keeps the configuration in its tables. Reads and writes only the rows that changed."""

import json
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet

from inbox.models import Installation, Person, RotaFeed, Upstream, clock
from inbox.models import configuration as tables
from inbox.models.sql import prepared
from inbox.services.accounts.hours import Hours
from inbox.services.common import vault
from inbox.services.configuration import (
    channel_settings,
    config_json,
    differences,
    sso_settings,
    upstreams,
)
from inbox.services.configuration.config_schema import Channel, Config, Limit, Route, Rule, Step
from inbox.services.configuration.differences import Difference
from inbox.services.configuration.team_schema import Rota, Team

PartT = TypeVar("PartT")

_ROUTE_COLUMNS = [name for name in Route.model_fields if name != "steps"]
_RULE_COLUMNS = list(Rule.model_fields)


@dataclass(frozen=True)
class Table(Generic[PartT]):
    """One table's compiled parts, in order and by name."""

    parts: dict[str, PartT] = field(default_factory=dict)
    revisions: dict[str, str] = field(default_factory=dict)
    positions: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    revision: str | None = None
    listening_url: str = ""
    config: Config = field(default_factory=Config)
    channels: Table[Channel] = field(default_factory=Table)
    teams: Table[Team] = field(default_factory=Table)
    routes: Table[Route] = field(default_factory=Table)
    rules: Table[Rule] = field(default_factory=Table)
    servers: Table[upstreams.Upstream] = field(default_factory=Table)
    channels_changed_at: dict[str, datetime] = field(default_factory=dict)


def new_revision() -> str:
    """Random, since a number would come round again after a rollback or a restore."""
    return secrets.token_hex(8)


def read(known: Snapshot) -> Snapshot:
    """What is stored now. Parts that have not changed since `known` are the same objects."""
    while True:
        known = _read_once(known)
        if Installation.objects.filter(revision=known.revision).exists():
            return known
        # A save landed between the queries, so what they gave may be a mixture.
        known = Snapshot()


def _read_once(known: Snapshot) -> Snapshot:
    installation = Installation.objects.get()
    channels = _refreshed(known.channels, tables.Channel.objects.all(), _read_channels)
    teams = _refreshed(known.teams, tables.Team.objects.all(), _read_teams)
    routes = _refreshed(known.routes, tables.Route.objects.all(), _read_routes)
    rules = _refreshed(known.rules, tables.Rule.objects.all(), _read_rules)
    servers = _refreshed(known.servers, Upstream.objects.all(), upstreams.read_rows)
    defaults = tables.Channel.objects.exclude(default_position=None).order_by("default_position")
    # Nothing is validated again: what an earlier release accepted must go on loading.
    config = Config.model_construct(
        channels=list(channels.parts.values()),
        default_channels=list(defaults.values_list("name", flat=True)),
        teams=teams.parts,
        routes=routes.parts,
        rules=list(rules.parts.values()),
        upstreams=servers.parts,
        approval_valid_seconds=installation.approval_valid_seconds,
        retention_days=installation.retention_days,
        sso=sso_settings.read(installation.sso),
    )
    return Snapshot(
        revision=installation.revision,
        listening_url=installation.listening_url,
        config=config,
        channels=channels,
        teams=teams,
        routes=routes,
        rules=rules,
        servers=servers,
        channels_changed_at=dict(tables.Channel.objects.values_list("name", "changed_at")),
    )


def _refreshed(
    known: Table[PartT], rows: QuerySet[Any], compile_: Callable[[QuerySet[Any]], dict[str, PartT]]
) -> Table[PartT]:
    listed = list(rows.order_by("position").values_list("name", "revision", "position"))
    revisions = {name: revision for name, revision, _ in listed}
    unseen = {one for name, one in revisions.items() if one != known.revisions.get(name)}
    parts = {**known.parts, **compile_(rows.filter(revision__in=unseen))} if unseen else known.parts
    return Table(
        parts={name: parts[name] for name in revisions if name in parts},
        revisions=revisions,
        positions={name: position for name, _, position in listed},
    )


def _read_channels(rows: QuerySet[tables.Channel]) -> dict[str, Channel]:
    channels = {}
    for row in rows:
        hidden = json.loads(vault.decrypt(row.secrets)) if row.secrets else {}
        channels[row.name] = Channel.model_construct(
            id=row.name, type=row.type, enabled=row.enabled, settings={**row.settings, **hidden}
        )
    return channels


def _read_teams(rows: QuerySet[tables.Team]) -> dict[str, Team]:
    members = defaultdict(list)
    listed = tables.TeamMember.objects.filter(team__in=rows)
    for name, email in listed.values_list("team", "person__email"):
        members[name].append(email)
    teams = {
        row.name: Team.model_construct(
            members=sorted(members[row.name]),
            hours=row.hours and Hours.model_validate(row.hours),
            rota=row.rota and Rota.model_validate(row.rota),
        )
        for row in rows
    }
    for feed in RotaFeed.objects.filter(team__in=rows):
        if (team := teams.get(feed.team_id)) and team.rota:
            team.rota = team.rota.with_feed(vault.decrypt(feed.url), feed.shifts)
    return teams


def mark_team_changed(name: str) -> None:
    """Have every process compile it again. The caller holds the lock on the installation."""
    revision = new_revision()
    tables.Team.objects.filter(pk=name).update(revision=revision)
    Installation.objects.update(revision=revision)


def _read_routes(rows: QuerySet[tables.Route]) -> dict[str, Route]:
    channels = _by_step(tables.StepChannel.objects.filter(step__route__in=rows), "channel")
    people = _by_step(tables.StepPerson.objects.filter(step__route__in=rows), "person__email")
    step_teams = tables.StepTeam.objects.filter(step__route__in=rows)
    teams, on_call = (_by_step(step_teams.filter(on_call=one), "team") for one in (False, True))
    steps = defaultdict(list)
    for step in tables.Step.objects.filter(route__in=rows).order_by("position"):
        steps[step.route_id].append(
            Step.model_construct(
                after_seconds=step.after_seconds,
                channels=channels[step.pk],
                people=people[step.pk],
                teams=teams[step.pk],
                on_call=on_call[step.pk],
                requester=step.requester,
            )
        )
    routes = {}
    for row in rows.values("name", *_ROUTE_COLUMNS):
        name = row.pop("name")
        routes[name] = Route.model_construct(steps=steps[name], **row)
    return routes


def _by_step(entries: QuerySet[Any], column: str) -> defaultdict[int, list[str]]:
    lists = defaultdict(list)
    for step_id, value in entries.order_by("position").values_list("step", column):
        lists[step_id].append(value)
    return lists


def _read_rules(rows: QuerySet[Any]) -> dict[str, Rule]:
    rules = {}
    for row in rows.values(*_RULE_COLUMNS):
        row["limit"] = row["limit"] and Limit.model_construct(**row["limit"])
        rules[row["name"]] = Rule.model_construct(**row)
    return rules


def write(saved: Snapshot, config: Config, difference: Difference) -> None:
    """Store `config` in place of `saved`. The caller holds the lock on the installation."""
    revision = new_revision()
    channels = differences.positions(saved.channels.positions, difference.channels)
    routes = differences.positions(saved.routes.positions, difference.routes)
    rules = differences.positions(saved.rules.positions, difference.rules)

    _put([_channel_row(saved, config, name) for name in channels], channels, revision)
    if config.default_channels != saved.config.default_channels:
        _write_default_channels(config.default_channels)
    _write_teams(saved.teams, config.teams, difference.teams, revision)
    _put([_route_row(name, config.routes[name]) for name in routes], routes, revision)
    _write_steps(saved.routes.parts, {name: config.routes[name] for name in routes})
    _put([_rule_row(rule) for rule in config.rules if rule.name in rules], rules, revision)

    servers = differences.positions(saved.servers.positions, difference.upstreams)
    _put([upstreams.row(name, config.upstreams[name]) for name in servers], servers, revision)

    Upstream.objects.filter(pk__in=difference.upstreams.removed).delete()
    tables.Rule.objects.filter(pk__in=difference.rules.removed).delete()
    tables.Route.objects.filter(pk__in=difference.routes.removed).delete()
    tables.Team.objects.filter(pk__in=difference.teams.removed).delete()
    tables.Channel.objects.filter(pk__in=difference.channels.removed).delete()
    Installation.objects.update(
        approval_valid_seconds=config.approval_valid_seconds,
        retention_days=config.retention_days,
        revision=revision,
    )


def _put(rows: list[Any], positions: dict[str, float], revision: str) -> None:
    if not rows:
        return
    for row in rows:
        row.position, row.revision = positions[row.name], revision
    model = type(rows[0])
    columns = [one.name for one in prepared.stored_fields(model) if not one.primary_key]
    model.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["name"], update_fields=columns
    )


def _channel_row(saved: Snapshot, config: Config, name: str) -> tables.Channel:
    channel, before = config.channel(name), saved.config.channel(name)
    assert channel
    masked = channel_settings.masked(channel)
    hidden = {key: value for key, value in channel.settings.items() if masked[key] != value}
    is_same = before and (before.type, before.settings) == (channel.type, channel.settings)
    defaults = config.default_channels
    return tables.Channel(
        name=name,
        type=channel.type,
        enabled=channel.enabled,
        settings=masked,
        secrets=vault.encrypt(json.dumps(hidden)) if hidden else "",
        default_position=defaults.index(name) if name in defaults else None,
        changed_at=saved.channels_changed_at[name] if is_same else clock.now(),
    )


def _write_default_channels(names: list[str]) -> None:
    tables.Channel.objects.exclude(default_position=None).update(default_position=None)
    for position, name in enumerate(names):
        tables.Channel.objects.filter(pk=name).update(default_position=position)


def _write_teams(
    saved: Table[Team], teams: dict[str, Team], changes: differences.Changes, revision: str
) -> None:
    positions = differences.positions(saved.positions, changes)
    rows = [_team_row(name, teams[name]) for name in positions]
    _put(rows, positions, revision)
    _write_feeds({name: teams[name].feed for name in changes.changed})
    joining = []
    for name in changes.changed:
        before, after = set(saved.parts.get(name, Team()).members), set(teams[name].members)
        if leaving := before - after:
            tables.TeamMember.objects.filter(team=name, person__email__in=leaving).delete()
        joining += [(name, email) for email in after - before]
    ids = _person_ids(email for _, email in joining)
    tables.TeamMember.objects.bulk_create(
        tables.TeamMember(team_id=name, person_id=ids[email]) for name, email in joining
    )


def _team_row(name: str, team: Team) -> tables.Team:
    shown = config_json.masked_team(team)
    return tables.Team(name=name, **shown.model_dump(exclude={"members"}))


def _write_feeds(urls: dict[str, str | None]) -> None:
    """Each is read again at once, since its members may differ. Till then its shifts hold."""
    RotaFeed.objects.filter(team__in=[name for name, url in urls.items() if not url]).delete()
    RotaFeed.objects.bulk_create(
        [RotaFeed(team_id=name, url=vault.encrypt(url)) for name, url in urls.items() if url],
        update_conflicts=True,
        unique_fields=["team"],
        update_fields=["url", "due_at"],
    )


def _route_row(name: str, route: Route) -> tables.Route:
    return tables.Route(name=name, **route.model_dump(include={*_ROUTE_COLUMNS}))


def _rule_row(rule: Rule) -> tables.Rule:
    return tables.Rule(route_id=rule.route, **rule.model_dump(exclude={"route"}))


def _write_steps(before: dict[str, Route], routes: dict[str, Route]) -> None:
    added: list[tuple[tables.Step, Step]] = []
    for name, route in routes.items():
        old = dict(enumerate(before[name].steps)) if name in before else {}
        new = dict(enumerate(route.steps))
        if outdated := [index for index in old if old[index] != new.get(index)]:
            tables.Step.objects.filter(route=name, position__in=outdated).delete()
        added += [
            (
                tables.Step(
                    route_id=name,
                    position=index,
                    after_seconds=step.after_seconds,
                    requester=step.requester,
                ),
                step,
            )
            for index, step in new.items()
            if step != old.get(index)
        ]
    tables.Step.objects.bulk_create(row for row, _ in added)
    tables.StepChannel.objects.bulk_create(
        tables.StepChannel(step=row, position=index, channel_id=name)
        for row, step in added
        for index, name in enumerate(step.channels)
    )
    tables.StepTeam.objects.bulk_create(
        tables.StepTeam(step=row, position=index, team_id=name, on_call=on_call)
        for row, step in added
        for on_call, names in ((False, step.teams), (True, step.on_call))
        for index, name in enumerate(names)
    )
    ids = _person_ids(email for _, step in added for email in step.people)
    tables.StepPerson.objects.bulk_create(
        tables.StepPerson(step=row, position=index, person_id=ids[email])
        for row, step in added
        for index, email in enumerate(step.people)
    )


def _person_ids(emails: Iterable[str]) -> dict[str, int]:
    return dict(Person.objects.filter(email__in=set(emails)).values_list("email", "pk"))
