"""Signed webhooks, following Standard Webhooks."""

import base64
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field, field_validator
from pydantic_core import to_json
from standardwebhooks import Webhook as Signer

from adapters import http
from adapters.base import (
    Adapter,
    Advanced,
    Destination,
    MaxPerMinute,
    Note,
    Notice,
    Receipt,
    Secret,
    Settings,
    TrustsLinks,
)


class WebhookSettings(Settings):
    url: Annotated[http.Url, Destination] = Field(
        title="URL", description="Each request is posted here as JSON, with its reply link."
    )
    secret: Annotated[str, Secret] = Field(
        title="Signing secret",
        description="Make one with: echo whsec_$(openssl rand -base64 32)",
    )
    trust_links: Annotated[bool, TrustsLinks] = Field(
        False,
        strict=True,
        title="The receiver checks who answers",
        description="Lets it approve actions through the reply link, under a name that it gives.",
    )
    audit_trail: Annotated[bool, Advanced] = Field(
        False,
        strict=True,
        title="Post the audit trail",
        description="Sends it every audit event, from the first, in order.",
    )
    max_per_minute: MaxPerMinute = 0

    @field_validator("secret")
    @classmethod
    def _can_sign(cls, secret: str) -> str:
        try:
            key = base64.b64decode(secret.removeprefix("whsec_") + "==")
        except ValueError:
            key = b""
        if not secret.startswith("whsec_") or len(key) < 12:
            raise ValueError("it must be whsec_ and then at least 16 characters of base64")
        return secret


class Webhook(Adapter[WebhookSettings]):
    label = "Webhook"
    description = "Posts each request, signed, to a program of your own."
    settings_model = WebhookSettings
    read_by_people = False
    max_in_flight = 32

    def send(self, notice: Notice) -> Receipt:
        request = notice.request
        complete = not (notice.link_only or notice.masked or request.attachments)
        event_type = "request.reminder" if notice.reminder_of else "request.created"
        data = {"request": request, "reply_url": notice.reply_url, "complete": complete}
        self._post(notice.id, event_type, request.created_at, data)
        return Receipt(complete)

    def send_note(self, note: Note) -> None:
        data = {"subject": note.subject, "text": note.text, "url": note.url}
        self._post(note.id, f"channel.{note.type}", datetime.now(UTC), data)

    def send_audit_events(self, batch_id: str, data: dict[str, Any]) -> None:
        self._post(batch_id, "audit.events", datetime.now(UTC), data)

    def _post(self, event_id: str, event_type: str, at: datetime, data: dict[str, Any]) -> None:
        event = {"type": event_type, "timestamp": at, "data": data}
        http.post(self.settings.url, **_signed(self.settings.secret, event_id, event))


def post_event(
    url: str,
    secret: str,
    *,
    event_id: str,
    event_type: str,
    timestamp: datetime,
    data: dict[str, Any],
    trace: dict[str, str] | None = None,
) -> Receipt:
    """Post to an agent. One that is being redeployed may answer anything, so only 410 is final."""
    event = {"type": event_type, "timestamp": timestamp, "data": data}
    call = _signed(secret, event_id, event)
    call["headers"] |= trace or {}
    reply = http.call("POST", url, **call)
    if not reply.is_success:
        error = reply.error()
        error.permanent = reply.status == 410
        raise error
    return Receipt()


def _signed(secret: str, event_id: str, event: dict[str, Any]) -> dict[str, Any]:
    body = to_json(event)
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": event_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(secret).sign(event_id, now, body.decode()),
    }
    return {"content": body, "headers": headers}
