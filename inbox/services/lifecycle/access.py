"""Who may see, answer and write. Nothing outside this module decides that.

A request's assignments and its copy of its route are kept up to date by `rerouting`. The route in
force is consulted as well, so that a change holds from the moment it is saved.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

from django.db.models import Exists, OuterRef, Q, QuerySet

from askhuman import wire
from inbox.models import Agent, Assignment, DailyCount, Message, Person, Request, Role
from inbox.models.message import MessageQuerySet
from inbox.models.request import RequestQuerySet
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import route_copy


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
    token: str = ""  # the admin token that was used, as the audit trail names it

    @classmethod
    def in_browser(cls, user: Person, source: wire.Source = "inbox") -> "Responder":
        if user.admin_token_id:
            return cls("admin", user.email)
        return cls(source, user.email, verified=True, person=user, signed_in=True)

    @property
    def actor(self) -> str:
        """Whom the audit trail names. A token's holder may have typed any name."""
        return self.token or self.name


@dataclass(frozen=True)
class Limits:
    needs_known_person: bool
    require_sign_in: bool
    link_only: bool
    quorum: int


def limits_of(request: Request) -> Limits:
    route = route_copy.of(request)
    # The default route has no limits that could have been tightened.
    if request.route_name and (now := config.current().routes.get(request.route_name)):
        route = route.following(now)
    return Limits(
        needs_known_person=request.assigned or route.needs_known_person,
        require_sign_in=route.require_sign_in,
        link_only=route.link_only,
        quorum=route.quorum_for(request),
    )


# Seeing


class Audience(NamedTuple):
    """Whom a request is for, by people's ids."""

    route_name: str
    assignees: frozenset[int] | None  # None if it is for anyone
    guests: frozenset[int] = frozenset()  # those of its assignees who need not be on its route


class Reader(NamedTuple):
    """What one person may see, as a test in memory and as the same test in SQL."""

    person_id: int
    sees_everything: bool
    closed_routes: frozenset[str]  # the private routes that do not name them

    @classmethod
    def of(cls, person: Person, configuration: Config) -> Self:
        closed = frozenset(
            name
            for name, route in configuration.routes.items()
            if route.is_private and person.email not in route.people
        )
        return cls(person.pk, person.role != Role.RESPONDER, closed)

    def may_see(self, audience: Audience) -> bool:
        if self.sees_everything or self.person_id in audience.guests:
            return True
        is_theirs = audience.assignees is None or self.person_id in audience.assignees
        return is_theirs and audience.route_name not in self.closed_routes

    def requests(self) -> RequestQuerySet:
        if self.sees_everything:
            return Request.objects.all()
        named = Assignment.objects.filter(request=OuterRef("pk"), person=self.person_id)
        theirs = Request.objects.filter(Q(assigned=False) | Exists(named))
        if not self.closed_routes:
            return theirs
        is_guest = Exists(named.filter(reason=Assignment.Reason.GUEST))
        return theirs.filter(~Q(route_name__in=self.closed_routes) | is_guest)

    def daily_counts(self) -> QuerySet[DailyCount]:
        if self.sees_everything:
            return DailyCount.objects.filter(person=None)
        theirs = DailyCount.objects.filter(Q(assigned=False) | Q(person=self.person_id))
        return theirs.exclude(route_name__in=self.closed_routes)


def routes_closed_to(person: Person, configuration: Config) -> frozenset[str]:
    return Reader.of(person, configuration).closed_routes


class Audiences:
    """The audiences of many requests, from one query."""

    def __init__(self, assignments: QuerySet[Assignment]) -> None:
        self._assignees: dict[object, set[int]] = {}
        self._guests: dict[object, set[int]] = {}
        for request_id, person_id, reason in assignments.values_list("request", "person", "reason"):
            self._assignees.setdefault(request_id, set()).add(person_id)
            if reason == Assignment.Reason.GUEST:
                self._guests.setdefault(request_id, set()).add(person_id)

    def of(self, request_id: object, route_name: str, assigned: bool) -> Audience:
        if not assigned:
            return Audience(route_name, None)
        assignees = frozenset(self._assignees.get(request_id, ()))
        return Audience(route_name, assignees, frozenset(self._guests.get(request_id, ())))


def visible_to(person: Person) -> RequestQuerySet:
    """The requests that a signed-in person may see."""
    if not person.is_active:
        return Request.objects.none()
    return Reader.of(person, config.current()).requests()


def messages_visible_to(person: Person) -> MessageQuerySet:
    if not person.is_active:
        return Message.objects.none()
    if person.role != Role.RESPONDER:
        return Message.objects.all()
    sees_its_request = Exists(visible_to(person).filter(pk=OuterRef("about")))
    return Message.objects.filter(Q(public=True) | Q(person=person) | sees_its_request)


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


def is_asked(request: Request, person: Person) -> bool:
    """Whether this person's own link, chat reply or vote counts on this request."""
    if not can_answer(person):
        return False
    assignment = request.assignments.filter(person=person).first() if request.assigned else None
    if request.assigned and assignment is None:
        return False
    reason = assignment.reason if assignment else None
    if reason == Assignment.Reason.GUEST or (
        reason == Assignment.Reason.HANDED and person.is_admin
    ):
        return True
    route = config.current().routes.get(request.route_name) if request.route_name else None
    return route is None or not route.is_private or person.email in route.people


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
    if person and not _is_signed_in_admin(responder) and not is_asked(request, person):
        raise Forbidden("This request is for someone else.", code="not_asked")
    return limits


def _is_signed_in_admin(responder: Responder) -> bool:
    return responder.signed_in and responder.person is not None and responder.person.is_admin


def check_may_approve(request: Request, responder: Responder, limits: Limits | None = None) -> None:
    """What an approval takes beyond `check_may_answer`."""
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
    if person is None or (limits or limits_of(request)).quorum == 1:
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
    people = answerers().order_by("email")
    if limits.quorum > 1:
        if not (_is_signed_in_admin(responder) and request.assigned):
            raise Forbidden(
                "A request that needs several approvals cannot be handed to one person."
            )
        return people.exclude(email=responder.name).exclude(
            pk__in=request.assignments.values("person")
        )
    for route in (route_copy.of(request), config.current().routes.get(request.route_name)):
        if route and route.is_private:
            people = people.filter(Q(email__in=route.people) | Q(role=Role.ADMIN))
    return people


# Writing to an agent


def may_begin_conversation(person: Person) -> bool:
    return person.is_active and person.is_admin


def may_write(person: Person, agent: Agent, conversation: str) -> bool:
    """An agent may act on what it is told, so it hears only from admins and those it turned to."""
    if not can_answer(person):
        return False
    if may_begin_conversation(person):
        return True
    here = Q(agent=agent, conversation=conversation)
    put_to_them = visible_to(person).filter(here).exclude(response__source="policy")
    said_to_all = Message.objects.filter(here, author="agent", public=True)
    return put_to_them.exists() or said_to_all.exists()


def may_turn_away(person: Person | None, request: Request) -> bool:
    """Whether their having ended its conversation keeps a new request from being asked."""
    route = route_copy.of(request)
    if person is None:
        return not route.needs_known_person
    is_theirs = person.is_admin or not route.is_private or person.email in route.people
    return is_theirs and can_answer(person)
