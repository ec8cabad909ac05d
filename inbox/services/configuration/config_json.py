"""The configuration as JSON, with its secrets masked: for files, the API and the audit trail."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from askhuman.text import MASK
from inbox.services.configuration import channel_settings, upstreams
from inbox.services.configuration.config_schema import Channel, Config, Route, Rule
from inbox.services.configuration.differences import Difference
from inbox.services.configuration.team_schema import Team

PartT = TypeVar("PartT")

# The API adds these to its reply to a save, and a script may send that reply back.
_REMARKS = ("effects", "warnings")


def _channel(channel: Channel) -> dict[str, Any]:
    shown = channel.model_dump(exclude_defaults=True)
    return {**shown, "settings": channel_settings.masked(channel)}


def _route(route: Route) -> Any:
    """A route that only names channels is written as their list."""
    shown = route.model_dump(exclude_defaults=True)
    channels = route.steps[0].channels
    return list(channels) if shown in ({}, {"steps": [{"channels": channels}]}) else shown


def masked_feed(feed: str) -> str:
    return feed if channel_settings.is_reference(feed) else MASK


def masked_team(team: Team) -> Team:
    return team.with_feed(masked_feed(team.feed)) if team.feed else team


def _team(team: Team) -> dict[str, Any]:
    return masked_team(team).model_dump(exclude_defaults=True)


def _rule(rule: Rule) -> dict[str, Any]:
    return rule.model_dump(exclude_defaults=True)


def draft(config: Config) -> dict[str, Any]:
    """As `whole`, but with the teams, routes and rules still compiled."""
    return {
        "channels": [_channel(channel) for channel in config.channels],
        "default_channels": list(config.default_channels),
        "teams": dict(config.teams),
        "routes": dict(config.routes),
        "rules": list(config.rules),
        "upstreams": {name: upstreams.masked(one) for name, one in config.upstreams.items()},
        **config.model_dump(include={"approval_valid_seconds", "retention_days"}),
        **({"sso": config.sso.model_dump(exclude_defaults=True)} if config.sso else {}),
    }


def whole(config: Config) -> dict[str, Any]:
    shown = {
        **draft(config),
        "teams": {name: _team(team) for name, team in config.teams.items()},
        "routes": {name: _route(route) for name, route in config.routes.items()},
        "rules": [_rule(rule) for rule in config.rules],
    }
    if not config.upstreams:
        del shown["upstreams"]
    return shown


def both_sides(
    old: Config, new: Config, difference: Difference
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A change, for the audit trail. Of a team that stays, it names only who joined and left."""
    before, after = _changed_parts(old, difference), _changed_parts(new, difference)
    for name in before["teams"].keys() & after["teams"].keys():
        was, now = (set(side["teams"][name].pop("members", ())) for side in (before, after))
        moves = {"members_added": now - was, "members_removed": was - now}
        after["teams"][name] |= {key: sorted(emails) for key, emails in moves.items() if emails}
    return before, after


def _changed_parts(config: Config, difference: Difference) -> dict[str, Any]:
    """One side of a change. Only among rules does the order decide anything."""
    touched = difference.upstreams.touched()
    servers = {
        name: upstreams.masked(config.upstreams[name]) for name in touched & config.upstreams.keys()
    }
    channels, routes = difference.channels.touched(), difference.routes.touched()
    rules, teams = difference.rules.with_order(), difference.teams.touched()
    return {
        "teams": {name: _team(one) for name, one in config.teams.items() if name in teams},
        "channels": [_channel(one) for one in config.channels if one.id in channels],
        "routes": {name: _route(one) for name, one in config.routes.items() if name in routes},
        "rules": [_rule(one) for one in config.rules if one.name in rules],
        **({"upstreams": servers} if touched else {}),
        **config.model_dump(include=set(difference.others)),
    }


def reusing(saved: Config, given: object) -> object:
    """`given`, with the compiled route or rule in place of each that it repeats."""
    if not isinstance(given, dict):
        return given
    given = {name: value for name, value in given.items() if name not in _REMARKS}
    if isinstance(teams := given.setdefault("teams", saved.teams), dict):
        given["teams"] = {
            name: _reused(one, saved.teams.get(name), _team) for name, one in teams.items()
        }
    if isinstance(routes := given.get("routes"), dict):
        given["routes"] = {
            name: _reused(one, saved.routes.get(name), _route) for name, one in routes.items()
        }
    if isinstance(rules := given.get("rules"), list):
        given["rules"] = [
            _reused(one, saved.rules_by_name.get(str(one.get("name"))), _rule)
            if isinstance(one, dict)
            else one
            for one in rules
        ]
    return given


def _reused(given: object, saved: PartT | None, as_json: Callable[[PartT], Any]) -> object:
    if saved is None or not isinstance(given, dict | list):
        return given
    return saved if _text(given) == _text(as_json(saved)) else given


def _text(part: object) -> str:
    return json.dumps(sorted(part.items()) if isinstance(part, dict) else part)
