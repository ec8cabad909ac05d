"""What an admin token can do."""

from datetime import datetime
from functools import partial
from typing import Any, Literal

from django.http import HttpResponse
from ninja import Router
from pydantic import RootModel

from askhuman import wire
from inbox.api.auth import AdminCall, AdminToken
from inbox.api.parameters import IdPrefix, Limit, QueryText, replies
from inbox.models import Key, Request
from inbox.services.accounts import people
from inbox.services.browsing import search
from inbox.services.configuration import config, config_files
from inbox.services.configuration.config_schema import Config
from inbox.services.lifecycle import answers, reading
from inbox.services.lifecycle.access import Responder
from inbox.web import JsonResponse

router = Router(auth=AdminToken(), tags=["Admins"], by_alias=True)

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


def _actor(request: AdminCall) -> str:
    return people.token_actor(request.auth) if isinstance(request.auth, Key) else request.auth


@router.get("/requests", response=replies(wire.RequestPage))
def list_all_requests(
    request: AdminCall,
    status: wire.Status | Literal[""] = "",
    q: QueryText = "",
    id_prefix: IdPrefix = "",
    limit: Limit = 50,
    cursor: str = "",
) -> HttpResponse:
    """Every agent's requests, newest first. `q` searches questions, context and answers."""
    pager = partial(search.page, query=q)
    found = reading.wire_page(
        reading.with_id_prefix(Request.objects.all(), id_prefix),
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
    responder = Responder(source, (reply.respondent or "").strip() or source)
    return JsonResponse(reading.to_wire(answers.answer(reading.get(request_id), reply, responder)))


@router.get("/requests/{request_id}/events", response=replies(EventList))
def list_events(request: AdminCall, request_id: str) -> HttpResponse:
    """A request's audit trail, oldest first."""
    events = reading.get(request_id).events.order_by("pk").values(*Event.model_fields)
    return JsonResponse(EventList.model_validate({"items": list(events)}))


@router.get("/config", response=replies(Config))
def get_config(request: AdminCall) -> HttpResponse:
    """The routing configuration, with its secrets masked."""
    return JsonResponse(RootModel[dict[str, Any]](config.view()))


@router.put("/config", response=replies(Config), openapi_extra=_TAKES_CONFIG)
def put_config(request: AdminCall) -> HttpResponse:
    """Replace the configuration. A masked secret is kept, unless its destination changed."""
    # Read as a file is, so that a repeated key is refused.
    config.save(config_files.parse(request.body, "The body"), actor=_actor(request))
    return get_config(request)
