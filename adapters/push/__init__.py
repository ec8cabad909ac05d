"""Web Push (RFC 8030), encrypted for the browser (RFC 8291) and signed by the service (RFC 8292).

A message holds no reply link, since a notice can be seen and tapped by whoever holds the device.
It names a page of the inbox, which the browser's session opens.
"""

import json
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec

from adapters import content, http, network
from adapters.base import (
    Adapter,
    Contact,
    DeliveryError,
    MaxPerMinute,
    Note,
    Notice,
    Receipt,
    Settings,
)
from adapters.devices import DEVICE, Gone, Subscriber, decoded, public_key_of

_TEXT_BYTES = 1500  # a message may have 3,993, and no device shows that many
_DAY_SECONDS = 86400
_LONGEST_KEPT_SECONDS = 28 * _DAY_SECONDS
_TOKEN_SECONDS = 12 * 3600
# Apple refuses a token whose subject is a local address.
_NO_SUBJECT = "mailto:askhuman@example.com"


class PushSettings(Settings):
    max_per_minute: MaxPerMinute = 10


class Push(Adapter[PushSettings]):
    label = "Push notifications"
    description = (
        "Reaches the devices on which people turned notifications on. It works without being "
        "added; add it to change its limit, to switch it off or to name it in a route."
    )
    settings_model = PushSettings
    contact_kind = DEVICE
    rewrites = True
    carries_links = False
    max_in_flight = 16

    def send(self, notice: Notice) -> Receipt:
        request = notice.request
        shown = content.compose(notice, _TEXT_BYTES, _size)
        if request.kind == "approval":  # its options say nothing, and cannot be chosen here
            shown = replace(shown, options="")
        message = _about(notice, shown.heading, *shown.parts, shown.facts)
        seconds: float = _LONGEST_KEPT_SECONDS
        if request.expires_at:
            seconds = min(seconds, (request.expires_at - datetime.now(UTC)).total_seconds())
        _post(notice.to, message, seconds, request.urgency, _topic(notice))
        return Receipt(reference={"tag": request.id} if request.status == "pending" else {})

    def rewrite(self, notice: Notice, reference: dict[str, Any]) -> None:
        if _subscriber(notice.to).subscription.can_replace:
            shown = content.compose(notice, _TEXT_BYTES, _size)
            message = _about(notice, shown.heading, shown.remark, shown.question)
            _post(notice.to, {**message, "ended": True}, _DAY_SECONDS, "low", _topic(notice))

    def send_note(self, note: Note) -> None:
        message = {
            "title": content.cut(note.subject, _TEXT_BYTES, _size),
            "body": content.cut(note.text, _TEXT_BYTES, _size),
            "tag": note.id,
            "path": "",
        }
        _post(note.to, message, _DAY_SECONDS, "high" if note.type == "test" else "normal")


def _size(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode()) - len('""')


def _about(notice: Notice, title: str, *lines: str) -> dict[str, Any]:
    request = notice.request
    return {
        "title": title,
        "body": "\n".join(filter(None, lines)),
        "tag": request.id,
        "path": f"requests/{request.id}",
        "urgent": request.urgency == "high",
    }


def _topic(notice: Notice) -> str:
    """A message that still waits for the device gives way to a later one of the same topic."""
    return notice.request.id.replace("-", "")


def _subscriber(to: Contact | None) -> Subscriber:
    if not isinstance(to, Subscriber):
        raise DeliveryError("Nobody who is asked has turned notifications on.", permanent=True)
    return to


def _post(
    contact: Contact | None, message: dict[str, Any], seconds: float, urgency: str, topic: str = ""
) -> None:
    import http_ece  # slow to load

    to = _subscriber(contact)
    subscription = to.subscription
    body = http_ece.encrypt(
        json.dumps(message, ensure_ascii=False).encode(),
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=decoded(subscription.public_key),
        auth_secret=decoded(subscription.secret),
    )
    headers = {
        "Authorization": _authorization(to),
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(max(0, int(seconds))),
        "Urgency": urgency,
    }
    if topic:
        headers["Topic"] = topic
    reply = http.call(
        "POST",
        subscription.endpoint,
        public_only=not subscription.may_be_private,
        content=body,
        headers=headers,
    )
    if reply.status in (404, 410):
        raise Gone("The device no longer takes notifications.", permanent=True)
    if not reply.is_success:
        error = reply.error()
        # The subscription's path is its secret, and some services quote it back.
        error.detail = error.detail.replace(urlsplit(subscription.endpoint).path[1:] or "\0", "")
        raise error


def _authorization(to: Subscriber) -> str:
    import jwt  # slow to load

    endpoint, service = urlsplit(to.subscription.endpoint), urlsplit(to.service_url)
    host = service.hostname or ""
    is_public = service.scheme == "https" and "." in host and not network.is_plainly_private(host)
    claims = {
        "aud": f"{endpoint.scheme}://{endpoint.netloc.removesuffix(':443')}",
        "sub": f"https://{host}" if is_public else _NO_SUBJECT,
        "exp": int(time.time()) + _TOKEN_SECONDS,
    }
    token = jwt.encode(claims, to.signing_key, "ES256")
    return f"vapid t={token}, k={public_key_of(to.signing_key)}"
