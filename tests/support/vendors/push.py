"""A push service, and the browsers behind it. It shares no code with the sender.

It checks the token by RFC 8292 and decrypts by RFC 8291, from cryptography's primitives alone.
"""

import base64
import json
import os
import re
import time
from dataclasses import dataclass, field
from datetime import timedelta

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.vendors.base import Message, Refused, Vendor

_HOSTS = "ASKHUMAN_PUSH_HOSTS"


def from_base64(text):
    return base64.urlsafe_b64decode(text + "==")


def _to_base64(value):
    return base64.urlsafe_b64encode(value).decode().rstrip("=")


def _point(private_key):
    return private_key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


def _key_at(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


def decrypt(body, private_key, secret):
    salt, sender, record = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
    assert len(record) <= int.from_bytes(body[16:20]), "a push message is one record"
    shared = private_key.exchange(ec.ECDH(), _key_at(sender))
    info = b"WebPush: info\0" + _point(private_key) + sender
    material = HKDF(SHA256(), 32, secret, info).derive(shared)
    key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(material)
    nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(material)
    padded = AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0")
    assert padded[-1] == 2
    return padded[:-1]


@dataclass
class Push:
    headers: dict
    claims: dict
    data: dict


@dataclass
class Browser:
    endpoint: str
    server_key: str
    private_key: object = field(default_factory=lambda: ec.generate_private_key(ec.SECP256R1()))
    secret: bytes = field(default_factory=lambda: os.urandom(16))
    pushes: list = field(default_factory=list)
    reply: tuple | None = None  # given in place of taking a message

    @property
    def fields(self):
        """As the page posts them."""
        keys = {"p256dh": _to_base64(_point(self.private_key)), "auth": _to_base64(self.secret)}
        return {"endpoint": self.endpoint, **keys}


class PushService(Vendor):
    """While it is open, this process may send to it although it is on loopback."""

    def __init__(self):
        super().__init__()
        self.browsers = {}
        self.host = self.url.removeprefix("http://")

    def __enter__(self):
        self._hosts_before = os.environ.get(_HOSTS, "")
        os.environ[_HOSTS] = f"{self._hosts_before} {self.host}"
        return super().__enter__()

    def __exit__(self, *error):
        os.environ[_HOSTS] = self._hosts_before
        super().__exit__(*error)

    def channel(self, channel_id="push", **settings):
        return {"id": channel_id, "type": "push", "settings": settings}

    def subscribe(self, server_key):
        path = f"/send/a-secret-{len(self.browsers)}"
        self.browsers[path] = Browser(self.url + path, server_key)
        return self.browsers[path]

    def add_device(self, person):
        """Turns push on for a person of the installation in this process."""
        from adapters.devices import Subscription
        from inbox.models import clock
        from inbox.services.configuration import devices

        browser = self.subscribe(devices.public_key())
        devices.add(
            person,
            Subscription(*browser.fields.values()),
            label="Chrome on Android",
            session_key=browser.endpoint,
            until=clock.now() + timedelta(days=14),
        )
        return browser

    def serve(self, call):
        browser, headers = self.browsers[call.path], call.headers
        if browser.reply:
            return browser.reply
        claims = self._claims(headers["authorization"], browser.server_key)
        if len(call.body) > 4096:
            raise Refused(413, {"reason": "PayloadTooLarge"})
        if not (
            headers["content-encoding"] == "aes128gcm"
            and headers["ttl"].isdigit()
            and headers["urgency"] in ("very-low", "low", "normal", "high")
            and re.fullmatch(r"[\w-]{0,32}", headers.get("topic", ""))
        ):
            raise Refused(400, {"reason": "BadHeader"})
        data = json.loads(decrypt(call.body, browser.private_key, browser.secret))
        text = f"{data['title']}\n{data['body']}"
        message = Message(call.path, text, f"{call.path} {data['tag']}", links=[f"/{data['path']}"])
        if data.get("ended"):
            self.edit(message.id, message)
        else:
            self.messages = [one for one in self.messages if one.id != message.id] + [message]
        browser.pushes.append(Push(headers, claims, data))
        return 201, {}, b""

    def _claims(self, authorization, server_key):
        token, key = re.fullmatch(r"vapid t=(\S+), k=(\S+)", authorization).groups()
        header, claims, signature = map(from_base64, token.split("."))
        halves = int.from_bytes(signature[:32]), int.from_bytes(signature[32:])
        signed = token.rpartition(".")[0].encode()
        try:
            _key_at(from_base64(key)).verify(
                utils.encode_dss_signature(*halves), signed, ec.ECDSA(SHA256())
            )
        except InvalidSignature:
            raise Refused(403, {"reason": "BadJwtToken"}) from None
        claims = json.loads(claims)
        if not (
            key == server_key
            and json.loads(header)["alg"] == "ES256"
            and claims["aud"] == self.url
            and 0 < claims["exp"] - time.time() <= 86400
            and re.fullmatch(r"(mailto:\S+@|https://)[\w-]+(\.[\w-]+)+", claims["sub"])
        ):
            raise Refused(403, {"reason": "BadJwtToken"})
        return claims
