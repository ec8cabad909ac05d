"""What is allowed in a configuration, and yet will not do what it seems to."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from django.db.models import Q

from adapters.contacts import EMAIL
from adapters.devices import DEVICE
from adapters.replies import TakesReplies
from askhuman import text
from inbox.models import Agent, Device, Person, Role, RotaFeed, clock
from inbox.models.person import Contact
from inbox.services.configuration import channel_settings, config_checks
from inbox.services.configuration.config_schema import (
    BUILT_IN_TYPES,
    Channel,
    Config,
    Route,
    Rule,
    Step,
)
from inbox.services.delivery import channels, replies

_MOST_NAMES = 3


def on_everything(configuration: Config) -> list[str]:
    return [
        *on_links(configuration.channels),
        *on_routes(configuration),
        *on_teams(configuration),
        *on_rules(configuration.rules),
    ]


def on_links(among: list[Channel]) -> list[str]:
    """A webhook's links are followed by a program, which may well run on this machine."""
    for_people = any(one.enabled and channel_settings.is_read_by_people(one) for one in among)
    return [warning] if for_people and (warning := channels.link_warning()) else []


def on_routes(configuration: Config) -> list[str]:
    review = _RouteReview(configuration)
    found = []
    for name in ("", *configuration.routes):
        route = configuration.route_named(name)
        assert route
        subject = f"The route {name}" if name else "The default route"
        found += [f"{subject} {problem}." for problem in dict.fromkeys(review.problems(route))]
    return found


def on_teams(configuration: Config) -> list[str]:
    found, now = [], clock.now()
    feeds = RotaFeed.objects.order_by("team").values_list("team", "error", "unmatched")
    for name, error, unmatched in feeds:
        if error:
            found.append(f"The feed of the team {name} could not be read. {error}")
        if unmatched:
            shifts = text.visible(few_of(unmatched))
            found.append(f"The feed of the team {name} has shifts that name no member: {shifts}.")
    for name, team in configuration.teams.items():
        if team.rota is None:
            continue
        upcoming = {*team.rota.people, *team.rota.covering_after(now)}
        if leavers := sorted(upcoming - set(team.members)):
            found.append(f"The rota of {name} has gaps, since {few_of(leavers)} left the team.")
        if not (team.feed or upcoming):
            found.append(f"The rota of {name} has nobody in it.")
    return found


def on_rules(rules: Iterable[Rule]) -> list[str]:
    return [f"The rule {name} {problem}." for name, problem in rules_for_no_agent(rules).items()]


def rules_for_no_agent(rules: Iterable[Rule]) -> dict[str, str]:
    """Why each such rule never fires, by its name."""
    exact = set(Agent.objects.values_list("name", flat=True))
    agents = {name.casefold(): name for name in exact}
    found = {}
    for rule in rules:
        if rule.agent is None or rule.agent in exact:
            continue
        if (alike := agents.get(rule.agent.casefold())) is None:
            found[rule.name] = f"cannot fire until there is an agent named {rule.agent}"
        elif not rule.applies_to(alike):
            found[rule.name] = f"cannot fire, since the agent is named {alike}, not {rule.agent}"
    return found


def few_of(names: list[str], most: int = _MOST_NAMES) -> str:
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} others"


class _RouteReview:
    """Reads people once, however many routes name them."""

    def __init__(self, configuration: Config) -> None:
        self._configuration = configuration
        self._sending = {
            one.id: one
            for one in configuration.channels
            if one.enabled and one.type not in BUILT_IN_TYPES
        }
        self._with_address: dict[str, set[str]] = {}

    @cached_property
    def _unable(self) -> dict[str, str]:
        people = Person.objects.filter(Q(is_active=False) | Q(role=Role.AUDITOR))
        rows = people.values_list("email", "is_active")
        return {email: "an auditor" if is_active else "disabled" for email, is_active in rows}

    @cached_property
    def _able_count(self) -> int:
        return config_checks.able_to_answer().exclude(role=Role.MEMBER).count()

    @cached_property
    def _shortcomings(self) -> dict[str, str]:
        return {
            channel_id: adapter.shortcoming
            for adapters in replies.accounts().values()
            for channel_id, adapter in adapters.items()
            if isinstance(adapter, TakesReplies)
        }

    def _without_address(self, kind: str, emails: list[str]) -> list[str]:
        if kind not in self._with_address:
            rows = Device.objects if kind == DEVICE.name else Contact.objects.filter(kind=kind)
            self._with_address[kind] = set(rows.values_list("person__email", flat=True))
        return [email for email in emails if email not in self._with_address[kind]]

    def problems(self, route: Route) -> Iterator[str]:
        unable = sorted(email for email in route.people if email in self._unable)
        for email in unable:
            yield f"asks {email}, who is {self._unable[email]} and cannot answer"
        if route.quorum > 1 and (able := self._most_votes(route)) < route.quorum:
            yield f"needs {route.quorum} approvals, and only {able} can answer"
        for step in route.steps:
            yield from self._on_teams(step)
            for channel in filter(None, map(self._sending.get, step.channels)):
                yield from self._on_channel(channel, step, route)

    def _able_in(self, team_names: Iterable[str]) -> set[str]:
        return {
            one for one in self._configuration.members_of(team_names) if one not in self._unable
        }

    def _most_votes(self, route: Route) -> int:
        named = {one for one in route.people if one not in self._unable}
        named |= self._able_in(name for step in route.steps for name in step.teams)
        on_call = {name for step in route.steps for name in step.on_call}
        # One from each rota at a time.
        count = len(named) + min(len(on_call), len(self._able_in(on_call) - named))
        if any(step.requester for step in route.steps):
            count += 1
        if route.is_private or not named:
            return count if route.is_private else count + self._able_count
        members = Person.objects.filter(email__in=named, role=Role.MEMBER).count()
        return count - len(named) + members + self._able_count

    def _on_teams(self, step: Step) -> Iterator[str]:
        for name in (*step.teams, *step.on_call):
            if not self._able_in([name]):
                yield f"asks the team {name}, which has nobody who can answer"
        for name in step.on_call:
            if self._configuration.teams[name].rota is None:
                yield f"asks whoever is on call in {name}, which has no rota"

    def _on_channel(self, channel: Channel, step: Step, route: Route) -> Iterator[str]:
        if channel_settings.why_broken(channel):
            yield f"uses {channel.id}, which is broken"
            return
        kind = channel_settings.contact_kind(channel)
        # Push goes to whoever is asked, named or not.
        if not (step.names_anyone or kind == DEVICE or channel_settings.has_destination(channel)):
            yield f"uses {channel.id}, which has no destination of its own, and names nobody"
        if kind and kind != EMAIL:
            members = sorted(self._able_in([*step.teams, *step.on_call]) - set(step.people))
            if lacking := self._without_address(kind.name, [*step.people, *members]):
                yield f"cannot reach {few_of(lacking)} on {channel.id} without a {kind.label}"
        if shortcoming := self._shortcomings.get(channel.id):
            yield f"uses {channel.id}, {shortcoming}"
        names_anyone = any(one.names_anyone for one in route.steps)
        if not names_anyone and (name := channel_settings.empty_sender_list(channel)):
            yield f"uses {channel.id}, whose buttons nobody may press; set its {name}"
