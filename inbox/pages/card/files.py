"""Sends attachments in such a way that none can run in our origin."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from askhuman.text import visible
from inbox.models import Request
from inbox.services.intake import attachments


def response(request: Request, attachment_id: str) -> HttpResponse:
    file = attachments.get(request, attachment_id)
    headers = {
        "Content-Type": file.image_type or "application/octet-stream",
        "Content-Disposition": content_disposition_header(not file.image_type, visible(file.name)),
        "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    return HttpResponse(file.content, headers=headers)
