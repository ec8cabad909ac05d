"""What the service and the push adapter share: a browser's subscription, and where one may lead."""

import base64
import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec

from adapters import http, network
from adapters.base import Contact, DeliveryError
from adapters.contacts import ContactKind

DEVICE = ContactKind("push", "device with notifications on", "", str, is_typed=False)
TRUSTED_HOSTS_VARIABLE = "ASKHUMAN_PUSH_HOSTS"
_APPLE = ".push.apple.com"
_VENDORS = (".fcm.googleapis.com", ".push.services.mozilla.com", ".notify.windows.com", _APPLE)
_SECRET_BYTES = 16


class Gone(DeliveryError):
    """The subscription will never work again."""


@dataclass(frozen=True)
class Subscription:
    endpoint: str
    public_key: str  # the browser's `p256dh`
    secret: str  # its `auth`

    def check(self) -> None:
        """Raises ValueError with the reason. Names are looked up when a message is sent."""
        if not re.fullmatch(r"[!-\[\]-~]{1,2000}", self.endpoint):
            raise ValueError("its address is not a URL")
        parts = urlsplit(http.checked_url(self.endpoint))
        if not self._is_named_by_host:
            if parts.scheme != "https" or "@" in parts.netloc:
                raise ValueError("its address must start with https:// and a host")
            if network.is_plainly_private(parts.hostname or ""):
                raise ValueError("its address is a private one")
        try:
            ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), decoded(self.public_key))
            is_sound = len(decoded(self.secret)) == _SECRET_BYTES
        except ValueError:
            is_sound = False
        if not is_sound:
            raise ValueError("its keys are not valid")

    @property
    def may_be_private(self) -> bool:
        """Whether its push service can be called without a check of where its name leads."""
        # A proxy looks names up itself, so there the browsers' own services are taken on trust.
        by_proxy = network.proxy_for(self.endpoint) is not None
        return self._is_named_by_host or (by_proxy and self._is_at(*_VENDORS))

    @property
    def can_replace(self) -> bool:
        """Safari would show a second notice, and revokes a subscription that shows none."""
        return not self._is_at(_APPLE)

    @property
    def _is_named_by_host(self) -> bool:
        named = os.environ.get(TRUSTED_HOSTS_VARIABLE, "").lower().replace(",", " ").split()
        return urlsplit(self.endpoint).netloc.lower() in named

    def _is_at(self, *domains: str) -> bool:
        return f".{urlsplit(self.endpoint).netloc.lower()}".endswith(domains)


@dataclass(frozen=True, kw_only=True)
class Subscriber(Contact):
    """A person at one of their devices."""

    subscription: Subscription
    signing_key: ec.EllipticCurvePrivateKey  # the one that the browser subscribed to
    service_url: str  # tells the push service who is sending


def decoded(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def public_key_of(key: ec.EllipticCurvePrivateKey) -> str:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat  # slow to load

    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return base64.urlsafe_b64encode(point).decode().rstrip("=")
