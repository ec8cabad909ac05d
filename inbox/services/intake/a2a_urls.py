"""Where a recipient is found as an A2A agent."""

from django.db import transaction

from inbox.models import Agent
from inbox.services.accounts import keys
from inbox.services.common.errors import NotFound
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Route
from inbox.services.intake import asking

DEFAULT_RECIPIENT = "default"
_BEFORE_FIRST_START = "http://127.0.0.1:8765"


def url_of(*segments: str) -> str:
    return "/".join([config.public_url() or _BEFORE_FIRST_START, "a2a", *segments])


def route_for(agent: Agent, recipient: str) -> Route | None:
    """None is the default route, which `default` stands for unless a route has that name."""
    known = asking.recipients(agent, config.current())
    if recipient not in known and recipient != DEFAULT_RECIPIENT:
        names = ", ".join(sorted({*known, DEFAULT_RECIPIENT}))
        raise NotFound(
            f"The recipient {recipient!r} is unknown; the known ones are: {names}.",
            code="unknown_recipient",
        )
    return known.get(recipient)


@transaction.atomic
def issue(agent_name: str, recipient: str, *, actor: str) -> str:
    """A URL with a secret in it, for a caller that sends no header. It cannot be read again."""
    route_for(keys.agent_named(agent_name), recipient)
    secret = keys.issue(agent_name, actor=actor, a2a_recipient=recipient)
    # The JavaScript client finds the card by a relative URL, which drops a last part with no slash.
    return f"{url_of(recipient, secret)}/"
