"""Takes many questions in at once: in order, each as if it came alone, and all or nothing."""

from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.db import IntegrityError

from askhuman import wire
from askhuman.tracing import Trace
from inbox.models import Agent, Request
from inbox.models.sql import batching
from inbox.services.common.errors import Invalid, Refusal
from inbox.services.configuration import config
from inbox.services.intake import asking, quotas


def ask(
    agent: Agent, items: Sequence[wire.BatchItem], trace: Trace | None = None
) -> tuple[list[Request], bool]:
    """The requests in the order of the items. Also says whether any is new."""
    if len(items) > settings.RATE_LIMIT:
        raise Invalid(
            f"items: this agent may ask {settings.RATE_LIMIT} a minute, so send smaller batches."
        )
    # Schemas may be slow to check, so that is done before any lock is held, and remembered.
    with suppress(Refusal):  # it is raised again in its item's turn
        for item in items:
            asking.check_schemas(item)
    try:
        return _ask(agent, items, trace)
    except IntegrityError:
        # A single call took one of the keys meanwhile, and will now be found.
        return _ask(agent, items, trace)


def _ask(
    agent: Agent, items: Sequence[wire.BatchItem], trace: Trace | None
) -> tuple[list[Request], bool]:
    try:
        with batching.batch():
            # An agent's batches take turns, or none would count the others against its limits.
            Agent.objects.select_for_update(no_key=True).only("pk").get(pk=agent.pk)
            return _store_each(agent, items, trace)
    except BaseException:
        quotas.forget(agent)
        raise


def _earlier(agent: Agent, fingerprints: dict[str | None, str]) -> dict[str | None, Request]:
    """By key. Only a true repeat is read whole, since any other may be of any size."""
    keyed = agent.requests.filter(idempotency_key__in=[key for key in fingerprints if key])
    light = list(keyed.only("agent", "idempotency_key", "fingerprint"))
    repeats = [one.pk for one in light if one.fingerprint == fingerprints[one.idempotency_key]]
    return {one.idempotency_key: one for one in (*light, *keyed.whole().filter(pk__in=repeats))}


def _store_each(
    agent: Agent, items: Sequence[wire.BatchItem], trace: Trace | None
) -> tuple[list[Request], bool]:
    asked = [asking.new_request(agent, item, item.idempotency_key, trace) for item in items]
    by_key = _earlier(agent, {one.idempotency_key: one.fingerprint for one in reversed(asked)})
    configuration, requests, is_any_new = config.current(), [], False
    for index, item in enumerate(items):
        key, request = item.idempotency_key, asked[index]
        try:
            if key and key in by_key:
                request = asking.repeated(by_key[key], request)
            else:
                asking.take_in(request, item, configuration)
                by_key[key], is_any_new = request, True
        except Refusal as refusal:
            refusal.detail = f"items[{index}]: {refusal.detail}"
            raise
        requests.append(request)
    return requests, is_any_new
