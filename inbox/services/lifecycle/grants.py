"""Standing approvals: a person who approves a call may let more like it through, for a time."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Cast, Coalesce
from django.db.models.lookups import StartsWith

from askhuman import wire
from inbox.models import Assignment, Event, EventType, Grant, Person, Request, Response, clock
from inbox.models.request import RequestQuerySet
from inbox.services.common import audit
from inbox.services.common.errors import Forbidden, Invalid, NotFound
from inbox.services.configuration import config, revisions
from inbox.services.configuration.config_schema import Config, Rule
from inbox.services.configuration.policy import rules
from inbox.services.lifecycle import access, route_copy
from inbox.services.lifecycle.access import Responder
from inbox.services.lifecycle.route_copy import RouteCopy

# What a chat's button gives.
COMMON_CHOICE = wire.Allowance(scope="call", seconds=3600)
# A call that passed in the last moment can still be redeemed, but approvals cannot be saved up.
_REDEEMING_SECONDS = 60
_RECENT_REFUSALS = timedelta(hours=1)


@revisions.Remembered
def _by_agent() -> dict[int, list[Grant]]:
    found = defaultdict(list)
    for grant in _unended().select_related("person").order_by("-created_at"):
        found[grant.agent_id].append(grant)
    return dict(found)


def _unended() -> QuerySet[Grant]:
    return Grant.objects.filter(revoked_at=None, expires_at__gt=clock.after(-_REDEEMING_SECONDS))


# Passing calls


def decision(request: Request, configuration: Config) -> Response | None:
    """The approval that a grant gives a call about which the rules would ask. It costs no query."""
    # A revised request is owed to the person who had a question about it.
    if request.action is None or request.follows:
        return None
    for grant in _by_agent(configuration).get(request.agent_id, ()):
        if grant.state == "active" and _covers(grant, request, configuration):
            return _approval(grant, configuration)
    return None


def names_exactly(request: Request, configuration: Config) -> bool:
    """Whether a grant stands for this very call. It costs no query."""
    return any(
        grant.action_hash and grant.state == "active" and _is_for(grant, request)
        for grant in _by_agent(configuration).get(request.agent_id, ())
    )


def _approval(grant: Grant, configuration: Config) -> Response:
    email = grant.person.email
    words = f"Allowed by a standing approval from {email}"
    return Response(
        answer=f"{words}, who wrote: {grant.note}" if grant.note else f"{words}.",
        selected_option=wire.APPROVAL_OPTIONS[0],
        approved=True,
        respondent=f"a standing approval from {email}",
        approvers=[email],
        source="policy",
        verified=True,
        grant_id=grant.pk,
        valid_seconds=configuration.approval_valid_seconds,
    )


def _covers(grant: Grant, request: Request, configuration: Config) -> bool:
    if not _is_for(grant, request):
        return False
    said = request.rule or {}
    rule = configuration.rules_by_name.get(said.get("name") or "")
    if said.get("doubts") or _is_stricter(grant, rule, said.get("data_sensitivity")):
        return False
    return not _obstacle(grant, route_copy.of(request), request.requested_by, configuration)


def _is_for(grant: Grant, request: Request) -> bool:
    action = request.action
    return (
        action is not None
        and (grant.action, grant.version) == (action["name"], action.get("version"))
        and grant.route_name == request.route_name
        and grant.action_hash in (None, request.action_hash)
        and grant.conversation in (None, request.conversation)
        and request.action_hash not in grant.refused_hashes
    )


def _is_stricter(grant: Grant, rule: Rule | None, sensitivity: str | None) -> bool:
    """Whether the rules say anything of a call that they did not say of the one that was seen."""
    is_new_rule = _digest(rule) not in (None, grant.rule_digest)
    return is_new_rule or sensitivity not in (None, grant.data_sensitivity)


def _digest(rule: Rule | None) -> str | None:
    if rule is None or rule.effect == "allow":
        return None
    return hashlib.sha256(rule.model_dump_json(exclude_defaults=True).encode()).hexdigest()


def _rules_object(grant: Grant, verdict: rules.Verdict) -> bool:
    if verdict.effect == "allow":
        return False
    is_plain_ask = verdict.effect == "ask" and not verdict.doubts
    return not is_plain_ask or _is_stricter(grant, verdict.rule, verdict.sensitivity)


def _verdict(request: Request, configuration: Config) -> rules.Verdict:
    assert request.action
    name, arguments = request.action["name"], request.action["arguments"]
    among = rules.without_limited(configuration.rules)
    return rules.decide(among, request.agent.name, name, arguments)


def _route_obstacle(name: str, route: RouteCopy, configuration: Config) -> str | None:
    if name:
        now = configuration.routes.get(name)
        if now is None or not now.standing_approvals:
            return f"The route {name} does not take standing approvals."
        if route.quorum > 1 or now.quorum > 1:
            return f"The route {name} needs several approvals for each call."
        if route.require_passkey or now.require_passkey:
            return f"The route {name} needs a passkey for each call."
    return None


def _obstacle(
    grant: Grant, route: RouteCopy, requester: str | None, configuration: Config
) -> str | None:
    """Why a grant does not hold on this route, for a call that is made for this person."""
    if obstacle := _route_obstacle(grant.route_name, route, configuration):
        return obstacle
    if access.may_approve_ahead(grant.person, grant.signed_in, route, requester, configuration):
        return None
    return f"{grant.person.email} is not one of those who approve such calls."


def objection_to_redeeming(request: Request) -> str | None:
    """Why a call that a grant passed may not run after all."""
    configuration = config.current()
    live = _by_agent(configuration).get(request.agent_id, ())
    grant = next((one for one in live if one.pk == request.response.grant_id), None)
    if grant is None or grant.expires_at <= clock.after(-_REDEEMING_SECONDS):
        return "The standing approval that allowed this action has ended."
    verdict = _verdict(request, configuration)
    if _rules_object(grant, verdict) or not _covers(grant, request, configuration):
        return "The standing approval no longer covers this action."
    return None


# Giving one


def check_offered(request: Request) -> None:
    """Raises Forbidden if nobody could give a standing approval with this request."""
    configuration = config.current()
    if request.action is None:
        raise _refusal("A standing approval is for an action, and this request has none.")
    if obstacle := _route_obstacle(request.route_name, route_copy.of(request), configuration):
        raise _refusal(obstacle)
    verdict = _verdict(request, configuration)
    if verdict.effect == "deny" or verdict.doubts:
        raise _refusal("A rule denies this call or cannot check it, so it cannot stand.")


def is_offered(request: Request) -> bool:
    if request.action is None or not request.is_open:
        return False
    try:
        check_offered(request)
    except Forbidden:
        return False
    return True


def check_may_give(request: Request, responder: Responder) -> Person:
    """What it takes beyond `access.check_may_approve`."""
    check_offered(request)
    person = responder.person
    if person is None or not responder.verified:
        raise _refusal("Only a known person can give a standing approval.")
    requester, configuration = request.requested_by, config.current()
    in_force = route_copy.for_agent(configuration, request.route_name, request.agent)
    for route in filter(None, (route_copy.of(request), in_force)):
        if not access.may_approve_ahead(
            person, responder.signed_in, route, requester, configuration
        ):
            raise _refusal("You were asked this request only, so you cannot allow others like it.")
    return person


def _refusal(detail: str) -> Forbidden:
    return Forbidden(detail, code="no_standing_approval")


def prepare(request: Request, response: Response, allow: wire.Allowance, by: Responder) -> Grant:
    """Check a grant for `start`. Call it in the answer's transaction, before the request's lock."""
    if not response.approved:
        raise Invalid("allow can be sent only when approving an action.")
    if response.edited_arguments is not None:
        raise Invalid("allow cannot be sent with edited arguments.")
    if allow.conversation and request.conversation is None:
        raise Invalid("allow.conversation is set, but this request is in no conversation.")
    revisions.lock()
    # Read again under the lock, or a change at this very moment could miss the new grant.
    person = check_may_give(Request.objects.get(pk=request.pk), by.refreshed())
    assert request.action
    said = request.rule or {}
    return Grant(
        request=request,
        person=person,
        signed_in=by.signed_in,
        note="" if response.answer == response.selected_option else response.answer,
        agent=request.agent,
        route_name=request.route_name,
        action=request.action["name"],
        version=request.action.get("version"),
        action_hash=request.action_hash if allow.scope == "call" else None,
        conversation=request.conversation if allow.conversation else None,
        requested_by=request.requested_by,
        rule_digest=_digest(config.current().rules_by_name.get(said.get("name") or "")),
        data_sensitivity=said.get("data_sensitivity"),
        refused_hashes=_lately_refused(request) if allow.scope == "tool" else [],
        expires_at=clock.after(allow.seconds),
    )


def _lately_refused(request: Request) -> list[str]:
    lately = _of_same_tool(request).filter(settled_at__gte=clock.now() - _RECENT_REFUSALS)
    rejected = lately.filter(response__approved=False).exclude(response__source="policy")
    refused = (rejected | lately.exclude(revoked_at=None)).exclude(action_hash=request.action_hash)
    return sorted(filter(None, set(refused.values_list("action_hash", flat=True))))


def start(grant: Grant, *, actor: str) -> None:
    grant.save(force_insert=True)
    revisions.advance()
    audit.record(
        EventType.GRANT_STARTED,
        actor,
        grant.request,
        grant=str(grant.pk),
        scope=grant.scope,
        conversation=grant.conversation,
        until=grant.expires_at.isoformat(timespec="seconds"),
    )


def _of_same_tool(request: Request) -> RequestQuerySet:
    assert request.action
    # An action is stored as JSON text that starts with its name.
    opening = json.dumps({"name": request.action["name"]}, ensure_ascii=False).removesuffix("}")
    return Request.objects.filter(
        StartsWith(Cast("action", TextField()), opening),
        agent=request.agent_id,
        route_name=request.route_name,
    )


def waiting_like(request: Request) -> RequestQuerySet:
    """The other open calls of this request's tool, by the same agent on the same route."""
    return _of_same_tool(request).open().filter(follows=None).exclude(pk=request.pk)


def open_covered(grant: Grant) -> Iterator[tuple[Request, Response]]:
    """The open requests that a new grant passes, each with its approval."""
    limits = {"action_hash": grant.action_hash, "conversation": grant.conversation}
    waiting = waiting_like(grant.request).filter(**{k: v for k, v in limits.items() if v})
    handed = Assignment.objects.filter(reason=Assignment.Reason.HANDED).exclude(person=grant.person)
    # A colleague's comment may be a warning, which the grantor has not seen.
    comments = Event.objects.filter(request=OuterRef("pk"), type=EventType.REQUEST_COMMENTED)
    waiting = waiting.exclude(Exists(comments.exclude(actor=grant.person.email)))
    ids = waiting.exclude(assignments__in=handed).filter(fault=None).values_list("pk", flat=True)
    for request_id in list(ids.order_by("created_at")):
        request = Request.objects.select_related("agent").get(pk=request_id)
        configuration = config.current()
        if request.agent.paused_at or grant not in _by_agent(configuration).get(grant.agent_id, ()):
            return
        is_covered = _covers(grant, request, configuration)
        if is_covered and not _rules_object(grant, _verdict(request, configuration)):
            yield request, _approval(grant, configuration)


# Ending one


def leave_out(request: Request) -> None:
    """A person has said no to this call, so no grant that stands may pass it again.

    Call it in a transaction, before the request's lock.
    """
    live = _by_agent(config.current()).get(request.agent_id, ()) if request.action else ()
    if ids := [grant.pk for grant in live if _is_for(grant, request)]:
        revisions.lock()
        for grant in Grant.objects.filter(pk__in=ids):
            grant.refused_hashes.append(request.action_hash)
            grant.save(update_fields=["refused_hashes"])
        revisions.advance()


@transaction.atomic
def revoke(grant: Grant, *, actor: str, because: str = "") -> None:
    """Repeatable. What it has passed and is still unspent can no longer be redeemed."""
    revisions.lock()
    unended = _unended().filter(pk=grant.pk)
    if unended.update(revoked_at=clock.now(), revoked_by=actor, revoked_because=because):
        revisions.advance()
        detail: dict[str, Any] = {"grant": str(grant.pk), "because": because}
        audit.record(EventType.GRANT_REVOKED, actor, Request(pk=grant.request_id), **detail)


def revoke_all(*, actor: str, because: str) -> None:
    for grant in _unended():
        revoke(grant, actor=actor, because=because)


def revoke_unfounded(configuration: Config, *, actor: str) -> int:
    """End those that could not be given now, so that undoing a change brings none back."""
    ended = 0
    for grant in _unended().select_related("person", "agent__owner"):
        route = route_copy.for_agent(configuration, grant.route_name, grant.agent) or RouteCopy()
        if because := _obstacle(grant, route, grant.requested_by, configuration):
            revoke(grant, actor=actor, because=because)
            ended += 1
    return ended


# Listing them


def listed() -> QuerySet[Grant]:
    """Each with its number of `uses`."""
    passed = Response.objects.filter(grant_id=OuterRef("pk")).values("grant_id")
    count = Subquery(passed.annotate(count=Count("*")).values("count"))
    whole = Grant.objects.select_related("person", "agent", "request")
    whole = whole.defer("request__context", "request__metadata", "request__form")
    return whole.annotate(uses=Coalesce(count, 0))


def active(among: QuerySet[Grant]) -> QuerySet[Grant]:
    return among.filter(revoked_at=None, expires_at__gt=clock.now())


def get(grant_id: str | UUID, among: QuerySet[Grant]) -> Grant:
    try:
        return among.get(pk=UUID(str(grant_id)))
    except (ValueError, Grant.DoesNotExist):
        raise NotFound("No standing approval has this id.") from None
