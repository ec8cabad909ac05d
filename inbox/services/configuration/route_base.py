"""What a route, and a request's copy of one, both work out from their steps."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol


class _Step(Protocol):
    @property
    def people(self) -> Sequence[str]: ...
    @property
    def teams(self) -> Sequence[str]: ...
    @property
    def on_call(self) -> Sequence[str]: ...
    @property
    def names_anyone(self) -> bool: ...


class RouteBase:
    if TYPE_CHECKING:  # each model declares the field, with its own kind of step

        @property
        def steps(self) -> Sequence[_Step]: ...

    @cached_property
    def people(self) -> frozenset[str]:
        return frozenset(email for step in self.steps for email in step.people)

    @cached_property
    def teams(self) -> frozenset[str]:
        return frozenset(name for step in self.steps for name in (*step.teams, *step.on_call))

    @property
    def is_private(self) -> bool:
        """Whether its requests start out with named people, and not with everyone."""
        return self.steps[0].names_anyone
