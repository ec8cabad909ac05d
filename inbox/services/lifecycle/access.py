"""Who may see and answer what.

A request is held both to the route that it was created under and to that route as it is now, so
an edit can tighten what is open, and never loosen it.
"""

from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Exists, OuterRef, Q

from askhuman import wire
from inbox.models import Assignment, Message, Person, Request, Role
from inbox.models.message import MessageQuerySet
from inbox.models.request import RequestQuerySet
from inbox.services.common.errors import Forbidden
from inbox.services.configuration import config
from inbox.services.configuration.config_schema import Config, Route


@dataclass(frozen=True)
class Responder:
    """Whoever is answering, as far as the entry point that they used can tell."""

    source: wire.Source
    name: str
    verified: bool = False
    person: Person | None = None
    signed_in: bool = False
    anonymous: bool = False  # holds a shared link, which an agent may have read too
    saw_everything: bool = True  # false for a reply to a message that was cut or masked

    @classmethod
    def in_browser(cls, user: Person, source: wire.Source = "inbox") -> "Responder":
        if user.admin_token_id:
            return cls("admin", user.email)
        return cls(source, user.email, verified=True, person=user, signed_in=True)


@dataclass(frozen=True)
class Limits:
    needs_known_person: bool
    require_sign_in: bool
    link_only: bool
    quorum: int


@lru_cache(maxsize=256)
def _parsed(route: str) -> Route:
    return Route.model_validate_json(route)


def route_of(request: Request) -> Route:
    """The route as it was when the request was created."""
    return _parsed(request.route)


def limits_of(request: Request) -> Limits:
    routes = [route_of(request)]
    # The default route has no limits that could have been tightened.
    if request.route_name and (now := config.current().routes.get(request.route_name)):
        routes.append(now)
    return Limits(
        needs_known_person=request.assigned or any(one.needs_known_person for one in routes),
        require_sign_in=any(one.require_sign_in for one in routes),
        link_only=any(one.link_only for one in routes),
        quorum=max(one.quorum for one in routes) if request.kind == "approval" else 1,
    )


def routes_closed_to(person: Person, configuration: Config) -> list[str]:
    routes = configuration.routes.items()
    return [name for name, one in routes if one.is_private and person.email not in one.people]


def visible_to(person: Person) -> RequestQuerySet:
    """The requests that a signed-in person may see."""
    if not person.is_active:
        return Request.objects.none()
    if person.role != Role.RESPONDER:
        return Request.objects.all()
    is_theirs = Exists(Assignment.objects.filter(request=OuterRef("pk"), person=person))
    closed = routes_closed_to(person, config.current())
    return Request.objects.filter(Q(assigned=False) | is_theirs).exclude(route_name__in=closed)


def messages_visible_to(person: Person) -> MessageQuerySet:
    if not person.is_active:
        return Message.objects.none()
    if person.role != Role.RESPONDER:
        return Message.objects.all()
    sees_its_request = Exists(visible_to(person).filter(pk=OuterRef("about")))
    return Message.objects.filter(Q(public=True) | Q(person=person) | sees_its_request)


def is_asked(request: Request, person: Person) -> bool:
    """Whether this person's own link, chat reply or vote counts on this request."""
    if not person.is_active or person.role == Role.AUDITOR:
        return False
    if person.is_admin:
        return not request.assigned or request.assignments.filter(person=person).exists()
    return visible_to(person).filter(pk=request.pk).exists()


def check_may_answer(request: Request, responder: Responder) -> Limits:
    limits = limits_of(request)
    person = responder.person
    if person and not person.is_active:
        raise Forbidden(f"{person.email} has been disabled.", code="disabled")
    if person and person.role == Role.AUDITOR:
        raise Forbidden("Auditors can read requests but not answer them.")
    if limits.require_sign_in and not responder.signed_in:
        raise Forbidden("This request can be answered only after signing in.", code="sign_in")
    if limits.needs_known_person and person is None:
        raise Forbidden("Only a known person can answer this request.", code="unknown_person")
    if person and not (person.is_admin and responder.signed_in) and not is_asked(request, person):
        raise Forbidden("This request is for someone else.", code="not_asked")
    return limits


def check_may_approve(request: Request, responder: Responder) -> None:
    if not responder.saw_everything:
        raise Forbidden(
            "That message did not show everything; open its link to approve.", code="not_shown"
        )
    if responder.anonymous and request.action:
        raise Forbidden(
            "A shared link cannot approve an action; sign in or use your personal link.",
            code="unknown_person",
        )
