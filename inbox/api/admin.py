"""What an admin token can do."""

from datetime import datetime
from functools import partial
from typing import Any, Literal

from django.db import transaction
from django.http import HttpResponse
from ninja import Router
from pydantic import Field, RootModel

from askhuman import wire
from inbox.api import audit
from inbox.api.auth import AdminCall, AdminToken
from inbox.api.parameters import IdPrefix, Limit, QueryText, replies
from inbox.models import Key, Request
from inbox.services.accounts import people
from inbox.services.browsing import search
from inbox.services.changing import changes
from inbox.services.common.errors import Refusal
from inbox.services.configuration import config, config_files
from inbox.services.configuration.config_schema import Config
from inbox.services.delivery import advice
from inbox.services.lifecycle import answers, paging, reading
from inbox.services.lifecycle.access import Responder
from inbox.services.reports import audit_trail
from inbox.web import JsonResponse

router = Router(auth=AdminToken(), tags=["Admins"], by_alias=True)
router.add_router("", audit.router)

# Declared by hand, since Ninja would check every part, and not only those that changed.
_TAKES_CONFIG = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Config"}}},
    }
}


class Event(wire.Output):
    at: datetime
    type: str
    actor: str
    detail: wire.JsonObject


class EventList(wire.Output):
    items: list[Event]


class SavedConfig(Config):
    effects: list[str] = Field([], description="What the change does to open requests and routes.")
    warnings: list[str] = Field([], description="What is allowed, yet will not work as it seems.")


_SAVED_CONFIG = {**replies(SavedConfig), 412: wire.Error}


class _Outdated(Refusal):
    status, code = 412, "changed"


def actor_of(request: AdminCall) -> str:
    return people.token_actor(request.auth) if isinstance(request.auth, Key) else request.auth


@router.get("/requests", response=replies(wire.RequestPage))
def list_all_requests(
    request: AdminCall,
    status: wire.Status | Literal[""] = "",
    q: QueryText = "",
    agent: QueryText = "",
    conversation: QueryText = "",
    id_prefix: IdPrefix = "",
    limit: Limit = 50,
    cursor: str = "",
) -> HttpResponse:
    """Every agent's requests, newest first. `q` searches questions, context and answers."""
    pager = partial(search.page, query=q)
    requests = Request.objects.filter(agent__name=agent) if agent else Request.objects.all()
    if conversation:
        requests = requests.filter(conversation=conversation)
    found = paging.wire_page(
        reading.with_id_prefix(requests, id_prefix),
        status=status or None,
        limit=limit,
        cursor=cursor,
        pager=pager,
    )
    return JsonResponse(found)


@router.get("/requests/{request_id}", response=replies(wire.Request))
def get_any_request(request: AdminCall, request_id: str) -> HttpResponse:
    return JsonResponse(reading.to_wire(reading.get(request_id)))


@router.post("/requests/{request_id}/answer", response=replies(wire.Request))
def answer_request(request: AdminCall, request_id: str, reply: wire.Reply) -> HttpResponse:
    """200 for the one answer that wins, and 409 for the rest."""
    source: wire.Source = "admin" if isinstance(request.auth, Key) else "terminal"
    token = actor_of(request) if isinstance(request.auth, Key) else ""
    responder = Responder(source, (reply.respondent or "").strip() or source, token=token)
    return JsonResponse(reading.to_wire(answers.answer(reading.get(request_id), reply, responder)))


@router.get("/requests/{request_id}/events", response=replies(EventList))
def list_events(request: AdminCall, request_id: str) -> HttpResponse:
    """A request's audit trail, oldest first."""
    events = audit_trail.of_request(reading.get(request_id))
    return JsonResponse(EventList.model_validate({"items": events}))


@router.get("/config", response=replies(Config))
def get_config(request: AdminCall) -> HttpResponse:
    """The routing configuration, with its secrets masked. Its version is in `ETag`."""
    shown, version = config.versioned_view()
    return _config_response(shown, version)


@router.put("/config", response=_SAVED_CONFIG, openapi_extra=_TAKES_CONFIG)
def put_config(request: AdminCall, dry_run: bool = False) -> HttpResponse:
    """Replace the configuration. A masked secret is kept, unless its destination changed.

    With `If-Match`, a version other than the one that was read is not overwritten (412).
    With `dry_run`, the reply is the same but nothing is saved.
    """
    # Read as a file is, so that a repeated key is refused.
    given, actor = config_files.parse(request.body, "The body"), actor_of(request)
    with transaction.atomic():
        with changes.applying(actor, confirmed=True) as effects:
            _check_version(request)
            config.save(given, actor=actor)
        shown, version = config.versioned_view()
        remarks = {"effects": effects, "warnings": advice.on_everything(config.current())}
        transaction.set_rollback(dry_run)
    shown |= {name: sentences for name, sentences in remarks.items() if sentences}
    return _config_response(shown, None if dry_run else version)


def _check_version(request: AdminCall) -> None:
    if (header := request.headers.get("If-Match")) is None:
        return
    # A proxy that compresses a reply marks its tag as weak, and scripts often drop the quotes.
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
    if not tags & {"*", config.version()}:
        raise _Outdated("The configuration has changed since that version; read it again.")


def _config_response(shown: dict[str, Any], version: str | None) -> HttpResponse:
    response = JsonResponse(RootModel[dict[str, Any]](shown))
    if version:
        response["ETag"] = f'"{version}"'
    return response
