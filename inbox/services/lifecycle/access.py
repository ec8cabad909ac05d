"""Who may see, answer and write. Nothing outside this module decides that.

A request's assignments and its copy of its route are kept up to date by `rerouting`. The route in
force is consulted as well, so that a change holds from the moment it is saved.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from django.db.models import Exists, OuterRef, Q, QuerySet

from askhuman import wire
from inbox.models import Agent, Assignment, DailyCount, Grant, Message, Person, Request, Role, clock
from inbox.models.message import MessageQuerySet
from inbox.models.request import RequestQuerySet
from inbox.models.sql.lookups import OneOf
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Config, Route
from inbox.services.lifecycle import route_copy
from inbox.services.lifecycle.route_copy import RouteCopy


class Touch(NamedTuple):
    """A passkey's signature, which has been verified."""

    passkey: str  # its name
    subject: str  # from `approvals.touch_subject`


@dataclass(frozen=True)
class Responder:
    """Whoever is answering, as far as the entry point that they used can tell."""

    source: str
    name: str
    verified: bool = False
    person: Person | None = None
    signed_in: bool = False
    anonymous: bool = False  # holds a shared link, which an agent may have read too
    saw_everything: bool = True  # false for a reply to a message that was cut or masked
    by_personal_link: bool = False  # and nothing else, so perhaps by one that was forwarded
    touch: Touch | None = None
    token: str = ""  # the admin token that was used, as the audit trail names it

    @classmethod
    def in_browser(cls, user: Person, source: wire.Source = "inbox") -> "Responder":
        if user.admin_token_id:
            return cls("admin", user.email)
        return cls(source, user.email, verified=True, person=user, signed_in=True)

    def refreshed(self) -> "Responder":
        """With their role and state as they are at this moment."""
        return replace(self, person=self.person and Person.objects.get(pk=self.person.pk))

    @property
    def actor(self) -> str:
        """Whom the audit trail names. A token's holder may have typed any name."""
        return self.token or self.name


@dataclass(frozen=True)
class Limits:
    needs_known_person: bool
    require_sign_in: bool
    require_passkey: bool
    link_only: bool
    quorum: int
    excluded: str | None  # the requester, where they may not answer


def limits_of(request: Request) -> Limits:
    route = route_copy.of(request)
    # The default route has no limits that could have been tightened.
    if request.route_name and (now := config.current().routes.get(request.route_name)):
        route = route.following(route_copy.of_route(now))
    return Limits(
        needs_known_person=request.assigned or route.needs_known_person,
        require_sign_in=route.require_sign_in,
        require_passkey=route.require_passkey and request.kind == "approval",
        link_only=route.link_only,
        quorum=route.quorum_for(request),
        excluded=request.requested_by if route.exclude_requester else None,
    )


def is_on(route: Route | RouteCopy, person: Person, configuration: Config) -> bool:
    """Whether any step names them or a team of theirs."""
    teams = configuration.teams_of(person.email)
    return person.email in route.people or not route.teams.isdisjoint(teams)


# Seeing

_OFF_ROUTE = (Assignment.Reason.GUEST, Assignment.Reason.PERSONAL)
_SEEING_EVERYTHING = (Role.ADMIN, Role.AUDITOR)


class Audience(NamedTuple):
    """Whom a request is for, by people's ids."""

    route_name: str
    assignees: frozenset[int] | None  # None if it is for anyone
    named: frozenset[int] = frozenset()  # those who are named, even if it is for anyone
    guests: frozenset[int] = frozenset()  # those of its assignees who need not be on its route


class Reader(NamedTuple):
    """What one person may see, as a test in memory and as the same test in SQL."""

    person_id: int
    sees_everything: bool
    must_be_named: bool
    closed_routes: frozenset[str]  # the private routes that do not name them

    @classmethod
    def of(cls, person: Person, configuration: Config) -> Self:
        closed = frozenset(
            name
            for name, route in configuration.routes.items()
            if route.is_private and not is_on(route, person, configuration)
        )
        return cls(person.pk, person.role in _SEEING_EVERYTHING, person.role == Role.MEMBER, closed)

    def may_see(self, audience: Audience) -> bool:
        if self.sees_everything or self.person_id in audience.guests:
            return True
        is_for_anyone = audience.assignees is None and not self.must_be_named
        is_theirs = is_for_anyone or self.person_id in audience.named
        return is_theirs and audience.route_name not in self.closed_routes

    def is_visible(self) -> Q:
        if self.sees_everything:
            return Q()
        named = Assignment.objects.filter(request=OuterRef("pk"), person=self.person_id)
        is_named = Q(Exists(named))
        is_theirs = is_named if self.must_be_named else Q(assigned=False) | is_named
        if not self.closed_routes:
            return is_theirs
        is_guest = Q(Exists(named.filter(reason__in=_OFF_ROUTE)))
        return is_theirs & (~Q(OneOf("route_name", self.closed_routes)) | is_guest)

    def requests(self) -> RequestQuerySet:
        return Request.objects.filter(self.is_visible())

    def daily_counts(self) -> QuerySet[DailyCount]:
        if self.sees_everything:
            return DailyCount.objects.filter(person=None)
        named = Q(person=self.person_id)
        for_anyone = Q(assigned=False, person=None)
        theirs = DailyCount.objects.filter(named if self.must_be_named else named | for_anyone)
        return theirs.exclude(OneOf("route_name", self.closed_routes))


class Audiences:
    """The audiences of many requests, from one query."""

    def __init__(self, assignments: QuerySet[Assignment]) -> None:
        self._assignees: dict[object, set[int]] = {}
        self._guests: dict[object, set[int]] = {}
        for request_id, person_id, reason in assignments.values_list("request", "person", "reason"):
            self._assignees.setdefault(request_id, set()).add(person_id)
            if reason in _OFF_ROUTE:
                self._guests.setdefault(request_id, set()).add(person_id)

    def of(self, request_id: object, route_name: str, assigned: bool) -> Audience:
        named = frozenset(self._assignees.get(request_id, ()))
        guests = frozenset(self._guests.get(request_id, ()))
        return Audience(route_name, named if assigned else None, named, guests)


def visible_to(person: Person) -> RequestQuerySet:
    """The requests that a signed-in person may see."""
    if not person.is_active:
        return Request.objects.none()
    return Reader.of(person, config.current()).requests()


def messages_visible_to(person: Person) -> MessageQuerySet:
    if not person.is_active:
        return Message.objects.none()
    if person.role in _SEEING_EVERYTHING:
        return Message.objects.all()
    sees_its_request = Exists(visible_to(person).filter(pk=OuterRef("about")))
    # What an agent says unprompted, and what follows from it, is for its owners.
    from_own_agent = Q(agent__in=agents_run_by(person), about=None, person=None)
    theirs = Q(person=person) | sees_its_request | from_own_agent
    return Message.objects.filter(theirs if person.role == Role.MEMBER else Q(public=True) | theirs)


def private_among(requests: RequestQuerySet) -> RequestQuerySet:
    """Those that some responder may not see."""
    routes = [name for name, route in config.current().routes.items() if route.is_private]
    return requests.filter(Q(assigned=True) | Q(route_name__in=routes))


# Answering


def can_answer(person: Person) -> bool:
    """Whether they may answer anything at all."""
    return person.is_active and person.role != Role.AUDITOR


def answerers() -> QuerySet[Person]:
    """Everyone who `can_answer`."""
    return Person.objects.real().filter(is_active=True).exclude(role=Role.AUDITOR)


def asked_by_default(request: Request) -> QuerySet[Person]:
    """Who is asked a request that is for anyone."""
    everyone = answerers().exclude(role=Role.MEMBER)
    excluded = limits_of(request).excluded
    return everyone.exclude(email=excluded) if excluded else everyone


def is_asked(request: Request, person: Person) -> bool:
    """Whether this person's own link, chat reply or vote counts on this request."""
    if not can_answer(person):
        return False
    if person.email == request.requested_by and limits_of(request).excluded:
        return False
    if request.assigned or person.role == Role.MEMBER:
        assignment = request.assignments.filter(person=person).first()
        if assignment is None:
            return False
        is_handed = assignment.reason == Assignment.Reason.HANDED
        if assignment.reason in _OFF_ROUTE or (is_handed and person.is_admin):
            return True
    if not request.route_name:
        return True
    configuration = config.current()
    route = configuration.routes.get(request.route_name)
    return route is None or not route.is_private or is_on(route, person, configuration)


def check_may_answer(request: Request, responder: Responder) -> Limits:
    limits = limits_of(request)
    person = responder.person
    if person and not person.is_active:
        raise Forbidden(f"{person.email} has been disabled.", code="disabled")
    if person and person.suspended_at:
        raise Forbidden(
            "The service was restored from a backup, and its operator has not confirmed this "
            "account yet.",
            code="disabled",
        )
    if person and person.role == Role.AUDITOR:
        raise Forbidden("Auditors can read requests but not answer them.")
    if limits.require_sign_in and not responder.signed_in:
        raise Forbidden("This request can be answered only after signing in.", code="sign_in")
    if limits.needs_known_person and person is None:
        raise Forbidden("Only a known person can answer this request.", code="unknown_person")
    if person and person.email == limits.excluded:
        raise Forbidden("You asked for this, so someone else must answer.", code="requester")
    if person and not _is_signed_in_admin(responder) and not is_asked(request, person):
        raise Forbidden("This request is for someone else.", code="not_asked")
    return limits


def _is_signed_in_admin(responder: Responder) -> bool:
    return responder.signed_in and responder.person is not None and responder.person.is_admin


def check_may_approve(request: Request, responder: Responder, limits: Limits | None = None) -> None:
    """What an approval takes beyond `check_may_answer`."""
    if request.agent.paused_at:
        raise Forbidden(
            "This agent is paused, so nothing of its can be approved until it is resumed.",
            code="agent_paused",
        )
    limits = limits or limits_of(request)
    if limits.require_passkey and not responder.signed_in:
        raise Forbidden(
            "An approval here takes a passkey; sign in as yourself to approve.", code="sign_in"
        )
    if not responder.saw_everything:
        raise Forbidden(
            "That message did not show everything; open its link to approve.", code="not_shown"
        )
    if responder.anonymous and request.action:
        raise Forbidden(
            "A shared link cannot approve an action; sign in or use your personal link.",
            code="unknown_person",
        )
    person = responder.person
    if person is None or limits.quorum == 1:
        return
    if not responder.verified:
        raise Forbidden(
            "An admin gave you this address, so it cannot vote yet. "
            "Sign in, and confirm it under Your account.",
            code="unknown_person",
        )
    if not is_asked(request, person):
        raise Forbidden(
            "This needs several approvals from the people on its route, and you are not one of "
            "them. You can reject it, or add an approver.",
            code="not_asked",
        )
    if responder.by_personal_link:
        raise Forbidden(
            "This needs approvals from several people, and a link can be forwarded; sign in to "
            "approve.",
            code="sign_in",
        )
    others_comments = request.votes.exclude(person=person).exclude(comment="")
    if responder.source not in ("inbox", "reply_link") and others_comments.exists():
        raise Forbidden(
            "Another approver has left a comment; open the link to read it and approve.",
            code="not_shown",
        )


def hand_over_candidates(request: Request, responder: Responder) -> QuerySet[Person]:
    """Whom this responder may hand a request to. Raises Forbidden if they may not at all.

    Usually that only narrows who is asked. On a quorum it adds an approver, so it takes an admin.
    """
    limits = check_may_answer(request, responder)
    if responder.anonymous:
        raise Forbidden("Sign in to hand a request over.", code="unknown_person")
    people = answerers().exclude(email=limits.excluded or "").order_by("email")
    if limits.quorum > 1:
        if not (_is_signed_in_admin(responder) and request.assigned):
            raise Forbidden(
                "A request that needs several approvals cannot be handed to one person."
            )
        return people.exclude(email=responder.name).exclude(
            pk__in=request.assignments.values("person")
        )
    configuration = config.current()
    for route in (route_copy.of(request), configuration.routes.get(request.route_name)):
        if route and route.is_private:
            on_route = route.people | configuration.members_of(route.teams)
            people = people.filter(Q(email__in=on_route) | Q(role=Role.ADMIN))
    return people


# Approving ahead, and taking back


def has_a_say(
    person: Person, route: RouteCopy, requester: str | None, configuration: Config
) -> bool:
    """Whether some step of this route would ask them now, in their own right."""
    if not route.is_private and person.role != Role.MEMBER:
        return True
    teams, now = configuration.teams_of(person.email), clock.now()
    return any(
        person.email in step.people
        or any(name in teams for name in step.teams)
        or (step.requester and person.email == requester)
        or any(
            name in teams and person.email in configuration.teams[name].on_call(now)
            for name in step.on_call
        )
        for step in route.steps
    )


def may_approve_ahead(
    person: Person, signed_in: bool, route: RouteCopy, requester: str | None, configuration: Config
) -> bool:
    """Whether a standing approval of theirs counts for a call that is made for this requester."""
    if not can_answer(person) or person.suspended_at or (route.require_sign_in and not signed_in):
        return False
    if route.exclude_requester and requester in (None, person.email):
        return False
    return (signed_in and person.is_admin) or has_a_say(person, route, requester, configuration)


def grants_visible_to(person: Person) -> Q:
    return Q(person=person) | Q(Exists(visible_to(person).filter(pk=OuterRef("request"))))


def may_revoke_grant(grant: Grant, person: Person) -> bool:
    is_theirs = grant.person_id == person.pk and can_answer(person)
    return is_theirs or agents_run_by(person).filter(pk=grant.agent_id).exists()


def check_may_revoke(request: Request, responder: Responder) -> None:
    """An approval is taken back by someone who gave it, or by an admin."""
    person, response = responder.person, request.response
    if responder.source == "admin" or _is_signed_in_admin(responder):
        return
    # An admin token can approve under any name.
    gave_it = person and person.email in response.approvers and response.source != "admin"
    if not (person and gave_it and can_answer(person)):
        raise Forbidden("Only whoever approved this, or an admin, can take it back.")


def may_resume(agent: Agent, person: Person) -> bool:
    """For someone who runs the agent. Its owner cannot undo an admin's pause."""
    return person.is_admin or agent.paused_by in ("", person.email)


def check_may_comment(responder: Responder) -> None:
    if responder.person is None and responder.source != "admin":
        raise Forbidden("Sign in to leave a comment.", code="unknown_person")
    if responder.person and not can_answer(responder.person):
        raise Forbidden("You can read requests but not comment on them.")


# Writing to an agent


def agents_run_by(person: Person) -> QuerySet[Agent]:
    """Those with which they may begin a conversation: all for an admin, or else their own."""
    if not can_answer(person):
        return Agent.objects.none()
    if person.is_admin:
        return Agent.objects.all()
    teams = config.current().teams_of(person.email)
    return Agent.objects.filter(Q(owner=person) | Q(team__in=teams))


def may_write(person: Person, agent: Agent, conversation: str) -> bool:
    """An agent may act on what it is told, so it hears only from those it belongs or turned to."""
    if not can_answer(person):
        return False
    if agents_run_by(person).filter(pk=agent.pk).exists():
        return True
    here = Q(agent=agent, conversation=conversation)
    put_to_them = visible_to(person).filter(here).exclude(response__source="policy")
    said_to_all = messages_visible_to(person).filter(here, author="agent", public=True)
    return put_to_them.exists() or said_to_all.exists()


def may_turn_away(person: Person | None, request: Request) -> bool:
    """Whether their having ended its conversation keeps a new request from being asked."""
    route = route_copy.of(request)
    if person is None:
        return not route.needs_known_person
    is_for_anyone = not route.is_private and person.role != Role.MEMBER
    is_theirs = person.is_admin or is_for_anyone or is_on(route, person, config.current())
    return is_theirs and can_answer(person)
