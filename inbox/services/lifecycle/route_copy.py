"""A request's own copy of its route.

Its steps follow the route as it is edited, and outlive it if it is deleted. Its limits only
ever tighten.
"""

from functools import cached_property, lru_cache

from pydantic import BaseModel, ConfigDict

from inbox.models import Request
from inbox.services.configuration.config_schema import Route


class StepCopy(BaseModel):
    model_config = ConfigDict(frozen=True)

    after_seconds: float = 0
    channels: tuple[str, ...] = ()
    people: tuple[str, ...] = ()


class RouteCopy(BaseModel):
    model_config = ConfigDict(frozen=True)

    steps: tuple[StepCopy, ...] = (StepCopy(),)
    remind_every_seconds: float | None = None
    quorum: int = 1
    require_sign_in: bool = False
    link_only: bool = False
    # What earlier versions of the route had, and this one has not.
    once_named_people: bool = False
    once_used_channels: bool = False

    @cached_property
    def people(self) -> frozenset[str]:
        return frozenset(email for step in self.steps for email in step.people)

    @property
    def channels(self) -> set[str]:
        return {channel for step in self.steps for channel in step.channels}

    @property
    def uses_channels(self) -> bool:
        return self.once_used_channels or any(step.channels for step in self.steps)

    @property
    def is_private(self) -> bool:
        return bool(self.steps[0].people)

    @property
    def needs_known_person(self) -> bool:
        names_people = bool(self.people) or self.once_named_people
        return names_people or self.require_sign_in or self.quorum > 1

    def quorum_for(self, request: Request) -> int:
        return self.quorum if request.kind == "approval" else 1

    def stored(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def following(self, route: Route) -> "RouteCopy":
        """This route's steps, under the stricter of each limit."""
        now = of_route(route)
        first, *later = now.steps
        if self.is_private and not now.is_private:
            first = first.model_copy(update={"people": self.steps[0].people})
        steps = (first, *later)
        named_people = self.once_named_people or bool(self.people)
        return RouteCopy(
            steps=steps,
            remind_every_seconds=now.remind_every_seconds,
            quorum=max(self.quorum, now.quorum),
            require_sign_in=self.require_sign_in or now.require_sign_in,
            link_only=self.link_only or now.link_only,
            once_named_people=named_people and not any(step.people for step in steps),
            once_used_channels=self.uses_channels and not now.uses_channels,
        )


@lru_cache(maxsize=1024)
def parse(stored: str) -> RouteCopy:
    return RouteCopy.model_validate_json(stored)


def of(request: Request) -> RouteCopy:
    return parse(request.route)


def of_route(route: Route) -> RouteCopy:
    return parse(route.model_dump_json(exclude_defaults=True))
