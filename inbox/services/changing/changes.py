"""Every change to settings or people is made here, so that open requests follow it."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cache
from uuid import UUID

from django.db import transaction
from django.db.models import Max, Q, TextField
from django.db.models.functions import Cast
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from inbox.models import (
    Agent,
    Assignment,
    ChannelState,
    Delivery,
    Event,
    EventType,
    Installation,
    Person,
    Request,
    clock,
)
from inbox.models.sql import sizes
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import CHOICES
from inbox.services.changing import readdressing, rerouting
from inbox.services.changing.rerouting import Change, Outcome
from inbox.services.common import audit
from inbox.services.common.errors import Conflict
from inbox.services.configuration import channel_settings, config, differences
from inbox.services.configuration.config_schema import Config, Rule
from inbox.services.configuration.policy import rules
from inbox.services.lifecycle import (
    approvals,
    faults,
    grants,
    route_copy,
    settling,
    silence,
    subscribers,
)

_BATCH = 500
_MOST_NAMES = 5
_GROUPED_BY = ("route_name", "route", "agent__owner__email", "agent__team", "agent__personal")
# A request that was being stored while a change was saved has been committed by then.
_SECOND_LOOK = timedelta(seconds=5)
_CHANGE_EVENTS = (EventType.CONFIG_CHANGED, EventType.PERSON_CHANGED, EventType.AGENT_CHANGED)


class NeedsConfirmation(Conflict):
    """Nothing was saved. `effects` say in sentences what saving would do."""

    def __init__(self, effects: list[str]) -> None:
        self.effects = effects
        super().__init__(" ".join(effects), code="needs_confirmation")


@contextmanager
def applying(actor: str, *, confirmed: bool = False) -> Iterator[list[str]]:
    """Make a change in one transaction with the re-routing that it calls for.

    The list that it gives is filled with the change's effects when the block ends. If there are
    any and they are not confirmed, everything is rolled back and NeedsConfirmation is raised.
    """
    effects: list[str] = []
    with transaction.atomic():
        Installation.objects.select_for_update().get()
        before = config.current()
        last_event = Event.objects.aggregate(last=Max("pk", default=0))["last"]
        yield effects
        after = config.current()
        difference = differences.between(before, after)
        if "approval_valid_seconds" in difference.others:
            lifetime = min(before.approval_valid_seconds, after.approval_valid_seconds)
            approvals.limit_lifetimes(lifetime)
        channels = frozenset(difference.channels.touched())
        changed_people = _changed_people(last_event)
        if count := _withdraw_for_leavers(changed_people, actor):
            effects.append(
                f"{count} open request{pluralize(count)} of personal agents will be withdrawn."
            )
        if chosen := [email for email, fields in changed_people.items() if fields & set(CHOICES)]:
            silence.follow_choices(chosen)
        readdressed = readdressing.supersede_shared(before, after, channels)
        readdressed |= readdressing.revoke_personal(before, changed_people)
        change = Change(
            actor,
            after,
            channels=channels,
            retyped_channels=_retyped_channels(before, after),
            people=frozenset(changed_people),
            readdressed=frozenset(readdressed),
            teams=frozenset(difference.teams.touched()),
            verdicts=_new_verdicts(before, after) if difference.rules else {},
        )
        if change.channels:  # a pause was asked for by the provider that they pointed at before
            ChannelState.objects.filter(pk__in=change.channels).update(paused_until=None)
        for name in difference.routes.touched():
            _keep_leavers_out(name, before, after)
        effects += _silenced_routes(before, after)
        effects += _in_words(_reroute(change))
        if ended := grants.revoke_unfounded(after, actor=actor):
            effects.append(f"{ended} standing approval{pluralize(ended)} will end.")
        if effects and not confirmed:
            raise NeedsConfirmation(effects)


_seen_revision = ""
_looked_at: datetime | None = None


def catch_up() -> None:
    """Re-route the requests that were being stored at the very moment of a change.

    It also brings up to date those that an earlier release left open.
    """
    global _seen_revision, _looked_at
    now = clock.now()
    if (revision := config.revision()) != _seen_revision:
        _seen_revision = revision
        if _touched(Change(audit.SYSTEM, config.current())):
            with applying(audit.SYSTEM, confirmed=True):
                pass
    since, _looked_at = min(_looked_at or now, now), now
    changed = Event.objects.filter(
        type__in=_CHANGE_EVENTS, at__gt=since - _SECOND_LOOK, at__lte=now - _SECOND_LOOK
    )
    if moments := list(changed.values_list("at", flat=True)):
        _look_again(min(moments) - _SECOND_LOOK, max(moments) + _SECOND_LOOK)


@transaction.atomic
def _look_again(start: datetime, end: datetime) -> None:
    Installation.objects.select_for_update().get()
    recent = Request.objects.open().filter(created_at__range=(start, end))
    # A request for anyone, on a route that has not changed, cannot have missed anything.
    named = recent.filter(Q(assigned=True) | Q(assignments__isnull=False))
    ids = frozenset(named.values_list("pk", flat=True))
    _reroute(Change(audit.SYSTEM, config.current(), readdressed=ids))


_duties: dict[str, tuple[bool, list[str]]] = {}


def follow_the_clock() -> None:
    """Ask whoever has just come on duty, or come back."""
    global _duties
    now, configuration = clock.now(), config.current()
    for person in Person.objects.filter(away_until__lte=now):
        with applying(audit.SYSTEM, confirmed=True):
            people.set_away(person, None, None, actor=audit.SYSTEM)
    duties = {
        name: (team.is_working(now), team.on_call(now))
        for name, team in configuration.teams.items()
        if team.hours or team.rota
    }
    if changed := frozenset(name for name in duties if duties[name] != _duties.get(name)):
        with transaction.atomic():
            Installation.objects.select_for_update().get()
            _reroute(Change(audit.SYSTEM, config.current(), teams=changed))
            grants.revoke_unfounded(config.current(), actor=audit.SYSTEM)
    _duties = duties


def _retyped_channels(before: Config, after: Config) -> frozenset[str]:
    old, new = ({(one.id, one.type) for one in side.channels} for side in (before, after))
    return frozenset(channel_id for channel_id, _ in old ^ new)


def _changed_people(last_event: int) -> dict[str, set[str]]:
    """The names of the fields that changed, by email."""
    types = (EventType.PERSON_ADDED, EventType.PERSON_CHANGED)
    recent = Event.objects.filter(pk__gt=last_event).values_list("type", "detail")
    changed: dict[str, set[str]] = {}
    for event_type, detail in recent:
        if event_type in types:
            changed.setdefault(detail["email"], set()).update(detail.keys() - {"email"})
    return changed


def _withdraw_for_leavers(changed: dict[str, set[str]], actor: str) -> int:
    """Their personal agents have stopped, so nobody would hear an answer."""
    emails = [email for email, fields in changed.items() if "is_active" in fields]
    stopped = Agent.objects.filter(personal=True, owner__email__in=emails, owner__is_active=False)
    theirs = Request.objects.open().filter(agent__in=stopped).order_by("pk")
    ids = list(theirs.values_list("pk", flat=True))

    def withdraw(request_id: UUID) -> None:
        with suppress(settling.Ended):
            reason = "The agent's owner was disabled."
            settling.cancel(settling.current(request_id), by="system", actor=actor, reason=reason)

    for request_id in ids:
        faults.attempt(request_id, withdraw)
    return len(ids)


def _new_verdicts(before: Config, after: Config) -> dict[UUID, rules.Verdict]:
    """For the open actions that the rules now ask about in another way."""
    verdicts = {}

    @cache
    def changed_rules(agent_name: str, name: str) -> list[Rule] | None:
        old, new = (
            rules.covering(rules.without_limited(one.rules), agent_name, name)
            for one in (before, after)
        )
        return None if len(old) == len(new) and all(map(differences.is_same, old, new)) else new

    actions = Request.objects.open().filter(action__isnull=False, fault=None)
    rows = actions.values_list("pk", "agent__name", Cast("action", TextField()))
    for pk, agent_name, text in sizes.scan(rows, sizes.of("action"), by="created_at"):
        with suppress(ValueError):  # a damaged request is named when its next timer fires
            action = json.loads(text)
            if covering := changed_rules(agent_name, action["name"]):
                verdict = rules.decide(covering, agent_name, action["name"], action["arguments"])
                if verdict.effect == "ask":
                    verdicts[pk] = verdict
    return verdicts


def _touched(change: Change) -> list[UUID]:
    """Requests that share a copy of a route are affected alike, so each copy is looked at once."""
    open_requests = Request.objects.open()
    ids = {*change.verdicts, *change.readdressed}
    for group in open_requests.values(*_GROUPED_BY).distinct():
        if _affects(change, *(group[name] for name in _GROUPED_BY)):
            ids.update(open_requests.filter(**group).values_list("pk", flat=True))
    if change.channels:
        failed = Delivery.objects.filter(channel__in=change.channels, request__settled_at=None)
        ids.update(failed.exclude(request=None).exclude(error="").values_list("request", flat=True))
    if change.people:
        by_hand = Assignment.objects.filter(
            ~Q(reason=Assignment.Reason.STEP),
            person__email__in=change.people,
            request__settled_at=None,
        )
        ids.update(by_hand.values_list("request", flat=True))
        # A request for anyone names nobody, yet may have been pushed to one who has now left.
        changed = Person.objects.filter(email__in=change.people)
        if left := [one for one in changed if not subscribers.is_asked_by_default(one, None)]:
            told = open_requests.filter(assigned=False, deliveries__person__in=left)
            ids.update(told.values_list("pk", flat=True))
    return sorted(ids)


def _affects(
    change: Change,
    route_name: str,
    stored: str,
    owner: str | None,
    team: str | None,
    personal: bool,
) -> bool:
    try:
        copy = route_copy.parse(stored)
    except ValueError:
        return True  # so that the damaged request is named
    now = route_copy.in_force(change.configuration, route_name, owner, team, personal)
    if now and copy.following(now) != copy:
        return True
    if change.retyped_channels & copy.channels or change.teams & copy.teams:
        return True
    if not change.people:
        return False
    anyone_may_count = copy.quorum > 1 and not copy.is_private
    named = copy.people | change.configuration.members_of(copy.teams)
    return anyone_may_count or not named.isdisjoint(change.people)


def _reroute(change: Change) -> list[Outcome]:
    ids = _touched(change)
    outcomes: list[Outcome] = []

    def reroute(*request_ids: UUID) -> None:
        outcomes.extend(rerouting.reroute(request_ids, change))

    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        try:
            with transaction.atomic():
                reroute(*batch)
        except (ValueError, LookupError):  # one of them is damaged
            for request_id in batch:
                faults.attempt(request_id, reroute)
    return outcomes


def _keep_leavers_out(name: str, before: Config, after: Config) -> None:
    """Only a private route hides its ended requests from those who were taken off it."""
    old, new = before.routes.get(name), after.routes.get(name)
    if old and old.is_private and not (new and new.is_private):
        on_route = old.people | before.members_of(old.teams)
        Assignment.objects.filter(
            request__route_name=name,
            request__settled_at__isnull=False,
            reason__in=(Assignment.Reason.STEP, Assignment.Reason.HANDED),
        ).exclude(person__email__in=on_route).delete()


def _silenced_routes(before: Config, after: Config) -> list[str]:
    return [
        f"Nobody will be notified of requests on {_route_in_words(name)}, "
        "since it will have no working channel."
        for name in ("", *after.routes)
        if _notifies(before, name) and not _notifies(after, name)
    ]


def _notifies(configuration: Config, route_name: str) -> bool:
    route = configuration.route_named(route_name)
    used = (one for step in route.steps for one in step.channels) if route else ()
    channels = filter(None, map(configuration.channel, used))
    return any(map(channel_settings.is_usable, channels))


def _in_words(outcomes: list[Outcome]) -> list[str]:
    counts = Counter((one.route_name, fate) for one in outcomes for fate in _fates(one))
    return [
        f"{count} open request{pluralize(count)} on {_route_in_words(name)} will {fate}."
        for (name, fate), count in counts.items()
    ]


def _fates(outcome: Outcome) -> Iterator[str]:
    if outcome.moved_to:
        yield f"move to the route {outcome.moved_to}"
    if outcome.made_private:
        yield "be closed to everyone but the route's people"
    if outcome.removed:
        yield f"be taken from {_listed(outcome.removed)}"
    if outcome.added:
        yield f"go to {_listed(outcome.added)}"
    if outcome.channels:
        yield f"be sent on {_listed(outcome.channels)}"
    if outcome.quorum:
        yield f"need {outcome.quorum} approvals"
    if outcome.stranded:
        yield "be left with too few people who can answer"


def _listed(names: tuple[str, ...]) -> str:
    more = [f"{len(names) - _MOST_NAMES} more"] if len(names) > _MOST_NAMES else []
    return get_text_list([*names[:_MOST_NAMES], *more], "and")


def _route_in_words(name: str) -> str:
    return f"the route {name}" if name else "the default route"
