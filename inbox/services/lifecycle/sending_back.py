"""A person sends a request back with a question, and the agent's revision returns to them."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import Contains

from askhuman.text import is_blank
from inbox.models import Assignment, Delivery, EventType, Person, Request, clock
from inbox.services.accounts import people
from inbox.services.common import audit
from inbox.services.common.errors import Invalid
from inbox.services.configuration import channel_settings, revisions
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import access, outbox, route_copy, routing, settling
from inbox.services.lifecycle.access import Responder
from inbox.services.lifecycle.route_copy import StepCopy

# The column is JSON text, where a quote inside the reason is escaped.
SENT_BACK = Contains(Cast("cancellation", TextField()), '"question": true')
_RECOGNISED_SECONDS = 3600


class _Call(NamedTuple):
    id: str
    action_hash: str | None
    sent_back_at: datetime


def send_back(request: Request, responder: Responder, question: str) -> Request:
    """End a request with nothing decided. Repeatable; raises Ended if it ended another way."""
    access.check_may_answer(request, responder)
    if is_blank(question):
        raise Invalid("question must not be empty.")
    people.note_answer(responder.person)
    person_id = responder.person.pk if responder.person else None
    cancellation = {"by": "person", "reason": question, "question": True, "person": person_id}
    with transaction.atomic():
        revisions.lock()
        if settling.settle(request, "cancelled", cancellation=cancellation):
            audit.record(
                EventType.REQUEST_CANCELLED,
                responder.actor,
                request,
                by="person",
                reason=question,
                question=True,
                verified=responder.verified,
            )
            if request.action:
                revisions.advance()
    request = settling.current(request.pk)
    if request.is_open:  # its route changed meanwhile
        return send_back(request, responder, question)
    if request.cancellation != cancellation:
        raise settling.Ended(request)
    return request


@revisions.Remembered
def _calls_sent_back() -> dict[tuple[int, str | None, str], list[_Call]]:
    found = defaultdict(list)
    lately = Request.objects.filter(
        SENT_BACK, status="cancelled", settled_at__gt=clock.after(-_RECOGNISED_SECONDS)
    )
    calls = lately.exclude(action_hash=None).order_by("-settled_at")
    for one in calls.only("agent", "conversation", "action_name", "action_hash", "settled_at"):
        assert one.action_name
        assert one.settled_at
        call = _Call(str(one.pk), one.action_hash, one.settled_at)
        found[one.agent_id, one.conversation, one.action_name].append(call)
    return dict(found)


def thread(request: Request, configuration: Config, *, is_routine: bool) -> Request | None:
    """Set a new request's `follows`, and give the request that it revises.

    A routine call is taken for a revision only if it says so, or is the very call that was sent
    back. An agent often makes a few to find the answer.
    """
    wanted = request.follows or _recognised(request, configuration, is_routine)
    if wanted is None:
        return None
    try:
        earlier = request.agent.requests.get(pk=UUID(wanted))
    except (ValueError, Request.DoesNotExist):
        raise Invalid(
            "follows must be the id of one of this agent's requests.", code="unknown_follows"
        ) from None
    request.follows = str(earlier.pk)
    return earlier


def _recognised(request: Request, configuration: Config, is_routine: bool) -> str | None:
    """The call that this one is a second try at, for a hook or a client that keeps no state.

    In a conversation that is the same tool. Outside one it must be the very same call.
    """
    if request.action is None:
        return None
    place = (request.agent_id, request.conversation, request.action["name"])
    calls = _calls_sent_back(configuration).get(place, ())
    for call in sorted(calls, key=lambda one: one.action_hash != request.action_hash):
        if call.sent_back_at <= clock.after(-_RECOGNISED_SECONDS):
            continue
        if call.action_hash == request.action_hash:
            # Whatever came between, or a standing approval could pass it with the question open.
            if not _revisions(call.id).filter(action_hash=call.action_hash).exists():
                return call.id
        elif request.conversation and not is_routine and not _is_revised(call.id, by_call=True):
            return call.id
    return None


def _revisions(request_id: str) -> QuerySet[Request]:
    """Without those that a rule decided, since nobody saw them."""
    return Request.objects.filter(follows=request_id).exclude(response__source="policy")


def _is_revised(request_id: str, *, by_call: bool) -> bool:
    return _revisions(request_id).filter(action_hash__isnull=not by_call).exists()


def waiting_person(earlier: Request, request: Request, configuration: Config) -> Person | None:
    """Whoever sent `earlier` back, if its revision can go to them alone.

    That happens once, so that an agent cannot go on choosing its approver.
    """
    person_id = (earlier.cancellation or {}).get("person")
    route = route_copy.of(request)
    if person_id is None or earlier.route_name != request.route_name or not request.is_open:
        return None
    if route.quorum_for(request) > 1 or _is_revised(str(earlier.pk), by_call=bool(request.action)):
        return None
    person = Person.objects.get(pk=person_id)
    is_away = person.away_until is not None and clock.now() < person.away_until
    is_excluded = route.exclude_requester and person.email == request.requested_by
    # With no requester, so that someone whom only that step asks is left to it.
    has_a_say = access.has_a_say(person, route, None, configuration) or person.is_admin
    is_able = access.can_answer(person) and not person.suspended_at
    return person if is_able and has_a_say and not (is_away or is_excluded) else None


def return_to(person: Person, request: Request, configuration: Config) -> list[Delivery]:
    """Start a new request as if it had been handed to them. Later steps still come."""
    Assignment.objects.create(
        request=request, person=person, reason=Assignment.Reason.HANDED, step=request.step
    )
    step = route_copy.of(request).steps[request.step]
    told = [
        (channel_id, _addressee(to, channel_id, step, configuration))
        for channel_id, to in outbox.addressees(configuration, step.channels, [person])
        if channel_id != configuration.push_channel.id
    ]
    told += routing.push_to([person], configuration)
    return outbox.add(outbox.notice(request, *addressee) for addressee in told)


def _addressee(
    person: Person | None, channel_id: str, step: StepCopy, configuration: Config
) -> Person | None:
    """Someone with no address on a shared channel hears of it there, as they did the first time."""
    channel = configuration.channel(channel_id)
    kind = channel_settings.contact_kind(channel) if channel else None
    has_address = person is not None and kind is not None and bool(person.address(kind.name))
    return person if has_address or step.names_anyone else None
