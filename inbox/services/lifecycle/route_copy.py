"""A request's own copy of its route.

Its steps follow the route as it is edited, and outlive it if it is deleted. Its limits only
ever tighten.
"""

from functools import lru_cache

from pydantic import BaseModel, ConfigDict

from inbox.models import Agent, Request
from inbox.services.configuration import channel_settings
from inbox.services.configuration.config_schema import Config, Route
from inbox.services.configuration.route_base import RouteBase


class StepCopy(BaseModel):
    model_config = ConfigDict(frozen=True)

    after_seconds: float = 0
    channels: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    on_call: tuple[str, ...] = ()
    requester: bool = False

    @property
    def names_anyone(self) -> bool:
        return bool(self.people or self.teams or self.on_call or self.requester)


class RouteCopy(RouteBase, BaseModel):
    model_config = ConfigDict(frozen=True)

    steps: tuple[StepCopy, ...] = (StepCopy(),)
    remind_every_seconds: float | None = None
    quorum: int = 1
    require_sign_in: bool = False
    require_passkey: bool = False
    link_only: bool = False
    exclude_requester: bool = False
    # What earlier versions of the route had, and this one has not.
    once_named_people: bool = False
    once_used_channels: bool = False  # or push, which needs no step to name it

    @property
    def channels(self) -> set[str]:
        return {channel for step in self.steps for channel in step.channels}

    @property
    def uses_channels(self) -> bool:
        return self.once_used_channels or any(step.channels for step in self.steps)

    @property
    def needs_known_person(self) -> bool:
        has_limits = self.require_sign_in or self.exclude_requester or self.quorum > 1
        return has_limits or self._names_people

    @property
    def _names_people(self) -> bool:
        return self.once_named_people or any(step.names_anyone for step in self.steps)

    def quorum_for(self, request: Request) -> int:
        return self.quorum if request.kind == "approval" else 1

    def with_notices(self) -> "RouteCopy":
        """For a request that is pushed to someone, which takes no channel of the route."""
        return self if self.uses_channels else self.model_copy(update={"once_used_channels": True})

    def stored(self) -> str:
        return _stored(self)

    def following(self, now: "RouteCopy") -> "RouteCopy":
        """The steps of `now`, under the stricter of each limit."""
        first, *later = now.steps
        if self.is_private and not now.is_private:
            # What was private must not go out on a public route's shared channels.
            first = self.steps[0]
        steps = (first, *later)
        return RouteCopy(
            steps=steps,
            remind_every_seconds=now.remind_every_seconds,
            quorum=max(self.quorum, now.quorum),
            require_sign_in=self.require_sign_in or now.require_sign_in,
            require_passkey=self.require_passkey or now.require_passkey,
            link_only=self.link_only or now.link_only,
            exclude_requester=self.exclude_requester or now.exclude_requester,
            once_named_people=self._names_people and not any(one.names_anyone for one in steps),
            once_used_channels=self.uses_channels and not now.uses_channels,
        )


@lru_cache(maxsize=1024)
def _stored(copy: RouteCopy) -> str:
    return copy.model_dump_json(exclude_defaults=True)


@lru_cache(maxsize=1024)
def parse(stored: str) -> RouteCopy:
    return RouteCopy.model_validate_json(stored)


def of(request: Request) -> RouteCopy:
    return parse(request.route)


def of_route(route: Route) -> RouteCopy:
    return parse(route.as_json)


def in_force(
    configuration: Config, name: str, owner: str | None, team: str | None, personal: bool
) -> RouteCopy | None:
    """The route of this name now, for an agent with this owner. None if it has been deleted."""
    if name or not (owner or team):
        route = configuration.route_named(name)
        return of_route(route) if route else None
    # A shared channel would show it to people other than the owner.
    channels = filter(None, map(configuration.channel, configuration.default_channels))
    step = StepCopy(
        channels=tuple(one.id for one in channels if channel_settings.contact_kind(one)),
        people=(owner,) if owner else (),
        teams=(team,) if team else (),
        requester=personal,  # for whom nobody stands in
    )
    return RouteCopy(steps=(step,))


def for_agent(configuration: Config, name: str, agent: Agent) -> RouteCopy | None:
    owner = agent.owner.email if agent.owner else None
    return in_force(configuration, name, owner, agent.team_id, agent.personal)
