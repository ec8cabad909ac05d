"""The shape of the routing configuration."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    model_validator,
)

from askhuman import wire
from inbox.services.accounts.person_schema import Email, PersonEntry
from inbox.services.configuration.policy import conditions
from inbox.services.configuration.route_base import RouteBase
from inbox.services.configuration.sso_schema import Sso
from inbox.services.configuration.team_schema import Team
from inbox.services.configuration.upstreams import Upstream, UpstreamName

# Every request is in the inbox and, in embedded mode, the terminal. Nothing is sent for these.
BUILT_IN_TYPES = ("web", "terminal")
IDENTIFIER = r"^\w[\w.-]{0,63}$"
IDENTIFIER_ADVICE = "Use up to 64 letters, digits, dots, dashes and underscores, with no spaces."
MAX_STEPS = 20


def _identifier(value: str) -> str:
    if not re.fullmatch(IDENTIFIER, value):
        raise ValueError(f"{value[:80]!r} cannot be a name. {IDENTIFIER_ADVICE}")
    return value


def _whole(value: object) -> object:
    """Some programs write every number with a point."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def refuse_repeats(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{what} lists {name!r} more than once")


Identifier = Annotated[str, AfterValidator(_identifier)]
Count = Annotated[int, BeforeValidator(_whole)]
Seconds = Annotated[float, Field(ge=0, le=wire.YEAR_SECONDS)]
Cost = Literal["low", "medium", "high"]
Sensitivity = Literal["public", "proprietary", "confidential", "sensitive"]


class _Indexed(wire.Input):
    """A model that remembers what it derives from its fields."""

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        for derived in vars(copy).keys() - type(self).model_fields.keys():
            delattr(copy, derived)
        return copy


class Channel(wire.Input):
    id: Identifier
    type: str
    enabled: bool = True
    settings: dict[str, Any] = {}


# The space keeps its id from being that of any channel in the configuration.
BUILT_IN_PUSH = Channel.model_construct(id="web push", type="push")


class Step(wire.Input):
    after_seconds: Seconds = Field(0, description="Counted from when the agent asked.")
    channels: list[str] = []
    people: list[Email] = []
    teams: list[str] = Field([], description="Every member of these teams.")
    on_call: list[str] = Field([], description="Whoever is on call in these teams.")
    requester: bool = Field(False, description="The person whom the agent works for.")

    @property
    def names_anyone(self) -> bool:
        return bool(self.people or self.teams or self.on_call or self.requester)


class Route(RouteBase, _Indexed):
    description: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=500), wire.Storable
    ] = ""
    steps: list[Step] = Field([Step()], min_length=1, max_length=MAX_STEPS)
    remind_every_seconds: Annotated[Seconds, Field(ge=1)] | None = None
    quorum: Count = Field(1, ge=1, le=100)
    require_sign_in: bool = False
    require_passkey: bool = Field(False, description="An approval takes a passkey touch.")
    link_only: bool = False
    exclude_requester: bool = Field(False, description="The requester may not approve.")
    standing_approvals: bool = Field(False, description="An approver may allow more calls ahead.")
    agents: list[str] | None = Field(None, description="Who may name it; null for every agent.")

    @model_validator(mode="before")
    @classmethod
    def _from_channel_list(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError("a route is a list of channel ids, in square brackets, or an object")
        return {"steps": [{"channels": value}]} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if self.steps[0].after_seconds:
            raise ValueError("the first step starts at once; give it no channels to hold back")
        if any(a.after_seconds >= b.after_seconds for a, b in pairwise(self.steps)):
            raise ValueError("after_seconds counts from the question, so it must rise at each step")
        if self.exclude_requester and any(step.requester for step in self.steps):
            raise ValueError("a step asks the requester, whom exclude_requester shuts out")
        return self

    @cached_property
    def as_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def is_open_to(self, agent_name: str) -> bool:
        return self.agents is None or agent_name in self.agents


class Limit(wire.Input):
    """The most that a rule allows for one agent in any span of this length."""

    per_seconds: Annotated[Seconds, Field(ge=1)]
    count: Count | None = Field(None, ge=1, description="Of calls.")
    sum: dict[wire.Name, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field(
        {}, description="Of each of these arguments, over those calls."
    )

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if self.count is None and not self.sum:
            raise ValueError("give a count, a sum or both")
        return self


class Rule(wire.Input):
    name: wire.Name
    action: wire.Name = Field(description="A glob over the action's name.")
    agent: wire.Name | None = None
    when: dict[str, Annotated[wire.JsonObject, AfterValidator(conditions.checked)]] | None = None
    effect: Literal["allow", "deny", "ask"]
    route: str | None = None
    cost: Cost | None = None
    data_sensitivity: Sensitivity | None = None
    ignore: list[wire.Name] = Field([], description="Arguments that it neither needs nor tests.")
    limit: Limit | None = None

    @model_validator(mode="after")
    def _fits_its_effect(self) -> Self:
        if self.effect != "allow" and (self.ignore or self.limit):
            raise ValueError("ignore and limit are only for a rule that allows")
        if tested := sorted(set(self.ignore).intersection(self.when or ())):
            raise ValueError(f"{tested[0]!r} cannot be both tested and ignored")
        summed = self.limit.sum.keys() if self.limit and self.when is not None else set()
        if unlisted := sorted(summed - {*(self.when or ()), *self.ignore}):
            raise ValueError(f"the limit adds up {unlisted[0]!r}, which is not in when or ignore")
        return self

    @property
    def minds_letter_case(self) -> bool:
        """In its agent's name. A denial does not, so that a slip there lets nothing through."""
        return self.effect != "deny"

    def applies_to(self, agent_name: str) -> bool:
        if self.agent is None or self.agent == agent_name:
            return True
        return not self.minds_letter_case and self.agent.casefold() == agent_name.casefold()


class Config(_Indexed):
    channels: list[Channel] = []
    default_channels: list[str] = []
    people: list[PersonEntry] | None = None
    teams: dict[Identifier, Team] = Field({}, description="If left out, no team is changed.")
    routes: dict[Identifier, Route] = {}
    rules: list[Rule] = []
    upstreams: dict[UpstreamName, Upstream] = {}
    approval_valid_seconds: Annotated[Seconds, Field(gt=0)] = 86400
    retention_days: Count | None = Field(None, ge=1, le=36500)
    sso: Sso | None = Field(None, description="If left out, it stays as it is. Null removes it.")

    @model_validator(mode="after")
    def _refers_to_what_exists(self) -> Self:
        refuse_repeats("channels", (channel.id for channel in self.channels))
        refuse_repeats("people", (person.email for person in self.people or ()))
        refuse_repeats("rules", (rule.name for rule in self.rules))
        self._check_channels("default_channels", self.default_channels)
        for name, route in self.routes.items():
            for index, step in enumerate(route.steps):
                self._check_channels(f"routes.{name}.steps[{index}].channels", step.channels)
                self._check_teams(f"routes.{name}.steps[{index}].teams", step.teams)
                self._check_teams(f"routes.{name}.steps[{index}].on_call", step.on_call)
        for index, rule in enumerate(self.rules):
            if rule.route is not None and rule.route not in self.routes:
                raise ValueError(f"rules[{index}].route: no route is named {rule.route!r}")
        return self

    def _check_channels(self, where: str, channel_ids: list[str]) -> None:
        refuse_repeats(where, channel_ids)
        for channel_id in channel_ids:
            if channel_id not in self.channels_by_id:
                known = ", ".join(channel.id for channel in self.channels) or "none"
                raise ValueError(f"{where}: no channel has the id {channel_id!r} (known: {known})")

    def _check_teams(self, where: str, names: list[str]) -> None:
        refuse_repeats(where, names)
        for name in names:
            if name not in self.teams:
                raise ValueError(f"{where}: no team is named {name!r}")

    @cached_property
    def _teams_by_member(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for name, team in self.teams.items():
            for email in team.members:
                found.setdefault(email, set()).add(name)
        return found

    def teams_of(self, email: str) -> set[str]:
        return self._teams_by_member.get(email, set())

    def members_of(self, team_names: Iterable[str]) -> set[str]:
        teams = filter(None, map(self.teams.get, team_names))
        return {email for team in teams for email in team.members}

    @cached_property
    def channels_by_id(self) -> dict[str, Channel]:
        return {channel.id: channel for channel in self.channels}

    @cached_property
    def rules_by_name(self) -> dict[str, Rule]:
        return {rule.name: rule for rule in self.rules}

    @cached_property
    def push_channel(self) -> Channel:
        """The one that reaches people's devices with no route naming it."""
        return next((one for one in self.channels if one.type == "push"), BUILT_IN_PUSH)

    def channel(self, channel_id: str) -> Channel | None:
        if channel_id == BUILT_IN_PUSH.id:
            return self.push_channel
        return self.channels_by_id.get(channel_id)

    @cached_property
    def _default_route(self) -> Route:
        return Route(steps=[Step(channels=self.default_channels)])

    def route_named(self, name: str) -> Route | None:
        """The empty name is the default route."""
        return self.routes.get(name) if name else self._default_route
