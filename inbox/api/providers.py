"""Calls from providers. Each is authenticated by its channel's adapter."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.urls import register_converter
from ninja import Router

from adapters import registry
from adapters.replies import WebhookCall, WebhookResponse
from inbox.services.delivery import calls, channels, webhooks

router = Router(tags=["Providers"])


class _WebhookPath:
    """Matches only what an adapter has asked for, and leaves the rest of /api/ to other routes."""

    regex = "(?!admin/)[^/]+"

    def to_python(self, value: str) -> str:
        if value not in registry.webhook_paths():
            raise ValueError(value)
        return value

    def to_url(self, value: str) -> str:
        return value


register_converter(_WebhookPath, "webhook_path")


def _call(request: HttpRequest, url: str) -> WebhookCall:
    query = request.META.get("QUERY_STRING", "")
    headers = {name.lower(): value for name, value in request.headers.items()}
    return WebhookCall(f"{url}?{query}" if query else url, headers, request.body)


def _response(response: WebhookResponse) -> HttpResponse:
    return HttpResponse(response.body, content_type=response.content_type, status=response.status)


@router.post("/{webhook_path:path}/{channel_id}", include_in_schema=False)
def receive_reply(request: HttpRequest, path: str, channel_id: str) -> HttpResponse:
    call = _call(request, channels.webhook_url(path, channel_id))
    return _response(webhooks.receive(path, channel_id, call))


@router.post("/{webhook_path:path}/{channel_id}/{uuid:delivery_id}", include_in_schema=False)
def receive_status(
    request: HttpRequest, path: str, channel_id: str, delivery_id: UUID
) -> HttpResponse:
    call = _call(request, f"{channels.webhook_url(path, channel_id)}/{delivery_id}")
    if calls.are_placed_by(channel_id):
        return _response(calls.take_turn(path, channel_id, delivery_id, call))
    webhooks.report(path, channel_id, delivery_id, call)
    return HttpResponse(status=204)
