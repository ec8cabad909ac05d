"""What is allowed in a configuration, and yet will keep a question from reaching someone."""

from collections.abc import Iterator

from inbox.models import Person, Role
from inbox.services.configuration import channel_settings
from inbox.services.configuration.config_schema import BUILT_IN_TYPES, Channel, Config, Route, Step
from inbox.services.delivery import channels


def on_everything(configuration: Config) -> list[str]:
    return [*on_links(configuration.channels), *on_routes(configuration)]


def on_links(among: list[Channel]) -> list[str]:
    """A webhook's links are followed by a program, which may well run on this machine."""
    for_people = any(one.enabled and one.type not in ("webhook", *BUILT_IN_TYPES) for one in among)
    return [warning] if for_people and (warning := channels.link_warning()) else []


def on_routes(configuration: Config) -> list[str]:
    people = {person.email: person for person in Person.objects.real()}
    found = []
    for name in ("", *configuration.routes):
        route = configuration.route_named(name)
        assert route
        subject = f"The route {name}" if name else "The default route"
        problems = [*_on_people(route, people)]
        for step in route.steps:
            problems += _on_step(step, configuration, people)
        problems += _on_direct_replies(route, configuration)
        found += [f"{subject} {problem}." for problem in dict.fromkeys(problems)]
    return found


def _on_people(route: Route, people: dict[str, Person]) -> Iterator[str]:
    for person in (people[email] for email in sorted(route.people)):
        if not person.is_active or person.role == Role.AUDITOR:
            state = "an auditor" if person.is_active else "disabled"
            yield f"asks {person.email}, who is {state} and cannot answer"


def _on_step(step: Step, configuration: Config, people: dict[str, Person]) -> Iterator[str]:
    for channel in filter(None, map(configuration.channel, step.channels)):
        if not channel.enabled or channel.type in BUILT_IN_TYPES:
            continue
        if not step.people and not channels.has_destination(channel):
            yield f"uses {channel.id}, which has no destination of its own, and names nobody"
        for email in step.people:
            if detail := channels.lacking(channel, people[email]):
                yield f"cannot reach {email} on {channel.id} without a {detail}"


def _on_direct_replies(route: Route, configuration: Config) -> Iterator[str]:
    used = (configuration.channel(one) for step in route.steps for one in step.channels)
    for channel in filter(None, used):
        has_buttons = "allowed_user_ids" in channel_settings.model_of(channel.type).model_fields
        may_press = route.people or channel.settings.get("allowed_user_ids")
        if channel.enabled and has_buttons and not may_press:
            yield f"uses {channel.id}, whose buttons nobody may press; set its allowed_user_ids"
