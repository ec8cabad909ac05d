"""Posts outcomes to agents that do not stay running, at addresses that an admin allowed."""

import base64
import secrets
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from django.db import transaction

from adapters.base import DeliveryError, Receipt
from adapters.http import checked_url
from adapters.webhook import post_event
from inbox.models import Agent, Delivery, EventType, Request, clock
from inbox.runtime import events
from inbox.services.accounts import keys
from inbox.services.common import audit, vault
from inbox.services.common.errors import Conflict, Invalid
from inbox.services.lifecycle import outbox, presence, reading


@transaction.atomic
def allow(agent_name: str, urls: list[str], *, actor: str) -> str:
    """Set the URLs under which an agent may ask for callbacks. Gives its signing secret."""
    for url in urls:
        check_url(url)
    agent = keys.agent_named(agent_name)
    agent.callback_urls = urls
    agent.save(update_fields=["callback_urls"])
    audit.record(EventType.AGENT_CHANGED, actor, agent=agent.name, callback_urls=urls)
    return signing_secret(agent)


def check_url(url: str) -> None:
    try:
        checked_url(url)
    except ValueError as error:
        raise Invalid(f"The callback URL {url!r} is refused: {error}.") from None


def signing_secret(agent: Agent) -> str:
    """Made when it is first needed."""
    if not agent.callback_secret:
        agent.callback_secret = _new_secret()
        agent.save(update_fields=["callback_secret"])
    return vault.decrypt(agent.callback_secret)


def _new_secret() -> str:
    return vault.encrypt("whsec_" + base64.b64encode(secrets.token_bytes(32)).decode())


@transaction.atomic
def replace_secret(agent: Agent, *, actor: str) -> str:
    """Sign this agent's callbacks with a new secret from now on, retries included."""
    agent.callback_secret = _new_secret()
    agent.save(update_fields=["callback_secret"])
    audit.record(EventType.AGENT_SECRET_REPLACED, actor, agent=agent.name)
    return vault.decrypt(agent.callback_secret)


def check_allowed(agent: Agent, url: str) -> None:
    # Read afresh, since a key's agent is cached for a moment.
    allowed = Agent.objects.values_list("callback_urls", flat=True).get(pk=agent.pk)
    if not any(_lies_under(url, base) for base in allowed):
        raise Invalid(
            "callback_url is not under a URL allowed for this agent; an admin can allow one with "
            f"`askhuman agent set {agent.name} --callback-url URL`.",
            code="callback_not_allowed",
        )


def _lies_under(url: str, allowed: str) -> bool:
    import httpx  # slow to load; it is the parser that the sender uses

    try:
        given, base = httpx.URL(url), httpx.URL(allowed)
    except httpx.InvalidURL:
        return False
    if (given.scheme, given.netloc, given.userinfo) != (base.scheme, base.netloc, base.userinfo):
        return False
    # Servers differ in how far they decode a path, and in what they take to be a separator.
    segments = unquote(given.path).replace("\\", "/").replace(";", "/").split("/")
    raw_path, raw_base = (one.raw_path.partition(b"?")[0].rstrip(b"/") for one in (given, base))
    return ".." not in segments and (raw_path + b"/").startswith(raw_base + b"/")


def sender(delivery: Delivery) -> Callable[[], Receipt]:
    request = delivery.its_request
    assert request.callback_url
    assert request.settled_at
    if not any(_lies_under(request.callback_url, base) for base in request.agent.callback_urls):
        raise DeliveryError("The callback URL is no longer allowed.", permanent=True)
    return partial(
        post_event,
        request.callback_url,
        vault.decrypt(request.agent.callback_secret),
        event_id=str(delivery.pk),
        event_type=f"request.{request.status}",
        timestamp=request.settled_at,
        data={"request": reading.to_wire(request)},
        trace=request.trace,
    )


def record_received(delivery: Delivery) -> None:
    presence.record_received(delivery.its_request)


@transaction.atomic
def resend(request: Request, *, actor: str) -> None:
    """Post the outcome again now, under the same event id."""
    callback = request.deliveries.filter(kind=Delivery.Kind.CALLBACK)
    fresh = outbox.callback(request)
    idle = callback.exclude(status="sending")
    if not idle.update(status="pending", due_at=clock.now(), give_up_at=fresh.give_up_at):
        raise Conflict("This request has no callback to send again, or it is being sent now.")
    audit.record(EventType.CALLBACK_RESENT, actor, request)
    events.queue_task(outbox.DELIVER_TASK, fresh.channel)
    events.announce("changed", request.pk)
