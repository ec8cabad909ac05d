"""Takes an agent's question in."""

import hashlib
from datetime import timedelta
from typing import Any

from django.db import IntegrityError

from askhuman import wire
from askhuman.tracing import Trace
from inbox.models import Agent, Delivery, EventType, Person, Request, clock
from inbox.models.request import DeliveryState
from inbox.models.sql import batching, joining, prepared
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Conflict, Invalid, Refusal
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Config, Route
from inbox.services.configuration.policy import rules
from inbox.services.conversations import writing
from inbox.services.delivery import callbacks
from inbox.services.intake import attachments, budgets, quotas
from inbox.services.lifecycle import (
    answers,
    approvals,
    grants,
    pausing,
    route_copy,
    routing,
    sending_back,
    settling,
)
from inbox.services.lifecycle.staffing import StepStaff
from inbox.services.schemas import json_schemas

_NOT_INPUT = {"idempotency_key"}  # which the item of a batch has among its fields
_MOST_SCHEMAS = 10_000
_usable_schemas: set[bytes] = set()


def ask(
    agent: Agent, question: wire.Question, key: str | None = None, trace: Trace | None = None
) -> tuple[Request, bool]:
    """Store a question with the notices that it calls for. Also says whether it is new."""
    request = new_request(agent, question, key, trace)
    try:
        take_in(request, question, config.current())
    except (IntegrityError, Refusal):
        # A retry gets its request back, even if it would now be refused as a new one.
        earlier = agent.requests.whole().filter(idempotency_key=key).first() if key else None
        if earlier is None:
            raise
        return repeated(earlier, request), False
    return request, True


def take_in(request: Request, question: wire.Question, configuration: Config) -> None:
    """Check a request from `new_request`, decide what becomes of it, and store it."""
    agent, given = request.agent, question.requested_by
    _check(agent, question)
    request.requested_by = batching.once(lambda: _requester(agent, given), ("requester", given))
    request.size += attachments.total_size(agent, question.attachments)
    _decide_and_store(request, question.action, configuration)


def repeated(earlier: Request, again: Request) -> Request:
    """The request that has this key already, provided that it was asked with the same input."""
    if earlier.fingerprint != again.fingerprint:
        raise Conflict("This Idempotency-Key was already used with other input.", code="key_reused")
    return settling.expired_if_due(earlier)


def recipients(agent: Agent, configuration: Config) -> dict[str, Route]:
    return {name: one for name, one in configuration.routes.items() if one.is_open_to(agent.name)}


def new_request(
    agent: Agent, question: wire.Question, key: str | None, trace: Trace | None = None
) -> Request:
    fields: dict[str, Any] = question.model_dump(exclude=_NOT_INPUT)
    # Without defaults, so that a field added in a later release leaves old fingerprints alone.
    exact_input = wire.canonical(
        question.model_dump(exclude=_NOT_INPUT, exclude_defaults=True)
    ).encode()
    now = clock.now()
    timeout, action = question.timeout_seconds, question.action
    takes_answer = question.kind != "notification"
    request = prepared.new(
        Request,
        **fields,
        agent_id=agent.pk,
        trace=trace,
        idempotency_key=key,
        fingerprint=hashlib.sha256(exact_input).hexdigest() if key else "",
        action_name=action.name if action else None,
        action_hash=approvals.action_hash(action.name, action.arguments) if action else None,
        size=len(exact_input),
        created_at=now,
        expires_at=now + timedelta(seconds=timeout) if timeout and takes_answer else None,
        status="pending" if takes_answer else "notified",
        settled_at=None if takes_answer else now,
    )
    request.agent = agent
    return request


def check_schemas(question: wire.Question) -> None:
    if question.form is not None:
        json_schemas.check_form(question.form)
    if question.action and (schema := question.action.json_schema) is not None:
        check_action_schema(schema)


def _check(agent: Agent, question: wire.Question) -> None:
    check_schemas(question)
    if url := question.callback_url:
        batching.once(lambda: callbacks.check_allowed(agent, url), ("callback", url))


def check_action_schema(schema: dict[str, Any]) -> None:
    """A tool's schema comes with each of its calls, so those that passed are remembered."""
    digest = hashlib.sha256(repr(schema).encode()).digest()
    if digest not in _usable_schemas:
        json_schemas.check_schema(schema, "action.schema")
        if len(_usable_schemas) >= _MOST_SCHEMAS:
            _usable_schemas.clear()
        _usable_schemas.add(digest)


def _decide_and_store(request: Request, action: wire.Action | None, configuration: Config) -> None:
    if action is None:
        return _store(request, configuration, rules.Verdict("ask"))
    agent, among = request.agent, configuration.rules
    verdict = rules.decide(among, agent.name, action.name, action.arguments)
    if not verdict.has_limit:
        return _store(request, configuration, verdict)
    with joining.atomic():  # so that a call that is not stored spends nothing
        verdict = budgets.decide_and_spend(among, agent, action.name, action.arguments, verdict)
        return _store(request, configuration, verdict)


def _store(request: Request, configuration: Config, verdict: rules.Verdict) -> None:
    pausing.check_running(request.agent, configuration)
    _choose_route(request, configuration, verdict)
    by_rule = approvals.decision_by_rule(verdict, configuration.approval_valid_seconds)
    is_routine = (
        by_rule is not None or batching.is_active() or grants.names_exactly(request, configuration)
    )
    earlier = sending_back.thread(request, configuration, is_routine=is_routine)
    quotas.admit(request.agent, request.size)
    ended = batching.once(
        lambda: writing.refusal_of(request),
        ("ending", request.conversation, request.is_open, request.route),
    )
    by_grant = None if by_rule or ended else grants.decision(request, configuration)
    decided = by_rule or by_grant or approvals.repeated_rejection(request)
    request.assigned = route_copy.of(request).is_private
    staff = _first_step(request, configuration) if decided is None and not ended else []
    waiting = sending_back.waiting_person(earlier, request, configuration) if earlier else None
    if waiting and staff:
        request.assigned = True
        routing.schedule(request, [waiting], staff)
    with joining.atomic(savepoint=not verdict.has_limit):
        prepared.insert(request)
        attachments.attach(request)
        audit.record(
            EventType.REQUEST_CREATED, audit.agent_actor(request.agent), request, kind=request.kind
        )
        if decided is not None:
            actor = audit.SYSTEM if decided.repeat_of else decided.respondent
            answers.record(request, decided, actor=actor)
            deliveries = _callbacks_of(request)
        elif ended:
            settling.cancel(request, by="person", actor=audit.SYSTEM, reason=ended)
            deliveries = _callbacks_of(request)
        else:
            if waiting:
                deliveries = sending_back.return_to(waiting, request, configuration)
            else:
                deliveries = routing.start_steps(request, 0, configuration, staff)
            events.announce("changed", request.pk)
            events.announce_turn(request.agent_id, request.conversation)
    request.outbox = [
        DeliveryState(one.step, one.channel, "pending", attempts=0, error="", superseded=False)
        for one in deliveries
    ]


def _callbacks_of(request: Request) -> list[Delivery]:
    """All that is owed for a request that ended as it was asked."""
    return list(request.deliveries.all()) if request.callback_url else []


def _first_step(request: Request, configuration: Config) -> list[StepStaff]:
    if route_copy.of(request).exclude_requester and request.requested_by is None:
        raise Invalid(
            f"requested_by is required, since the route {request.route_name} must know who may "
            "not approve.",
            code="requester_required",
        )
    staff = batching.once(
        lambda: routing.staff_of(request, configuration),
        ("staff", request.route, request.requested_by, request.urgency),
    )
    request.step = routing.first_to_tell(staff, 0)
    if request.is_open:
        asked = (person for one in staff[: request.step + 1] for person in one.asked)
        routing.schedule(request, asked, staff)
    return staff


def _requester(agent: Agent, given: str | None) -> str | None:
    if agent.personal and agent.owner:
        return agent.owner.email
    if given is None:
        return None
    person = Person.objects.with_address("email", given.lower())
    if person is None or not person.is_active:
        raise Invalid(
            f"requested_by: nobody who is enabled has the address {given!r}.",
            code="unknown_requester",
        )
    return person.email


def _choose_route(request: Request, configuration: Config, verdict: rules.Verdict) -> None:
    named = configuration.routes.get(request.recipient or "")
    if request.recipient is not None and not (named and named.is_open_to(request.agent.name)):
        known = recipients(request.agent, configuration)
        advice = (
            f"the known ones are: {', '.join(sorted(known))}"
            if known
            else "this agent has no named routes, so leave it out"
        )
        raise Invalid(
            f"recipient {request.recipient!r} is unknown; {advice}.", code="unknown_recipient"
        )
    if verdict.effect == "refuse":
        raise Invalid(
            f"{verdict.explanation} That decides who must approve, so correct it and ask again.",
            code="unclear_argument",
        )
    request.route_name = verdict.route or request.recipient or ""
    route = route_copy.for_agent(configuration, request.route_name, request.agent)
    assert route
    request.route = route.stored()
    approvals.apply_verdict(request, verdict)
