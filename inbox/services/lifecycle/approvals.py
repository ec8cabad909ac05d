"""What makes an approval hold: it is for one exact action, and can be used once."""

import hashlib
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from askhuman import wire
from inbox.models import EventType, Installation, Request, Response, clock
from inbox.models.sql import batching, prepared
from inbox.runtime import events
from inbox.services.common import audit
from inbox.services.common.errors import Conflict, Forbidden, Invalid
from inbox.services.configuration import config
from inbox.services.configuration.policy import rules
from inbox.services.lifecycle import access, grants, pausing, reading, route_copy
from inbox.services.lifecycle.access import Limits
from inbox.services.schemas import json_schemas

_REPEAT_WINDOW = timedelta(minutes=10)


def option_for(approved: bool) -> str:
    return wire.APPROVAL_OPTIONS[0 if approved else 1]


def action_hash(name: str, arguments: dict[str, Any]) -> str:
    return hashlib.sha256(wire.canonical([name, arguments]).encode()).hexdigest()


def touch_subject(request: Request, arguments: dict[str, Any] | None) -> str:
    """What a passkey signs: this request, and the arguments that would run."""
    if request.action and arguments is None:
        arguments = request.action["arguments"]
    return action_hash(str(request.pk), arguments or {})


def apply_verdict(request: Request, verdict: rules.Verdict) -> None:
    """Keep with a request what the rules said of it, for its reviewer and for later checks."""
    if verdict.rule or verdict.sensitivity:
        request.rule = {
            "name": verdict.rule and verdict.rule.name,
            "cost": verdict.rule and verdict.rule.cost,
            "data_sensitivity": verdict.sensitivity,
            "doubts": verdict.doubts,
        }
    if verdict.sensitivity == "sensitive":
        request.route = route_copy.of(request).model_copy(update={"link_only": True}).stored()


def decision_by_rule(verdict: rules.Verdict, valid_seconds: float) -> Response | None:
    if verdict.effect not in ("allow", "deny") or verdict.rule is None:
        return None
    approved = verdict.effect == "allow"
    return Response(
        answer=f"{'Allowed' if approved else 'Denied'} by the rule {verdict.rule.name}.",
        selected_option=option_for(approved),
        approved=approved,
        respondent=verdict.rule.name,
        source="policy",
        verified=True,
        valid_seconds=valid_seconds,
    )


def _recent_rejections(request: Request) -> QuerySet[Response]:
    rejections = Response.objects.filter(
        request__agent=request.agent,
        request__conversation=request.conversation,
        request__route_name=request.route_name,
        request__settled_at__gte=request.created_at - _REPEAT_WINDOW,
        approved=False,
        repeat_of=None,
    )
    return rejections.exclude(source="policy")


def repeated_rejection(request: Request) -> Response | None:
    """A copy of the rejection that a person just gave this same action in this conversation."""
    if request.action_hash is None or request.conversation is None:
        return None
    if batching.is_active() and request.action_hash not in batching.once(
        lambda: set(_recent_rejections(request).values_list("request__action_hash", flat=True)),
        ("rejected", request.conversation, request.route_name),
    ):
        return None
    same = _recent_rejections(request).filter(request__action_hash=request.action_hash)
    earlier = same.order_by("-request__settled_at").first()
    if earlier is None:
        return None
    copied = ("answer", "selected_option", "approved", "respondent", "source", "verified")
    return Response(**{name: getattr(earlier, name) for name in copied}, repeat_of=earlier.pk)


def is_editable(request: Request, limits: Limits) -> bool:
    return bool(request.action and request.action["editable"]) and limits.quorum == 1


def checked_edit(
    request: Request, arguments: dict[str, Any] | None, limits: Limits
) -> dict[str, Any] | None:
    """The edited arguments, or None if they are the ones that the agent sent."""
    action = request.action
    if arguments is None or action is None:
        return None
    if wire.canonical(arguments) == wire.canonical(action["arguments"]):
        return None
    if not action["editable"]:
        raise Invalid("arguments cannot be edited, since the agent did not allow it.")
    if not is_editable(request, limits):
        raise Invalid("arguments cannot be edited when several people must approve.")
    if action["schema"] is not None:
        json_schemas.check_value(action["schema"], arguments, "arguments", action["arguments"])
    verdict = _decide(request, arguments)
    if objection := _objection(request, verdict):
        raise Forbidden(f"{objection} Change the edit, or reject and say what to ask.", code="rule")
    return arguments


def _decide(request: Request, arguments: dict[str, Any]) -> rules.Verdict:
    assert request.action
    name = request.action["name"]
    among = config.current().rules
    if request.is_open or request.response.source != "policy":
        among = rules.without_limited(among)
    return rules.decide(among, request.agent.name, name, arguments)


def _objection(request: Request, verdict: rules.Verdict) -> str | None:
    """Why the people who were asked this request may not let a call with that verdict run."""
    if verdict.rule is None or verdict.effect == "allow":
        return None
    if verdict.effect == "deny":
        return f"The rule {verdict.rule.name} denies these arguments."
    shown = request.rule or {}
    new_doubts = verdict.doubts.keys() - shown.get("doubts", {}).keys() - {shown.get("name")}
    if verdict.effect == "refuse" or new_doubts:
        return verdict.explanation
    if verdict.route not in (None, request.route_name):
        return f"The rule {verdict.rule.name} sends these arguments to the route {verdict.route}."
    return None


def guard_edit(request: Request, arguments: dict[str, Any]) -> None:
    """Keep an edit that a rule calls sensitive out of the messages that tell of the outcome."""
    if (verdict := _decide(request, arguments)).sensitivity == "sensitive":
        apply_verdict(request, verdict)
        request.save(update_fields=["rule", "route"])


def limit_lifetimes(seconds: float) -> None:
    """Hold every unspent approval to this lifetime, whatever the setting later becomes."""
    unspent = Response.objects.filter(
        approved=True, request__action_hash__isnull=False, request__redeemed_at=None
    )
    unspent.exclude(valid_seconds__lte=seconds).update(valid_seconds=seconds)


def redeem(request: Request, call: wire.Redemption, key: str | None) -> Request:
    """Spend an approval on the call that is about to run. A retry with its key succeeds again."""
    if request.agent.paused_at:
        raise pausing.Paused
    arguments = reading.approved_arguments(request)
    if arguments is None or request.action is None:
        raise Conflict("This request has no approved action.", code="not_approved")
    if request.revoked_at:
        raise _taken_back()
    if action_hash(call.name, call.arguments) != action_hash(request.action["name"], arguments):
        raise Conflict("This is not the action that was approved.", code="action_mismatch")
    if request.redeemed_at is None:
        check_still_good(request, call)
        _spend(request, call, key)
    elif key is None or key != request.redemption_key:
        raise _already_used()
    else:  # the call has yet to run, or to go on after asking its host for input
        _check_not_denied(_decide(request, call.arguments))
    return request


def redeem_new(request: Request, call: wire.Redemption, key: str) -> None:
    """Spend an approval in the transaction that made it, where nothing can have changed since."""
    request.redeemed_at, request.redemption_key = clock.now(), key
    prepared.update_if(request, {}, redeemed_at=request.redeemed_at, redemption_key=key)
    actor = audit.agent_actor(request.agent)
    audit.record(EventType.REQUEST_REDEEMED, actor, request, action=call.model_dump())


def _already_used() -> Conflict:
    return Conflict("This approval has already been used.", code="already_redeemed")


def _taken_back() -> Conflict:
    return Conflict("A person took this approval back; do not do this.", code="approval_revoked")


def _check_not_denied(verdict: rules.Verdict) -> None:
    if verdict.rule and verdict.effect == "deny":
        raise Conflict(f"The rule {verdict.rule.name} now denies this action.", code="denied")


def check_still_good(request: Request, call: wire.Redemption) -> None:
    response, lifetime = request.response, config.current().approval_valid_seconds
    assert request.settled_at
    if request.settled_at < clock.after(-min(lifetime, response.valid_seconds or lifetime)):
        raise Conflict("This approval is too old to use; ask again.", code="approval_lapsed")
    if Installation.objects.filter(restored_at__gte=request.settled_at).exists():
        raise Conflict("This approval is from a restored backup; ask again.", code="approval_void")
    verdict = _decide(request, call.arguments)
    _check_not_denied(verdict)
    if response.grant_id:
        objection = grants.objection_to_redeeming(request)
    elif response.source == "policy":
        objection = None if verdict.effect == "allow" else "No rule allows this action any more."
    elif len(response.approvers) < (quorum := access.limits_of(request).quorum):
        objection = f"This action now needs {quorum} approvals."
    else:
        objection = _objection(request, verdict)
    if objection:
        raise Conflict(f"{objection} Ask again.", code="approval_void")


@transaction.atomic
def _spend(request: Request, call: wire.Redemption, key: str | None) -> None:
    unspent = Request.objects.filter(pk=request.pk, redeemed_at=None, revoked_at=None)
    won = unspent.update(redeemed_at=clock.now(), redemption_key=key)
    request.refresh_from_db(fields=["redeemed_at", "redemption_key", "revoked_at"])
    if won:
        actor = audit.agent_actor(request.agent)
        audit.record(EventType.REQUEST_REDEEMED, actor, request, action=call.model_dump())
        events.announce("changed", request.pk)
    elif request.revoked_at:
        raise _taken_back()
    elif key is None or key != request.redemption_key:
        raise _already_used()
