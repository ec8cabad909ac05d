"""What a new or changed part must satisfy that its JSON alone cannot show."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q, QuerySet
from pydantic import ValidationError

from askhuman import wire
from askhuman.text import MASK
from inbox.models import Agent, Person, Role
from inbox.services.accounts import keys
from inbox.services.common.errors import ModelT, describe
from inbox.services.configuration import channel_settings, upstreams
from inbox.services.configuration.config_schema import Channel, Config, Route
from inbox.services.configuration.differences import Difference
from inbox.services.configuration.team_schema import Team
from inbox.services.schemas.errors import InvalidField


def parsed(model: type[ModelT], given: object, within: tuple[str | int, ...] = ()) -> ModelT:
    """As `errors.validated`, but a form can tell which field a refusal is about."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise _Malformed({**problem, "loc": (*within, *problem["loc"])}) from None


class _Malformed(InvalidField):
    def __init__(self, problem: Mapping[str, Any]) -> None:
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        super().__init__(problem["loc"], f"{message}.")
        self.detail = wire.storable(describe(problem).encode(errors="replace").decode())
        self.args = (self.detail,)


def with_accepted_channels(config: Config, saved: Config, *, on_host: bool) -> Config:
    """The configuration with its channels' settings checked, and masked secrets restored."""
    channels = []
    for index, channel in enumerate(config.channels):
        before = saved.channel(channel.id)
        if before and _has_settings_of(channel, before):
            settings = before.settings
        else:
            within = ("channels", index, "settings")
            settings = channel_settings.accepted(channel, before, on_host=on_host, within=within)
        channels.append(channel.model_copy(update={"settings": settings}))
    return config.model_copy(update={"channels": channels})


def with_accepted_upstreams(config: Config, saved: Config, *, on_host: bool) -> Config:
    accepted = {
        name: upstreams.accepted(name, one, saved.upstreams.get(name), on_host=on_host)
        for name, one in config.upstreams.items()
    }
    return config.model_copy(update={"upstreams": accepted})


def with_accepted_feeds(config: Config, saved: Config, *, on_host: bool) -> Config:
    """The configuration with the masked URLs of its rotas' feeds restored."""
    restored = {}
    for name, team in config.teams.items():
        before = saved.teams[name].feed if name in saved.teams else None
        path = ("teams", name, "rota", "feed")
        if team.feed == MASK:
            if before is None:
                raise InvalidField(path, "Give the URL again, since this team has none stored.")
            restored[name] = team.with_feed(before)
        elif channel_settings.is_reference(team.feed) and team.feed != before and not on_host:
            raise InvalidField(path, "Only `askhuman configure`, on the host, can set up env:.")
    return config.model_copy(update={"teams": config.teams | restored}) if restored else config


def _has_settings_of(channel: Channel, saved: Channel) -> bool:
    known = (saved.settings, channel_settings.masked(saved))
    return channel.type == saved.type and channel.settings in known


def check(config: Config, saved: Config, difference: Difference) -> None:
    changed = difference.routes.changed
    routes = {name: route for name, route in config.routes.items() if name in changed}
    _check_people_are_known(routes)
    _check_teams(config, saved, difference)
    for name, route in routes.items():
        _check_quorum(name, route, saved.routes.get(name), config)
    _check_agents(config, saved, difference)


def _check_people_are_known(routes: dict[str, Route]) -> None:
    named = {email for route in routes.values() for email in route.people}
    known = set(Person.objects.real().filter(email__in=named).values_list("email", flat=True))
    for name, route in routes.items():
        for index, step in enumerate(route.steps):
            if unknown := sorted(set(step.people) - known):
                path = ("routes", name, "steps", index, "people")
                raise InvalidField(path, f"{unknown[0]} is not among the people.")


def _check_teams(config: Config, saved: Config, difference: Difference) -> None:
    owned = Agent.objects.filter(team__in=difference.teams.removed)
    if difference.teams.removed and (agent := owned.first()):
        problem = f"this team owns the agent {agent.name}; give that another owner first."
        raise InvalidField(("teams", str(agent.team_id)), problem)
    teams = {name: config.teams[name] for name in sorted(difference.teams.changed)}
    named = {email for team in teams.values() for email in team.members}
    known = set(Person.objects.real().filter(email__in=named).values_list("email", flat=True))
    for name, team in teams.items():
        if unknown := sorted(set(team.members) - known):
            raise InvalidField(("teams", name, "members"), f"{unknown[0]} is not among the people.")
        # Someone who was in the rota already may leave the team. Their shifts become gaps.
        newcomers = team.in_rota - saved.teams.get(name, Team()).in_rota
        if outsiders := sorted(newcomers - set(team.members)):
            raise InvalidField(("teams", name, "rota"), f"{outsiders[0]} is not in this team.")


def able_to_answer() -> QuerySet[Person]:
    return Person.objects.real().filter(is_active=True).exclude(role=Role.AUDITOR)


def _check_quorum(name: str, route: Route, before: Route | None, config: Config) -> None:
    """One that fell out of reach since it was set, as when someone left, blocks no other edit."""
    if route.quorum == 1 or (before and _approval_of(before) == _approval_of(route)):
        return
    able = Q(email__in=route.people | config.members_of(route.teams))
    if not route.is_private:
        able |= ~Q(role=Role.MEMBER)
    count = able_to_answer().filter(able).count()
    if any(step.requester for step in route.steps):
        count += 1
    if count >= route.quorum:
        return
    where = " in its steps" if route.is_private else ""
    raise InvalidField(
        ("routes", name, "quorum"),
        f"a quorum of {route.quorum} needs that many people{where}, and "
        f"{count} can answer. Auditors and disabled people cannot.",
    )


def _approval_of(route: Route) -> tuple[int, frozenset[str] | None]:
    return route.quorum, route.people | route.teams if route.is_private else None


def _check_agents(config: Config, saved: Config, difference: Difference) -> None:
    """An agent that is unknown may get its key later, so only a certain slip is refused."""
    named: list[tuple[tuple[str | int, ...], str, bool]] = []
    for index, rule in enumerate(config.rules):
        if rule.agent and rule.name in difference.rules.changed:
            named.append((("rules", index, "agent"), rule.agent, rule.minds_letter_case))
    for name in sorted(difference.routes.changed):
        earlier = saved.routes.get(name, Route()).agents or ()
        added = (one for one in config.routes[name].agents or () if one not in earlier)
        named += [(("routes", name, "agents"), one, True) for one in added]
    for name in sorted(difference.upstreams.changed):
        earlier = saved.upstreams[name].agents or () if name in saved.upstreams else ()
        added = (one for one in config.upstreams[name].agents or () if one not in earlier)
        named += [(("upstreams", name, "agents"), one, True) for one in added]
    if not named:
        return
    known = set(Agent.objects.values_list("name", flat=True))
    alike = {name.casefold(): name for name in known}
    for path, name, minds_letter_case in named:
        if not keys.AGENT_NAME.fullmatch(name):
            raise InvalidField(
                path, f"no agent can be named {name[:80]!r}. Give one name, in full."
            )
        if minds_letter_case and name not in known and (meant := alike.get(name.casefold())):
            raise InvalidField(path, f"no agent is named {name!r}. Did you mean {meant!r}?")
