"""The one way that adapters call out over HTTP: no redirects, and bounded in time and size."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from adapters.base import Advanced, DeliveryError, Destination, Secret
from adapters.network import is_loopback

TIMEOUT_SECONDS = 15.0  # for a whole call
MAX_REPLY_BYTES = 4 * 1024 * 1024
_MEANINGS = {
    401: "it did not accept the credentials",
    403: "it refused access",
    404: "it does not know this address",
    410: "this address is gone",
    413: "the message is too large",
    429: "too many messages were sent",
}


def checked_url(url: str) -> str:
    import httpx  # slow to load

    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        raise ValueError("it is not a URL") from None
    if parsed.port is not None and not 1 <= parsed.port <= 65535:
        raise ValueError("its port must be from 1 to 65535")
    is_local = parsed.scheme == "http" and is_loopback(parsed.host)
    if not parsed.host or not (parsed.scheme == "https" or is_local):
        raise ValueError("it must start with https://, except on loopback")
    return url


def _checked_token(token: str) -> str:
    if not re.fullmatch(r"[\w:.+=-]+", token, re.ASCII):
        raise ValueError("it is empty or holds a stray character; copy it again")
    return token


Token = Annotated[str, AfterValidator(_checked_token)]  # safe in a header and in a path
Url = Annotated[str, AfterValidator(checked_url)]
SecretUrl = Annotated[Url, Secret, Destination]
ApiUrl = Annotated[
    Url,
    AfterValidator(lambda url: url.rstrip("/")),
    Field(title="API address", description="Change it only to go through a gateway of your own."),
    Destination,
    Advanced,
]


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def data(self) -> dict[str, Any]:
        """The body as a JSON object, or an empty one."""
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(self.text), dict):
                return parsed
        return {}

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    def error(self, summary: str = "", *, retry_after: object = None) -> DeliveryError:
        """This reply as a failure, sorted by its status into permanent or worth a retry."""
        meaning = f": {_MEANINGS[self.status]}" if self.status in _MEANINGS else ""
        return DeliveryError(
            summary or f"The provider answered with HTTP {self.status}{meaning}.",
            detail=self.text[:2000],
            permanent=self.status < 500 and self.status not in (408, 425, 429),
            retry_after=_seconds(str(retry_after or self.headers.get("Retry-After", ""))),
        )

    def unreadable(self) -> DeliveryError:
        return DeliveryError("The provider's reply could not be read.", detail=self.text[:2000])


def _seconds(retry_after: str) -> float | None:
    with suppress(ValueError):
        return seconds if math.isfinite(seconds := float(retry_after)) else None
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return None


def call(
    method: str, url: str, *, extra_seconds: float = 0, public_only: bool = False, **arguments: Any
) -> Reply:
    """The reply, whatever its status. Takes httpx's arguments, and may raise DeliveryError.

    `public_only` is for a URL that no admin chose: it then reaches no private address.
    """
    from adapters import transport  # slow to load

    seconds = TIMEOUT_SECONDS + extra_seconds
    exchange = transport.exchange_in_public if public_only else transport.exchange
    status, headers, body = exchange(method, url, seconds, MAX_REPLY_BYTES, arguments)
    return Reply(status, headers, body.decode(errors="replace"))


def post(url: str, **arguments: Any) -> Reply:
    """Raises DeliveryError on anything but a 2xx."""
    reply = call("POST", url, **arguments)
    if not reply.is_success:
        raise reply.error()
    return reply
