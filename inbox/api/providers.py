"""Calls from providers. Each is authenticated by its signature."""

from uuid import UUID
from xml.sax.saxutils import escape

from django.http import HttpRequest, HttpResponse, QueryDict
from ninja import Router

from inbox.services.common.errors import Invalid
from inbox.services.delivery import channels, texting

router = Router(tags=["Providers"])

_MOST_FIELDS = 200


def _call(request: HttpRequest, url: str) -> texting.Call:
    """Twilio signs the public URL, whatever a proxy has made of it since."""
    query = request.META.get("QUERY_STRING", "")
    if request.body.count(b"&") >= _MOST_FIELDS:
        raise Invalid("The form has too many fields.")
    signature = request.headers.get("X-Twilio-Signature", "")
    return texting.Call(f"{url}?{query}" if query else url, QueryDict(request.body), signature)


@router.post("/twilio/{channel_id}", include_in_schema=False)
def receive_text(request: HttpRequest, channel_id: str) -> HttpResponse:
    words = texting.receive(channel_id, _call(request, channels.texting_url(channel_id)))
    message = f"<Message>{escape(words)}</Message>" if words else ""
    return HttpResponse(f"<Response>{message}</Response>", content_type="text/xml; charset=utf-8")


@router.post("/twilio/{channel_id}/{uuid:delivery_id}", include_in_schema=False)
def receive_text_status(request: HttpRequest, channel_id: str, delivery_id: UUID) -> HttpResponse:
    url = channels.status_url(channel_id, delivery_id)
    texting.report(channel_id, delivery_id, _call(request, url))
    return HttpResponse(status=204)
